"""What a store must do. Stores hold opaque bytes and no business rules.

A store has three parts: an append-only *log*, *rows* found by key, and a sorted set of ASCII
strings called *marks*, from which the layers above make their indexes.
"""

from collections.abc import Sequence
from typing import Protocol

from msgspec import Struct

# A store that keeps a caller waiting longer than this counts as down.
PATIENCE_SECONDS = 3.0


class StoreUnavailableError(OSError):
    """The store is down, full or too slow. A write that meets this may or may not be stored."""


class Write(Struct):
    """Changes that are applied together, and only if every row in `expect` is as stated."""

    expect: dict[str, bytes | None] = {}  # None: there is no such row
    entries: list[bytes] = []
    rows: dict[str, bytes] = {}
    private_rows: dict[str, bytes] = {}  # wiped when deleted or replaced
    delete: list[str] = []
    unmark: list[str] = []  # removed before `mark` is added
    mark: list[str] = []
    is_urgent: bool = False  # it takes data or access away, so a full store must still apply it


def proof_of(key: str, value: bytes) -> Write:
    """Return a write that changes nothing, and passes only if a row that was read is durable.

    A read alone may come from a server that has since been replaced by one without that row.
    """
    return Write(expect={key: value})


class Changes(Struct):
    """What several writes come to, one after another. None stands for a deleted row."""

    entries: list[bytes] = []
    rows: dict[str, bytes | None] = {}
    private: set[str] = set()  # keys whose earlier value must be wiped
    marks: dict[str, bool] = {}  # whether each is there in the end

    def add(self, write: Write) -> None:
        self.entries += write.entries
        self.rows |= write.rows
        self.rows |= write.private_rows
        self.private.update(write.private_rows, write.delete)
        for key in write.delete:
            self.rows[key] = None
        for mark in write.unmark:
            self.marks[mark] = False
        for mark in write.mark:
            self.marks[mark] = True

    def as_write(self) -> Write:
        write = Write(entries=self.entries)
        for key, value in self.rows.items():
            if value is None:
                write.delete.append(key)
            else:
                (write.private_rows if key in self.private else write.rows)[key] = value
        for mark, is_there in self.marks.items():
            (write.mark if is_there else write.unmark).append(mark)
        return write


class Store(Protocol):
    """Ranges of marks include `low` and exclude `high`."""

    label: str  # says where the store is, without its password
    deployment: str | None  # the id under which it is kept, where deployments share a server

    async def commit(self, writes: Sequence[Write]) -> list[bool]:
        """Apply the writes in order, durably, and tell for each whether it met what it expected."""

    async def get(self, keys: Sequence[str]) -> list[bytes | None]: ...

    async def scan(
        self, low: str, high: str, limit: int, *, reverse: bool = False
    ) -> list[str]: ...

    async def count(self, low: str, high: str) -> int: ...

    async def read_log(self, after: int, limit: int) -> list[bytes]:
        """Return the entries that follow the first `after`."""

    async def log_length(self) -> int: ...

    async def neighbours(self) -> dict[str, bytes]:
        """Make this deployment known on its server, and return the others' meta rows by id."""

    async def scrub(self) -> None:
        """Clear what deleted private rows have left behind, as far as this store allows."""

    async def aclose(self) -> None: ...
