"""What barncast could not use, kept with the cause."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class DeadLetter:
    kind: Literal["rejected", "late", "unreadable", "gap"]
    cause: str
    payload: bytes
    farm: str = ""
    house: str = ""
