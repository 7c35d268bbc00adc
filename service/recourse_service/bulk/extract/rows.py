"""The columns of each table, and its rows."""

from collections.abc import Sequence
from functools import cache
from types import NoneType
from typing import Any, NamedTuple

import orjson

from recourse_bandit.records.decision import Decision
from recourse_bandit.records.personal import FollowUp, Move, Particulars, Record, Values
from recourse_bandit.schema.features import Value
from recourse_bandit.schema.settings import Settings
from recourse_service.bulk.extract.files import (
    COUNT,
    FLAG,
    MOMENT,
    NAME,
    NUMBER,
    TEXT,
    Page,
    Table,
)

_Row = tuple[Any, ...]
_DRAW = {"arm": NAME, "chance": NUMBER, "version": NAME}
_DECISION = {
    **{"id": NAME, "created_at": MOMENT, "status": NAME, "state": NAME, **_DRAW},
    **{"is_randomised": FLAG, "is_repeat": FLAG, "was_given": FLAG, "avoids_gaming": FLAG},
    **{"cost": NUMBER, "months": COUNT, "improvement_probability": NUMBER, "options": COUNT},
    **{"option_taken": COUNT, "carried_out": NUMBER, "deadline": MOMENT, "outcome": NAME},
    **{"good": FLAG, "superseded_by": NAME},
}
_CHANGE = {
    **{"decision_id": NAME, **_DRAW, "option": COUNT, "feature": TEXT, "change": NAME},
    **{"to_category": TEXT, "shift": NUMBER},
}
_FOLLOW_UP = {
    **{"id": NAME, "decision_id": NAME, **_DRAW, "observed_at": MOMENT, "reported_at": MOMENT},
    **{"carried_out": NUMBER, "has_acted": FLAG, "is_approved": FLAG},
}
_OUTCOME = {
    **{"decision_id": NAME, **_DRAW, "outcome": NAME, "source": NAME},
    **{"created_at": MOMENT, "observed_at": MOMENT, "reported_at": MOMENT},
}
_WHO = {"subject_id": TEXT, "group_by": TEXT, "group": TEXT, "score": NUMBER, "erased": FLAG}
_MOVE = {"role": NAME, "from": NUMBER, "to": NUMBER, "from_category": TEXT}
_NO_DRAW = None, None, None
_NO_ADVICE = (None,) * (len(_DECISION) - [*_DECISION].index("is_randomised"))
_NO_MOVE = (None,) * len(_MOVE)
_CATEGORY = str, bool
_ERASED = None, None, None, None, True


class Visit(NamedTuple):
    news: FollowUp
    plan: Decision | None
    subject_id: str | None


class Rows:
    """Without `is_personal`, no row holds a subject id, a group or a person's own value."""

    def __init__(self, settings: Settings, now: float, is_personal: bool) -> None:
        self._now, self._is_personal = now, is_personal
        self._is_number = {name: each.kind == "number" for name, each in settings.features.items()}
        self._read_axis = cache(self._split_axis)
        values = {f"value_{n}": NUMBER if own else TEXT for n, own in self._is_number.items()}
        values["other_values"] = TEXT
        self.tables = {
            "decisions": Table(_DECISION, _WHO | values),
            "changes": Table(_CHANGE, _MOVE),
            "follow-ups": Table(_FOLLOW_UP, {"subject_id": TEXT} | values),
            "outcomes": Table(_OUTCOME, {}),
        }

    def decisions(self, records: Sequence[Record]) -> Page:
        page = _as_page([_decision(record.decision, self._now) for record in records])
        if self._is_personal:
            page += _as_page([*map(_who, records)])
            page += self._values(
                [each.personal.values if each.personal else {} for each in records]
            )
        return page

    def changes(self, records: Sequence[Record]) -> Page:
        rows, own_moves = list[_Row](), list[Move | None]()
        for record in records:
            made = record.decision
            plan = made.id, *_draw(made)
            for option, lesson in enumerate(made.trial.options if made.trial else ()):
                moves = _moves(record.personal, option)
                for axis, shift in lesson.change.items():
                    feature, category = self._read_axis(axis)
                    change = "switch" if category else "raise" if shift > 0 else "lower"
                    size = None if category else shift
                    rows.append((*plan, option, feature, change, category, size))
                    own_moves.append(moves.pop(feature, None))
                for move in moves.values():  # these are kept only in the person's own units
                    rows.append((*plan, option, move.feature, None, _category(move.after), None))
                    own_moves.append(move)
        return _as_page(rows) + (_as_page([*map(_ends, own_moves)]) if self._is_personal else [])

    def follow_ups(self, visits: Sequence[Visit]) -> Page:
        page = _as_page([_follow_up(visit.news, visit.plan) for visit in visits])
        if self._is_personal:
            page.append([visit.subject_id for visit in visits])
            page += self._values([visit.news.values for visit in visits])
        return page

    def outcomes(self, records: Sequence[Record]) -> Page:
        return _as_page([row for record in records if (row := _outcome(record.decision))])

    def _values(self, people: list[Values]) -> Page:
        """Values that fit no column of today's version go into the last, as JSON."""
        page, misfits = Page(), set().union(*people) - self._is_number.keys()
        for name, is_number in self._is_number.items():
            cells = [values.get(name) for values in people]
            kinds = set(map(type, cells))
            if is_number and str in kinds:
                misfits.add(name)
                cells = [None if isinstance(cell, str) else cell for cell in cells]
            if not kinds <= {(kind := float if is_number else str), NoneType}:
                cells = [None if cell is None else kind(cell) for cell in cells]
            page.append(cells)
        return [*page, [self._others(values) if misfits else None for values in people]]

    def _others(self, values: Values) -> str | None:
        others = {
            name: value
            for name, value in values.items()
            if name not in self._is_number or (self._is_number[name] and isinstance(value, str))
        }
        return orjson.dumps(others).decode() if others else None

    def _split_axis(self, axis: str) -> tuple[str, str | None]:
        """An axis is a feature, or `feature=category`. Either part may itself hold an `=`."""
        if axis in self._is_number:
            return axis, None
        known = (name for name in self._is_number if axis.startswith(f"{name}="))
        feature = max(known, key=len, default=axis.partition("=")[0])
        return feature, axis[len(feature) + 1 :] or None


def _as_page(rows: list[_Row]) -> Page:
    return [*zip(*rows, strict=True)]


def _decision(made: Decision, now: float) -> _Row:
    row = made.id, made.at, made.status, made.state(now), *_draw(made)
    if (trial := made.trial) is None:
        return row + _NO_ADVICE
    advice, standing = trial.options[0], made.standing
    taken, conduct = standing.option, standing.conduct
    return (
        *row,
        trial.control is not None,
        trial.is_repeat,
        standing.counts,
        trial.avoids_gaming,
        advice.cost,
        trial.months,
        advice.expected,
        len(trial.options),
        taken,
        conduct and conduct.shares[taken or 0],
        made.due,
        made.outcome,
        standing.fate and standing.fate.is_good,
        standing.replaced and standing.replaced.by,
    )


def _who(record: Record) -> _Row:
    if (personal := record.personal) is None:
        return _ERASED
    return personal.subject_id, *(record.decision.group or (None, None)), personal.score, False


def _follow_up(news: FollowUp, plan: Decision | None) -> _Row:
    draw = _draw(plan) if plan else _NO_DRAW
    row = news.id, news.plan, *draw, news.observed_at, news.reported_at
    if not (plan and (conduct := news.conduct)):
        return *row, None, None, None
    return *row, conduct.shares[plan.standing.option or 0], conduct.has_acted, conduct.is_approved


def _outcome(made: Decision) -> _Row | None:
    if (report := made.standing.report) is None:
        return None
    source = "reported" if made.standing.told else "derived"
    dates = made.at, report.observed_at, report.reported_at
    return made.id, *_draw(made), report.result, source, *dates


def _draw(made: Decision) -> _Row:
    if made.trial is None:
        return None, None, made.version
    return "control" if made.trial.control else "policy", made.trial.options[0].chance, made.version


def _moves(personal: Particulars | None, option: int) -> dict[str, Move]:
    if personal is None or option >= len(personal.offers):
        return {}
    return {move.feature: move for move in personal.offers[option].steps.moves}


def _ends(move: Move | None) -> _Row:
    if move is None:
        return _NO_MOVE
    role = "action" if move.is_action else "consequence"
    return role, _number(move.before), _number(move.after), _category(move.before)


def _number(value: Value) -> float | None:
    return None if value is None or isinstance(value, _CATEGORY) else float(value)


def _category(value: Value) -> str | None:
    return str(value) if isinstance(value, _CATEGORY) else None
