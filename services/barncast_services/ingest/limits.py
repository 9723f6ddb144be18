"""How much a sender may send. The parsers have the limits on what is inside a body."""

import asyncio
import contextlib
import gzip
import io
import math
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator

from fastapi import HTTPException, Request
from starlette.requests import ClientDisconnect

from barncast.errors import InputError
from barncast.readings.live.points import TooLargeError
from barncast.times import SECOND_MS

MAX_BODY_BYTES = 16 * 2**20
MOST_HELD_BYTES, MOST_HELD_BY_A_FARM = 8 * MAX_BODY_BYTES, 4 * MAX_BODY_BYTES
RATE_BYTES_PER_S = 2**20
"""For each farm: about 10,000 readings, or 100 requests."""
REQUEST_BYTES, LETTER_BYTES = 10 * 2**10, 200
"""What each request, and each dead letter, counts for beside the body."""

_BURST_S = 120
_BODY_DEADLINE_S = 120
_SMALL_BYTES = 64 * 2**10
"""Always let in, so that backlogs keep no uplink out. The server buffers as much for any connection."""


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
    """Bounds the memory that bodies hold, from before they are read until their readings are stored."""

    def __init__(self) -> None:
        self._total = 0
        self._held: defaultdict[str, int] = defaultdict(int)

    @contextlib.contextmanager
    def room(self, farm: str) -> Iterator[Callable[[int], None]]:
        """Gives a function that makes room for one body of at least this size, or raises."""
        taken = 0

        def hold(size: int) -> None:
            nonlocal taken
            refuse_long(size)
            if (more := size - taken) <= 0:
                return
            is_full = self._total + more > MOST_HELD_BYTES or self._held[farm] + more > MOST_HELD_BY_A_FARM
            if is_full and size > _SMALL_BYTES:
                raise try_later("too many large bodies are coming at once")
            self._total, self._held[farm], taken = self._total + more, self._held[farm] + more, size

        try:
            yield hold
        finally:
            self._total, self._held[farm] = self._total - taken, self._held[farm] - taken


def try_later(cause: str) -> HTTPException:
    return HTTPException(503, cause, {"Retry-After": "5"})


async def read_body(request: Request, hold: Callable[[int], None]) -> bytes:
    """A body of unknown length, as when it is chunked or packed, is counted as it grows."""
    encoding = request.headers.get("content-encoding", "identity").lower()
    if encoding not in ("identity", "gzip"):
        raise HTTPException(415, "the body must be plain, or compressed with gzip")
    hold(int(request.headers.get("content-length", 0)))
    # Closing frees each buffer, which a traceback would otherwise hold until the next garbage collection.
    with io.BytesIO() as sent, io.BytesIO() as unpacked:
        try:
            async with asyncio.timeout(_BODY_DEADLINE_S):
                async for chunk in request.stream():
                    hold(sent.tell() + len(chunk))
                    sent.write(chunk)
        except (TimeoutError, ClientDisconnect):
            raise try_later(f"the body did not arrive within {_BODY_DEADLINE_S} s") from None
        if encoding == "identity":
            return sent.getvalue()
        sent.seek(0)
        try:
            with gzip.GzipFile(fileobj=sent) as packed:
                while unpacked.write(packed.read(_SMALL_BYTES)):
                    hold(unpacked.tell())
        except (OSError, EOFError, zlib.error):
            raise InputError("the body is not valid gzip") from None
        return unpacked.getvalue()
