"""What it takes to enter a backtest, and how each entrant is asked for its forecasts."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
import pandas as pd

from barncast.arrays import Floats, Ints
from barncast.forecast.perceptron import pretrained
from barncast.forecast.shelf import Shelf
from barncast.forecast.stage import Forecast
from barncast.forecast.trajectory import HORIZONS_MIN
from barncast.models.card import Model
from barncast.models.predictor import Predictor
from barncast.quantities import CODE
from barncast.stream.stage import Topic
from barncast.training.dataset import Dataset
from barncast.training.kind import Run

_ORIGINS_AT_ONCE = 128


@dataclass(frozen=True)
class Task:
    targets: tuple[str, ...]
    horizons_min: tuple[int, ...]
    run: Run = field(default_factory=Run)


@dataclass(frozen=True)
class InStage:
    """The forecast stage itself, as it would have run: with a model, or with only its built-in one."""

    model: Model | None = None

    @property
    def parameters(self) -> int:
        return self.model.card.parameters if self.model else pretrained().parameters


Contender: TypeAlias = Callable[[Dataset, Task], Predictor | InStage]
"""Learns from the past. What it gives may forecast fewer targets and horizons than the task has, or more.

The report shows its `parameters`, if it has that attribute.
"""


def forecasts(fitted: Predictor | InStage, dataset: Dataset, origins: Ints, task: Task) -> Floats:
    """By origin, target, quantile and horizon of the task. Origins are distinct rows of the timelines."""
    bands = np.full((len(origins), len(task.targets), 3, len(task.horizons_min)), np.nan, np.float32)
    if isinstance(fitted, InStage):
        _from_stage(fitted, dataset, origins, task, bands)
        return bands
    targets, own_targets = _shared(task.targets, fitted.targets)
    points, own_points = _shared(task.horizons_min, fitted.horizons_min)
    for start in range(0, len(origins), _ORIGINS_AT_ONCE):
        part = np.arange(start, min(start + _ORIGINS_AT_ONCE, len(origins)))
        own = fitted.predict(
            dataset.timelines.histories(origins[part], fitted.inputs, fitted.context_windows)
        )
        bands[np.ix_(part, targets, np.arange(3), points)] = own[:, own_targets][..., own_points]
        task.run.progress((part[-1] + 1) / len(origins))
    return bands


def _shared(wanted: tuple[object, ...], offered: tuple[object, ...]) -> tuple[Ints, Ints]:
    """The places in each of what both have."""
    pairs = [(place, offered.index(item)) for place, item in enumerate(wanted) if item in offered]
    in_wanted, in_offered = np.array(pairs, int).reshape(-1, 2).T
    return in_wanted, in_offered


def _from_stage(fitted: InStage, dataset: Dataset, origins: Ints, task: Task, bands: Floats) -> None:
    lines, nodes = dataset.timelines, dataset.names.nodes
    wanted = pd.MultiIndex.from_arrays([lines.house[origins], lines.time_ms[origins]])
    targets = pd.Index([CODE[name] for name in task.targets])
    points = [HORIZONS_MIN.index(minutes) for minutes in task.horizons_min]
    stage = Forecast(dataset.names, Shelf.of(fitted.model, task.run.device) if fitted.model else None)
    log = dataset.until(int(lines.time_ms[origins].max())).log
    for done, item in enumerate(log, 1):
        for issued in stage.process([item])[Topic.FORECASTS]:
            series = nodes[issued.series]
            origin = wanted.get_indexer(pd.MultiIndex.from_arrays([series["house"], issued.origin_ms]))
            target = targets.get_indexer(pd.Index(series["quantity"]))
            kept = (origin >= 0) & (target >= 0)
            bands[origin[kept], target[kept]] = issued.bands[kept][..., points]
        task.run.progress(done / len(log))
