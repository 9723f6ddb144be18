"""Replays the measured houses, untrained and trained, and compares the forecasts' errors with Chronos-2's.

Run it with `make bench-forecast`. It takes some minutes, and exits 1 where a figure misses its goal.
"""

import argparse
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from rigs.goals import at_most
from rigs.measured import DATA, SHARED, SITES, barncast, house_files, read_forecasts

UNTRAINED_GOAL, TRAINED_GOAL, HORIZON_GOAL = 1.0, 0.96, 1.02
COVERED_PCT, COVERED_MARGIN = 80, 3


def replayed(site: str, cases: pd.DataFrame, folder: Path, trained: bool) -> pd.DataFrame:
    """The site's forecasts for the cases. Its model learns from every house, up to the site's first case."""
    serving = ()
    if trained:
        until = cases.origin[cases.house.str.startswith(site)].min().isoformat()
        cpu_s = barncast("train", *house_files(), "--until", until, "--out", folder / "models")
        print(f"Training up to {until} took {cpu_s:.0f} CPU seconds", flush=True)
        serving = ("--models", folder / "models")
    barncast("replay", *house_files(site), *serving, "--out", folder)
    forecasts = read_forecasts(folder / "forecasts.csv", "p10", "p50", "p90", "model")
    return cases.merge(forecasts)


def meets_goals(cases: pd.DataFrame, folder: Path, trained: bool) -> bool:
    print(f"\n{'Trained' if trained else 'Untrained'}", flush=True)
    with ThreadPoolExecutor() as pool:
        answers = pd.concat(pool.map(lambda site: replayed(site, cases, folder / site, trained), SITES))
    answers.drop(columns=["actual", "chronos2_p50"]).to_csv(folder / "answers.csv", index=False)
    goal = TRAINED_GOAL if trained else UNTRAINED_GOAL
    scorer = [
        sys.executable,
        SHARED / "tools/score_forecasts.py",
        folder / "answers.csv",
        "--goal",
        str(goal),
    ]
    verdicts = [subprocess.run(scorer).returncode == 0]

    errors = answers[["p50", "chronos2_p50"]].sub(answers.actual, axis=0).abs()
    mae = errors.groupby([answers.horizon_min, answers.house, answers.quantity]).mean()
    by_horizon = np.exp(np.log(mae.p50 / mae.chronos2_p50).groupby("horizon_min").mean())
    inside = answers.actual.between(answers.p10, answers.p90)
    covered = inside.groupby([answers.horizon_min, answers.house, answers.quantity]).mean()
    off_pct = (100 * covered.groupby("horizon_min").mean() - COVERED_PCT).abs().max()
    verdicts.append(at_most("Cases without a forecast", len(cases) - len(answers), 0, "cases"))
    verdicts.append(at_most(f"Coverage furthest from {COVERED_PCT} %", off_pct, COVERED_MARGIN, "points"))
    if trained:
        print(f"A trained model served {(answers.model != 'built-in').mean():.1%} of the cases")
        verdicts.append(at_most("The worst horizon's MAE", by_horizon.max(), HORIZON_GOAL, "of Chronos-2's"))
    return all(verdicts)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=("untrained", "trained"))
    only = parser.parse_args().only
    house_files()
    cases = read_forecasts(DATA / "forecast-cases.csv.gz", "actual", "chronos2_p50")
    with TemporaryDirectory() as folder:
        forms = (False, True) if only is None else (only == "trained",)
        verdicts = [meets_goals(cases, Path(folder), trained) for trained in forms]
    return int(not all(verdicts))


if __name__ == "__main__":
    sys.exit(main())
