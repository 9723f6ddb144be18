"""The readings of open windows. They are kept whole, so that a repeat is known when it comes."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from barncast.arrays import Ints, Records, run_starts
from barncast.stream.block import READING
from barncast.stream.names import Names, Path
from barncast.stream.state import Saved

_SAVED = np.dtype([("series", "<i4"), ("time_ms", "<i8"), ("value", "<f8")])
"""`series` is an index into the record's members."""
_PART_BYTES = 20_000 * _SAVED.itemsize
"""A gateway's backlog of weeks is saved in parts, each small enough for a broker."""


class HeldReadings:
    def __init__(self, names: Names) -> None:
        self._names = names
        self._chunks: list[Records] = []
        self._changed_houses: set[int] = set()
        self._last_parts: dict[Path, int] = {}
        """Of the houses that were last saved in several."""

    def take(self) -> Records:
        """Removes and returns them all. Of two with the same series and time, the first to come is first."""
        readings = np.concatenate([np.empty(0, READING), *self._chunks])
        self._chunks.clear()
        return readings

    def hold(self, readings: Records, changed_houses: Ints) -> None:
        self._chunks.append(readings)
        self._changed_houses.update(np.unique(changed_houses).tolist())

    def changes(self) -> Iterator[Saved]:
        names, readings = self._names, self.take()
        self._chunks.append(readings)
        changed = np.isin(names.nodes["house"][readings["series"]], list(self._changed_houses))
        readings = readings.compress(changed)
        readings = readings.take(np.lexsort((readings["time_ms"], names.order["rank"][readings["series"]])))
        readings = readings.take(run_starts(readings["series"], readings["time_ms"]))

        series_starts = run_starts(readings["series"])
        series = readings["series"][series_starts]
        house_starts = run_starts(names.nodes["house"][series])
        member = np.arange(len(series)) - np.repeat(house_starts, np.diff(house_starts, append=len(series)))
        bounds = np.append(series_starts, len(readings))
        saved = readings.astype(_SAVED)
        saved["series"] = np.repeat(member, np.diff(bounds))

        paths = [names.paths[one] for one in series.tolist()]
        for first, end in pairwise([*house_starts.tolist(), len(series)]):
            owner = paths[first][:2]
            self._changed_houses.remove(names.id(owner))
            data = saved[bounds[first] : bounds[end]].tobytes()
            yield from self._parts(owner, [path[2:] for path in paths[first:end]], data)
        for emptied in sorted(names.paths[house] for house in self._changed_houses):
            yield from self._parts(emptied, [], b"")
        self._changed_houses.clear()

    def load(self, saved: Saved) -> None:
        readings = np.frombuffer(saved.data, _SAVED).astype(READING)
        series = np.array([self._names.id(saved.owner + member) for member in saved.members], np.int32)
        readings["series"] = series[readings["series"]]
        self._chunks.append(readings)
        if saved.part and saved.data:
            self._last_parts[saved.owner] = max(saved.part, self._last_parts.get(saved.owner, 0))

    def _parts(self, owner: Path, members: list[Path], data: bytes) -> Iterator[Saved]:
        """With an empty record for each part that is no longer needed."""
        last = max(0, len(data) - 1) // _PART_BYTES
        for part in range(max(last, self._last_parts.pop(owner, 0)) + 1):
            yield Saved(owner, part, members * (part <= last), data[part * _PART_BYTES :][:_PART_BYTES])
        if last:
            self._last_parts[owner] = last
