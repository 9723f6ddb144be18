import asyncio

import pandas as pd
import pytest
from typer.testing import CliRunner

from ammonia_houses import day, probed, weather
from barncast.errors import InputError
from barncast_services.cli import app
from barncast_services.installation import Installation

CONFIG = '[[farm]]\nid = "north"\n[[farm.house]]\nid = "h1"\nspecies = "pig"\n'


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("barncast_services.logs.configure_logs", lambda quiet: None)
    monkeypatch.setattr("signal.signal", lambda number, handler: None)
    (tmp_path / "farms.toml").write_text(CONFIG)
    return tmp_path


def run(line, *more):
    result = CliRunner().invoke(app, [*line.split(), *map(str, more)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def save(name, **houses):
    pd.concat(houses, names=["house"]).to_csv(name)


def stored_calibrations(folder):
    async def read():
        async with Installation(folder / "data").log() as log:
            return {change.farm.id: change.calibrations for change in await log.farms()}

    return asyncio.run(read())


def test_a_calibration_from_a_file_serves_a_replay_of_later_days(folder, page):
    truth = weather(3)
    save("probe.csv", h1=truth[: day(1)])
    save("later.csv", h1=truth[day(1.5) :].drop(columns="nh3_ppm"))

    assert "Error to expect" in run("calibrate probe.csv --out c.json")
    assert "No ammonia estimate at the end for h1: it needs a day" in run("replay later.csv --out without")
    run("replay later.csv --config farms.toml --calibration c.json --out with")

    climate = pd.read_csv("with/climate.csv").query("quantity == 'nh3_estimate_ppm'")
    assert abs(climate.value.to_numpy() / truth.nh3_ppm[day(1.5) :].to_numpy() - 1).mean() < 0.1
    page.goto((folder / "with/report.html").as_uri())
    assert (
        page.locator("[aria-label*='ammonia']")
        .get_attribute("aria-label")
        .startswith("Estimated ammonia (80 % band; calibration 2.0 days old)")
    )


def test_it_calibrates_an_installation_from_its_history_or_from_a_file(folder):
    save("probe.csv", h1=weather(1))
    run("import probe.csv --config farms.toml --data data")

    run("calibrate --data data")
    (first,) = stored_calibrations(folder)["north"]
    run("calibrate probe.csv --data data --from 2026-03-01T12:00Z")
    ((farm, (second,)),) = stored_calibrations(folder).items()

    assert (farm, first.species, second.species, first.labels, second.labels) == (
        "north",
        "pig",
        "pig",
        72,
        36,
    )
    assert second.made_ms > first.made_ms


def test_one_bad_house_does_not_cost_another_its_calibration():
    save(
        "two.csv", good=weather(1), bad=weather(1).assign(nh3_ppm=0), plain=weather(1).drop(columns="nh3_ppm")
    )
    output = run("calibrate two.csv --out c.json")
    assert "Not calibrated: bad: the ammonia probe looks dead" in output
    assert "plain" not in output
    assert [one["house"] for one in pd.read_json("c.json").calibration] == ["good"]


@pytest.mark.parametrize(
    ("table", "words"),
    [
        (probed(weather(1), 0, 0.1), "too few labels: 8 usable in 3 different hours"),
        (weather(1).assign(nh3_ppm=0), "looks dead: it always reads 0"),
        (weather(1).assign(nh3_ppm=4.2), "looks dead: it always reads 4.2"),
        (
            weather(1).assign(nh3_ppm=lambda table: table.nh3_ppm * (table.index.hour % 2)),
            "reads 0 or is faulty",
        ),
        (weather(1).drop(columns="nh3_ppm"), "no reading of ammonia"),
        (weather(1).drop(columns="co2_ppm"), "no CO2"),
        (weather(1).assign(co2_ppm=lambda table: table.co2_ppm / 10), "never 50 ppm above"),
    ],
)
def test_poor_labels_are_refused_with_the_cause(folder, table, words):
    save("in.csv", h1=table)
    with pytest.raises(InputError, match=words):
        run("calibrate in.csv --out c.json")
    assert not (folder / "c.json").exists()


def test_a_measured_broiler_probe_is_refused(shared):
    with pytest.raises(InputError, match="probe looks dead"):
        run("calibrate --out c.json", shared / "data/houses/broiler-b1.csv.gz")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("calibrate in.csv --out in.csv", "overwrite the input"),
        ("calibrate in.csv --out missing/c.json", "cannot write"),
        ("calibrate in.csv --house h9 --out c.json", "no house 'h9'"),
        ("calibrate", "give files"),
        ("replay in.csv --out out --calibration in.csv", "is not from `barncast calibrate"),
        ("replay other.csv --out out --calibration c.json", "has no reading in these files"),
        ("transfer in.csv --source h1 --target h1 --out out", "the same house"),
        ("transfer in.csv --source h1 --target h2 --out out", "--target: there is no house 'h2'"),
        ("transfer in.csv --source h1 --target h2 --out out --steps 7", "--steps"),
        ("transfer in.csv --source h1 --target h2 --out out --volumes 0 5", "--volumes"),
    ],
)
def test_a_bad_option_is_named(line, words):
    save("in.csv", h1=weather(0.5))
    save("other.csv", h2=weather(0.1))
    run("calibrate in.csv --out c.json")
    with pytest.raises(InputError, match=words):
        run(line)


def test_the_transfer_writes_its_tables_and_its_page(folder, page):
    name = "<b>h2"
    more = {"manure_ph": 7, "ventilation_m3h": lambda table: 2e7 / table.co2_ppm}
    save("in.csv", h1=weather(2, level=4).assign(**more), **{name: weather(2, seed=1).assign(**more)})

    run(f"transfer in.csv --source h1 --target {name} --volumes 900 1200 --steps 30,60 --out out")

    scores, shap = pd.read_csv("out/scores.csv"), pd.read_csv("out/shap.csv")
    assert len(scores) == 2 * 4
    assert scores.rmse.between(scores.rmse_low, scores.rmse_high).all()
    assert set(shap.input) == {"temperature_c", "co2_ppm", "manure_ph", "air_changes_per_min"}
    page.goto((folder / "out/report.html").as_uri())
    assert name in page.inner_text("h1")
    assert [page.evaluate(f"document.getElementById('{id}').data.length") for id in ("shap", "course")] == [
        2,
        4,
    ]
