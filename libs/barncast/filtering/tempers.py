"""How a sound probe of each quantity behaves. `docs/health.md` gives the reasons."""

from math import inf
from typing import NamedTuple

import numpy as np

from barncast.farms.thermometers import ZERO_REACH_C
from barncast.quantities import QUANTITIES, Role


class Temper(NamedTuple):
    calm: float = 0.0
    """What the calmest house still changes by in four hours. 0 for what may stand still, such as lamps."""
    restless: bool = True
    """It cannot stand still for days, however coarse the probe."""
    trace: float = -inf
    """Up to here the air is clean or still, and may stay so."""
    from_animals: bool = False
    """Where animals have been for a while, there is always some."""
    zero_reach: float = inf
    """An exact 0 is real only if the reading before it was this near. Negative where it never is."""
    bottom: float = -inf
    """With `top`, the ends of the range, where a wet or broken probe comes to rest."""
    top: float = inf
    drift_down: float = inf
    """With `drift_up`, how far it may creep away from its neighbours."""
    drift_up: float = inf


_TEMPERS = {
    "temperature_c": Temper(0.1, zero_reach=ZERO_REACH_C, drift_down=4, drift_up=4),
    "humidity_pct": Temper(0.3, zero_reach=-1, bottom=1, top=99, drift_down=15, drift_up=15),
    "co2_ppm": Temper(5, zero_reach=-1, drift_down=1000, drift_up=1000),
    "pressure_pa": Temper(10),
    # Wet litter raises ammonia slowly and in one place, so only a fall can be blamed on the probe.
    "nh3_ppm": Temper(0.1, trace=1, from_animals=True, drift_down=10),
    **dict.fromkeys(("pm25_ugm3", "pm10_ugm3", "tsp_ugm3"), Temper(1, trace=5, from_animals=True)),
    "h2s_ppm": Temper(0.005, restless=False, trace=0.2),
    "ch4_ppm": Temper(0.5, restless=False, trace=5),
    "air_speed_ms": Temper(0.01, restless=False, trace=0.3),
}

TEMPERS = np.array(
    [
        (
            *_TEMPERS.get(one.name.removeprefix("outdoor_"), Temper()),
            one.noise,
            one.spike,
            one.role is not Role.STATE,
        )
        for one in QUANTITIES
    ],
    np.dtype(
        [*Temper.__annotations__.items(), ("start_r", "f8"), ("least_spike", "f8"), ("smoothed", "?")],
        align=True,
    ),
)
"""By quantity code: its `Temper`, and the filter's settings."""
