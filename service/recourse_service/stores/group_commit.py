"""Lets concurrent writes share one wait for the disk."""

import asyncio

from recourse_service.stores.base import Store, Write

_LARGEST_GROUP = 256


class GroupCommit:
    """Writes that arrive while a commit is under way go together in the next."""

    def __init__(self, store: Store, linger_seconds: float = 0) -> None:
        self._store = store
        self._linger_seconds = linger_seconds
        self._queue: list[tuple[Write, asyncio.Future[bool]]] = []
        self._committing: asyncio.Task[None] | None = None
        self.is_failing = False

    def submit(self, write: Write) -> asyncio.Future[bool]:
        """Return a future that tells, once it is durable, whether the write was applied."""
        done = asyncio.get_running_loop().create_future()
        self._queue.append((write, done))
        if self._committing is None or self._committing.done():
            self._committing = asyncio.create_task(self._commit_queue())
        return done

    async def drain(self) -> None:
        if self._committing:
            await self._committing

    async def _commit_queue(self) -> None:
        while self._queue:
            if self._linger_seconds and len(self._queue) < _LARGEST_GROUP:
                await asyncio.sleep(self._linger_seconds)
            group, self._queue = self._queue[:_LARGEST_GROUP], self._queue[_LARGEST_GROUP:]
            try:
                applied = await self._store.commit([write for write, _ in group])
            except Exception as error:
                self.is_failing = True
                # Those still queued would each wait as long again, only to hear the same.
                group, self._queue = group + self._queue, []
                for _, done in group:
                    if not done.cancelled():
                        done.set_exception(error)
            else:
                self.is_failing = False
                for (_, done), was_applied in zip(group, applied, strict=True):
                    if not done.cancelled():
                        done.set_result(was_applied)
