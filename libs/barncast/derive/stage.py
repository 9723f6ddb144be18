"""The derive stage: adds to the filtered values what can be computed from them."""

from collections.abc import Iterator

import numpy as np

from barncast.derive.air_quality import AirQualityIndex
from barncast.derive.ammonia import Ammonia
from barncast.derive.comfort import Comfort
from barncast.derive.part import Derived, Part
from barncast.farms.config import FarmChange
from barncast.stream.block import Block
from barncast.stream.names import Names
from barncast.stream.stage import Stage, Topic

PARTS: tuple[type[Part], ...] = (Comfort, Ammonia, AirQualityIndex)


class Derive(Stage):
    name = "derive"
    source = Topic.FILTERED
    feeds = Topic.DERIVED

    def __init__(self, names: Names) -> None:
        super().__init__(names)
        self._parts = [part(names) for part in PARTS]
        for part in self._parts:
            self.state |= part.state

    def change(self, change: FarmChange) -> None:
        for part in self._parts:
            part.change(change)

    def step(self, block: Block) -> Iterator[tuple[Topic, Block]]:
        sound = block.without_faulty()
        found = [Derived(block.rows, block.frame_of_row)]
        for part in self._parts:
            found += part.derive(block if part.sees_faulty else sound)
        rows, frame_of_row = (np.concatenate(column) for column in zip(*found, strict=True))
        result = block.with_rows(rows, frame_of_row, self.names.order["rank"])
        yield Topic.DERIVED, result
        yield Topic.CLIMATE, result
