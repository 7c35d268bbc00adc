"""Turns cells into values. Each column's way is settled on the first rows and then kept."""

import unicodedata
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from recourse_bandit.errors import quote
from recourse_bandit.support.arrays import Floats
from recourse_bandit.tables.moments import find_day_first, parse_moment
from recourse_bandit.tables.numbers import Mark, NumberStyle, agreed_mark

# "none" and "unknown" are absent on purpose: they are common names of categories.
MISSING_WORDS = [
    *("NA", "N/A", "n/a", "<NA>", "NaN", "nan", "NAN", "NaT", "NULL", "null", "\\N", "?"),
    *("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"),
]
_MISSING = pa.array(MISSING_WORDS)
_NO_TEXT = pa.scalar(None, pa.string())
_BLANKS = " \t\n\r\0\u00a0\u202f\u200b\u3000\ufeff"


class Column(NamedTuple):
    values: Any  # an array that pandas takes
    faults: Mapping[int, str] = {}  # place in the block -> why the row cannot be used


Converter = Callable[[pa.Array], Column]


def trim(cells: pa.Array) -> pa.Array:
    """Strip the blanks around each cell, and make an empty one null."""
    if cells.type != pa.string():
        return cells
    cells = pc.utf8_trim(cells, _BLANKS)
    empty = pc.equal(pc.binary_length(cells), 0)
    return pc.if_else(empty, _NO_TEXT, cells) if empty.true_count else cells


def choose_converters(
    head: Mapping[str, pa.Array],
    text: Collection[str],
    moments: Collection[str],
    units: Mapping[str, str | None],
    usual_mark: Mark,
) -> dict[str, Converter]:
    """Settle how to read each column, from its first trimmed cells."""
    converters: dict[str, Converter] = {}
    styles = {}
    for name, cells in head.items():
        if name in text:
            converters[name] = _read_verbatim
        elif name in moments:
            spelled = cells.cast(pa.string()).drop_null().unique().to_pylist()
            converters[name] = partial(_read_moments, name, find_day_first(spelled))
        elif cells.type != pa.string():
            converters[name] = _read_typed
        elif style := NumberStyle.find(_drop_missing(cells), units.get(name)):
            styles[name] = style
        else:
            converters[name] = _read_words
    shown = frozenset(mark for style in styles.values() for mark in style.marks)
    for name, style in styles.items():
        settled = replace(style, fallback_mark=agreed_mark(shown, usual_mark))
        converters[name] = partial(_read_numbers, name, settled)
    return converters


def _drop_missing(cells: pa.Array) -> pa.Array:
    return pc.if_else(pc.is_in(cells, _MISSING), _NO_TEXT, cells)


def _read_verbatim(cells: pa.Array) -> Column:
    return Column(cells.cast(pa.string()).to_pandas().array)


def _read_typed(cells: pa.Array) -> Column:
    return Column(cells.to_numpy(zero_copy_only=False))


def _read_words(cells: pa.Array) -> Column:
    cells = _drop_missing(cells)
    if pc.string_is_ascii(cells).false_count:
        coded = cells.dictionary_encode()
        words = [unicodedata.normalize("NFC", word) for word in coded.dictionary.to_pylist()]
        cells = pc.replace_substring(pa.array(words), "\u00a0", " ").take(coded.indices)
    return _read_verbatim(cells)


def _read_numbers(name: str, style: NumberStyle, cells: pa.Array) -> Column:
    """Read what is a number; any other cell stays text, for the caller to judge."""
    plain = style.parse_plain(cells)
    if plain is None:
        cells = _drop_missing(cells)
        plain = style.parse_plain(cells)
    if plain is not None:
        return Column(_whole_if_possible(plain))
    coded = cells.dictionary_encode(null_encoding="encode")
    places = coded.indices.to_numpy()
    values, ambiguous = (part[places] for part in style.parse(coded.dictionary))
    unread = np.flatnonzero(np.isnan(values) & cells.is_valid().to_numpy(zero_copy_only=False))
    if not len(unread):
        return Column(_whole_if_possible(values))
    mixed = values.astype(object)
    mixed[unread] = np.asarray(_read_words(cells.take(unread)).values)
    faults = {
        place: f"{name} is {quote(mixed[place])}, where the mark could stand for decimals or for "
        "thousands. Write it without a thousands separator, or with one more decimal."
        for place in np.flatnonzero(ambiguous).tolist()
    }
    return Column(mixed, faults)


def _whole_if_possible(values: Floats) -> Any:
    is_whole = (np.abs(values) < 2**53).all() and (values == np.rint(values)).all()
    return values.astype(np.int64) if is_whole else values


def _read_moments(name: str, day_first: bool | None, cells: pa.Array) -> Column:
    coded = _drop_missing(cells.cast(pa.string())).dictionary_encode(null_encoding="encode")
    spelled, places = coded.dictionary.to_pylist(), coded.indices.to_numpy()
    parsed = [text and parse_moment(text, day_first) for text in spelled]
    bad = np.array([isinstance(moment, str) for moment in parsed], dtype=bool)
    faults = {
        place: f"{name} is {quote(spelled[places[place]])}, which {parsed[places[place]]}. "
        "Write it as year-month-day, such as 2024-01-31."
        for place in np.flatnonzero(bad[places]).tolist()
    }
    good = [None if isinstance(moment, str) else moment for moment in parsed]
    return Column(pd.array(good, dtype="datetime64[us, UTC]").take(places), faults)
