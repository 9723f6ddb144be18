"""Checks a contender's committed output against barncast's stages, run in this process on the same log."""

import json
import math
from functools import cache

import numpy as np
import pandas as pd

from barncast.aggregate.stage import Aggregate
from barncast.filtering.stage import Filter
from barncast.pipeline import Pipeline
from barncast.stream.names import Names
from barncast.stream.stage import Topic
from barncast.times import MINUTE_MS
from barncast.wire.feeds import FeedReader
from barncast_services.kafka.reading import read_to_end
from streams.data import START_MS, avro_minute, posts

_KEY = ["series", "end"]
_COLUMNS = ["count", "mean", "min", "max", "last", "value"]


async def barncast_agrees(cluster, shape, minutes):
    names = Names()
    blocks = {
        topic: _blocks(topic, [record.value for record in await _committed(cluster, topic)], names)
        for topic in (Topic.WINDOWS, Topic.FILTERED)
    }
    return _agrees(_table(blocks, names), shape, minutes)


async def peer_agrees(cluster, shape, minutes):
    rows = [
        window | {"series": f"{record.key.decode().split()[0]}/{series}"}
        for record in await _committed(cluster, Topic.FILTERED)
        for series, windows in json.loads(record.value).items()
        for window in windows
    ]
    return _agrees(pd.DataFrame(rows, columns=_KEY + _COLUMNS), shape, minutes)


async def floor_agrees(cluster, shape, minutes):
    total = sum(json.loads(record.value) for record in await _committed(cluster, Topic.FILTERED))
    sent = (one for minute in minutes for *_, values in posts(shape, minute) for one in values.values())
    return math.isclose(total, sum(map(sum, sent)), rel_tol=1e-11)


def _agrees(found, shape, minutes):
    """Whether every window that must have closed is there once, with the same numbers."""
    settled = f"end <= {START_MS + (minutes.stop - shape.settle_min) * MINUTE_MS}"
    found, expected = (table.query(settled).sort_values(_KEY) for table in (found, _expected(shape, minutes)))
    return (
        not expected.empty
        and np.array_equal(found[_KEY], expected[_KEY])
        and np.allclose(found[_COLUMNS], expected[_COLUMNS], rtol=1e-9, atol=0)
    )


@cache
def _expected(shape, minutes):
    names = Names()
    log = (sent.message.value for minute in minutes for sent in avro_minute(shape, minute))
    return _table(Pipeline(names, [Aggregate, Filter]).process(_blocks(Topic.READINGS, log, names)), names)


def _table(blocks, names):
    """A row for each window of a series, with its filtered value."""
    windows, filtered = (
        pd.concat(
            pd.DataFrame(block.rows).assign(end=block.frames["time_ms"][block.frame_of_row])
            for block in blocks[topic]
        )
        for topic in (Topic.WINDOWS, Topic.FILTERED)
    )
    table = windows.merge(filtered[[*_KEY, "value"]], how="left")
    return table.assign(series=table.series.map(dict(enumerate(map("/".join, names.paths)))))


def _blocks(topic, values, names):
    reader = FeedReader(topic, names)
    for value in values:
        reader.add(value)
    return reader.take()


async def _committed(cluster, topic):
    batches = read_to_end(cluster.broker, cluster.all_partitions(topic))
    return [record async for batch in batches for record in batch]
