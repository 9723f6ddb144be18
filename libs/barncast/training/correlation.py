"""Pearson correlations between a house's quantities."""

import numpy as np
import pandas as pd

from barncast.arrays import Ints
from barncast.training.timelines import Timelines

_MOST_ROWS, _LEAST_ROWS = 100_000, 30


def pearson(lines: Timelines, rows: Ints) -> pd.DataFrame:
    """Each pair over the rows that have both. NaN where there are too few, or one is constant."""
    sample = lines.levels[rows[:: 1 + len(rows) // _MOST_ROWS]].astype(np.float64)
    return pd.DataFrame(sample, columns=list(lines.columns)).corr(min_periods=_LEAST_ROWS)
