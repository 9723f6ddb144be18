"""What makes each network its paper's, and how one is trained."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from barncast.errors import InputError
from barncast.models.architectures.broiler import SeTcnTransformer
from barncast.models.architectures.build import build
from barncast.models.architectures.layer import attend
from barncast.models.designs import BroilerDesign, DuckDesign, LayerDesign
from barncast.models.kalman import filter_inputs, filter_outputs
from barncast.models.published import Published
from barncast.models.recipe import WEIGHTS, Recipe
from barncast.models.runtimes import open_network, recipe_of
from barncast.training.kind import Run
from barncast.training.networks.choice import choose
from barncast.training.networks.fitting import fit
from barncast.training.networks.split import split
from barncast.training.train import train
from forecast_houses import DAY
from model_houses import TARGETS, dataset_of, house_frames, tiny


def recipe_for(design, *targets):
    return Recipe(design=design, targets=targets, inputs=targets, chosen={name: (name,) for name in targets})


def test_attention_is_a_softmax_of_absolute_change():
    weights = np.exp([0, 0, 2, 1]) / np.exp([0, 0, 2, 1]).sum()
    np.testing.assert_allclose(
        attend(torch.tensor([[[1.0], [1], [3], [2]]])).ravel(), weights * [1, 1, 3, 2], 1e-6
    )


def test_the_layer_features_are_the_level_its_difference_and_a_mean_of_three():
    form = Published(recipe_for(LayerDesign(step_min=5, input_steps=4, kalman=False), "co2_ppm"))
    values = np.expm1(np.array([[[6], [6], [9], [6]]], np.float32))
    (features,), outcome = form.lesson(values, np.array([0]), values[:, 2:3])
    np.testing.assert_allclose(features[0], [[6, 0, 6], [6, 0, 6], [9, 3, 7], [6, -3, 7]], 1e-6)
    assert outcome.item() == pytest.approx(9)


def test_the_layer_network_rolls_forward_on_its_own_forecasts():
    form = Published(recipe_for(LayerDesign(kalman=False), "temperature_c"))
    values = np.full((1, form.context_windows, 1), 20, np.float32)
    bands = form.forecast(lambda tensors: tensors[0][:, -1, :1, None, None] + 0.5, values, np.array([0]))
    np.testing.assert_allclose(bands[0, 0, 1], 20 + 0.5 * np.arange(1, 25))


def test_the_input_filter_calms_noise_and_follows_a_step():
    readings = np.random.default_rng(0).normal(20, 0.4, (200, 24, 1)).astype(np.float32)
    readings[:, 20:] += 8
    readings[:, 3] = np.nan
    filtered = filter_inputs(readings, np.array([0.2]))
    assert np.diff(filtered[:, 5:20], axis=1).std() < 0.75 * np.diff(readings[:, 5:20], axis=1).std()
    assert filtered[:, 21].mean() > 20 + 0.85 * 8
    assert (np.isnan(filtered) == np.isnan(readings)).all()


def test_the_output_filter_runs_over_the_last_origins(trained, dataset):
    assert filter_outputs(np.array([0.0, 3, 10]), ratio=1) == pytest.approx(7)  # gains of 2/3, then 5/8
    filtered = open_network(trained("se-tcn-transformer"))
    histories = dataset.timelines.histories(np.arange(1000, 1004), filtered.inputs, filtered.context_windows)
    medians = filtered.without_output_filter().predict(histories)[:, :, 1]
    np.testing.assert_allclose(filtered.predict(histories)[-1, :, 1], filter_outputs(medians, 1), 1e-5)


def test_the_tcn_is_causal_and_sees_31_steps():
    design = BroilerDesign(squeeze_excitation=False, transformer=False)
    torch.manual_seed(0)
    steps = torch.rand(1, 36, 2, requires_grad=True)
    SeTcnTransformer(design, 2).eval().branches[0](steps)[0, :, 33].sum().backward()
    assert steps.grad[0].abs().sum(dim=1).nonzero().ravel().tolist() == list(range(3, 34))


def test_each_ablation_removes_its_part():
    def parts(**switches):
        module = build(recipe_for(BroilerDesign(**switches), "apparent_temperature_c"))
        return {kind for kind in ("Conv1d", "Sigmoid", "MultiheadAttention") if kind in str(module)}

    assert parts() == {"Conv1d", "Sigmoid", "MultiheadAttention"}
    assert parts(transformer=False) == {"Conv1d", "Sigmoid"}
    assert parts(transformer=False, squeeze_excitation=False) == {"Conv1d"}
    assert parts(tcn=False) == {"MultiheadAttention"}


def test_each_duck_factor_reads_only_its_most_correlated_inputs(dataset):
    recipe = choose(DuckDesign(top_k=2), split(dataset.timelines, 6))
    assert recipe.targets == (*TARGETS, "co2_ppm")
    assert recipe.chosen["temperature_c"] == ("temperature_c", "outdoor_temperature_c")
    steps = torch.rand(1, 12, len(recipe.inputs), requires_grad=True)
    build(recipe)(steps)[0, 0].sum().backward()
    read = [name for name, slope in zip(recipe.inputs, steps.grad[0, -1], strict=True) if slope]
    assert read == ["temperature_c", "outdoor_temperature_c"]


def test_the_broiler_network_takes_inputs_that_correlate(trained):
    assert recipe_of(trained("se-tcn-transformer")).inputs == (*TARGETS, "outdoor_temperature_c")


@pytest.mark.parametrize(
    "kind", ["attention-cnn-lstm-plus", "multi-factor-lstm-plus", "se-tcn-transformer-plus"]
)
def test_an_improved_form_learns_the_daily_cycle_and_carries_over_to_another_level(kind, trained, dataset):
    model = trained(kind)
    (score,) = (one for one in model.card.backtest if (one.quantity, one.horizon_min) == (TARGETS[0], 360))
    assert score.mae < 0.25 * score.persistence_mae
    predictor = open_network(model)
    histories = dataset.timelines.histories(np.array([2000]), predictor.inputs, predictor.context_windows)
    warmer = replace(histories, values=histories.values + 10)
    np.testing.assert_allclose(predictor.predict(warmer), predictor.predict(histories) + 10, atol=0.02)


def test_nothing_is_learnt_from_the_held_part(dataset):
    parts = split(dataset.timelines, DAY)
    last = parts.learnt[-1]
    assert parts.held[-1] > last
    outcomes = parts.learnt_outcomes(np.array([last - 12, last - 11]), TARGETS[:1], [5, 60])
    assert np.isnan(outcomes).ravel().tolist() == [False, False, False, True]


def test_the_seed_decides_the_weights(dataset):
    kind = "multi-factor-lstm-plus"
    weights = [train(dataset, kind, tiny(kind, steps=3), Run(seed)).files[WEIGHTS] for seed in (1, 1, 2)]
    assert weights[0] == weights[1] != weights[2]


def test_training_stops_early_with_the_best_weights():
    def lesson(outcome):
        return (np.zeros((2, 1), np.float32),), np.full((2,), outcome, np.float32)

    module, shares = torch.nn.Linear(1, 1), []
    torch.nn.init.zeros_(module.bias)
    design = DuckDesign(steps=2000, patience=2, learning_rate=0.001)
    fit(module, design, lambda: lesson(1), lesson(0.1), Run(progress=shares.append))
    assert len(shares) == 200
    assert module.bias.item() == pytest.approx(0.1, abs=0.02)


@pytest.mark.parametrize(
    ("kind", "changes", "cause"),
    [
        (
            "multi-factor-lstm",
            {"inputs": "nh3_ppm"},
            "there is no nh3_ppm in the data, which has temperature_c",
        ),
        ("multi-factor-lstm", {"targets": "outdoor_temperature_c"}, "is not a value that barncast forecasts"),
        ("multi-factor-lstm", {"horizons_min": "20"}, "horizons_min: 20 is not one of"),
        ("multi-factor-lstm", {"top_k": "many"}, "top_k: Input should be a valid integer"),
        ("multi-factor-lstm", {"topk": "2"}, "'topk' is not a setting of this model"),
        ("attention-cnn-lstm", {"horizons_min": "30"}, "must be multiples of step_min"),
        ("se-tcn-transformer", {"targets": ""}, "no apparent_temperature_c in the data: .* Give --config"),
        ("se-tcn-transformer", {"tcn": "false", "transformer": "false"}, "cannot both be off"),
    ],
)
def test_a_setting_that_cannot_work_is_named(kind, changes, cause, dataset):
    with pytest.raises(InputError, match=cause):
        train(dataset, kind, tiny(kind, **changes))


def test_the_history_that_the_message_asks_for_is_enough():
    kind, hours = "se-tcn-transformer-plus", 55
    with pytest.raises(InputError, match=f"That takes {hours} hours of one house"):
        train(dataset_of(house_frames(2 * DAY, outages=())), kind, tiny(kind))
    assert train(dataset_of(house_frames(hours * 12, outages=())), kind, tiny(kind, steps=1)).card.backtest


def test_a_published_network_leaves_out_what_some_houses_lack():
    plain = [replace(one, values={TARGETS[0]: one.values[TARGETS[0]]}) for one in house_frames(DAY, "h2")]
    parts = split(dataset_of([*house_frames(DAY), *plain]).timelines, 6)
    assert choose(DuckDesign(), parts).inputs == ("temperature_c", "outdoor_temperature_c")
    assert choose(DuckDesign(improved=True), parts).targets == (*TARGETS, "co2_ppm")
