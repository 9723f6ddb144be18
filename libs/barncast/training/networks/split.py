"""Which origins a network learns from, and which it holds back."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

import numpy as np

from barncast.arrays import Floats, Ints, run_starts
from barncast.forecast.history import HOUR
from barncast.times import MINUTE_MS
from barncast.training.timelines import Timelines

HELD_SHARE = 0.15
LEAST_WINDOWS = 36
"""A quantity must be measured this often in each part, beyond the longest horizon."""


@dataclass(frozen=True)
class Split:
    """The end of each house's history is held back."""

    lines: Timelines
    learnt: Ints
    held: Ints
    """Both are rows at which the stage would forecast."""
    until_ms: Ints
    """By row: the time up to which its house's outcomes may be learnt."""

    def learnt_outcomes(self, origins: Ints, targets: Sequence[str], horizons_min: Sequence[int]) -> Floats:
        """An outcome that lies in the held part is NaN."""
        due_ms = self.lines.time_ms[origins, None] + np.array(horizons_min) * MINUTE_MS
        outcomes = self.lines.outcomes(origins, targets, horizons_min)
        return np.where((due_ms <= self.until_ms[origins, None])[:, None], outcomes, np.float32("nan"))

    def can_teach(self, target: str, horizon_min: int) -> bool:
        known = ~np.isnan(self.lines.levels[:, self.lines.column(target)])
        learnt = self.learnt_outcomes(self.learnt[known[self.learnt]], [target], [horizon_min])
        held = self.lines.outcomes(self.held[known[self.held]], [target], [horizon_min])
        return all(np.count_nonzero(~np.isnan(part)) >= LEAST_WINDOWS for part in (learnt, held))


def split(lines: Timelines, horizon_windows: int) -> Split:
    origins = np.flatnonzero(lines.measured.any(axis=1))
    until_ms = np.zeros(len(lines.house), np.int64)
    for own in np.split(origins, run_starts(lines.house[origins])[1:]):
        held = max(int(HELD_SHARE * len(own)), horizon_windows + 2 * LEAST_WINDOWS)
        if len(own):
            until_ms[own] = lines.time_ms[own[max(len(own) - held, len(own) // 2)]]
    is_held = lines.time_ms[origins] > until_ms[origins]
    return Split(lines, origins[~is_held], origins[is_held], until_ms)


def least_history_h(horizon_windows: int) -> int:
    """Without gaps."""
    return ceil(2 * (horizon_windows + LEAST_WINDOWS + 1) / HOUR)
