"""The public topics: one plain schema each, and no heartbeats."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from itertools import pairwise
from typing import Any

import numpy as np

from barncast.alerts.alert import Alert
from barncast.arrays import run_starts
from barncast.forecast.trajectory import HORIZONS_MIN, Forecasts
from barncast.stream.block import QUALITY_TEXT, Block
from barncast.stream.names import OUTDOORS, WHOLE_HOUSE, Names
from barncast.wire.codec import Fields, decode, encode
from barncast.wire.feeds import SYMBOLS
from barncast.wire.message import Message, key_of

_QUANTILES = ("p10", "p50", "p90")


def frame_fields(frame: tuple[Any, ...], names: Names) -> Fields:
    """A window's frame as people read it."""
    house_id, _, time_ms, species, mode, age_days, _, _, outdoor_c, outdoor_pct = frame
    farm, house = names.paths[house_id]
    return {
        "farm": farm,
        "house": house,
        "time_ms": time_ms,
        "species": SYMBOLS["species"][species],
        "mode": SYMBOLS["mode"][mode],
        "age_days": age_days if age_days >= 0 else None,
        "outdoor_temperature_c": _or_null(outdoor_c),
        "outdoor_humidity_pct": _or_null(outdoor_pct),
    }


def climate_messages(block: Block, names: Names) -> Iterator[Message]:
    rows = block.rows[["series", "quality", "value", "measured"]].tolist()
    for frame, (start, end) in zip(block.frames.tolist(), pairwise(block.bounds.tolist()), strict=True):
        fields: Fields = frame_fields(frame, names) | {"values": [], "sites": []}
        if fields["house"] == OUTDOORS:
            continue
        for series, quality, value, measured in rows[start:end]:
            _, _, sensor, quantity = names.paths[series]
            fields["values" if sensor == WHOLE_HOUSE else "sites"].append(
                {
                    "sensor": sensor,
                    "quantity": quantity,
                    "value": value,
                    "measured": _or_null(measured),
                    "quality": QUALITY_TEXT[quality],
                }
            )
        yield Message(key_of(fields["farm"], fields["house"]), encode("climate", fields))


def _or_null(value: float) -> float | None:
    return None if math.isnan(value) else value


def forecast_messages(forecasts: Forecasts, names: Names) -> Iterator[Message]:
    starts = run_starts(names.nodes["house"][forecasts.series], forecasts.origin_ms)
    paths = [names.paths[series] for series in forecasts.series.tolist()]
    for start, end in pairwise([*starts.tolist(), len(paths)]):
        farm, house = paths[start][:2]
        fields = {
            "farm": farm,
            "house": house,
            "origin_ms": int(forecasts.origin_ms[start]),
            "horizons_min": HORIZONS_MIN,
            "trajectories": [
                dict(zip(_QUANTILES, bands, strict=True), quantity=paths[row][3], model=forecasts.model[row])
                for row, bands in enumerate(forecasts.bands[start:end].tolist(), start)
            ],
        }
        yield Message(key_of(farm, house), encode("forecast", fields))


def read_forecasts(values: Iterable[bytes], names: Names) -> Forecasts:
    series, origins_ms, bands, models = [], [], [], []
    for _, fields in map(decode, values):
        for trajectory in fields["trajectories"]:
            series.append(names.id((fields["farm"], fields["house"], WHOLE_HOUSE, trajectory["quantity"])))
            origins_ms.append(fields["origin_ms"])
            bands.append([trajectory[quantile] for quantile in _QUANTILES])
            models.append(trajectory["model"])
    return Forecasts(
        np.array(series), np.array(origins_ms), np.array(bands, np.float32), np.array(models, object)
    )


def alert_messages(alert: Alert, _: Names) -> Iterator[Message]:
    yield Message(key_of(alert.farm, alert.house), encode("alert", {"id": alert.id, **asdict(alert)}))


def read_alert(value: bytes) -> Alert:
    _, fields = decode(value)
    del fields["id"]
    return Alert(**fields)
