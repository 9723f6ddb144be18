"""Records that only ingest and the commands read: those of `houses` and `dead-letters`."""

from collections.abc import Iterable
from dataclasses import asdict

from barncast.farms.config import FarmChange
from barncast.farms.tokens import Token
from barncast.stream.letters import DeadLetter
from barncast.wire.codec import decode, encode
from barncast.wire.message import Message, key_of


def token_message(token: Token) -> Message:
    return Message(key_of(token.farm, "token", token.digest), encode("token", asdict(token)))


def read_setting(value: bytes) -> FarmChange | Token:
    """A record of the `houses` topic."""
    schema, fields = decode(value)
    return Token(**fields) if schema == "token" else FarmChange.model_validate(fields)


def farms_in(values: Iterable[bytes]) -> list[FarmChange]:
    return [setting for setting in map(read_setting, values) if isinstance(setting, FarmChange)]


def read_letter(value: bytes) -> DeadLetter:
    return DeadLetter(**decode(value)[1])
