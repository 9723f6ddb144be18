"""Sensor health on simulated farms: how soon each failure is known, and how often a sound probe is blamed.

Usage: benchmarks/health.py [SEED]
"""

import sys
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from barncast.alerts.alert import Alert
from barncast.farms.config import FarmChange
from barncast.forecast.stage import Forecast
from barncast.pipeline import STAGES, Pipeline
from barncast.simulation import Failure, FailureKind, Settings, Simulation
from barncast.stream.log import replay_blocks
from barncast.stream.names import Names
from barncast.stream.stage import Topic
from barncast.times import DAY_MS, HOUR_MS
from rigs.goals import at_most

START_OF_2026_MS = 1_767_225_600_000
SPECIES = ("broiler", "layer", "duck", "pig")
SITES = ("front", "middle", "back")
FARMS = 6


def raised_alerts(settings: Settings) -> list[Alert]:
    simulation = Simulation(settings, names := Names())
    readings = simulation.advance(settings.end_ms)
    readings = readings[np.argsort(readings["time_ms"], kind="stable")]
    pipeline = Pipeline(names, [stage for stage in STAGES if stage is not Forecast])
    pipeline.process(FarmChange(version=1, farm=farm) for farm in simulation.farms)
    outputs = (pipeline.process([block])[Topic.ALERTS] for block in replay_blocks(readings, names, 200_000))
    return [alert for alerts in outputs for alert in alerts if alert.state == "raised"]


def failing(kind: FailureKind, seed: int) -> list[Settings]:
    """Each species in a season of its own, with a failure on the third day on every farm."""
    runs = []
    for index, species in enumerate(SPECIES):
        start_ms = START_OF_2026_MS + (index + seed) % 4 * 91 * DAY_MS
        failures = tuple(
            Failure(
                kind,
                f"f{farm + 1}-h1",
                start_ms + 2 * DAY_MS + farm * 4 * HOUR_MS,
                None if kind.hits_sensors else 18 * HOUR_MS,
                SITES[farm % 3] if kind.hits_sensors else None,
            )
            for farm in range(FARMS)
        )
        settings = Settings(start_ms=start_ms, days=6, farms=FARMS, houses_per_farm=1, species=species)
        runs.append(replace(settings, interval_s=(60, 300)[index % 2], seed=seed + index, failures=failures))
    return runs


def is_about(alert: Alert, failure: Failure) -> bool:
    return (alert.house, alert.sensor) == (
        failure.place,
        failure.sensor,
    ) and alert.time_ms >= failure.start_ms


def try_failures(kind: FailureKind, seed: int) -> list[bool]:
    hours: dict[str, list[float]] = {}
    false = 0
    for settings in failing(kind, seed):
        alerts = [one for one in raised_alerts(settings) if one.kind in ("sensor_fault", "silence")]
        false += sum(not any(is_about(one, failure) for failure in settings.failures) for one in alerts)
        for failure in settings.failures * kind.hits_sensors:
            for quantity in ("",) if kind is FailureKind.DEAD else ("temperature_c", "humidity_pct"):
                own = [one.time_ms for one in alerts if is_about(one, failure) and one.quantity == quantity]
                false += len(own[1:])
                # Quantities that fail together share an alarm.
                own += [one.time_ms for one in alerts if is_about(one, failure) and "with it" in one.message]
                hours.setdefault(quantity, []).append((min(own, default=np.inf) - failure.start_ms) / HOUR_MS)
    met = [at_most(f"{kind}: needless faults in {FARMS * len(SPECIES)} failures", false, 0, "alarms")]
    for quantity, found in hours.items():
        what = f"{kind} {quantity or 'sensor'}: known after a median of {np.median(found):.2f} h, at worst"
        met.append(at_most(what, max(found), 48, "h"))
    return met


def try_sound_year(seed: int) -> bool:
    false: list[Alert] = []
    for index, species in enumerate(SPECIES):
        settings = Settings(
            start_ms=START_OF_2026_MS, houses_per_farm=1, species=species, interval_s=300, seed=seed + index
        )
        false += [alert for alert in raised_alerts(settings) if alert.kind == "sensor_fault"]
    for alert in false:
        print(alert.message)
    return at_most("Faults of all probes together in a sound year of each species", len(false), 3, "alarms")


def main(arguments: Sequence[str]) -> int:
    seed = int(arguments[0]) if arguments else 0
    met = [one for kind in FailureKind for one in try_failures(kind, seed)]
    return 0 if all([*met, try_sound_year(seed)]) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
