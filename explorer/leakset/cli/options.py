"""The options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

DEFAULT_DB = Path("results/sweep.db")

Json = Annotated[bool, typer.Option("--json", help="Print one JSON object instead of text.")]
Db = Annotated[Path, typer.Option("--db", metavar="FILE", help="The result store.")]
RunId = Annotated[
    int | None,
    typer.Option("--run", metavar="N", help="The run to read. Default: the latest made without --policy."),
]
NoIsolation = Annotated[
    bool, typer.Option("--no-isolation", help="Run tools without bubblewrap, with your rights and network.")
]
WorldFile = Annotated[Path | None, typer.Argument(help="A world file. Default: the reference world.")]
