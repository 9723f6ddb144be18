import gzip
import subprocess
import sys

import pandas as pd
import pytest

from processes import barncast, free_port

OUTPUTS = ("sensors.csv", "climate.csv", "forecasts.csv", "alerts.csv", "rejected.csv")
PIGS = """
[[farm]]
id = "foulum"
timezone = "Europe/Copenhagen"
[[farm.house]]
id = "pig-6"
species = "pig"
batches = [{ placed = 2022-04-20, animals = 300, age_days = 77 }]
[[farm.house]]
id = "pig-5"
species = "pig"
batches = [{ placed = 2022-08-15, animals = 290, age_days = 77 }]
"""


def replay(out, *arguments):
    result = barncast("replay", *arguments, "--out", out)
    assert result.returncode == 0, result.stderr
    return {name: sorted((out / name).read_text().splitlines()) for name in OUTPUTS}


def head_of(shared, house, rows, folder):
    path = folder / f"{house}-{rows}.csv"
    with gzip.open(shared / f"data/houses/{house}.csv.gz", "rt") as file:
        path.write_text("".join(file.readlines()[: rows + 1]))
    return path


@pytest.fixture(scope="module")
def fan_failure(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fan-failure")
    readings, config = folder / "readings.csv", folder / "farms.toml"
    simulated = barncast(
        *("simulate", "--start", "2026-06-01T00:00Z", "--days", 3, "--age-days", 33),
        *("--fail", "fans,f1-h2,60h,90m", "--out", readings, "--config-out", config),
    )
    assert simulated.returncode == 0, simulated.stderr
    with readings.open("a") as file:
        file.write("2026-06-02T00:00:30Z,farm1,f1-h1,front,temperature_c,-127\n")
    replay(folder / "out", readings, "--config", config)
    return folder


def test_it_writes_the_promised_files_and_columns(fan_failure):
    promised = {
        "sensors.csv": "time,farm,house,sensor,quantity,measured,value,quality",
        "climate.csv": "time,farm,house,quantity,value",
        "forecasts.csv": "farm,house,quantity,origin,horizon_min,p10,p50,p90,model",
        "alerts.csv": "time,farm,house,sensor,kind,quantity,severity,state,message",
        "rejected.csv": "file,line,cause",
    }
    tables = {name: pd.read_csv(fan_failure / "out" / name) for name in promised}
    for name, columns in promised.items():
        assert list(tables[name])[: columns.count(",") + 1] == columns.split(",")

    forecasts, climate = tables["forecasts.csv"], tables["climate.csv"]
    assert set(forecasts.horizon_min) == {5, 15, 30, 60, 360, 1440}
    assert set(forecasts.origin) == set(climate.time)
    assert climate.time.min() == "2026-06-01T00:05:00Z"
    assert {"apparent_temperature_c", "thi", "dew_point_c", "nh3_ppm"} <= set(forecasts.quantity)

    (rejected,) = tables["rejected.csv"].itertuples()
    assert rejected.line == len((fan_failure / "readings.csv").read_text().splitlines())
    assert "error code" in rejected.cause


def test_a_fan_failure_is_an_emergency_and_the_healthy_house_is_left_in_peace(fan_failure):
    alerts = pd.read_csv(fan_failure / "out/alerts.csv")
    emergency = alerts[alerts.kind == "emergency"]
    assert set(alerts.house) == {"f1-h2"}
    assert list(emergency.state) == ["raised", "cleared"]
    assert "2026-06-03T12:00" < emergency.time.iloc[0] < "2026-06-03T13:00"


def test_the_report_draws_its_charts_without_a_network(fan_failure, page):
    page.goto((fan_failure / "out/report.html").as_uri())
    page.select_option("select", label="f1-h2 (farm1)")
    page.check("input[value='48']")
    drawn = page.evaluate("document.querySelector('.panel').data.map(trace => [trace.name, trace.x.length])")
    assert {"filtered", "forecast", "high limit", "alarm"} <= {name for name, points in drawn if points}
    assert "too hot" in page.inner_text("#alarms")
    assert "error code" in page.inner_text("#rejected")


def test_names_stay_text_in_pages_and_spreadsheets(tmp_path, page):
    name = '=1+1,"</script><img src=x onerror=throw(1)>'
    times = pd.date_range("2026-03-01", periods=3, freq="5min", tz="UTC")
    pd.DataFrame({"time": times, "house": name, "temperature_c": 50}).to_csv(tmp_path / "in.csv", index=False)
    replay(tmp_path / "out", tmp_path / "in.csv")
    for table in OUTPUTS[:4]:
        assert set(pd.read_csv(tmp_path / "out" / table).house) == {f"'{name}"}
    page.goto((tmp_path / "out/report.html").as_uri())
    assert name in page.inner_text("#alarms")
    assert page.locator("img").count() == 0


def test_later_rows_change_no_earlier_forecast(shared, tmp_path):
    short, long = (
        replay(tmp_path / str(rows), head_of(shared, "pig-6", rows, tmp_path)) for rows in (2500, 4000)
    )
    last_origin = max(line.split(",")[3] for line in short["forecasts.csv"] if line.startswith("pig"))
    earlier = [
        [line for line in run["forecasts.csv"] if line.split(",")[3] < last_origin] for run in (short, long)
    ]
    assert len(earlier[0]) > 40_000
    assert earlier[0] == earlier[1]


def with_a_borrowed_probe(shared, folder):
    """Arguments for days of pig-5 with dust and no air flow: a calibration, then a probe, then neither."""
    pigs = pd.read_csv(shared / "data/houses/pig-5.csv.gz").drop(columns="ventilation_m3h")
    pigs[pigs.time.str.startswith("2022-09-20")].to_csv(folder / "probe.csv", index=False)
    assert barncast("calibrate", folder / "probe.csv", "--out", folder / "pig-5.json").returncode == 0
    later = pigs[pigs.time.between("2022-09-21", "2022-09-24")].filter(regex="^(?!outdoor)")
    later = later.assign(nh3_ppm=later.nh3_ppm.where(later.time.str.startswith("2022-09-22")))
    later.assign(pm25_ugm3=later.co2_ppm / 20, pm10_ugm3=later.co2_ppm / 5).to_csv(
        folder / "later.csv", index=False
    )
    return [folder / "later.csv", "--calibration", folder / "pig-5.json"]


def test_measured_houses_give_the_same_files_through_kafka(shared, broker, tmp_path):
    (tmp_path / "farms.toml").write_text(PIGS)
    files = [head_of(shared, house, 6000, tmp_path) for house in ("pig-6", "pig-1", "broiler-b2")]
    files += [shared / "data/houses/broiler-b1.csv.gz", "--config", tmp_path / "farms.toml"]
    files += with_a_borrowed_probe(shared, tmp_path)

    expected = replay(tmp_path / "one", *files)
    actual = replay(tmp_path / "kafka", *files, "--kafka", broker.address, "--partitions", 3, "--workers", 2)

    assert {line.split(",")[4] for line in expected["alerts.csv"]} >= {"low", "high", "emergency", "silence"}
    climate = pd.read_csv(tmp_path / "kafka/climate.csv").query("house == 'pig-5'")
    derived = {"nh3_estimate_ppm", "ventilation_estimate_m3h", "nh3_emission_gh", "aqi"}
    for day in ("2022-09-21", "2022-09-23"):
        assert set(climate[climate.time.str.startswith(day)].quantity) >= derived
    for name in OUTPUTS:
        assert actual[name] == expected[name], name


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("replay IN", "--out"),
        ("replay IN --out OUT --frobnicate", "--frobnicate"),
        ("replay missing.csv --out OUT", "missing.csv"),
        ("replay IN --out IN", "--out"),
        ("replay IN --out OUT --timezone Mars/Olympus", "--timezone"),
        ("replay IN --out OUT --horizons 7", "--horizons"),
        ("replay IN --out OUT --config missing.toml", "missing.toml"),
        ("replay IN --out OUT --kafka nonsense", "HOST:PORT"),
        ("replay IN --out OUT --kafka CLOSED", "make kafka"),
        ("run filter --kafka CLOSED --port 0", "no Kafka broker answers at 127.0.0.1:"),
        ("run filter", "--kafka"),
        ("run sieve --kafka CLOSED", "'sieve' is not a service"),
        ("run --port 99999", "--port"),
        ("run --port 0 --data IN", "--data"),
    ],
)
def test_a_bad_option_gets_one_line_that_names_it(tmp_path, arguments, words):
    (tmp_path / "in.csv").write_text("time,house,temperature_c\n2026-03-01T00:00:00Z,h1,20\n")
    places = {"IN": tmp_path / "in.csv", "OUT": tmp_path / "out", "CLOSED": f"127.0.0.1:{free_port()}"}
    result = barncast(*(places.get(word, word) for word in arguments.split()))
    assert result.returncode == 2
    (line,) = result.stderr.splitlines()
    assert words in line


def test_a_file_with_nothing_usable_fails_and_says_why(tmp_path):
    (tmp_path / "in.csv").write_text("time,house,temperature_c\n2026-03-01T00:00:00Z,h1,-127\n")
    result = barncast("replay", tmp_path / "in.csv", "--out", tmp_path / "out")
    assert result.returncode == 2
    assert "line 2" in result.stderr


def test_an_input_is_never_overwritten(tmp_path):
    text = "time,house,temperature_c\n2026-03-01T00:00:00Z,h1,20\n"
    (tmp_path / "climate.csv").write_text(text)
    assert barncast("replay", tmp_path / "climate.csv", "--out", tmp_path).returncode == 2
    assert (tmp_path / "climate.csv").read_text() == text


def test_help_loads_no_heavy_library():
    probe = "import sys, barncast_services.cli; print(*{'numpy', 'fastapi', 'faust'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", probe]).strip() == b""
