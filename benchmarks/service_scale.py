"""A worker on a full store against one on an empty store. See `full_store` for its size."""

import asyncio
import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.full_store import DECISIONS, empty_deployment, fill_store, filled_deployment
from benchmarks.harness import Row, duration
from benchmarks.serving import (
    Load,
    cpu_seconds,
    empty_store,
    load,
    peak_megabytes,
)
from benchmarks.store_size import bytes_used
from recourse_service.storage.backends import STORE_FILE
from tests.support.processes import Service

STORES = os.environ.get("RECOURSE_BENCHMARK_STORES", "SQLite,Redis").split(",")
TURNS = 5
PAGES = "/v1/status", "/v1/outcomes/summary", "/v1/fairness", "/v1/recommendations?state=pending"


def _start(stack: ExitStack, directory: Path, store: str) -> tuple[Service, str]:
    service = stack.enter_context(Service(directory, store=store))
    return service, f"{duration(cpu_seconds(service))} of CPU"


def _wait_for(service: Service, page: str) -> str:
    waits = [service.client.get(page).raise_for_status().elapsed for _ in range(30)]
    return duration(median(waits).total_seconds())


def _advice(services: Sequence[Service], directory: Path) -> Iterator[str]:
    """The two take turns, so that a change in the machine's speed falls on both."""
    for service in services:
        load(service, directory, 1, 1, unique=True)
    turns = [[load(each, directory, 1, 1, unique=True) for each in services] for _ in range(TURNS)]
    for loads in zip(*turns, strict=True):
        yield str(Load(*map(median, zip(*loads, strict=True))))


def _compare(kind: str, empty: Path, full: Path, people: pd.DataFrame) -> Iterator[Row]:
    def row(feature: str, interface: str, results: Iterable[str]) -> Row:
        result = "empty: {}; full: {}".format(*results)
        return Row(feature, interface, f"{kind}, {DECISIONS:,} decisions", result)

    with ExitStack() as stack:
        stores = {each: stack.enter_context(empty_store(kind, each)) for each in (empty, full)}
        if kind == "SQLite":
            shutil.copy(filled_deployment(DECISIONS) / STORE_FILE, full)
        else:
            asyncio.run(fill_store(full, stores[full], people, DECISIONS))
        sizes = (f"{bytes_used(*pair) / 1e6:,.0f} MB" for pair in stores.items())
        yield row("size of the store", "command", sizes)
        services, starts = zip(*(_start(stack, *pair) for pair in stores.items()), strict=True)
        yield row("start-up", "command", starts)
        for page in PAGES:
            yield row(page, "HTTP", (_wait_for(each, page) for each in services))
        yield row("advice, 1 connection", "HTTP", _advice(services, empty))
        peaks = (f"{peak_megabytes(each):.0f} MB" for each in services)
        yield row("a worker's peak memory", "HTTP", peaks)


def measure() -> Iterator[Row]:
    with TemporaryDirectory() as folder:
        template, people = empty_deployment()
        empty, full = (shutil.copytree(template, Path(folder, name)) for name in ("empty", "full"))
        with Service(shutil.copytree(empty, Path(folder, "warm"))):  # fills the compiler's cache
            pass
        for kind in STORES:
            yield from _compare(kind, empty, full, people)
