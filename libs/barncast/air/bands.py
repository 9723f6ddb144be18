"""Interpolation between breakpoints, in integers: floats turn a daily CO of 2.2 into 56, not 55."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from barncast.arrays import Bools, Floats, Ints

NONE = -1
"""No concentration, or no index."""
UNIT = 10**9
"""Concentrations are held in billionths, which also undoes the last bit's error of a float mean."""
HIGHEST = 10**6
"""More counts as this much, which keeps every product within 64 bits."""


def fixed(concentrations: Floats) -> Ints:
    """`NONE` for what is missing, negative or infinite."""
    known = (concentrations >= 0) & (concentrations < np.inf)
    return np.where(known, np.rint(np.minimum(concentrations, HIGHEST) * UNIT), NONE).astype(np.int64)


class Bands:
    """One pollutant's row of a table: the concentration at the top of each band."""

    def __init__(
        self,
        tops: Sequence[float],
        indexes: Sequence[int],
        digits: int = 0,
        rounding: Literal["none", "half to even", "truncate"] = "none",
    ) -> None:
        """Truncating is the US rule. With it, a band starts one digit above the last, and halves round up."""
        self._rounding = rounding
        self._step = 1 if rounding == "none" else UNIT // 10**digits
        self._tops = fixed(np.array(tops, float)) // self._step
        highs, gap = np.array(indexes[: len(tops)]), int(rounding == "truncate")
        starts, lows = np.append(0, self._tops[:-1] + gap), np.append(0, highs[:-1] + gap)
        widths, rises = self._tops - starts, highs - lows
        # An index is (slope * concentration + offset) // divisor, with the rounding in the offset.
        self._slopes, self._divisors = 2 * rises, 2 * widths
        self._offsets = 2 * (lows * widths - rises * starts) + (widths if gap else 2 * widths - 1)
        self.top_index = int(highs[-1])

    def index(self, concentrations: Ints) -> Ints:
        """Of `fixed` concentrations. Past the table, the last slope goes on."""
        steps = self._steps(concentrations)
        band = np.zeros(len(steps), np.int8)
        for top in self._tops[:-1]:
            band += steps > top
        place = band.astype(np.intp)
        indexes = (self._slopes.take(place) * steps + self._offsets.take(place)) // self._divisors.take(place)
        indexes[concentrations < 0] = NONE
        return indexes

    def is_above(self, concentrations: Ints) -> Bools:
        return self._steps(concentrations) > self._tops[-1]

    def _steps(self, concentrations: Ints) -> Ints:
        if self._rounding == "half to even":
            is_odd = concentrations // self._step & 1
            return (concentrations + is_odd + (self._step // 2 - 1)) // self._step
        return concentrations // self._step if self._step > 1 else concentrations
