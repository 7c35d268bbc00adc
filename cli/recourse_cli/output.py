"""What commands print. Results go to standard output, progress and notes to standard error."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

import orjson
from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

_CONTROL_CHARACTERS = dict.fromkeys([*range(0x0A), *range(0x0B, 0x20), *range(0x7F, 0xA0)], " ")


def printable(value: object) -> str:
    """Keep users' text from acting as terminal commands."""
    return str(value).translate(_CONTROL_CHARACTERS)


def say(message: object = "") -> None:
    print(printable(message))


def note(message: object) -> None:
    print(printable(message), file=sys.stderr)


def to_json(value: object) -> str:
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY).decode()


def print_json(value: object) -> None:
    print(to_json(value))


@contextmanager
def json_list(is_wanted: bool) -> Iterator[Callable[[object], None]]:
    """Yield a function that prints one more item of a JSON list, or nothing if it is not wanted.

    An error closes a list that has begun, so that what was done until then can be read.
    """
    has_begun = False

    def add(item: object) -> None:
        nonlocal has_begun
        if is_wanted:
            sys.stdout.write((",\n" if has_begun else "[") + to_json(item))
            has_begun = True

    try:
        yield add
    finally:
        if has_begun:
            print("]")
    if is_wanted and not has_begun:
        print("[]")


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for header in headers:
        table.add_column(Text(printable(header)), overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    Console(width=None if sys.stdout.isatty() else 200).print(table)


@contextmanager
def progress(description: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Yield a function that takes the count of further steps done.

    A terminal gets a bar. A log gets a line every few seconds.
    """
    console = Console(stderr=True)
    columns = TextColumn(description), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    with Progress(
        *columns,
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=not console.is_terminal,
    ) as bar:
        task_id = bar.add_task(description, total=total)
        task = bar.tasks[0]
        logged_at, is_log = 0.0, not console.is_terminal

        def advance(steps: int) -> None:
            nonlocal logged_at
            bar.advance(task_id, steps)
            if is_log and (task.elapsed or 0) > logged_at + 3:
                logged_at = task.elapsed or 0
                note(f"{description}: {task.completed:,.0f}{f' of {total:,}' if total else ''}")

        yield advance
