import csv
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from influxdb_client import Point

from barncast.errors import InputError
from barncast.quantities import CODE, QUANTITIES
from barncast.readings.live.formats import FORMATS
from barncast.readings.live.points import TooLargeError
from barncast.titles import meaning
from gateways import NOW_MS, Gateway, farm, ms

T = ms("2026-03-10T08:00:00Z")
PROBE = farm('{ id = "a", house = "n1" }')
SERIES = ("north", "n1", "a", "temperature_c")


def body_of(format_name, fields, time=T // 1000, device="a"):
    """One point in each format."""
    if format_name == "influx":
        pairs = ",".join(f"{name}={json.dumps(value)}" for name, value in fields.items())
        return f"climate,device={device} {pairs} {'' if time is None else time}"
    entry = {"ts": time, "values": fields}
    return {
        "readings": [{"sensor": device, "time": time, "quantity": q, "value": v} for q, v in fields.items()],
        "chirpstack": {"deviceInfo": {"devEui": device}, "time": time, "object": fields},
        "tts": {
            "end_device_ids": {"device_id": device},
            "uplink_message": {"received_at": time, "decoded_payload": fields},
        },
        "senml": [{"bn": f"{device}:", "bt": time, "n": name, "v": value} for name, value in fields.items()],
        "thingsboard": entry,
        "thingsboard-gateway": {device: [entry]},
        "telegraf": {"name": "climate", "tags": {"device": device}, "timestamp": time, "fields": fields},
    }[format_name]


def send(format_name, body, **options):
    return Gateway(PROBE).send(format_name, body, **{"device": "a", **options})


every_format = pytest.mark.parametrize("format_name", FORMATS)


def test_every_payload_gives_the_expected_readings(shared):
    folder = shared / "cases/payloads"
    with (folder / "expected.csv").open(encoding="utf-8") as file:
        table = list(csv.DictReader(file))
    paths = [path for path in sorted(folder.iterdir()) if path.suffix != ".csv"]
    assert len(paths) == 15
    for path in paths:
        expected = [row for row in table if row["file"] == path.name]
        devices = ",".join(f'{{ id = "{one}", house = "n1" }}' for one in {row["device"] for row in expected})
        name = path.stem if path.stem in FORMATS else path.stem.partition("-")[0].replace("own", "readings")
        outcome = Gateway(farm(devices)).send(name, path.read_bytes(), device="h5-ctl-01")
        assert [(series[2:], time_ms, value) for series, time_ms, value in outcome.readings] == [
            ((row["device"], meaning(row["field"]).quantity.name), ms(row["time_utc"]), float(row["value"]))
            for row in expected
            if row["value"]
        ], path.name
        assert [(one.device, one.field) for one in outcome.rejected] == [
            (row["device"] if row["field"] else "", row["field"])
            for row in expected
            if "rejected" in row["note"]
        ], path.name
        quiet = [row["field"] for row in expected if row["note"] == "no reading"]
        assert (outcome.empty, outcome.left_out) == (quiet.count(""), set(quiet) - {""}), path.name


@every_format
@pytest.mark.parametrize("per_s", [1, 10**3, 10**6, 10**9])
def test_the_size_of_an_epoch_time_gives_its_unit(format_name, per_s):
    assert send(format_name, body_of(format_name, {"temp": 20}, T // 1000 * per_s)).readings == [
        (SERIES, T, 20)
    ]


@pytest.mark.parametrize(
    ("precision", "time", "cause"),
    [
        ("s", T // 1000, None),
        ("u", T * 1000, None),
        ("h", T // 3_600_000, None),
        ("ns", T, "not set"),
        ("s", T, "future"),
    ],
)
def test_a_declared_precision_wins(precision, time, cause):
    outcome = send("influx", body_of("influx", {"temp": 20}, time), precision=precision)
    assert cause in outcome.causes[0] if cause else outcome.readings == [(SERIES, T, 20)]


@every_format
def test_an_absent_time_is_that_of_receipt(format_name):
    assert send(format_name, body_of(format_name, {"temp": 20}, None)).readings == [(SERIES, NOW_MS, 20)]


@pytest.mark.parametrize("format_name", sorted(FORMATS.keys() - {"senml"}))
@pytest.mark.parametrize(
    ("time", "cause"),
    [
        (0, "not set"),
        (-5, "not set"),
        ("0001-01-01T00:00:00Z", "not set"),
        (T + 86_400_000, "future"),
        (10**40, "future"),
    ],
)
def test_an_unset_or_future_clock_is_rejected(format_name, time, cause):
    outcome = send(format_name, body_of(format_name, {"temp": 20}, time))
    assert outcome.readings == []
    assert cause in outcome.causes[0]


@every_format
@pytest.mark.parametrize(
    "bad", [float("nan"), float("-inf"), 10**400, None, True, "ERR", "", [], -127, 85, 327.67, -327.67, 151]
)
def test_a_bad_value_is_rejected_alone(format_name, bad):
    outcome = send(format_name, body_of(format_name, {"rh": 101, "temp": bad, "co2": "900"}))
    assert [(path[3], value) for path, _, value in outcome.readings] == [
        ("humidity_pct", 100),
        ("co2_ppm", 900),
    ]
    [rejection], [letter] = outcome.rejected, outcome.letters
    assert (rejection.device, rejection.field) == ("a", "temp")
    assert (letter.kind, letter.farm, letter.cause) == ("rejected", "north", rejection.cause)
    assert json.loads(letter.payload)["field"] == "temp"


def test_a_stray_byte_costs_one_item():
    good = json.dumps(body_of("telegraf", {"temp": 20})).encode()
    outcome = send("telegraf", b"\xef\xbb\xbf[" + good.replace(b'"a"', b'"k\xf8l"') + b", 7, " + good + b"]")
    assert (outcome.readings, [one.index for one in outcome.rejected]) == ([(SERIES, T, 20)], [0, 1])


def test_fields_that_are_no_quantity_are_noted_once_a_day():
    gateway = Gateway(PROBE)
    body = {
        "temp": 20,
        "battery": 3.1,
        "cpu": {"temperature": 70},
        "air": {"humidity": 60},
        "mains_power": False,
    }
    outcomes = [gateway.send("thingsboard", body, NOW_MS + hours * 3_600_000, "a") for hours in (0, 2, 25)]
    assert [[letter.kind for letter in one.letters] for one in outcomes] == [
        ["left-out"] * 2,
        [],
        ["left-out"] * 2,
    ]
    assert outcomes[1].left_out == {"battery", "cpu.temperature"}
    assert [value for _, _, value in outcomes[1].readings] == [20, 60, 0]


def test_a_flood_of_unknown_fields_is_noted_over_several_bodies():
    gateway, body = Gateway(PROBE), {f"x{at}": 1 for at in range(1500)}
    assert [len(gateway.send("thingsboard", body, device="a").letters) for _ in range(3)] == [1000, 500, 0]


@pytest.mark.parametrize(
    "values", [({"mains_power": True}, {"mains_power": False}), ({"temp": "20"}, {"temp": "35"})]
)
def test_a_device_that_restarts_its_counter_is_not_taken_to_repeat_itself(values):
    gateway = Gateway(PROBE)
    bodies = [body_of("chirpstack", fields, T + at * 1000) for at, fields in enumerate(values)]
    assert [gateway.send("chirpstack", body).readings[0][1] for body in bodies] == [T, T + 1000]


@pytest.mark.parametrize("counter", [{}, {"fCnt": 7}])
def test_an_uplink_that_is_sent_again_keeps_its_first_time(counter):
    gateway = Gateway(PROBE)

    def time_of(after_s, **change):
        body = body_of("chirpstack", {"temp": 20}, T + after_s * 1000) | counter | change
        [(_, time_ms, _)] = gateway.send("chirpstack", body, T + after_s * 1000).readings
        return (time_ms - T) // 1000

    assert [time_of(0), time_of(48), time_of(600), time_of(660, fCnt=8)] == [0, 0, 600, 660]
    assert time_of(670, fCnt=8, object={"temp": 21}) == 670


@pytest.mark.parametrize(
    ("format_name", "body"),
    [
        ("chirpstack", {"deviceInfo": {"devEui": "a"}, "batteryLevel": 75, "object": None}),
        ("tts", {"end_device_ids": {"device_id": "a"}, "join_accept": {}}),
        ("tts", body_of("tts", {"temp": 50}) | {"simulated": True}),
        ("senml", [{"bn": "a:", "bv": 20}]),
        ("thingsboard", {}),
    ],
)
def test_an_empty_uplink_is_counted_and_is_no_error(format_name, body):
    outcome = send(format_name, body)
    assert (outcome.readings, outcome.letters, outcome.empty) == ([], [], 1)


@pytest.mark.parametrize(
    ("record", "reading"),
    [
        ({"n": "a/humidity", "u": "%", "v": 0.6}, ("humidity_pct", NOW_MS, 60)),
        ({"bn": "a:temp", "bv": 20, "v": "1.5", "t": -30, "ut": 60}, ("temperature_c", T, 21.5)),
        ({"n": "mains_power", "vb": False, "bt": 1773129600.123}, ("mains_power", T + 123, 0)),
    ],
)
def test_senml_records(record, reading):
    [(path, time_ms, value)] = send("senml", [record]).readings
    assert (path[2], path[3], time_ms, value) == ("a", *reading)


def test_senml_with_a_key_that_must_be_understood_is_refused():
    with pytest.raises(InputError, match="'scale_'"):
        send("senml", [{"n": "temp", "v": 20, "scale_": 2}])


@pytest.mark.parametrize(
    ("lines", "values", "rejected"),
    [
        ("m,device=a temp=20i\r\n\r\n  m,device=a  co2=900u  1773129600 \r\n", [20, 900], []),
        ("temperature,device=a,unit=F value=68", [20], []),
        ('m,device=a note="two\nlines \\" x=1",temp=20', [20], []),
        ('m,device=a note="open\nm,device=a temp=20,note="shut"', [20], []),
        ("m,device=a temp=21,5,rh=60", [21.5, 60], []),
        ("m,device=a temp=20 soon\nm,device=a b temp=20\nm,device=a temp=,rh=60", [60], [0, 1, 2]),
        (
            "smart_device,device=sda,host=pi,house=n1 temp_c=45\ntemp,sensor=core,host=pi,house=n1 temp=70",
            [],
            [],
        ),
    ],
)
def test_lines(lines, values, rejected):
    outcome = send("influx", lines)
    assert ([value for _, _, value in outcome.readings], [one.index for one in outcome.rejected]) == (
        values,
        rejected,
    )


def test_two_sensors_of_one_device_stay_apart():
    outcome = send("influx", "m,device=d,sensor=1,house=n1 temp=20\nm,device=d,sensor=2,house=n1 temp=21")
    assert [path[2] for path, _, _ in outcome.readings] == ["d/1", "d/2"]


@pytest.mark.parametrize(
    ("tags", "sensor"),
    [
        ({"location": "east", "host": "pi"}, "east"),
        ({"slave_id": "2", "name": "hub"}, "hub/2"),
        ({"location": "east", "device": "d"}, "d"),
        ({"host": "pi"}, ""),
    ],
)
def test_with_no_tag_for_the_sensor_the_others_name_it(tags, sensor):
    tags = tags | {"house": "n1"}
    line = f"m,{','.join(map('='.join, tags.items()))} temp=20"
    batch = {"metrics": [{"name": "m", "tags": tags, "fields": {"temp": 20}}]}
    for outcome in (send("influx", line), send("telegraf", batch)):
        assert outcome.readings == [(("north", "n1", sensor, "temperature_c"), NOW_MS, 20)]


@pytest.mark.parametrize(
    ("format_name", "body"),
    [
        ("influx", b"".join(b"m,device=%d t=1\n" % at for at in range(100_001))),
        ("thingsboard-gateway", {str(at): {"t": 1} for at in range(100_001)}),
        ("thingsboard", {f"x{at}": 1 for at in range(100_001)}),
        ("thingsboard-gateway", {str(at): dict.fromkeys(map(str, range(320)), 1) for at in range(320)}),
        ("influx", b"\n" * 500_001 + b"m t=1"),
        ("influx", b"m " + b"t=1," * 500_001),
        ("influx", b"m" + b"," * 3_000_001),
        ("thingsboard", b'{"a": [' + b"0," * 500_001 + b"0]}"),
    ],
    ids=["tag sets", "devices", "names", "series", "lines", "fields", "separators", "nested values"],
)
def test_a_body_with_too_much_in_it_is_refused(format_name, body):
    with pytest.raises(TooLargeError):
        send(format_name, body)


NAMES = st.text('ab ,="#é', min_size=1, max_size=5).filter(lambda name: name == name.strip())


@given(st.lists(st.tuples(NAMES, NAMES, st.text('a ,="\\\n', max_size=5), st.integers(0, 80)), max_size=20))
def test_what_the_influx_client_writes_is_read_back(points):
    lines = [
        Point("m")
        .tag("house", house)
        .tag("device", device)
        .field("note", note)
        .field("temp", value)
        .time(T * 10**6)
        for house, device, note, value in points
    ]
    outcome = Gateway().send("influx", "\n".join(line.to_line_protocol() for line in lines))
    assert outcome.readings == [((h, h, device, "temperature_c"), T, value) for h, device, _, value in points]


VALUES = (
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.floats(-5, 110)
    | st.text("12.,e-a", max_size=4)
)
FIELDS = st.dictionaries(st.sampled_from(["temp_f", "rh", "co2", "nh3_ppb", "pm25"]), VALUES, min_size=1)
TIMES = st.sampled_from([T, T // 1000, T * 10**6, 0, T * 2])


@every_format
@given(points=st.lists(st.tuples(FIELDS, TIMES), min_size=1, max_size=12))
def test_each_value_is_sound_or_rejected_whatever_its_neighbours(format_name, points):
    bodies = [body_of(format_name, *point) for point in points]
    if format_name == "influx":
        whole = "\n".join(bodies)
    elif format_name == "thingsboard-gateway":
        whole = {"a": [body["a"][0] for body in bodies]}
    else:
        whole = [item for body in bodies for item in (body if isinstance(body, list) else [body])]
    outcome, gateway = send(format_name, whole), Gateway(PROBE)
    alone = [reading for body in bodies for reading in gateway.send(format_name, body, device="a").readings]
    assert outcome.readings == [
        (path, time_ms, pytest.approx(value, abs=1e-8)) for path, time_ms, value in alone
    ]
    assert len(outcome.readings) + len(outcome.rejected) == sum(len(fields) for fields, _ in points)
    for path, time_ms, value in outcome.readings:
        quantity = QUANTITIES[CODE[path[3]]]
        assert quantity.lowest <= value <= quantity.highest
        assert time_ms in (T, NOW_MS)
