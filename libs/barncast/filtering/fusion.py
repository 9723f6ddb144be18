"""Fuses a house's sensors into one value for each quantity."""

import numpy as np

from barncast.arrays import Floats, Ints, Records
from barncast.quantities import QUANTITIES
from barncast.stream.block import VALUE, Quality
from barncast.stream.names import Names


def fuse(sensors: Records, houses: Ints, names: Names) -> tuple[Records, Ints]:
    """The mean over the sensors of each frame and quantity, and the frame of each.

    A bridged sensor stays in `value`, so that a lost reading from a warm corner does not look like cooling.
    """
    keys = sensors["frame"] * len(QUANTITIES) + names.nodes["quantity"][sensors["series"]]
    keys, group = np.unique(keys, return_inverse=True)
    frames, quantities = np.divmod(keys, len(QUANTITIES))
    fresh = ~np.isnan(sensors["trusted"])
    count, fresh_count = np.bincount(group), np.bincount(group[fresh], minlength=len(keys))

    def fresh_mean(column: str) -> Floats:
        total = np.bincount(group[fresh], sensors[column][fresh], len(keys))
        return np.divide(total, fresh_count, out=np.full(len(keys), np.nan), where=fresh_count > 0)

    rows = np.empty(len(keys), VALUE)
    rows["series"] = names.series(names.whole_house(houses[frames]), quantities)
    rows["value"] = np.bincount(group, sensors["value"]) / count
    rows["measured"], rows["last"] = fresh_mean("trusted"), fresh_mean("last")
    rows["quality"] = np.select(
        [fresh_count == 0, fresh_count < count], [Quality.BRIDGED, Quality.PARTLY_BRIDGED]
    )
    return rows, frames
