"""What the forecast reads: hourly means on the farm's clock, and the index of a day of them."""

from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np

from barncast.air.index import AirQuality, air_quality
from barncast.air.means import for_the_day
from barncast.air.samples import columns_of
from barncast.air.standards import POLLUTANTS, Standard, own_unit_ugm3
from barncast.arrays import Floats, Ints
from barncast.times import MINUTE_MS, SECOND_MS, STEP_MS

VARIABLES = (
    *(f"{name}_ugm3" for name in POLLUTANTS),
    *("temperature_c", "humidity_pct", "pressure_pa", "air_speed_ms"),
)
COLUMN_OF = columns_of(list(VARIABLES))

DAYS = 4
HOURS = 24 * DAYS

_CLOCKS_CHANGE_MS = 15 * MINUTE_MS


def local_starts_ms(ends_ms: Ints, zone: str) -> Ints:
    """When windows start, on a zone's clock."""
    starts_ms, clock = ends_ms - STEP_MS, ZoneInfo(zone)
    quarters, places = np.unique(starts_ms // _CLOCKS_CHANGE_MS, return_inverse=True)
    moments = (
        datetime.fromtimestamp(at, clock) for at in (quarters * _CLOCKS_CHANGE_MS // SECOND_MS).tolist()
    )
    return starts_ms + np.array([moment.utcoffset() for moment in moments], "m8[ms]").astype(np.int64)[places]


def rated_days(days: Floats, standard: Standard) -> AirQuality:
    """Of an array by day, hour and variable. The index is that of the pollutants with enough hours."""
    hours = {
        name: days[:, :, at].T.astype(float).round(3) / own_unit_ugm3(standard, name)  # float32's error goes
        for at, name in enumerate(POLLUTANTS)
    }
    return air_quality(for_the_day(hours, standard), standard, "day", unmonitored=POLLUTANTS)


def or_nan(indexes: Ints) -> Floats:
    return np.where(indexes < 0, np.nan, indexes)
