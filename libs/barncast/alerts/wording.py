"""Turns the kernels' events into alerts that a person woken at night understands."""

import math
from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

from barncast.alerts.alert import Alert, Kind, Severity
from barncast.alerts.events import (
    BEHIND,
    DOUBTED,
    HIGH,
    LAST_THERMOMETER,
    NOT_ESTIMATED,
    REPLACED,
    RETIRED,
    THERMOMETER,
    WITH_ITS_DEVICE,
    WITHOUT_A_SENSOR,
    Event,
)
from barncast.farms.registry import Registry
from barncast.quantities import CODE, QUANTITIES, Quantity
from barncast.stream.block import Quality
from barncast.stream.names import FARM, HOUSE, OUTDOORS, SERIES, Names
from barncast.times import SECOND_MS

_STATION = "weather station"
_SYMPTOMS = {
    Quality.STUCK: "is stuck at {}",
    Quality.PINNED: "is pinned at {}, the end of its range",
    Quality.ZERO: "has dropped to exactly 0",
    Quality.DRIFT: "has drifted away from the other sensors, to {}",
}


@dataclass(frozen=True)
class Wording:
    names: Names
    registry: Registry

    def breach(self, event: Event) -> Alert:
        """A house value above or below its limit."""
        quantity = self.names.paths[event.node][-1]
        severity: Severity = "major" if quantity == "temperature_c" else "warning"
        return self._beyond_limit(
            event, quantity, "high" if event.cause == HIGH else "low", severity, "limit"
        )

    def emergency(self, event: Event) -> Alert:
        return self._beyond_limit(event, "temperature_c", "emergency", "critical", "emergency limit")

    def silence(self, event: Event) -> Alert:
        path = self.names.paths[event.node]
        sensor, quantity = (*path, "", "", "")[2:4]
        outdoors = path[1:2] == (OUTDOORS,)
        severity: Severity = "major" if event.note & THERMOMETER else "warning"
        if event.note & LAST_THERMOMETER or (len(path) <= HOUSE and not outdoors):
            severity = "critical"
        what = f"{QUANTITIES[CODE[quantity]].label} readings" if len(path) == SERIES else "readings"
        if len(path) == FARM and event.raised:
            what += " from any house"
        elif len(path) > HOUSE and (sensor or len(path) < SERIES):
            what += f" from sensor {sensor}" if sensor else " from the unnamed sensor"
        if not event.raised:
            text = f"{what} are back"
        elif event.note & BEHIND:
            text = f"{what} have come too late to be used since {self._since(event)}; check its clock"
        else:
            text = f"no {what} since {self._since(event)}"
        return self._alert(
            event, sensor or (_STATION if outdoors else ""), quantity, "silence", severity, text
        )

    def fault(self, event: Event) -> Alert:
        _, house, sensor, name = self.names.paths[event.node]
        quantity = QUANTITIES[CODE[name]]
        severity: Severity = (
            "critical"
            if event.note & LAST_THERMOMETER
            else "major"
            if event.note & THERMOMETER
            else "warning"
        )
        what = f"the {quantity.label} of sensor {sensor}" if sensor else f"the {quantity.label} sensor"
        amount = _amount(event.value, quantity)
        if event.raised:
            text = f"{what} {_SYMPTOMS[Quality(event.cause)].format(amount)}, "
            text += f"and has been left out since {self._since(event)}; check or replace it"
            if event.cause == Quality.DRIFT:
                text += ", and check the air there, as it may be right"
            if event.note & WITH_ITS_DEVICE:
                text += ". Other readings of this sensor failed with it"
            if event.note & LAST_THERMOMETER:
                text += ". The house has no other thermometer"
        else:
            text = f"{what} is back in use, at {amount}"
        sensor = sensor or (_STATION if house == OUTDOORS else "")
        return self._alert(event, sensor, name, "sensor_fault", severity, text)

    def _beyond_limit(
        self, event: Event, name: str, kind: Kind, severity: Severity, limit_name: str
    ) -> Alert:
        quantity = QUANTITIES[CODE[name]]
        value, limit = _amount(event.value, quantity), f"the {limit_name} of {_amount(event.limit, quantity)}"
        above = event.cause == HIGH
        if event.raised:
            too = ("hot" if above else "cold") if name == "temperature_c" else f"much {quantity.label}"
            text = f"too {too}: {value} against {limit}, since {self._since(event)}"
            if event.note & DOUBTED:
                text += ", counting a thermometer that may have drifted"
        elif math.isinf(event.limit):
            text = f"{quantity.label} is {value}, and the {limit_name} no longer applies"
        else:
            text = f"{quantity.label} is back {'below' if above else 'above'} {limit}, at {value}"
            if event.note & WITHOUT_A_SENSOR:
                text += ", by the sensors that remain"
        return self._alert(event, "", name, kind, severity, text)

    def _alert(
        self, event: Event, sensor: str, quantity: str, kind: Kind, severity: Severity, text: str
    ) -> Alert:
        path = self.names.paths[event.node]
        farm, house = (*path, "")[:2]
        if event.note & REPLACED:
            text = "a new alarm takes the place of this one"
        elif event.note & NOT_ESTIMATED:
            text = "ammonia is no longer estimated, as a probe measures it or the house is empty"
        elif event.note & RETIRED and sensor and len(path) > HOUSE:
            text = f"sensor {sensor} is no longer in use here"
        elif event.note & RETIRED:
            text = "it is no longer listed under this farm"
        if len(path) == FARM:
            place = f"Farm {farm}"
        elif house == OUTDOORS:
            place = f"The {_STATION} ({farm})"
        else:
            place = f"House {house}" if house == farm else f"House {house} ({farm})"
        return Alert(
            time_ms=event.time_ms,
            farm=farm,
            house=house,
            sensor=sensor,
            quantity=quantity,
            kind=kind,
            severity=severity,
            state="raised" if event.raised else "cleared",
            since_ms=event.since_ms,
            message=f"{place}: {text}.",
            value=event.value if math.isfinite(event.value) else None,
            limit=event.limit if math.isfinite(event.limit) else None,
        )

    def _since(self, event: Event) -> str:
        zone = ZoneInfo(self.registry.farm(self.names.paths[event.node][0]).timezone or "UTC")
        return datetime.fromtimestamp(event.since_ms // SECOND_MS, zone).strftime("%H:%M %Z on %d %b")


def _amount(value: float, quantity: Quantity) -> str:
    digits = 0 if abs(value) >= 100 or value == 0 else 1 if abs(value) >= 1 else 2
    return f"{value:.{digits}f} {quantity.unit}"
