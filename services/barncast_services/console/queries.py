"""What the page shows, read from the database."""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd
import sqlalchemy as sql

from barncast.farms.directory import Directory
from barncast.quantities import CODE, QUANTITIES
from barncast.times import DAY_MS, MINUTE_MS, iso
from barncast_services.charts.panels import Raised, Trajectory, local_times, panels
from barncast_services.embedded.database import ALARMS, CLIMATE, FORECASTS, LATEST

_CHARTED_MS = 2 * DAY_MS
_STALE_AFTER_MS = 15 * MINUTE_MS
_CLEARED_ALARMS = 100


def houses(connection: sql.Connection, directory: Directory, now_ms: int) -> list[dict[str, Any]]:
    """Each house that is configured or has reported, with the values of its latest window."""
    found: dict[tuple[str, str], dict[str, Any]] = {
        (farm.id, house.id): {"species": house.species, "time": None, "stale": True}
        for farm in directory.farms.values()
        for house in farm.house
    }
    for row in connection.execute(LATEST.select()):
        found[row.farm, row.house] = {
            "species": row.species,
            "mode": row.mode,
            "age_days": row.age_days,
            "time": iso(row.time_ms),
            "local_time": local_times([row.time_ms], directory.timezone(row.farm))[0],
            "stale": now_ms - row.time_ms > _STALE_AFTER_MS,
        }
    values: defaultdict[tuple[str, str], dict[str, Any]] = defaultdict(dict)
    window = ("farm", "house", "time_ms")
    is_latest = sql.tuple_(*CLIMATE.c[window]).in_(sql.select(*LATEST.c[window]))
    for row in connection.execute(CLIMATE.select().where(is_latest)):
        quantity = QUANTITIES[CODE[row.quantity]]
        value = {"label": quantity.label, "unit": quantity.unit, "value": row.value, "quality": row.quality}
        values[row.farm, row.house][row.quantity] = value
    return [
        {"farm": farm, "house": house, **found[farm, house], "values": values[farm, house]}
        for farm, house in sorted(found)
    ]


def alarms(connection: sql.Connection, directory: Directory) -> list[dict[str, Any]]:
    """Every open alarm, then the latest cleared ones."""
    newest_first, is_open = ALARMS.select().order_by(ALARMS.c.raised_ms.desc()), ALARMS.c.cleared_ms.is_(None)
    result = []
    for query in (newest_first.where(is_open), newest_first.where(~is_open).limit(_CLEARED_ALARMS)):
        for row in connection.execute(query).mappings():
            alarm = dict(row)
            for event in ("raised", "cleared"):
                time_ms = alarm.pop(f"{event}_ms")
                alarm[event] = time_ms and iso(time_ms)
                alarm[f"{event}_local"] = (
                    time_ms and local_times([time_ms], directory.timezone(row["farm"]))[0]
                )
            result.append(alarm)
    return result


def charts(
    connection: sql.Connection, directory: Directory, farm: str, house: str, quantity: str | None
) -> list[dict[str, Any]]:
    """The house's last two days and its forecasts, of one quantity or of all."""

    def rows_of(table: sql.Table) -> sql.Select[Any]:
        query = table.select().where(table.c.farm == farm, table.c.house == house)
        return query.where(table.c.quantity == quantity) if quantity else query

    latest_ms = connection.scalar(
        sql.select(LATEST.c.time_ms).where(LATEST.c.farm == farm, LATEST.c.house == house)
    )
    start_ms = (latest_ms or 0) - _CHARTED_MS
    points = pd.read_sql(rows_of(CLIMATE).where(CLIMATE.c.time_ms > start_ms).order_by("time_ms"), connection)
    forecasts = {
        row.quantity: Trajectory(row.origin_ms, np.array(row.bands))
        for row in connection.execute(rows_of(FORECASTS))
    }
    recent = connection.execute(rows_of(ALARMS).where(ALARMS.c.raised_ms > start_ms).order_by("raised_ms"))
    raised = [Raised(row.quantity, row.raised_ms, row.message) for row in recent]
    points = points.assign(lowest=points["measured"], highest=points["measured"])
    return panels(points, forecasts, raised, directory.timezone(farm))
