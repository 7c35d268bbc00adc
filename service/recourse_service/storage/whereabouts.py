"""Keeps commands off SQLite once a deployment has been used with Redis.

A note in the folder says where it went. `--store sqlite` overrules the note.
"""

import logging
from contextlib import suppress
from pathlib import Path

from recourse_bandit.errors import InvalidInputError
from recourse_bandit.support.files import replacing
from recourse_service.storage.backends import STORE_FILE

NOTE_FILE = "last-store.txt"
_log = logging.getLogger(__name__)


def note_whereabouts(directory: Path, label: str) -> None:
    if _noted(directory) != label:
        # A read-only folder needs no note, since SQLite cannot be used there.
        with suppress(OSError), replacing(directory / NOTE_FILE, 0o644) as note:
            note.write(f"{label}\n".encode())
    if (left := directory / STORE_FILE).is_file():
        _log.warning(
            "Erasures on %s miss %s. Delete that file once its data has been imported.", label, left
        )


def refuse_if_elsewhere(directory: Path) -> None:
    if label := _noted(directory):
        raise InvalidInputError(
            f"This deployment was last used with {label}. Give that store with --store or "
            "RECOURSE_STORE. To use SQLite, give --store sqlite, or go back to it for good by "
            f"deleting {directory / NOTE_FILE}."
        )


def _noted(directory: Path) -> str | None:
    with suppress(FileNotFoundError):
        return (directory / NOTE_FILE).read_text("utf-8", "replace").strip()
    return None
