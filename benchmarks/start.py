"""How long the command takes to start, and the demo from end to end."""

import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.harness import Row, duration, run_command


def wall_seconds(*command: object) -> float:
    start = time.perf_counter()
    subprocess.run([*map(str, command)], check=True, capture_output=True)
    return time.perf_counter() - start


def measure() -> Iterator[Row]:
    recourse = Path(sys.executable).with_name("recourse")
    pairs = [
        (wall_seconds(recourse, "--help"), wall_seconds(sys.executable, "-c", "import numpy"))
        for _ in range(11)
    ]
    ours, numpy = map(median, zip(*pairs, strict=True))
    yield Row("--help", "command", "", f"{duration(ours)}, {ours / numpy:.1f} times `import numpy`")
    with TemporaryDirectory() as scratch:
        demo = "demo", "--no-serve", "--dir"
        cold = wall_seconds("env", f"NUMBA_CACHE_DIR={scratch}", recourse, *demo, f"{scratch}/one")
        yield Row("demo", "command", "the first run, which compiles", duration(cold))
        run_command(*demo, f"{scratch}/two")
        yield Row(
            "demo", "command", "later", duration(run_command(*demo, f"{scratch}/new").seconds)
        )
