"""Runs services as a Faust app.

Faust gives the process its lifecycle, signals and supervision. Its agents and Tables are not used: they
handle one message at a time, and can lose or repeat messages on a fault.
"""

import asyncio
import gc
import logging
import socket
import tempfile
from collections.abc import Sequence

import faust
import mode
import structlog
from faust.app.base import BootStrategy as FaustBootStrategy

from barncast.farms.config import Farm
from barncast.pipeline import STAGES
from barncast_services.clock import wall_clock_ms
from barncast_services.ingest.inlets import Inlets
from barncast_services.ingest.service import Ingest
from barncast_services.kafka.cluster import Cluster
from barncast_services.kafka.log import KafkaLog
from barncast_services.kafka.worker import StageWorker
from barncast_services.service import Service, cancel_and_wait
from barncast_services.serving import ModelSupply
from barncast_services.web import WebServer, web_app

logger = structlog.get_logger(__name__)
_FAUST_LOGGER = logging.getLogger("faust")  # or its chatter would count as ours


class _App(faust.App):
    logger = _FAUST_LOGGER

    class BootStrategy(FaustBootStrategy):
        enable_kafka = False
        enable_web = False  # it binds to every address, and its one probe always says OK


class _Supervised(mode.Service):
    logger = _FAUST_LOGGER

    def __init__(self, service: Service) -> None:
        super().__init__()
        self._service = service
        self._running: asyncio.Future[None] | None = None

    async def on_start(self) -> None:
        self._running = self.add_future(self._service.run())

    async def on_stop(self) -> None:
        if self._running:
            await cancel_and_wait([self._running])


def run_services(
    cluster: Cluster,
    wanted: Sequence[str],
    farms: Sequence[Farm],
    listener: socket.socket | None,
    inlets: Inlets,
    commit_interval_s: float,
    supply: ModelSupply | None,
) -> None:
    """Ends the process on a signal, or with status 1 on a fault."""
    services: list[Service] = [
        StageWorker(cluster, stage, commit_interval_s, supply)
        for stage in STAGES
        if stage.name.split("-")[0] in wanted
    ]
    routers = []
    if Ingest.name in wanted:
        ingest = Ingest(KafkaLog(cluster), farms, wall_clock_ms)
        ingest_routes, subscribers = inlets.attach(ingest)
        services += [ingest, *subscribers]
        routers.append(ingest_routes)
    server = WebServer(web_app(services, routers), listener, inlets.public)
    logger.info("starting", services=list(wanted), address=server.address, kafka=cluster.broker.address)

    # A batch is many thousands of live objects, which would set off one full collection after another.
    gc.freeze()
    gc.set_threshold(200_000)

    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    with tempfile.TemporaryDirectory() as unused:  # Faust insists on a folder
        app = _App(cluster.name("+".join(wanted)), datadir=unused, loop=loop, web_enabled=False)
        for service in (*services, server):
            app.add_dependency(_Supervised(service))
        app.finalize()
        worker = faust.Worker(app, loop=loop, override_logging=False, redirect_stdouts=False, quiet=True)
        worker.spinner = None
        worker.execute_from_commandline()
