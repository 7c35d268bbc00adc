from typing import Annotated

import typer

from recourse_cli.options import Directory
from recourse_cli.store_options import StoreUrl, on_store

app = typer.Typer()


@app.command()
def erase(
    directory: Directory,
    subject_id: Annotated[str, typer.Argument(metavar="SUBJECT_ID", help="Your id for them.")],
    store: StoreUrl = None,
) -> None:
    """Erase one person's values from the store. What was learned from their outcomes stays."""
    from recourse_cli.output import say
    from recourse_service.storage.erasure import erase_subject
    from recourse_service.storage.ledger import COMMAND

    # Under an ASCII locale, Python leaves the bytes of an accented argument undecoded.
    subject_id = subject_id.encode(errors="surrogateescape").decode(errors="surrogateescape")
    erased = on_store(
        directory,
        store,
        lambda ledger: erase_subject(ledger, subject_id, COMMAND),
        needs_history=True,
    )
    say(f"Decisions erased: {erased:,}.")
    if not erased:  # no error, so that an erasure can be repeated
        say("No one was found under this id. Unless they were erased before, check its spelling.")
