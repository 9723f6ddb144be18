"""R², RMSE and MAPE, with intervals."""

import numpy as np
from numpy.typing import ArrayLike

_BLOCKS, _DRAWS = 20, 2000


def scores(measured: ArrayLike, estimated: ArrayLike, seed: int = 0) -> dict[str, float]:
    """Each score of a series in time order, with `_low` and `_high` for its 95 % interval.

    The bootstrap draws whole stretches, as successive errors are alike. MAPE leaves out labels of 0.
    """
    truth = np.asarray(measured, float)
    miss, departure, positive = np.asarray(estimated, float) - truth, truth - truth.mean(), truth > 0
    relative = np.divide(np.abs(miss), truth, out=np.zeros_like(truth), where=positive)
    columns = np.column_stack((np.ones_like(truth), miss**2, departure, departure**2, relative, positive))
    blocks = np.array([block.sum(axis=0) for block in np.array_split(columns, min(_BLOCKS, len(truth)))])
    draws = np.random.default_rng(seed).integers(len(blocks), size=(_DRAWS, len(blocks)))
    draws[0] = np.arange(len(blocks))  # the series itself
    count, squares, total, spread, relatives, positives = blocks[draws].sum(axis=1).T
    result: dict[str, float] = {"rows": len(truth)}
    with np.errstate(divide="ignore", invalid="ignore"):
        for name, values in (
            ("r2", 1 - squares / (spread - total**2 / count)),
            ("rmse", np.sqrt(squares / count)),
            ("mape_pct", 100 * relatives / positives),
        ):
            finite = values[np.isfinite(values)]
            low, high = np.quantile(finite, (0.025, 0.975)) if np.isfinite(values[0]) else (np.nan, np.nan)
            result |= {
                name: values[0] if np.isfinite(values[0]) else np.nan,
                f"{name}_low": low,
                f"{name}_high": high,
            }
    return result
