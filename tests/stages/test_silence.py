import pytest

from barncast.stream.stage import Topic
from timelines import Timeline, house, minute_of

A, B, OTHER_HOUSE = {"sensor": "a"}, {"sensor": "b"}, {"house": "h2"}
HUMIDITY = {"quantity": "humidity_pct"}
STATION = {"house": "", "sensor": "", "quantity": "outdoor_temperature_c"}


def report(timeline, until, *series):
    """Each series reports every five minutes, one minute after the one before it."""
    while timeline.now < until:
        start = timeline.now
        for one in series:
            timeline.live(20, every=1, **one)
        timeline.wait(start + 5)


def silences(timeline):
    columns = ("state", "house", "sensor", "quantity", "severity")
    alerts = [alert for alert in timeline.records(Topic.ALERTS) if alert["kind"] == "silence"]
    return [(minute_of(alert["time_ms"]), *(alert[column] for column in columns)) for alert in alerts]


@pytest.mark.parametrize("silence_min", [15, 30])
def test_a_house_is_raised_on_time_every_time(silence_min):
    timeline = Timeline(house(), silence_min=silence_min)
    for start in (0, 100):
        report(timeline, start + 20, A)
        timeline.wait(start + 100)
    assert silences(timeline) == [
        (15 + silence_min, "raised", "h1", "", "", "critical"),
        (100, "cleared", "h1", "", "", "critical"),
        (115 + silence_min, "raised", "h1", "", "", "critical"),
    ]


def test_one_reading_and_then_nothing_is_silence():
    timeline = Timeline()
    timeline.live(20, every=16)
    assert silences(timeline) == [(15, "raised", "h1", "", "", "critical")]


def test_a_silent_house_stands_in_for_its_sensors_and_the_station():
    timeline = Timeline(house())
    report(timeline, 20, A, HUMIDITY, B, STATION)
    timeline.wait(100)
    report(timeline, 200, A, HUMIDITY, B, STATION)
    assert [one[:3] for one in silences(timeline)] == [(32, "raised", "h1"), (100, "cleared", "h1")]


def test_a_silent_farm_pages_once_and_a_house_that_stays_away_gets_its_own_alarm():
    timeline = Timeline(house(), house("h2"))
    report(timeline, 20, A, B, OTHER_HOUSE)
    timeline.wait(100)
    report(timeline, 200, A, B)
    assert silences(timeline) == [
        (32, "raised", "", "", "", "critical"),
        (100, "cleared", "", "", "", "critical"),
        (115, "raised", "h2", "", "", "critical"),
    ]


@pytest.mark.parametrize(
    ("lost", "alive", "alarm"),
    [
        (B, A, ("h1", "b", "", "major")),
        (B, HUMIDITY, ("h1", "b", "", "critical")),
        (B | HUMIDITY, A, ("h1", "b", "", "warning")),
        (A, HUMIDITY, ("h1", "a", "temperature_c", "critical")),
        (OTHER_HOUSE, A, ("h2", "", "", "critical")),
        (STATION, A, ("", "weather station", "", "warning")),
        (A, STATION, ("h1", "", "", "critical")),
    ],
    ids=[
        "thermometer",
        "last thermometer",
        "other sensor",
        "quantity",
        "house",
        "station",
        "the station is no sign of life",
    ],
)
def test_what_stops_alone_is_named(lost, alive, alarm):
    timeline = Timeline()
    report(timeline, 20, lost, alive)
    report(timeline, 100, alive)
    assert silences(timeline) == [(30, "raised", *alarm)]


def test_sensors_are_not_blamed_for_the_time_that_barncast_was_down():
    timeline = Timeline()
    report(timeline, 20, A)
    timeline.down(200)
    timeline.wait(300)
    assert silences(timeline) == [(215, "raised", "h1", "", "", "critical")]


def test_a_sensor_that_is_slow_by_habit_is_raised_only_when_it_stops():
    timeline = Timeline()
    for _ in range(5):
        timeline.send(timeline.now, 10, "nh3_ppm", "analyser")
        report(timeline, timeline.now + 40, A)
    report(timeline, 400, A)
    assert silences(timeline) == [(260, "raised", "h1", "analyser", "", "warning")]


def test_a_house_left_with_a_slow_sensor_does_not_page_after_every_reading():
    timeline = Timeline()
    report(timeline, 20, A)
    timeline.live(*[10] * 30, every=40, quantity="nh3_ppm", sensor="analyser")
    raised = [
        (sensor, severity) for _, state, _, sensor, _, severity in silences(timeline) if state == "raised"
    ]
    assert raised == [("", "critical")] * 4 + [("a", "critical")]


def test_a_gateway_that_only_repeats_itself_is_silent():
    timeline = Timeline()
    while timeline.now < 20:
        timeline.send(0, 20)
        timeline.wait(timeline.now + 1)
    assert [one[:2] for one in silences(timeline)] == [(15, "raised")]


def test_a_slow_clock_is_not_silence():
    timeline = Timeline()
    while timeline.now < 100:
        timeline.send(timeline.now - 60, 20)
        timeline.wait(timeline.now + 5)
    assert silences(timeline) == []


def test_a_quarter_hour_sensor_with_jitter_soon_stops_raising_alarms():
    timeline = Timeline()
    for index in range(96):
        timeline.live(20, every=15 + (0.4, -0.4, 0.2)[index % 3])
    assert [minute for minute, *_ in silences(timeline) if minute > 40] == []


def test_a_failing_link_does_not_teach_patience():
    timeline = Timeline()
    report(timeline, 60, A)
    timeline.wait(120)
    timeline.live(20, 20, every=60)
    assert [one[0] for one in silences(timeline) if one[1] == "raised"] == [70, 135, 195]


def test_a_sensor_whose_readings_are_always_late_is_reported():
    timeline = Timeline()
    while timeline.now < 60:
        timeline.send(timeline.now, 60, "humidity_pct")
        timeline.send(timeline.now - 12, 31, sensor="b")
        timeline.wait(timeline.now + 5)
    assert silences(timeline) == [(15, "raised", "h1", "b", "", "critical")]
    assert "check its clock" in timeline.records(Topic.ALERTS)[0]["message"]


def test_nothing_is_expected_of_a_controller_that_sends_only_changes():
    timeline = Timeline()
    report(timeline, 20, A, {"sensor": "controller", "quantity": "fans_running"})
    report(timeline, 300, A)
    assert silences(timeline) == []


def test_timers_run_again_once_a_clock_that_was_ahead_is_put_right():
    timeline = Timeline()
    timeline.down(10_000)
    timeline.send(0, 20)
    timeline.down(5)
    timeline.wait(60)
    assert [one[:2] for one in silences(timeline)] == [(20, "raised")]


def test_a_gap_of_just_the_limit_is_no_silence():
    timeline = Timeline()
    timeline.live(20, 20, 20, None, None, 20)
    assert silences(timeline) == []
