"""The ways into ingest, put together for a driver."""

import socket
from collections.abc import Sequence
from typing import NamedTuple

from fastapi import APIRouter

from barncast_services.ingest.brokers import Broker
from barncast_services.ingest.mqtt import Subscriber
from barncast_services.ingest.receiver import Receiver
from barncast_services.ingest.routes import ingest_routes
from barncast_services.ingest.service import Ingest


class Inlets(NamedTuple):
    """Those beside the port on loopback."""

    public: socket.socket | None = None
    """Where every write needs a token, and the console is not served."""
    brokers: Sequence[Broker] = ()

    def attach(self, ingest: Ingest) -> tuple[APIRouter, list[Subscriber]]:
        receiver = Receiver(ingest)
        return ingest_routes(receiver), [Subscriber(broker, receiver) for broker in self.brokers]


NO_INLETS = Inlets()
