"""`recourse init`: from a table of past customers to a deployment folder."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from recourse_bandit.errors import InvalidInputError, quote
from recourse_cli.options import AsJson, split_names

app = typer.Typer()

_SHOWN_ROWS = 10
_ANSWERS = {"no": None, "up": "increase_only", "down": "decrease_only", "both": "mutable"}


def _columns(help_text: str) -> Any:
    return typer.Option(metavar="A,B", help=help_text)


@app.command()
def init(
    data: Annotated[
        Path, typer.Argument(metavar="DATA", help="Past customers: CSV, TSV, xlsx or Parquet.")
    ],
    directory: Annotated[Path, typer.Option("--dir", metavar="DIR", help="The folder to create.")],
    label: Annotated[str, typer.Option(metavar="COL", help="The column that holds the outcome.")],
    favourable: Annotated[
        list[str],
        typer.Option(
            metavar="VALUE", help='Its value for a good one; several; or one like "<6.5".'
        ),
    ],
    immutable: Annotated[list[str] | None, _columns("Advice never changes these.")] = None,
    mutable: Annotated[
        list[str] | None, _columns("These are levers. Known limits still hold.")
    ] = None,
    increase_only: Annotated[list[str] | None, _columns("Advice may only raise these.")] = None,
    decrease_only: Annotated[list[str] | None, _columns("Advice may only lower these.")] = None,
    ignore: Annotated[list[str] | None, _columns("Leave these out of the model.")] = None,
    keep: Annotated[
        list[str] | None, _columns("Train on these, though protected or suspected of a leak.")
    ] = None,
    catalogue: Annotated[
        list[Path] | None, typer.Option(metavar="FILE.toml", help="Your own catalogue entries.")
    ] = None,
    horizon: Annotated[
        str | None, typer.Option(metavar="1y", help="A plan must fit into this time.")
    ] = None,
    reserve: Annotated[
        float | None,
        typer.Option(help="How far past the cut-off plans go. By default, enough for a refit."),
    ] = None,
    categories: Annotated[list[str] | None, _columns("Read these as categories.")] = None,
    numbers: Annotated[list[str] | None, _columns("Read these as numbers.")] = None,
    model: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Your own model: .skops, .onnx, XGBoost's .json or .ubj, LightGBM's .txt, "
            "or FILE.py:FUNCTION.",
        ),
    ] = None,
    scores: Annotated[
        str | None, typer.Option(metavar="COL", help="Your model's scores, to be reproduced.")
    ] = None,
    verdicts: Annotated[
        str | None,
        typer.Option(metavar="COL[=VALUE]", help="Its decisions, and the value that approves."),
    ] = None,
    model_columns: Annotated[
        list[str] | None, _columns("Its columns in order, if it knows no names.")
    ] = None,
    levels: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COL=A,B", help="A column's categories in its order. May be repeated."
        ),
    ] = None,
    train: Annotated[
        str | None, typer.Option(metavar="KIND", help="logistic (the default), forest or boosting.")
    ] = None,
    cutoff: Annotated[
        float | None, typer.Option(help="Approve at this favourable score or above.")
    ] = None,
    cutoff_by: Annotated[
        str | None, typer.Option(metavar="COL", help="The column of tiers or products.")
    ] = None,
    cutoffs: Annotated[
        list[str] | None, typer.Option(metavar="A=600,B=660", help="A cut-off for each of those.")
    ] = None,
    knock_out: Annotated[
        list[str] | None,
        typer.Option(metavar="RULE", help='Refuse whatever the score if, say, "age < 18".'),
    ] = None,
    policy: Annotated[
        str | None, typer.Option(metavar="NAME", help="How advice is chosen.")
    ] = None,
    window: Annotated[
        str | None, typer.Option(metavar="90d", help="How long people get to act on a plan.")
    ] = None,
    prototypes: Annotated[
        int | None, typer.Option(metavar="N", help="Build at most this many; at first 64.")
    ] = None,
    seed: Annotated[
        int | None, typer.Option(help="Seeds the held-out split and the training; at first 0.")
    ] = None,
    rebuild: Annotated[
        bool,
        typer.Option("--rebuild", help="Renew an existing DIR; keep its rules and store."),
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Turn a table into a deployment: a model, and rules for advice to review."""
    from recourse_bandit.onboarding import Choices, onboard
    from recourse_cli import output
    from recourse_cli.init_summary import print_summary, summarise
    from recourse_service.runtime.reload import rehearse

    choices = Choices(
        label=label,
        favourable=favourable,
        immutable=split_names(immutable),
        mutable=split_names(mutable),
        increase_only=split_names(increase_only),
        decrease_only=split_names(decrease_only),
        ignore=split_names(ignore),
        keep=split_names(keep),
        catalogue=catalogue or (),
        ask=_ask if sys.stdin.isatty() and sys.stderr.isatty() and not as_json else None,
        horizon=horizon,
        reserve=reserve,
        categories=split_names(categories),
        numbers=split_names(numbers),
        model=model,
        train=train,
        model_columns=split_names(model_columns),
        levels={name: split_names(order) for name, order in _pairs("--levels", levels or [])},
        scores=scores,
        verdicts=verdicts,
        cutoff=cutoff,
        cutoff_by=cutoff_by,
        cutoffs=_cutoffs(split_names(cutoffs)),
        knock_outs=knock_out or (),
        policy=policy,
        window=window,
        prototypes=prototypes,
        seed=seed,
        rebuild=rebuild,
    )
    made = onboard(data, directory, choices)
    summary = summarise(made, choices)
    for row in summary["rejected"][:_SHOWN_ROWS]:
        output.note(f"Line {row['line']} was set aside: {row['cause']}")
    if (more := len(summary["rejected"]) - _SHOWN_ROWS) > 0:
        output.note(f"So were {more:,} more; --json lists them all.")
    if as_json:
        output.print_json(summary)
    else:
        print_summary(summary)
    # Whatever must be compiled is compiled now, so that the service starts at once.
    rehearse(made.deployment)


def _pairs(option: str, given: list[str], split: Any = str.partition) -> list[tuple[str, str]]:
    pairs = [split(each, "=")[::2] for each in given]
    for each, pair in zip(given, pairs, strict=True):
        if not all(pair):
            raise InvalidInputError(f"{option} has {quote(each)}. Write it as NAME=VALUE.")
    return pairs


def _cutoffs(given: list[str]) -> dict[Any, float]:
    pairs = _pairs("--cutoffs", given, str.rpartition)
    try:
        return {tier.strip(): float(cutoff) for tier, cutoff in pairs}
    except ValueError:
        raise InvalidInputError(
            f"--cutoffs has {quote(','.join(given))}. Give a number for each, as in card=600."
        ) from None


def _ask(column: str) -> str | None:
    from recourse_cli.output import printable

    question = (
        f"{printable(column)} is not in the catalogue. Can a person change it? (no, up, down, both)"
    )
    while True:
        answer = typer.prompt(question, "no", err=True).strip().lower()
        if found := [word for word in _ANSWERS if word.startswith(answer or "no")]:
            return _ANSWERS[found[0]]
