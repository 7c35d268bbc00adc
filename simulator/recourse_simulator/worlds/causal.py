"""A generated population, advised by a real deployment that was trained on its history."""

from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numpy.random import default_rng

from recourse_bandit.deployment.deployment import Deployment
from recourse_bandit.deployment.verifier import Verifier
from recourse_bandit.onboarding import create_deployment
from recourse_bandit.population.population import Population
from recourse_bandit.schema.schema import schema_of
from recourse_bandit.schema.settings import Settings
from recourse_bandit.support.arrays import Floats, Ints
from recourse_bandit.support.checks import check_choice, check_within
from recourse_simulator.world import Cast
from recourse_simulator.worlds.advised import MOST_PEOPLE, AdvisedWorld
from recourse_simulator.worlds.domains import DOMAINS, Domain, Sample
from recourse_simulator.worlds.drawn import KINDS, draw_domain
from recourse_simulator.worlds.equations import Equations
from recourse_simulator.worlds.groups import split_into_groups

HISTORY_ROWS = 4000
GENERATED_WORLDS = [*DOMAINS, *KINDS]


@dataclass(frozen=True)
class Causal:
    """`name` is one of `DOMAINS`, or one of `KINDS`, of which each trial draws its own world."""

    name: str = "lending"
    proxies: bool = True
    varied: bool = True  # whether effects differ by person
    drift: bool = False
    model: str = "logistic"
    reluctance: float | None = None  # the true one, in place of the world's. Policies are not told

    def __post_init__(self) -> None:
        check_choice("preset", self.name, GENERATED_WORLDS)
        check_choice("model", self.model, ("logistic", "forest"))
        check_within("reluctance", self.reluctance or 0, 0, 100)

    def domain(self, seed: int) -> Domain:
        domain = DOMAINS.get(self.name) or draw_domain(self.name, seed)
        domain = domain if self.proxies else domain.without_proxies()
        domain = domain if self.varied else domain.alike_for_all()
        return domain if self.reluctance is None else replace(domain, reluctance=self.reluctance)

    def deploy(self, seed: int) -> tuple[Deployment, Any]:
        """Return one trial's deployment, and the generated table behind it."""
        domain, rng = self.domain(seed), default_rng([seed, 0])
        table = domain.table(domain.sample(HISTORY_ROWS, rng), rng)
        if self.name in KINDS:
            levers = [each.name for each in domain.columns if each.role != "trait"]
            choices = {
                "label": domain.label,
                "favourable": "yes",
                "train": self.model,
                "seed": seed,
            }
            with TemporaryDirectory() as folder:
                return create_deployment(
                    table, Path(folder, "world"), mutable=levers, **choices
                ), table
        settings = _settings(domain, seed)
        schema = schema_of(settings)
        rows = schema.read_frame(table).values
        features, labels = schema.frame(rows), table[domain.label].to_numpy(dtype=object)
        model = self._blank_model(seed).fit(features, labels)
        approved = model.predict(features) == "yes"
        population = Population.fit(schema, rows, labels == "yes", approved, seed)
        return Deployment(settings, population, model), table

    def build(self, seed: int, rounds: int, *, verifier: bool = False) -> AdvisedWorld:
        domain, rng = self.domain(seed), default_rng([seed, 1])
        deployment, table = self.deploy(seed)
        schema, model, judge = deployment.schema, deployment.model, None
        sample = domain.sample(4 * MOST_PEOPLE, rng)  # about a third are refused, or more
        rows = schema.read_frame(sample.frame).values
        refused = np.flatnonzero(~model.approves(rows))[: min(rounds, MOST_PEOPLE)]
        if verifier:
            past, good = schema.read_frame(table).values, (table[domain.label] == "yes").to_numpy()
            judge = Verifier.fit(
                deployment.source, past, good, model.chances(model.margins(past)), seed
            )
        arrivals = np.r_[np.arange(len(refused)), rng.choice(len(refused), rounds - len(refused))]
        column = schema.column(domain.group)
        group, names = split_into_groups(
            domain.group, rows[refused, column], schema.features[column].decode
        )
        oracle = self._equations(domain, deployment, sample, rows, refused)
        oracle.foreseen = self._equations(
            domain, deployment, domain.without_luck(sample), rows, refused
        )
        cast = Cast(arrivals, group[arrivals], names)
        return AdvisedWorld(seed, cast, deployment, rows[refused], oracle, judge)

    def assumptions(self) -> list[str]:
        said = [
            f"The {self.name} population is generated. A {self.model} model, trained on "
            f"{HISTORY_ROWS:,} generated rows, judges it, and the advice is the product's own.",
            "The best plan changes true causes alone, and is approved wherever one can be. It is "
            "chosen knowing the equations, but not each person's luck.",
        ]
        if self.name in KINDS:
            said.append(f"Each trial draws its own world. {KINDS[self.name]}")
        else:
            domain = self.domain(0)
            causes, proxies = (
                ", ".join(c.name for c in domain.with_role(r)) for r in ("cause", "proxy")
            )
            said += [
                f"Changes to {causes} help, "
                + ("by amounts that differ by person." if self.varied else "everyone alike."),
                f"{proxies} sway the model and cause nothing."
                if proxies
                else "The model has no proxies to lean on.",
                f"People act with chance exp(-{domain.reluctance:g} * cost), the cost being in "
                "standard deviations.",
            ]
        if self.drift:
            heir = ", and the first proxy starts to" if self.proxies else ""
            said.append(f"Halfway through, the first cause stops helping{heir}.")
        return said

    def _equations(
        self, domain: Domain, deployment: Deployment, sample: Sample, rows: Floats, people: Ints
    ) -> Equations:
        columns, names = domain.columns, deployment.schema.names
        # Takes a figure for each of the domain's columns to one for each of the deployment's.
        placing = np.array([[each.name == name for name in names] for each in columns], np.float64)
        is_other = ~placing.any(axis=0)
        noise = [domain.noise * (each.role != "trait") for each in columns] @ placing
        return Equations(
            deployment,
            rows[people],
            units=[each.sd for each in columns] @ placing + is_other,
            log_odds=sample.log_odds[people],
            slopes=sample.slopes[people] @ placing,
            reluctance=domain.reluctance * np.exp(-domain.diligence * sample.hidden[people]),
            ceilings=[min(each.ceiling, 1e6) for each in columns] @ placing + is_other,
            knock_on=placing.T @ domain.knock_on() @ placing,
            noise=noise,
            late_slopes=domain.drifted(sample.slopes[people]) @ placing if self.drift else None,
        )

    def _blank_model(self, seed: int) -> Any:
        from sklearn.compose import make_column_transformer
        from sklearn.ensemble import RandomForestClassifier
        from sklearn.linear_model import LogisticRegression
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import OneHotEncoder, StandardScaler

        encoder = make_column_transformer(
            (OneHotEncoder(), [self.domain(seed).group]), remainder=StandardScaler()
        )
        if self.model == "logistic":
            return make_pipeline(encoder, LogisticRegression())
        return make_pipeline(encoder, RandomForestClassifier(min_samples_leaf=5, random_state=seed))


def _settings(domain: Domain, seed: int) -> Settings:
    features: dict[str, dict[str, Any]] = {
        domain.group: {"kind": "category", "categories": domain.group_values, "change": "frozen"}
    }
    for column in domain.columns:
        low, high = column.values(np.array([-2.5, 2.5])).tolist()
        features[column.name] = {
            "label": column.label,
            "unit": column.unit,
            "change": "frozen" if column.role == "trait" else "any",
            "protected": column.role == "trait",
            "min": low,
            "max": high,
            "step": column.step,
            "precision": 0 if column.role in ("trait", "idle") else column.sd / 10,
        }
    return Settings.model_validate(
        {
            "data": {"label": domain.label, "favourable": "yes", "seed": seed},
            "features": features,
        }
    )
