import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch

from barncast.errors import InputError
from barncast.models.architectures.build import rebuild
from barncast.models.network import NetworkPredictor
from barncast.models.recipe import GRAPH, RECIPE, WEIGHTS
from barncast.models.runtimes import open_network, recipe_of
from barncast.models.store import ModelStore
from barncast.models.torch_runtime import EagerNetwork, GraphedNetwork
from barncast.training.kind import Run
from barncast.training.train import train
from model_houses import NETWORK_KINDS, tiny

GPU = pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU"))


def histories_for(predictor, dataset, houses, columns=None):
    origins = 1000 + np.arange(houses)
    return dataset.timelines.histories(origins, columns or predictor.inputs, predictor.context_windows)


def in_torch(model, runtime, device="cpu", batch=1000):
    recipe = recipe_of(model)
    return NetworkPredictor(recipe, runtime(rebuild(recipe, model.files[WEIGHTS]), device), 0, batch)


@pytest.mark.parametrize("kind", NETWORK_KINDS)
def test_onnx_agrees_with_torch_at_any_batch_size(kind, trained, dataset):
    eager, served = in_torch(trained(kind), EagerNetwork), open_network(trained(kind))
    all_at_once = NetworkPredictor(served.recipe, served.network, 0, batch=1000)
    for houses in (1, 7, 1000):
        histories = histories_for(served, dataset, houses)
        expected = eager.predict(histories)
        assert expected.shape == (houses, 2, 3, len(served.horizons_min))
        assert np.isfinite(expected).all()
        np.testing.assert_allclose(all_at_once.predict(histories), expected, atol=2e-3)
    np.testing.assert_allclose(served.predict(histories), expected, atol=2e-3)
    assert len(served.predict(histories_for(served, dataset, 0))) == 0


@pytest.mark.parametrize("device", ["cpu", GPU])
@pytest.mark.parametrize("kind", NETWORK_KINDS)
def test_half_precision_in_reused_buffers_stays_close(kind, device, trained, dataset):
    half, served = in_torch(trained(kind), GraphedNetwork, device), open_network(trained(kind))
    for houses in (7, 1, 5):
        histories = histories_for(served, dataset, houses)
        np.testing.assert_allclose(half.predict(histories), served.predict(histories), atol=0.15)


def test_columns_are_matched_by_name(trained, dataset):
    predictor = open_network(trained("se-tcn-transformer"))
    expected = predictor.predict(histories_for(predictor, dataset, 3))
    shuffled = ("light_lux", *reversed(predictor.inputs))
    np.testing.assert_array_equal(predictor.predict(histories_for(predictor, dataset, 3, shuffled)), expected)
    with pytest.raises(InputError, match="needs temperature_c, which the history does not have"):
        predictor.predict(histories_for(predictor, dataset, 3, shuffled[:-1]))
    with pytest.raises(InputError, match="needs a history of 39 five-minute windows, and got 12"):
        predictor.predict(dataset.timelines.histories(np.array([1000]), shuffled, 12))


@pytest.mark.parametrize("kind", NETWORK_KINDS)
def test_only_an_improved_form_does_without_an_input(kind, trained, dataset):
    predictor = open_network(trained(kind))
    histories = histories_for(predictor, dataset, 3)
    whole = predictor.predict(histories)
    histories.values[0, :, predictor.inputs.index("humidity_pct")] = np.nan
    histories.values[1, :-1] = np.nan  # a house's first window
    bands = predictor.predict(histories)
    assert np.isnan(bands[0, 1]).all()
    assert (np.isfinite(bands[0, 0]) == kind.endswith("-plus")).all()
    assert np.isfinite(bands[1]).all()
    np.testing.assert_array_equal(bands[2], whole[2])


def test_a_network_is_served_without_torch(trained, tmp_path):
    ModelStore(tmp_path).save(trained("se-tcn-transformer-plus"))
    script = """
import pathlib, sys
sys.modules["torch"] = sys.modules["onnx"] = None
import numpy as np
from barncast.models.predictor import Histories
from barncast.models.runtimes import open_network
from barncast.models.store import ModelStore
store = ModelStore(pathlib.Path(sys.argv[1]))
network = open_network(store.load(store.newest()))
values = np.full((1, network.context_windows, len(network.inputs)), 21, np.float32)
print(network.predict(Histories(network.inputs, values, np.array([0])))[0, 0, 1, 0])
"""
    printed = subprocess.run(
        [sys.executable, "-c", script, tmp_path], check=True, stdout=subprocess.PIPE
    ).stdout
    assert float(printed) == pytest.approx(21, abs=0.1)


@pytest.mark.parametrize("file", [GRAPH, RECIPE])
def test_a_file_that_cannot_be_read_is_named(file, trained):
    model = trained("multi-factor-lstm")
    with pytest.raises(InputError, match=f"is damaged .{file}: "):
        open_network(replace(model, files={**model.files, file: b"not this"}))


def test_asking_for_a_gpu_where_there_is_none_says_so(trained, dataset, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(InputError, match="a GPU was asked for, but torch finds none"):
        open_network(trained("multi-factor-lstm"), "cuda")
    with pytest.raises(InputError, match="a GPU was asked for, but torch finds none"):
        train(dataset, "multi-factor-lstm", tiny("multi-factor-lstm"), Run(device="cuda"))
