"""The entry point: gathers the commands and turns bad input into one clear message."""

import sys
from importlib import import_module
from pkgutil import iter_modules

import typer

from recourse_bandit.errors import InvalidInputError
from recourse_cli import commands

BAD_INPUT = 2


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="Advice for people a model has refused, which learns from late outcomes. "
        "Start with `recourse demo`.",
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )
    for module in iter_modules(commands.__path__):
        app.add_typer(import_module(f"{commands.__name__}.{module.name}").app)
    return app


def main(arguments: list[str] | None = None) -> None:
    try:
        build_app()(arguments, prog_name="recourse")
    except (InvalidInputError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(BAD_INPUT)
