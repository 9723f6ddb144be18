"""Uplinks from the LoRaWAN servers ChirpStack v4 and The Things Stack v3. Both leave out whatever is zero."""

from operator import attrgetter
from typing import Any

from msgspec import Struct

from barncast.readings.live.decoding import items_in
from barncast.readings.live.points import Envelope, Points, coded, wide_points
from barncast.readings.routing import Source


class _Tags(Struct, frozen=True, gc=False):
    house: str = ""
    farm: str = ""


class _DeviceInfo(Struct, frozen=True, rename="camel", gc=False):
    dev_eui: str
    device_name: str = ""
    tags: _Tags = _Tags()


class _Reception(Struct, rename="camel", gc=False):
    ns_time: Any = None


class _Event(Struct, rename="camel", gc=False):
    """Only an uplink has an `object`, and only if the device's profile has a codec."""

    device_info: _DeviceInfo
    time: Any = None
    f_cnt: int = 0
    object: dict[str, Any] | None = None
    rx_info: tuple[_Reception, ...] = ()


def parse_chirpstack(body: bytes, _: Envelope) -> Points:
    events, places, faults = items_in(body, _Event)
    sources = coded(map(attrgetter("device_info"), events)).mapped(
        lambda info: Source(info.dev_eui, info.tags.house, info.tags.farm, info.device_name)
    )
    times = [
        next(filter(None, (heard.ns_time for heard in event.rx_info)), None)
        if event.time is None
        else event.time
        for event in events
    ]
    points = wide_points(sources, times, [event.object or {} for event in events], places, faults)
    points.counters = [event.f_cnt for event in events]
    return points


class _DeviceIds(Struct, frozen=True, gc=False):
    device_id: str
    dev_eui: str = ""


class _Uplink(Struct, frozen=True, gc=False):
    f_cnt: int = 0
    decoded_payload: dict[str, Any] | None = None
    received_at: Any = None


class _Message(Struct, gc=False):
    end_device_ids: _DeviceIds
    uplink_message: _Uplink = _Uplink()
    received_at: Any = None
    simulated: bool = False


def parse_tts(body: bytes, _: Envelope) -> Points:
    messages, places, faults = items_in(body, _Message)
    sources = coded(map(attrgetter("end_device_ids"), messages)).mapped(
        lambda ids: Source(ids.device_id, alias=ids.dev_eui)
    )
    times = [
        one.received_at if (time := one.uplink_message.received_at) is None else time for one in messages
    ]
    payloads = [{} if one.simulated else one.uplink_message.decoded_payload or {} for one in messages]
    points = wide_points(sources, times, payloads, places, faults)
    points.counters = [message.uplink_message.f_cnt for message in messages]
    return points
