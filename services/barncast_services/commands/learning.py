"""What the commands that learn from history share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

if TYPE_CHECKING:
    from barncast_services.learning.source import Source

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


def source_of(
    files: list[Path] | None,
    config: Path | None,
    houses: list[str] | None,
    reading: tuple[str | None, Literal["dmy", "mdy"] | None, Path | None],
    stored: tuple[Path, str | None, str],
) -> "Source":
    """From the options of `FileOptions` and of `Installation`. It quietens the logs, for the progress bar."""
    from barncast.readings.files import FileOptions
    from barncast_services.installation import Installation
    from barncast_services.learning.source import Source
    from barncast_services.logs import configure_logs

    configure_logs(quiet=True)
    return Source(files or (), config, FileOptions(*reading), Installation(*stored), houses or ())
