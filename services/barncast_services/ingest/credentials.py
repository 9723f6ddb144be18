"""Finds a request's token, wherever its kind of client puts it."""

import base64
import contextlib
from collections.abc import Mapping

from fastapi import HTTPException, Request

from barncast.farms.tokens import PREFIX, Token, digest_of
from barncast_services.access import is_local


def token_of(request: Request, tokens: Mapping[str, Token]) -> Token | None:
    """None for a sender on this machine that has none. Raises 401 for any other without a valid one."""
    secret, is_near = _secret(request), is_local(request)
    # Some clients must be given a password, so until there are tokens any will do.
    if is_near and not (secret and (tokens or secret.startswith(PREFIX))):
        return None
    token = tokens.get(digest_of(secret))
    if token is None or token.revoked_ms is not None:
        cause = "the token is unknown or revoked" if secret else "a token is needed"
        raise HTTPException(401, f"{cause}; `barncast token add` makes one", {"WWW-Authenticate": "Bearer"})
    return token


def _secret(request: Request) -> str:
    in_path = request.path_params.get("name", "")
    if in_path.startswith(PREFIX):
        return in_path
    scheme, _, text = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic":
        with contextlib.suppress(ValueError):
            user, _, password = base64.b64decode(text).decode().partition(":")
            return password or user
    # InfluxDB 1 has `Token USER:PASSWORD`, and the password as the parameter `p`.
    return (text or scheme if scheme.startswith(PREFIX) else text).rpartition(":")[2].strip() or (
        request.query_params.get("p", "")
    )
