"""Previews and saves edits to the folder's `recourse.toml`, the one home of the rules."""

import asyncio
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from hashlib import sha256
from typing import Any

from recourse_bandit.deployment.deployment import Deployment
from recourse_bandit.deployment.folder import load_settings
from recourse_bandit.deployment.settings_file import Sections, edit_sections
from recourse_bandit.errors import ConflictError
from recourse_bandit.records.identity import day_of
from recourse_bandit.schema.settings import SETTINGS_FILE, Settings
from recourse_bandit.support.files import replacing
from recourse_bandit.support.waiting import in_thread
from recourse_service.config import ServiceSettings
from recourse_service.runtime.reload import Reloader, rehearse
from recourse_service.runtime.service import Service, directory_of
from recourse_service.setup.columns import describe_columns
from recourse_service.setup.edits import Edits, apply_edits, differences, signed
from recourse_service.setup.lapses import lapses_under
from recourse_service.setup.samples import Sample, draft_of
from recourse_service.storage.backends.base import StoreUnavailableError

_LOCK_FILE = ".setup.lock"
_STALE = "Someone has changed the rules since you opened them. Nothing of yours was saved."


class Editor:
    def __init__(self, service: Service, reloader: Reloader) -> None:
        self._service, self._reloader = service, reloader
        self._directory = directory_of(service.deployment)
        self._file = self._directory / SETTINGS_FILE
        self._sample: tuple[object, Sample] | None = None  # with what it was drawn under
        self._turn = asyncio.Lock()  # previews must leave the processor to requests for advice

    async def describe(self) -> dict[str, Any]:
        revision, settings = self._read()
        served = self._service.deployment
        saved = await in_thread(draft_of, served, settings)
        return {
            "revision": revision,
            "version": served.version,
            "is_writable": os.access(self._directory, os.W_OK),
            "advice": settings.advice.model_dump() | {"months": settings.advice.horizon_months},
            "service": {"time_zone": ServiceSettings.of(settings).time_zone},
            "columns": describe_columns(saved, settings),
            "left_out": settings.data.left_out,
        }

    async def preview(self, edits: Edits, column: str | None) -> dict[str, Any]:
        async with self._turn:
            return await in_thread(self._preview, edits, column)

    async def save(self, edits: Edits, revision: str, by: str) -> dict[str, Any]:
        """Write, log and serve the edits. Whatever fails first leaves the file as it was."""
        service = self._service
        async with self._turn:
            current, old = self._read()
            if current != revision:
                raise ConflictError(_STALE, "revision")
            new, version = apply_edits(old, edits), service.deployment.version
            lapses = None
            if changes := differences(old, new, edits):
                lapses = await lapses_under(await in_thread(self._try_out, new), service)
                day = day_of(service.clock(), ServiceSettings.of(new).zone)
                earlier = self._write(signed(old, changes, by, str(day)), revision)
                try:
                    await service.ledger.note(by, "changed the rules", old=version, changes=changes)
                except StoreUnavailableError:
                    with replacing(self._file, self._file.stat().st_mode) as file:
                        file.write(earlier)
                    raise
                await self._reloader.reload(by)
        return {"version": service.deployment.version, "changes": changes, "lapses": lapses}

    def _read(self) -> tuple[str, Settings]:
        """The revision comes first, so that a change between the two readings counts as stale."""
        return _revision(self._file.read_bytes()), load_settings(self._directory)

    def _preview(self, edits: Edits, column: str | None) -> dict[str, Any]:
        (revision, saved), served = self._read(), self._service.deployment
        draft, basis = draft_of(served, apply_edits(saved, edits)), (revision, served.version)
        if not self._sample or self._sample[0] != basis:
            self._sample = basis, Sample(draft_of(served, saved))
        return {"columns": describe_columns(draft, saved), **self._sample[1].preview(draft, column)}

    def _try_out(self, settings: Settings) -> Deployment:
        """Saving serves the whole folder, so it must hold the very model that is in use."""
        held, served = Deployment.load(self._directory), self._service.deployment
        if not held.has_model_of(served.version) or held.population.id != served.population.id:
            raise ConflictError(
                "The folder holds another model than the one in use. Reload the service first."
            )
        rehearse(draft := Deployment(settings, held.population, held.source, self._directory))
        return draft

    def _write(self, sections: Sections, revision: str) -> bytes:
        """Return what the file held."""
        try:
            with self._locked():
                if _revision(earlier := self._file.read_bytes()) != revision:
                    raise ConflictError(_STALE, "revision")
                edit_sections(self._directory, sections)
        except (OSError, sqlite3.OperationalError) as error:
            raise ConflictError(
                f"The service cannot write to its folder ({error}), so nothing was saved."
            ) from None
        return earlier

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """Keep out the other workers. SQLite's lock works on any system, and ends with a crash."""
        with closing(sqlite3.connect(self._directory / _LOCK_FILE)) as lock:
            lock.execute("BEGIN EXCLUSIVE")
            yield


def _revision(content: bytes) -> str:
    return sha256(content).hexdigest()[:16]
