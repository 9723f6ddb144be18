"""The default ammonia estimate beside the paper's transfer, on weekly folds of two measured pig houses.

The readings go through the real aggregate and filter stages, and the estimator is the derive stage's.
"""

import sys
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

from barncast.ammonia import transfer
from barncast.ammonia.balance import ventilation_m3h
from barncast.ammonia.cues import ACTIVITY, WEIGHT
from barncast.ammonia.estimator import estimate_house
from barncast.farms.config import Farm
from barncast.farms.directory import Directory
from barncast.farms.physiology import PHYSIOLOGY
from barncast.readings.files import FileOptions, read_files
from barncast.stream.names import Names
from barncast.times import DAY_MS, LATEST_MS
from barncast.training.ammonia import house_histories
from barncast.training.dataset import Dataset
from rigs.goals import at_most

HOUSES = Path(__file__).resolve().parents[2] / "shared/data/houses"
PIGS = ("pig-5", "pig-6")
FIRST_CUT_MS = pd.Timestamp("2022-06-01T00:00Z").value // 10**6
TEST_DAYS, LEAST_TEST_ROWS = 5, 120
PAPER = "The paper's transfer, 19 days"


def histories():
    farms = [
        Farm(id=name, timezone="Europe/Copenhagen", house=[{"id": name, "species": "pig"}]) for name in PIGS
    ]
    files, names = [*(HOUSES / f"{name}.csv.gz" for name in PIGS), HOUSES / "pig-stock.csv"], Names()
    contents = read_files(files, names, Directory(farms), FileOptions(), LATEST_MS)
    found = house_histories(Dataset.from_readings(contents.readings, names, contents.changes(farms)))
    return {name: found[name, name] for name in PIGS}


class House:
    def __init__(self, history):
        self.history, self.seen, self.table = (
            history,
            history.observations,
            history.table.dropna(axis=1, how="all"),
        )
        needed = self.table[["nh3_ppm", "co2_ppm", "temperature_c", "ventilation_m3h"]]
        self.scored = needed.notna().all(axis=1).to_numpy() & (history.animals >= 100)

    def within(self, cut_ms, from_days, to_days):
        """The windows whose readings all lie in this span around the cut."""
        days = (self.seen["time_ms"] - cut_ms) / DAY_MS
        return (days > from_days) & (days <= to_days)

    def rows(self, *span):
        return self.scored & self.within(*span)

    def cuts(self):
        for cut_ms in range(FIRST_CUT_MS, self.seen["time_ms"][-1], 7 * DAY_MS):
            counts = [self.rows(cut_ms, *span).sum() for span in ((-19, 0), (-1, 0), (0, TEST_DAYS))]
            if all(np.greater_equal(counts, (500, 10, LEAST_TEST_ROWS))):
                yield cut_ms

    def default(self, cut_ms, label_days, test, without=()):
        """Where the stage withholds a number, the last one is scored, so that no row is left out."""
        span = self.within(cut_ms, -label_days, np.inf) & (
            self.seen["time_ms"] <= self.seen["time_ms"][test][-1]
        )
        seen = self.seen[span]
        seen["label_ppm"][~self.rows(cut_ms, -label_days, 0)[span]] = np.nan
        seen["cues"][:, without] = np.nan
        estimates = pd.DataFrame(estimate_house(seen)[0])[["ppm", "low_ppm", "high_ppm"]]
        return estimates.ffill()[test[span]].to_numpy().T


def fold(house, other, cut_ms):
    """Each method, the rows that it is scored on, and its estimates with any interval."""
    test = house.rows(cut_ms, 0, TEST_DAYS)
    table, day, weeks = (house.table[rows] for rows in (test, *(house.rows(cut_ms, -n, 0) for n in (1, 19))))
    source = transfer.fit(other.table[other.rows(cut_ms, -np.inf, 0)])
    ratio = day["nh3_ppm"].sum() / (day["co2_ppm"] - 420).sum()
    yield "The other house's trees as they are", test, [transfer.predict(source, table)]
    yield "The last day's mean", test, [day["nh3_ppm"].mean()]
    yield "A fixed ratio to excess CO2, 1 day", test, [ratio * (table["co2_ppm"].to_numpy() - 420)]
    yield "This house's trees alone, 19 days", test, [transfer.predict(transfer.fit(weeks), table)]
    yield PAPER, test, [transfer.predict(transfer.fit(weeks, source), table)]
    for days in (1, 3, 7, 19):
        yield f"Default, {days} d of labels", test, house.default(cut_ms, days, test)
    yield "Default, 1 d, no air flow or weight", test, house.default(cut_ms, 1, test, (ACTIVITY, WEIGHT))
    for later in (10, 20, 30, 60):
        if (test := house.rows(cut_ms, later, later + TEST_DAYS)).sum() >= LEAST_TEST_ROWS:
            yield f"Default, 1 d, {later} days later", test, house.default(cut_ms, 1, test)


def summary(folds):
    sums = folds.groupby("method", sort=False)
    by_house = folds.pivot_table("rmse", "method", "house")
    return pd.DataFrame(
        {
            "folds": sums.size(),
            "RMSE, ppm": sums["rmse"].mean(),
            **{name: by_house[name] for name in PIGS},
            "MAPE, %": sums["mape"].mean(),
            "covered, %": 100 * sums["covered"].sum(min_count=1) / sums["rows"].sum(),
        },
        sums.size().index,
    )


def air_flow_ratios(house):
    """For each day, the CO2 balance over the meter."""
    seen, body = house.seen[house.scored], PHYSIOLOGY["pig"]
    heat_kw = house.history.animals[house.scored] * body.heat_w(seen["weight_kg"]) / 1000
    balance = ventilation_m3h(heat_kw, body.heat_fall_per_k, seen["temperature_c"], seen["excess_co2_ppm"])
    days = pd.DataFrame({"balance": balance, "meter": seen["ventilation_m3h"]}).groupby(
        seen["time_ms"] // DAY_MS
    )
    return days["balance"].mean() / days["meter"].mean()


def main():
    houses, folds = {name: House(history) for name, history in histories().items()}, defaultdict(list)
    for name, other in (PIGS, PIGS[::-1]):
        for cut_ms in houses[name].cuts():
            for method, test, (estimate, *band) in fold(houses[name], houses[other], cut_ms):
                truth = houses[name].seen["nh3_ppm"][test]
                scores = {
                    "rmse": np.sqrt(np.mean((estimate - truth) ** 2)),
                    "mape": 100 * np.mean(np.abs(estimate - truth) / truth),
                    "covered": np.sum((band[0] <= truth) & (truth <= band[1])) if band else np.nan,
                }
                if np.isnan(scores["rmse"]):
                    sys.exit(f"{method} gave no estimate in {name} after {cut_ms}")
                for column, value in (scores | {"method": method, "house": name, "rows": len(truth)}).items():
                    folds[column].append(value)
    table = summary(pd.DataFrame(folds))
    print("RMSE and MAPE are means over folds. The constants were chosen on pig-5 alone.")
    print(table.rename_axis(None).to_string(float_format="{:.2f}".format, na_rep="-"))

    low, median, high = pd.concat(map(air_flow_ratios, houses.values())).quantile((0.1, 0.5, 0.9))
    print(
        f"Daily air flow, CO2 balance over meter: median {median:.2f}, 80 % of days {low:.2f} to {high:.2f}"
    )
    seen, started = houses["pig-6"].seen, time.process_time()
    estimate_house(seen)
    print(f"The estimator takes {(time.process_time() - started) / len(seen) * 1e6:.1f} µs of CPU a window.")

    met, rmse = [], table["RMSE, ppm"]
    for days, goal in ((1, 0.85), (19, 0.75)):
        method = f"Default, {days} d of labels"
        met.append(at_most(f"{method}, RMSE", rmse[method] / rmse[PAPER], goal, "of the paper's"))
        covered = table["covered, %"][method]
        met.append(at_most(f"{method}, covers {covered:.1f} %", abs(covered - 80), 5, "points from 80"))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
