"""A stage's copy of the farms' settings, with look-ups over whole columns."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime
from functools import lru_cache
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

from barncast.arrays import Ints, Records, grown
from barncast.farms.config import Farm, FarmChange
from barncast.farms.sites import SITE, UNLISTED, sites_of
from barncast.farms.species import SPECIES_CODE, Mode
from barncast.farms.stock import counted_spans
from barncast.stream.names import SERIES, Names
from barncast.stream.state import Saved
from barncast.times import MINUTE_MS, SECOND_MS

CONTEXT = np.dtype(
    [("species", "i4"), ("mode", "i4"), ("age_days", "i4"), ("animals", "i4"), ("weight_kg", "f8")]
)

_SETTINGS = np.dtype(
    [("grace_ms", "i8"), ("silence_ms", "i8"), ("zone", "i4"), ("species", "i4"), ("has_batches", "?")],
    align=True,
)
_STAY = np.dtype(
    [("start", "i8"), ("last", "i8"), ("age_days", "i8"), ("animals", "i8"), ("weight_kg", "f8")]
)
_COUNT = np.dtype([("start", "i8"), ("end", "i8"), ("animals", "i8"), ("weight_kg", "f8")])
_SECOND_BITS = 38
_DEFAULTS = Farm(id="any")

# Every zone is a whole number of quarter hours from UTC, so a day never changes inside one.
_QUARTER_MS = 15 * MINUTE_MS


@dataclass
class _Index:
    settings: Records
    """By the id of a farm or house."""
    zones: list[str]
    stays: Records
    """One for each batch of animals, sorted. `start` and `last` are `house << 32 | day`."""
    counts: Records
    """One for each head count, sorted. `start` and `end` are `house << _SECOND_BITS | second`."""
    sites: Records
    """By id, as far as it has been asked for."""


class Registry:
    def __init__(self, names: Names) -> None:
        self._names = names
        self._farms: dict[str, FarmChange] = {}
        self._unsaved: set[str] = set()
        self._index: _Index | None = None

    def apply(self, change: FarmChange) -> None:
        known = self._farms.get(change.farm.id)
        if known is None or change.version > known.version:
            self._farms[change.farm.id] = change
            self._unsaved.add(change.farm.id)
            self._index = None

    def changes(self) -> Iterator[Saved]:
        for farm in sorted(self._unsaved):
            yield Saved((farm,), 0, [], self._farms[farm].model_dump_json().encode())
        self._unsaved.clear()

    def load(self, saved: Saved) -> None:
        self.apply(FarmChange.model_validate_json(saved.data))
        self._unsaved.clear()

    def farm(self, farm: str) -> Farm:
        """A farm's settings, or the defaults."""
        return self._farms[farm].farm if farm in self._farms else _DEFAULTS

    def grace_ms(self, ids: Ints) -> Ints:
        """The grace of the farm that each id is on."""
        return self._indexed().settings["grace_ms"][self._names.nodes["farm"][ids]]

    def silence_ms(self, ids: Ints) -> Ints:
        """How long the farm that each id is on lets it be silent."""
        return self._indexed().settings["silence_ms"][self._names.nodes["farm"][ids]]

    def sites(self) -> Records:
        """By id, the `SITE` of each sensor and series. It may add names, so call it first."""
        index, nodes = self._indexed(), self._names.nodes
        if (known := len(index.sites)) < len(nodes):
            index.sites = np.concatenate((index.sites, np.full(len(nodes) - known, np.array(UNLISTED, SITE))))
            _hand_down(index.sites, nodes, known)
        return index.sites

    def context(self, houses: Ints, time_ms: Ints) -> Records:
        """What is in each house at each time."""
        index = self._indexed()
        settings = index.settings.take(houses)
        context = np.zeros(len(houses), CONTEXT)
        context["species"], context["age_days"], context["weight_kg"] = settings["species"], -1, np.nan
        listed = np.flatnonzero(settings["has_batches"])
        if len(listed):
            days = _local_days(time_ms[listed], settings["zone"][listed], index.zones)
            when = houses[listed].astype(np.int64) << 32 | days
            stay = index.stays.take(np.searchsorted(index.stays["start"], when, "right") - 1)
            stocked = (stay["start"] <= when) & (when <= stay["last"])
            context["mode"][listed] = np.where(stocked, Mode.STOCKED, Mode.EMPTY)
            context["age_days"][listed] = np.where(stocked, when - stay["start"] + stay["age_days"], -1)
            context["animals"][listed] = np.where(stocked, stay["animals"], 0)
            context["weight_kg"][listed] = np.where(stocked, stay["weight_kg"], np.nan)
        if len(index.counts):
            _apply_counts(context, index.counts, house_moment(houses.astype(np.int64), time_ms))
        return context

    def _indexed(self) -> _Index:
        if self._index is None:
            self._index = self._build_index()
        self._index.settings = grown(self._index.settings, len(self._names), _settings(_DEFAULTS))
        return self._index

    def _build_index(self) -> _Index:
        zones: dict[str, int] = {}
        settings = {}
        stays = []
        for farm in (change.farm for change in self._farms.values()):
            settings[self._names.id((farm.id,))] = _settings(farm)
            zone = zones.setdefault(farm.timezone or "UTC", len(zones))
            for house in farm.house:
                house_id = self._names.id((farm.id, house.id))
                settings[house_id] = _settings(farm, zone, SPECIES_CODE[house.species], bool(house.batches))
                for batch in house.batches:
                    days = (batch.placed.toordinal(), (batch.ended or date.max).toordinal())
                    start, last = (house_id << 32 | day for day in days)
                    stays.append((start, last, batch.age_days or 0, batch.animals, batch.weight_kg or np.nan))
        counts = sorted(count for change in self._farms.values() for count in self._counts(change))
        sites = self._sites()
        table = grown(np.empty(0, _SETTINGS), len(self._names), _settings(_DEFAULTS))
        table[list(settings)] = np.array(list(settings.values()), _SETTINGS)
        return _Index(table, list(zones), np.array(sorted(stays), _STAY), np.array(counts, _COUNT), sites)

    def _sites(self) -> Records:
        farms = (change.farm for change in self._farms.values())
        listed = {self._names.id(path): site for farm in farms for path, site in sites_of(farm)}
        sites = np.full(len(self._names), np.array(UNLISTED, SITE))
        sites[list(listed)] = np.array(list(listed.values()), SITE)
        _hand_down(sites, self._names.nodes, 0)
        return sites

    def _counts(self, change: FarmChange) -> Iterator[tuple[int, int, int, float]]:
        farm, of_house = change.farm, defaultdict(list)
        for count in change.counts:
            of_house[count.house].append(count)
        batches = {house.id: house.batches for house in farm.house}
        for house, counts in of_house.items():
            house_id = self._names.id((farm.id, house))
            for span in counted_spans(counts, batches.get(house, ()), ZoneInfo(farm.timezone or "UTC")):
                start, end = (house_moment(house_id, time_ms) for time_ms in span[:2])
                yield start, end, span.animals, span.weight_kg


def _hand_down(sites: Records, nodes: Records, first: int) -> None:
    """Gives each series from this id on the row of its sensor."""
    series = first + np.flatnonzero(nodes["depth"][first:] == SERIES)
    sites[series] = sites[nodes["parent"][series]]


def house_moment(house: Any, time_ms: Any) -> Any:
    """Sorts by house, then time. Takes integers or arrays."""
    return house << _SECOND_BITS | time_ms // SECOND_MS


def _apply_counts(context: Records, counts: Records, moments: Ints) -> None:
    count = counts.take(np.searchsorted(counts["start"], moments, "right") - 1)
    holds = (count["start"] <= moments) & (moments < count["end"])
    empty = holds & (count["animals"] == 0)
    context["animals"][holds] = count["animals"][holds]
    context["mode"][holds & (context["mode"] == Mode.EMPTY)] = Mode.UNKNOWN  # animals, but of what age?
    context["mode"][empty], context["age_days"][empty] = Mode.EMPTY, -1
    weighed = empty | holds & ~np.isnan(count["weight_kg"])
    context["weight_kg"][weighed] = count["weight_kg"][weighed]


def _settings(farm: Farm, zone: int = 0, species: int = 0, has_batches: bool = False) -> tuple[int, ...]:
    return farm.grace_s * SECOND_MS, farm.silence_min * MINUTE_MS, zone, species, has_batches


def _local_days(time_ms: Ints, zone: Ints, zones: list[str]) -> Ints:
    quarters, inverse = np.unique(time_ms // _QUARTER_MS * len(zones) + zone, return_inverse=True)
    days = [_local_day(zones[key % len(zones)], key // len(zones)) for key in quarters.tolist()]
    return np.array(days)[inverse]


@lru_cache(maxsize=4096)
def _local_day(zone: str, quarter: int) -> int:
    return datetime.fromtimestamp(quarter * _QUARTER_MS // SECOND_MS, ZoneInfo(zone)).toordinal()
