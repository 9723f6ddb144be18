"""The mapping file, which says how to read an export with titles and habits of its own."""

from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal, Self, TypeAlias

from pydantic import AfterValidator, Field, field_validator, model_validator

from barncast.farms.loading import load_settings
from barncast.farms.settings import Name, Settings, checked_zone, refuse_repeats
from barncast.readings.checks import checked_meaning, folded
from barncast.readings.dates import DateOrder

Key: TypeAlias = Literal[
    "time", "date", "farm", "house", "sensor", "device", "quantity", "unit", "value", "animals", "weight_kg"
]
"""The titles that are not quantities."""
SPREADSHEET_DAYS = "spreadsheet"
"""The `time_format` of days since 1899."""


class _Place(Settings):
    farm: Name | None = None
    house: Name | None = None
    sensor: Name | None = None
    device: Name | None = None


class Column(_Place):
    """A column of values or, in the long layout, an entry of the quantity column."""

    title: str | None = None
    number: int | None = Field(default=None, ge=1)
    """From 1, for a title that is missing or used twice."""
    quantity: str | None = None
    unit: str | None = None
    time: str | None = None
    """The title of a time column of its own."""

    @model_validator(mode="after")
    def _is_clear(self) -> Self:
        if bool(self.title) == bool(self.number):
            raise ValueError("give either title or number")
        if self.quantity:
            checked_meaning(self.quantity, self.unit or "")
        return self


class Mapping(_Place):
    """Its names stand in for columns that the file lacks."""

    encoding: str = "utf-8"
    sheet: Name | None = None
    timezone: Annotated[str, AfterValidator(checked_zone)] | None = None
    clock_ahead_min: float = Field(default=0, ge=-24 * 60, le=24 * 60)
    date_order: DateOrder | None = None
    time_format: str | None = None
    decimal: Literal[".", ","] | None = None
    missing: tuple[str, ...] = ()
    """Texts that stand for an empty cell."""
    only_listed: bool = False
    titles: dict[Key, Name] = Field(default_factory=dict)
    column: tuple[Column, ...] = Field(default=(), max_length=1000)

    @field_validator("date_order", mode="before")
    @classmethod
    def _in_any_case(cls, order: object) -> object:
        return order.strip().lower() if isinstance(order, str) else order

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, encoding: str) -> str:
        try:
            "time,house\n".encode(encoding)
        except (LookupError, ValueError):
            raise ValueError(f"{encoding!r} is not an encoding, such as cp1252 or utf-16") from None
        return encoding

    @field_validator("time_format")
    @classmethod
    def _whole_date(cls, pattern: str) -> str:
        if pattern == SPREADSHEET_DAYS:
            return pattern
        day = datetime(2026, 3, 10, tzinfo=UTC)
        try:
            if datetime.strptime(day.strftime(pattern), pattern).date() == day.date():  # noqa: DTZ007
                return pattern
        except Exception:  # strptime lets the errors of `re` through
            pass
        raise ValueError(f"{pattern!r} is not the format of a whole date, such as %Y%m%d %H%M")

    @model_validator(mode="after")
    def _distinct_columns(self) -> Self:
        refuse_repeats("column", (folded(column.title or f"{column.number}") for column in self.column))
        return self

    @cached_property
    def by_title(self) -> dict[str, Column]:
        return {folded(column.title): column for column in self.column if column.title}


NO_MAPPING = Mapping()


def load_mapping(path: Path) -> Mapping:
    return load_settings(path, Mapping)
