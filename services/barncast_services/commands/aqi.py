"""`barncast aqi`."""

import os
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from barncast.errors import InputError
from barncast_services.commands.options import DateOrder


def aqi(
    file: Annotated[
        Path,
        typer.Argument(metavar="FILE", help="With columns PM2.5, PM10, SO2, NO2, CO, O3, O3_1h or O3_8h."),
    ],
    standard: Annotated[Literal["hj633-2012", "hj633-2026", "epa-2024"], typer.Option()],
    period: Annotated[Literal["hour", "day"], typer.Option(help="What one row covers.")],
    units: Annotated[
        list[str] | None,
        typer.Option(
            "--unit", metavar="CO=ug/m3", help="A unit that is not the standard's. May be repeated."
        ),
    ] = None,
    unmonitored: Annotated[
        str, typer.Option(metavar="so2,co", help="For hj633-2026: pollutants that may be missing.")
    ] = "",
    by: Annotated[
        list[str] | None,
        typer.Option(metavar="TITLE", help="For means over hours: a column that tells stations apart."),
    ] = None,
    date_order: DateOrder = None,
    encoding: Annotated[str, typer.Option(help="Of the file, such as gb18030.")] = "utf-8",
) -> None:
    """Print a file of pollutant concentrations with the air quality index of each row."""
    from pydantic import ValidationError

    from barncast.air.standards import POLLUTANTS
    from barncast.readings.mapping import Mapping
    from barncast.readings.stations.rating import Rating
    from barncast.units import folded

    excused = {folded(name) for name in unmonitored.split(",")} - {""}
    if not excused <= set(POLLUTANTS):
        raise InputError(f"--unmonitored: {unmonitored!r} is not a list out of {','.join(POLLUTANTS)}")
    try:
        mapping = Mapping(encoding=encoding, date_order=date_order)
    except ValidationError:
        raise InputError(f"--encoding: {encoding!r} is not an encoding, such as cp1252 or utf-16") from None
    try:
        remarks = Rating(standard, period, mapping, units or (), by or (), excused).write(
            file, sys.stdout.buffer
        )
        sys.stdout.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains again at exit
        if isinstance(error, BrokenPipeError):
            return
        raise InputError(f"cannot write the result: {error.strerror}") from None
    for remark in remarks:
        print("barncast:", remark, file=sys.stderr)
