"""`barncast train` and `barncast backtest`, run in this process so that torch is imported once."""

import asyncio
import runpy
import sys
from pathlib import Path

import pandas as pd
import pytest

from barncast.farms.config import FarmChange, load_farms
from barncast.farms.directory import Directory
from barncast.forecast.trajectory import MODEL
from barncast.models.store import ModelStore
from barncast.readings.files import FileOptions, read_files
from barncast.stream.log import live_block
from barncast.stream.names import Names
from barncast.stream.stage import Topic
from barncast.times import FOREVER, iso
from barncast.wire.topics import messages
from barncast_services.cli import main
from barncast_services.installation import Installation
from forecast_houses import DAY, daily_cycle

ODD_HOUSE = "</script><b>h2"
SMALL = ("--model", "se-tcn-transformer", "--set", "steps=2", "--set", "filters=4")


@pytest.fixture
def barncast(monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["barncast", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code or 0, *capsys.readouterr()

    monkeypatch.setattr("barncast_services.logs.configure_logs", lambda quiet: None)
    return run


@pytest.fixture(scope="module")
def farm(tmp_path_factory):
    """Four days of two broiler houses, as a file of readings and a config."""
    folder, times = (
        tmp_path_factory.mktemp("farm"),
        pd.date_range("2026-05-29", periods=4 * DAY, freq="5min", tz="UTC"),
    )
    houses = [
        pd.DataFrame(
            {
                "time": times,
                "farm": "north",
                "house": house,
                "humidity_pct": daily_cycle(len(times), 60, -8, 1, seed),
                "temperature_c": daily_cycle(len(times), 28, seed=seed + 5),
            }
        )
        for seed, house in enumerate(("h1", ODD_HOUSE))
    ]
    pd.concat(houses).to_csv(folder / "readings.csv", index=False)
    batch = 'species = "broiler"\nbatches = [{ placed = 2026-05-15, animals = 30000 }]\n'
    (folder / "farms.toml").write_text(
        '[[farm]]\nid = "north"\ntimezone = "Asia/Tokyo"\n'
        + "".join(f'[[farm.house]]\nid = "{house}"\n{batch}' for house in ("h1", ODD_HOUSE))
    )
    return folder / "readings.csv", "--config", folder / "farms.toml"


def test_a_model_learns_up_to_a_time_and_is_tested_only_after_it(barncast, farm, tmp_path):
    store = ModelStore(tmp_path / "models")
    until = ("--until", "2026-06-01T09:00", "--timezone", "Asia/Tokyo")
    code, out, _ = barncast("train", *farm, *SMALL, *until, "--house", "h1", "--out", store.path)
    assert (code, "Saved" in out) == (0, True)
    card = store.load(store.newest()).card
    assert (card.targets, card.data.houses) == (("apparent_temperature_c",), ("north/h1",))
    assert (iso(card.data.to_ms), card.settings["filters"]) == ("2026-06-01T00:00:00Z", 4)

    testing = ("backtest", *farm, "--models", store.path, "--out", tmp_path)
    code, out, _ = barncast(*testing)
    assert "2 houses, from 2026-06-01T00:00:00Z" in out
    table = pd.read_csv(tmp_path / "backtest.csv").set_index("model")
    assert table.loc[card.name, "horizon_min"].tolist() == [5, 15, 30]
    assert set(table.loc[card.name, "training_cpu_s"]) == {card.training_cpu_s}
    assert f"{card.name} has no score" in barncast(*testing, "--horizons", "60")[1]
    assert "no later readings to test it on" in barncast(*testing, *until)[2]
    code, _, complaint = barncast(*testing, "--from", "2026-05-31")
    assert (code, "has learnt from the history up to 2026-06-01" in complaint) == (2, True)


def test_stored_history_gives_the_model_that_its_file_gives(barncast, farm, tmp_path):
    names, farms = Names(), load_farms(farm[2])
    readings = read_files(farm[:1], names, Directory(farms), FileOptions(), FOREVER).readings
    change = FarmChange(version=1, farm=farms[0])

    async def store_it():
        async with Installation(tmp_path / "data").log() as log:
            await log.append({Topic.HOUSES: messages(Topic.HOUSES, [change], names)})
            await log.append({Topic.READINGS: messages(Topic.READINGS, [live_block(readings, names)], names)})

    asyncio.run(store_it())
    store = ModelStore(tmp_path / "models")
    for source in (farm, ("--data", tmp_path / "data")):
        assert barncast("train", *source, *SMALL, "--out", store.path)[0] == 0
    from_file, from_store = map(store.load, store.names())
    assert from_store.files == from_file.files


def test_the_report_draws_everything_without_a_network(barncast, farm, tmp_path, page):
    code, out, _ = barncast("backtest", *farm, *SMALL, "--model", MODEL, "--out", tmp_path)
    assert (code, MODEL in out) == (0, True)
    table = pd.read_csv(tmp_path / "backtest.csv").set_index(["model", "quantity", "horizon_min"])
    assert table.loc["se-tcn-transformer", "temperature_c", 30].notna().all()

    def drawn(chart, key):
        return page.evaluate(f"document.getElementById('{chart}').data.map(trace => trace.{key})")

    page.goto((tmp_path / "report.html").as_uri())
    assert page.locator("#scores tr").count() == 1 + len(table)
    assert page.locator(".js-plotly-plot").count() == 8
    assert page.locator("[name=house] option").all_text_contents() == [f"{ODD_HOUSE} (north)", "h1 (north)"]
    assert drawn("pearson", "z")[0][0][1] < -0.9
    assert drawn("course", "x")[2][-1].startswith("2026-06-02 0")  # the farm is nine hours ahead
    page.select_option("[name=model]", "se-tcn-transformer")
    assert drawn("course", "x") == []
    page.select_option("[name=horizon]", "30")
    assert len(drawn("course", "y")[1]) > 100
    assert drawn("residuals", "x") == [["persistence", "se-tcn-transformer", MODEL]] * 2
    assert [len(hours) for hours in drawn("by-hour", "x")] == [24] * 3


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("train", "--model", "lstm"), "'lstm' is not a kind of model"),
        (("train", "--set", "steps"), "'steps' is not a setting written as NAME=VALUE"),
        (("train", "--until", "yesterday"), "--until: 'yesterday' is not a time"),
        (("train", "--until", "2026-05-01"), "no reading is before 2026-05-01T00:00:00Z"),
        (("train", "--until", "2026-05-29T01:00Z"), "too little history"),
        (("train", "--house", "h9"), "there is no house 'h9' in the data"),
        (("backtest", "--horizons", "1h"), "'1h' is not a list of minutes"),
        (("backtest", "--models", "no-such-folder"), "cannot read the models in no-such-folder"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(arguments, cause, barncast, farm, tmp_path):
    code, out, complaint = barncast(*arguments, *farm, "--out", tmp_path)
    assert (code, out, complaint.count("\n")) == (2, "", 1)
    assert cause in complaint
    assert list(tmp_path.iterdir()) == []


def test_without_files_or_a_database_it_asks_for_one(barncast, tmp_path):
    code, _, complaint = barncast("train", "--data", tmp_path / "data", "--out", tmp_path / "models")
    assert (code, "give files of readings, or --data or --kafka" in complaint) == (2, True)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("command", [("assign", MODEL), ("roll-back",)])
def test_an_assignment_to_a_wrong_folder_makes_no_database(command, barncast, tmp_path):
    code, _, complaint = barncast("models", *command, "--farm", "north", "--data", tmp_path / "typo")
    assert (code, "nothing is stored in" in complaint) == (2, True)
    assert list(tmp_path.iterdir()) == []


def test_the_example_of_ones_own_model_runs(farm, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["own_model.py", str(farm[0])])
    runpy.run_path(Path(__file__).parents[2] / "examples/own_model.py", run_name="__main__")
    name, *ratios = capsys.readouterr().out.splitlines()[-1].split()
    assert (name, float(ratios[4]) < 0.5) == ("usual-change", True)
