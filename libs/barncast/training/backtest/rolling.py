"""Rolling origins: in each fold a model learns from all before it, then forecasts through it."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np
import pandas as pd

from barncast.arrays import Floats, Ints
from barncast.errors import InputError
from barncast.forecast.trajectory import HORIZONS_MIN
from barncast.models.kalman import SMOOTHED_ORIGINS, filter_outputs
from barncast.models.network import NetworkPredictor
from barncast.models.predictor import Predictor
from barncast.quantities import QUANTITIES
from barncast.times import FOREVER, iso
from barncast.training.backtest.contender import Contender, InStage, Task, forecasts
from barncast.training.dataset import Dataset
from barncast.training.kind import Run
from barncast.training.timelines import Timelines

USUAL_TARGETS = ("temperature_c", "humidity_pct")
_TESTED_SHARE = 0.3
_FILTERED_EVERY = 8
"""Trying the output filter at an origin takes forecasts from the windows before it, so only some get it."""


@dataclass(frozen=True)
class Plan:
    targets: tuple[str, ...] = ()
    """If empty, temperature and humidity; without those, all that is forecast."""
    horizons_min: tuple[int, ...] = (5, 15, 30, 60, 360, 1440)
    from_ms: int | None = None
    """Where the test starts. By default it takes the last 30 % of the windows."""
    folds: int = 1
    origins: int = 3000
    """At most this many are drawn, over all houses."""
    run: Run = field(default_factory=Run)


@dataclass(frozen=True)
class Backtest:
    cases: pd.DataFrame
    """A row for each model, house, quantity, origin and horizon that has a forecast and a measured outcome.

    `now` is the level at the origin. A sample has the median `before_kalman` and `after_kalman`.
    """
    costs: pd.DataFrame
    """By model: `parameters`, and `training_cpu_s` for one fold."""
    cuts_ms: tuple[int, ...]
    """Where each fold starts."""


def backtest(
    dataset: Dataset,
    contenders: Mapping[str, Contender],
    plan: Plan,
    announce: Callable[[str], None] = lambda doing: None,
) -> Backtest:
    lines = dataset.timelines
    task = Task(_targets(lines, plan), _horizons(plan), plan.run)
    origins = _origins(lines, plan, task)
    times_ms = lines.time_ms[origins]
    cuts_ms = np.unique(np.quantile(times_ms, np.arange(plan.folds) / plan.folds, method="lower")).tolist()
    cases, costs = [], []
    for start_ms, end_ms in pairwise([*cuts_ms, FOREVER]):
        past, own = dataset.until(start_ms), origins[(start_ms <= times_ms) & (times_ms < end_ms)]
        for name, contender in contenders.items():
            announce(f"Training {name} up to {iso(start_ms)}")
            started = time.process_time()
            try:
                fitted = contender(past, task)
            except InputError as error:
                raise InputError(f"{name}, trained up to {iso(start_ms)}: {error}") from None
            costs.append((name, getattr(fitted, "parameters", 0), time.process_time() - started))
            announce(f"Forecasting with {name}")
            cases.append(_cases(fitted, dataset, own, task).assign(model=name))
    table = pd.concat(cases, ignore_index=True)
    if table.empty:
        raise InputError("no model gave a forecast that can be checked")
    table["model"] = pd.Categorical(table["model"], list(contenders))
    spent = pd.DataFrame(costs, columns=["model", "parameters", "training_cpu_s"])
    return Backtest(table, spent.groupby("model", sort=False).mean(), tuple(cuts_ms))


def _targets(lines: Timelines, plan: Plan) -> tuple[str, ...]:
    forecast = [one.name for one in QUANTITIES if one.is_forecast]
    for name in plan.targets:
        lines.column(name)
        if name not in forecast:
            raise InputError(f"{name} is not a value that barncast forecasts")
    present = [name for name in forecast if name in lines.columns]
    usual = [name for name in present if name in USUAL_TARGETS]
    if not present:
        raise InputError(f"the data has only {', '.join(lines.columns)}, and none of it is forecast")
    return tuple(dict.fromkeys(plan.targets or usual or present))


def _horizons(plan: Plan) -> tuple[int, ...]:
    for minutes in plan.horizons_min:
        if minutes not in HORIZONS_MIN:
            raise InputError(f"the horizon {minutes} is not one of {', '.join(map(str, HORIZONS_MIN))}")
    return tuple(sorted(set(plan.horizons_min)))


def _origins(lines: Timelines, plan: Plan, task: Task) -> Ints:
    """Drawn at random, since a fixed stride can fall in step with the day or a controller's cycle."""
    rows = np.flatnonzero(lines.reported[:, [lines.column(name) for name in task.targets]].any(axis=1))
    times_ms = lines.time_ms[rows]
    from_ms = int(np.quantile(times_ms, 1 - _TESTED_SHARE)) if plan.from_ms is None else plan.from_ms
    drawn = np.random.default_rng(plan.run.seed).permutation(rows[times_ms >= from_ms])[: plan.origins]
    if np.isnan(lines.outcomes(drawn, task.targets, task.horizons_min)).all():
        raise InputError(
            f"there is too little history: nothing that is forecast from {iso(from_ms)} on can be checked, "
            f"as the last window ends {iso(int(times_ms.max()))}"
        )
    return np.sort(drawn)


def _cases(fitted: Predictor | InStage, dataset: Dataset, origins: Ints, task: Task) -> pd.DataFrame:
    lines, columns = dataset.timelines, [dataset.timelines.column(name) for name in task.targets]
    bands, before, after = _with_and_without_filter(fitted, dataset, origins, task)
    outcomes = lines.outcomes(origins, task.targets, task.horizons_min)
    issued = lines.reported[origins][:, columns, None]
    case = origin, target, point = np.nonzero(issued & ~np.isnan(outcomes + bands[:, :, 1]))
    paths = [dataset.names.paths[house] for house in lines.house[origins]]
    farms, houses = np.array(paths, object).T
    return pd.DataFrame(
        {
            "farm": farms[origin],
            "house": houses[origin],
            "quantity": np.array(task.targets)[target],
            "origin_ms": lines.time_ms[origins][origin],
            "horizon_min": np.array(task.horizons_min)[point],
            "measured": outcomes[case],
            "now": lines.levels[origins][:, columns][origin, target],
            **dict(zip(("p10", "p50", "p90"), bands[origin, target, :, point].T, strict=True)),
            "before_kalman": before[case],
            "after_kalman": after[case],
        }
    )


def _with_and_without_filter(
    fitted: Predictor | InStage, dataset: Dataset, origins: Ints, task: Task
) -> tuple[Floats, Floats, Floats]:
    """The bands, and the median before and after the broiler paper's filter: its own, or one on trial."""
    if isinstance(fitted, NetworkPredictor) and fitted.recipe.design.output_ratio:
        bands = forecasts(fitted, dataset, origins, task)
        unfiltered = forecasts(fitted.without_output_filter(), dataset, origins, replace(task, run=Run()))
        return bands, unfiltered[:, :, 1], bands[:, :, 1]

    sample = np.arange(0, len(origins), _FILTERED_EVERY)
    ages = np.arange(SMOOTHED_ORIGINS - 1, -1, -1)[:, None]
    runs = np.maximum(origins[sample] - ages, dataset.timelines.first[origins[sample]])
    asked = np.union1d(origins, runs)
    given = forecasts(fitted, dataset, asked, task)
    medians = given[np.searchsorted(asked, runs), :, 1]
    before, after = np.full((2, len(origins), *medians.shape[2:]), np.nan, np.float32)
    before[sample], after[sample] = medians[-1], filter_outputs(medians, ratio=1.0)
    return given[np.searchsorted(asked, origins)], before, after
