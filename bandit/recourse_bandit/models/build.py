"""Builds the model that the product uses from the owner's estimator or function."""

from typing import Any

from recourse_bandit.arrays import Floats
from recourse_bandit.models.model import Model
from recourse_bandit.models.original import Original
from recourse_bandit.schema import Schema


def build_model(
    source: Any, schema: Schema, favourable: object, cutoff: float | None, probe: Floats
) -> Model:
    return Model(Original(source, schema, favourable, probe), None, cutoff)
