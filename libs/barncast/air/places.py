"""State for the few houses and stations that measure pollutants. A `Table` has a row for every name."""

from collections.abc import Iterator, KeysView

import numpy as np

from barncast.arrays import Ints, Records, grown
from barncast.stream.names import Names
from barncast.stream.state import Saved


class Places:
    def __init__(self, names: Names, blank: Records) -> None:
        self._names, self._blank = names, blank
        self._slots: dict[int, int] = {}
        self._changed: set[int] = set()
        self.rows: Records = np.empty(0, blank.dtype)
        """By slot. Valid until a house is added."""

    @property
    def houses(self) -> KeysView[int]:
        return self._slots.keys()

    def slots(self, houses: Ints) -> Ints:
        """Added where new."""
        distinct, places = np.unique(houses, return_inverse=True)
        return np.array([self._slot(house) for house in distinct.tolist()], np.int64)[places]

    def touch(self, houses: Ints) -> None:
        """Marks these for saving. They must have slots."""
        self._changed.update(np.unique(houses).tolist())

    def claim(self, houses: Ints) -> Ints:
        self.touch(houses)
        return self.slots(houses)

    def changes(self) -> Iterator[Saved]:
        changed, self._changed = self._changed, set()
        for house in sorted(changed, key=self._names.paths.__getitem__):
            yield Saved(self._names.paths[house], 0, [], self.rows[self._slots[house]].tobytes())

    def load(self, saved: Saved) -> None:
        slot = self._slot(self._names.id(saved.owner))
        self.rows[slot] = np.frombuffer(saved.data, self._blank.dtype)[0]

    def _slot(self, house: int) -> int:
        slot = self._slots.setdefault(house, len(self._slots))
        self.rows = grown(self.rows, slot + 1, self._blank)
        return slot
