"""`barncast calibrate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from barncast.errors import InputError
from barncast_services.commands import options
from barncast_services.commands.learning import Houses, SomeFiles, Until, source_of

if TYPE_CHECKING:
    from collections.abc import Sequence

    from barncast.ammonia.files import FarmCalibration
    from barncast.farms.config import Farm
    from barncast_services.installation import Installation


def calibrate(
    files: SomeFiles = None,
    config: options.Config = None,
    houses: Houses = None,
    start: Annotated[
        str | None, typer.Option("--from", metavar="TIME", help="Use only the probe's readings since then.")
    ] = None,
    until: Until = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE.json", help="Write it for `replay --calibration`, not to --data or --kafka."
        ),
    ] = None,
    timezone: options.Timezone = None,
    date_order: options.DateOrder = None,
    mapping: options.Mapping = None,
    data: options.Data = options.DATA,
    kafka: options.Kafka = None,
    topic_prefix: options.TopicPrefix = options.TOPIC_PREFIX,
) -> None:
    """Calibrate the ammonia estimate from a day with a probe, and report the error to expect."""
    import asyncio

    from barncast.ammonia.files import save_calibrations
    from barncast.farms.config import FarmChange
    from barncast_services.ammonia.calibrating import calibrate_houses
    from barncast_services.learning.source import time_ms
    from barncast_services.learning.terminal import progress_bar
    from barncast_services.out_folder import writing_to

    from_ms, until_ms = time_ms("--from", start, timezone), time_ms("--until", until, timezone)
    if out and out.resolve() in [file.resolve() for file in (*(files or ()), config, mapping) if file]:
        raise InputError(f"--out: the calibration would overwrite the input {out}")
    source = source_of(files, config, houses, (timezone, date_order, mapping), (data, kafka, topic_prefix))
    listed = asyncio.run(_listed_farms(source.installation)) if files and not out else []
    with progress_bar():
        history = source.read(until_ms, listed)
        outcome = calibrate_houses(history.dataset, from_ms or 0, each=bool(houses))
    if outcome.calibrations:
        if out:
            with writing_to(out):
                save_calibrations(out, outcome.calibrations)
            kept = f"Saved {out}. Use it with: barncast replay FILE... --calibration {out}"
        else:
            farms = [item.farm for item in history.dataset.log if isinstance(item, FarmChange)]
            asyncio.run(_store(source.installation, outcome.calibrations, farms))
            kept = f"Stored in {source.installation}, for `barncast run`."
        print(*history.notes, *outcome.lines, kept, sep="\n")
    if outcome.refusals and (houses or not outcome.calibrations):
        more = len(outcome.refusals) - 1
        raise InputError(outcome.refusals[0] + f" (and {more} more, which --house shows)" * bool(more))
    for refusal in outcome.refusals:
        print(f"Not calibrated: {refusal}.")


async def _listed_farms(installation: "Installation") -> list["Farm"]:
    if not installation.exists:
        return []
    async with installation.log() as log:
        return [change.farm for change in await log.farms()]


async def _store(
    installation: "Installation", calibrations: "Sequence[FarmCalibration]", farms: "Sequence[Farm]"
) -> None:
    from collections import defaultdict
    from functools import partial, reduce

    from barncast.ammonia.files import with_calibration
    from barncast.farms.config import Farm
    from barncast_services.installation import change_farm

    known, by_farm = {farm.id: farm for farm in farms}, defaultdict(list)
    for one in calibrations:
        by_farm[one.farm].append(one.calibration)
    async with installation.log() as log:
        for farm, theirs in by_farm.items():
            await change_farm(
                log, farm, partial(reduce, with_calibration, theirs), known.get(farm, Farm(id=farm))
            )
