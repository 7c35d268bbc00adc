"""Opens a deployment's store, and first migrates what an earlier release left there."""

from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from pathlib import Path

from recourse_bandit.errors import InvalidInputError
from recourse_bandit.schema.settings import Settings
from recourse_service.config import ServiceSettings
from recourse_service.storage.backends import open_store
from recourse_service.storage.backends.base import Store
from recourse_service.storage.backends.sqlite import SqliteStore
from recourse_service.storage.ledger import Ledger
from recourse_service.storage.meta import read_meta
from recourse_service.storage.migration.stores import migrate_store
from recourse_service.storage.whereabouts import note_whereabouts, refuse_if_elsewhere


@asynccontextmanager
async def open_raw_store(
    directory: Path,
    settings: Settings,
    url: str | None,
    *,
    needs_history: bool = False,
    fault: InvalidInputError | None = None,
) -> AsyncIterator[Store]:
    """With `needs_history`, a store that may be the wrong one is an error, since the work would
    only seem to succeed. `fault` says why the settings are bare ones, which cannot migrate a store.
    """
    service = ServiceSettings.of(settings)
    if not (url := url or service.store):
        refuse_if_elsewhere(directory)
    async with aclosing(await open_store(directory, url, service.redis, settings.id)) as store:
        if fault is None:
            await migrate_store(store, settings)
        elif not (await read_meta(store) and await store.log_length()):
            raise fault
        if needs_history and not await store.log_length():
            raise InvalidInputError(
                f"The store at {store.label} is empty. If the service uses another, "
                "give the same --store."
            )
        if not isinstance(store, SqliteStore):
            note_whereabouts(directory, store.label)
        yield store


@asynccontextmanager
async def open_ledger(
    directory: Path,
    settings: Settings,
    url: str | None = None,
    *,
    needs_history: bool = False,
    fault: InvalidInputError | None = None,
) -> AsyncIterator[Ledger]:
    opening = open_raw_store(directory, settings, url, needs_history=needs_history, fault=fault)
    async with opening as store:
        ledger = Ledger(store, settings)
        await ledger.read_meta()
        try:
            yield ledger
        finally:
            await ledger.drain()
