"""What to simulate."""

from dataclasses import dataclass
from enum import StrEnum

from barncast.arrays import Bools, Ints
from barncast.errors import InputError
from barncast.farms.settings import checked_zone
from barncast.simulation.animals import HUSBANDRY
from barncast.times import DAY_MS, FOREVER, SECOND_MS, iso

_START_OF_2200_MS = 7_258_118_400_000


class SettingError(InputError):
    """Keeps the setting apart from the cause, so that a command can name its own option instead."""

    def __init__(self, setting: str, cause: str) -> None:
        super().__init__(f"{setting}: {cause}")
        self.setting, self.cause = setting, cause


class FailureKind(StrEnum):
    FANS = "fans"
    HEATER = "heater"
    MAINS = "mains"
    DEAD = "dead"
    STUCK = "stuck"
    DRIFT = "drift"

    @property
    def hits_sensors(self) -> bool:
        return self in (FailureKind.DEAD, FailureKind.STUCK, FailureKind.DRIFT)


@dataclass(frozen=True)
class Failure:
    kind: FailureKind
    place: str
    """The id of a house, or of a farm for all that is on it."""
    start_ms: int
    duration_ms: int | None = None
    """None if it is never repaired."""
    sensor: str | None = None
    """For a sensor failure. None for every sensor in the place."""

    def holds_at(self, times_ms: Ints) -> Bools:
        end_ms = FOREVER if self.duration_ms is None else self.start_ms + self.duration_ms
        return (self.start_ms <= times_ms) & (times_ms < end_ms)


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Raises SettingError if these cannot be simulated."""

    start_ms: int
    days: float = 365
    """How long the run lasts. The farms list the batches of this time."""
    farms: int = 1
    houses_per_farm: int = 2
    species: str = "broiler"
    age_days: int | None = None
    """Of all animals at the start. None gives each house a random age."""
    interval_s: int = 60
    """Between a sensor's readings."""
    timezone: str = "Europe/Copenhagen"
    mean_outdoor_c: float = 10
    """Over a year."""
    seed: int = 0
    failures: tuple[Failure, ...] = ()

    def __post_init__(self) -> None:
        if self.species not in HUSBANDRY:
            raise SettingError("species", f"{self.species!r} is not one of {', '.join(HUSBANDRY)}")
        try:
            checked_zone(self.timezone)
        except ValueError as error:
            raise SettingError("timezone", str(error)) from None
        if not 0 <= self.start_ms < _START_OF_2200_MS:
            raise SettingError("start_ms", "give a time in the years 1970 to 2199")
        if not 0 < self.days <= 3660:
            raise SettingError("days", f"{self.days:g} is out of range; give more than 0 and at most 3660")
        self._check_range("farms", 1, 100_000)
        self._check_range("houses_per_farm", 1, 1000)
        self._check_range("interval_s", 1, 3600)
        self._check_range("mean_outdoor_c", -5, 30)
        if self.age_days is not None:
            ages_days = HUSBANDRY[self.species].ages_days
            self._check_range("age_days", ages_days[0], ages_days[-1])
        for failure in self.failures:
            self._check_failure(failure)

    @property
    def end_ms(self) -> int:
        return self.start_ms + round(self.days * DAY_MS)

    @property
    def interval_ms(self) -> int:
        return self.interval_s * SECOND_MS

    def _check_range(self, setting: str, lowest: int, highest: int) -> None:
        value = getattr(self, setting)
        if not lowest <= value <= highest:
            raise SettingError(setting, f"{value} is out of range; give {lowest} to {highest}")

    def _check_failure(self, failure: Failure) -> None:
        what = f"the {failure.kind} failure in {failure.place}"
        if not self.start_ms <= failure.start_ms < self.end_ms:
            raise SettingError(
                "failures", f"{what} must start within the run, {iso(self.start_ms)} to {iso(self.end_ms)}"
            )
        if failure.duration_ms is not None and failure.duration_ms <= 0:
            raise SettingError("failures", f"{what} needs a duration above 0, or none")
        if failure.sensor is not None and not failure.kind.hits_sensors:
            raise SettingError("failures", f"{what} hits the whole house; leave out the sensor")
