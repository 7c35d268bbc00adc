"""Keeps folds over the log up to date, in log order, starting each from its snapshot."""

import asyncio
import logging
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from hashlib import sha256
from typing import Any, Protocol, TypeVar, cast

import orjson

from recourse_service.ledger import Ledger, encode
from recourse_service.stores.base import Write

_SNAPSHOT_FORMAT = 2  # a snapshot in any other is passed over
_BYTES_PER_ENTRY = 1000  # a large snapshot is renewed less often, so that it adds at most this
_SLICE = 100  # entries folded before requests get a turn
_log = logging.getLogger(__name__)


class Fold(Protocol):
    """A deterministic function of the log's entries, which are described in `records.Entry`."""

    fingerprint: str  # a snapshot is used only by a fold of the same class and fingerprint

    def apply(self, entry: Any) -> None:
        """Take in the next entry, of any kind, without changing it."""

    def snapshot(self) -> bytes: ...

    def restore(self, snapshot: bytes) -> None: ...


AnyFold = TypeVar("AnyFold", bound=Fold)


@dataclass
class _Cursor:
    make: Callable[[], Fold]
    fold: Fold
    position: int = 0
    last: str = ""  # digest of the entry at `position`
    saved_at: int = 0
    size: int = 0  # of its last snapshot, unpacked

    @property
    def row(self) -> str:
        return f"snapshot/{type(self.fold).__name__}/{self.fold.fingerprint}"


def _digest(entries: list[bytes]) -> str:
    return sha256(entries[-1]).hexdigest()[:32] if entries else ""


class Follower:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._cursors: dict[type, _Cursor] = {}
        self._turn = asyncio.Lock()
        self.skipped = 0  # entries on which a fold failed

    def __getitem__(self, kind: type[AnyFold]) -> AnyFold:
        return cast(AnyFold, self._cursors[kind].fold)

    @property
    def position(self) -> int:
        return min(cursor.position for cursor in self._cursors.values())

    async def add(self, make: Callable[[], Fold]) -> None:
        """Build a fold. One of the same class goes on serving until the new one has caught up."""
        cursor = await self._build(make)
        async with self._turn:
            self._cursors[type(cursor.fold)] = cursor

    async def catch_up(self) -> None:
        """Fold all that was acknowledged before this call."""
        async with self._turn:
            by_position: dict[int, list[_Cursor]] = {}
            for cursor in self._cursors.values():
                by_position.setdefault(cursor.position, []).append(cursor)
            end = await self._ledger.store.log_length()
            for cursors in by_position.values():
                if not await self._advance(cursors, end):
                    _log.error("The store has lost log entries; rebuilding from what it holds")
                    for cursor in cursors:
                        self._cursors[type(cursor.fold)] = await self._build(cursor.make)

    async def save(self, unsaved_at_least: int = 1) -> None:
        for cursor in list(self._cursors.values()):
            if cursor.position - cursor.saved_at >= unsaved_at_least:
                await self._save(cursor)

    async def save_if_due(self, unsaved_at_least: int) -> None:
        largest = max(cursor.size for cursor in self._cursors.values())
        await self.save(max(unsaved_at_least, largest // _BYTES_PER_ENTRY))

    async def _save(self, cursor: _Cursor) -> None:
        position, last, snapshot = cursor.position, cursor.last, cursor.fold.snapshot()
        size = cursor.size = len(snapshot)
        # A full learner is tens of megabytes, and a store's client copies what it is given.
        snapshot = await asyncio.to_thread(zlib.compress, snapshot, 1)
        header = {"format": _SNAPSHOT_FORMAT, "position": position, "last": last, "size": size}
        await self._ledger.write(Write(rows={cursor.row: b"%b\n%b" % (encode(header), snapshot)}))
        cursor.saved_at = position

    async def _build(self, make: Callable[[], Fold]) -> _Cursor:
        cursor = await self._restore(make)
        await self._advance([cursor], await self._ledger.store.log_length())
        return cursor

    async def _restore(self, make: Callable[[], Fold]) -> _Cursor:
        cursor = _Cursor(make, make())
        first_line, _, snapshot = (await self._ledger.row(cursor.row) or b"").partition(b"\n")
        if not first_line:
            return cursor
        try:
            header = orjson.loads(first_line)
            if header["format"] != _SNAPSHOT_FORMAT:
                return cursor
            position, size = header["position"], header["size"]
            snapshot = zlib.decompress(snapshot, bufsize=size)
            cursor.fold.restore(snapshot)
        except Exception:
            _log.exception("A snapshot cannot be read; folding the whole log instead")
            return _Cursor(make, make())
        if _digest(await self._ledger.store.read_log(position - 1, 1)) != header["last"]:
            return _Cursor(make, make())
        return _Cursor(make, cursor.fold, position, header["last"], position, size)

    async def _advance(self, cursors: list[_Cursor], end: int) -> bool:
        """Move cursors that stand together. Return False if the log is not the one they saw."""
        store, first = self._ledger.store, cursors[0]
        while True:
            # The last entry seen is read again: after a failover, another may stand in its place.
            seen = min(first.position, 1)
            wanted = seen + min(_SLICE, max(end - first.position, 0))
            entries = await store.read_log(first.position - seen, max(wanted, 1))
            if _digest(entries[:seen]) != first.last:
                return False
            fresh = entries[seen:wanted]
            for entry in map(orjson.loads, fresh):
                for cursor in cursors:
                    self._apply(cursor.fold, entry)
            for cursor in cursors if fresh else ():
                cursor.position, cursor.last = cursor.position + len(fresh), _digest(fresh)
            if not fresh or first.position >= end:
                return True
            await asyncio.sleep(0)

    def _apply(self, fold: Fold, entry: Any) -> None:
        try:
            fold.apply(entry)
        except Exception:  # one entry must not stop every worker from ever starting again
            self.skipped += 1
            _log.exception("%s failed on a log entry", type(fold).__name__)
