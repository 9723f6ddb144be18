"""The one web server of a process: probes, metrics, and the routes of its services."""

import asyncio
import contextlib
import os
import socket
from collections.abc import Iterator, Sequence
from urllib.parse import urlsplit

import uvicorn
from fastapi import APIRouter, Depends, FastAPI, HTTPException, Request, Response
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from barncast.errors import InputError
from barncast_services.service import Service, is_stuck

LOOPBACK = "127.0.0.1"


def listen(port: int) -> socket.socket:
    """Binds at once, so that a port in use is reported before anything starts. Port 0 takes any free one."""
    try:
        return socket.create_server((LOOPBACK, port))
    except OSError as error:
        cause = os.strerror(error.errno or 0).lower()
        raise InputError(f"cannot listen on port {port}: {cause}. Choose another with --port") from None


def web_app(services: Sequence[Service], routers: Sequence[APIRouter]) -> FastAPI:
    app = FastAPI(
        title="barncast", docs_url=None, redoc_url=None, dependencies=[Depends(_refuse_other_sites)]
    )
    # Without this, a web site could reach loopback by pointing its own name there.
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=[LOOPBACK, "localhost"])
    for router in routers:
        app.include_router(router)

    @app.get("/livez")
    async def live() -> Response:
        return _verdict("live", {"process": "a step has hung"} if is_stuck() else {})

    @app.get("/readyz")
    async def ready() -> Response:
        return _verdict("ready", {one.name: cause for one in services if (cause := one.waiting_for())})

    @app.get("/metrics")
    async def metrics() -> Response:
        return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)

    return app


def _verdict(word: str, causes: dict[str, str]) -> Response:
    return JSONResponse({word: not causes, "causes": causes}, 503 if causes else 200)


async def _refuse_other_sites(request: Request) -> None:
    origin = request.headers.get("origin")
    if origin is not None and urlsplit(origin).netloc != request.headers["host"]:
        raise HTTPException(403, "pages of other web sites may not call barncast")


class _Server(uvicorn.Server):
    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # the process, not the server, decides what a signal means


class WebServer:
    name = "web"

    def __init__(self, app: FastAPI, listener: socket.socket) -> None:
        self.address = f"http://{LOOPBACK}:{listener.getsockname()[1]}"
        self._listener = listener
        self._server = _Server(
            uvicorn.Config(
                app, log_config=None, access_log=False, lifespan="off", timeout_graceful_shutdown=5
            )
        )

    async def run(self) -> None:
        serving = asyncio.create_task(self._server.serve([self._listener]))
        try:
            await asyncio.shield(serving)
        finally:
            self._server.should_exit = True  # lets requests in progress get their answer
            await serving

    def waiting_for(self) -> None:
        return None
