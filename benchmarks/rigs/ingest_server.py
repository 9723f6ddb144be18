"""Ingest on SQLite with no stages behind it, and beside its routes those of the floor.

    python -m rigs.ingest_server FOLDER DEVICES

Prints its address and a token. `GET /cpu` gives the CPU seconds that all its threads have used.
"""

import asyncio
import gc
import json
import sys
import time
from pathlib import Path

from fastapi import Request, Response

from barncast.farms.tokens import Token, digest_of, new_secret
from barncast.stream.stage import Topic
from barncast.wire.records import token_message
from barncast_services import metrics
from barncast_services.clock import wall_clock_ms
from barncast_services.embedded.database import open_database
from barncast_services.embedded.log import SqliteLog
from barncast_services.ingest.brokers import load_brokers
from barncast_services.ingest.limits import Allowances
from barncast_services.ingest.mqtt import Subscriber
from barncast_services.ingest.receiver import Receiver
from barncast_services.ingest.routes import ingest_routes
from barncast_services.ingest.service import Ingest
from barncast_services.service import run_until_signalled
from barncast_services.web import WebServer, listen, web_app
from rigs.payloads import registered_farm


def split_lines(body: bytes) -> object:
    """It knows no escapes, and converts no number."""
    return [
        (series.split(","), [field.split("=") for field in fields.split(",")], stamp)
        for series, fields, stamp in (line.split(" ") for line in body.decode().splitlines())
    ]


async def serve(folder: Path, devices: int) -> None:
    with open_database(folder) as engine, listen(0) as listener:
        log, secret = SqliteLog(engine), new_secret()
        await log.append({Topic.HOUSES: [token_message(Token("north", digest_of(secret), 0))]})
        receiver = Receiver(Ingest(log, [registered_farm(devices)], wall_clock_ms))
        routes = ingest_routes(receiver, Allowances(bytes_per_s=1e12))

        @routes.post("/floor/{name}")
        async def floor(request: Request) -> Response:
            (split_lines if request.path_params["name"] == "influx" else json.loads)(await request.body())
            return Response(b"{}")

        @routes.get("/cpu")
        async def cpu() -> list[float]:
            return [time.process_time(), metrics.READINGS.labels("accepted")._value.get()]

        subscribers = [Subscriber(broker, receiver) for broker in load_brokers(folder / "mqtt.toml")]
        server = WebServer(web_app([receiver.ingest, *subscribers], [routes]), listener)
        gc.freeze()  # or full collections would pad the floor, which makes the most objects
        gc.set_threshold(200_000)
        print(server.address, secret, flush=True)
        await run_until_signalled([receiver.ingest, *subscribers, server])


if __name__ == "__main__":
    asyncio.run(serve(Path(sys.argv[1]), int(sys.argv[2])))
