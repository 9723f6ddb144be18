"""Which column holds which pollutant, and in what unit."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from barncast.air.standards import POLLUTANTS, Period, pollutant_of, ugm3_in
from barncast.errors import InputError
from barncast.units import folded

_OTHER_NAMES = {
    "pm25": "pm2,5",
    "so2": "sulfurdioxide sulphurdioxide",
    "no2": "nitrogendioxide",
    "co": "carbonmonoxide",
    "o3": "ozone",
    "o3_1h": "o31hr o31hour ozone1h",
    "o3_8h": "o38hr o38hour ozone8h",
    "so2_24h": "so224hr",
}


class Column(NamedTuple):
    at: int
    unit: str
    """Blank for the standard's own."""


@cache
def _meanings() -> dict[str, tuple[str, str]]:
    return {
        spelling + unit: (name, unit)
        for name in {*POLLUTANTS, *_OTHER_NAMES}
        for spelling in (folded(name), *_OTHER_NAMES.get(name, "").split())
        for unit in ("", *ugm3_in(pollutant_of(name)))
    }


def meaning(title: str) -> tuple[str, str] | None:
    """The input and its unit."""
    plain = folded(title).rstrip(":")
    return _meanings().get(plain) or _meanings().get(plain.replace(",", ""))


def near_misses(titles: Sequence[str]) -> list[str]:
    """Titles such as `PM2.5 mean`, which may be meant as a pollutant that has no column."""
    found = {pollutant_of(known[0]) for known in map(meaning, titles) if known}
    lacking = tuple(name for name in POLLUTANTS if name not in found)
    return [
        title
        for title in titles
        if folded(title).startswith(lacking)
        and (not folded(title).startswith("co") or not title[2:3].isalnum())
    ]


def pollutant_columns(titles: Sequence[str], period: Period, units: Sequence[str] = ()) -> dict[str, Column]:
    """By the names in `INPUTS`. `units` are the user's, each as `CO=ug/m3`."""
    columns: dict[str, Column] = {}
    for at, known in enumerate(map(meaning, titles)):
        if known and columns.setdefault(known[0], Column(at, known[1])).at != at:
            first = titles[columns[known[0]].at]
            raise InputError(f"the titles {first!r} and {titles[at]!r} mean the same; rename one")
    for pair in units:
        title, _, unit = pair.partition("=")
        name = (meaning(title) or ("",))[0]
        if name not in columns or folded(unit) not in ugm3_in(pollutant_of(name)):
            raise InputError(f"--unit: {pair!r} is not one of its pollutants and a unit, such as CO=ug/m3")
        columns[name] = columns[name]._replace(unit=folded(unit))
    if plain_ozone := columns.pop("o3", None):
        means = ("o3_1h", "o3_8h") if period == "hour" else ("o3_8h", "o3_1h")
        columns.setdefault(means[means[0] in columns], plain_ozone)
    return columns
