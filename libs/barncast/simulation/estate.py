"""The simulated farms: their buildings and batches, and what acts on each house at any time."""

from datetime import timedelta
from functools import cache

import numpy as np

from barncast.arrays import Floats, Ints, Records
from barncast.farms.config import AnimalBatch, Farm, House
from barncast.farms.physiology import CO2_M3H_PER_KW
from barncast.farms.species import SPECIES_CODE
from barncast.farms.targets import target_c
from barncast.simulation.animals import HUSBANDRY
from barncast.simulation.chance import Chance
from barncast.simulation.clock import days_since, local_date
from barncast.simulation.controller import PROGRAM
from barncast.simulation.physics import BUILDING, LOAD
from barncast.simulation.settings import Settings
from barncast.simulation.weather import Weather
from barncast.times import HOUR_MS, MINUTE_MS

_EMPTY_DAYS = 10
_PREHEAT_DAYS = 2
_EMPTY_TARGET_C = 10.0
_HEIGHT_M = 3.5
_HEATERS_W_M2 = 220.0
_MOST_AIR_M3H_PER_W = 0.7
_LEAST_AIR_M3H_PER_W = 1000 * CO2_M3H_PER_KW / 1900
"""Holds CO2 at 1900 ppm above outdoors."""
_AIRING_PER_H = 0.3
_MANURE_MATURES_DAYS = 24.0


class Estate:
    """Arrays have one element for each house, farm by farm."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._husbandry = husbandry = HUSBANDRY[settings.species]
        self._first_date = local_date(settings.start_ms, settings.timezone)
        self._cycle_days = len(husbandry.ages_days) + _EMPTY_DAYS

        self.farm_ids = [f"farm{farm + 1}" for farm in range(settings.farms)]
        self.places = [
            (self.farm_ids[farm], f"f{farm + 1}-h{house + 1}")
            for farm, house in np.ndindex(settings.farms, settings.houses_per_farm)
        ]
        self.house_ids = [house for _, house in self.places]
        self._chance = chance = Chance(settings.seed, self.house_ids)

        floor_area_m2 = (husbandry.floor_area_m2 * chance.uniform("size", 0.85, 1.15)).round(-1)
        self._animals = (floor_area_m2 * husbandry.animals_per_m2).round(-1)
        self._days_in_at_start = (
            chance.uniform("age", 0, len(husbandry.ages_days)).astype(int)
            if settings.age_days is None
            else np.full(len(self.house_ids), settings.age_days - husbandry.ages_days.start)
        )
        self.buildings = self._build(floor_area_m2)

    def farms(self) -> tuple[Farm, ...]:
        """The config that matches the simulation."""
        batches = cache(self._batches)
        houses = [
            House(id=id_, species=self._settings.species, floor_area_m2=area_m2, batches=batches(*stock))
            for id_, area_m2, *stock in zip(
                self.house_ids,
                self.buildings["floor_area_m2"].tolist(),
                self._days_in_at_start.tolist(),
                self._animals.tolist(),
                strict=True,
            )
        ]
        zone, size = self._settings.timezone, self._settings.houses_per_farm
        return tuple(
            Farm.model_validate({"id": id_, "timezone": zone, "house": houses[at * size : (at + 1) * size]})
            for at, id_ in enumerate(self.farm_ids)
        )

    def conditions(self, times_ms: Ints, weather: Weather) -> tuple[Records, Records]:
        """The `LOAD` and the `PROGRAM` by time and house, with all equipment working."""
        husbandry = self._husbandry
        days = days_since(self._first_date, times_ms, self._settings.timezone)[:, None]
        days_in = (days + self._days_in_at_start) % self._cycle_days
        stocked = days_in < len(husbandry.ages_days)
        mean_heat_w = stocked * self._heat_w(days_in)
        activity = husbandry.activity(days % 1 * 24) * (
            1 + 0.03 * self._chance.wander("unrest", times_ms, 23 * MINUTE_MS)
        )
        manure_kw = mean_heat_w / 1000 * np.minimum(0.15 + (days_in / _MANURE_MATURES_DAYS) ** 2, 1)
        wet_litter = np.exp(0.08 * self._chance.wander("litter", times_ms, 41 * HOUR_MS))

        loads = np.ones(days_in.shape, LOAD)
        for field, by_farm in zip(
            ("outdoor_c", "outdoor_vapour_gm3", "wind_ms", "sunshine"), weather, strict=True
        ):
            loads[field] = by_farm.repeat(self._settings.houses_per_farm, axis=1)
        loads["animal_heat_w"] = mean_heat_w * activity
        loads["nh3_lh"] = husbandry.nh3_lh_per_kw * manure_kw * wet_litter * activity
        loads["h2s_lh"] = husbandry.h2s_lh_per_kw * manure_kw * wet_litter
        loads["pm10_mgh"] = husbandry.pm10_mgh_per_kw * mean_heat_w / 1000 / wet_litter * activity**4
        return loads, self._programs(days_in, mean_heat_w)

    def _heat_w(self, days_in: Floats) -> Floats:
        """The daily mean of each house's animals, at 20 °C."""
        husbandry = self._husbandry
        return self._animals * husbandry.body.heat_w(
            husbandry.body.weight_kg(husbandry.ages_days.start + days_in)
        )

    def _programs(self, days_in: Floats, mean_heat_w: Floats) -> Records:
        ages_days = self._husbandry.ages_days
        by_day_c = np.full(self._cycle_days, _EMPTY_TARGET_C)
        by_day_c[: len(ages_days)] = target_c(
            np.array(SPECIES_CODE[self._settings.species]), np.array(ages_days)
        )
        by_day_c[-_PREHEAT_DAYS:] = by_day_c[0]
        airing_m3h = _AIRING_PER_H * self.buildings["volume_m3"]
        capacity_m3h = self.buildings["fan_capacity_m3h"]

        programs = np.empty(days_in.shape, PROGRAM)
        programs["target_c"] = by_day_c[days_in.astype(int)]
        programs["least_fans"] = np.maximum(_LEAST_AIR_M3H_PER_W * mean_heat_w, airing_m3h) / capacity_m3h
        # Small animals are spared the full draught.
        programs["most_fans"] = np.minimum(
            (1.5 * _MOST_AIR_M3H_PER_W * mean_heat_w + airing_m3h) / capacity_m3h, 1
        )
        programs["stocked"] = mean_heat_w > 0
        return programs

    def _build(self, floor_area_m2: Floats) -> Records:
        buildings = np.empty(len(floor_area_m2), BUILDING)
        buildings["floor_area_m2"] = floor_area_m2
        buildings["volume_m3"] = floor_area_m2 * _HEIGHT_M
        buildings["shell_w_k"] = floor_area_m2 * self._chance.uniform("insulation", 0.5, 0.8)
        buildings["leak_m3h"] = buildings["volume_m3"] * self._chance.uniform("leaks", 0.15, 0.3)
        grown_heat_w = self._heat_w(np.array(len(self._husbandry.ages_days)))
        buildings["fan_capacity_m3h"] = _MOST_AIR_M3H_PER_W * grown_heat_w
        buildings["heater_capacity_w"] = _HEATERS_W_M2 * floor_area_m2
        buildings["heat_fall_per_k"] = self._husbandry.body.heat_fall_per_k
        buildings["latent_share"] = self._husbandry.latent_share
        return buildings

    def _batches(self, days_in_at_start: int, animals: int) -> tuple[AnimalBatch, ...]:
        ages_days = self._husbandry.ages_days
        last_day = (local_date(self._settings.end_ms, self._settings.timezone) - self._first_date).days
        return tuple(
            AnimalBatch.model_validate(
                {
                    "placed": self._first_date + timedelta(day),
                    "ended": self._first_date + timedelta(day + len(ages_days) - 1),
                    "animals": animals,
                    "age_days": ages_days.start,
                }
            )
            for day in range(-days_in_at_start, last_day + 1, self._cycle_days)
        )
