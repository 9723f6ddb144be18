"""One change in an alarm's life."""

import json
import uuid
from dataclasses import dataclass
from typing import Literal, TypeAlias

Kind: TypeAlias = Literal["high", "low", "emergency", "silence", "sensor_fault"]
Severity: TypeAlias = Literal["warning", "major", "critical"]

_ID_SPACE = uuid.UUID("5d0c6a51-3f0e-4b53-9c59-7a1c0b6de2a4")


@dataclass(frozen=True)
class Alert:
    """`schemas/alert.avsc` documents the fields."""

    time_ms: int
    farm: str
    house: str
    sensor: str
    quantity: str
    kind: Kind
    severity: Severity
    state: Literal["raised", "cleared"]
    since_ms: int
    message: str
    value: float | None = None
    limit: float | None = None

    @property
    def id(self) -> str:
        """The same for an alarm's raising and clearing, wherever and however often they are computed."""
        identity = [self.farm, self.house, self.sensor, self.quantity, self.kind, self.since_ms]
        return str(uuid.uuid5(_ID_SPACE, json.dumps(identity)))
