"""The routes that take readings. Each answers once the good ones are stored."""

import json
from collections.abc import Awaitable, Callable
from typing import Any

from fastapi import APIRouter, HTTPException, Request, Response

from barncast.errors import InputError
from barncast.farms.tokens import PREFIX, Token
from barncast.readings.live.formats import FORMATS
from barncast.readings.live.outcome import Outcome
from barncast.readings.live.points import MAX_CAUSES, Envelope, TooLargeError
from barncast.readings.routing import Source
from barncast_services.access import open_to_others
from barncast_services.ingest.credentials import token_of
from barncast_services.ingest.limits import (
    LETTER_BYTES,
    REQUEST_BYTES,
    Allowances,
    Bodies,
    read_body,
    try_later,
)
from barncast_services.ingest.receiver import Parcel, Receiver
from barncast_services.ingest.service import NotStoredError


def ingest_routes(receiver: Receiver, allowances: Allowances | None = None) -> APIRouter:
    router, desk = APIRouter(), _Desk(receiver, allowances or Allowances())

    def endpoint(format_name: str) -> Callable[[Request], Awaitable[Response]]:
        @open_to_others
        async def post(request: Request) -> Response:
            return _json(_summary(await desk.take(request, format_name)))

        return post

    for name in FORMATS:
        router.add_api_route(f"/v1/{name}", endpoint(name), methods=["POST"], name=name)
    router.add_api_route("/api/v1/{name}/telemetry", endpoint("thingsboard"), methods=["POST"])

    @router.post("/api/v2/write")
    @open_to_others
    async def write_influx_2(request: Request) -> Response:
        """Telegraf takes 200 as done. It drops a batch on 400, halves it on 413, and keeps it on 429."""
        try:
            outcome = await desk.take(request, "influx")
        except HTTPException as error:
            return _json({"code": "invalid", "message": error.detail}, error.status_code, error.headers)
        return (
            _json(_summary(outcome)) if outcome.rejected or outcome.unassigned else Response(status_code=204)
        )

    @router.post("/write")
    @open_to_others
    async def write_influx_1(request: Request) -> Response:
        """Telegraf drops a batch on any 4xx, even 429, and sends it again on anything else but 204."""
        try:
            outcome = await desk.take(request, "influx")
        except HTTPException as error:
            status = 503 if error.status_code == 429 else error.status_code
            return _json({"error": error.detail}, status, error.headers)
        if not outcome.rejected:
            return Response(status_code=204)
        cause = f"partial write: {outcome.rejected[0].cause} dropped={outcome.rejected_count}"
        return _json({"error": cause, **_summary(outcome)}, 400)

    @router.api_route("/ping", methods=["GET", "HEAD"], include_in_schema=False)
    @open_to_others
    async def ping() -> Response:
        return Response(status_code=204)

    @router.post("/query", include_in_schema=False)
    @open_to_others
    async def query() -> Response:
        """After a 403, Telegraf stops trying to create its database."""
        return _json({"results": [{"error": "barncast only takes writes, and needs no database"}]}, 403)

    return router


class _Desk:
    def __init__(self, receiver: Receiver, allowances: Allowances) -> None:
        self._receiver, self._allowances, self._bodies = receiver, allowances, Bodies()

    async def take(self, request: Request, format_name: str) -> Outcome:
        """Raises HTTPException."""
        try:
            await self._receiver.ingest.wait_for_directory()
            parcel = await self._take(request, format_name)
        except InputError as error:
            raise _refused(error) from None
        except NotStoredError as error:
            raise try_later(f"not stored: {error}") from None
        if parcel.refusal:
            raise _refused(parcel.refusal)
        return parcel.outcome

    async def _take(self, request: Request, format_name: str) -> Parcel:
        ingest = self._receiver.ingest
        token = token_of(request, ingest.tokens)
        farm = token.farm if token else ""
        if farm and (wait_s := self._allowances.wait_s(farm, ingest.clock())):
            raise HTTPException(429, "this farm is sending too fast", {"Retry-After": str(wait_s)})
        self._allowances.spend(farm, ingest.clock(), REQUEST_BYTES)
        with self._bodies.room(farm) as hold:
            parcel = await self._unpack(request, format_name, await read_body(request, hold), token)
            await self._receiver.store([parcel])
        return parcel

    async def _unpack(self, request: Request, format_name: str, body: bytes, token: Token | None) -> Parcel:
        query, in_path = request.query_params, request.path_params.get("name", "")
        farm, now_ms = token.farm if token else "", self._receiver.ingest.clock()
        device = (token and token.device) or query.get(
            "device", "" if in_path.startswith(PREFIX) else in_path
        )
        envelope = Envelope(now_ms, Source(device, query.get("house", "")), query.get("precision", ""))
        self._allowances.spend(farm, now_ms, len(body))
        parcel = await self._receiver.unpack(format_name, body, envelope, farm)
        self._allowances.spend(farm, now_ms, LETTER_BYTES * len(parcel.outcome.letters))
        return parcel


def _refused(error: InputError) -> HTTPException:
    return HTTPException(413 if isinstance(error, TooLargeError) else 400, str(error))


def _summary(outcome: Outcome) -> dict[str, Any]:
    return {
        "accepted": len(outcome.rows),
        "rejected": [rejection._asdict() for rejection in outcome.rejected],
        "rejected_count": outcome.rejected_count,
        "unassigned": outcome.unassigned,
        "empty": outcome.empty,
        "left_out": sorted(outcome.left_out)[:MAX_CAUSES],
    }


def _json(content: Any, status: int = 200, headers: Any = None) -> Response:
    """In ASCII, so that a name which is not valid text can still be quoted."""
    return Response(json.dumps(content), status, headers, "application/json")
