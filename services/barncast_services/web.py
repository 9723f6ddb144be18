"""The one web server of a process: probes, metrics, and the routes of its services."""

import asyncio
import contextlib
import errno
import os
import socket
from collections.abc import Iterator, Sequence

import uvicorn
from fastapi import APIRouter, Depends, FastAPI, Response
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from barncast.errors import InputError
from barncast_services.access import LOOPBACK as LOOPBACK
from barncast_services.access import guard, open_to_others
from barncast_services.service import Service, is_stuck

_KEEP_ALIVE_S = 75
"""Longer than clients keep an idle connection, or a post can meet one that is just being closed."""


def listen(port: int, host: str = LOOPBACK, option: str = "--port") -> socket.socket:
    """Binds at once, so that a port in use is reported before anything starts. Port 0 takes any free one."""
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.create_server(address[:2], family=family, dualstack_ipv6=host == "::")
    except (OSError, UnicodeError) as error:
        if not isinstance(error, OSError) or error.errno not in (errno.EADDRINUSE, errno.EACCES):
            raise InputError(
                f"--host: {host!r} is not an address of this machine. 0.0.0.0 means all"
            ) from None
        cause = os.strerror(error.errno).lower()
        raise InputError(f"cannot listen on port {port}: {cause}. Choose another with {option}") from None
    # Connections inherit this. Without it, a reply's body waits 40 ms for the header to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def web_app(services: Sequence[Service], routers: Sequence[APIRouter]) -> FastAPI:
    """A route is served only on this machine, unless it is marked `open_to_others`."""
    # Behind a proxy, a redirect would send the token again, to http://.
    app = FastAPI(title="barncast", openapi_url=None, redirect_slashes=False, dependencies=[Depends(guard)])
    for router in routers:
        app.include_router(router)

    @app.get("/livez")
    @open_to_others
    async def live() -> Response:
        return _verdict("live", {"process": "a step has hung"} if is_stuck() else {})

    @app.get("/readyz")
    @open_to_others
    async def ready() -> Response:
        return _verdict("ready", {one.name: cause for one in services if (cause := one.waiting_for())})

    @app.get("/metrics")
    @open_to_others
    async def metrics() -> Response:
        return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)

    return app


def _verdict(word: str, causes: dict[str, str]) -> Response:
    return JSONResponse({word: not causes, "causes": causes}, 503 if causes else 200)


class _Server(uvicorn.Server):
    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # the process, not the server, decides what a signal means


class WebServer:
    name = "web"

    def __init__(
        self, app: FastAPI, local: socket.socket | None, public: socket.socket | None = None
    ) -> None:
        """Only what comes to `local` can count as coming from this machine."""
        self._listeners = [listener for listener in (local, public) if listener]
        self.address = address_of(self._listeners[0])
        app.state.local_address = local and local.getsockname()
        self._server = _Server(
            uvicorn.Config(
                app,
                log_config=None,
                access_log=False,  # a path or a query may hold a token
                proxy_headers=False,
                lifespan="off",
                timeout_graceful_shutdown=5,
                timeout_keep_alive=_KEEP_ALIVE_S,
            )
        )

    async def run(self) -> None:
        serving = asyncio.create_task(self._server.serve(self._listeners))
        try:
            await asyncio.shield(serving)
        finally:
            self._server.should_exit = True  # lets requests in progress get their answer
            await serving

    def waiting_for(self) -> None:
        return None
