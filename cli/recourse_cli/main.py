"""The entry point: gathers the commands and turns bad input into one clear message."""

import atexit
import gc
import sys
from importlib import import_module
from io import TextIOWrapper
from typing import Annotated

import typer

from recourse_bandit.errors import InvalidInputError, ModelUnavailableError
from recourse_cli.interrupts import stopping_tidily
from recourse_cli.jobs import CommandsByJob

BAD_INPUT, MODEL_UNAVAILABLE = 2, 3
# The modules of `commands`.
MODULES = (
    "demo", "init", "history", "review", "serve", "recommend", "outcomes", "evidence",
    "evaluate", "extract", "robustness", "simulate", "tune_window", "fit_verifier", "audit",
    "notice", "incentives", "faking", "thresholds", "draws", "erase", "backup", "unhonoured",
    "keys",
)  # fmt: skip


def _print_version(is_wanted: bool) -> None:
    if is_wanted:
        from importlib.metadata import version

        print(version("recourse-bandit"))
        raise typer.Exit


def _take_common_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the release and exit.")
    ] = False,
) -> None:
    pass


def build_app() -> typer.Typer:
    app = typer.Typer(
        cls=CommandsByJob,
        help="Advice for people a model has refused, which learns from late outcomes. "
        "Start with `recourse demo`.",
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )
    app.callback()(_take_common_options)
    for module in MODULES:
        app.add_typer(import_module(f"recourse_cli.commands.{module}").app)
    return app


def main(arguments: list[str] | None = None) -> None:
    # Importing the libraries makes many objects and no garbage. Walking them costs a tenth of a
    # short run, and as much again on the way out.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, TextIOWrapper):  # JSON is UTF-8, whatever the locale
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        with stopping_tidily():
            build_app()(arguments, prog_name="recourse")
    except (InvalidInputError, ModelUnavailableError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(MODEL_UNAVAILABLE if isinstance(error, ModelUnavailableError) else BAD_INPUT)
