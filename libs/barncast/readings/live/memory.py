"""What an ingest worker remembers from one body to the next. None of it outlives the process."""

from collections import defaultdict
from collections.abc import Hashable

from barncast.readings.checks import MAX_SERIES_PER_HOUSE, shown
from barncast.stream.names import HOUSE, Path
from barncast.times import DAY_MS, MINUTE_MS

MAX_HOUSES_PER_FARM = 10_000
MAX_SERIES_PER_FARM = 500_000
RETRY_WITHIN_MS = 5 * MINUTE_MS
_MOST_REMEMBERED = 200_000


class Quota:
    """Guards against a counter or a time in place of a name. A series frees its place after a quiet day."""

    def __init__(self) -> None:
        self._seen_ms: dict[Path, int] = {}
        self._series: defaultdict[Path, int] = defaultdict(int)
        """Of each farm and each house."""
        self._houses: defaultdict[str, int] = defaultdict(int)

    def admit(self, path: Path, now_ms: int) -> None:
        """Raises ValueError with the cause."""
        if path not in self._seen_ms:
            farm, house = path[:HOUSE]
            if self._series.get(path[:HOUSE], 0) >= MAX_SERIES_PER_HOUSE:
                raise _crowded(house or farm, MAX_SERIES_PER_HOUSE, "series")
            if self._series[farm,] >= MAX_SERIES_PER_FARM:
                raise _crowded(farm, MAX_SERIES_PER_FARM, "series")
            if path[:HOUSE] not in self._series and self._houses[farm] >= MAX_HOUSES_PER_FARM:
                raise _crowded(farm, MAX_HOUSES_PER_FARM, "houses")
            self._houses[farm] += path[:HOUSE] not in self._series
            self._series[farm,] += 1
            self._series[farm, house] += 1
        self._seen_ms[path] = now_ms

    def forget_quiet(self, now_ms: int) -> None:
        kept = Quota()
        for path, seen_ms in list(self._seen_ms.items()):
            if seen_ms > now_ms - DAY_MS:
                kept.admit(path, seen_ms)
        self._seen_ms, self._series, self._houses = kept._seen_ms, kept._series, kept._houses


def _crowded(place: str, limit: int, what: str) -> ValueError:
    return ValueError(f"{shown(place)} already has {limit:,} {what}; give each sensor and house one name")


class Memory:
    def __init__(self) -> None:
        self.quota = Quota()
        self._uplinks: dict[Hashable, tuple[Hashable, int]] = {}
        self._noted_ms: dict[Hashable, int] = {}

    def first_time_ms(self, device: Hashable, uplink: Hashable, time_ms: int) -> int:
        """A device that hears no acknowledgement sends its uplink again, and the copy gets a new time.

        With the first one's time, the copy is dropped as a repeat, or stands in if that was not stored.
        """
        last, first_ms = self._uplinks.get(device, (None, 0))
        if last == uplink and abs(time_ms - first_ms) < RETRY_WITHIN_MS:
            return first_ms
        if len(self._uplinks) >= _MOST_REMEMBERED:
            self._uplinks.clear()
        self._uplinks[device] = uplink, time_ms
        return time_ms

    def is_news(self, what: Hashable, now_ms: int) -> bool:
        """True once a day."""
        if now_ms - self._noted_ms.get(what, 0) < DAY_MS:
            return False
        if len(self._noted_ms) >= _MOST_REMEMBERED:
            self._noted_ms.clear()
        self._noted_ms[what] = now_ms
        return True
