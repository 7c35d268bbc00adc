"""Many questions or outcomes at once, without keeping single requests waiting."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from typing import TypeVar

from recourse_bandit.errors import InvalidInputError

Item = TypeVar("Item")
Result = TypeVar("Result")
_IN_FLIGHT = 512  # enough to fill a group commit while the last one is on its way to the disk


async def each_in_order(
    handle: Callable[[Item], Awaitable[Result]], items: Iterable[Item]
) -> AsyncIterator[tuple[Item, Result | InvalidInputError]]:
    """Yield each item with its result, or with the error that says why it was refused."""

    async def attempt(item: Item) -> tuple[Item, Result | InvalidInputError]:
        try:
            return item, await handle(item)
        except InvalidInputError as error:
            return item, error

    flying: deque[asyncio.Task[tuple[Item, Result | InvalidInputError]]] = deque()
    try:
        for item in items:
            flying.append(asyncio.create_task(attempt(item)))
            await asyncio.sleep(0)  # one item for each turn of the event loop
            while flying and (flying[0].done() or len(flying) >= _IN_FLIGHT):
                yield await flying.popleft()
        while flying:
            yield await flying.popleft()
    finally:
        await asyncio.gather(*flying, return_exceptions=True)
