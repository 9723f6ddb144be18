"""`POST /v1/readings`."""

import asyncio
from typing import Any

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import JSONResponse

from barncast.errors import InputError
from barncast.readings.posted import parse_json
from barncast.stream.letters import DeadLetter
from barncast.stream.log import live_block
from barncast.stream.names import Names
from barncast.stream.stage import Topic
from barncast.wire.topics import messages
from barncast_services import metrics
from barncast_services.ingest.service import Ingest, NotStoredError, Writes

MAX_BODY_BYTES = 16 * 2**20
_INLINE_BYTES = 64 * 2**10
"""A larger body is parsed in a thread, so that it does not hold up other senders."""


def ingest_routes(ingest: Ingest) -> APIRouter:
    router = APIRouter()

    def parse(body: bytes) -> tuple[Writes, dict[str, Any]]:
        names = Names()
        readings, rejected = parse_json(body, names, ingest.directory, ingest.clock())
        letters = [
            DeadLetter("rejected", item.cause, item.text.encode(errors="replace")) for item in rejected
        ]
        writes = {
            Topic.READINGS: messages(Topic.READINGS, [live_block(readings, names)], names),
            Topic.DEAD_LETTERS: messages(Topic.DEAD_LETTERS, letters, names),
        }
        causes = [{"index": item.index, "cause": item.cause} for item in rejected]
        return writes, {"accepted": len(readings), "rejected": causes}

    @router.post("/v1/readings")
    async def post_readings(request: Request) -> Response:
        """Takes a JSON array of readings, and answers once the good ones are stored."""
        body = await _limited_body(request)
        try:
            await ingest.wait_for_directory()
            writes, reply = (
                parse(body) if len(body) <= _INLINE_BYTES else await asyncio.to_thread(parse, body)
            )
            await ingest.store(writes)
        except InputError as error:
            raise HTTPException(400, str(error)) from None
        except NotStoredError as error:
            raise HTTPException(503, f"not stored: {error}", {"Retry-After": "5"}) from None
        metrics.READINGS.labels("accepted").inc(reply["accepted"])
        metrics.READINGS.labels("rejected").inc(len(reply["rejected"]))
        metrics.DEAD_LETTERS.labels("rejected").inc(len(reply["rejected"]))
        return JSONResponse(reply)

    return router


async def _limited_body(request: Request) -> bytes:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY_BYTES:
            raise HTTPException(413, f"the body is over {MAX_BODY_BYTES >> 20} MiB; send it in parts")
    return bytes(body)
