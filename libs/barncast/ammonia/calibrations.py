"""The calibrations of a stage's houses. A house takes room only once it has one."""

import math
from collections.abc import Iterator

import numpy as np

from barncast.ammonia.estimator import CALIBRATION, estimate
from barncast.arrays import Ints, Records, grown
from barncast.farms.calibration import Calibration
from barncast.farms.config import FarmChange
from barncast.farms.species import SPECIES, SPECIES_CODE
from barncast.stream.names import Names
from barncast.stream.state import Saved

_NONE = 0
"""The slot of every house without a calibration. It stays blank."""


class Calibrations:
    def __init__(self, names: Names) -> None:
        self._names = names
        self._rows: Records = CALIBRATION.reshape(1).copy()
        self._houses = [-1]
        self._slots: Ints = np.empty(0, np.int64)
        self._unsaved: set[int] = set()

    def estimate(self, observations: Records) -> Records:
        """Learns from the labels. Gives an `ESTIMATE` for each observation."""
        houses = observations["house"]
        self._slots = grown(self._slots, len(self._names), _NONE)
        for house in np.unique(houses[(observations["label_ppm"] > 0) & (self._slots[houses] == _NONE)]):
            self._slot(int(house))
        estimates, learnt = estimate(observations, self._slots[houses], self._rows)
        self._unsaved.update(learnt.tolist())
        return estimates

    def apply(self, change: FarmChange) -> None:
        """Every later change repeats a calibration, and must not undo what has been learnt since."""
        for calibration in change.calibrations:
            slot = self._slot(self._names.id((change.farm.id, calibration.house)))
            if calibration.made_ms > self._rows[slot]["made_ms"]:
                self._rows[slot] = as_row(calibration)
                self._unsaved.add(slot)

    def changes(self) -> Iterator[Saved]:
        for slot in sorted(self._unsaved):
            yield Saved(self._names.paths[self._houses[slot]], 0, [], self._rows[slot].tobytes())
        self._unsaved.clear()

    def load(self, saved: Saved) -> None:
        slot = self._slot(self._names.id(saved.owner))
        self._rows[slot] = np.frombuffer(saved.data, CALIBRATION.dtype)[0]

    def _slot(self, house: int) -> int:
        self._slots = grown(self._slots, len(self._names), _NONE)
        if self._slots[house] == _NONE:
            self._slots[house] = len(self._houses)
            self._houses.append(house)
            self._rows = grown(self._rows, len(self._houses), CALIBRATION)
        return int(self._slots[house])


def as_row(calibration: Calibration) -> Records:
    row = CALIBRATION.copy()
    for field, value in calibration.model_dump(exclude={"house", "species"}).items():
        row[field] = np.array(value, row[field].dtype).reshape(row[field].shape)
    row["species"] = SPECIES_CODE[calibration.species]
    return row


def as_record(row: Records, house: str, made_ms: int) -> Calibration:
    fields = {field: row[field].tolist() for field in Calibration.model_fields if field != "house"}
    return Calibration.model_validate(
        fields
        | {
            "house": house,
            "species": SPECIES[fields["species"]].name,
            "made_ms": made_ms,
            "cues": [None if math.isnan(cue) else cue for cue in fields["cues"]],
            "covariance": row["covariance"].ravel().tolist(),
        }
    )
