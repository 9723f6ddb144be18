"""barncast's own JSON: an array of readings in the long form."""

from operator import attrgetter
from typing import Any

import numpy as np
from msgspec import Struct

from barncast.readings.checks import shown
from barncast.readings.live.decoding import items_in
from barncast.readings.live.points import Coded, Envelope, Points, coded
from barncast.units import folded


class _Reading(Struct, forbid_unknown_fields=True, gc=False):
    value: Any
    time: Any = None
    farm: str = ""
    house: str = ""
    sensor: str = ""
    quantity: str = ""
    unit: str = ""


_KEYS = frozenset(_Reading.__struct_fields__)
_OTHER_KEYS = {
    **dict.fromkeys(("device", "sensorid", "deviceid"), "sensor"),
    "houseid": "house",
    "farmid": "farm",
    "units": "unit",
}
_NAME_KEYS = ("sensor", "house", "farm", "quantity", "unit")


def parse_own(body: bytes, _: Envelope) -> Points:
    readings, places, faults = items_in(body, _Reading, _mended)
    codes, series = coded(map(attrgetter(*_NAME_KEYS), readings))
    return Points(
        Coded(codes, [(sensor, house, farm, "") for sensor, house, farm, _, _ in series]),
        [reading.time for reading in readings],
        places,
        np.arange(len(readings)),
        Coded(codes, [names[3:] for names in series]),
        [reading.value for reading in readings],
        faults,
        are_quantities=True,
    )


def _mended(item: dict[str, Any]) -> dict[str, Any]:
    """Other keys are ignored, unless one of them could be the time under another name."""
    if not _KEYS.issuperset(item):
        item = {key if key in _KEYS else folded(key[:50]): value for key, value in item.items()}
        for other, key in _OTHER_KEYS.items():
            if other in item:
                item.setdefault(key, item.pop(other))
        if "time" not in item and (unknown := item.keys() - _KEYS):
            raise ValueError(f"time is missing, and {shown(min(unknown))} is not a known key")
    if "value" not in item:
        raise ValueError("value is missing")
    names = {key: _as_name(key, item.get(key)) for key in _NAME_KEYS}
    return {"value": item["value"], "time": item.get("time"), **names}


def _as_name(key: str, name: object) -> str:
    if type(name) not in (str, int, type(None)):
        raise ValueError(f"{key} is not text")
    return "" if name is None else str(name)
