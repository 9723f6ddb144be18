"""`farms.toml`, and the record that carries a farm's settings through the stages."""

from datetime import date
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

from barncast.farms.calibration import Calibration
from barncast.farms.devices import Device, check_stays, device_key, in_zone
from barncast.farms.loading import load_settings
from barncast.farms.physiology import check_weight
from barncast.farms.settings import Name, Settings, checked_zone, refuse_repeats
from barncast.farms.species import SPECIES, SPECIES_CODE


class AnimalBatch(Settings):
    placed: date
    ended: date | None = None
    """The last day with animals in the house."""
    animals: int = Field(gt=0, le=10_000_000)
    weight_kg: float | None = Field(default=None, gt=0)
    age_days: int | None = Field(default=None, ge=0, le=10_000)

    @model_validator(mode="after")
    def _ends_after_placement(self) -> Self:
        if self.ended and self.ended < self.placed:
            raise ValueError(f"ended ({self.ended}) is before placed ({self.placed})")
        return self


class House(Settings):
    id: Name
    species: str
    floor_area_m2: float | None = Field(default=None, gt=0)
    batches: tuple[AnimalBatch, ...] = ()

    @field_validator("species")
    @classmethod
    def _known_species(cls, species: str) -> str:
        choices = [known.name for known in SPECIES if known.comfort_c]
        if species.strip().lower() not in choices:
            raise ValueError(f"{species!r} is not one of {', '.join(choices)}")
        return species.strip().lower()

    @model_validator(mode="after")
    def _batches_fit(self) -> Self:
        for batch in self.batches:
            if batch.age_days is None and not SPECIES[SPECIES_CODE[self.species]].placed_day_old:
                raise ValueError(
                    f"the batch placed {batch.placed} needs age_days, as every {self.species} batch does"
                )
            try:
                check_weight(self.species, batch.weight_kg or 0)
            except ValueError as error:
                raise ValueError(f"weight_kg of the batch placed {batch.placed} {error}") from None
        for first, second in pairwise(sorted(self.batches, key=lambda batch: batch.placed)):
            if first.placed == second.placed or (first.ended or first.placed) > second.placed:
                raise ValueError(f"the batches placed {first.placed} and {second.placed} overlap")
        return self


class Farm(Settings):
    id: Name
    timezone: Annotated[str, AfterValidator(checked_zone)] | None = None
    """Without one, days and messages are in UTC, and a reading's time must name its zone."""
    grace_s: int = Field(default=60, ge=0, le=3600)
    silence_min: int = Field(default=15, ge=1, le=7 * 24 * 60)
    aqi_standard: Literal["hj633-2012", "hj633-2026", "epa-2024"] = "hj633-2026"
    house: tuple[House, ...] = ()
    device: tuple[Device, ...] = ()

    @field_validator("device", mode="before")
    @classmethod
    def _stays_in_zone(cls, devices: Any, info: ValidationInfo) -> Any:
        return in_zone(devices, info.data.get("timezone"))

    @model_validator(mode="after")
    def _distinct_houses(self) -> Self:
        refuse_repeats("house", (house.id for house in self.house))
        check_stays(self.device, {house.id for house in self.house})
        return self


class _File(Settings):
    farm: tuple[Farm, ...]

    @model_validator(mode="after")
    def _distinct_farms(self) -> Self:
        refuse_repeats("farm", (farm.id for farm in self.farm))
        owners: dict[str, str] = {}
        for farm in self.farm:
            for device in farm.device:
                if (owner := owners.setdefault(device_key(device.id), farm.id)) != farm.id:
                    raise ValueError(f"device {device.id!r} is on both {owner} and {farm.id}; keep it on one")
        return self


class StockCount(Settings):
    house: Name
    time_ms: int
    animals: int = Field(ge=0, le=10_000_000)
    weight_kg: float | None = Field(default=None, gt=0)


class Assignment(Settings):
    """A trained model for one house, else for the farm's houses of one species, else for all of them."""

    house: Name | None = None
    species: str | None = None
    models: tuple[str, ...]
    """The last one serves. Those before it are what a roll-back returns to."""


class FarmChange(Settings):
    """All of a farm's settings. They replace those of any lower version."""

    version: int
    farm: Farm
    """What `farms.toml` says. The rest is set by commands, and outlives a change to that file."""
    counts: tuple[StockCount, ...] = ()
    assignments: tuple[Assignment, ...] = ()
    calibrations: tuple[Calibration, ...] = ()


def load_farms(path: Path) -> tuple[Farm, ...]:
    return load_settings(path, _File).farm
