"""The filter stage."""

from collections.abc import Iterator

import numpy as np

from barncast.filtering.fusion import fuse
from barncast.filtering.kalman import KALMAN
from barncast.filtering.series import FILTERED, RHYTHM, filter_series
from barncast.stream.block import VALUE, Block
from barncast.stream.names import Names
from barncast.stream.stage import Stage, Topic
from barncast.stream.state import Table


class Filter(Stage):
    name = "filter"
    source = Topic.WINDOWS
    feeds = Topic.FILTERED

    def __init__(self, names: Names) -> None:
        super().__init__(names)
        self._rhythms = self.state["rhythms"] = Table(names, RHYTHM)
        self._kalmans = self.state["kalmans"] = Table(names, KALMAN)

    def step(self, block: Block) -> Iterator[tuple[Topic, Block]]:
        names, houses = self.names, block.frames["house"]
        spans = names.order.take(houses)
        sensors = np.empty((spans["end"] - spans["rank"]).sum(), FILTERED)
        rhythms, kalmans = self._rhythms.rows, self._kalmans.rows
        used = filter_series(
            block.frames, block.bounds, block.rows, names.nodes, names.order, rhythms, kalmans, sensors
        )
        sensors = sensors[:used]
        self._rhythms.touch(block.rows["series"])
        self._kalmans.touch(block.rows["series"])

        fused, fused_frames = fuse(
            sensors.compress(~names.nodes["outdoors"][sensors["series"]]), houses, names
        )
        rows = np.concatenate((sensors[list(VALUE.names or ())].astype(VALUE), fused))
        frames = np.concatenate((sensors["frame"], fused_frames))
        yield Topic.FILTERED, block.with_rows(rows, frames, names.order["rank"])
