"""What serving costs: the trained default beside Chronos-2, and each network beside eager torch.

Run it with `make bench-serving`. Speed does not depend on the weights, so every model has a token training.
It exits 1 where a figure misses its goal.
"""

import argparse
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from barncast.farms.directory import Directory
from barncast.forecast.shelf import Ready, Shelf
from barncast.forecast.stage import Forecast
from barncast.forecast.trajectory import Standing
from barncast.models.architectures.build import rebuild
from barncast.models.card import Model
from barncast.models.network import NetworkPredictor
from barncast.models.recipe import WEIGHTS
from barncast.models.runtimes import open_network, recipe_of
from barncast.models.torch_runtime import EagerNetwork
from barncast.readings.files import FileOptions, read_files
from barncast.stream.block import Block
from barncast.stream.names import Names
from barncast.stream.stage import Topic
from barncast.times import FOREVER
from barncast.training.dataset import Dataset
from barncast.training.networks.kinds import NETWORKS
from barncast.training.train import changed, train
from rigs.measured import CPU_GOAL, ORIGIN, barncast, chronos_cpu_s, house_files, read_forecasts

CPU_SPEED_UP, GPU_SPEED_UP = 5, 2
HOUSES, EAGER_HOUSES, GPU_HOUSES = 256, 32, 4096
WARM_WINDOWS, TIMED_WINDOWS = 320, 3


def at_least(what: str, times: float, goal: float) -> bool:
    print(
        f"{what}: {times:,.1f} times (goal: at least {goal:,}){'' if times >= goal else '  MISSED'}",
        flush=True,
    )
    return times >= goal


def default_is_cheap() -> bool:
    with TemporaryDirectory() as folder:
        models, out, files = Path(folder, "models"), Path(folder), house_files("broiler")
        barncast("train", files[0], "--set", "most_steps=1", "--set", "made_up_houses=1", "--out", models)
        barncast("replay", files[-1], "--models", models, "--out", out)  # compiles the kernels
        cpu_s = barncast("replay", *files, "--models", models, "--out", out)
        count = len(read_forecasts(out / "forecasts.csv").drop_duplicates(ORIGIN))
    print(f"A whole replay with the default: {cpu_s / count * 1e6:.0f} µs for each of {count:,} forecasts")
    return at_least("Cheaper than Chronos-2", chronos_cpu_s() * count / cpu_s, CPU_GOAL)


class Fleet:
    """Many copies of one measured house, each with a day of history."""

    def __init__(self, dataset: Dataset, houses: int) -> None:
        self._names, block = dataset.names, next(dataset.blocks)
        ends = block.bounds[WARM_WINDOWS:]
        self._warm = Block(block.frames[:WARM_WINDOWS], block.rows[: ends[0]])
        self._houses = [("fleet", f"h{number}") for number in range(houses)]
        self._windows = [
            self._copies(block.frames[WARM_WINDOWS + at], block.rows[ends[at] : ends[at + 1]])
            for at in range(TIMED_WINDOWS + 1)
        ]

    def houses_per_cpu_s(self, shelf: Shelf) -> float:
        """Through the forecast stage, one window of all houses at a time. The best window counts."""
        one, stage, costs = Forecast(self._names), Forecast(self._names, shelf), []
        one.process([self._warm])
        state = list(one.checkpoint())
        stage.restore(
            (piece, saved._replace(owner=house)) for house in self._houses for piece, saved in state
        )
        for window in self._windows:
            started = time.process_time()
            [forecasts] = stage.process([window])[Topic.FORECASTS]
            costs.append(time.process_time() - started)
            assert shelf.newest is None or Standing.SERVING in forecasts.review.standings, forecasts.review
        return len(self._houses) / min(costs[1:])

    def _copies(self, frame: np.void, rows: np.ndarray) -> Block:
        names, frames, copies = (
            self._names,
            np.full(len(self._houses), frame),
            np.tile(rows, len(self._houses)),
        )
        frames["house"] = [names.id(house) for house in self._houses]
        members = [names.paths[series][2:] for series in rows["series"]]
        copies["series"] = [names.id(house + member) for house in self._houses for member in members]
        return Block(frames, copies)


def eager(model: Model, batch: int, device: str = "cpu") -> NetworkPredictor:
    recipe = recipe_of(model)
    return NetworkPredictor(recipe, EagerNetwork(rebuild(recipe, model.files[WEIGHTS]), device), 0, batch)


def calls_per_s(call: Callable[[], object]) -> float:
    """By the wall clock. A call ends with its result on the CPU, so no work is left waiting on the GPU."""
    costs = []
    for _ in range(30):
        started = time.perf_counter()
        call()
        costs.append(time.perf_counter() - started)
    return 1 / float(np.median(costs[10:]))


def gpu_is_quick(model: Model, dataset: Dataset) -> bool:
    served, plain = open_network(model, "cuda"), eager(model, GPU_HOUSES, "cuda")
    origins = WARM_WINDOWS + np.arange(GPU_HOUSES)
    histories, calls = dataset.timelines.histories(origins, served.inputs, served.context_windows), []

    def keep_call(tensors: tuple[np.ndarray, ...]) -> np.ndarray:
        calls.append(tensors)
        return plain.network(tensors)

    NetworkPredictor(plain.recipe, keep_call, 0, GPU_HOUSES).predict(histories)
    ours, theirs = (
        GPU_HOUSES * calls_per_s(lambda one=one: one.network(calls[0])) for one in (served, plain)
    )
    return at_least(
        f"  GPU, copies included: {ours:,.0f} against {theirs:,.0f} houses/s", ours / theirs, GPU_SPEED_UP
    )


def networks_are_quick() -> bool:
    names = Names()
    readings = read_files(
        house_files("broiler-b1"), names, Directory(()), FileOptions(), FOREVER // 2
    ).readings
    dataset = Dataset.from_readings(readings, names)
    fleet, few, verdicts = Fleet(dataset, HOUSES), Fleet(dataset, EAGER_HOUSES), []
    print(f"The stage without a model: {fleet.houses_per_cpu_s(Shelf()):,.0f} houses for each CPU second")
    for kind, entry in NETWORKS.items():
        targets = {"targets": ("temperature_c", "humidity_pct")} if kind.startswith("se-tcn") else {}
        model = train(dataset, kind, changed(entry.settings, {"steps": 1, **targets}))
        shelf = Shelf.of(model)
        ours = fleet.houses_per_cpu_s(shelf)
        theirs = few.houses_per_cpu_s(replace(shelf, models={kind: Ready(model.card, eager(model, batch=1))}))
        what = (
            f"{kind}: {ours:,.0f} houses for each CPU second, against {theirs:,.0f} house by house in torch"
        )
        verdicts.append(at_least(what, ours / theirs, CPU_SPEED_UP))
        if torch.cuda.is_available():
            verdicts.append(gpu_is_quick(model, dataset))
    if not torch.cuda.is_available():
        print(f"GPU against batched eager fp32: unmeasured, as there is no GPU (goal: {GPU_SPEED_UP} times)")
    return all(verdicts)


def main() -> int:
    parts = {"networks": networks_are_quick, "default": default_is_cheap}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    only = parser.parse_args().only
    torch.set_num_threads(1)
    with threadpool_limits(1):
        verdicts = [part() for name, part in parts.items() if only in (None, name)]
    return int(not all(verdicts))


if __name__ == "__main__":
    sys.exit(main())
