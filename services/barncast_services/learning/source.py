"""History to learn from: files, or what an installation has stored."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np

from barncast.arrays import Records
from barncast.errors import InputError
from barncast.farms.config import Farm, FarmChange, load_farms
from barncast.farms.directory import Directory
from barncast.farms.settings import checked_zone
from barncast.readings.files import FileOptions, read_files
from barncast.stream.names import HOUSE, OUTDOORS, Names
from barncast.times import SECOND_MS, iso
from barncast.training.dataset import Dataset
from barncast_services.clock import wall_clock_ms
from barncast_services.history import stored
from barncast_services.installation import Installation


@dataclass(frozen=True)
class History:
    dataset: Dataset
    zones: dict[str, str]
    """By farm, where one is known."""
    notes: list[str]


@dataclass(frozen=True)
class Source:
    files: Sequence[Path]
    config: Path | None
    options: FileOptions
    installation: Installation
    """Read if there are no files."""
    houses: Sequence[str] = ()
    """Each as `house` or `farm/house`. If empty, all."""

    def read(self, until_ms: int | None = None, listed: Sequence[Farm] = ()) -> History:
        """`listed` farms stand in for a config."""
        names, notes = Names(), []
        farms = load_farms(self.config) if self.config else listed
        if self.files:
            contents = read_files(self.files, names, Directory(farms), self.options, wall_clock_ms())
            readings, changes = contents.readings, contents.changes(farms)
            if contents.rejected:
                file, line, cause = contents.rejected[0]
                notes.append(
                    f"Rejected: {len(contents.rejected):,}, first in {file}, line {line}: {cause}. "
                    "`barncast replay` lists them all."
                )
        else:
            readings, kept = asyncio.run(self._stored(names))
            by_farm = {farm.id: FarmChange(version=1, farm=farm) for farm in farms}
            changes = [*(by_farm | {change.farm.id: change for change in kept}).values()]
        if not len(readings):
            raise InputError(" ".join(["there is no usable reading.", *notes]))
        readings = self._of_houses(readings, names)
        if until_ms is not None:
            if until_ms <= (first_ms := int(readings["time_ms"][0])):
                raise InputError(
                    f"--until: no reading is before {iso(until_ms)}; the first is at {iso(first_ms)}"
                )
            readings = readings[: readings["time_ms"].searchsorted(until_ms)]
        zones = {change.farm.id: change.farm.timezone for change in changes if change.farm.timezone}
        return History(Dataset.from_readings(readings, names, changes), zones, notes)

    async def _stored(self, names: Names) -> tuple[Records, list[FarmChange]]:
        if not self.installation.exists:
            raise InputError(
                f"give files of readings, or --data or --kafka: nothing is stored in {self.installation.data}"
            )
        async with self.installation.log() as log:
            history = await stored.History.read(log, names)
            return history.readings(), history.settings(await log.farms())

    def _of_houses(self, readings: Records, names: Names) -> Records:
        """With their farms' weather stations."""
        if not self.houses:
            return readings
        houses = [path for path in names.paths if len(path) == HOUSE and path[1] != OUTDOORS]
        kept = set()
        for wanted in self.houses:
            if not (found := [path for path in houses if wanted in (path[1], "/".join(path))]):
                some = ", ".join(sorted(path[1] for path in houses)[:10])
                raise InputError(f"--house: there is no house {wanted!r} in the data, which has {some}")
            kept |= {*found, *((farm, OUTDOORS) for farm, _ in found)}
        return readings[np.array([path[:HOUSE] in kept for path in names.paths])[readings["series"]]]


def time_ms(option: str, text: str | None, zone: str | None) -> int | None:
    """A time that names no zone is in `zone`, or else in UTC."""
    if text is None:
        return None
    try:
        moment = datetime.fromisoformat(text.strip())
    except ValueError:
        raise InputError(f"{option}: {text!r} is not a time; write it like 2026-07-01T06:00Z") from None
    try:
        assumed = ZoneInfo(checked_zone(zone)) if zone else UTC
    except ValueError as error:
        raise InputError(f"--timezone: {error}") from None
    return int(moment.replace(tzinfo=moment.tzinfo or assumed).timestamp()) * SECOND_MS
