"""Finds each column's entry in the catalogue, and the field of work that a table belongs to."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike

from recourse_bandit.catalogue.columns import Column, confirm
from recourse_bandit.catalogue.entries import (
    COMMON,
    HEALTH,
    CatalogueFile,
    Entry,
    Unit,
    load_catalogue,
)
from recourse_bandit.catalogue.names import mentions, squashed, words

_MISFIT = Unit()  # stands for the unit of values that do not fit their entry
_LEAST_YEAR = 10  # a smaller number after a name counts readings, not years


@dataclass(frozen=True)
class Match:
    id: str
    entry: Entry
    unit: Unit
    column: Column
    source: str | None
    domain: str  # its field of work; COMMON for the owner's entries too, which hold in any table
    is_named: bool  # by a whole name, rather than by a mention
    is_own: bool  # from one of the owner's files
    number: int | None = None  # in the name, as in `wt82`
    repeats: str | None = None  # the column of which this is another reading

    def as_record(self, why: str) -> "Match":
        return replace(self, entry=self.entry.model_copy(update={"role": "record", "why": why}))


@dataclass
class Recognition:
    domain: str | None = None
    matches: dict[str, Match] = field(default_factory=dict)
    misfits: dict[str, str] = field(default_factory=dict)  # name -> the entry that did not fit

    @property
    def is_clinical(self) -> bool:
        return self.domain == HEALTH

    def is_foreign(self, match: Match) -> bool:
        """Tell a column of another field, such as income in a clinic's table."""
        return match.domain not in (COMMON, self.domain)

    def main(self, id: str) -> Match | None:
        """Return the column that stands for an entry in other entries' formulas."""
        found = [each for each in self.matches.values() if each.id == id and not each.repeats]
        return found[0] if found else None


def recognise(
    columns: Sequence[Column], titles: Sequence[str] = (), own: Sequence[str | PathLike[str]] = ()
) -> Recognition:
    """`titles` are further names that describe the table, such as its label's and its file's."""
    theirs, ours = load_catalogue(own)
    finder = _Finder([*theirs, *ours], len(theirs))
    candidates = {column.name: list(finder.candidates(column)) for column in columns}
    stated = [file.field for file in theirs if file.field != COMMON]
    result = Recognition(stated[0] if stated else _domain_of(candidates.values()))
    spelt = [*map(words, titles), *(column.spelt for column in columns)]
    cues = [cue for file in (*theirs, *ours) for cue in file.pregnancy_cues]
    is_about_pregnancy = any(mentions(name, cues) for name in spelt)

    for name, found in candidates.items():
        usable = [
            each
            for each in found
            if each.unit is not _MISFIT
            and not (each.entry.role == "outcome" and result.is_foreign(each))
        ]
        if usable:
            match = min(usable, key=lambda each: _precedence(each, result))
            if is_about_pregnancy and match.entry.in_pregnancy:
                match = replace(match, entry=match.entry.during_pregnancy())
            result.matches[name] = match
        elif misfit := _named_misfit(found, result):
            result.misfits[name] = misfit.entry.label or misfit.id.replace("_", " ")
    _settle_repeats(result)
    _find_later_events(result)
    return result


class _Finder:
    def __init__(self, files: list[CatalogueFile], owners: int) -> None:
        self._fillers = {word for file in files for word in file.fillers}
        self._entries = [
            (id, entry, file, place < owners, self._keys_of(entry))
            for place, file in enumerate(files)
            for id, entry in file.entries.items()
        ]

    def candidates(self, column: Column) -> Iterator[Match]:
        """Yield the entries that a column's name or categories suggest, in their order."""
        keys, numbers = self._keys(column.name), re.findall(r"\d+", column.spelt)
        stem = self._keys(_stem(column.spelt)) if len(numbers) == 1 else set()
        for id, entry, file, is_own, names in self._entries:
            domain = COMMON if is_own else file.field
            may_be_numbered = domain == HEALTH and (entry.is_measured or entry.role == "outcome")
            is_named, is_numbered = bool(keys & names), may_be_numbered and bool(stem & names)
            is_mentioned = mentions(column.spelt, entry.mentions) and not (
                entry.is_measured and mentions(column.spelt, file.not_a_reading)
            )
            is_found = is_named or is_numbered or is_mentioned or column.holds(entry)
            if is_found and not mentions(column.spelt, entry.unless):
                unit, source = confirm(column, entry) or _MISFIT, file.source_of(entry)
                number = int(numbers[0]) if is_numbered and not is_named else None
                yield Match(
                    id, entry, unit, column, source, domain, is_named or is_numbered, is_own, number
                )

    def _keys_of(self, entry: Entry) -> set[str]:
        names = [*entry.names, *(name for unit in entry.units for name in unit.names)]
        return {key for name in names for key in self._keys(name, is_alias=True)}

    def _keys(self, name: str, is_alias: bool = False) -> set[str]:
        """Spell a name so that spaces, the order of its words and fillers do not matter."""
        parts = words(name).split()
        kept = parts if is_alias else [word for word in parts if word not in self._fillers]
        keys = {squashed(name), "".join(kept), " ".join(sorted(kept)), " ".join(sorted(parts))}
        return keys - {""}


def _domain_of(columns: Iterable[list[Match]]) -> str | None:
    """Go by the columns: one confirmed measure is enough, or three weaker signs."""
    votes: Counter[str] = Counter({HEALTH: 0})  # listed first, so that it wins a tie
    for found in columns:
        for work in {each.domain for each in found} - {COMMON}:
            fitting = [each for each in found if each.domain == work and each.unit is not _MISFIT]
            votes[work] += max((3 if each.entry.is_measured else 1 for each in fitting), default=0)
    work, count = votes.most_common(1)[0]
    return work if count >= 3 else None


def _named_misfit(found: list[Match], table: Recognition) -> Match | None:
    """Return an entry whose name the column has, although its values do not fit."""
    named = (each for each in found if each.is_named and not table.is_foreign(each))
    return next((each for each in named if each.unit is _MISFIT), None)


def _precedence(match: Match, table: Recognition) -> tuple[bool, ...]:
    """A whole name beats a mention. Among mentions, one of a protected attribute comes first."""
    is_generic = match.domain == COMMON and match.entry.role == "record"
    return (
        not match.is_named,
        not (match.is_named or match.entry.is_protected),
        table.is_foreign(match),
        is_generic,
    )


def _settle_repeats(table: Recognition) -> None:
    """Of several readings of one lever, one is the lever. Those of earlier years are records."""
    by_entry: dict[str, list[Match]] = {}
    for match in table.matches.values():
        if match.entry.role == "lever" and match.entry.is_measured:
            by_entry.setdefault(match.id, []).append(match)
    for readings in by_entry.values():
        main = min(
            readings, key=lambda each: (not each.is_named, each.number is not None, -_year(each))
        )
        for other in readings:
            if other is not main:
                is_alike = other.is_named or _stem(other.column.spelt) == _stem(main.column.spelt)
                is_coarser = other.column.categories or main.column.categories
                why = f"an earlier or another kind of {main.column.name}"
                settled = (
                    other if is_alike and not (_year(other) or is_coarser) else other.as_record(why)
                )
                table.matches[other.column.name] = replace(settled, repeats=main.column.name)


def _stem(spelt: str) -> str:
    """Drop the number of a reading, as in `bp 1 s` and `systolic 2 nd reading`."""
    return " ".join(re.sub(r"\d+( (st|nd|rd|th)\b)?", " ", spelt).split())


def _year(match: Match) -> int:
    return match.number if match.number and match.number >= _LEAST_YEAR else 0


def _find_later_events(table: Recognition) -> None:
    """Beside columns for earlier illnesses, a plain `stroke` is one that came during follow-up."""
    for name, match in table.matches.items():
        if match.entry.outcome_beside and table.main(match.entry.outcome_beside):
            update = {"role": "outcome", "why": "an event during follow-up"}
            table.matches[name] = replace(match, entry=match.entry.model_copy(update=update))
