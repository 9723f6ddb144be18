"""What the sensor registry means for each site: its pace, and when it was fitted and given up."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from barncast.arrays import Record, kernel
from barncast.farms.config import Farm
from barncast.stream.names import OUTDOORS, Path
from barncast.times import FOREVER, NEVER, SECOND_MS

SITE = np.dtype(
    [
        ("fitted_ms", "i8"),  # the start of its last stay
        ("retired_ms", "i8"),  # the end of all its stays
        ("interval_ms", "i8"),  # 0 if none is given
        ("earlier_interval_ms", "i8"),  # the longest of the stays before the last
    ]
)
UNLISTED = (NEVER, FOREVER, 0, 0)


def sites_of(farm: Farm) -> Iterator[tuple[Path, tuple[int, int, int, int]]]:
    """The path of each site, with its `SITE`."""
    stays_at = defaultdict(list)
    for device in farm.device:
        stay = (*device.span_ms, (device.interval_s or 0) * SECOND_MS)
        for sensor in device.sensors:
            stays_at[farm.id, device.house or OUTDOORS, sensor].append(stay)
    for path, stays in sorted(stays_at.items()):
        starts_ms, ends_ms, intervals_ms = zip(*sorted(stays), strict=True)
        yield path, (starts_ms[-1], max(ends_ms), intervals_ms[-1], max(intervals_ms[:-1] or intervals_ms))


@kernel
def pace_ms(site: Record, time_ms: int) -> int:
    """How often the site is meant to report at that time, or 0."""
    return int(site.interval_ms if time_ms >= site.fitted_ms else site.earlier_interval_ms)
