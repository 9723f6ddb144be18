"""Prints the CPU seconds that Chronos-2 takes for one house, quantity and origin, as JSON.

usage: python benchmarks/chronos_cost.py DATA_DIR
"""

import json
import sys
import time
from collections import defaultdict
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import torch
from chronos import Chronos2Pipeline

MODEL = "amazon/chronos-2"
STEP = "5min"
CONTEXT_STEPS, FORECAST_STEPS = 7 * 288, 288
SAMPLED_ORIGINS = 48
BATCH_SIZES = (1, 8, 32)
OUTDOOR = "outdoor_temperature_c"

Task: TypeAlias = dict[str, Any]


def window_means(path: Path) -> pd.DataFrame:
    readings = pd.read_csv(path, parse_dates=["time"], index_col="time").drop(columns="house")
    return readings.resample(STEP, closed="left", label="right").mean()


def sample_tasks(data: Path) -> list[list[Task]]:
    """Tasks in groups of one shape, as a batch requires.

    A house's quantities share a task, so that Chronos-2 reads the outdoor temperature once for them all.
    """
    cases = pd.read_csv(data / "forecast-cases.csv.gz", parse_dates=["origin"])
    origins = cases.groupby(["house", "origin"]).quantity.unique().sample(SAMPLED_ORIGINS, random_state=0)
    houses = {house: window_means(data / "houses" / f"{house}.csv.gz") for house in cases.house.unique()}
    groups = defaultdict(list)
    for (house, origin), quantities in origins.items():
        context = houses[house].reindex(pd.date_range(end=origin, periods=CONTEXT_STEPS, freq=STEP))
        task: Task = {"target": context[list(quantities)].to_numpy(np.float32, copy=True).T}
        if OUTDOOR in context:
            task["past_covariates"] = {OUTDOOR: context[OUTDOOR].to_numpy(np.float32, copy=True)}
        groups[len(quantities), OUTDOOR in context].append(task)
    return list(groups.values())


def cpu_seconds(pipeline: Chronos2Pipeline, groups: list[list[Task]], batch_size: int) -> float:
    start = time.process_time()
    for tasks in groups:
        pipeline.predict_quantiles(tasks, FORECAST_STEPS, [0.1, 0.5, 0.9], batch_size=batch_size)
    return time.process_time() - start


def main() -> None:
    torch.set_num_threads(1)
    groups = sample_tasks(Path(sys.argv[1]))
    forecasts = sum(len(task["target"]) for tasks in groups for task in tasks)
    pipeline = Chronos2Pipeline.from_pretrained(MODEL, device_map="cpu")
    cpu_seconds(pipeline, [tasks[:1] for tasks in groups], batch_size=1)  # warm-up
    costs = {size: cpu_seconds(pipeline, groups, size) / forecasts for size in BATCH_SIZES}
    print(json.dumps({"forecasts": forecasts, "cpu_s_by_batch_size": costs}))


if __name__ == "__main__":
    main()
