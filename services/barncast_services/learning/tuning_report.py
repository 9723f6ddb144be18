"""A search's files: the table of trials, and a page that opens without a network."""

from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from barncast.training.tuning.space import Range
from barncast.training.tuning.study import Trial, Values
from barncast_services.charts.panels import CHARTS_JS, PLOTLY_JS
from barncast_services.pages import write_page

TRIALS, REPORT = "trials.csv", "report.html"
_SCRIPTS = (PLOTLY_JS, CHARTS_JS, files(__package__) / "report.js", files(__package__) / "tuning.js")
_MAP_STEPS, _MAP_REACH = 25, 0.12


class TuningReport:
    def __init__(self, kind: str, space: Sequence[Range], trials: Sequence[Trial], untuned: float) -> None:
        self._kind, self._space, self._trials, self._untuned = kind, space, trials, untuned
        rows = [
            {"method": one.method, "seed": one.seed, **one.values, "loss": one.loss, "cause": one.cause}
            for one in trials
        ]
        self._table = table = pd.DataFrame(rows).replace(np.inf, np.nan)
        searches = table["loss"].fillna(np.inf).groupby([table["method"], table["seed"]])
        table.insert(2, "trial", searches.cumcount() + 1)
        table["best_so_far"] = searches.cummin().replace(np.inf, np.nan)
        self._best = min(trials, key=lambda trial: trial.loss)

    @property
    def best_values(self) -> Values:
        """Empty unless a trial beat the settings as given."""
        return self._best.values if self._best.loss < self._untuned else {}

    def by_method(self) -> pd.DataFrame:
        """Each search's best loss, over its seeds."""
        bests = self._table.groupby(["method", "seed"], sort=False)["loss"].min()
        return bests.groupby("method", sort=False).agg(["mean", "min", "max"]).rename_axis(None)

    def summary(self) -> list[str]:
        best, failed = self._best, [one for one in self._trials if one.cause]
        values = " ".join(f"{name}={value:g}" for name, value in best.values.items())
        return [
            f"{self._kind}: {len(self._trials):,} trials. The loss is held-back MAE over persistence's.",
            f"Best: {best.loss:.3f}, by {best.method}, with {values}. As given: {self._untuned:.3f}."
            if self.best_values
            else f"No trial beat the settings as given, at {self._untuned:.3f}.",
            *(f"{len(failed):,} failed, the first because {one.cause}." for one in failed[:1]),
        ]

    def write(self, folder: Path) -> None:
        self._table.to_csv(folder / TRIALS, index=False, float_format="%.6g")
        shown = self._table.astype(object).where(self._table.notna(), None)
        write_page(
            folder / REPORT,
            "learning/tuning.html",
            _SCRIPTS,
            summary=self.summary(),
            methods=self.by_method(),
            names=[one.name for one in self._space],
            ranked=self._table.dropna().nsmallest(100, "loss").to_dict("records"),
            data={
                "untuned": self._untuned,
                "axes": [{"name": one.name, "log": one.is_log} for one in self._space[:2]],
                "trials": shown.drop(columns="cause").to_dict("records"),
                "map": self._map(),
            },
        )

    def _map(self) -> dict[str, Any] | None:
        """The mean loss of the trials near each point of the first two ranges. Blank where none is near."""
        trials = {tuple(one.values.values()): one for one in self._trials if not one.cause}.values()
        if len(self._space) < 2 or not trials:
            return None
        across, up = (one._replace(step=0) for one in self._space[:2])
        shares, points = np.linspace(0, 1, _MAP_STEPS), np.array([one.point[:2] for one in trials])
        x_weights, y_weights = (np.exp(-(((shares[:, None] - axis) / _MAP_REACH) ** 2)) for axis in points.T)
        weights = y_weights @ x_weights.T
        means = (y_weights * [one.loss for one in trials]) @ x_weights.T / weights
        return {
            "x": [across.at(share) for share in shares.tolist()],
            "y": [up.at(share) for share in shares.tolist()],
            "z": np.where(weights > 0.01, means.round(4).astype(object), np.array(None)).tolist(),
        }
