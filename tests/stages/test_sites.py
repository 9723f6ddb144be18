"""What the sensor registry changes: a site's pace, its replacement and its retirement."""

import pytest

from barncast.stream.stage import Topic
from probes import Probes, ramp, stay
from timelines import house


@pytest.mark.parametrize(("interval_s", "due_min"), [(60, 15), (2400, 100), (4 * 3600, 600)])
def test_a_site_is_expected_at_its_pace_from_its_first_reading(interval_s, due_min):
    probes = Probes(house(), device=[stay("b", interval_s=interval_s)])
    probes.send(0, 21, sensor="b")
    probes.run(11, a=probes.noisy(21))
    assert probes.alarms("silence") == [(due_min / 60, "raised", "b")]


@pytest.mark.parametrize("hours", [1, 4])
def test_a_house_of_slow_sites_is_silent_only_when_they_are(hours):
    probes = Probes(house(), device=[stay(site, interval_s=hours * 3600) for site in "ab"])
    for round_ in range(9):
        if round_ < 3:
            probes.send(probes.now, 21, sensor="b")
        probes.wait(probes.now + 2)
        probes.live(21 + round_ / 10, every=hours * 60 - 2)
    probes.wait(12 * hours * 60)
    (b_h, _, first), (house_h, _, second) = probes.alarms("silence")
    assert (first, second) == ("b", "")
    assert (b_h, house_h) == pytest.approx((5 * hours, 10.5 * hours), abs=0.1)


def test_a_slow_site_does_not_excuse_a_house_with_a_quick_one():
    probes = Probes(house(), device=[stay("b", interval_s=3600)])
    probes.send(0, 21, sensor="b")
    probes.run(0.5, a=21)
    probes.wait(120)
    assert probes.alarms("silence") == [(40 / 60, "raised", "")]


def test_a_slow_site_is_bridged_from_its_first_reading():
    probes = Probes(house(), device=[stay("b", interval_s=2400)])
    probes.send(0, 23, sensor="b")
    probes.run(3, a=21)
    assert max(probes.values(sensor="b")) == 125


def test_a_retired_site_raises_no_silence_and_leaves_the_mean_at_once():
    probes = Probes(house(), device=[stay("b", until_h=1)])
    probes.run(1, a=20, b=22)
    probes.run(4, a=20)
    assert probes.records(Topic.ALERTS) == []
    assert probes.values(sensor=None)[65]["value"] == 20


@pytest.mark.parametrize("until_h", [0.5, 2, 2.5], ids=["dated back", "now", "ahead"])
@pytest.mark.parametrize(("end", "kind"), [({}, "silence"), ({"b": 0}, "sensor_fault")])
def test_retiring_a_site_clears_its_alarms_and_those_that_it_held_open(until_h, end, kind):
    probes = Probes(house())
    probes.run(1, a=probes.noisy(20), b=probes.noisy(40))
    probes.run(2, a=probes.noisy(20), **end)
    probes.configure(house(), device=[stay("b", until_h=until_h)])
    probes.run(3.5, a=probes.noisy(20), **end)
    for one in (kind, "high", "emergency"):
        assert probes.states(one) == ["raised", "cleared"]
        assert probes.alarms(one)[1][0] == pytest.approx(max(2, until_h), abs=0.1)
    assert probes.last_alert(kind)["message"].endswith("sensor b is no longer in use here.")


def test_retiring_another_site_does_not_release_an_alarm():
    probes = Probes(house(), device=[stay("c", until_h=2)])
    probes.run(1, a=probes.noisy(20), b=probes.noisy(34), c=probes.noisy(22))
    probes.run(2, a=probes.noisy(20), c=probes.noisy(22))
    probes.run(8, a=probes.noisy(20))
    assert probes.states("high") == ["raised"]


def test_a_site_between_two_devices_is_still_expected():
    probes = Probes(house(), device=[stay("b", "old", until_h=1), stay("b", "new", since_h=3)])
    probes.run(1, a=20, b=22)
    probes.run(3, a=20)
    probes.run(4, a=20, b=22)
    assert probes.states("silence") == ["raised", "cleared"]


def test_a_replacement_carries_the_series_on_without_its_fault():
    probes = Probes(house(), device=[stay("b", "old", until_h=24), stay("b", "new", since_h=24)])
    others = {"a": probes.noisy(20), "c": probes.noisy(20)}
    probes.run(24, b=probes.noisy(ramp(20, 0.5, 1, 11)), **others)
    probes.run(40, b=probes.noisy(25), **others)  # it was a warm place after all
    (_, (cleared_h, *_)) = probes.alarms()
    assert 24 < cleared_h <= 24.5


def test_retiring_a_house_clears_its_faults():
    probes = Probes(house())
    probes.run(1, "humidity_pct", a=0)
    probes.end(retire=True)
    assert probes.alarms() == [(0.25, "raised", "a"), (1, "cleared", "a")]
