"""Applies many changes to a store, each as a compare-and-set that is tried until it holds."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Hashable, Sequence
from typing import TypeVar

from recourse_bandit.errors import InvalidInputError
from recourse_service.storage.backends.base import Write, proof_of
from recourse_service.storage.ledger import Ledger

Item = TypeVar("Item")
Read = TypeVar("Read")
Result = TypeVar("Result")


async def apply_each(
    ledger: Ledger,
    items: Sequence[Item],
    about: Callable[[Item], Hashable | None],
    read: Callable[[list[Item]], Awaitable[Sequence[Read]]],
    change: Callable[[Item, Read], Awaitable[tuple[Result, Write | None]]],
) -> list[Result | InvalidInputError]:
    """Return each item's result, or the error that says why it was refused.

    Items that are `about` the same thing apply in their order. All others share one read and one
    commit. A change without a write, such as a dry run, is done at once.
    """
    results: dict[int, Result | InvalidInputError] = {}
    queues: dict[Hashable, list[int]] = {}
    for place in reversed(range(len(items))):
        queues.setdefault(about(items[place]) or place, []).append(place)
    waiting = sorted(queues.values(), key=lambda queue: queue[-1])
    while waiting:
        found = await read([items[queue[-1]] for queue in waiting])
        writes, writers, rest_at = [], [], time.perf_counter() + ledger.turn_seconds
        for queue, stored in zip(waiting, found, strict=True):
            try:
                results[queue[-1]], write = await change(items[queue[-1]], stored)
            except InvalidInputError as error:
                results[queue[-1]], write = error.with_traceback(None), None
            if write is None:
                queue.pop()
            else:
                writes.append(write)
                writers.append(queue)
            if len(waiting) > 1 and time.perf_counter() > rest_at:
                await asyncio.sleep(0)
                rest_at = time.perf_counter() + ledger.turn_seconds
        applied = await ledger.write_all(writes) if writes else []
        for queue, write, is_applied in zip(writers, writes, applied, strict=True):
            if is_applied or await _has_landed(ledger, write):
                queue.pop()
        waiting = [queue for queue in waiting if queue]
    return [results[place] for place in range(len(items))]


async def _has_landed(ledger: Ledger, write: Write) -> bool:
    """A Redis failover can make the store forget that it has applied this very write.

    The personal part of a new decision or of news has a key that no other write knows.
    """
    for key, value in write.private_rows.items():
        if key not in write.expect:
            return await ledger.row(key) == value and await ledger.write(proof_of(key, value))
    return False


def only(results: Sequence[Result | InvalidInputError]) -> Result:
    """One person is a batch of one."""
    if isinstance(results[0], InvalidInputError):
        raise results[0]
    return results[0]
