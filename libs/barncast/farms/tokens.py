"""Tokens, each of which lets a sender write to one farm. Only their hashes are stored."""

import hashlib
import secrets
from dataclasses import dataclass

PREFIX = "bct_"


@dataclass(frozen=True)
class Token:
    farm: str
    digest: str
    created_ms: int
    label: str = ""
    device: str = ""
    """Whose readings they are, where a body names no device."""
    revoked_ms: int | None = None

    @property
    def id(self) -> str:
        return self.digest[:8]


def new_secret() -> str:
    """Safe in a URL's path, and short enough for a small device."""
    return PREFIX + secrets.token_hex(16)


def digest_of(secret: str) -> str:
    """A secret is 128 random bits, so a slow or salted hash would add nothing."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
