"""Timelines of days, in which a house's probes follow curves."""

import numpy as np

from barncast.forecast.stage import Forecast
from barncast.pipeline import STAGES
from barncast.stream.stage import Topic
from timelines import Timeline, at, minute_of


class Probes(Timeline):
    stages = tuple(stage for stage in STAGES if stage is not Forecast)
    beat_min = 2.5

    def __init__(self, *houses, **settings):
        super().__init__(*houses, **settings)
        self._rng = np.random.default_rng(0)

    def noisy(self, level, noise=0.15, digits=1):
        """A sound probe at a level, which may be a function of the hour."""
        curve = level if callable(level) else lambda _: level
        return lambda hour: round(curve(hour) + self._rng.normal(0, noise), digits)

    def run(self, until_h, quantity="temperature_c", every=5, **sensors):
        """Each sensor is a value or a function of the hour, or a dict of those by quantity."""
        while self.now < until_h * 60:
            for sensor, curves in sensors.items():
                for name, curve in curves.items() if isinstance(curves, dict) else [(quantity, curves)]:
                    value = curve(self.now / 60) if callable(curve) else curve
                    self.send(self.now, value, name, sensor, "" if name.startswith("outdoor") else "h1")
            self.wait(self.now + every)

    def alarms(self, kind="sensor_fault"):
        """(hour, state, sensor) of each alert of a kind."""
        alerts = [alert for alert in self.records(Topic.ALERTS) if alert["kind"] == kind]
        return [(minute_of(alert["time_ms"]) / 60, alert["state"], alert["sensor"]) for alert in alerts]

    def states(self, kind="sensor_fault"):
        return [state for _, state, _ in self.alarms(kind)]

    def last_alert(self, kind="sensor_fault"):
        return [alert for alert in self.records(Topic.ALERTS) if alert["kind"] == kind][-1]


def ramp(level, per_h, start_h, end_h=np.inf):
    return lambda hour: level + per_h * (np.clip(hour, start_h, end_h) - start_h)


def stay(site, id=None, since_h=None, until_h=None, **fields):
    """A device at a site of house h1."""
    times = {"since": since_h, "until": until_h}
    times = {key: at(hour * 60) // 1000 for key, hour in times.items() if hour is not None}
    return {"id": id or site, "house": "h1", "site": site, **times, **fields}
