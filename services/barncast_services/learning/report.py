"""A backtest's files: the table of scores, and a page that opens without a network."""

from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from barncast.quantities import CODE, QUANTITIES
from barncast.times import MINUTE_MS, iso
from barncast.training.backtest.metrics import BY_HORIZON, overview, residual_quartiles, scores
from barncast.training.backtest.rolling import Backtest
from barncast.training.correlation import pearson
from barncast_services.charts.panels import CHARTS_JS, PLOTLY_JS
from barncast_services.learning.source import History
from barncast_services.learning.terminal import horizon_text
from barncast_services.pages import write_page

SCORES, REPORT = "backtest.csv", "report.html"
_REPORT_JS = files(__package__) / "report.js"
_CHARTED_HOUSES, _CHARTED_ORIGINS = 12, 600


class BacktestReport:
    def __init__(self, result: Backtest, history: History, zone: str | None) -> None:
        self._result, self._history = result, history
        self._scores = scores(result.cases)
        self.ratios = overview(self._scores)
        self._cases = result.cases.assign(due=_local_due_times(result.cases, history.zones, zone or "UTC"))

    def summary(self) -> list[str]:
        origins, folds = self._cases.drop_duplicates(["farm", "house", "origin_ms"]), self._result.cuts_ms
        houses = len(origins.drop_duplicates(["farm", "house"]))
        return [
            f"{len(origins):,} origins in {houses:,} house{'s' * (houses != 1)}, "
            f"from {iso(folds[0])} to {iso(origins['origin_ms'].max())}.",
            f"Models learnt from the history up to {', and again up to '.join(map(iso, folds))}.",
            *(
                f"{model} has no score: it forecasts other quantities or horizons, or lacks an input."
                for model, count in self._cases["model"].value_counts(sort=False).items()
                if not count
            ),
            *self._history.notes,
        ]

    def write(self, folder: Path) -> None:
        costs = self._result.costs.astype({"parameters": int})
        table = self._scores.astype({"model": str}).join(costs, on="model")
        table.round(4).to_csv(folder / SCORES, index=False)
        write_page(
            folder / REPORT,
            "learning/report.html",
            (PLOTLY_JS, CHARTS_JS, _REPORT_JS),
            summary=self.summary(),
            ratios=self.ratios,
            costs=costs,
            scores=table.sort_values(["quantity", "horizon_min"], kind="stable").to_dict("records"),
            horizon_text=horizon_text,
            data=self._chart_data(),
        )

    def _chart_data(self) -> dict[str, Any]:
        cases, lines = self._cases, self._history.dataset.timelines
        timed = cases.assign(hour=cases["due"].dt.hour, month=cases["due"].dt.strftime("%Y-%m"))
        correlations = pearson(lines, np.flatnonzero(lines.measured.any(axis=1)))
        quantities = [QUANTITIES[code] for code in sorted(map(CODE.__getitem__, cases["quantity"].unique()))]
        return {
            "models": list(self.ratios.index),
            "quantities": [{"name": one.name, "label": one.label, "unit": one.unit} for one in quantities],
            "horizons": [[minutes, horizon_text(int(minutes))] for minutes in self.ratios.columns.tolist()],
            "scores": _records(self._scores),
            "byHour": _records(scores(timed, [*BY_HORIZON, "hour"])[[*BY_HORIZON, "hour", "mae"]]),
            "byMonth": _records(scores(timed, [*BY_HORIZON, "month"])[[*BY_HORIZON, "month", "mae"]]),
            "residuals": _records(residual_quartiles(cases)),
            "traces": _traces(cases),
            "pearson": {"names": list(lines.columns), "values": _plain(correlations, 2).to_numpy().tolist()},
        }


def _local_due_times(cases: pd.DataFrame, zones: dict[str, str], default: str) -> "pd.Series[pd.Timestamp]":
    due = pd.to_datetime(cases["origin_ms"] + cases["horizon_min"] * MINUTE_MS, unit="ms", utc=True)
    by_zone = due.groupby(cases["farm"].map(lambda farm: zones.get(farm, default)))
    return pd.concat([times.dt.tz_convert(str(zone)).dt.tz_localize(None) for zone, times in by_zone])


def _traces(cases: pd.DataFrame) -> list[dict[str, Any]]:
    """The forecasts of the first houses, evenly thinned."""
    traces = []
    for (farm, house), of_house in list(cases.groupby(["farm", "house"]))[:_CHARTED_HOUSES]:
        origins = np.unique(of_house["origin_ms"])
        thinned = of_house[of_house["origin_ms"].isin(origins[:: -(-len(origins) // _CHARTED_ORIGINS)])]
        thinned = thinned.assign(due=thinned["due"].dt.strftime("%Y-%m-%d %H:%M"))
        for key, own in thinned.groupby(list(BY_HORIZON), observed=True):
            columns = _plain(own[["due", "measured", "p10", "p50", "p90"]], 2).to_dict("list")
            place = house if farm == house else f"{house} ({farm})"
            model, quantity, minutes = key
            named = {"house": place, "model": model, "quantity": quantity, "horizon_min": int(str(minutes))}
            traces.append(named | {str(name): column for name, column in columns.items()})
    return traces


def _records(table: pd.DataFrame) -> Any:
    return _plain(table, 4).to_dict("records")


def _plain(table: pd.DataFrame, decimals: int) -> pd.DataFrame:
    """With None for NaN, which JSON lacks."""
    doubles = table.astype(dict.fromkeys(table.select_dtypes("float32"), float)).round(decimals)
    return doubles.astype(object).where(table.notna(), None)
