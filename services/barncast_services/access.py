"""Which requests come from this machine, and which routes serve others."""

from collections.abc import Callable
from typing import Any, TypeVar

from fastapi import HTTPException, Request

LOOPBACK = "127.0.0.1"

_Endpoint = TypeVar("_Endpoint", bound=Callable[..., Any])
_PROXY_HEADERS = frozenset(
    (b"forwarded", b"via", b"x-forwarded-for", b"x-forwarded-host", b"x-forwarded-proto", b"x-real-ip")
)


def open_to_others(endpoint: _Endpoint) -> _Endpoint:
    """Marks a route that shows no farm's data, and that asks for a token if it takes any."""
    endpoint.is_open = True  # type: ignore[attr-defined]
    return endpoint


def is_local(request: Request) -> bool:
    """The peer's address would not tell: behind a reverse proxy it is always loopback."""
    return (
        tuple(request.scope["server"]) == request.app.state.local_address
        and _PROXY_HEADERS.isdisjoint([name for name, _ in request.scope["headers"]])
        # Without this, a web site could reach loopback by pointing its own name there.
        and request.headers.get("host", "").partition(":")[0] in (LOOPBACK, "localhost")
    )


async def guard(request: Request) -> None:
    """Runs before every route."""
    origin = request.headers.get("origin")
    if origin is not None and origin.partition("://")[2] != request.headers.get("host"):
        raise HTTPException(403, "pages of other web sites may not call barncast")
    if not (hasattr(request.scope["endpoint"], "is_open") or is_local(request)):
        raise HTTPException(403, "the console has no sign-in, so it is only served on barncast's own machine")
