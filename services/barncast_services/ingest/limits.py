"""How much a sender may send. The parsers have the limits on what is inside a body."""

import asyncio
import contextlib
import gzip
import io
import math
import zlib
from collections.abc import AsyncIterator

from fastapi import HTTPException, Request
from starlette.requests import ClientDisconnect

from barncast.errors import InputError
from barncast.readings.live.points import TooLargeError
from barncast.times import SECOND_MS

MAX_BODY_BYTES = 16 * 2**20
RATE_BYTES_PER_S = 2**20
"""For each farm: about 10,000 readings, or 100 requests."""
REQUEST_BYTES, LETTER_BYTES = 10 * 2**10, 200
"""What each request, and each dead letter, counts for beside the body."""

_BURST_S = 120
_BODY_DEADLINE_S = 120
_MOST_HELD_BYTES = 8 * MAX_BODY_BYTES


class Allowances:
    """A bucket for each farm, kept as the time at which it will be full again."""

    def __init__(self, bytes_per_s: float = RATE_BYTES_PER_S) -> None:
        self._bytes_per_ms = bytes_per_s / SECOND_MS
        self._full_at_ms: dict[str, float] = {}

    def wait_s(self, farm: str, now_ms: int) -> int:
        """0 if the farm may send now."""
        return max(math.ceil((self._full_at_ms.get(farm, 0) - now_ms) / SECOND_MS) - _BURST_S, 0)

    def spend(self, farm: str, now_ms: int, size: int) -> None:
        self._full_at_ms[farm] = max(self._full_at_ms.get(farm, 0), now_ms) + size / self._bytes_per_ms


def refuse_long(size: int) -> None:
    if size > MAX_BODY_BYTES:
        raise TooLargeError(f"the body is over {MAX_BODY_BYTES >> 20} MiB; send it in parts")


class Bodies:
    """Reads bodies, and bounds the memory that those of one farm hold at once."""

    def __init__(self) -> None:
        self._held: dict[str, int] = {}

    @contextlib.asynccontextmanager
    async def read(self, request: Request, farm: str) -> AsyncIterator[bytes]:
        taken = 0

        def hold(size: int) -> None:
            nonlocal taken
            self._held[farm], taken = self._held.get(farm, 0) + size - taken, size
            refuse_long(size)
            if self._held[farm] > _MOST_HELD_BYTES:
                raise HTTPException(503, "too many large bodies are coming at once", {"Retry-After": "5"})

        encoding = request.headers.get("content-encoding", "identity").lower()
        if encoding not in ("identity", "gzip"):
            raise HTTPException(415, "the body must be plain, or compressed with gzip")
        refuse_long(int(request.headers.get("content-length", 0)))
        try:
            chunks = []
            try:
                async with asyncio.timeout(_BODY_DEADLINE_S):
                    async for chunk in request.stream():
                        hold(taken + len(chunk))
                        chunks.append(chunk)
            except (TimeoutError, ClientDisconnect):
                raise HTTPException(503, f"the body did not arrive within {_BODY_DEADLINE_S} s") from None
            body = _unzipped(b"".join(chunks)) if encoding == "gzip" else b"".join(chunks)
            chunks.clear()
            hold(len(body))
            yield body
        finally:
            self._held[farm] = self._held.get(farm, 0) - taken


def _unzipped(body: bytes) -> bytes:
    """Stops one byte past the limit."""
    try:
        return gzip.GzipFile(fileobj=io.BytesIO(body)).read(MAX_BODY_BYTES + 1)
    except (OSError, EOFError, zlib.error):
        raise InputError("the body is not valid gzip") from None
