"""What all settings have in common."""

import unicodedata
from collections import Counter
from collections.abc import Iterable
from typing import Annotated
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BaseModel, ConfigDict

MAX_NAME_LENGTH = 200


def checked_name(name: str) -> str:
    """The name of a farm, house or sensor without the space around it. Raises ValueError with the cause."""
    name = unicodedata.normalize("NFC", name.strip())  # some systems save é as two characters
    if not name:
        raise ValueError("is empty")
    if len(name) > MAX_NAME_LENGTH:
        raise ValueError(f"is longer than {MAX_NAME_LENGTH} characters")
    if not name.replace("\N{NO-BREAK SPACE}", " ").isprintable():
        raise ValueError("holds a character that cannot be printed")
    return name


def checked_zone(zone: str) -> str:
    """Raises ValueError unless this names a time zone."""
    try:
        ZoneInfo(zone)
    except (KeyError, ValueError, OSError):
        raise ValueError(f"{zone!r} is not a time zone; write it like Europe/Copenhagen") from None
    return zone


def refuse_repeats(what: str, ids: Iterable[str]) -> None:
    for name, count in Counter(ids).items():
        if count > 1:
            raise ValueError(f"{what} id {name!r} is used {count} times")


Name = Annotated[str, AfterValidator(checked_name)]


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)
