"""The settings that come from the owner's options and an earlier folder, not from the table."""

import ast
from contextlib import suppress
from pathlib import Path
from typing import Any

from recourse_bandit.errors import InvalidInputError
from recourse_bandit.levers.syntax import explaining, parse
from recourse_bandit.onboarding.choices import Choices
from recourse_bandit.population.population import Population
from recourse_bandit.population.prototypes import USUAL_COUNT
from recourse_bandit.schema.schema import schema_of
from recourse_bandit.schema.settings import (
    AdviceSettings,
    LearningSettings,
    ModelSettings,
    Settings,
    parse_section,
)
from recourse_bandit.tables import find_column

_OF_ONE_MODEL = "function", "columns", "types", "levels"  # keys of [model]


def starting_settings(choices: Choices, earlier: Settings | None) -> dict[str, Any]:
    """They are checked here, before any slow work."""
    raw = earlier.model_dump() if earlier else {"model": {}, "learning": {}, "advice": {}}
    if choices.policy and choices.policy != raw["learning"].get("policy"):
        raw["learning"] |= {"policy": choices.policy, "options": {}}
    if choices.window is not None:
        raw["learning"]["window"] = choices.window
    raw["model"] = _starting_model(choices, raw["model"])
    if choices.horizon is not None:
        raw["advice"]["horizon"] = choices.horizon
    if choices.reserve is not None:
        raw["advice"]["reserve"] = choices.reserve
    parse_section(AdviceSettings, raw["advice"], "advice")
    parse_section(LearningSettings, raw["learning"], "learning")
    return raw


def lasting_choices(choices: Choices, earlier: Settings | None, directory: Path) -> dict[str, int]:
    """Return the seed and the count of prototypes: as given, or else as they were."""
    seed, count = 0, USUAL_COUNT
    if earlier:
        seed, count = earlier.data.seed, earlier.data.prototypes or USUAL_COUNT
        if not earlier.data.prototypes:  # an older folder shows only how many it got
            with suppress(InvalidInputError, OSError):
                count = len(Population.load(directory, schema_of(earlier)).prototypes)
    return {
        "seed": seed if choices.seed is None else choices.seed,
        "prototypes": choices.prototypes or count,
    }


def _starting_model(choices: Choices, earlier: dict[str, Any]) -> dict[str, Any]:
    """The owner's cut-offs and knock-outs outlast a model. How it takes its input does not."""
    is_new = choices.model is not None or choices.train
    model = {key: value for key, value in earlier.items() if not (is_new and key in _OF_ONE_MODEL)}
    rules = [{"when": each} if isinstance(each, str) else each for each in choices.knock_outs]
    held = {rule["when"]: rule for rule in model.get("knock_outs", ())}
    given = {
        "cutoff": choices.cutoff,
        "columns": list(choices.model_columns) or None,
        "cutoff_by": choices.cutoff_by,
        "cutoffs": {str(tier): cutoff for tier, cutoff in choices.cutoffs.items()} or None,
        "knock_outs": [*held.values(), *(each for each in rules if each.get("when") not in held)],
    }
    model |= {key: value for key, value in given.items() if value is not None}
    return parse_section(ModelSettings, model, "model").model_dump()


def ruled_columns(model: dict[str, Any], columns: list[str]) -> set[str]:
    """Return the names that knock-outs and tiers read."""
    names = set()
    for rule in model["knock_outs"]:
        with explaining("knock-out", rule["when"], "model.knock_outs", "`bankruptcies > 0`"):
            names |= {
                node.id for node in ast.walk(parse(rule["when"])) if isinstance(node, ast.Name)
            }
    if model["cutoff_by"]:
        model["cutoff_by"] = find_column(model["cutoff_by"], columns, "--cutoff-by")
        names.add(model["cutoff_by"])
    return names
