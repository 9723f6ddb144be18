"""A number for each pair of an id and a quantity, where few ids have any."""

import numpy as np

from barncast.arrays import Ints, grown
from barncast.quantities import QUANTITIES


class ByQuantity:
    """-1 where none is set. Ids without a number share one row, since a row each would cost 7 kB a house."""

    def __init__(self) -> None:
        self._row_of: Ints = np.empty(0, np.int32)
        self._rows: Ints = np.full((1, len(QUANTITIES)), -1, np.int32)
        self._used = 1

    def fit(self, ids: int) -> None:
        """Makes room for this many ids."""
        self._row_of = grown(self._row_of, ids, 0)

    def get(self, ids: Ints, quantities: Ints | int | slice = slice(None)) -> Ints:
        return self._rows[self._row_of[ids], quantities]

    def set(self, id: int, quantity: int, number: int) -> None:
        if not self._row_of[id]:
            self._rows = grown(self._rows, self._used + 1, -1)
            self._row_of[id], self._used = self._used, self._used + 1
        self._rows[self._row_of[id], quantity] = number
