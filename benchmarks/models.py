"""Trains every network, ablation and baseline on the measured houses, and scores them on the fixed cases.

Run it with `make bench-models`. A row's forecasts are kept under `out/bench-models`, so a run that is broken
off resumes; delete a row's files after changing its code. It exits 1 where a row fails to answer its cases,
or an improved form does not beat persistence.
"""

import argparse
import re
import sys
import time
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from barncast.farms.directory import Directory
from barncast.readings.files import FileOptions, read_files
from barncast.stream.names import Names
from barncast.training.backtest.contender import Task, forecasts
from barncast.training.backtest.field import contender
from barncast.training.dataset import Dataset
from rigs.goals import at_most
from rigs.measured import DATA, SITES, house_files

ROOT = Path(__file__).resolve().parent.parent

TASK = Task(("temperature_c", "humidity_pct"), (5, 15, 30, 60, 360, 1440))
CASE = ["house", "quantity", "origin", "horizon_min"]
STEPS, BATCH_SIZE = 1000, 32

ROWS = {
    "Persistence": "persistence",
    "Same time yesterday": "yesterday",
    "RNN": "rnn",
    "LSTM": "lstm",
    "BiLSTM": "bilstm",
    "GRU": "gru",
    "Informer": "informer",
    "Autoformer": "autoformer",
    "Layers: AKF-attention-CNN-LSTM": "attention-cnn-lstm",
    "Layers: without attention": "attention-cnn-lstm attention=false",
    "Layers: improved": "attention-cnn-lstm-plus",
    "Ducks: multi-factor LSTM": "multi-factor-lstm",
    "Ducks: without other factors": "multi-factor-lstm top_k=1",
    "Ducks: improved": "multi-factor-lstm-plus",
    "Broilers: SE-TCN-Transformer-Kalman": "se-tcn-transformer",
    "Broilers: SE-TCN-Transformer": "se-tcn-transformer kalman=false",
    "Broilers: SE-TCN": "se-tcn-transformer kalman=false transformer=false",
    "Broilers: TCN": "se-tcn-transformer kalman=false transformer=false squeeze_excitation=false",
    "Broilers: Transformer": "se-tcn-transformer kalman=false tcn=false",
    "Broilers: improved": "se-tcn-transformer-plus",
}


@cache
def dataset_of(site: str) -> Dataset:
    names, files = Names(), house_files(site)
    contents = read_files(files, names, Directory(()), FileOptions(), time.time_ns() // 10**6)
    return Dataset.from_readings(contents.readings, names)


def answer(description: str, site: str, cases: pd.DataFrame, budget: dict[str, int]) -> pd.DataFrame:
    """The cases of a site, with the forecasts of a model that learnt only up to the first of them."""
    dataset, origin_ms = dataset_of(site), cases.origin.dt.as_unit("ms").astype("int64")
    entrant, past, started = (
        contender(description, budget),
        dataset.until(origin_ms.min()),
        time.process_time(),
    )
    fitted = entrant(past, TASK)
    cpu_s = time.process_time() - started

    lines, house_names = dataset.timelines, np.array([path[-1] for path in dataset.names.paths])
    windows = pd.MultiIndex.from_arrays([house_names[lines.house], lines.time_ms])
    rows = windows.get_indexer(pd.MultiIndex.from_arrays([cases.house, origin_ms]))
    cases, (origins, origin) = cases[rows >= 0], np.unique(rows[rows >= 0], return_inverse=True)
    target, point = cases.quantity.map(TASK.targets.index), cases.horizon_min.map(TASK.horizons_min.index)
    p10, p50, p90 = forecasts(fitted, dataset, origins, TASK)[origin, target, :, point].T
    size = getattr(fitted, "parameters", 0)
    return cases[CASE].assign(p10=p10, p50=p50, p90=p90, parameters=size, cpu_s=cpu_s)


def kept_answer(description: str, site: str, cases: pd.DataFrame, steps: int) -> pd.DataFrame:
    path = ROOT / "out" / "bench-models" / f"{steps}-steps" / f"{description} at {site}.parquet"
    if not path.exists():
        print(f"Training {description} at {site}", file=sys.stderr, flush=True)
        path.parent.mkdir(parents=True, exist_ok=True)
        budget = {"steps": steps, "batch_size": BATCH_SIZE}
        answer(description, site, cases[cases.house.str.startswith(site)], budget).to_parquet(
            draft := path.with_suffix(".draft")
        )
        draft.rename(path)
    return pd.read_parquet(path)


def figures(cases: pd.DataFrame) -> dict[str, float]:
    """At the horizons that the model has. A case that it left out there is scored as persistence."""
    cases = cases[cases.horizon_min.isin(cases.horizon_min[cases.p50.notna()])]
    given = cases[["persistence", "chronos2_p50"]].assign(p50=cases.p50.fillna(cases.persistence))
    errors = given.sub(cases.actual, axis=0).abs()
    mae = errors.groupby([cases.horizon_min, cases.house, cases.quantity]).mean()
    over_persistence = np.log(mae.p50 / mae.persistence)
    banded = cases.dropna(subset="p10")
    return {
        **np.exp(over_persistence.groupby("horizon_min").mean()),
        "all": np.exp(over_persistence.mean()),
        "chronos": np.exp(np.log(mae.p50 / mae.chronos2_p50).mean()),
        "covered": 100 * banded.actual.between(banded.p10, banded.p90).mean(),
        "unanswered": 100 * cases.p50.isna().mean(),
    }


def print_table(rows: dict[str, dict[str, float]]) -> None:
    columns = {
        **{
            minutes: (f"{minutes} min" if minutes < 60 else f"{minutes // 60} h", ".2f")
            for minutes in TASK.horizons_min
        },
        "all": ("All", ".2f"),
        "chronos": ("All / Chronos-2", ".2f"),
        "covered": ("In the band, %", ".0f"),
        "parameters": ("Parameters", ",.0f"),
        "cpu_s": ("Training, s", ".0f"),
    }
    print("| Model |", " | ".join(title for title, _ in columns.values()), "|")
    print("|---" * (1 + len(columns)) + "|")
    for label, row in rows.items():
        cells = (format(row[key], form) if row.get(key, 0) > 0 else "" for key, (_, form) in columns.items())
        print(f"| {label} |", " | ".join(cells), "|")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=STEPS)
    parser.add_argument("--only", default="", help="the rows whose label matches this regular expression")
    options = parser.parse_args()
    house_files()  # exits where they are missing
    torch.set_num_threads(1)
    cases = pd.read_csv(DATA / "forecast-cases.csv.gz", parse_dates=["origin"])

    chronos = {name: cases[f"chronos2_{name}"] for name in ("p10", "p50", "p90")}
    rows = {"Chronos-2": figures(cases.assign(**chronos))}
    for label, description in ROWS.items():
        if re.search(options.only, label):
            by_site = [kept_answer(description, site, cases, options.steps) for site in SITES]
            rows[label] = figures(cases.merge(pd.concat(by_site), on=CASE, how="left", validate="1:1"))
            rows[label]["parameters"] = max(site.parameters.max() for site in by_site)
            rows[label]["cpu_s"] = round(np.mean([site.cpu_s.max() for site in by_site]))

    print(f"MAE over persistence's. Each network: at most {options.steps:,} steps of {BATCH_SIZE} origins.")
    print_table(rows)
    verdicts = [at_most("Cases left out by any row", max(row["unanswered"] for row in rows.values()), 2, "%")]
    verdicts += [
        at_most(label, row["all"], 1, "of persistence") for label, row in rows.items() if "improved" in label
    ]
    return int(not all(verdicts))


if __name__ == "__main__":
    sys.exit(main())
