"""State for the series that are forecast, and for no other name: each takes some 30 kB."""

from binascii import crc_hqx
from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np

from barncast.arrays import Bools, Ints, Records, grown
from barncast.quantities import CODE, QUANTITIES
from barncast.stream.by_quantity import ByQuantity
from barncast.stream.names import WHOLE_HOUSE, Names, Path
from barncast.stream.state import Saved

_MEMBERS: list[Path] = [(WHOLE_HOUSE, quantity.name) for quantity in QUANTITIES]


class Slots:
    """A dense index over pairs of a house and a quantity. Like an id, a slot is never saved."""

    def __init__(self, names: Names) -> None:
        self.names = names
        self.count = 0
        self.house: Ints = np.empty(0, np.int32)
        self.quantity: Ints = np.empty(0, np.int32)
        self.of_house = ByQuantity()

    def assign(self, houses: Ints, quantities: Ints) -> Ints:
        """The slot of each pair, added where new."""
        self.of_house.fit(len(self.names))
        new = self.of_house.get(houses, quantities) < 0
        if new.any():
            pairs = np.unique(houses[new].astype(np.int64) * len(QUANTITIES) + quantities[new])
            added = np.arange(self.count, self.count + len(pairs))
            self.count += len(pairs)
            self.house = grown(self.house, self.count, -1)
            self.quantity = grown(self.quantity, self.count, -1)
            self.house[added], self.quantity[added] = np.divmod(pairs, len(QUANTITIES))
            for pair, slot in zip(pairs.tolist(), added.tolist(), strict=True):
                house, quantity = divmod(pair, len(QUANTITIES))
                self.of_house.set(house, quantity, slot)
        return self.of_house.get(houses, quantities)

    def within(self, house: int) -> Ints:
        return np.flatnonzero(self.house[: self.count] == house)


class Parts:
    """A fixed number of parts for each slot. A house saves the same part of all its slots as one record."""

    def __init__(self, slots: Slots, blank: Records, parts: int) -> None:
        self._slots = slots
        self._blank = blank
        self._parts = parts
        self._rows: Records = np.empty((0, parts), blank.dtype)
        self._used: Bools = np.empty((0, parts), bool)
        self._changed: Bools = np.empty((0, parts), bool)

    @property
    def rows(self) -> Records:
        """By slot and part. Keep no view of it: its memory moves when slots are added."""
        self._fit()
        return self._rows

    def touch(self, slots: Ints, parts: Ints | int) -> None:
        """Marks these rows for saving."""
        self._fit()
        self._used[slots, parts] = self._changed[slots, parts] = True

    def replace(self, house: int, records: Iterable[Saved]) -> None:
        """What `records` leave out becomes blank, and is saved so, over whatever was stored."""
        self.rows[self._slots.within(house)] = self._blank
        for saved in records:
            self.load(saved)
        slots = self._slots.within(house)
        self._changed[slots] = self._used[slots]

    def changes(self) -> Iterator[Saved]:
        slots, parts = self._take_changed()
        houses, parts = np.divmod(
            np.unique(self._slots.house[slots].astype(np.int64) * self._parts + parts), self._parts
        )
        members = self._slots.of_house.get(houses)
        records, quantities = np.nonzero((members >= 0) & self._used[members, parts[:, None]])
        rows = self._rows[members[records, quantities], parts[records]]
        paths = [_MEMBERS[quantity] for quantity in quantities.tolist()]
        bounds = pairwise(np.searchsorted(records, np.arange(len(houses) + 1)).tolist())
        for house, part, (start, end) in zip(houses.tolist(), parts.tolist(), bounds, strict=True):
            yield Saved(self._slots.names.paths[house], part, paths[start:end], rows[start:end].tobytes())

    def load(self, saved: Saved) -> None:
        quantities = np.array([CODE[member[-1]] for member in saved.members])
        slots = self._slots.assign(np.full(len(quantities), self._slots.names.id(saved.owner)), quantities)
        part = saved.part % self._parts
        self.rows[slots, part] = np.frombuffer(saved.data, self._blank.dtype)
        self._used[slots, part] = True

    def _take_changed(self) -> tuple[Ints, Ints]:
        self._fit()
        changed = np.flatnonzero(self._changed)
        self._changed.flat[changed] = False
        return np.divmod(changed, self._parts)

    def _fit(self) -> None:
        had, needed = len(self._rows), self._slots.count
        if had < needed:
            # In place and with little to spare, as this is most of the pipeline's memory.
            length = max(needed, had + had // 64)
            self._rows.resize((length, self._parts), refcheck=False)
            self._rows[had:] = self._blank
            self._used = grown(self._used, length, False)
            self._changed = grown(self._changed, length, False)


class SeparateParts(Parts):
    """Parts that are large and change one at a time, so that each is a record of its own."""

    def changes(self) -> Iterator[Saved]:
        slots, parts = self._take_changed()
        houses, quantities = self._slots.house[slots].tolist(), self._slots.quantity[slots].tolist()
        for house, quantity, part, row in zip(
            houses, quantities, parts.tolist(), self._rows[slots, parts], strict=True
        ):
            # The key comes from the name, as a quantity's code may change between releases.
            key = crc_hqx(QUANTITIES[quantity].name.encode(), 0) * self._parts + part
            yield Saved(self._slots.names.paths[house], key, [_MEMBERS[quantity]], row.tobytes())
