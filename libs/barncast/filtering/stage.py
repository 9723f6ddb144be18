"""The filter stage."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from barncast.farms.config import FarmChange
from barncast.farms.registry import Registry
from barncast.filtering.fusion import fuse
from barncast.filtering.kalman import KALMAN
from barncast.filtering.neighbours import Probes
from barncast.filtering.series import FILTERED, filter_series
from barncast.filtering.track import TRACK
from barncast.stream.block import FAULTY, VALUE, Block
from barncast.stream.names import Names
from barncast.stream.stage import Stage, Topic
from barncast.stream.state import Table


class Filter(Stage):
    name = "filter"
    source = Topic.WINDOWS
    feeds = Topic.FILTERED

    def __init__(self, names: Names) -> None:
        super().__init__(names)
        self._registry = self.state["farms"] = Registry(names)
        self._tracks = self.state["tracks"] = Table(names, TRACK)
        self._kalmans = self.state["kalmans"] = Table(names, KALMAN)

    def change(self, change: FarmChange) -> None:
        self._registry.apply(change)

    def step(self, block: Block) -> Iterator[tuple[Topic, Block]]:
        sites, names, houses = self._registry.sites(), self.names, block.frames["house"]
        spans, frames = names.order.take(houses), block.frames.copy()
        sensors = np.empty((spans["end"] - spans["rank"]).sum(), FILTERED)
        probes = Probes(names.nodes, names.order, self._tracks.rows, self._kalmans.rows)
        sensors = sensors[: filter_series(frames, block.bounds, block.rows, sites, probes, sensors)]
        self._tracks.touch(block.rows["series"])
        self._kalmans.touch(block.rows["series"])

        counted = ~names.nodes["outdoors"][sensors["series"]] & (sensors["quality"] & FAULTY == 0)
        fused, fused_frames = fuse(sensors.compress(counted), houses, names)
        rows = np.concatenate((sensors[list(VALUE.names or ())].astype(VALUE), fused))
        frame_of_row = np.concatenate((sensors["frame"], fused_frames))
        yield Topic.FILTERED, replace(block, frames=frames).with_rows(rows, frame_of_row, names.order["rank"])
