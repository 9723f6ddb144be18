"""Options that several commands share."""

import re
from pathlib import Path
from typing import Annotated, Literal

import typer


def _checked_address(address: str | None) -> str | None:
    for broker in () if address is None else address.split(","):
        host, _, port = broker.rpartition(":")
        if not host or "/" in host or not port.isdecimal() or not 0 < int(port) < 2**16:
            raise typer.BadParameter(f"{address!r} is not HOST:PORT, such as 127.0.0.1:9092")
    return address


def _checked_prefix(prefix: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9._-]{1,200}", prefix):
        raise typer.BadParameter("use only letters, digits, '.', '_' and '-'")
    return prefix


DATA, TOPIC_PREFIX = Path("barncast-data"), "barncast"

Data = Annotated[Path, typer.Option(metavar="DIR", help="Without --kafka: the folder for the database.")]
TopicPrefix = Annotated[
    str, typer.Option(callback=_checked_prefix, help="With --kafka: starts each topic's name.")
]
Config = Annotated[
    Path | None, typer.Option(metavar="farms.toml", help="The farms, their houses and animals.")
]
Files = Annotated[
    list[Path],
    typer.Argument(metavar="FILE...", help="Readings or head counts: CSV, TSV or XLSX, or gzipped."),
]
Timezone = Annotated[str | None, typer.Option(metavar="ZONE", help="The zone of times that name none.")]
DateOrder = Annotated[Literal["dmy", "mdy"] | None, typer.Option(help="How to read 01/02/2026.")]
Mapping = Annotated[
    Path | None, typer.Option(metavar="FILE.toml", help="How to read an export with its own titles.")
]
Kafka = Annotated[
    str | None, typer.Option(metavar="HOST:PORT", callback=_checked_address, help="Run on this Kafka broker.")
]
