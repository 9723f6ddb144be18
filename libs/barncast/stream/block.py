"""A stretch of a topic's log, in columns. `schemas/` documents each field."""

from dataclasses import dataclass, field
from enum import IntFlag
from functools import cached_property

import numpy as np

from barncast.arrays import Ints, Records

READING_FRAME = np.dtype([("house", "i4"), ("size", "i4")])
READING = np.dtype([("series", "i8"), ("time_ms", "i8"), ("value", "f8")])

WINDOW_FRAME = np.dtype(
    [
        ("house", "i4"),
        ("size", "i4"),
        ("time_ms", "i8"),
        ("species", "i4"),  # an index into SPECIES
        ("mode", "i4"),  # a Mode
        ("age_days", "i4"),  # -1 unless the house is stocked
        ("animals", "i4"),  # 0 if empty or unknown
        ("weight_kg", "f8"),  # of one animal; NaN where unknown
        ("outdoor_temperature_c", "f8"),  # NaN where unknown
        ("outdoor_humidity_pct", "f8"),
    ]
)
WINDOW = np.dtype(
    [("series", "i4"), ("count", "i4"), ("mean", "f8"), ("min", "f8"), ("max", "f8"), ("last", "f8")]
)
VALUE = np.dtype(
    [
        ("series", "i4"),
        ("quality", "i4"),  # Quality flags
        ("value", "f8"),  # filtered, and never NaN
        ("measured", "f8"),  # the window's mean, or NaN where there is none
        ("last", "f8"),  # the window's last reading, or NaN
    ]
)

HEARTBEAT = -1
MARK = np.dtype(
    [
        ("at", "i8"),  # the mark stands before the frame with this index
        ("house", "i8"),  # HEARTBEAT, or the house whose input has ended
        ("from_ms", "i8"),
        ("to_ms", "i8"),  # for an end: when the house was retired, or 0
    ]
)


class Quality(IntFlag):
    """What keeps a value from being a plain, trusted measurement. The numbers are stored, so they stay."""

    SPIKE = 1
    BRIDGED = 2
    PARTLY_BRIDGED = 4
    STILL_AIR = 8
    HOUSE_AIR = 16
    STUCK = 32
    PINNED = 64
    ZERO = 128
    DRIFT = 256
    FEW_POLLUTANTS = 1 << 9
    ABOVE_TABLE = 1 << 10
    ESTIMATE = 1 << 11
    UNRELIABLE = 1 << 12
    # The rest say why an estimate of ammonia is withheld.
    UNCALIBRATED = 1 << 13
    FEW_LABELS = 1 << 14
    DEAD_PROBE = 1 << 15
    OTHER_SPECIES = 1 << 16
    EXPIRED = 1 << 17
    NO_CO2 = 1 << 18
    LITTLE_CO2 = 1 << 19
    EMPTY_HOUSE = 1 << 20


FAULTY = int(Quality.STUCK | Quality.PINNED | Quality.ZERO | Quality.DRIFT)
"""A sensor's row with one of these flags shows what it sent, and must not be used."""


class _QualityText(dict[int, str]):
    def __missing__(self, flags: int) -> str:
        return self.setdefault(flags, "+".join(str(flag.name).lower() for flag in Quality(flags)) or "ok")


QUALITY_TEXT = _QualityText()


@dataclass(frozen=True)
class Block:
    """Frames of many houses, with the heartbeats and ends between them.

    A frame is one record of one house, and owns the next `size` rows. A house's windows come in time order,
    and a window's rows in the order of their names.
    """

    frames: Records
    rows: Records
    marks: Records = field(default_factory=lambda: np.empty(0, MARK))

    @cached_property
    def bounds(self) -> Ints:
        """Frame i owns `rows[bounds[i]:bounds[i + 1]]`."""
        return np.concatenate(([0], np.cumsum(self.frames["size"], dtype=np.int64)))

    @cached_property
    def frame_of_row(self) -> Ints:
        return np.repeat(np.arange(len(self.frames)), self.frames["size"])

    @property
    def ends(self) -> Records:
        return self.marks[self.marks["house"] != HEARTBEAT]

    def without_faulty(self) -> "Block":
        """A block of `VALUE` rows, less those of faulty sensors."""
        sound = self.rows["quality"] & FAULTY == 0
        if sound.all():
            return self
        frames = self.frames.copy()
        frames["size"] = np.bincount(self.frame_of_row[sound], minlength=len(frames))
        return Block(frames, self.rows.compress(sound), self.marks)

    def with_rows(self, rows: Records, frame_of_row: Ints, ranks: Ints) -> "Block":
        """The same frames and marks around other rows, which may come in any order."""
        frames = self.frames.copy()
        frames["size"] = np.bincount(frame_of_row, minlength=len(frames))
        order = np.argsort((frame_of_row.astype(np.int64) << 32) | ranks[rows["series"]], kind="stable")
        return Block(frames, rows.take(order), self.marks)
