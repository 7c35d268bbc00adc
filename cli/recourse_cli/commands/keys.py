from typing import Annotated

import typer

from recourse_cli.options import AsJson, Directory, split_names
from recourse_cli.store_options import StoreUrl, on_store

app = typer.Typer()
keys = typer.Typer(help="Make, list and revoke API keys.", no_args_is_help=True)
app.add_typer(keys, name="keys")
Name = Annotated[str, typer.Argument(metavar="NAME", help="What the log calls this key.")]


@keys.command()
def create(
    directory: Directory,
    name: Name,
    roles: Annotated[
        list[str],
        typer.Option("--roles", "--role", metavar="A,B", help="ask, report, read, admin."),
    ],
    store: StoreUrl = None,
    as_json: AsJson = False,
) -> None:
    """Make a key and print it. Only its hash is stored."""
    from recourse_cli.output import print_json, say
    from recourse_service.storage.api_keys import Keys
    from recourse_service.storage.ledger import COMMAND

    wanted = split_names(roles)
    key = on_store(directory, store, lambda ledger: Keys(ledger).create(name, wanted, COMMAND))
    if as_json:
        print_json({"name": name, "key": key})
    else:
        say(key)


@keys.command("list")
def list_keys(directory: Directory, store: StoreUrl = None, as_json: AsJson = False) -> None:
    """List the keys, with their roles."""
    from recourse_cli.output import print_json, print_table
    from recourse_service.storage.api_keys import Keys

    found = on_store(directory, store, lambda ledger: Keys(ledger).describe())
    if as_json:
        return print_json(found)
    print_table(
        ["Name", "Roles", "Created", "Revoked"],
        [
            [
                key["name"],
                ",".join(key["roles"]),
                key["created_at"][:10],
                (key["revoked_at"] or "")[:10],
            ]
            for key in found
        ],
    )


@keys.command()
def revoke(directory: Directory, name: Name, store: StoreUrl = None) -> None:
    """Revoke a key. Once this ends, no worker accepts it."""
    from recourse_cli.output import say
    from recourse_service.storage.api_keys import Keys
    from recourse_service.storage.ledger import COMMAND

    on_store(
        directory, store, lambda ledger: Keys(ledger).revoke(name, COMMAND), needs_history=True
    )
    say(f"Revoked {name}.")
