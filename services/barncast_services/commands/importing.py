"""`barncast import` and `barncast apply`."""

from pathlib import Path
from typing import Annotated

import typer

from barncast.errors import InputError
from barncast_services.commands.options import (
    DATA,
    TOPIC_PREFIX,
    Config,
    Data,
    DateOrder,
    Kafka,
    Mapping,
    Timezone,
    TopicPrefix,
)


def import_history(
    files: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[FILE...]", help="Readings or head counts: CSV, TSV or XLSX, or gzipped."),
    ] = None,
    unassigned: Annotated[
        bool, typer.Option("--unassigned", help="Import what devices sent before they were registered.")
    ] = False,
    config: Config = None,
    timezone: Timezone = None,
    date_order: DateOrder = None,
    mapping: Mapping = None,
    data: Data = DATA,
    kafka: Kafka = None,
    topic_prefix: TopicPrefix = TOPIC_PREFIX,
) -> None:
    """Load history into barncast, running or not, and warm its forecaster. It raises no alarm."""
    if not (files or unassigned):
        raise InputError("give the files to import, or --unassigned")

    import asyncio

    from barncast.farms.config import load_farms
    from barncast.readings.files import FileOptions
    from barncast_services.clock import wall_clock_ms
    from barncast_services.history.driver import ImportJob
    from barncast_services.installation import Installation
    from barncast_services.logs import configure_logs

    configure_logs(quiet=True)
    farms = load_farms(config) if config else ()
    job = ImportJob(
        files or (), FileOptions(timezone, date_order, mapping), farms, unassigned, wall_clock_ms()
    )
    installation = Installation(data, kafka, topic_prefix)

    async def run() -> list[str]:
        async with installation.log() as log:
            return await job.run(log)

    print(*asyncio.run(run()), f"It is stored in {installation}.", sep="\n")


def apply(
    config: Annotated[Path, typer.Argument(metavar="farms.toml")],
    data: Data = DATA,
    kafka: Kafka = None,
    topic_prefix: TopicPrefix = TOPIC_PREFIX,
) -> None:
    """Put a changed farms.toml into force, with no restart."""
    import asyncio

    from barncast.farms.config import load_farms
    from barncast_services.clock import wall_clock_ms
    from barncast_services.ingest.service import publish_farms
    from barncast_services.installation import Installation

    farms, installation = load_farms(config), Installation(data, kafka, topic_prefix)

    async def run() -> list[str]:
        async with installation.log() as log:
            return await publish_farms(log, farms, wall_clock_ms())

    changed = asyncio.run(run())
    print(f"Changed in {installation}: {', '.join(changed) or 'nothing'}.")
