"""Sends bodies through the live parsers and their shared check, without a server."""

import json
import tomllib
from datetime import datetime

from barncast.farms.config import Farm
from barncast.farms.directory import Directory
from barncast.readings.live.formats import FORMATS
from barncast.readings.live.intake import Intake
from barncast.readings.live.memory import Memory
from barncast.readings.live.points import Envelope
from barncast.readings.routing import Source


def ms(text):
    return round(datetime.fromisoformat(text).timestamp() * 1000)


NOW_MS = ms("2026-03-10T08:00:30Z")


def farm(devices="", name="north", houses=("n1", "n2")):
    """`devices` is the inside of a TOML array of tables."""
    listed = [{"id": house, "species": "broiler"} for house in houses]
    return Farm(id=name, timezone="Europe/Copenhagen", house=listed, **tomllib.loads(f"device = [{devices}]"))


class Gateway:
    def __init__(self, *farms):
        self.directory, self._intake = Directory(farms), Intake(Memory())

    def send(self, format_name, body, now_ms=NOW_MS, device="", precision="", only_farm=""):
        """The outcome, with `readings` as (path, time, value) and `causes`."""
        if not isinstance(body, bytes):
            body = (body if isinstance(body, str) else json.dumps(body)).encode()
        envelope = Envelope(now_ms, Source(device), precision)
        outcome = self._intake.take(FORMATS[format_name](body, envelope), envelope, self.directory, only_farm)
        outcome.readings = [(outcome.names.paths[series], *rest) for series, *rest in outcome.rows.tolist()]
        outcome.causes = [rejection.cause for rejection in outcome.rejected]
        return outcome
