"""What the titles of a table stand for."""

from dataclasses import dataclass
from functools import partial

from barncast.errors import InputError
from barncast.readings.checks import folded
from barncast.readings.content import MisfitError
from barncast.readings.mapping import Key, Mapping
from barncast.readings.table import Table, read_table
from barncast.titles import meaning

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
        if (mapping.house or mapping.device) and "house" in keys:
            lacks.append("a house column, so the mapping's house or device cannot be meant for it")
        if "quantity" in keys:
            if "value" not in keys:
                lacks.append("the title quantity, but not value; add that column")
        elif mapping.column:
            if titles.isdisjoint(mapping.by_title) and not self._needs_numbers(keys):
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

    def _needs_numbers(self, keys: dict[Key, list[int]]) -> bool:
        """Any file has a third column, so a number fits only where the title does not speak for itself."""
        numbered = {column.number - 1 for column in self.mapping.column if column.number}
        return any(
            self.mapping.titles or not meaning(self.titles[at]) or len(self.places(self.titles[at])) > 1
            for at in numbered.difference(*keys.values())
            if at < len(self.titles)
        )

    def columns(self, line: int) -> dict[Key, int]:
        """Raises InputError unless each key has one column."""
        keys = self.keys()
        for key, places in keys.items():
            if len(places) > 1:
                raise InputError(f"line {line} has the title {key!r} twice; remove one")
        return {key: places[0] for key, places in keys.items()}


def table_in(text: bytes, mapping: Mapping) -> Table:
    """Raises MisfitError unless the text has a table that the mapping describes."""
    table = read_table(text, partial(_lacks, mapping=mapping))
    quantities = Header(table.titles, mapping).keys().get("quantity")
    if quantities and mapping.column and not mapping.titles:
        entries = table.columns[quantities[0]].unique().to_pylist()
        if mapping.by_title.keys().isdisjoint(map(folded, entries)):
            raise MisfitError("its quantity column has none of the mapping's columns")
    return table


def _lacks(titles: list[str], mapping: Mapping) -> list[str] | None:
    """None for a row that has nothing of a header."""
    header = Header(titles, mapping)
    has_known_title = header.keys() or any(folded(title) in mapping.by_title for title in titles)
    return header.lacks() if has_known_title or any(map(meaning, titles)) else None
