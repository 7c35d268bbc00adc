"""Puts a deployment's files in place: all of them or none, and for the owner's eyes only."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from recourse_bandit.deployment.folder import PREVIOUS, load_settings
from recourse_bandit.errors import InvalidInputError
from recourse_bandit.schema.settings import SETTINGS_FILE, Settings

_DRAFT = ".draft-"


def check_destination(directory: Path, rebuild: bool) -> Settings | None:
    """Refuse a folder that is in use. For a rebuild, return the settings that it holds."""
    if (directory / SETTINGS_FILE).exists():
        if not rebuild:
            raise InvalidInputError(
                f"{directory} is already a deployment. Choose another folder, or add --rebuild "
                "to renew it from this table while keeping its rules and its store."
            )
        return load_settings(directory)
    if directory.exists() and (
        not directory.is_dir() or any(map(_is_content, directory.iterdir()))
    ):
        raise InvalidInputError(f"{directory} is in use. Name a new or empty folder.")
    return None


def _is_content(path: Path) -> bool:
    return path.name != "lost+found" and not path.name.startswith(_DRAFT)


@contextmanager
def drafting(directory: Path) -> Iterator[Path]:
    """Yield an empty folder, whose files move to `directory` if no error is raised."""
    exists = directory.is_dir()
    directory.parent.mkdir(parents=True, exist_ok=True)
    # An existing folder may be a mount point, so the draft must lie within it.
    with TemporaryDirectory(prefix=_DRAFT, dir=directory if exists else directory.parent) as space:
        draft = Path(space) / "new"
        draft.mkdir(mode=0o700)
        yield draft
        for path in draft.iterdir():
            path.chmod(0o600)
            with path.open("rb+") as file:
                os.fsync(file.fileno())
        if exists:
            _move_files(draft, directory)
        else:
            draft.rename(directory)


def _move_files(draft: Path, directory: Path) -> None:
    # The settings come last: they are what makes a folder a deployment.
    names = sorted((path.name for path in draft.iterdir()), key=lambda name: name == SETTINGS_FILE)
    replaced = [name for name in names if (directory / name).exists()]
    if replaced:
        (directory / PREVIOUS).mkdir(mode=0o700, exist_ok=True)
    elif directory.stat().st_uid == draft.stat().st_uid:
        directory.chmod(0o700)
    for name in replaced:
        shutil.copy2(directory / name, directory / PREVIOUS / name)
    try:
        for name in names:
            (draft / name).replace(directory / name)
    except BaseException:
        for name in names:
            if name in replaced:
                shutil.copy2(directory / PREVIOUS / name, directory / name)
            else:
                (directory / name).unlink(missing_ok=True)
        raise
