"""How to reach Kafka. Every client that barncast makes takes its options from here."""

from dataclasses import dataclass, field
from typing import Any

from barncast_services.kafka.security import Security


@dataclass(frozen=True)
class Broker:
    address: str
    security: Security = field(default_factory=Security.from_environment)

    def client_options(self) -> dict[str, Any]:
        return {"bootstrap_servers": self.address, **self.security.client_options()}
