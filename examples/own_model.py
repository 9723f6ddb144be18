"""Backtests a model of your own beside barncast's: python examples/own_model.py FILE..."""

import sys
import time
from pathlib import Path

import numpy as np

from barncast.farms.directory import Directory
from barncast.readings.files import FileOptions, read_files
from barncast.stream.names import Names
from barncast.training.backtest.field import UNTRAINED_FIELD, contenders
from barncast.training.backtest.metrics import overview, scores
from barncast.training.backtest.rolling import Plan, backtest
from barncast.training.dataset import Dataset


class UsualChange:
    """Adds to the newest level the quantiles of the changes that followed this hour of the day."""

    context_windows = 1

    def __init__(self, past, task):
        self.inputs, self.targets, self.horizons_min = task.targets, task.targets, task.horizons_min
        lines = past.timelines
        origins = np.arange(len(lines.time_ms))
        now = lines.histories(origins, self.inputs, 1).values[:, -1]
        changes = lines.outcomes(origins, self.targets, self.horizons_min) - now[:, :, None]
        by_hour = [changes[hour_of(lines.time_ms) == hour] for hour in range(24)]
        self.changes = np.array([np.nanquantile(own, (0.1, 0.5, 0.9), axis=0) for own in by_hour])
        self.parameters = self.changes.size

    def predict(self, histories):
        """By house, target, quantile and horizon."""
        now = histories.select(self.inputs, 1)[:, -1]
        return now[:, :, None, None] + self.changes[hour_of(histories.origin_ms)].swapaxes(1, 2)


def hour_of(time_ms):
    return time_ms // 3_600_000 % 24


if __name__ == "__main__":
    names, files = Names(), [Path(name) for name in sys.argv[1:]]
    contents = read_files(files, names, Directory(), FileOptions(), now_ms=time.time_ns() // 10**6)
    field = {**contenders(UNTRAINED_FIELD, {}), "usual-change": UsualChange}
    result = backtest(Dataset.from_readings(contents.readings, names), field, Plan(folds=2))
    print(overview(scores(result.cases)).round(2))
