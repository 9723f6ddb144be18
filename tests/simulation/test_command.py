import json
import shlex
from datetime import date

import httpx
import pandas as pd
import pytest
import typer
from typer.testing import CliRunner

from barncast.errors import InputError
from barncast.farms.config import load_farms
from barncast.simulation import Failure, FailureKind, Settings
from barncast.times import HOUR_MS, MINUTE_MS
from barncast_services.commands.simulate import simulate
from barncast_services.simulated_feed import Feed, Poster

START_MS = pd.Timestamp("2026-07-01 00:00Z").value // 10**6


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    app = typer.Typer()
    app.command()(simulate)
    return lambda options: CliRunner().invoke(app, shlex.split(options), catch_exceptions=False)


@pytest.mark.parametrize("name", ["readings.csv", "readings.csv.gz"])
def test_the_files_hold_what_the_library_gives(command, run, tmp_path, name):
    command(
        f"--out {name} --config-out farms.toml --farms 3 --species pig --days 2 --seed 5"
        " --start 2026-07-01T02:00+02:00 --fail fans,f1-h2,3h,45m --fail dead,f2-h1/front,2026-07-02"
    )
    failures = (
        Failure(FailureKind.FANS, "f1-h2", START_MS + 3 * HOUR_MS, 45 * MINUTE_MS),
        Failure(FailureKind.DEAD, "f2-h1", START_MS + 24 * HOUR_MS, sensor="front"),
    )
    expected = run(start_ms=START_MS, days=2, farms=3, species="pig", seed=5, failures=failures)

    rows = pd.read_csv(name)
    assert list(rows.columns) == ["time", "farm", "house", "sensor", "quantity", "value"]
    assert list(rows["time"].iloc[[0, -1]]) == ["2026-07-01T00:00:00Z", "2026-07-02T23:59:00Z"]
    rows["series"] = rows["house"].fillna(rows["farm"]) + "/" + rows["sensor"] + "/" + rows["quantity"]
    written = rows.pivot(index="time", columns="series", values="value")
    assert written.set_axis(expected.index).equals(expected)
    assert load_farms(tmp_path / "farms.toml") == expected.attrs["farms"]


def test_the_config_can_be_had_first(command, tmp_path):
    result = command("--config-out farms.toml --start 2026-07-01 --age-days 30")
    assert "--start 2026-07-01T00:00:00Z" in result.output
    assert load_farms(tmp_path / "farms.toml")[0].house[0].batches[0].placed == date(2026, 6, 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--url http://127.0.0.1:8000", "--out and --url do not go together"),
        ("--species goat", "--species: 'goat' is not one of broiler, layer, duck, pig"),
        ("--houses 0", "--houses: 0 is out of range"),
        ("--days nan", "--days: nan is out of range"),
        ("--interval-s 0", "--interval-s: 0 is out of range"),
        ("--species layer --age-days 3", "--age-days: 3 is out of range; give 119 to 559"),
        ("--start tomorrow", "--start: 'tomorrow' is not a time"),
        ("--start now-3", "--start: '3' is not a duration"),
        ("--start 0001-01-01", "--start: give a time in the years"),
        ("--timezone Mars", "--timezone: 'Mars' is not a time zone"),
        ("--fail fans", "--fail: 'fans' is not KIND,PLACE,WHEN"),
        ("--fail roof,f1-h1,1h", "--fail: 'roof' is not one of fans, heater"),
        ("--fail fans,h9,1h", "--fail: 'h9' is not simulated; name a house up to f1-h2"),
        ("--fail fans,f1-h1,8d", "--fail: .* must start within the run"),
        ("--fail fans,f1-h1,1h,0m", "--fail: .* needs a duration above 0"),
        ("--fail fans,f1-h1/front,1h", "--fail: .* leave out the sensor"),
        ("--fail stuck,f1-h1/roof,1h", "--fail: f1-h1 has no sensor 'roof'; use back, controller, front"),
        ("--config-out missing/farms.toml", "--config-out: cannot write"),
        ("--out missing/readings.csv", "--out: cannot write"),
    ],
)
def test_a_bad_option_is_named(command, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        command(f"--out readings.csv {options}")
    assert not list(tmp_path.iterdir())


def follow(answer, start_s=START_MS / 1000):
    """Feeds two hours to `answer(readings, now_s)`, on a clock that moves only in sleep."""
    clock_s = [start_s]
    transport = httpx.MockTransport(lambda request: answer(json.loads(request.content), clock_s[-1]))
    poster = Poster(
        httpx.Client(transport=transport),
        "http://127.0.0.1:8000/",
        now_s=lambda: clock_s[-1],
        sleep=lambda delay_s: clock_s.append(clock_s[-1] + delay_s),
    )
    poster.follow(Feed(Settings(start_ms=START_MS, days=2 / 24, houses_per_farm=1)))
    return poster


def test_history_goes_at_once_and_the_rest_on_time_in_spite_of_a_busy_server():
    requests = []

    def answer(readings, now_s):
        minutes = [(pd.Timestamp(reading["time"]).value // 10**6 - START_MS) / 60_000 for reading in readings]
        requests.append((now_s - START_MS / 1000, minutes[0], minutes[-1]))
        if len(requests) == 1:
            return httpx.Response(503, headers={"Retry-After": "7"})
        rejected = [{"index": 0, "cause": "unwanted"}]
        return httpx.Response(200, json={"accepted": len(readings) - 1, "rejected": rejected})

    poster = follow(answer, start_s=START_MS / 1000 + 3630)
    assert requests == [(3630, 0, 60), (3637, 0, 60), *((60 * at, at, at) for at in range(61, 120))]
    assert (poster.accepted, poster.rejected) == (120 * 20 - 60, {"unwanted": 60})


@pytest.mark.parametrize(
    ("status", "message"),
    [(404, "HTTP 404"), (200, "did not take the readings"), (503, "stayed unavailable")],
)
def test_a_server_that_takes_no_readings_is_named(status, message):
    with pytest.raises(InputError, match=f"--url: http://127.0.0.1:8000.*{message}"):
        follow(lambda *_: httpx.Response(status, text="<html>"))


def test_an_unreachable_server_is_named():
    def refuse(*_):
        raise httpx.ConnectError("Connection refused")

    with pytest.raises(InputError, match=r"--url: cannot reach .* start `barncast run`"):
        follow(refuse)
