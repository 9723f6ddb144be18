"""ThingsBoard's telemetry, from one device or from a gateway."""

from itertools import chain
from typing import Any

import numpy as np
from msgspec import Struct

from barncast.errors import InputError
from barncast.readings.live.decoding import Items, converted, decoded_as, decoded_loosely, items_in, listed
from barncast.readings.live.points import Coded, Envelope, Faults, Points, Said, wide_points


class _Entry(Struct, forbid_unknown_fields=True, gc=False):
    values: dict[str, Any]
    ts: Any = None


def parse_device(body: bytes, envelope: Envelope) -> Points:
    entries = items_in(body, _Entry, _as_entry)
    return _points(Coded(np.zeros(len(entries.items), np.int64), [envelope.source]), entries)


def parse_gateway(body: bytes, _: Envelope) -> Points:
    quick = decoded_as(body, dict[str, list[_Entry]])
    devices = decoded_loosely(body) if quick is None else quick
    if not isinstance(devices, dict):
        raise InputError('the body is not an object like {"device": [{"ts": 1773129600000, "values": {}}]}')
    groups = list(devices.values() if quick else map(listed, devices.values()))
    items = listed(list(chain.from_iterable(groups)))
    entries = (
        converted(items, _Entry, _as_entry) if quick is None else Items(items, range(len(items)), Faults())
    )
    codes = np.repeat(np.arange(len(groups)), np.fromiter(map(len, groups), np.int64))
    if entries.faults.count:
        codes = codes[list(entries.places)]
    return _points(Coded(codes, [(device, "", "", "") for device in devices]), entries)


def _as_entry(item: dict[str, Any]) -> dict[str, Any]:
    """A flat object is all values, but for its time."""
    flat = dict(item)
    time = flat.pop("ts", None)
    values = flat.pop("values") if isinstance(flat.get("values"), dict) else {}
    return {"ts": time, "values": flat | values}


def _points(sources: Coded[Said], entries: Items) -> Points:
    times, payloads = [entry.ts for entry in entries.items], [entry.values for entry in entries.items]
    return wide_points(sources, times, payloads, entries.places, entries.faults)
