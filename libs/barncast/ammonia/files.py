"""Calibrations in a file, for a replay."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from barncast.errors import InputError
from barncast.farms.calibration import Calibration
from barncast.farms.config import Farm, FarmChange
from barncast.farms.settings import Name, Settings
from barncast.stream.names import HOUSE, Names


class FarmCalibration(Settings):
    farm: Name
    calibration: Calibration


_FILE = TypeAdapter(list[FarmCalibration])


def save_calibrations(path: Path, calibrations: Sequence[FarmCalibration]) -> None:
    path.write_bytes(_FILE.dump_json(list(calibrations)) + b"\n")


def load_calibrations(path: Path) -> list[FarmCalibration]:
    try:
        return _FILE.validate_json(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except ValidationError as error:
        fault = error.errors()[0]
        cause = ": ".join([*(part for part in fault["loc"][-1:] if isinstance(part, str)), fault["msg"]])
        raise InputError(f"{path} is not from `barncast calibrate --out` ({cause})") from None


def with_calibration(change: FarmChange, calibration: Calibration) -> FarmChange:
    """In place of the house's last one. It counts as made after that, whatever the clocks said."""
    others = tuple(one for one in change.calibrations if one.house != calibration.house)
    earliest_ms = [one.made_ms + 1 for one in change.calibrations if one.house == calibration.house]
    calibration = calibration.model_copy(update={"made_ms": max([calibration.made_ms, *earliest_ms])})
    return change.model_copy(update={"calibrations": (*others, calibration)})


def with_calibrations(
    changes: Sequence[FarmChange], calibrations: Sequence[FarmCalibration], names: Names
) -> list[FarmChange]:
    """The first settings of a replay. `names` has the houses of its readings."""
    by_farm, farms_of_house = {change.farm.id: change for change in changes}, defaultdict(list)
    for farm, house in (path for path in names.paths if len(path) == HOUSE):
        farms_of_house[house].append(farm)
    unused = []
    for one in calibrations:
        house = one.calibration.house
        farms = farms_of_house[house]
        # Without a config a house is its own farm, and only one of the two commands may have had one.
        if one.farm in farms or (len(farms) == 1 and house in (one.farm, farms[0])):
            farm = one.farm if one.farm in farms else farms[0]
            change = by_farm.get(farm) or FarmChange(version=1, farm=Farm(id=farm))
            by_farm[farm] = with_calibration(change, one.calibration)
        else:
            unused.append(f"house {house!r} of farm {one.farm!r}")
    if unused and len(unused) == len(calibrations):
        raise InputError(f"--calibration: it is for {unused[0]}, which has no reading in these files")
    return list(by_farm.values())
