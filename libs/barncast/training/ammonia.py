"""A house's history as the ammonia models take it, and its calibration."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from barncast.ammonia.balance import LEAST_EXCESS_PPM
from barncast.ammonia.cues import EXCESS
from barncast.ammonia.estimator import LEAST_HOURS, LEAST_LABELS, Z80, estimate_house
from barncast.arrays import Bools, Records
from barncast.derive.ammonia import Ammonia
from barncast.errors import InputError
from barncast.quantities import CODE
from barncast.stream.block import Block
from barncast.stream.names import OUTDOORS, Path
from barncast.times import DAY_MS, HOUR_MS
from barncast.training.dataset import Dataset

_PAPERS_INPUTS = (
    *("temperature_c", "humidity_pct", "co2_ppm", "ventilation_m3h"),
    *("manure_temperature_c", "manure_ph", "manure_ec_mscm"),
)
_OUTLOOK_DAYS = (1, 5, 30, 60)
_HELD_BACK_SHARE, _MOST_HELD_BACK_MS = 0.25, 5 * DAY_MS
_MOST_DEAD = 0.2


@dataclass(frozen=True)
class HouseHistory:
    observations: Records
    """An `OBSERVATION` for each window."""
    table: pd.DataFrame
    """The same windows, as `barncast.ammonia.transfer` takes them."""
    animals: Records
    """The head count in each."""

    @property
    def had_probe(self) -> bool:
        return bool(_probed(self.observations).any())

    @property
    def dead_probe(self) -> str | None:
        """What shows that the probe is dead, if anything does."""
        return _dead_probe(self.observations)


def house_histories(dataset: Dataset) -> dict[Path, HouseHistory]:
    """By farm and house, in the order of their names."""
    part, parts = Ammonia(dataset.names), []
    for item in dataset.log:
        if not isinstance(item, Block):
            part.change(item)
        elif len(item.frames):
            rows = np.column_stack(part.house_values(item, *(CODE[name] for name in _PAPERS_INPUTS)))
            inputs = np.where(np.isnan(rows["measured"]), rows["value"], rows["measured"])
            parts.append((part.observe(item), inputs, item.frames))
    if not parts:
        return {}
    seen, inputs, frames = (np.concatenate(column) for column in zip(*parts, strict=True))
    table = pd.DataFrame(inputs, pd.to_datetime(seen["time_ms"], unit="ms", utc=True), list(_PAPERS_INPUTS))
    # Without a species there is no growth curve, and the latest weighing must do.
    table["weight_kg"] = np.where(np.isnan(seen["weight_kg"]), frames["weight_kg"], seen["weight_kg"])
    table["nh3_ppm"] = np.where(seen["is_empty"], np.nan, seen["nh3_ppm"])
    order = np.argsort(seen["house"], kind="stable")
    houses, starts = np.unique(seen["house"][order], return_index=True)
    windows = dict(
        zip((dataset.names.paths[house] for house in houses), np.split(order, starts[1:]), strict=True)
    )
    return {
        path: HouseHistory(seen[own], table.iloc[own], frames["animals"][own])
        for path, own in sorted(windows.items())
        if path[1] != OUTDOORS
    }


class Expected(NamedTuple):
    days: int
    rmse_ppm: float
    low_pct: float
    """The 80 % interval, as a departure from the estimate."""
    high_pct: float


class Trial(NamedTuple):
    """How a calibration that had not seen the last labels did on them."""

    hours: float
    rmse_ppm: float
    covered_pct: float


@dataclass(frozen=True)
class Calibrated:
    row: Records
    """A `CALIBRATION`."""
    first_ms: int
    mean_ppm: float
    """Over the last day of labels."""
    outlook: list[Expected]
    trial: Trial | None


def calibrate(history: HouseHistory, from_ms: int = 0) -> Calibrated:
    """What the derive stage would learn from the labels since then. Too little is an InputError."""
    seen = history.observations[history.observations["time_ms"] > from_ms]
    _, row = estimate_house(seen)
    if row["labels"] < LEAST_LABELS or row["hours"] < LEAST_HOURS:
        raise InputError(_refusal(seen, row))
    labelled = seen[seen["label_ppm"] > 0]
    last_day = labelled[labelled["time_ms"] > row["labelled_ms"] - DAY_MS]
    outlook = [_expected(last_day, row, days) for days in _OUTLOOK_DAYS]
    labelled = labelled[-row["labels"] :]  # those before a change of species or an expiry no longer count
    return Calibrated(row, labelled["time_ms"][0], last_day["label_ppm"].mean(), outlook, _trial(labelled))


def _probed(seen: Records) -> Bools:
    return seen["probe_is_dead"] | ~np.isnan(seen["nh3_ppm"])


def _dead_probe(seen: Records) -> str | None:
    seen = seen[_probed(seen) & ~seen["is_empty"]]
    readings, dead = seen["nh3_ppm"][~np.isnan(seen["nh3_ppm"])], seen["probe_is_dead"]
    if len(readings) >= LEAST_LABELS and np.ptp(readings) == 0:
        return f"the ammonia probe looks dead: it always reads {readings[0]:g}"
    if dead.sum() > _MOST_DEAD * len(seen):
        return f"the ammonia probe looks dead: it reads 0 or is faulty {100 * dead.mean():.0f} % of the time"
    return None


def _refusal(seen: Records, row: Records) -> str:
    if not (probed := _probed(seen)).any():
        return "there is no reading of ammonia (nh3_ppm)"
    causes = [cause] if (cause := _dead_probe(seen)) else []
    if seen["is_empty"][probed].all():
        causes.append("the house was empty while the probe hung there")
    elif np.isnan(seen["excess_co2_ppm"][probed]).all():
        causes.append("there is no CO2 (co2_ppm) beside the ammonia, and the estimate rests on it")
    elif np.isnan(seen["cues"][probed, EXCESS]).all():
        causes.append(f"the CO2 is never {LEAST_EXCESS_PPM} ppm above the outdoor level")
    few = (
        f"too few labels: {row['labels']} usable in {row['hours']} different hours, "
        f"and it takes {LEAST_LABELS} in {LEAST_HOURS}. Leave the probe in for a day"
    )
    return "; and ".join(causes) or few + ", and check it: it read 0 at times" * bool(
        seen["probe_is_dead"].any()
    )


def _expected(last_day: Records, row: Records, days: int) -> Expected:
    """By the estimator's own variance, on a day like the last."""
    later = last_day.copy()
    later["time_ms"] += days * DAY_MS
    later["label_ppm"] = np.nan
    estimates, _ = estimate_house(later, row)
    reach = np.log(estimates["ppm"] / estimates["low_ppm"])
    rmse_ppm = np.sqrt(np.mean((estimates["ppm"] * reach / Z80) ** 2))
    return Expected(days, rmse_ppm, 100 * np.expm1(-reach.mean()), 100 * np.expm1(reach.mean()))


def _trial(labelled: Records) -> Trial | None:
    times_ms = labelled["time_ms"]
    cut_ms = max(times_ms[int(len(times_ms) * (1 - _HELD_BACK_SHARE))], times_ms[-1] - _MOST_HELD_BACK_MS)
    blind, held_back = labelled.copy(), times_ms >= cut_ms
    blind["label_ppm"][held_back] = np.nan
    estimates, truth = estimate_house(blind)[0][held_back], labelled["label_ppm"][held_back]
    if estimates["reason"].any():
        return None
    covered = (estimates["low_ppm"] <= truth) & (truth <= estimates["high_ppm"])
    rmse_ppm = np.sqrt(np.mean((estimates["ppm"] - truth) ** 2))
    return Trial((times_ms[-1] - times_ms[~held_back][-1]) / HOUR_MS, rmse_ppm, 100 * covered.mean())
