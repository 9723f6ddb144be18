"""`barncast replay`."""

import signal
from pathlib import Path
from typing import Annotated

import typer

from barncast.errors import InputError
from barncast_services.commands.models import Models, ServingDevice
from barncast_services.commands.options import Config, DateOrder, Files, Kafka, Mapping, Timezone


def replay(
    files: Files,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the results.")],
    config: Config = None,
    timezone: Timezone = None,
    date_order: DateOrder = None,
    mapping: Mapping = None,
    horizons: Annotated[
        str, typer.Option(help="For forecasts.csv, in minutes, or `all`.")
    ] = "5,15,30,60,360,1440",
    models: Models = None,
    device: ServingDevice = "cpu",
    calibrations: Annotated[
        list[Path] | None,
        typer.Option("--calibration", metavar="FILE.json", help="From `calibrate --out`. May be repeated."),
    ] = None,
    kafka: Kafka = None,
    partitions: Annotated[int, typer.Option(min=1, max=1000, help="With --kafka: for each topic.")] = 3,
    workers: Annotated[
        int, typer.Option(min=1, max=16, help="With --kafka: processes for each service.")
    ] = 1,
) -> None:
    """Turn files of readings into clean values, forecasts, alarms and a report."""
    from barncast.ammonia.files import load_calibrations
    from barncast.farms.config import load_farms
    from barncast.readings.files import FileOptions
    from barncast_services.logs import configure_logs
    from barncast_services.replay.driver import OnKafka, Replay

    configure_logs(quiet=True)
    for name in {"SIGTERM", "SIGHUP"} & set(
        dir(signal)
    ):  # like Ctrl-C, so that services and files are cleared up
        signal.signal(getattr(signal, name), signal.default_int_handler)
    job = Replay(
        files=files,
        out=out,
        farms=load_farms(config) if config else (),
        options=FileOptions(timezone, date_order, mapping),
        horizons_min=_horizons_min(horizons),
        kafka=OnKafka(kafka, partitions, workers) if kafka else None,
        models=models,
        device=device,
        calibrations=[one for path in calibrations or () for one in load_calibrations(path)],
    )
    print(*job.run(), sep="\n")


def _horizons_min(text: str) -> list[int]:
    from barncast.forecast.trajectory import HORIZONS_MIN

    known = {str(minutes): minutes for minutes in HORIZONS_MIN}
    wanted = known if text == "all" else [part.strip() for part in text.split(",")]
    for part in wanted:
        if part not in known:
            raise InputError(f"--horizons: {part!r} is not one of {', '.join(known)}")
    return sorted({known[part] for part in wanted})
