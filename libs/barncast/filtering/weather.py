"""Keeps a faulty weather station out of the houses' context."""

import numpy as np

from barncast.arrays import Record, kernel
from barncast.filtering.neighbours import Probes
from barncast.quantities import CODE

_TEMPERATURE, _HUMIDITY = CODE["outdoor_temperature_c"], CODE["outdoor_humidity_pct"]


@kernel
def blank_faulty_weather(frame: Record, probes: Probes) -> None:
    """A station stuck on a hot noon would otherwise raise the `high` limit for good."""
    nodes, order = probes.nodes, probes.order
    station = order[order[nodes[frame.house].farm].rank + 1].id  # its name sorts first on the farm
    if not nodes[station].outdoors:
        return
    for place in range(order[station].rank, order[station].end):
        series = order[place].id
        track = probes.tracks[series]
        if track.fault or track.was_zero:
            # The stamp may be from a second station, or from before the fault, and then it is kept.
            if nodes[series].quantity == _TEMPERATURE and _is_from(frame.outdoor_temperature_c, track):
                frame.outdoor_temperature_c = np.nan
            if nodes[series].quantity == _HUMIDITY and _is_from(frame.outdoor_humidity_pct, track):
                frame.outdoor_humidity_pct = np.nan


@kernel
def _is_from(stamp: float, track: Record) -> bool:
    return bool(stamp == 0 or abs(stamp - track.held) < 1e-6)
