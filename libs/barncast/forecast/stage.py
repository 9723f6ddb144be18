"""The stage that forecasts each house's values."""

from collections.abc import Iterator

import numpy as np

from barncast.forecast.trajectory import HORIZONS_MIN, Forecasts
from barncast.quantities import QUANTITIES, Role
from barncast.stream.block import Block
from barncast.stream.stage import Stage, Topic

_IS_FORECAST = np.array([quantity.role in (Role.MEASURED, Role.DERIVED) for quantity in QUANTITIES])


class Forecast(Stage):
    name = "forecast"
    source = Topic.DERIVED

    def step(self, block: Block) -> Iterator[tuple[Topic, Forecasts]]:
        nodes = self.names.nodes[block.rows["series"]]
        wanted = nodes["whole_house"] & ~nodes["outdoors"] & _IS_FORECAST[nodes["quantity"]]
        rows = block.rows[wanted]
        if len(rows):
            bands = np.empty((len(rows), 3, len(HORIZONS_MIN)), np.float32)
            bands[:] = np.where(np.isnan(rows["measured"]), rows["value"], rows["measured"])[:, None, None]
            origin_ms = block.frames["time_ms"][block.frame_of_row[wanted]]
            yield Topic.FORECASTS, Forecasts(rows["series"], origin_ms, bands)
