"""Finds the farm of a reading that names only its house, and the stays of a device."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from barncast.farms.config import Farm
from barncast.farms.devices import Device, device_key, eui_of


class Directory:
    def __init__(self, farms: Iterable[Farm] = ()) -> None:
        self.farms = {farm.id: farm for farm in farms}
        self._farms_of_house: defaultdict[str, list[str]] = defaultdict(list)
        self._stays: dict[str, dict[str, list[Device]]] = {}
        """By device, then by farm."""
        for farm in self.farms.values():
            for house in farm.house:
                self._farms_of_house[house.id].append(farm.id)
            for device in farm.device:
                self._stays.setdefault(device_key(device.id), {}).setdefault(farm.id, []).append(device)

    def farm_of(self, house: str) -> str:
        """A house without a farm is its own farm. Raises ValueError if several farms have such a house."""
        farms = self._farms_of_house.get(house, [house])
        if len(farms) > 1:
            raise ValueError(f"house {house!r} is on farms {' and '.join(farms[:2])}; name the farm")
        return farms[0]

    def stays(self, device: str, farm: str = "", house: str = "") -> tuple[str, Sequence[Device]]:
        """A device's farm and stays, or `farm` and none. With a `farm`, no other is looked at.

        Many houses have a sensor `t1`. So where a reading names its house, an id that is not an EUI counts
        only if it has a stay there. Raises ValueError if that leaves several farms.
        """
        found = [
            (owner, stays)
            for owner, stays in self._stays.get(device_key(device), {}).items()
            if farm in ("", owner) and (not house or eui_of(device) or any(s.house == house for s in stays))
        ]
        if len(found) > 1:
            raise ValueError(f"device {device!r} is on farms {found[0][0]} and {found[1][0]}; name the farm")
        return found[0] if found else (farm, ())

    def timezone(self, farm: str) -> str | None:
        """The farm's zone, if the config gives one."""
        known = self.farms.get(farm)
        return known.timezone if known else None
