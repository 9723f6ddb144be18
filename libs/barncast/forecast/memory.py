"""What the forecaster is given of a series at each window, and what it keeps."""

from typing import NamedTuple

import numpy as np

from barncast.arrays import Records
from barncast.farms.species import Mode
from barncast.forecast.anchors import ANCHORS
from barncast.forecast.trajectory import Standing

INPUT = np.dtype(
    [
        ("slot", "i4"),
        ("quantity", "i4"),
        ("partner", "i4"),  # a slot, or -1
        ("outdoor", "i4"),  # the slot of the house's outdoor temperature, or -1
        ("mode", "i4"),
        ("age_days", "i4"),
        ("level", "f4"),
        ("last", "f4"),  # NaN unless the level was measured
        ("outdoor_level", "f4"),
        ("window", "i8"),
        ("first_step", "f8"),
        ("lowest", "f8"),
        ("highest", "f8"),
    ]
)

_FIELDS = (
    ("since", "<i4", 0),  # the window in which the house was last stocked or emptied
    ("mode", "i1", Mode.UNKNOWN),
    ("age_days", "<i2", -1),
    ("windows", "<i4", 0),  # those of its house that it was the first series of, so that each counts once
    ("reach", ("<f4", (ANCHORS, 2)), 1.5),  # of a band below and above its median, in expected errors
    ("checks", ("u1", ANCHORS), 0),  # how many bands have been checked, until the reach has settled
    ("network_share", ("<f4", ANCHORS), 0.55),  # the rest is the regression's
    ("model", "<u4", 0),  # a checksum of the trained model that the next fields are about
    ("model_since", "<i4", 0),
    ("model_share", ("<f4", ANCHORS), 0),  # the rest is the built-in forecaster's
    ("own_error", "<f4", 0),  # a fading sum of the built-in forecaster's errors
    ("excess_error", "<f4", 0),  # and of how much the model's were larger
    ("is_worse", "u1", 0),
    ("standing", "u1", Standing.NO_MODEL),
)
BLANK_SERIES = np.array(tuple(start for *_, start in _FIELDS), [field[:2] for field in _FIELDS])


class Memory(NamedTuple):
    """All that the forecaster knows, by slot."""

    series: Records
    levels: Records
    details: Records
    models: Records
