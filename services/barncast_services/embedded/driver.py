"""Puts the embedded services together."""

import asyncio
import socket
from collections.abc import Sequence
from pathlib import Path

import sqlalchemy as sql

from barncast.alerts.readings_stage import ReadingAlerts
from barncast.farms.config import Farm
from barncast.pipeline import STAGES
from barncast_services.clock import Clock, wall_clock_ms
from barncast_services.console.routes import console_routes
from barncast_services.embedded.database import open_database
from barncast_services.embedded.log import SqliteLog
from barncast_services.embedded.runner import Runner
from barncast_services.ingest.inlets import NO_INLETS, Inlets
from barncast_services.ingest.service import Ingest
from barncast_services.service import Service, run_until_signalled
from barncast_services.serving import ModelSupply
from barncast_services.web import WebServer, address_of, web_app


class Embedded:
    def __init__(
        self,
        engine: sql.Engine,
        farms: Sequence[Farm],
        listener: socket.socket,
        clock: Clock,
        inlets: Inlets = NO_INLETS,
        supply: ModelSupply | None = None,
    ) -> None:
        log = SqliteLog(engine)
        self.ingest = Ingest(log, farms, clock)
        self.runners = [
            # Apart, so that a backlog or a fault in another stage never holds up an emergency.
            Runner("emergencies", [ReadingAlerts], engine, log),
            Runner("climate", [stage for stage in STAGES if stage is not ReadingAlerts], engine, log, supply),
        ]
        ingest_routes, subscribers = inlets.attach(self.ingest)
        self.services: list[Service] = [*self.runners, self.ingest, *subscribers]
        routes = [ingest_routes, console_routes(engine, self.ingest)]
        self.server = WebServer(web_app(list(self.services), routes), listener, inlets.public)
        self.services.append(self.server)


def run_embedded(
    data: Path, farms: Sequence[Farm], listener: socket.socket, inlets: Inlets, supply: ModelSupply | None
) -> None:
    with open_database(data) as engine:
        embedded = Embedded(engine, farms, listener, wall_clock_ms, inlets, supply)
        if inlets.public:
            print(f"Senders with a token can write to {address_of(inlets.public)}.")
        print(
            f"barncast is at {embedded.server.address}, with its data in {data}. Ctrl-C stops it.", flush=True
        )
        asyncio.run(run_until_signalled(embedded.services))
