"""Finds the farm of a reading that names only its house."""

from collections import defaultdict
from collections.abc import Iterable

from barncast.farms.config import Farm


class Directory:
    def __init__(self, farms: Iterable[Farm] = ()) -> None:
        self.farms = {farm.id: farm for farm in farms}
        self._farms_of_house: defaultdict[str, list[str]] = defaultdict(list)
        for farm in self.farms.values():
            for house in farm.house:
                self._farms_of_house[house.id].append(farm.id)

    def farm_of(self, house: str) -> str:
        """A house without a farm is its own farm. Raises ValueError if several farms have such a house."""
        farms = self._farms_of_house.get(house, [house])
        if len(farms) > 1:
            raise ValueError(f"house {house!r} is on farms {' and '.join(farms[:2])}; name the farm")
        return farms[0]

    def timezone(self, farm: str) -> str | None:
        """The farm's zone, if the config gives one."""
        known = self.farms.get(farm)
        return known.timezone if known else None
