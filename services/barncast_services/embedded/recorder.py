"""Stores what the stages put out, for the console."""

from dataclasses import asdict

import sqlalchemy as sql

from barncast.alerts.alert import Alert
from barncast.forecast.trajectory import Forecasts
from barncast.stream.block import QUALITY_TEXT, Block
from barncast.stream.names import Names
from barncast.stream.stage import Outputs, Topic
from barncast.times import FOREVER
from barncast.wire.public import frame_fields
from barncast.wire.topics import messages
from barncast_services.charts.points import house_points
from barncast_services.embedded.database import (
    ALARMS,
    CLIMATE,
    DEAD_LETTERS,
    FORECASTS,
    LATEST,
    put,
    put_newer,
)


def record(connection: sql.Connection, outputs: Outputs, names: Names) -> None:
    for block in outputs[Topic.CLIMATE]:
        if len(block.frames):
            _record_climate(connection, block, names)
        for _, house, _, retired_ms in block.ends.tolist():
            if retired_ms:  # off the page; its history stays
                connection.execute(
                    LATEST.delete().where(sql.tuple_(*LATEST.c["farm", "house"]) == names.paths[house])
                )
    for forecasts in outputs[Topic.FORECASTS]:
        _record_forecasts(connection, forecasts, names)
    for alert in outputs[Topic.ALERTS]:
        _record_alert(connection, alert)
    letters = messages(Topic.DEAD_LETTERS, outputs[Topic.DEAD_LETTERS], names)
    put(connection, DEAD_LETTERS, [letter._asdict() for letter in letters])


def record_history(connection: sql.Connection, outputs: Outputs, names: Names, times_ms: range) -> None:
    """An import's windows at these times, and the forecasts of houses that have no newer ones."""
    for block in outputs[Topic.CLIMATE]:
        if len(block.frames):
            _record_climate(connection, block, names, times_ms)
    for forecasts in outputs[Topic.FORECASTS]:
        _record_forecasts(connection, forecasts, names)


def _record_climate(
    connection: sql.Connection, block: Block, names: Names, times_ms: range = range(FOREVER)
) -> None:
    points = house_points(block, names)
    points = points[points["time_ms"].between(times_ms.start, times_ms.stop, inclusive="left")]
    columns = {name: points[name].tolist() for name in points.columns}
    places = [names.paths[house] for house in columns["house"]]
    columns |= {"farm": [farm for farm, _ in places], "house": [house for _, house in places]}
    columns["quality"] = [QUALITY_TEXT[flags] for flags in columns["quality"]]
    put(
        connection,
        CLIMATE,
        [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)],
    )

    indoors = block.frames[~names.nodes["outdoors"][block.frames["house"]]]
    latest = {frame[0]: frame for frame in indoors.tolist() if frame[2] in times_ms}
    put_newer(connection, LATEST.c.time_ms, [frame_fields(frame, names) for frame in latest.values()])


def _record_forecasts(connection: sql.Connection, forecasts: Forecasts, names: Names) -> None:
    rows = []
    for series, row in {series: row for row, series in enumerate(forecasts.series.tolist())}.items():
        farm, house, _, quantity = names.paths[series]
        trajectory = {"origin_ms": int(forecasts.origin_ms[row]), "bands": forecasts.bands[row].tolist()}
        rows.append({"farm": farm, "house": house, "quantity": quantity, **trajectory})
    put_newer(connection, FORECASTS.c.origin_ms, rows)


def _record_alert(connection: sql.Connection, alert: Alert) -> None:
    if alert.state == "raised":
        put(connection, ALARMS, [{**asdict(alert), "id": alert.id, "raised_ms": alert.time_ms}])
    else:
        connection.execute(ALARMS.update().where(ALARMS.c.id == alert.id).values(cleared_ms=alert.time_ms))
