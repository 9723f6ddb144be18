"""Figures from a backtest's cases. All are in physical units, and against the measured mean."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

BY_HORIZON = ("model", "quantity", "horizon_min")


def scores(cases: pd.DataFrame, by: Sequence[str] = BY_HORIZON) -> pd.DataFrame:
    """Persistence is scored on each model's own cases. MAPE leaves out outcomes of 0."""
    measured = cases["measured"].astype(float)
    error = cases["p50"] - measured
    inside = measured.between(cases["p10"], cases["p90"]).astype(float)
    groups = (
        cases[list(by)]
        .assign(
            mae=error.abs(),
            square=error**2,
            mape_pct=100 * (error / measured.where(measured != 0)).abs(),
            persistence=(cases["now"] - measured).abs(),
            coverage_pct=100 * inside.where(cases["p10"].notna()),
            measured=measured,
        )
        .groupby(list(by), observed=True)
    )
    mean, variance = groups.mean(), groups["measured"].var(ddof=0)
    return pd.DataFrame(
        {
            "cases": groups.size(),
            "mae": mean["mae"],
            "rmse": np.sqrt(mean["square"]),
            "mape_pct": mean["mape_pct"],
            "r2": 1 - mean["square"] / variance.where(variance > 0),
            "mae_over_persistence": mean["mae"] / mean["persistence"].where(mean["persistence"] > 0),
            "coverage_pct": mean["coverage_pct"],
        }
    ).reset_index()


def overview(by_horizon: pd.DataFrame) -> pd.DataFrame:
    """By model: the ratio to persistence at each horizon, as a geometric mean over quantities."""
    with np.errstate(divide="ignore"):
        logs = by_horizon.assign(log=np.log(by_horizon["mae_over_persistence"]))
    by_model = logs.groupby(["model", "horizon_min"], observed=False)["log"].mean()
    return by_model.unstack().map(np.exp)


def residual_quartiles(cases: pd.DataFrame) -> pd.DataFrame:
    """Of the measured value less the forecast, before and after the Kalman filter on the output."""
    tried = cases.dropna(subset=["before_kalman", "after_kalman"]).melt(
        [*BY_HORIZON, "measured"], ["before_kalman", "after_kalman"], "filter", "forecast"
    )
    residuals = tried.assign(residual=tried["measured"] - tried["forecast"])
    groups = residuals.groupby([*BY_HORIZON, "filter"], observed=True)["residual"]
    shares = {"min": 0, "q1": 0.25, "median": 0.5, "q3": 0.75, "max": 1}
    quartiles = pd.DataFrame({name: groups.quantile(share) for name, share in shares.items()})
    return quartiles.assign(iqr=quartiles["q3"] - quartiles["q1"], cases=groups.size()).reset_index()
