"""Options that `train` and `backtest` share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

SomeFiles = Annotated[
    list[Path] | None,
    typer.Argument(metavar="[FILE...]", help="Readings. Without any, the history in --data or --kafka."),
]
Houses = Annotated[
    list[str] | None, typer.Option("--house", metavar="NAME", help="Only this house. May be repeated.")
]
Until = Annotated[
    str | None, typer.Option(metavar="TIME", help="Read only what came before this: in --timezone, or UTC.")
]
Changes = Annotated[
    list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="Change a setting. May be repeated.")
]
Seed = Annotated[int, typer.Option(min=0, max=2**31 - 1, help="The same seed gives the same result.")]
Device = Annotated[Literal["cpu", "cuda"], typer.Option(help="Where networks run.")]
