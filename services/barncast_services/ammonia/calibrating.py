"""Calibrates the houses of a history, and puts the result into words."""

from dataclasses import dataclass, field

from barncast.ammonia.calibrations import as_record
from barncast.ammonia.files import FarmCalibration
from barncast.errors import InputError
from barncast.farms.calibration import Calibration
from barncast.times import iso
from barncast.training.ammonia import Calibrated, calibrate, house_histories
from barncast.training.dataset import Dataset
from barncast_services.clock import wall_clock_ms


@dataclass
class Outcome:
    calibrations: list[FarmCalibration] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)


def calibrate_houses(dataset: Dataset, from_ms: int, each: bool) -> Outcome:
    """Houses without a probe are passed over, unless `each` is wanted or none has one."""
    histories, outcome = house_histories(dataset), Outcome()
    if not histories:
        raise InputError("there is no reading of a house")
    probed = {path: history for path, history in histories.items() if history.had_probe}
    for (farm, house), history in (histories if each or not probed else probed).items():
        place = house if farm == house else f"{house} ({farm})"
        try:
            result = calibrate(history, from_ms)
        except InputError as error:
            outcome.refusals.append(f"{place}: {error}")
            continue
        calibration = as_record(result.row, house, wall_clock_ms())
        outcome.calibrations.append(FarmCalibration(farm=farm, calibration=calibration))
        outcome.lines += _described(place, calibration, result)
    return outcome


def _described(place: str, calibration: Calibration, result: Calibrated) -> list[str]:
    species = "species unknown" if calibration.species == "unknown" else calibration.species
    lines = [
        f"{place}, {species}: {calibration.labels:,} labels from {iso(result.first_ms)} to "
        f"{iso(calibration.labelled_ms)}, lately {result.mean_ppm:.1f} ppm.",
        "  Error to expect, if the house stays as on that last day:",
        "  days later  RMSE, ppm    80 % interval",
        *(
            f"  {one.days:10}  {one.rmse_ppm:9.2f}  {one.low_pct:+5.0f} to {one.high_pct:+4.0f} %"
            for one in result.outlook
        ),
    ]
    if trial := result.trial:
        lines.append(
            f"  With the last {trial.hours:.0f} hours of labels held back, the RMSE on them was "
            f"{trial.rmse_ppm:.2f} ppm, and the interval covered {trial.covered_pct:.0f} %."
        )
    return lines
