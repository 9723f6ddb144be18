"""What fitting a method gives."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
import safetensors.numpy

from barncast.air.next_day.methods import ARRAYS, TREES, Arrays, Method, Predict, opened
from barncast.arrays import Floats

LIGHTGBM = {"verbose": -1, "num_threads": 1, "deterministic": True, "force_col_wise": True}


class Fitted(NamedTuple):
    predict: Predict
    files: Callable[[], dict[str, bytes]]
    """Called only for the method that is kept, as exporting a network is slow."""
    parameters: int = 0


def as_file(arrays: Arrays) -> dict[str, bytes]:
    return {ARRAYS: safetensors.numpy.save({name: np.ascontiguousarray(one) for name, one in arrays.items()})}


def from_files(method: Method, arrays: Arrays, trees: Mapping[str, str] = {}) -> Fitted:
    """So that a backtest runs what would be served."""
    files = as_file(arrays) | {TREES.format(part): text.encode() for part, text in trees.items()}
    return Fitted(opened(method, files), lambda: files, sum(np.size(one) for one in arrays.values()))


def scaling_of(values: Floats) -> dict[str, Floats]:
    """For each column. One that was never known, or never changed, is scaled to nothing."""
    known = np.where(np.isnan(values).all(axis=0), 0, values)
    spread = np.nanstd(known, axis=0, dtype=float)
    return {
        "median": np.nanmedian(known, axis=0),
        "mean": np.nanmean(known, axis=0, dtype=float),
        "scale": np.where(spread > 1e-6, spread, np.inf),
    }
