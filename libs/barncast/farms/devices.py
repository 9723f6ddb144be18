"""The sensor registry: where each device hangs, and what its fields mean."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import UTC, date, datetime, time
from itertools import pairwise
from typing import Any, Self
from zoneinfo import ZoneInfo

from pydantic import AwareDatetime, Field, field_validator, model_validator

from barncast.farms.settings import Name, Settings, refuse_repeats
from barncast.quantities import Quantity
from barncast.times import FOREVER, NEVER
from barncast.titles import meaning
from barncast.units import Conversion, conversion

_EUI = re.compile(r"[0-9a-f]{2}(?:[-: ]?[0-9a-f]{2}){7}", re.I)


def eui_of(device: str) -> str | None:
    """A 64-bit EUI in one spelling. Unlike other ids, it names one device in the whole world."""
    return re.sub("[-: ]", "", device).lower() if _EUI.fullmatch(device) else None


def device_key(device: str) -> str:
    return eui_of(device) or device


class DeviceField(Settings):
    name: Name
    """As on the wire."""
    quantity: str | None = None
    """Without one, it follows from the name."""
    unit: str | None = None
    offset: float = 0
    """Added after conversion to barncast's unit."""
    ignore: bool = False
    site: Name | None = None
    """For a probe that hangs apart from its device."""

    def read_as(self, unit_sent: str = "") -> tuple[Quantity, Conversion]:
        """Raises ValueError with the cause. The registry's unit overrules the one that was sent."""
        by_name = meaning(self.name)
        known = meaning(self.quantity) if self.quantity else by_name
        if known is None:
            raise ValueError(f"{self.quantity or self.name!r} is not a known quantity, such as temperature_c")
        unit_named = by_name.unit if by_name and by_name.quantity.unit == known.quantity.unit else ""
        return known.quantity, conversion(known.quantity, self.unit or unit_sent or unit_named or known.unit)

    @model_validator(mode="after")
    def _has_a_meaning(self) -> Self:
        if not self.ignore:
            self.read_as()
        return self


class Device(Settings):
    """One stay of a device at one site. A device that moves has several, and so has a site."""

    id: Name
    house: Name | None = None
    """None for the farm's weather station."""
    site: Name | None = None
    since: AwareDatetime | None = None
    until: AwareDatetime | None = None
    """The first instant that is no longer part of the stay."""
    interval_s: int | None = Field(default=None, ge=1, le=24 * 3600)
    height_m: float | None = None
    x_m: float | None = None
    y_m: float | None = None
    field: tuple[DeviceField, ...] = ()

    @property
    def sensor(self) -> str:
        """The name of its series, which a replacement at the same site carries on."""
        return self.site or self.id

    @property
    def sensors(self) -> set[str]:
        """With those of the probes that hang apart."""
        return {self.sensor, *(field.site for field in self.field if field.site)}

    @property
    def span_ms(self) -> tuple[int, int]:
        """A reading belongs to the stay from the first time on, and before the second."""
        return (
            round(self.since.timestamp() * 1000) if self.since else NEVER,
            round(self.until.timestamp() * 1000) if self.until else FOREVER,
        )

    @field_validator("since", "until")
    @classmethod
    def _as_stored(cls, instant: datetime | None) -> datetime | None:
        if instant and not 1970 < instant.year < 2200:
            raise ValueError(f"the year {instant.year} is out of range")
        return instant and instant.astimezone(UTC).replace(microsecond=instant.microsecond // 1000 * 1000)

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if self.since and self.until and self.until <= self.since:
            raise ValueError(f"until ({self.until}) is not after since ({self.since})")
        if "*" in self.sensors:
            raise ValueError("the site '*' is reserved for the values of a whole house")
        refuse_repeats("field", (field.name for field in self.field))
        series: dict[tuple[str, str], str] = {}
        for field in (field for field in self.field if not field.ignore):
            key = field.site or self.sensor, field.read_as()[0].name
            if series.setdefault(key, field.name) != field.name:
                raise ValueError(
                    f"{series[key]!r} and {field.name!r} are both {key[1]}; give one its own site"
                )
        return self


def in_zone(devices: Any, zone: str | None) -> Any:
    """Puts the dates and local times of `[[farm.device]]` tables in the farm's zone."""
    if not isinstance(devices, list | tuple):
        return devices
    return [
        device | {key: _instant(key, device[key], zone) for key in ("since", "until") if key in device}
        if isinstance(device, dict)
        else device
        for device in devices
    ]


def _instant(key: str, written: Any, zone: str | None) -> Any:
    if isinstance(written, str):
        try:
            written = (date if len(written) <= 10 else datetime).fromisoformat(written)
        except ValueError:
            raise ValueError(
                f"{key} {written!r} is not a time like 2026-03-10 or 2026-03-10 08:00:00"
            ) from None
    if type(written) is date:
        return datetime.combine(written, time(), ZoneInfo(zone or "UTC"))
    if isinstance(written, datetime) and written.tzinfo is None:
        if zone is None:
            raise ValueError(f"{key} ({written}) has no zone; add one, or give the farm a timezone")
        return written.replace(tzinfo=ZoneInfo(zone))
    return written


def check_stays(devices: Iterable[Device], houses: Collection[str]) -> None:
    """Raises ValueError unless a farm's devices are in its houses, each at one site, and alone there."""
    stays: defaultdict[str, list[Device]] = defaultdict(list)
    for device in devices:
        if device.house is not None and device.house not in houses:
            raise ValueError(
                f"device {device.id!r} is in house {device.house!r}, which the farm does not list"
            )
        stays[f"device {device_key(device.id)!r} has two stays"].append(device)
        for sensor in device.sensors:
            stays[f"site {sensor!r} of {device.house or 'the outdoors'} has two devices"].append(device)
    for clash, listed in stays.items():
        for first, second in pairwise(sorted(listed, key=lambda device: device.span_ms)):
            if first.span_ms[1] > second.span_ms[0]:
                raise ValueError(f"{clash} at once; end one with `until`, and start the next with `since`")
