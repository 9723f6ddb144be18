"""From who sent a field, and when, to the series that it belongs to."""

from collections.abc import Sequence
from typing import NamedTuple

from barncast.farms.devices import Device, DeviceField
from barncast.farms.directory import Directory
from barncast.quantities import CODE, QUANTITIES, Quantity, Role
from barncast.readings.checks import checked_meaning, checked_series, optional_name, shown
from barncast.stream.names import Path
from barncast.titles import meaning
from barncast.units import Conversion, conversion


class Source(NamedTuple):
    """Who sent a reading, as the reading says. What it does not say is blank."""

    device: str = ""
    house: str = ""
    farm: str = ""
    alias: str = ""
    """Another name that the device may be registered under."""


class Sender(NamedTuple):
    source: Source
    """With clean names, and with its farm wherever that is known."""
    stays: Sequence[Device]

    def stay_at(self, time_ms: int) -> Device | None:
        return next((stay for stay in self.stays if stay.span_ms[0] <= time_ms < stay.span_ms[1]), None)


class Route(NamedTuple):
    """`checked_value` takes the last three."""

    path: Path
    quantity: Quantity
    convert: Conversion
    offset: float


class UnassignedError(ValueError):
    """The registry does not say where the device was."""


class UnknownFieldError(ValueError):
    """Neither its name nor the registry says what the field is."""


def find_sender(directory: Directory, source: Source, only_farm: str = "") -> Sender:
    """Raises ValueError with the cause. With `only_farm`, nothing leads to another farm."""
    device, house = optional_name("sensor", source.device), optional_name("house", source.house)
    farm, alias = optional_name("farm", source.farm) or only_farm, source.alias.strip()
    if only_farm and farm != only_farm:
        raise ValueError(f"farm {shown(farm)} is closed to this sender, which writes to {shown(only_farm)}")
    for name in filter(None, (device, alias)):
        owner, stays = directory.stays(name, farm, house)
        if stays:
            return Sender(Source(device, house, owner, alias), stays)
    return Sender(Source(device, house, farm or (house and directory.farm_of(house)), alias), ())


def find_route(
    directory: Directory, sender: Sender, stay: Device | None, field: str, unit: str = ""
) -> Route | None:
    """None for a field that the registry ignores. Raises a ValueError of some kind, with the cause."""
    device, house, farm, _ = sender.source
    if stay is None and sender.stays:
        raise UnassignedError(f"device {shown(device)} has no stay at this time")
    own, known = stay and _listed(stay, field), meaning(field)
    if own and own.ignore:
        return None
    if stay is None and device and not house and not (farm and known and known.quantity.role is Role.OUTDOOR):
        raise UnassignedError(f"device {shown(device)} is not registered, and names no house")
    try:
        quantity, convert = own.read_as(unit) if own else checked_meaning(field, unit)
    except ValueError as error:
        if own or known:
            raise
        raise UnknownFieldError(error) from None
    if stay is None:
        return Route(checked_series(farm, house, device, quantity, directory), quantity, convert, 0)
    if not own and any(not (one.ignore or one.site) and one.read_as()[0] is quantity for one in stay.field):
        raise UnknownFieldError(f"another field is registered as this device's {quantity.label}")
    if stay.house is None:
        quantity = QUANTITIES[CODE.get(f"outdoor_{quantity.name}", CODE[quantity.name])]
    path = checked_series(farm, stay.house or "", (own and own.site) or stay.sensor, quantity, directory)
    return Route(path, quantity, convert, own.offset if own else 0)


def _listed(stay: Device, field: str) -> DeviceField | None:
    """By its name, or else by another spelling: what is set for `temperature` holds for `temperature_c`."""
    sent = meaning(field)
    alike = [
        # A name that says its unit is not converted by the one that is set for a name that says none.
        one.model_copy(update={"unit": None}) if sent.unit and not named.unit else one
        for one in stay.field
        if sent
        and not (one.quantity or one.site or one.ignore)
        and (named := meaning(one.name))
        and named.quantity is sent.quantity
        and conversion(*named) == conversion(*sent)
    ]
    return next(iter([one for one in stay.field if one.name == field.strip()] + alike), None)
