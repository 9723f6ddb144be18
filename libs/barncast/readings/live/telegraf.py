"""Telegraf's metrics as JSON, and what their tags mean there and in line protocol."""

from collections.abc import Callable
from operator import attrgetter
from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import asdict

from barncast.readings.live.decoding import Items, converted, decoded_as, decoded_loosely, listed
from barncast.readings.live.points import Coded, Envelope, Faults, Points, Said, clipped, coded, wide_points
from barncast.readings.routing import Source

# What Telegraf measures of the computer that it runs on. Some have a tag `device`, and a field `temp_c`.
_OF_THE_HOST = frozenset(
    [
        "cpu",
        "disk",
        "diskio",
        "kernel",
        "mem",
        "net",
        "netstat",
        "processes",
        "swap",
        "system",
        "sensors",
        "smart_device",
        "smart_attribute",
    ]
)
_HOST = Source()
_SERIES = attrgetter("name", "tags")


class Tags(Struct, frozen=True, gc=False):
    device: str = ""
    device_id: str = ""
    dev_eui: str = ""
    sensor: str = ""
    sensor_id: str = ""
    house: str = ""
    farm: str = ""
    host: str = ""
    unit: str = ""
    chip: str = ""

    @property
    def names_only_a_house(self) -> bool:
        return bool(self.house) and not (
            self.device or self.device_id or self.dev_eui or self.sensor or self.sensor_id
        )


def tags_of(sent: dict[str, str]) -> Tags:
    """With no tag for the sensor, the others name it: `location=east` and `location=west` are two."""
    known = {key: sent[key] for key in Tags.__struct_fields__ if key in sent}
    if Tags(**known).names_only_a_house:
        known["sensor"] = "/".join(sent[key] for key in sorted(sent.keys() - known.keys()))
    return Tags(**known)


class _Metric(Struct, gc=False):
    fields: dict[str, Any]
    name: str = ""
    tags: Tags = Tags()
    timestamp: Any = None


class _Batch(Struct):
    metrics: list[_Metric]


def parse_telegraf(body: bytes, _: Envelope) -> Points:
    (metrics, places, faults), series = _metrics(body)
    times, payloads = [metric.timestamp for metric in metrics], [metric.fields for metric in metrics]
    points = wide_points(series.mapped(lambda one: source_of(*one)), times, payloads, places, faults)
    name_bare_values(points, series.distinct.__getitem__)
    return points


def _metrics(body: bytes) -> tuple[Items, Coded[tuple[str, Tags]]]:
    if batch := decoded_as(body, _Batch):
        series = coded(map(_SERIES, listed(batch.metrics)))
        if not any(tags.names_only_a_house for _, tags in series.distinct):  # or else all tags are needed
            return Items(batch.metrics, range(len(batch.metrics)), Faults()), series
    found = decoded_loosely(body)
    metrics = converted(
        listed(found.get("metrics", found) if isinstance(found, dict) else found), _Metric, _mended
    )
    return metrics, coded(map(_SERIES, metrics.items))


def _mended(metric: dict[str, Any]) -> dict[str, Any]:
    tags = metric.get("tags") or {}
    if isinstance(tags, dict):
        tags = asdict(tags_of({key: str(value) for key, value in tags.items() if type(value) in (str, int)}))
    return metric | {"tags": tags}


def source_of(measurement: str, tags: Tags) -> Said:
    if tags.host and measurement in _OF_THE_HOST and (measurement != "sensors" or tags.chip):
        return _HOST
    device, sensor = tags.device or tags.device_id or tags.dev_eui, tags.sensor or tags.sensor_id
    if tags.host and measurement == "temp" and not device:
        return sensor, "", tags.farm, ""  # may be a processor, so it has to be registered
    if device and sensor:
        return f"{device}/{sensor}", tags.house, tags.farm, device
    return device or sensor, tags.house, tags.farm, tags.dev_eui


def name_bare_values(points: Points, series_of: Callable[[int], tuple[str, Tags]]) -> None:
    """Names a field `value` after its measurement, and puts the measurement before the host's fields."""
    codes, fields = points.fields
    is_bare = np.array([name == "value" for name, _ in fields], bool)
    is_host = np.array([source is _HOST for source in points.sources.distinct], bool)
    if not (is_bare.any() or is_host.any()):
        return
    series = points.sources.codes[points.point_of]
    at, width = np.flatnonzero(is_bare[codes] | is_host[series]), len(fields)
    pairs, pair_of = np.unique(series[at] * width + codes[at], return_inverse=True)
    for code, field in (divmod(pair, width) for pair in pairs.tolist()):
        measurement, tags = series_of(code)
        name = f"host.{clipped(measurement)}.{clipped(fields[field][0])}" if is_host[code] else measurement
        fields.append((name, tags.unit))
    codes[at] = width + pair_of
    points.fields = Coded(codes, fields)
