"""`recourse extract`, `evaluate` and the committee's report beside `export`, on SQLite.

The store is that of `full_store`, at two sizes, so that growth in memory shows.
RECOURSE_BENCHMARK_DECISIONS sets the larger.
"""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.full_store import DECISIONS, filled_deployment
from benchmarks.harness import Row, run_command


def measure() -> Iterator[Row]:
    with TemporaryDirectory() as name:
        folder = Path(name)
        commands = {
            "export": ("export", folder / "backup.jsonl"),
            "extract, Parquet": ("extract", folder / "log.parquet"),
            "extract, CSV": ("extract", folder / "log.csv"),
            "extract --personal, Parquet": ("extract", folder / "log.parquet", "--personal"),
            "evaluate": ("evaluate", "--policy", "nearest"),
            "evidence --report": ("evidence", "--report", folder / "report.html"),
        }
        for count in DECISIONS // 10, DECISIONS:
            directory = filled_deployment(count)
            for feature, (command, *arguments) in commands.items():
                run = run_command(command, directory, *arguments)
                yield Row(feature, "command", f"{count:,} decisions", str(run))
