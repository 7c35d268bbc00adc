"""Ids of records and of people, and the log's time."""

import time
import unicodedata
from datetime import UTC, date, datetime, tzinfo
from functools import lru_cache
from os import urandom

from recourse_bandit.errors import InvalidInputError, quote

LONGEST_ID = 200
_LATEST = 2.8e11  # seconds; twelve hex digits of milliseconds reach no further


def new_id(moment: float) -> str:
    """Return 32 hex digits that sort by time, so that a store's index grows at one end."""
    return f"{id_floor(moment)}{urandom(9).hex()[:17]}"


@lru_cache(maxsize=16)  # the decisions of one batch share their moments
def id_floor(moment: float) -> str:
    """Return the text that sorts just before the ids made at or after `moment`."""
    # The fraction is rounded by itself, as `datetime` does, so that an id and its date agree.
    seconds, fraction = divmod(min(max(moment, 0), _LATEST), 1)
    milliseconds, microseconds = divmod(int(seconds) * 10**6 + round(fraction * 1e6), 1000)
    return f"{milliseconds:012x}{microseconds:03x}"


def read_subject_id(given: object) -> str:
    """Return the one spelling under which a person is stored, found and erased.

    >>> read_subject_id(" Rene\u0301e "), read_subject_id(1042)
    ('Renée', '1042')
    """
    is_whole = hasattr(given, "__index__") and not isinstance(given, bool)
    text = str(given) if is_whole else given
    text = unicodedata.normalize("NFC", text).strip() if isinstance(text, str) else ""
    has_controls = not text.isprintable() and any(
        unicodedata.category(each) in ("Cc", "Cs") for each in text
    )
    if not 0 < len(text) <= LONGEST_ID or has_controls:
        raise InvalidInputError(
            f"subject_id is {quote(given)}. Give 1 to {LONGEST_ID} printable characters.",
            "subject_id",
        )
    return text


def timestamp(moment: datetime | None, field: str = "at") -> float:
    """Return an aware moment, by default now, in the log's time."""
    if moment is None:
        return time.time()
    if not isinstance(moment, datetime) or moment.tzinfo is None:
        raise InvalidInputError(
            f"{field} is {quote(moment)}. Give a datetime with a time zone.", field
        )
    return moment.timestamp()


def day_of(moment: float, zone: tzinfo) -> date:
    return datetime.fromtimestamp(moment, zone).date()


@lru_cache(maxsize=16)
def iso(moment: float | None) -> str | None:
    return None if moment is None else datetime.fromtimestamp(moment, UTC).isoformat()
