"""How to reach Kafka. Every client that barncast makes takes its options from here."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Broker:
    address: str

    def client_options(self) -> dict[str, Any]:
        return {"bootstrap_servers": self.address}
