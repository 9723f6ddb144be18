"""The pollutants in a block of values, for each house and each farm's outdoor station."""

from typing import NamedTuple

import numpy as np

from barncast.air.standards import POLLUTANTS
from barncast.arrays import Floats, Ints
from barncast.quantities import QUANTITIES
from barncast.stream.block import Block
from barncast.stream.names import Names


class Samples(NamedTuple):
    frames: Ints
    """The frames in which any was measured."""
    means: Floats
    """By frame and column: the window's measured mean, or NaN."""


def columns_of(names: list[str]) -> Ints:
    """By quantity code: the place among `names` of the quantity or its outdoor form, or -1."""
    bare = [quantity.name.removeprefix("outdoor_") for quantity in QUANTITIES]
    return np.array([names.index(name) if name in names else -1 for name in bare])


_POLLUTANT = columns_of([f"{name}_ugm3" for name in POLLUTANTS])


def samples(block: Block, names: Names, column_of: Ints = _POLLUTANT) -> Samples:
    """A station's sensors are not fused by the filter, so its trusted ones are averaged here."""
    nodes, width = names.nodes, int(column_of.max()) + 1
    at = np.flatnonzero((column_of >= 0)[nodes["quantity"][block.rows["series"]]])
    rows = block.rows.take(at)
    theirs = nodes.take(rows["series"])
    counts = np.where(theirs["outdoors"], rows["quality"] == 0, theirs["whole_house"])
    counts &= ~np.isnan(rows["measured"])
    frames, places = np.unique(block.frame_of_row[at[counts]], return_inverse=True)
    cells, size = places * width + column_of[theirs["quantity"][counts]], len(frames) * width
    with np.errstate(invalid="ignore"):
        means = np.bincount(cells, rows["measured"][counts], size) / np.bincount(cells, minlength=size)
    return Samples(frames, means.reshape(-1, width))
