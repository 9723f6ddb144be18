"""The default estimate: a Kalman filter over the terms of a regression for the logarithm of NH3.

It starts from what physics expects, so a day of labels need only find the level. More labels move the
slopes and the daily rhythm. `docs/ammonia.md` explains each constant.
"""

import math

import numpy as np

from barncast.ammonia.cues import EXCESS
from barncast.arrays import Floats, Ints, Record, Records, kernel
from barncast.farms.calibration import CUES, TERMS
from barncast.stream.block import Quality
from barncast.stream.state import blank_row
from barncast.times import DAY_MS, HOUR_MS, NEVER

LEAST_LABELS, LEAST_HOURS = 10, 6
EXPIRY_DAYS = 90

# Each term's expected value, its standard deviation, and the days over which it forgets what it learnt.
_EXPECTED, _SPREAD, _MEMORY_DAYS = np.array(
    [
        (0, 5, math.inf),  # the level at the last label's cues
        (0, 0.06, 0.5),  # today's departure from it, as after mucking out
        (0, 0.05, 0.1),  # this hour's
        (0.25, 0.1, 30),  # then the slope on each cue: excess CO2
        (0.5, 0.1, 30),  # recent excess CO2
        (0.015, 0.005, 30),  # temperature
        (-0.25, 0.2, 30),  # activity
        (1 / 3, 0.25, 30),  # weight
        *[(0, 0.03, 30)] * 2,  # a wave of 24 hours
        *[(0, 0.02, 30)] * 2,  # and one of 12
    ]
).T.copy()
_LEVEL, _SLOPES, _WAVES = 0, 3, 3 + CUES
_DRIFT_PER_DAY = 0.04**2
_LEAST_NOISE = 0.03**2
_NOISE_MEMORY = 50
"""In labels."""
_OUTLIER = 2.0
"""A label that is more standard deviations off than this counts for less."""
_STEP_HOURS = 6
"""Outliers on one side for so long mean that the level has stepped. For less, the probe may be in a van."""
Z80 = 1.2816
_HIGHEST = math.log(5000)

CALIBRATION = blank_row(
    species=0,
    made_ms=NEVER,
    labelled_ms=NEVER,
    labels=0,
    hours=0,
    noise=_LEAST_NOISE,
    astray_hours=0,  # of the latest run of outliers; negative if they were too low
    cues=np.full(CUES, np.nan),
    terms=_EXPECTED,
    covariance=np.diag(_SPREAD**2),
)
"""As `barncast.farms.calibration.Calibration`, which leaves out `astray_hours`."""

ESTIMATE = np.dtype(
    [(field, "f8") for field in ("ppm", "low_ppm", "high_ppm", "age_days")] + [("reason", "i8")]
)
"""The median and the 80 % interval. They are NaN if there is a reason, which is a `Quality`."""

_UNCALIBRATED, _FEW_LABELS, _DEAD_PROBE, _OTHER_SPECIES, _EXPIRED, _NO_CO2, _LITTLE_CO2, _EMPTY_HOUSE = map(
    int,
    (
        Quality.UNCALIBRATED,
        Quality.FEW_LABELS,
        Quality.DEAD_PROBE,
        Quality.OTHER_SPECIES,
        Quality.EXPIRED,
        Quality.NO_CO2,
        Quality.LITTLE_CO2,
        Quality.EMPTY_HOUSE,
    ),
)


def estimate_house(observations: Records, calibration: Records = CALIBRATION) -> tuple[Records, Records]:
    """For one house: an `ESTIMATE` for each observation, and the calibration after the last."""
    calibrations = calibration.reshape(1).copy()
    estimates, _ = estimate(observations, np.zeros(len(observations), np.int64), calibrations)
    return estimates, calibrations.reshape(())


@kernel
def estimate(observations: Records, slots: Ints, calibrations: Records) -> tuple[Records, Ints]:
    """An `ESTIMATE` for each observation, made before its label is learnt; and the slots that have learnt."""
    estimates, learnt, count = np.empty(len(observations), ESTIMATE), np.empty(len(slots), np.int64), 0
    loads, kept, gain = np.empty(TERMS), np.empty(TERMS), np.empty(TERMS)
    for index, seen in enumerate(observations):
        known, result = calibrations[slots[index]], estimates[index]
        result.reason = _reason(seen, known)
        result.ppm = result.low_ppm = result.high_ppm = result.age_days = np.nan
        if not result.reason:
            result.age_days = _age_days(seen, known)
            _load(seen, known, loads)
            mean, variance = _predict(known, loads, result.age_days, kept)
            reach = Z80 * math.sqrt(max(variance, 0) + known.noise)
            result.ppm = math.exp(min(mean, _HIGHEST))
            result.low_ppm = math.exp(min(mean - reach, _HIGHEST))
            result.high_ppm = math.exp(min(mean + reach, _HIGHEST))
        if seen.label_ppm > 0 and seen.time_ms > known.labelled_ms:
            if _is_other_species(seen, known) or _age_days(seen, known) > EXPIRY_DAYS:
                _start(seen, known)
            _advance(seen, known, loads, kept)
            _learn(seen, known, loads, gain)
            learnt[count], count = slots[index], count + 1
    return estimates, learnt[:count]


@kernel
def _reason(seen: Record, known: Record) -> int:
    if seen.is_empty:
        return _EMPTY_HOUSE
    if np.isnan(seen.excess_co2_ppm):
        return _NO_CO2
    if known.labels < LEAST_LABELS or known.hours < LEAST_HOURS:
        return _DEAD_PROBE if seen.probe_was_dead else _FEW_LABELS if known.labels else _UNCALIBRATED
    if _is_other_species(seen, known):
        return _OTHER_SPECIES
    if _age_days(seen, known) > EXPIRY_DAYS:
        return _EXPIRED
    return _LITTLE_CO2 if np.isnan(seen.cues[EXCESS]) else 0


@kernel
def _is_other_species(seen: Record, known: Record) -> bool:
    return seen.species != known.species and seen.species != 0 and known.species != 0


@kernel
def _age_days(seen: Record, known: Record) -> float:
    """A replay may use a calibration for the time before it."""
    return abs(seen.time_ms - known.labelled_ms) / DAY_MS


@kernel
def _load(seen: Record, known: Record, loads: Floats) -> None:
    """What each term is multiplied by. A missing cue counts as unchanged since the last label."""
    for term in range(_SLOPES):
        loads[term] = 1.0
    for cue in range(CUES):
        change = seen.cues[cue] - known.cues[cue]
        loads[_SLOPES + cue] = 0.0 if np.isnan(change) else change
    angle = 2 * math.pi * (seen.time_ms % DAY_MS) / DAY_MS
    loads[_WAVES], loads[_WAVES + 1] = math.sin(angle), math.cos(angle)
    loads[_WAVES + 2], loads[_WAVES + 3] = math.sin(2 * angle), math.cos(2 * angle)


@kernel
def _predict(known: Record, loads: Floats, days: float, kept: Floats) -> tuple[float, float]:
    """The mean and variance of the logarithm, so many days after the last label."""
    mean, variance = 0.0, _DRIFT_PER_DAY * days
    for term in range(TERMS):
        kept[term] = math.exp(-days / _MEMORY_DAYS[term])
        mean += loads[term] * (_EXPECTED[term] + kept[term] * (known.terms[term] - _EXPECTED[term]))
        variance += (loads[term] * _SPREAD[term]) ** 2 * (1 - kept[term] ** 2)
    for row in range(TERMS):
        for column in range(TERMS):
            variance += loads[row] * kept[row] * known.covariance[row, column] * kept[column] * loads[column]
    return mean, variance


@kernel
def _start(seen: Record, known: Record) -> None:
    known.labels, known.hours, known.noise, known.labelled_ms = 0, 0, _LEAST_NOISE, seen.time_ms
    known.cues[:], known.covariance[:], known.astray_hours = np.nan, 0.0, 0
    for term in range(TERMS):
        known.terms[term], known.covariance[term, term] = _EXPECTED[term], _SPREAD[term] ** 2
    known.terms[_LEVEL] = math.log(seen.label_ppm)


@kernel
def _advance(seen: Record, known: Record, loads: Floats, kept: Floats) -> None:
    """Brings the terms to this label's time, and makes the level that at its cues."""
    days, terms, covariance = _age_days(seen, known), known.terms, known.covariance
    for term in range(TERMS):
        kept[term] = math.exp(-days / _MEMORY_DAYS[term])
        terms[term] = _EXPECTED[term] + kept[term] * (terms[term] - _EXPECTED[term])
    for row in range(TERMS):
        for column in range(TERMS):
            covariance[row, column] *= kept[row] * kept[column]
        covariance[row, row] += _SPREAD[row] ** 2 * (1 - kept[row] ** 2)
    covariance[_LEVEL, _LEVEL] += _DRIFT_PER_DAY * days

    _load(seen, known, loads)
    for cue in range(CUES):
        slope = _SLOPES + cue
        terms[_LEVEL] += loads[slope] * terms[slope]
        for other in range(TERMS):
            covariance[_LEVEL, other] += loads[slope] * covariance[slope, other]
        for other in range(TERMS):
            covariance[other, _LEVEL] += loads[slope] * covariance[other, slope]
        loads[slope] = 0.0
        if not np.isnan(seen.cues[cue]):
            known.cues[cue] = seen.cues[cue]


@kernel
def _learn(seen: Record, known: Record, loads: Floats, gain: Floats) -> None:
    terms, covariance = known.terms, known.covariance
    miss, variance = math.log(seen.label_ppm), known.noise
    for row in range(TERMS):
        gain[row] = 0.0
        for column in range(TERMS):
            gain[row] += covariance[row, column] * loads[column]
        miss -= loads[row] * terms[row]
        variance += loads[row] * gain[row]

    is_new_hour = not known.labels or seen.time_ms // HOUR_MS != known.labelled_ms // HOUR_MS
    known.labels, known.hours, known.labelled_ms = known.labels + 1, known.hours + is_new_hour, seen.time_ms
    known.species = seen.species or known.species
    surprise = miss**2 / variance
    side = (1 if miss > 0 else -1) if surprise > _OUTLIER**2 else 0
    runs_on = known.astray_hours * side > 0
    known.astray_hours = known.astray_hours + side * is_new_hour if runs_on else side
    if not runs_on:  # a noisy probe misses to either side, and its labels then count for less
        step = (min(surprise, 9) - 1) / min(known.labels + LEAST_LABELS, _NOISE_MEMORY)
        known.noise = min(max(known.noise + step * min(variance, 3 * known.noise), _LEAST_NOISE), 1)
    if runs_on and abs(known.astray_hours) >= min(_STEP_HOURS, known.hours / 2):
        # The level takes the miss, or the slopes would be bent to explain it.
        covariance[_LEVEL, _LEVEL] += miss**2
        gain[_LEVEL] += miss**2
        variance, known.astray_hours = variance + miss**2, 0
    else:
        variance *= max(1, surprise / _OUTLIER**2)
    for row in range(TERMS):
        terms[row] += gain[row] * miss / variance
        for column in range(TERMS):
            covariance[row, column] -= gain[row] * gain[column] / variance
