"""The air quality index: the command's speed, and the next day's forecast on a split in time.

`aqi.py speed` runs the first alone. `aqi.py FILE...` runs the second on other files like Beijing's.
"""

import io
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from barncast.air.next_day.inputs import DAILY
from barncast.air.next_day.methods import METHODS
from barncast.air.standards import STANDARDS
from barncast.readings.mapping import Mapping
from barncast.readings.stations.rating import Rating
from barncast.training.kind import Run
from barncast.training.next_day.cases import Hourly, cases_of
from barncast.training.next_day.kinds import NextDaySettings
from barncast.training.next_day.paper import importances, prepared
from barncast.training.next_day.trainer import band_of, contest, errors, fit, forecasts_of, misses, table
from barncast.training.train import changed
from barncast.training.tuning.searchers import SEARCHERS, Plan
from barncast.training.tuning.space import space_of
from barncast.training.tuning.study import Tuner
from rigs.goals import at_most

AIR = Path(__file__).parents[2] / "shared/data/air"
ROWS, SEEDS, PLAN = 10**6, (0, 1, 2), Plan(trials=22)


def cpu_s(*command):
    def spent():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before = spent()
    subprocess.run(
        [sys.executable, *command], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True
    )
    return spent() - before


def own_cpu_s(function, *arguments):
    started = time.process_time()
    function(*arguments)
    return time.process_time() - started


def speed(folder):
    """Whole processes are compared, so each side pays for its imports."""
    random, path, met = np.random.default_rng(0), folder / "air.csv", True
    scales = {"PM2.5": 30, "PM10": 50, "SO2": 9, "NO2": 20, "CO": 0.5, "O3": 0.02}
    pollutants = {
        title: random.gamma(2, scale, ROWS).round(1 if scale > 0.1 else 3) for title, scale in scales.items()
    }
    hours = (np.datetime64("2015-01-01T00:00") + np.arange(ROWS) // 20 * 60).astype(str)
    keys = {"time": hours, "station": np.strings.add("station ", (np.arange(ROWS) % 20).astype(str))}
    for what, columns in (("six pollutants", pollutants), ("with time and station", keys | pollutants)):
        pd.DataFrame(columns).to_csv(path, index=False)
        floor = min(cpu_s("-c", f"import pandas; pandas.read_csv({str(path)!r})") for _ in range(2))
        reading = own_cpu_s(pd.read_csv, path)
        print(f"\n{ROWS:,} rows, {what}: pandas takes {floor:.2f} CPU s, {reading:.2f} without starting")
        for standard in STANDARDS[::2]:
            command = "-m", "barncast_services", "aqi", path, "--standard", standard, "--period", "hour"
            taken = min(cpu_s(*command) for _ in range(2))
            alone = own_cpu_s(Rating(standard, "hour", Mapping()).write, path, io.BytesIO())
            met &= at_most(
                f"{standard}, {taken:.2f} s, {alone:.2f} without", taken / floor, 3, "times pandas"
            )
    return met


def station(path):
    """Only what barncast's stream carries, so no wind direction and no rain."""
    rows = pd.read_csv(path)
    hours = pd.to_datetime(rows[["year", "month", "day", "hour"]]).to_numpy("M8[h]").astype(np.int64)
    saturation, vapour = (np.exp(17.62 * rows[one] / (243.12 + rows[one])) for one in ("TEMP", "DEWP"))
    measured = rows[["PM2.5", "PM10", "SO2", "NO2", "CO", "O3", "TEMP"]]
    return Hourly(
        hours, np.column_stack([measured, 100 * vapour / saturation, 100 * rows["PRES"], rows["WSPM"]])
    )


def searches(past, test, settings):
    """Each search sees only `past`. Its best settings then learn from all of that, and meet `test` once."""
    from barncast.training.next_day.network import fit_network

    earlier, held_back = past.split()
    short, whole = prepared(earlier, settings.variables), prepared(past, settings.variables)

    def scored(data, cases, values, seed):
        return errors(forecasts_of(fit_network(data, changed(settings, values), seed), cases), cases.aqi)

    found = {method: [] for method in SEARCHERS}
    for seed in SEEDS:
        tuner = Tuner(
            lambda values, seed=seed: scored(short, held_back, values, seed).mae, space_of(settings), PLAN
        )
        for method, rows in found.items():
            best = min(tuner.search(method, seed), key=lambda trial: trial.loss)
            rows.append([*scored(whole, test, best.values, seed), best.loss])
    for method, rows in found.items():
        *mean, in_search = np.mean(rows, axis=0)
        print(
            "{:<26}{:7.1f}{:7.1f}{:7.2f}{:7.2f}".format(f"cnn-lstm, {method}", *mean),
            f"  MAE by seed {', '.join(f'{row[0]:.1f}' for row in rows)}; {in_search:.1f} in the search",
        )


def next_day(path):
    history, settings = station(path), NextDaySettings()
    cut = int(np.quantile(history.hours, 0.8)) // 24 * 24
    past, test = cases_of([history], "hj633-2012").split(cut)
    ranked = np.argsort(-importances(past.midnights))[: settings.variables]
    print(f"\n{path.name}, HJ 633-2012. By SHAP: {', '.join(DAILY[at] for at in ranked)}")

    forecasts = {
        method: forecasts_of(fitted, test)
        for method, fitted in zip(METHODS, fit(METHODS, past, settings, 0), strict=True)
    }
    for name, without in (("cnn alone", "lstm"), ("lstm alone", "convolution")):
        (fitted,) = fit(["cnn-lstm"], past, changed(settings, {without: False}), 0)
        forecasts[name] = forecasts_of(fitted, test)
    print(*table(forecasts, test.aqi), sep="\n")
    searches(past, test, changed(settings, {"methods": "cnn-lstm"}))

    winner = contest(past, settings, Run()).winner
    served, (low, high) = forecasts[winner], band_of(winner, past, settings, 0)
    missed = misses(served, test.aqi)
    print(f"Training keeps {winner}. Its 80 % band holds {np.mean((missed >= low) & (missed <= high)):.0%}")
    ratio = errors(served, test.aqi).mae / errors(forecasts["persistence"], test.aqi).mae
    return at_most("Next day's MAE", 100 * ratio, 67, "% of persistence's")


def main(arguments):
    sys.stdout.reconfigure(line_buffering=True)
    met = []
    if arguments in ([], ["speed"]):
        with tempfile.TemporaryDirectory() as folder:
            met.append(speed(Path(folder)))
    if arguments != ["speed"]:
        import torch

        torch.set_num_threads(1)
        with threadpool_limits(1):
            met += map(next_day, map(Path, arguments) if arguments else sorted(AIR.glob("beijing-*")))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
