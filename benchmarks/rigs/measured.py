"""Trains on and replays the measured houses with the real commands, and times Chronos-2 beside them."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd

_BENCHMARKS = Path(__file__).resolve().parent.parent
SHARED = _BENCHMARKS.parent.parent / "shared"
DATA = SHARED / "data"

SITES = ("pig", "broiler-a", "broiler-b")
"""Each has a first origin of its own, and so a model of its own."""
ORIGIN = ["house", "quantity", "origin"]
CPU_GOAL = 1000
"""How many times cheaper than Chronos-2 a forecast must be."""

# Idle threads spin, which would count as CPU time.
_ONE_THREAD = os.environ | dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def house_files(prefix: str = "") -> list[Path]:
    if not (files := sorted((DATA / "houses").glob(f"{prefix}*.csv.gz"))):
        sys.exit(f"The measured houses are not in {DATA / 'houses'}.")
    return files


def barncast(*arguments: object) -> float:
    """The user and system CPU seconds of the whole process."""
    command = [sys.executable, "-m", "barncast_services", *map(str, arguments)]
    with subprocess.Popen(command, env=_ONE_THREAD, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"barncast {arguments[0]} failed.")
    return usage.ru_utime + usage.ru_stime


def read_forecasts(path: Path, *columns: str) -> pd.DataFrame:
    table = pd.read_csv(path, usecols=[*ORIGIN, "horizon_min", *columns], engine="pyarrow")
    return table.assign(origin=pd.to_datetime(table.origin, utc=True).dt.as_unit("s"))


def chronos_cpu_s() -> float:
    """For one house, quantity and origin, at the batch size that suits Chronos-2 best."""
    command = [sys.executable, _BENCHMARKS / "chronos_cost.py", DATA]
    result = json.loads(subprocess.run(command, env=_ONE_THREAD, check=True, stdout=subprocess.PIPE).stdout)
    for size, cpu_s in result["cpu_s_by_batch_size"].items():
        print(
            f"Chronos-2, batch size {size}: {cpu_s * 1e3:.1f} ms for each of {result['forecasts']} forecasts"
        )
    return min(result["cpu_s_by_batch_size"].values())
