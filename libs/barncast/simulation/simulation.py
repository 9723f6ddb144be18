"""Runs the weather, the houses, their controllers and their sensors together."""

from functools import cached_property
from math import ceil

import numpy as np

from barncast.arrays import Ints, Records, kernel
from barncast.farms.config import Farm
from barncast.farms.physiology import OUTDOOR_CO2_PPM
from barncast.simulation.chance import Chance
from barncast.simulation.controller import CONTROLLER, control
from barncast.simulation.estate import Estate
from barncast.simulation.failures import EquipmentFailure, SensorFailure
from barncast.simulation.physics import CLIMATE, COMMANDS, step_house
from barncast.simulation.sensors import Sensors, Truth
from barncast.simulation.settings import Settings
from barncast.simulation.weather import Weather, weather_at
from barncast.stream.block import READING
from barncast.stream.names import Names
from barncast.times import HOUR_MS

_LONGEST_STEP_S = 30
_SETTLING_MS = 3 * HOUR_MS
"""Simulated before the start, so that the first readings show no start-up."""
_HOUSE_STEPS_AT_ONCE = 100_000
"""Bounds the memory of the arrays by time and house."""

_STATE = np.dtype([("climate", CLIMATE), ("commands", COMMANDS), ("controller", CONTROLLER)], align=True)


class Simulation:
    """Every sensor reports at the start, and then once an interval.

    The same settings give the same readings, however the run is cut into calls. A house's readings do not
    depend on how many houses and farms there are. Raises SettingError for a failure in an unknown place.
    """

    def __init__(self, settings: Settings, names: Names) -> None:
        self.settings = settings
        self.time_ms = settings.start_ms
        """All readings before this time have been given."""
        self._estate = estate = Estate(settings)
        self._weather_chance = Chance(settings.seed, estate.farm_ids)
        self._sensors = Sensors(settings, estate)
        self._steps_per_reading = ceil(settings.interval_s / _LONGEST_STEP_S)
        self._equipment_failures = [
            EquipmentFailure(failure, estate)
            for failure in settings.failures
            if not failure.kind.hits_sensors
        ]

        settling_ms = ceil(_SETTLING_MS / settings.interval_ms) * settings.interval_ms
        self._states = self._first_states(settings.start_ms - settling_ms)
        for times_ms in self._reading_times(settings.start_ms - settling_ms, settings.start_ms):
            truth = self._run(times_ms)

        series = [
            (*place, channel.sensor, channel.quantity)
            for channel in self._sensors.read(truth)
            for place in channel.places
        ]
        self._sensor_failures = [
            SensorFailure(failure, estate, series)
            for failure in settings.failures
            if failure.kind.hits_sensors
        ]
        self._series = np.array([names.id(path) for path in series])

    @cached_property
    def farms(self) -> tuple[Farm, ...]:
        """The config of what is simulated, with every batch of the run."""
        return self._estate.farms()

    @property
    def series_count(self) -> int:
        """How many readings an interval gives while no sensor is dead."""
        return len(self._series)

    @property
    def next_reading_ms(self) -> int:
        return self.time_ms + (self.settings.start_ms - self.time_ms) % self.settings.interval_ms

    def advance(self, until_ms: int) -> Records:
        """The `READING`s from `time_ms` to just before `until_ms` or the end of the run, in time order."""
        first_ms = self.next_reading_ms
        self.time_ms = max(self.time_ms, min(until_ms, self.settings.end_ms))
        parts = [self._read(self._run(times_ms)) for times_ms in self._reading_times(first_ms, self.time_ms)]
        return np.concatenate([np.empty(0, READING), *parts], dtype=READING)

    def _reading_times(self, first_ms: int, until_ms: int) -> list[Ints]:
        """In portions that fit in memory."""
        times_ms = np.arange(first_ms, until_ms, self.settings.interval_ms)
        size = ceil(_HOUSE_STEPS_AT_ONCE / (self._steps_per_reading * len(self._states)))
        return [times_ms[first : first + size] for first in range(0, len(times_ms), size)]

    def _conditions(self, times_ms: Ints) -> tuple[Weather, Records, Records]:
        weather = weather_at(times_ms, self._weather_chance, self.settings)
        loads, programs = self._estate.conditions(times_ms, weather)
        for failure in self._equipment_failures:
            failure.apply(times_ms, loads)
        return weather, loads, programs

    def _first_states(self, time_ms: int) -> Records:
        _, loads, programs = self._conditions(np.array([time_ms]))
        states = np.zeros(loads.shape[1], _STATE)
        climates, warm_c = states["climate"], np.maximum(programs["target_c"], loads["outdoor_c"])[0]
        climates["air_c"] = climates["mass_c"] = states["controller"]["probe_c"] = warm_c
        climates["vapour_gm3"] = loads["outdoor_vapour_gm3"][0]
        climates["co2_ppm"] = OUTDOOR_CO2_PPM
        return states

    def _run(self, times_ms: Ints) -> Truth:
        """Moves the houses through the intervals that end at these times."""
        steps = self._steps_per_reading
        before_reading_ms = np.arange(steps)[::-1] * self.settings.interval_ms // steps
        weather, loads, programs = self._conditions((times_ms[:, None] - before_reading_ms).ravel())
        history = np.empty((len(times_ms), len(self._states)), _STATE)
        step_s = self.settings.interval_s / steps
        _step_all(self._states, self._estate.buildings, loads, programs, step_s, history)
        at_readings = slice(steps - 1, None, steps)
        return Truth(
            times_ms,
            Weather(*(field[at_readings] for field in weather)),
            loads[at_readings],
            programs[at_readings],
            history["climate"],
            history["commands"],
            history["controller"],
        )

    def _read(self, truth: Truth) -> Records:
        values = np.hstack([channel.values for channel in self._sensors.read(truth)])
        for failure in self._sensor_failures:
            failure.apply(truth.times_ms, values)
        rows = np.empty(values.shape, READING)
        rows["series"], rows["time_ms"], rows["value"] = self._series, truth.times_ms[:, None], values
        return rows.ravel().compress(~np.isnan(values).ravel())


@kernel
def _step_all(
    states: Records, buildings: Records, loads: Records, programs: Records, step_s: float, history: Records
) -> None:
    """Takes a step for each row of `loads`. A row of `history` gets the states at the end of its interval."""
    steps_per_reading = len(loads) // len(history)
    for step in range(len(loads)):
        for house in range(len(states)):
            state = states[house]
            control(state.controller, state.commands, programs[step, house], state.climate, step_s)
            step_house(state.climate, buildings[house], loads[step, house], state.commands, step_s)
            history[step // steps_per_reading, house] = state
