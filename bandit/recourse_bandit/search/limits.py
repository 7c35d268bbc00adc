"""What one request allows, beyond the deployment's rules."""

import math
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral, Real
from typing import NamedTuple

import numpy as np

from recourse_bandit.deployment.deployment import Deployment
from recourse_bandit.errors import InvalidInputError, quote
from recourse_bandit.models import Model
from recourse_bandit.schema.schema import Person, Schema
from recourse_bandit.schema.settings import LOWEST_INVALIDATION
from recourse_bandit.support.arrays import Floats

Ranges = Mapping[str, Sequence[float | None]]  # by feature: the lowest and highest, None if open


class Limits(NamedTuple):
    fixed: tuple[int, ...]  # columns
    max_changes: int  # actions; what follows from them is not counted
    max_invalidation: float
    model: Model  # as it judges this person: with their cut-off and their unseen categories
    max_cost: float = math.inf
    ranges: Floats | None = None  # (2, features): a value that changes must end between them
    reserve: float = 0.0  # the margin that a plan should have to spare, where it can


def read_limits(
    deployment: Deployment,
    person: Person | None = None,
    *,
    fixed: Iterable[str] = (),
    ranges: Ranges | None = None,
    max_changes: int | None = None,
    max_invalidation: float | None = None,
    max_cost: float | None = None,
    cutoff: float | None = None,
) -> Limits:
    """Check a request's limits, and fill in the deployment's where it gives none."""
    schema, usual = deployment.schema, deployment.settings.advice
    if isinstance(fixed, str):
        raise InvalidInputError(f"fixed is {quote(fixed)}. Give a list of names.", "fixed")
    if max_changes is None:
        max_changes = usual.max_changes
    elif not isinstance(max_changes, Integral) or max_changes < 1:
        raise _refusal("max_changes", max_changes, "a whole number from 1")
    if max_invalidation is None:
        max_invalidation = usual.max_invalidation
    elif not (isinstance(max_invalidation, Real) and LOWEST_INVALIDATION <= max_invalidation <= 1):
        wanted = f"a share from {LOWEST_INVALIDATION} to 1"
        raise _refusal("max_invalidation", max_invalidation, wanted)
    if max_cost is None:
        max_cost = usual.max_cost or math.inf
    elif not (isinstance(max_cost, Real) and max_cost > 0):
        raise _refusal("max_cost", max_cost, "a number above 0")
    model = deployment.model if person is None else deployment.model.for_person(person)
    return Limits(
        # A column that the model does not read never changes, so fixing it asks for nothing.
        tuple([schema.column(name) for name in fixed if name not in schema.ignored]),
        int(min(max_changes, len(schema) + 1)),
        float(max_invalidation),
        model if cutoff is None else model.with_cutoff(cutoff),
        float(max_cost),
        _read_ranges(schema, ranges) if ranges else None,
        deployment.reserve if max_invalidation < 1 else 0.0,
    )


def _read_ranges(schema: Schema, ranges: Ranges) -> Floats:
    if not isinstance(ranges, Mapping):
        raise _refusal("ranges", ranges, "a range for each feature, by name")
    ends = np.tile([[-np.inf], [np.inf]], len(schema))
    for name, given in ranges.items():
        column, field = schema.column(name), f"ranges.{name}"
        if schema.features[column].is_category:
            raise InvalidInputError(
                f"{name} is a category, so it has no range. List it under `fixed` instead.", field
            )
        is_pair = isinstance(given, list | tuple) and len(given) == 2
        if not is_pair or not all(end is None or _is_number(end) for end in given):
            raise _refusal(field, given, "[low, high], with null for an open end")
        for side, end in enumerate(given):
            if end is not None:
                ends[side, column] = end
        if ends[0, column] > ends[1, column]:
            raise _refusal(field, given, "the lower end first")
    return ends


def _is_number(end: object) -> bool:
    return isinstance(end, Real) and not isinstance(end, bool) and abs(end) < 1e300  # type: ignore[operator]


def _refusal(field: str, given: object, wanted: str) -> InvalidInputError:
    return InvalidInputError(f"{field} is {quote(given)}. Give {wanted}.", field)
