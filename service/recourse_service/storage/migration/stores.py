"""Migrates a store in place: seal the old data, copy it, and drop it.

Each step can be repeated, so a run that is killed is finished by the next, and several workers may
start at once.
"""

import asyncio
import logging
from collections.abc import AsyncIterator
from typing import Any

import orjson

from recourse_bandit.errors import InvalidInputError
from recourse_bandit.migration.identity import is_inherited
from recourse_bandit.schema.settings import Settings
from recourse_service.config import ServiceSettings
from recourse_service.storage.backends.base import Store, StoreUnavailableError
from recourse_service.storage.keyspace import under
from recourse_service.storage.ledger import PAGE, Ledger
from recourse_service.storage.meta import Meta, read_meta
from recourse_service.storage.migration.lines import LineUpgrader, personal_key
from recourse_service.storage.migration.old_stores import OldStore, old_store_in
from recourse_service.storage.restoring import Line, OvertakenError, restore

_SOURCE = "format 1"
_log = logging.getLogger(__name__)


async def _header(store: Store) -> dict[str, Any] | None:
    (stored,) = await old_store_in(store).get(["meta"])
    header = orjson.loads(stored) if stored else None
    return header if header and header["format"] == 1 else None


async def _is_ours(store: Store, settings: Settings, old: Meta) -> bool:
    """In Redis, the namespace `recourse` was everyone's, and the data names no deployment."""
    place = f"The store at {store.label}"
    if store.deployment is None:
        old.check(settings, place)
        return True
    if own := await read_meta(store):
        return own.secret == old.secret
    if "namespace" in ServiceSettings.of(settings).redis.model_fields_set:
        return old.fits(settings)
    if not is_inherited(settings.id):
        if old.shares_features(settings):
            _log.warning(
                "%s also holds data of an earlier release, with these features. If that is this "
                "deployment's, remove `id` from recourse.toml and start again.",
                place,
            )
        return False
    if old.fits(settings) and not old.shares_features(settings):
        raise InvalidInputError(
            f"{place} holds data of an earlier release, with this label but other features. If it "
            'is this deployment\'s, set namespace = "recourse" under [service.redis]. If not, '
            "start the deployment that owns it first."
        )
    return old.shares_features(settings)


async def migrate_store(store: Store, settings: Settings) -> None:
    if (header := await _header(store)) is None:
        return
    if not await _is_ours(
        store, settings, Meta(1, header["secret"], header["label"], header["features"])
    ):
        return
    old = old_store_in(store)
    if "importing" in header:  # the backup has it all, and is imported again
        return await old.drop()
    _log.warning("The store at %s is being upgraded to format 2. That is done once.", store.label)
    while not await _is_copied(store, header["secret"]):
        try:
            if not await old.seal():
                return
            meta = Meta.new(settings, header["secret"])
            await restore(store, settings, meta, _SOURCE, lambda *at: _pages(old, settings, *at))
        except OvertakenError:
            await asyncio.sleep(1)
        except (StoreUnavailableError, InvalidInputError):
            if not await _is_copied(store, header["secret"]):  # or another has just dropped it
                raise
    await old.drop()


async def _is_copied(store: Store, secret: str) -> bool:
    meta = await read_meta(store)
    return meta is not None and meta.secret == secret and meta.importing is None


async def _pages(
    old: OldStore, settings: Settings, ledger: Ledger, done: int
) -> AsyncIterator[list[Line]]:
    upgrader, position = LineUpgrader(ledger, settings), 0
    while entries := [*map(orjson.loads, await old.read_log(position, PAGE))]:
        position += len(entries)
        ids = [e["decision"]["id"] for e in entries if e["kind"] in ("recommended", "answered")]
        rows = zip(ids, await old.get([*map(personal_key, ids)]), strict=True)
        personal = {id: orjson.loads(row) for id, row in rows if row}
        upgrader.note_subjects([*personal.values()])
        if fresh := entries[done:]:
            yield await upgrader.entries(fresh, personal)
        done = max(done - len(entries), 0)
    async for keys in _other_keys(old):
        found = [(key, row) for key, row in zip(keys, await old.get(keys), strict=True) if row]
        if found[done:]:
            yield [upgrader.row(key, orjson.loads(row)) for key, row in found[done:]]
        done = max(done - len(found), 0)


async def _other_keys(old: OldStore) -> AsyncIterator[list[str]]:
    yield ["keys"]
    for prefix in ("document/", "kept/"):
        low, high = under(prefix)
        while marks := await old.scan(low, high, PAGE):
            low = f"{marks[-1]} "
            held = (mark.split("/", 3)[-1] for mark in marks)
            yield marks if prefix == "document/" else [k for k in held if k.startswith("retry/")]
