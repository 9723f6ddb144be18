"""What the titles of a table stand for."""

from dataclasses import dataclass

from barncast.errors import InputError
from barncast.readings.checks import folded
from barncast.readings.mapping import NO_MAPPING, Key, Mapping
from barncast.readings.titles import meaning

_TIMES = ("time", "timestamp", "datetime", "dateandtime")
_SPELLINGS: dict[Key, tuple[str, ...]] = {
    "time": (*_TIMES, *(f"{title}utc" for title in _TIMES)),
    "date": ("date",),
    "farm": ("farm",),
    "house": ("house",),
    "sensor": ("sensor",),
    "device": ("device", "deviceid", "deveui"),
    "quantity": ("quantity",),
    "unit": ("unit",),
    "value": ("value",),
    "animals": ("animals", "headcount"),
    "weight_kg": ("weightkg", "weight", "meanweightkg", "meanweight"),
}


@dataclass(frozen=True)
class Header:
    titles: list[str]
    mapping: Mapping

    def places(self, title: str) -> list[int]:
        wanted = folded(title)
        return [at for at, own in enumerate(self.titles) if folded(own) == wanted]

    def keys(self) -> dict[Key, list[int]]:
        """The columns of each key that occurs, under its most usual spelling."""
        places: dict[str, list[int]] = {}
        for at, title in enumerate(self.titles):
            places.setdefault(folded(title).rstrip(":"), []).append(at)
        keys = {}
        for key, title in self.mapping.titles.items():
            keys[key] = places.pop(folded(title).rstrip(":"), [])
        for key, spellings in _SPELLINGS.items():
            keys.setdefault(key, next(filter(None, map(places.get, spellings)), []))
        return {key: found for key, found in keys.items() if found}

    def lacks(self) -> list[str]:
        """What keeps these titles from being a whole header, the gravest first."""
        keys, mapping = self.keys(), self.mapping
        titles = set(map(folded, self.titles))
        lacks = [f"no title {title!r}" for key, title in mapping.titles.items() if key not in keys]
        own_times = {folded(column.time) for column in mapping.column if column.time}
        if keys.keys().isdisjoint(("time", "date")) and titles.isdisjoint(own_times):
            lacks.append("no title time; add one, or name the column in a --mapping file")
        is_placed = any(place.house or place.farm or place.device for place in (mapping, *mapping.column))
        if not is_placed and keys.keys().isdisjoint(("house", "farm", "device", "sensor")):
            lacks.append("no title house; add that column, or give the house in a --mapping file")
        if "quantity" in keys:
            if "value" not in keys:
                lacks.append("the title quantity, but not value; add that column")
        elif mapping.column:
            numbered = any(
                (column.number or len(self.titles) + 1) <= len(self.titles) for column in mapping.column
            )
            if not numbered and titles.isdisjoint(mapping.by_title):
                lacks.append("none of the mapping's columns")
        elif not (
            mapping.device or keys.keys() & {"animals", "device", "sensor"} or any(map(meaning, self.titles))
        ):
            others = [title for title in self.titles if title][-1:]
            lacks.append(
                f"no column of values ({', '.join(map(repr, others))[:60]} is not a known quantity); "
                "title one like temperature_c, or name it in a --mapping file"
            )
        return lacks

    def columns(self, line: int) -> dict[Key, int]:
        """Raises InputError unless each key has one column."""
        keys = self.keys()
        for key, places in keys.items():
            if len(places) > 1:
                raise InputError(f"line {line} has the title {key!r} twice; remove one")
        return {key: places[0] for key, places in keys.items()}


def header_lacks(titles: list[str], mapping: Mapping = NO_MAPPING) -> list[str] | None:
    """None for a row that has nothing of a header."""
    header = Header(titles, mapping)
    has_known_title = header.keys() or any(folded(title) in mapping.by_title for title in titles)
    return header.lacks() if has_known_title or any(map(meaning, titles)) else None
