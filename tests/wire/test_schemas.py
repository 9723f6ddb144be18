import io
import json
from contextlib import suppress
from pathlib import Path

import fastavro
import pytest
from hypothesis import given
from hypothesis import strategies as st

from barncast.errors import InputError
from barncast.stream.names import Names
from barncast.stream.stage import Topic
from barncast.wire.codec import decode, encode
from barncast.wire.feeds import FeedReader
from barncast.wire.snapshots import read_state
from timelines import Timeline, house, run_stages

SCHEMAS = Path(__file__).parents[2] / "schemas"
READING = {
    "farm": "f",
    "house": "h",
    "sensor": ["a"],
    "quantity": ["co2_ppm"],
    "time_ms": [10**12],
    "value": [900],
}


def busy_log():
    timeline = Timeline(house())
    timeline.send(0, 5, "outdoor_temperature_c", house="")
    timeline.live(37, 37, 37)
    timeline.end()
    return timeline.log


def undocumented(schema):
    if isinstance(schema, dict):
        if "name" in schema and not schema.get("doc"):
            yield schema["name"]
        schema = list(schema.values())
    for part in schema if isinstance(schema, list) else ():
        yield from undocumented(part)


@pytest.mark.parametrize("path", sorted(SCHEMAS.glob("*.avsc")), ids=lambda path: path.name)
def test_every_record_and_field_is_documented(path):
    assert list(undocumented(json.loads(path.read_text()))) == []


@pytest.mark.parametrize(
    ("topic", "name"), [(Topic.CLIMATE, "climate"), (Topic.FORECASTS, "forecast"), (Topic.ALERTS, "alert")]
)
def test_a_plain_client_reads_every_record_of_a_public_topic_with_one_schema(topic, name):
    schema, values = fastavro.schema.load_schema(str(SCHEMAS / f"{name}.avsc")), run_stages(busy_log())[topic]
    assert len({value[:10] for value in values}) == 1
    for value in values:
        record = fastavro.schemaless_reader(io.BytesIO(value[10:]), schema)
        assert (record["farm"], record["house"]) == ("north", "h1")
        json.dumps(record, allow_nan=False)


def test_the_header_is_that_of_avro_single_object_encoding():
    """CRC-64-AVRO, computed bit by bit from the specification's polynomial."""
    schema = fastavro.schema.load_schema(str(SCHEMAS / "end.avsc"))
    fingerprint = polynomial = 0xC15D213AA4D7A795
    for byte in fastavro.schema.to_parsing_canonical_form(schema).encode():
        fingerprint ^= byte
        for _ in range(8):
            fingerprint = fingerprint >> 1 ^ polynomial * (fingerprint & 1)
    assert encode("end", {"farm": "", "house": ""})[:10] == b"\xc3\x01" + fingerprint.to_bytes(8, "little")


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (b"{}", "not Avro"),
        (encode("readings", READING)[:-3], "damaged"),
        (encode("readings", READING) + b"x", "bytes follow"),
        (encode("readings", READING | {"value": []}), "differ in length"),
        (encode("readings", READING | {"quantity": ["mood"]}), "unknown quantity 'mood'"),
        (encode("readings", READING | {"value": [float("nan")]}), "not finite"),
        (encode("readings", READING | {"time_ms": [10**18]}), "not in milliseconds"),
        (
            encode("dead_letter", {"kind": "", "cause": "", "payload": b"", "farm": "", "house": ""}),
            "not belong",
        ),
    ],
)
def test_a_bad_record_is_refused_whole_with_its_cause(value, cause):
    reader = FeedReader(Topic.READINGS, names := Names())
    with pytest.raises(ValueError, match=cause):
        reader.add(value)
    assert (reader.take(), len(names)) == ([], 0)


@given(st.data())
def test_a_damaged_record_is_refused_or_read_but_never_crashes_a_stage(data):
    log = busy_log()
    index = data.draw(st.sampled_from([0, 1, 2, 3, len(log) - 1]))
    damaged = bytearray(log[index])
    damaged[data.draw(st.integers(10, len(damaged) - 1))] = data.draw(st.integers(0, 255))
    with suppress(ValueError):
        FeedReader(Topic.READINGS, Names()).add(bytes(damaged))
        log[index] = bytes(damaged)
    assert any(decode(value)[0] == "window" for value in run_stages(log)[Topic.WINDOWS])


def test_state_of_a_later_format_is_refused():
    fields = {"format": 2, "stage": "", "piece": "", "owner": [], "part": 0, "members": [], "data": b""}
    with pytest.raises(InputError, match="format 2"):
        read_state(encode("state", fields))
