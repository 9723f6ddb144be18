"""One house's history and forecasts, as the JSON that `charts.js` draws."""

from collections.abc import Iterable, Mapping
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from barncast.arrays import Floats
from barncast.forecast.trajectory import HORIZONS_MIN
from barncast.quantities import QUANTITIES, Role
from barncast.times import HOUR_MS, MINUTE_MS
from barncast_services.charts.points import LIMITS

PLOTLY_JS = files("plotly") / "package_data" / "plotly.min.js"
CHARTS_JS = files(__package__) / "charts.js"
STYLE_CSS = files(__package__) / "style.css"

_LOW, _HIGH, _AGE = "nh3_estimate_low_ppm", "nh3_estimate_high_ppm", "nh3_calibration_age_days"
_ESTIMATES = {"nh3_estimate_ppm", "ventilation_estimate_m3h"}
_NOTES = {_LOW, _HIGH, _AGE, "nh3_estimate_withheld"}
"""About the estimate of ammonia, and so no panels of their own."""
_READING_ORDER = sorted(
    QUANTITIES,
    key=lambda one: ("temperature_c" not in one.name or one.role is Role.STATE, one.role is Role.STATE),
)


class Trajectory(NamedTuple):
    origin_ms: int
    bands: Floats


class Raised(NamedTuple):
    """An alarm, to mark on the panel of its quantity."""

    quantity: str
    time_ms: int
    message: str


def panels(
    points: pd.DataFrame, forecasts: Mapping[str, Trajectory], alarms: Iterable[Raised], zone: str | None
) -> list[dict[str, Any]]:
    """`points` is in time order. Each has `value`, the `lowest` and `highest` measurement, and the limits."""
    by_quantity, alarms = dict(iter(points.groupby("quantity", observed=True))), list(alarms)
    result = []
    notes = {
        name: by_quantity.pop(name).set_index("time_ms")["value"] for name in _NOTES & by_quantity.keys()
    }
    for quantity in (one for one in _READING_ORDER if one.name in by_quantity):
        history, label = by_quantity[quantity.name], quantity.label
        if quantity.name == "nh3_estimate_ppm" and notes.keys() >= {_LOW, _HIGH, _AGE}:
            times_ms = history["time_ms"]
            history = history.assign(lowest=times_ms.map(notes[_LOW]), highest=times_ms.map(notes[_HIGH]))
            label += f" (80 % band; calibration {notes[_AGE].iloc[-1]:.1f} days old)"
        elif quantity.name.startswith("nh3_emission") and by_quantity.keys() & _ESTIMATES:
            label += " (estimated)"
        history = _with_gaps(history)
        panel: dict[str, Any] = {"quantity": quantity.name, "label": label, "unit": quantity.unit}
        panel |= {"time": local_times(history["time_ms"], zone)}
        panel |= {column: _numbers(history[column]) for column in ("value", "lowest", "highest", *LIMITS)}
        own = [alarm for alarm in alarms if alarm.quantity == quantity.name]
        panel["alarms"] = {
            "time": local_times([alarm.time_ms for alarm in own], zone),
            "message": [alarm.message for alarm in own],
        }
        if forecast := forecasts.get(quantity.name):
            times = local_times(forecast.origin_ms + np.array(HORIZONS_MIN) * MINUTE_MS, zone)
            panel["forecast"] = dict(
                zip(("p10", "p50", "p90"), _numbers(forecast.bands), strict=True), time=times
            )
        result.append(panel)
    return result


def local_times(times_ms: ArrayLike, zone: str | None) -> list[str]:
    times = pd.DatetimeIndex(np.asarray(times_ms, np.int64).view("M8[ms]"), tz="UTC").tz_convert(
        zone or "UTC"
    )
    return times.tz_localize(None).strftime("%Y-%m-%d %H:%M").tolist()


def _with_gaps(history: pd.DataFrame) -> pd.DataFrame:
    """A blank point in each outage, so that no line is drawn across it."""
    times_ms = history["time_ms"]
    gaps_ms = times_ms.diff(-1).abs()
    blanks = pd.DataFrame({"time_ms": times_ms[gaps_ms > max(HOUR_MS, 3 * gaps_ms.quantile(0.9))] + 1})
    return pd.concat([history, blanks]).sort_values("time_ms")


def _numbers(values: ArrayLike) -> Any:
    rounded = np.asarray(values, float).round(2)
    return np.where(np.isnan(rounded), np.array(None), rounded).tolist()
