"""Trained models in the drivers: `--models`, swaps, assignments and reports."""

import shutil

import pandas as pd
import pytest
from prometheus_client import REGISTRY
from structlog.testing import capture_logs

from barncast.errors import InputError
from barncast.farms.config import Farm, FarmChange
from barncast.forecast.assignments import Scope, rolled_back, with_model
from barncast.forecast.perceptron import WEIGHTS, Perceptron, pretrained
from barncast.forecast.trajectory import MODEL
from barncast.models.card import Card, DataRange, Model
from barncast.models.store import ModelStore
from barncast.pipeline import STAGES
from barncast.stream.stage import Topic
from barncast.wire.feeds import farm_message
from barncast_services.jobs import Job, Quarantine
from barncast_services.serving import ModelSupply
from forecast_houses import DAY, daily_cycle
from processes import barncast, wait_until
from timelines import Timeline, house

FARM = FarmChange(version=1, farm=Farm.model_validate({"id": "north", "house": [house()]}))


def add_model(store, weights=None, target="temperature_c"):
    card = Card(
        kind="tuned",
        family="tuned",
        inputs=(),
        targets=(target,),
        context_windows=1,
        horizons_min=(5,),
        data=DataRange(from_ms=0, to_ms=0, houses=("north/h1",), windows=1),
    )
    return store.save(Model(card, {WEIGHTS: weights or pretrained().to_bytes()})).card.name


@pytest.fixture
def store(tmp_path):
    add_model(store := ModelStore(tmp_path / "models"))
    return store


class Service:
    """The stages with a supply of models, on a clock that moves with the log."""

    def __init__(self, folder):
        self.timeline = Timeline(house())
        self.job = Job(STAGES, Quarantine(), ModelSupply(folder, clock_s=lambda: self.timeline.now * 60))

    def models_of_next_windows(self, *changes):
        self.timeline.log += [farm_message(change).value for change in changes]
        self.timeline.live(20, 21, 20)
        outputs = self.job.feed(list(enumerate(self.timeline.log))[self.job.next_offset :])
        return {name for forecasts in outputs[Topic.FORECASTS] for name in forecasts.model}


def counted(name, **labels):
    return REGISTRY.get_sample_value(f"barncast_{name}_total", labels) or 0


def test_the_newest_model_serves_as_models_come_and_go(store):
    service = Service(store.path)
    assert service.models_of_next_windows() == {"v1-tuned"}
    add_model(store)
    assert service.models_of_next_windows() == {"v2-tuned"}
    shutil.rmtree(store.path / "v2-tuned")
    assert service.models_of_next_windows() == {"v1-tuned"}
    shutil.rmtree(store.path)
    assert service.models_of_next_windows() == {"v1-tuned"}


def test_a_store_that_is_swapped_for_one_with_the_same_names_is_read_again(store, tmp_path):
    service = Service(store.path)
    assert service.models_of_next_windows() == {"v1-tuned"}
    other = ModelStore(tmp_path / "other")
    assert add_model(other, target="co2_ppm") == "v1-tuned"
    store.path.rename(tmp_path / "old")
    other.path.rename(store.path)
    assert service.models_of_next_windows() == {MODEL}  # the house has no CO2


def test_no_error_of_a_runtime_stops_the_forecasts(store, monkeypatch):
    def exhausted(content):
        raise RuntimeError("out of memory")

    pretrained()
    monkeypatch.setattr(Perceptron, "from_bytes", exhausted)
    with capture_logs() as logs:
        assert Service(store.path).models_of_next_windows() == {MODEL}
    assert "out of memory" in logs[-1]["cause"]


def test_an_assignment_holds_from_its_place_in_the_log(store):
    add_model(store)
    service, assigned = Service(store.path), with_model(FARM, Scope(house="h1"), "v1-tuned")
    assert service.models_of_next_windows(assigned.model_copy(update={"version": 2})) == {"v1-tuned"}
    undone = rolled_back(assigned, Scope(house="h1")).model_copy(update={"version": 3})
    assert service.models_of_next_windows(undone) == {"v2-tuned"}


def test_a_damaged_model_is_reported_once_and_serves_when_it_is_mended(store):
    (file := store.path / "v1-tuned" / WEIGHTS).write_bytes(b"half a copy")
    service, before = Service(store.path), counted("model_fallbacks", standing="unusable")
    with capture_logs() as logs:
        assert service.models_of_next_windows() == service.models_of_next_windows() == {MODEL}
    [warning] = [line for line in logs if line["log_level"] == "warning"]
    assert (warning["model"], warning["first"]) == ("v1-tuned", "north/h1 temperature_c")
    assert f"{WEIGHTS} has changed" in warning["cause"]
    assert counted("model_fallbacks", standing="unusable") == before + 1
    file.write_bytes(pretrained().to_bytes())
    assert service.models_of_next_windows() == {"v1-tuned"}


@pytest.mark.parametrize(
    ("weights", "cause"),
    [
        (lambda layers: b"not tensors", WEIGHTS),
        (lambda layers: Perceptron(layers[:2]).to_bytes(), "other cues"),
        (lambda layers: Perceptron((layers[0][1:], *layers[1:])).to_bytes(), "layer 1"),
        (lambda layers: Perceptron((*layers[:2], layers[2] * float("nan"))).to_bytes(), "layer 3"),
    ],
)
def test_weights_that_do_not_fit_are_refused_with_the_cause(store, weights, cause):
    add_model(store, weights(pretrained().layers))
    with capture_logs() as logs:
        assert Service(store.path).models_of_next_windows() == {MODEL}
    assert cause in logs[-1]["cause"]


def test_error_and_coverage_are_metrics(store):
    labels = {"quantity": "temperature_c", "horizon_min": "5", "served_by": "trained"}
    names = ("forecast_checks", "forecast_inside", "forecast_error")
    service, before = Service(store.path), [counted(name, **labels) for name in names]
    for _ in range(25):
        service.models_of_next_windows()
    checks, inside, error = (counted(name, **labels) - was for name, was in zip(names, before, strict=True))
    assert 5 < inside <= checks <= 11
    assert 0 < error < checks


def test_a_roll_back_returns_through_the_earlier_models():
    change, scope = FARM, Scope(species="broiler")
    for model in ("v1", "v2", "v2"):
        change = with_model(with_model(change, scope, model), Scope(), "v9")
    change = rolled_back(change, scope)
    assert scope.models_in(change) == ("v1",)
    assert [one.models for one in rolled_back(change, scope).assignments] == [("v9",)]
    for refused in (Scope(house="h2"), Scope(species="duck")):
        with pytest.raises(InputError, match="north has no house"):
            with_model(change, refused, "v1")


def test_a_running_service_follows_assignments(start, config, store, tmp_path):
    data = ("--data", tmp_path / "data")
    server = start("run", "--config", config, "--models", store.path, *data).ready()

    def forecasts_with(standing):
        lines = server.http.get("/metrics").text.splitlines()
        return any(
            f'forecasts_total{{standing="{standing}"}}' in one and not one.endswith(" 0.0") for one in lines
        )

    server.post(*[20] * 10, minutes_ago=60)
    wait_until(lambda: forecasts_with("serving"))
    assert not forecasts_with("no_model")
    assert (
        barncast("models", "assign", MODEL, "--species", "Broiler", *data).stdout
        == f"north, broiler houses: {MODEL}\n"
    )
    server.post(*[20] * 10, minutes_ago=40)
    wait_until(lambda: forecasts_with("no_model"))
    listed = barncast("models", "list", "--models", store.path, *data).stdout.splitlines()
    assert [line.split()[0] for line in listed] == ["v1-tuned", "north,"]


@pytest.fixture
def replay(store, tmp_path):
    times = pd.date_range("2026-05-29", periods=DAY, freq="5min", tz="UTC")
    readings = {
        "time": times,
        "house": "h1",
        "temperature_c": daily_cycle(DAY),
        "co2_ppm": daily_cycle(DAY, 900),
    }
    pd.DataFrame(readings).to_csv(file := tmp_path / "readings.csv", index=False)

    def run(*options):
        result = barncast("replay", file, "--models", store.path, "--out", tmp_path / "out", *options)
        return result.stdout, pd.read_csv(tmp_path / "out" / "forecasts.csv")

    return run


def test_a_replay_names_the_model_of_each_forecast_and_kafka_gives_the_same(replay, broker):
    summary, forecasts = replay()
    assert f"v1-tuned made {DAY} of {2 * DAY} forecasts" in summary
    assert set(zip(forecasts.quantity, forecasts.model, strict=True)) == {
        ("temperature_c", "v1-tuned"),
        ("co2_ppm", MODEL),
    }
    pd.testing.assert_frame_equal(replay("--kafka", broker.address, "--partitions", 1)[1], forecasts)


def test_a_replay_says_why_a_damaged_model_did_not_serve(replay, store):
    (store.path / "v1-tuned" / WEIGHTS).unlink()
    summary, forecasts = replay()
    assert f"v1-tuned is damaged ({WEIGHTS}: No such file" in summary
    assert set(forecasts.model) == {MODEL}


def test_a_replay_says_why_a_model_of_other_quantities_did_not_serve(replay, store):
    add_model(store, target="nh3_ppm")
    assert f"v2-tuned made 0 of {2 * DAY} forecasts. It forecasts only nh3_ppm." in replay()[0]
