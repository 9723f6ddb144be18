"""One record of a topic."""

import json
from functools import lru_cache
from typing import NamedTuple

MAX_RECORD_BYTES = 8 * 2**20
"""Room for a handover, and for the state of a house with as many series as are allowed."""


class Message(NamedTuple):
    key: bytes | None
    """None for a heartbeat, which belongs on every partition."""
    value: bytes


@lru_cache(maxsize=1 << 16)
def key_of(*parts: str | int) -> bytes:
    """A JSON array, such as `["north","h1"]`, so that no name can be mistaken for two."""
    return json.dumps(parts, ensure_ascii=False, separators=(",", ":")).encode()


def farm_of(key: bytes) -> str:
    """The farm that decides a record's partition."""
    return json.loads(key)[0]
