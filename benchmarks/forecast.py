"""Replays the measured houses, and compares the forecasts' error and cost with Chronos-2's.

Run it with `make bench-forecast`. It exits 1 where a figure falls short of its goal.
"""

import json
import os
import resource
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared"
DATA = SHARED / "data"
SCORER = SHARED / "tools" / "score_forecasts.py"
BARNCAST = Path(sys.executable).with_name("barncast")

CASES = 19_077
MAE_GOAL = 1.05
CPU_GOAL = 1000
"""How many times cheaper than Chronos-2 a forecast must be."""

ORIGIN = ["house", "quantity", "origin"]
# Idle threads spin, which would count as CPU time.
ONE_THREAD = os.environ | dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def replay(files: list[Path], out: Path) -> float:
    """The user and system CPU seconds of the whole process."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([BARNCAST, "replay", *files, "--out", out], env=ONE_THREAD, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime - before.ru_utime + after.ru_stime - before.ru_stime


def read_forecasts(path: Path, median: str) -> pd.DataFrame:
    """The key of each row that has a median."""
    table = pd.read_csv(path, usecols=[*ORIGIN, "horizon_min", median], engine="pyarrow")
    table["origin"] = pd.to_datetime(table.origin, utc=True).dt.as_unit("s")
    return table.dropna().drop(columns=median)


def chronos_cpu_s() -> float:
    """For one house, quantity and origin, at the batch size that suits Chronos-2 best."""
    command = [sys.executable, Path(__file__).with_name("chronos_cost.py"), DATA]
    result = json.loads(subprocess.run(command, env=ONE_THREAD, check=True, stdout=subprocess.PIPE).stdout)
    for size, cpu_s in result["cpu_s_by_batch_size"].items():
        print(
            f"Chronos-2, batch size {size}: {cpu_s * 1e3:.1f} ms for each of {result['forecasts']} forecasts"
        )
    return min(result["cpu_s_by_batch_size"].values())


def main() -> int:
    houses = sorted((DATA / "houses").glob("*.csv.gz"))
    if not houses:
        sys.exit(f"The measured houses are not in {DATA / 'houses'}.")
    with TemporaryDirectory() as folder:
        out = Path(folder)
        replay([min(houses, key=lambda house: house.stat().st_size)], out / "warm-up")  # compiles the kernels
        replay_cpu_s = replay(houses, out)
        scorer = subprocess.run([sys.executable, SCORER, out / "forecasts.csv", "--goal", str(MAE_GOAL)])
        forecasts = read_forecasts(out / "forecasts.csv", "p50")

    answered = len(read_forecasts(DATA / "forecast-cases.csv.gz", "chronos2_p50").merge(forecasts))
    origins = len(forecasts.drop_duplicates(ORIGIN))
    cpu_s = replay_cpu_s / origins
    print(f"barncast: {cpu_s * 1e6:.1f} µs for each of {origins:,} forecasts ({replay_cpu_s:.1f} s in all)")
    cheaper = chronos_cpu_s() / cpu_s

    verdicts = {
        f"MAE as above (goal: at most {MAE_GOAL} of Chronos-2's)": scorer.returncode == 0,
        f"{answered:,} cases have a forecast (goal: {CASES:,})": answered == CASES,
        f"CPU is 1/{cheaper:,.0f} of Chronos-2's (goal: at most 1/{CPU_GOAL:,})": cheaper >= CPU_GOAL,
    }
    for figure, met in verdicts.items():
        print(f"{'met' if met else 'SHORT':5}  {figure}")
    return int(not all(verdicts.values()))


if __name__ == "__main__":
    sys.exit(main())
