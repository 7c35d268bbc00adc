"""The store that replicas share: a Stream for the log, a hash for rows, a sorted set for marks."""

import asyncio
import logging
import secrets
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from importlib.resources import files
from itertools import chain
from typing import Any, Self

from redis import exceptions

from recourse_bandit.errors import InvalidInputError
from recourse_service.config import RedisSettings
from recourse_service.storage import keyspace
from recourse_service.storage.backends.base import PATIENCE_SECONDS, StoreUnavailableError, Write
from recourse_service.storage.backends.redis_connection import (
    connect,
    refuse_unsafe,
    without_password,
)

_COMMIT = files(__package__).joinpath("commit.lua").read_bytes()
_CONNECTIONS = 32  # the client's pool raises when it runs out, so callers queue here instead
_REPLICA_WAIT_MS = 1000
# After a failover, an address that stayed the same leads to another server.
_WRONG_SERVER = exceptions.ReadOnlyError, exceptions.MasterDownError
_log = logging.getLogger(__name__)


def _arguments(write: Write) -> list[Any]:
    rows = write.rows | write.private_rows
    parts = write.expect, write.entries, rows, write.delete, write.unmark, write.mark
    return [
        " ".join(str(len(part)) for part in parts),
        *chain.from_iterable((key, value or b"") for key, value in write.expect.items()),
        *write.entries,
        *chain.from_iterable(rows.items()),
        *write.delete,
        *write.unmark,
        *write.mark,
    ]


class RedisStore:
    def __init__(self, url: str, settings: RedisSettings, deployment: str) -> None:
        self.label = without_password(url)
        self.deployment: str | None = deployment
        self.client, self._sentinels = connect(url)
        self.namespace = settings.namespace
        self._replicas = settings.wait_for_replicas
        self._log, self._rows, self._marks, self._receipt = (
            keyspace.in_redis(settings.namespace, deployment, name)
            for name in ("log", "rows", "marks", f"receipt:{secrets.token_hex(8)}")
        )
        self._groups_sent, self._is_misled = 0, False
        self._turn = asyncio.Lock()
        self._connections = asyncio.Semaphore(_CONNECTIONS)

    @classmethod
    async def open(cls, url: str, settings: RedisSettings, deployment: str) -> Self:
        store = cls(url, settings, deployment)
        try:
            await store.call(store.client.ping)
            if not settings.accept_data_loss:
                await store.call(lambda: refuse_unsafe(store.client, settings.is_durable))
        except (InvalidInputError, StoreUnavailableError):
            await store.aclose()
            raise
        return store

    async def call(self, command: Callable[[], Awaitable[Any]]) -> Any:
        try:
            async with asyncio.timeout(PATIENCE_SECONDS), self._connections:
                try:
                    return await command()
                except (exceptions.ConnectionError, *_WRONG_SERVER) as error:
                    if isinstance(error, _WRONG_SERVER) and not self._is_misled:
                        _log.warning("Redis at %s is now a replica; connecting anew", self.label)
                        self._is_misled = True
                    await self._drop_idle_connections()
                    return await command()  # safe, since a group is never applied twice
        except (exceptions.RedisError, OSError) as error:
            if not isinstance(error, exceptions.OutOfMemoryError):
                await self._drop_idle_connections()
            cause = str(error) or "it did not answer in time"
            raise StoreUnavailableError(f"Redis at {self.label} cannot be used: {cause}") from error

    async def _drop_idle_connections(self) -> None:
        """They lead where the failed one did. The pool's own way would wait for that server."""
        for connection in self.client.connection_pool._available_connections:
            await connection.disconnect(nowait=True)

    async def commit(self, writes: Sequence[Write]) -> list[bool]:
        arguments = list(chain.from_iterable(map(_arguments, writes)))
        is_urgent = int(all(write.is_urgent for write in writes))
        keys = self._log, self._rows, self._marks, self._receipt

        async def send() -> list[Any]:
            # The whole script goes each time, since Redis forgets scripts when it restarts.
            pipeline = self.client.pipeline(transaction=False)
            pipeline.eval(_COMMIT, len(keys), *keys, self._groups_sent, is_urgent, *arguments)
            if self._replicas:
                pipeline.wait(self._replicas, _REPLICA_WAIT_MS)
            # The client's own error would quote the command, and with it people's values.
            replies = await pipeline.execute(raise_on_error=False)
            for reply in replies:
                if isinstance(reply, Exception):
                    raise reply
            return replies

        async with self._turn:
            self._groups_sent += 1
            applied, *copies = await self.call(send)
            self._is_misled = False
        if copies and copies[0] < self._replicas:
            await self._drop_idle_connections()  # its replica may have been made the primary
            raise StoreUnavailableError(
                f"Only {copies[0]} of {self._replicas} Redis replicas confirmed the write."
            )
        return [flag == ord("1") for flag in applied]

    async def get(self, keys: Sequence[str]) -> list[bytes | None]:
        return await self.call(lambda: self.client.hmget(self._rows, keys)) if keys else []

    async def scan(self, low: str, high: str, limit: int, *, reverse: bool = False) -> list[str]:
        bounds = f"[{low}", f"({high}"
        command = self.client.zrevrangebylex if reverse else self.client.zrangebylex
        first, last = reversed(bounds) if reverse else bounds
        marks = await self.call(lambda: command(self._marks, first, last, 0, limit))
        return [mark.decode() for mark in marks]

    async def count(self, low: str, high: str) -> int:
        return await self.call(lambda: self.client.zlexcount(self._marks, f"[{low}", f"({high}"))

    async def read_log(self, after: int, limit: int) -> list[bytes]:
        found = await self.call(lambda: self.client.xrange(self._log, f"0-{after + 1}", "+", limit))
        return [fields[b"entry"] for _, fields in found]

    async def log_length(self) -> int:
        return await self.call(lambda: self.client.xlen(self._log))

    async def neighbours(self) -> dict[str, bytes]:
        listed, found = keyspace.deployments_in_redis(self.namespace), {}
        await self.call(lambda: self.client.sadd(listed, self.deployment))
        for id in map(bytes.decode, await self.call(lambda: self.client.smembers(listed))):
            rows = keyspace.in_redis(self.namespace, id, "rows")
            meta = await self.call(partial(self.client.hget, rows, keyspace.META))
            if meta and id != self.deployment:
                found[id] = meta
        return found

    async def scrub(self) -> None:
        """Redis keeps old values in its own files until it next rewrites them."""

    async def aclose(self) -> None:
        for client in (self.client, *self._sentinels):
            await client.aclose(close_connection_pool=True)
