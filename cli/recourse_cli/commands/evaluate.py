from typing import Annotated, Any

import typer

from recourse_cli.options import AsJson, Directory
from recourse_cli.store_options import StoreUrl, on_store

app = typer.Typer()


@app.command()
def evaluate(
    directory: Directory,
    policy: Annotated[
        str,
        typer.Option(
            metavar="NAME", help="A built-in policy, or a rule: never:FEATURE or 'cost<=NUMBER'."
        ),
    ] = "nearest",
    store: StoreUrl = None,
    as_json: AsJson = False,
) -> None:
    """Estimate from your own log how many people another policy would have helped."""
    import time

    from recourse_analysis.committee.wording import evaluation_sentence
    from recourse_bandit.deployment.description import load_description
    from recourse_cli.output import print_json, progress, say
    from recourse_service.oversight import evaluation
    from recourse_service.storage.ledger import Ledger

    async def read(ledger: Ledger) -> list[dict[str, Any]]:
        deployment = load_description(directory, ledger.settings)
        with progress("Evaluating", await ledger.store.log_length()) as advance:
            return await evaluation.evaluate(ledger, deployment, [policy], time.time(), advance)

    (found,) = on_store(directory, store, read)
    if as_json:
        print_json(found)
    else:
        say(evaluation_sentence(found))
