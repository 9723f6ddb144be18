"""Made-up houses of every kind, from which the network learns how a house's climate tends to behave.

Each is a random mix of weather behind a controller, daily routines, upsets, switching cycles and noise, seen
through imperfect sensors. The aim is variety, not one true house. Sizes are roughly in kelvin, and every
duration is in minutes.
"""

from dataclasses import dataclass

import numpy as np

from barncast.arrays import Bools, Floats, kernel
from barncast.forecast.history import DAY

_TICK_MIN = 2.5
"""Two readings to a window."""
_DAYS, _DAY_TICKS = 13, 2 * DAY
_TICKS = np.arange(_DAYS * _DAY_TICKS)
WINDOWS = _DAYS * DAY


@dataclass(frozen=True)
class MadeUpHouse:
    levels: Floats
    """By series and window. The two series are each other's partners."""
    last_readings: Floats
    outdoor: Floats


def made_up_house(random: np.random.Generator) -> MadeUpHouse:
    return _Maker(random).house()


class _Maker:
    def __init__(self, random: np.random.Generator) -> None:
        self._random = random
        clock = 2 * np.pi * (_TICKS / _DAY_TICKS + random.random())
        self._sun = np.maximum(np.cos(clock) + random.uniform(-0.3, 0.4), 0)
        self._weather = self._outdoor_temperature()
        threshold = random.normal(0, 3) + 2 * self._wander(5000)
        self._is_warm = _logistic((self._weather - threshold) / self._scale(0.3, 2))
        self._series = self._behind_a_controller()
        self._opposed_share, self._roughness = random.uniform(0.3, 1), self._scale(0.4, 1.5)

    def house(self) -> MadeUpHouse:
        self._add_routines()
        self._add_upsets()
        self._add_cycles()
        self._add_noise()
        random = self._random
        readings = np.array([self._sensed(series) for series in self._series])
        first, last = readings[:, ::2], readings[:, 1::2].copy()
        levels = np.where(self._windows_with_two_readings(), (first + last) / 2, last)
        noise = self._wander(self._scale(4, 30)) * self._scale(0.03, 0.3) * (0.5 + self._sun)
        outdoor = (_lagged(self._weather, self._scale(1, 20)) + noise)[1::2]
        if random.random() < 0.5:
            outdoor[:] = np.nan
        for start in random.integers(WINDOWS, size=random.poisson(1)):
            gap = slice(start, start + int(self._scale(12, 600)))
            levels[:, gap] = last[:, gap] = outdoor[gap] = np.nan
        return MadeUpHouse(levels, last, outdoor)

    def _outdoor_temperature(self) -> Floats:
        random = self._random
        sky = random.uniform(0, 2) + random.uniform(0.7, 2) * self._wander(self._scale(600, 3000))
        sunshine = self._sun * _logistic(sky + 0.5 * self._wander(60)) * (1 + 0.3 * self._wander(15))
        weather = _lagged(sunshine * self._scale(4, 20), self._scale(60, 240))
        weather += _lagged(self._wander(self._scale(1500, 6000)), 240) * self._scale(1.5, 4)
        weather += _lagged(self._wander(180) * self._mood(400, 0.5), 30) * self._scale(0.2, 0.8)
        return weather - weather.mean()

    def _behind_a_controller(self) -> list[Floats]:
        """Temperature holds near its set point until the fans run out; humidity goes the other way."""
        random, weather, days = self._random, self._weather, _TICKS / _DAY_TICKS
        excess = weather - random.normal(-1, 3) - random.normal(0, 0.3) * (days - _DAYS / 2)
        softness, leak = self._scale(0.3, 2), self._scale(0.03, 0.6)
        indoors = leak * weather + random.uniform(0, 1 - leak) * softness * _ramp(excess / softness)
        if random.random() < 0.25:  # cooling pads
            indoors -= random.uniform(0.3, 0.9) * _ramp(indoors - random.uniform(0.3, 0.8) * indoors.max())
        indoors = _lagged(indoors, self._scale(5, 90)) + random.normal(0, 0.15) * days
        moisture = _lagged(self._wander(self._scale(600, 3000)), 120) * self._scale(0.07, 2)
        drying = random.uniform(0.2, 1) * indoors + random.uniform(0, 0.3) * _lagged(
            weather, self._scale(5, 60)
        )
        return [indoors, moisture - drying]

    def _add_routines(self) -> None:
        """Lights, feeding and inspections, at about the same time each day."""
        random, days = self._random, np.arange(-1, _DAYS)
        for _ in range(random.integers(5)):
            lateness = random.normal(0, self._scale(1, 60) / _TICK_MIN, len(days))
            starts = (days + random.random()) * _DAY_TICKS + lateness
            lengths = self._scale(10, 700) * random.lognormal(0, 0.2, len(days))
            self._add(
                _pulses(starts, lengths, random.normal(0, 0.6) * random.normal(1, 0.4, len(days))), 3, 40
            )

    def _add_upsets(self) -> None:
        """Open doors and fan stages, and now and then a new set point."""
        random = self._random
        for _ in range(2):
            count, chances = random.poisson(_DAYS * self._scale(0.2, 6)), self._activity().cumsum()
            starts = chances.searchsorted(random.uniform(0, chances[-1], count)).astype(float)
            sizes = self._scale(0.15, 1) * (random.standard_t(3, count) + random.normal())
            self._add(_pulses(starts, self._scale(8, 200) * random.lognormal(0, 1, count), sizes), 3, 40)
        count = random.poisson(self._scale(0.5, 8))
        starts, lengths = random.uniform(0, len(_TICKS), count), random.lognormal(7.5, 1.2, count)
        self._add(_pulses(starts, lengths, random.standard_t(3, count) * self._scale(0.3, 1.5)), 5, 90)

    def _add_cycles(self) -> None:
        """Heaters and timer fans that switch on and off, and control loops that ring."""
        random = self._random
        for _ in range(random.choice(3, p=[0.35, 0.45, 0.2])):
            drift = self._mood(600, self._scale(0.01, 0.4)) * self._mood(15, self._scale(0.02, 0.5))
            pace, duty = _TICK_MIN / self._scale(7, 120) * drift, random.uniform(0.15, 0.85)
            part, whole = np.modf(pace.cumsum())
            is_on = np.diff(whole * duty + np.minimum(part, duty), prepend=0) / pace
            at_times = _logistic(4 * self._wander(self._scale(200, 2000)))
            strength = self._activity() if random.random() < 0.5 else at_times
            self._add((is_on - duty) * strength * self._scale(0.2, 2.5), 2, 20)
        for _ in range(random.integers(3)):
            kept, angle = np.exp(-_TICK_MIN / self._scale(4, 60)), 2 * np.pi * _TICK_MIN / self._scale(8, 150)
            kicks = random.standard_normal(len(_TICKS)) * self._mood(20, random.uniform(0, 0.8))
            ringing = _recurrence(kicks, 2 * kept * np.cos(angle), -(kept**2))
            self._add(ringing / ringing.std() * self._activity() * self._scale(0.03, 0.3), 0.5, 4)

    def _add_noise(self) -> None:
        activity = self._activity()
        self._add(self._wander(self._scale(5, 40)) * activity * self._scale(0.03, 0.4), 1, 12)
        self._add(self._wander(self._scale(40, 400)) * activity * self._scale(0.05, 0.6), 2, 25)

    def _add(self, cause: Floats, least_lag: float, most_lag: float) -> None:
        """One cause moves both series, each at its own pace."""
        random, lag = self._random, self._scale(least_lag, most_lag)
        if random.random() < 0.3:
            cause = _lagged(cause, self._scale(2, 15))
        if random.random() < 0.25:  # the controller works against it
            cause = cause - random.uniform(0.3, 1) * _lagged(cause, self._scale(15, 200))
        for series, sign in zip(
            self._series, (1, -1 if random.random() < self._opposed_share else 1), strict=True
        ):
            if random.random() < 0.85:
                size = sign * self._roughness * self._scale(0.4, 1.6)
                series += size * _lagged(cause, lag * self._scale(0.5, 2))

    def _sensed(self, series: Floats) -> Floats:
        random = self._random
        noise = random.standard_normal(len(_TICKS)) * self._activity() ** random.random()
        series = series + noise * self._scale(0.005, 0.15)
        series += self._wander(self._scale(20, 600)) * self._scale(0.02, 0.3)
        resolution = self._scale(0.04, 0.4)
        return np.round(series / resolution) * resolution if random.random() < 0.7 else series

    def _windows_with_two_readings(self) -> Bools:
        """A sensor that reads every three minutes has two in most windows."""
        return np.arange(WINDOWS) % 3 < self._random.choice([0, 2, 3], p=[0.5, 0.3, 0.2])

    def _activity(self) -> Floats:
        """A factor around 1, which may follow the sun or the outdoor temperature."""
        mood, kind = self._mood(self._scale(100, 1500), self._random.uniform(0.2, 0.7)), self._random.random()
        if kind < 0.3:
            return mood
        if kind < 0.6:
            return mood * (0.3 + self._sun * self._scale(0.5, 2))
        return mood * (0.2 + (self._is_warm if kind < 0.75 else 1 - self._is_warm))

    def _mood(self, memory: float, strength: float) -> Floats:
        return np.exp(strength * self._wander(memory))

    def _wander(self, memory: float) -> Floats:
        """An Ornstein-Uhlenbeck process of unit variance. A slow one is drawn coarsely."""
        stride = max(1, int(memory / _TICK_MIN / 12))
        kept = np.exp(-_TICK_MIN * stride / memory)
        kicks = self._random.standard_normal(len(_TICKS) // stride + 2)
        kicks[1:] *= np.sqrt(1 - kept**2)
        coarse = _recurrence(kicks, kept, 0.0)
        return coarse[: len(_TICKS)] if stride == 1 else _stretched(coarse, stride, len(_TICKS))

    def _scale(self, least: float, most: float) -> float:
        """Evenly spread over the orders of magnitude."""
        return float(least * (most / least) ** self._random.random())


def _pulses(start_ticks: Floats, lengths: Floats, sizes: Floats) -> Floats:
    edges = np.clip(np.append(start_ticks, start_ticks + lengths / _TICK_MIN + 1), 0, len(_TICKS))
    return np.bincount(edges.astype(int), np.append(sizes, -sizes), len(_TICKS) + 1).cumsum(dtype=float)[:-1]


def _lagged(series: Floats, lag: float) -> Floats:
    kept = np.exp(-_TICK_MIN / lag)
    return _recurrence((series - series[0]) * (1 - kept), kept, 0.0) + series[0]


def _logistic(values: Floats) -> Floats:
    return (1 + np.tanh(values / 2)) / 2


def _ramp(values: Floats) -> Floats:
    return np.logaddexp(0, values)


@kernel
def _recurrence(kicks: Floats, of_last: float, of_last_but_one: float) -> Floats:
    series, last, last_but_one = np.empty_like(kicks), 0.0, 0.0
    for tick in range(len(kicks)):
        last, last_but_one = kicks[tick] + of_last_but_one * last_but_one + of_last * last, last
        series[tick] = last
    return series


@kernel
def _stretched(coarse: Floats, stride: int, length: int) -> Floats:
    """Straight lines between the points, several times quicker than `np.interp`."""
    fine = np.empty((len(coarse) - 1, stride))
    for point in range(len(fine)):
        slope = (coarse[point + 1] - coarse[point]) / stride
        for tick in range(stride):
            fine[point, tick] = coarse[point] + slope * tick
    return fine.ravel()[:length]
