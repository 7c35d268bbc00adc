"""Run every topic, or the named ones, and print a Markdown table for each."""

import os
from argparse import ArgumentParser
from importlib import import_module
from pathlib import Path

from benchmarks.harness import Row, UnavailableError


def topics() -> list[str]:
    files = sorted(Path(__file__).parent.glob("[a-z]*.py"))
    return [file.stem for file in files if "\ndef measure(" in file.read_text(encoding="utf-8")]


def main() -> None:
    parser = ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("topics", nargs="*", metavar="TOPIC", help=", ".join(topics()))
    chosen = parser.parse_args().topics or topics()
    if unknown := set(chosen) - set(topics()):
        parser.error(f"no such topic: {', '.join(sorted(unknown))}")
    # One thread for us and for every peer.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    for topic in chosen:
        print(f"\n### {topic}\n\n| {' | '.join(map(str.title, Row._fields))} |\n|---|---|---|---|")
        try:
            for row in import_module(f"benchmarks.{topic}").measure():
                print(f"| {' | '.join(row)} |", flush=True)
        except UnavailableError as error:
            print(f"\nSkipped: {error}.")


if __name__ == "__main__":
    main()
