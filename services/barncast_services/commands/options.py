"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer


def _checked_address(address: str | None) -> str | None:
    for broker in () if address is None else address.split(","):
        host, _, port = broker.rpartition(":")
        if not host or "/" in host or not port.isdecimal() or not 0 < int(port) < 2**16:
            raise typer.BadParameter(f"{address!r} is not HOST:PORT, such as 127.0.0.1:9092")
    return address


Config = Annotated[
    Path | None, typer.Option(metavar="farms.toml", help="The farms, their houses and animals.")
]
Kafka = Annotated[
    str | None, typer.Option(metavar="HOST:PORT", callback=_checked_address, help="Run on this Kafka broker.")
]
