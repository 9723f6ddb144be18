import signal
import sqlite3
from contextlib import closing

import pytest

from processes import barncast, wait_until


@pytest.fixture
def run(start, config, tmp_path):
    return lambda *options: start(
        "run", "--data", tmp_path / "data", *(options or ("--config", config))
    ).ready()


def alarms(server, kind):
    return [alarm for alarm in server.http.get("/v1/alarms").json() if alarm["kind"] == kind]


def test_readings_become_values_forecasts_and_alarms_on_the_page(run, page):
    server = run()
    reply = server.post(*[20] * 30, *[37] * 30, minutes_ago=60).json()
    assert (reply["accepted"], reply["rejected"]) == (60, [])

    page.goto(server.address)
    assert "House h1 (north): too hot: 37.0 °C" in page.inner_text("#open-alarms .critical")
    page.wait_for_selector("#open-alarms .major")
    page.wait_for_function("document.querySelector('.panel')?.data?.some(trace => trace.name === 'forecast')")
    assert "37.0 °C" in page.inner_text(".house dl")

    assert 'barncast_alerts_total{kind="emergency",state="raised"} 1.0' in server.http.get("/metrics").text
    assert server.http.get("/livez").is_success
    assert server.stop() == 0
    page.wait_for_selector("#offline:visible")


def test_what_was_confirmed_survives_a_kill_and_an_alarm_is_not_raised_twice(run):
    server = run()
    server.post(37, 37, minutes_ago=30)
    (raised,) = wait_until(lambda: alarms(server, "emergency"))
    assert server.post(37, 37, 20, 20, minutes_ago=20).is_success
    server.stop(signal.SIGKILL)

    server = run("--quiet")  # and no config: the stored farms hold
    (alarm,) = alarms(server, "emergency")
    assert (alarm["id"], bool(alarm["cleared"])) == (raised["id"], True)
    server.post(36, 36, minutes_ago=5)
    wait_until(lambda: len(alarms(server, "emergency")) == 2)


def test_an_edited_config_takes_effect_at_the_next_start(run, config):
    run().stop()
    config.write_text(config.read_text().replace("broiler", "duck"))
    server = run()
    server.post(20, minutes_ago=30)
    (house,) = wait_until(
        lambda: [one for one in server.http.get("/v1/houses").json()["houses"] if one["time"]]
    )
    assert house["species"] == "duck"


def test_a_house_that_joins_a_farm_leaves_no_alarm_behind(run):
    server = run("--quiet")
    server.post(45, 45, minutes_ago=30)
    wait_until(lambda: alarms(server, "emergency"))
    server.stop()
    server = run()
    wait_until(lambda: alarms(server, "emergency")[0]["cleared"])
    wait_until(lambda: [one["farm"] for one in server.http.get("/v1/houses").json()["houses"]] == ["north"])


def test_nothing_is_confirmed_unless_it_is_stored(run, tmp_path):
    server = run()
    with closing(sqlite3.connect(tmp_path / "data/barncast.sqlite", isolation_level=None)) as database:
        database.execute(
            "CREATE TRIGGER full BEFORE INSERT ON readings BEGIN SELECT RAISE(FAIL, 'disk full'); END"
        )
        refusal = server.post(20, minutes_ago=1)
        assert (refusal.status_code, refusal.headers["Retry-After"]) == (503, "5")
        assert "disk full" in server.http.get("/readyz").json()["causes"]["ingest"]
        database.execute("DROP TRIGGER full")
    assert server.ready().post(20, minutes_ago=1).is_success


def test_bad_requests_are_refused_with_the_cause(run, tmp_path):
    server = run()
    reply = server.post(20, -127, "\ud7ff", 21, minutes_ago=5).json()
    assert (reply["accepted"], [one["index"] for one in reply["rejected"]]) == (2, [1, 2])
    with closing(sqlite3.connect(tmp_path / "data/barncast.sqlite")) as database:
        assert database.execute("SELECT count(*) FROM dead_letters").fetchone() == (2,)

    def status(**request):
        return server.http.post("/v1/readings", **request).status_code

    assert status(content=b"[]") == 200
    assert status(content=b"{") == 400
    assert status(content=b" " * (16 * 2**20 + 1)) == 413
    assert status(content=b"[]", headers={"Origin": "https://elsewhere.example"}) == 403
    assert status(content=b"[]", headers={"Host": "elsewhere.example"}) == 401


def test_a_folder_or_port_in_use_and_a_later_format_are_refused(run, tmp_path):
    server, data = run(), tmp_path / "data"
    assert "another barncast is using" in barncast("run", "--data", data, "--port", 0).stderr
    assert (
        "--port" in barncast("run", "--data", tmp_path / "other", "--port", server.http.base_url.port).stderr
    )
    server.stop()
    with closing(sqlite3.connect(data / "barncast.sqlite")) as database:
        database.execute("PRAGMA user_version = 2")
    assert "from a later barncast" in barncast("run", "--data", data, "--port", 0).stderr


def test_the_demo_shows_its_fan_failure(start, page):
    page.goto(start("demo").ready().address)
    assert "House f1-h2 (farm1): too hot" in page.inner_text("#open-alarms .critical")
    assert page.locator(".house").count() == 4
    assert page.locator(".house.critical, .house.major, .house.warning").count() == 1
