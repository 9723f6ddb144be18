"""`report.html`: a summary, the alarms, and charts of each house."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from barncast.alerts.alert import Alert
from barncast.arrays import Records
from barncast.farms.directory import Directory
from barncast.forecast.trajectory import Forecasts
from barncast.readings.files import RejectedLine
from barncast.stream.block import Block
from barncast.stream.names import Names
from barncast.times import DAY_MS, STEP_MS
from barncast_services.charts.panels import (
    CHARTS_JS,
    PLOTLY_JS,
    Raised,
    Trajectory,
    local_times,
    panels,
)
from barncast_services.charts.points import LIMITS, house_points
from barncast_services.pages import write_page
from barncast_services.replay.withheld import Withheld

_CHARTED_HOUSES = 24
_LISTED_ROWS = 300
_POINTS = 1000
"""A long history is drawn as this many stretches, each with its mean and its extremes."""
_IN_FULL_MS = 2 * DAY_MS
_SUMMED_UP = {
    "total": "sum",
    "count": "sum",
    "lowest": "min",
    "highest": "max",
    **dict.fromkeys(LIMITS, "last"),
}
_SEVERITIES = ("critical", "major", "warning")


class Report:
    def __init__(
        self,
        readings: Records,
        rejected: Sequence[RejectedLine],
        names: Names,
        directory: Directory,
        zone: str | None,
    ) -> None:
        self._names, self._directory, self._zone = names, directory, zone
        self._reading_count, self._rejected = len(readings), rejected
        nodes = names.nodes
        spans = (
            pd.Series(readings["time_ms"])
            .groupby(nodes["house"][readings["series"]])
            .agg(["min", "max", "size"])
        )
        outdoors = nodes["outdoors"][spans.index]
        self._places = spans.iloc[np.lexsort((names.order["rank"][spans.index], outdoors))]
        self._houses = self._places.iloc[: np.count_nonzero(~outdoors)]
        self._charted = self._houses.iloc[:_CHARTED_HOUSES]
        self._stretches: list[pd.DataFrame] = []
        self._forecasts: defaultdict[int, dict[str, Trajectory]] = defaultdict(dict)
        self._raised: list[Alert] = []
        self._withheld = Withheld(names)

    def add_values(self, block: Block) -> None:
        self._withheld.add(block)
        points = house_points(block, self._names, self._charted.index.tolist())
        first_ms, last_ms = (points["house"].map(self._charted[edge]) for edge in ("min", "max"))
        width_ms = ((last_ms - first_ms) // (_POINTS * STEP_MS) + 1) * STEP_MS
        is_old = points["time_ms"] < last_ms - _IN_FULL_MS
        points["time_ms"] -= (points["time_ms"] % width_ms).where(is_old, 0)
        points = points.assign(
            total=points["value"], count=1, lowest=points["measured"], highest=points["measured"]
        )
        self._stretches.append(_sum_up(points))

    def add_forecasts(self, forecasts: Forecasts) -> None:
        houses = self._names.nodes["house"][forecasts.series]
        is_latest = ~pd.Series(forecasts.series).duplicated(keep="last") & np.isin(
            houses, self._charted.index
        )
        for row in np.flatnonzero(is_latest):
            trajectory = Trajectory(forecasts.origin_ms[row], forecasts.bands[row].copy())
            self._forecasts[houses[row]][self._names.paths[forecasts.series[row]][-1]] = trajectory

    def summary(self) -> list[str]:
        kinds = ", ".join(
            f"{count:,} {kind}" for kind, count in sorted(Counter(one.kind for one in self._raised).items())
        )
        lines = [
            f"{_counted(self._reading_count, 'reading')} from {_counted(len(self._houses), 'house')}, "
            f"{len(self._rejected):,} rejected.",
            f"{_counted(len(self._raised), 'alarm')}{kinds and ': '}{kinds}.",
        ]
        listed = {(farm.id, house.id) for farm in self._directory.farms.values() for house in farm.house}
        if unknown := [
            self._names.paths[house][1]
            for house in self._houses.index
            if self._names.paths[house] not in listed
        ]:
            lines.append(
                f"No species is known for {', '.join(unknown[:3])}{' and more' * (len(unknown) > 3)}, "
                "so no high or low limits and no apparent temperature. Give it with --config."
            )
        return [*lines, *self._withheld.lines()]

    def write(self, path: Path, alerts: Sequence[Alert]) -> None:
        self._raised = [alert for alert in alerts if alert.state == "raised"]
        cleared_ms = {alert.id: alert.time_ms for alert in alerts if alert.state == "cleared"}
        # A patchy file has hundreds of silences, which must not push the other alarms off the page.
        worst_first = sorted(
            self._raised, key=lambda one: (one.kind == "silence", _SEVERITIES.index(one.severity))
        )
        faults = [alert for alert in self._raised if alert.kind == "sensor_fault"]
        faults.sort(key=lambda alert: alert.id in cleared_ms)  # what still needs a repair comes first
        write_page(
            path,
            "replay/report.html",
            (PLOTLY_JS, CHARTS_JS),
            summary=self.summary(),
            houses=self._house_rows(),
            house_count=len(self._houses),
            faults=[self._alarm_row(alert, cleared_ms.get(alert.id)) for alert in faults[:_LISTED_ROWS]],
            fault_count=len(faults),
            charts=self._charts(),
            alarms=[self._alarm_row(alert, cleared_ms.get(alert.id)) for alert in worst_first[:_LISTED_ROWS]],
            alarm_count=len(self._raised),
            rejected=self._rejected[:_LISTED_ROWS],
            rejected_count=len(self._rejected),
        )

    def _zone_of(self, farm: str) -> str:
        return self._directory.timezone(farm) or self._zone or "UTC"

    def _house_rows(self) -> list[dict[str, Any]]:
        alarms = Counter((alert.farm, alert.house) for alert in self._raised)
        rows = []
        for house_id, first_ms, last_ms, readings in self._places.iloc[:_LISTED_ROWS].itertuples():
            farm, house = self._names.paths[house_id]
            period = local_times([first_ms, last_ms], self._zone_of(farm))
            rows.append(
                {
                    "farm": farm,
                    "house": house or "weather station",
                    "period": period,
                    "zone": self._zone_of(farm),
                }
            )
            rows[-1] |= {"readings": readings, "alarms": alarms[farm, house]}
        return rows

    def _alarm_row(self, alert: Alert, cleared_ms: int | None) -> dict[str, Any]:
        raised, cleared = local_times([alert.time_ms, cleared_ms or 0], self._zone_of(alert.farm))
        return {"alert": alert, "raised": raised, "cleared": cleared if cleared_ms else "still open"}

    def _charts(self) -> list[list[dict[str, Any]]]:
        if not self._stretches:
            return []
        points = _sum_up(pd.concat(self._stretches))
        points["value"] = points["total"] / points["count"]
        charts = []
        for house_id in self._charted.index:
            farm, house = self._names.paths[house_id]
            own = (alert for alert in self._raised if (alert.farm, alert.house) == (farm, house))
            raised = [
                Raised(alert.quantity, alert.time_ms, alert.message)
                for alert in own
                if alert.kind != "silence"
            ]
            charts.append(
                panels(
                    points[points["house"] == house_id],
                    self._forecasts[house_id],
                    raised,
                    self._zone_of(farm),
                )
            )
        return charts


def _sum_up(points: pd.DataFrame) -> pd.DataFrame:
    return points.groupby(["house", "quantity", "time_ms"], observed=True).agg(_SUMMED_UP).reset_index()


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
