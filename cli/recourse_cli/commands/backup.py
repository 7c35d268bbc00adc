from pathlib import Path
from typing import Annotated

import typer

from recourse_cli.options import Directory
from recourse_cli.store_options import StoreUrl, on_store

app = typer.Typer()
File = Annotated[Path, typer.Argument(metavar="FILE", help="The backup, in JSON Lines.")]


@app.command()
def export(directory: Directory, file: File, store: StoreUrl = None) -> None:
    """Back up the store, also while it is served. The file holds personal values."""
    from recourse_cli.output import progress, say
    from recourse_service.storage.backup import export_backup, read_header
    from recourse_service.storage.ledger import COMMAND

    if file.exists() and not (file.is_file() and file.stat().st_size == 0):
        read_header(file)  # nothing but an earlier backup is overwritten
    with progress("Exporting") as advance:
        lines = on_store(
            directory,
            store,
            lambda ledger: export_backup(ledger, file, COMMAND, advance),
            needs_history=True,
        )
    say(f"Wrote {lines:,} lines to {file}.")


@app.command("import")
def import_(directory: Directory, file: File, store: StoreUrl = None) -> None:
    """Restore a backup into an empty store. This also moves data between SQLite and Redis."""
    import asyncio

    from recourse_bandit.deployment.folder import load_settings
    from recourse_cli.output import progress, say
    from recourse_service.storage.backup import import_backup
    from recourse_service.storage.opening import open_raw_store

    async def restore() -> None:
        settings = load_settings(directory)
        async with open_raw_store(directory, settings, store) as target:
            with progress("Importing") as advance:
                entries = await import_backup(target, settings, file, advance)
            say(f"Imported {entries:,} log entries into {target.label}.")

    asyncio.run(restore())
