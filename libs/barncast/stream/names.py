"""Small integers for farms, houses, sensors and series, so that stages can index arrays by them."""

from typing import TypeAlias

import numpy as np

from barncast.arrays import Ints, Records, grown
from barncast.quantities import CODE, QUANTITIES
from barncast.stream.by_quantity import ByQuantity

Path: TypeAlias = tuple[str, ...]
"""(farm,), (farm, house), (farm, house, sensor) or, for a series, (farm, house, sensor, quantity)."""

FARM, HOUSE, SENSOR, SERIES = 1, 2, 3, 4
"""The depths of a path."""

OUTDOORS = ""
"""The house that a farm's weather station reports under."""
WHOLE_HOUSE = "*"
"""The sensor that a house's fused values stand under."""

NODE = np.dtype(
    [
        ("depth", "i8"),
        ("parent", "i8"),  # -1 for a farm
        ("farm", "i8"),
        ("house", "i8"),  # a farm's own id, for a farm
        ("quantity", "i8"),  # -1 unless it is a series
        ("outdoors", "?"),
        ("whole_house", "?"),
    ],
    align=True,
)

ORDER = np.dtype([("rank", "i8"), ("end", "i8"), ("id", "i8")])


class Names:
    """A tree of paths that only grows.

    Ids follow the order of first sight, which differs between processes. So no id is ever stored or sent, and
    whatever order shows in a result comes from `order`.
    """

    def __init__(self) -> None:
        self.paths: list[Path] = []
        self._ids: dict[Path, int] = {}
        self._nodes = np.empty(0, NODE)
        self._series = ByQuantity()
        self._whole_house: Ints = np.empty(0, np.int32)
        self._sorted: list[int] = []
        self._order = np.empty(0, ORDER)

    def __len__(self) -> int:
        return len(self.paths)

    def id(self, path: Path) -> int:
        """The id of a path. A new path is added, with its ancestors."""
        known = self._ids.get(path)
        return self._add(path) if known is None else known

    @property
    def nodes(self) -> Records:
        """A `NODE` for each id."""
        return self._nodes[: len(self)]

    @property
    def order(self) -> Records:
        """The paths in alphabetical order.

        `order["rank"][id]` is a path's place, and `order["id"][place]` the path there. A path's descendants
        have the places after its own, up to `order["end"][id]`.
        """
        if len(self._order) < len(self):
            self._sorted.extend(range(len(self._sorted), len(self)))
            self._sorted.sort(key=self.paths.__getitem__)
            order = np.empty(len(self), ORDER)
            order["id"] = self._sorted
            order["rank"][order["id"]] = np.arange(len(self))
            sizes = np.ones(len(self), np.int32)
            for depth in (SERIES, SENSOR, HOUSE):
                level = self.nodes["depth"] == depth
                np.add.at(sizes, self.nodes["parent"][level], sizes[level])
            order["end"] = order["rank"] + sizes
            self._order = order
        return self._order

    def series(self, sensors: Ints, quantities: Ints | int) -> Ints:
        """The series of each sensor and quantity code, added where new."""
        sensors, codes = np.broadcast_arrays(sensors, quantities)
        new = self._series.get(sensors, codes) < 0
        for pair in np.unique(sensors[new].astype(np.int64) * len(QUANTITIES) + codes[new]).tolist():
            sensor, code = divmod(pair, len(QUANTITIES))
            self._add((*self.paths[sensor], QUANTITIES[code].name))
        return self._series.get(sensors, codes)

    def whole_house(self, houses: Ints) -> Ints:
        """The `WHOLE_HOUSE` sensor of each house, added where new."""
        for house in np.unique(houses[self._whole_house[houses] < 0]).tolist():
            self._add((*self.paths[house], WHOLE_HOUSE))
        return self._whole_house[houses]

    def _add(self, path: Path) -> int:
        depth = len(path)
        quantity = CODE[path[-1]] if depth == SERIES else -1
        parent = self.id(path[:-1]) if depth > FARM else -1
        new = self._ids[path] = len(self)
        self.paths.append(path)
        if new == len(self._nodes):
            self._nodes = grown(self._nodes, new + 64, 0)
            self._series.fit(new + 64)
            self._whole_house = grown(self._whole_house, new + 64, -1)
        outdoors, whole_house = path[1:2] == (OUTDOORS,), path[2:3] == (WHOLE_HOUSE,)
        farm, house = self._ids[path[:FARM]], self._ids[path[:HOUSE]]
        self._nodes[new] = (depth, parent, farm, house, quantity, outdoors, whole_house)
        if depth == SERIES:
            self._series.set(parent, quantity, new)
        elif whole_house:
            self._whole_house[parent] = new
        return new
