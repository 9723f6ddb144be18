"""The live formats, by the names that routes and subscriptions use."""

from collections.abc import Callable
from typing import TypeAlias

from barncast.readings.live.lines import parse_lines
from barncast.readings.live.lorawan import parse_chirpstack, parse_tts
from barncast.readings.live.own import parse_own
from barncast.readings.live.points import Envelope, Points
from barncast.readings.live.senml import parse_senml
from barncast.readings.live.telegraf import parse_telegraf
from barncast.readings.live.thingsboard import parse_device, parse_gateway

Parser: TypeAlias = Callable[[bytes, Envelope], Points]
"""Raises InputError if the body as a whole cannot be used."""

FORMATS: dict[str, Parser] = {
    "readings": parse_own,
    "chirpstack": parse_chirpstack,
    "tts": parse_tts,
    "senml": parse_senml,
    "thingsboard": parse_device,
    "thingsboard-gateway": parse_gateway,
    "influx": parse_lines,
    "telegraf": parse_telegraf,
}
