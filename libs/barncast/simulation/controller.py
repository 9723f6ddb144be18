"""A conventional climate computer: a thermostat for fans, pads and heaters, over a minimum ventilation.

It has probes of its own, so a failing sensor does not mislead it.
"""

import numpy as np

from barncast.arrays import Record, kernel
from barncast.simulation.moist_air import compiled_saturation_gm3

PROGRAM = np.dtype(
    [
        ("target_c", "f8"),
        ("least_fans", "f8"),  # shares of the capacity
        ("most_fans", "f8"),
        ("stocked", "?"),
    ],
    align=True,
)
"""What the farmer's curves ask for at the animals' age."""
CONTROLLER = np.dtype([("probe_c", "f8"), ("alarm", "?")], align=True)

FANS = 16
_VARIABLE_FANS = 3
_HEATERS = 6
_PROBE_LAG_S = 40.0
_FAN_BAND_K = 3.0
_HEATER_BAND_K = 1.5
_PAD_BAND_K = 2.5
_PADS_FROM_C = 26.5


@kernel
def control(controller: Record, commands: Record, program: Record, climate: Record, step_s: float) -> None:
    """Reads the climate, and updates `controller` and `commands`."""
    controller.probe_c += (climate.air_c - controller.probe_c) * step_s / (step_s + _PROBE_LAG_S)
    excess_k = controller.probe_c - program.target_c
    humidity = climate.vapour_gm3 / compiled_saturation_gm3(climate.air_c)

    stale = max(_ramp(humidity, 0.7, 0.15), _ramp(climate.co2_ppm, 2400.0, 500.0))
    least = program.least_fans * (1 + 0.5 * stale)
    # Squared, because the first fans draw the coldest air and so do the most.
    fans = least + max(program.most_fans - least, 0.0) * _ramp(excess_k, 0.0, _FAN_BAND_K) ** 2
    commands.fans = fans if fans * FANS <= _VARIABLE_FANS else _staged(fans, commands.fans, FANS)
    commands.heaters = _staged(_ramp(-excess_k, 0.0, _HEATER_BAND_K), commands.heaters, _HEATERS)

    pads_from_c = max(_PADS_FROM_C, program.target_c + 2)
    dry_enough = 1 - _ramp(humidity, 0.8, 0.1)
    commands.pads = _ramp(controller.probe_c, pads_from_c, _PAD_BAND_K) * dry_enough * program.stocked

    too_hot = controller.probe_c >= max(33.0, program.target_c + 5)
    controller.alarm = program.stocked and (too_hot or excess_k <= -6)


@kernel
def _ramp(value: float, start: float, width: float) -> float:
    return min(max((value - start) / width, 0.0), 1.0)


@kernel
def _staged(wanted: float, running: float, units: int) -> float:
    """The share of the units to run. They switch only when clearly wrong, so they do not chatter."""
    if abs(wanted - running) * units > 0.8:
        running = wanted
    return np.rint(running * units) / units
