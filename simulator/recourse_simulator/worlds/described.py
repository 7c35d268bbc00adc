"""A world that an owner describes for their own deployment, in a TOML file."""

from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field

from recourse_bandit.deployment.deployment import Deployment
from recourse_bandit.errors import InvalidInputError
from recourse_bandit.schema.settings import Positive, Section, parse_section
from recourse_bandit.support.arrays import Floats
from recourse_bandit.support.files import read_toml
from recourse_simulator.worlds.equations import Equations


class Effect(Section):
    per_sd: float  # log odds of a good outcome, for raising the feature by a standard deviation
    levels_off_at: Positive | None = None  # in standard deviations
    by: str | None = None  # a category by which the effect differs
    times: dict[str, float] = {}  # for each of its values; 1 for any other


class Description(Section):
    effects: dict[str, Effect]  # any other feature does nothing
    knock_on: dict[str, dict[str, float]] = {}  # by cause and effect, for a unit of the cause
    reluctance: Annotated[float, Field(ge=0)] | None = None  # by default as the deployment assumes
    noise: Annotated[float, Field(ge=0)] = 0.05  # of a later reading, in standard deviations

    @classmethod
    def read(cls, path: Path) -> "Description":
        return parse_section(cls, read_toml(path), file=path)

    def equations(self, deployment: Deployment, people: Floats) -> Equations:
        """People start from the chance that the owner's history gives them."""
        schema, population = deployment.schema, deployment.population
        units, width = np.array([each.sd for each in population.marginals]), len(schema)
        slopes, ceilings = np.zeros(people.shape), np.full(width, np.inf)
        knock_on = np.zeros((width, width))
        for name, effect in self.effects.items():
            j = _number(deployment, name)
            slopes[:, j], ceilings[j] = effect.per_sd, effect.levels_off_at or np.inf
            for value, times in effect.times.items():
                by = schema.column(effect.by or "")
                if (code := schema.features[by].amount(value)) != code:
                    raise InvalidInputError(f"{effect.by} has no value {value!r}.", "times")
                slopes[people[:, by] == code, j] *= times
        for name, moved in self.knock_on.items():
            for other, per_unit in moved.items():
                cause, j = _number(deployment, name), _number(deployment, other)
                knock_on[cause, j] = per_unit * units[cause] / units[j]
        log_odds = (
            population.space.encode(people) @ population.loadings[:, 0] + population.offsets[0]
        )
        reluctance = deployment.costs.reluctance if self.reluctance is None else self.reluctance
        noise = self.noise * deployment.rules.mutable
        return Equations(
            deployment,
            people,
            units,
            log_odds,
            slopes,
            np.full(len(people), reluctance),
            ceilings,
            knock_on,
            noise,
        )


def _number(deployment: Deployment, name: str) -> int:
    j = deployment.schema.column(name)
    feature = deployment.schema.features[j]
    if feature.is_category and not feature.settings.ordered:
        raise InvalidInputError(f"{name} is a category without an order, so it has no slope.", name)
    return j
