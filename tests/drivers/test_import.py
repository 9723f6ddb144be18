import asyncio
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from barncast.errors import InputError
from barncast.farms.config import load_farms
from barncast.forecast.stage import Forecast
from barncast.pipeline import STAGES
from barncast.readings.files import FileOptions
from barncast.stream.names import Names
from barncast.stream.stage import Topic
from barncast.times import DAY_MS, HOUR_MS, STEP_MS, iso
from barncast.wire.message import Message, key_of
from barncast_services.clock import wall_clock_ms
from barncast_services.history.driver import ImportJob
from barncast_services.history.stored import History
from barncast_services.installation import Installation
from barncast_services.jobs import Job, Quarantine
from processes import barncast, wait_until
from timelines import START_MS, Timeline

MAPPINGS = Path(__file__).parents[2] / "examples/mappings"


def daily_cycle(time_ms):
    return round(20 + 3 * np.sin(2 * np.pi * time_ms / DAY_MS), 2)


def write_days(path, until_ms, days, value=daily_cycle):
    times_ms = range(until_ms - days * DAY_MS, until_ms, STEP_MS)
    rows = (f"{iso(time_ms)},north,h1,a,{value(time_ms)}\n" for time_ms in times_ms)
    path.write_text("time,farm,house,sensor,temperature_c\n" + "".join(rows))
    return path


@pytest.fixture(params=["embedded", "kafka"])
def installation(request, tmp_path, prefix):
    kafka = request.getfixturevalue("broker").address if request.param == "kafka" else None
    return Installation(tmp_path / "data", kafka, prefix)


def within(installation, work):
    async def run():
        async with installation.log() as log:
            return await work(log)

    return asyncio.run(run())


def imported(installation, *files, farms=()):
    return within(installation, ImportJob(files, FileOptions(), farms, False, START_MS).run)


def log_of(installation):
    async def read(log):
        return [value async for values in log.read(Topic.READINGS, ["north"]) for value in values]

    return within(installation, read)


def history_of(installation):
    return within(installation, lambda log: History.read(log, Names()))


def live_outputs(log):
    """Of the running stages, when an hour of readings follows the log."""
    timeline = Timeline()
    timeline.live(*(daily_cycle(START_MS + offset) for offset in range(0, HOUR_MS, STEP_MS)))
    job = Job(STAGES, Quarantine())
    return job, job.feed(list(enumerate(log + timeline.log)))


def test_an_import_warms_the_forecaster_pages_nobody_and_can_be_repeated(installation, tmp_path):
    def with_a_fan_failure(time_ms):
        return 45 if time_ms < START_MS - 6 * DAY_MS + HOUR_MS else daily_cycle(time_ms)

    path = write_days(tmp_path / "days.csv", START_MS, 6, with_a_fan_failure)
    assert imported(installation, path)[0] == "Readings: 1,728, of which 1,728 are new or changed."
    _, once = live_outputs(log_of(installation))
    assert imported(installation, path)[0] == "Readings: 1,728, of which 0 are new or changed."
    _, twice = live_outputs(log_of(installation))
    _, cold = live_outputs([])

    def error_in_six_hours(outputs):
        forecasts = outputs[Topic.FORECASTS][-1]
        return abs(forecasts.bands[-1, 1, 10] - daily_cycle(forecasts.origin_ms[-1] + 6 * HOUR_MS))

    watched = Timeline()
    watched.down(-6 * 1440)
    watched.live(*map(with_a_fan_failure, range(START_MS - 6 * DAY_MS, START_MS, STEP_MS)))
    _, watching = live_outputs(watched.log[1:])
    assert error_in_six_hours(once) == pytest.approx(error_in_six_hours(watching), abs=0.05)
    assert error_in_six_hours(once) < error_in_six_hours(cold) / 2
    assert np.array_equal(once[Topic.FORECASTS][-1].bands, twice[Topic.FORECASTS][-1].bands)
    assert twice[Topic.ALERTS] == twice[Topic.DEAD_LETTERS] == []
    assert len(history_of(installation).readings()) == 1728


def test_a_corrected_file_replaces_what_was_posted_or_imported(installation, tmp_path):
    timeline = Timeline()
    for minute in (-5, -1):
        timeline.send(minute, 30)
    posted = [Message(key_of("north", "h1"), value) for value in timeline.log[1:]]
    within(installation, lambda log: log.append({Topic.READINGS: posted}))
    for value in (20, 21, 20):
        imported(installation, write_days(tmp_path / "day.csv", START_MS, 1, lambda _: value))  # noqa: B023
    assert history_of(installation).readings()["value"].tolist() == [20] * 288 + [30]


def test_windows_that_a_gateway_sends_again_after_an_import_do_no_harm(tmp_path):
    installation = Installation(tmp_path / "data")
    path = write_days(tmp_path / "days.csv", START_MS + DAY_MS // 2, 3)
    within(installation, ImportJob([path], FileOptions(), (), False, START_MS + DAY_MS).run)
    job, outputs = live_outputs(log_of(installation))
    assert np.isfinite(outputs[Topic.FORECASTS][-1].bands).all()
    assert Forecast.name.encode() in b"".join(key for key, _ in job.checkpoint())


def test_head_counts_are_all_kept_and_the_latest_are_live(tmp_path, shared):
    installation, path = Installation(tmp_path / "data"), shared / "data/houses/pig-stock.csv"
    first, second = imported(installation, path), imported(installation, path)
    counts = history_of(installation).counts_of("pig-5")
    assert (counts[2].time_ms, counts[2].animals, counts[2].weight_kg) == (1652086800000, 304, 30)
    assert "of which 0 are" in second[1]
    assert "of which 0 are" not in first[1]
    live = {change.farm.id: change for change in within(installation, lambda log: log.farms())}["pig-5"]
    assert (live.counts, live.version) == (counts[-10:], 1)


def test_a_planned_count_is_left_out_and_cannot_vouch_for_an_empty_house(tmp_path):
    installation, path = Installation(tmp_path / "data"), tmp_path / "stock.csv"
    path.write_text(f"time,house,animals\n{iso(START_MS - HOUR_MS)},h1,0\n{iso(START_MS + HOUR_MS)},h1,300\n")
    assert "Left out: 1 head counts that lie in the future." in imported(installation, path)
    (live,) = within(installation, lambda log: log.farms())
    assert [count.animals for count in live.counts] == [0]


def test_every_export_imports_with_its_mapping(tmp_path, shared):
    for mapping, count in [("controller", "5,760"), ("analyser", "4,734"), ("hobo-logger", "1,310")]:
        files = sorted(shared.glob(f"data/exports/{mapping}*"))
        job = ImportJob(files, FileOptions(mapping=MAPPINGS / f"{mapping}.toml"), (), False, START_MS)
        readings, _, *notes = within(Installation(tmp_path), job.run)
        assert (readings, notes) == (f"Readings: {count}, of which {count} are new or changed.", [])
    with closing(sqlite3.connect(tmp_path / "barncast.sqlite")) as database:
        query = "SELECT measured FROM climate WHERE house = ? AND quantity = ? ORDER BY time_ms"
        temperatures = database.execute(query, ["pig-5", "temperature_c"]).fetchall()
        assert (temperatures[0], len(temperatures)) == ((20.94,), 2 * 288 + 1310)
        assert max(database.execute(query, ["pig-6", "nh3_ppm"])) == pytest.approx((7.2418,), abs=1e-4)
        assert database.execute("SELECT * FROM alarms").fetchall() == []


def test_nothing_changes_if_nothing_is_usable(tmp_path, config):
    installation = Installation(tmp_path / "data")
    path = write_days(tmp_path / "simulated.csv", START_MS + 2 * DAY_MS, 1)
    with pytest.raises(InputError, match="288 readings that lie in the future"):
        imported(installation, path, farms=load_farms(config))
    assert log_of(installation) == []


def test_a_running_barncast_takes_a_file_and_a_device_that_is_registered_late(start, config, tmp_path):
    data, now_ms = ("--data", tmp_path / "data"), wall_clock_ms() // STEP_MS * STEP_MS
    server = start("run", *data, "--config", config).ready()
    server.post(*[21] * 10, minutes_ago=30)
    uplinks = [{"ts": now_ms - 2 * HOUR_MS + step * STEP_MS, "values": {"co2": 900}} for step in range(6)]
    assert server.http.post("/v1/thingsboard-gateway", json={"probe-7": uplinks}).is_success

    def house():
        return server.http.get("/v1/houses").json()["houses"][0]

    def stored(quantity):
        with closing(sqlite3.connect(tmp_path / "data/barncast.sqlite")) as database:
            query = "SELECT time_ms, value FROM climate WHERE quantity = ? AND measured IS NOT NULL"
            return database.execute(query, [quantity]).fetchall()

    wait_until(lambda: len(stored("temperature_c")) >= 2 and house()["time"] > iso(now_ms - 6 * STEP_MS))
    path = write_days(tmp_path / "day.csv", now_ms - 3 * HOUR_MS, 1, lambda time_ms: 40 + time_ms % 7 / 10)
    config.write_text(config.read_text() + '[[farm.device]]\nid = "probe-7"\nhouse = "h1"\n')
    assert "north" in barncast("apply", config, *data).stdout
    assert "Readings: 294, of which 294" in barncast("import", path, "--unassigned", *data).stdout

    assert sum(value > 39 for _, value in stored("temperature_c")) == 288
    assert [value for _, value in stored("co2_ppm")] == [900] * 6
    assert house()["values"]["temperature_c"]["value"] == 21
    assert not {"emergency", "high"} & {alarm["kind"] for alarm in server.http.get("/v1/alarms").json()}
