"""Tunes a kind of model, in a folder that holds every finished trial."""

import hashlib
import json
import sqlite3
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout
from optuna.storages import RDBStorage
from sqlalchemy.exc import DatabaseError

from barncast.errors import InputError
from barncast.farms.settings import Settings
from barncast.training.dataset import Dataset
from barncast.training.kind import Run
from barncast.training.train import changed, train
from barncast.training.tuning.best import BEST, Best
from barncast.training.tuning.searchers import Plan
from barncast.training.tuning.space import Range
from barncast.training.tuning.study import OtherTaskError, Trial, Tuner, Values, loss_of
from barncast_services.learning.tuning_report import REPORT, TuningReport

STORAGE = "trials.sqlite"


@dataclass(frozen=True)
class Tuning:
    kind: str
    settings: Settings
    space: Sequence[Range]
    plan: Plan
    methods: Sequence[str]
    repeats: int
    run: Run
    """Every trial trains from its seed, so that only the settings differ."""
    out: Path

    def run_on(self, dataset: Dataset, progress: Callable[[float], None]) -> list[str]:
        """Writes the results, and gives a summary in lines."""
        try:
            self.out.mkdir(parents=True, exist_ok=True)
            with FileLock(self.out / ".lock", timeout=0):
                connect = partial(sqlite3.connect, self.out / STORAGE)  # a URL could not hold every path
                storage = RDBStorage("sqlite://", engine_kwargs={"creator": connect})
                return self._search(dataset, storage, progress)
        except Timeout:
            raise InputError(f"--out: another search is running in {self.out}") from None
        except OSError as error:
            raise InputError(f"--out: cannot write to {self.out}: {error.strerror}") from None
        except DatabaseError as error:
            raise InputError(f"--out: cannot use {self.out / STORAGE}: {error.orig}") from None
        except OtherTaskError as differing:
            raise InputError(
                f"--out: the search in {self.out} differs in its {differing}. To resume it, give the same "
                "(--until holds a growing history still). Else choose another folder"
            ) from None

    def _search(self, dataset: Dataset, storage: RDBStorage, progress: Callable[[float], None]) -> list[str]:
        def objective(values: Values) -> float:
            return loss_of(train(dataset, self.kind, changed(self.settings, values), self.run).card)

        tuner = Tuner(objective, self.space, self.plan, storage)
        untuned, trials = tuner.untuned(self._task(dataset)), list[Trial]()
        seeds = range(self.run.seed, self.run.seed + self.repeats)
        searches = [tuner.search(method, seed) for seed, method in product(seeds, self.methods)]
        try:
            # In turns, so that a run that is stopped has given each search the same budget.
            for _, search in product(range(self.plan.trials), searches):
                trials.append(next(search))
                progress(len(trials) / (self.plan.trials * len(searches)))
        except KeyboardInterrupt:
            if not trials:
                raise
        report = TuningReport(self.kind, self.space, trials, untuned)
        report.write(self.out)
        best = Best(
            kind=self.kind, settings=changed(self.settings, report.best_values).model_dump(mode="json")
        )
        (self.out / BEST).write_text(best.model_dump_json(indent=2), "utf-8")
        left = self.plan.trials * len(searches) - len(trials)
        return [
            *report.summary(),
            report.by_method().to_string(float_format="{:.3f}".format),
            *([f"Stopped with {left:,} trials left. The same command goes on from here."] if left else []),
            f"Open {self.out / REPORT}. Train with --from-tune {self.out}",
        ]

    def _task(self, dataset: Dataset) -> dict[str, Any]:
        """All that a stored trial depends on."""
        totals = np.cumsum([block.rows["value"].sum() for block in dataset.blocks])
        data = f"{dataset.range.model_dump_json()} {totals[-1]:.9g}"
        task = {
            "model": self.kind,
            "settings": self.settings.model_dump(mode="json"),
            "ranges": self.space,
            "population": self.plan.population,
            "radius": self.plan.radius,
            "seed": self.run.seed,
            "data": hashlib.sha256(data.encode()).hexdigest(),
        }
        return json.loads(json.dumps(task))
