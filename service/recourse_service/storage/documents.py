"""JSON documents that are written once, such as a recorded draw."""

import time
from collections.abc import AsyncIterator
from typing import Any

import orjson

from recourse_service.storage import keyspace
from recourse_service.storage.backends.base import Write, proof_of
from recourse_service.storage.codec import encode
from recourse_service.storage.keyspace import under
from recourse_service.storage.ledger import Ledger
from recourse_service.storage.records import hold, holder_of


class Documents:
    """A `kind` is a lower-case word. Keys are stored as keyed hashes, so any text will do."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    def _row(self, kind: str, key: str) -> str:
        return keyspace.document(kind, self._ledger.token(kind, key))

    async def get(self, kind: str, key: str) -> Any:
        """Return the document, or None."""
        stored = await self._ledger.row(self._row(kind, key))
        return stored and orjson.loads(stored)["value"]

    async def put_if_absent(
        self, kind: str, key: str, value: Any, subject_id: str | None = None, by: str | None = None
    ) -> Any:
        """Store `value` unless the key is taken, and return what is stored.

        With `subject_id`, erasure and retention remove it. With `by`, the log names that key.
        """
        row = self._row(kind, key)
        write = Write(expect={row: None}, mark=[row])
        if subject_id is None:
            write.rows[row] = encode({"value": value})
        else:
            hold(write, row, holder_of(self._ledger, subject_id, time.time()), {"value": value})
        if by:
            write.entries.append(self._ledger.act(by, f"stored a {kind}"))
        while not await self._ledger.write(write):
            stored = await self._ledger.row(row)
            if stored and await self._ledger.write(proof_of(row, stored)):
                return orjson.loads(stored)["value"]
        return value

    async def of_kind(self, kind: str) -> AsyncIterator[Any]:
        """Yield every document of one kind, in no useful order."""
        async for rows in self._ledger.pages(*under(keyspace.document(kind))):
            for stored in filter(None, await self._ledger.store.get(rows)):
                yield orjson.loads(stored)["value"]
