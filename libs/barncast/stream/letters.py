"""What barncast could not use, kept with the cause."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

LetterKind: TypeAlias = Literal["rejected", "unassigned", "left-out", "late", "unreadable", "gap"]


@dataclass(frozen=True)
class DeadLetter:
    kind: LetterKind
    cause: str
    payload: bytes
    farm: str = ""
    house: str = ""
