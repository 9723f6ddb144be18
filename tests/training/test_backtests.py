from math import nan, sqrt

import numpy as np
import pandas as pd
import pytest

from barncast.errors import InputError
from barncast.forecast.trajectory import HORIZONS_MIN, MODEL
from barncast.times import STEP_MS
from barncast.training.backtest import baselines
from barncast.training.backtest.contender import Task, forecasts
from barncast.training.backtest.field import contenders
from barncast.training.backtest.metrics import overview, residual_quartiles, scores
from barncast.training.backtest.rolling import Plan, backtest
from forecast_houses import DAY, FIRST_WINDOW, bands_of
from model_houses import TARGETS, TINY, dataset_of, house_frames


def test_scores_are_the_usual_formulas():
    cases = pd.DataFrame(
        {"measured": [0, 2, 4], "p50": [1, 2, 1], "now": [4, 4, 6], "p10": [0.5, 1, nan], "p90": [2, 3, nan]}
    ).assign(model="m", quantity="q", horizon_min=5)
    (row,) = scores(cases).iloc[:, 3:].to_dict("records")
    assert row == pytest.approx(
        {
            "cases": 3,
            "mae": 4 / 3,
            "rmse": sqrt(10 / 3),
            "mape_pct": 75 / 2,
            "r2": 1 - 10 / 8,
            "mae_over_persistence": 4 / 8,
            "coverage_pct": 50,
        }
    )


def test_a_model_of_ones_own_sees_only_the_past_of_each_fold(dataset):
    learnt_until_ms, asked_ms = [], []

    class HourMean:
        context_windows, parameters = 12, 1
        inputs = targets = ("humidity_pct",)
        horizons_min = (5, 10)

        def __init__(self, past, task):
            learnt_until_ms.append(past.range.to_ms)
            asked_ms.append([])

        def predict(self, histories):
            asked_ms[-1] += histories.origin_ms.tolist()
            return np.nanmean(histories.values, axis=1)[:, :, None, None] + [[-3, -3], [0, 0], [3, 3]]

    result = backtest(dataset, {"mine": HourMean}, Plan(folds=3, origins=300))
    assert learnt_until_ms == list(result.cuts_ms) == sorted(set(learnt_until_ms))
    assert len(learnt_until_ms) == 3
    for (until_ms, asked), end_ms in zip(
        zip(learnt_until_ms, asked_ms, strict=True), [*result.cuts_ms[1:], 2**62], strict=True
    ):
        # The filter that is tried on it also reads the forecasts of the three windows before an origin.
        assert until_ms - 3 * STEP_MS <= min(asked) <= max(asked) < end_ms
    (row,) = scores(result.cases).to_dict("records")
    assert (row["quantity"], row["horizon_min"], result.costs.parameters["mine"]) == ("humidity_pct", 5, 1)
    assert row["mae_over_persistence"] == pytest.approx(0.77, abs=0.1)  # the mean of noise, against one draw
    assert 70 < row["coverage_pct"] < 92


def test_the_untrained_baselines_and_the_built_in_forecaster():
    frames = house_frames(4 * DAY)
    result = backtest(dataset_of(frames), contenders(["yesterday", MODEL], {}), Plan(origins=200))
    ratios = overview(scores(result.cases))
    assert (ratios.loc["persistence"] == 1).all()
    assert ratios.loc["yesterday", 360] < 0.2
    assert ratios.loc["yesterday", 1440] == 1
    assert list(result.costs.parameters) == [0, 0, 174 * 192 + 193 * 96 + 97 * 14]

    live = dict(zip(((FIRST_WINDOW + one.window) * STEP_MS for one in frames), bands_of(frames), strict=True))
    cases = result.cases.query(f"model == '{MODEL}' and quantity == 'temperature_c'")
    served = [live[case.origin_ms][:, HORIZONS_MIN.index(case.horizon_min)] for case in cases.itertuples()]
    np.testing.assert_array_equal(cases[["p10", "p50", "p90"]], served)

    spread = residual_quartiles(result.cases).query("model == 'persistence' and horizon_min == 5")
    assert set(spread["filter"]) == {"before_kalman", "after_kalman"}
    assert spread["iqr"].nunique() == len(spread) == 4


@pytest.mark.parametrize("name", ["rnn", "lstm", "bilstm", "gru", "informer", "autoformer"])
def test_a_trained_baseline_learns_the_level(name, dataset):
    settings = {key: TINY[key] for key in ("learning_rate", "width" if "former" in name else "units")}
    field = contenders([f"{name} input_steps=12 horizons_min=5,30 steps=50"], settings)
    table = scores(backtest(dataset, field, Plan(TARGETS[:1], origins=100)).cases).query(
        "model != 'persistence'"
    )
    assert table["horizon_min"].tolist() == [5, 30]
    assert (table["r2"] > 0.8).all()


def test_chronos_gives_each_target_and_horizon_its_own_forecast(dataset, tmp_path, monkeypatch):
    from chronos.chronos2 import Chronos2CoreConfig, Chronos2Model

    sizes = {
        "input_patch_size": 16,
        "input_patch_stride": 16,
        "output_patch_size": 16,
        "max_output_patches": 4,
    }
    deciles = [tenths / 10 for tenths in range(1, 10)]
    config = Chronos2CoreConfig(d_model=8, d_kv=4, d_ff=8, num_layers=1, num_heads=2)
    config.chronos_config = {"context_length": 2048, "quantiles": deciles, "use_reg_token": True, **sizes}
    config.chronos_pipeline_class = "Chronos2Pipeline"
    Chronos2Model(config).save_pretrained(tmp_path)
    monkeypatch.setattr(baselines, "_CHRONOS", str(tmp_path))
    task = Task(TARGETS, (5, 60))
    bands = forecasts(baselines.Chronos(dataset, task), dataset, np.array([10, 2000]), task)
    # Its weights are random, so it knows only each series' mean and spread.
    assert (np.abs(bands[:, 0] - 22) < 12).all()
    assert (np.abs(bands[:, 1] - 60) < 24).all()
    assert (np.diff(bands, axis=2) >= 0).all()


@pytest.mark.parametrize(
    ("field", "common", "plan", "cause"),
    [
        (["lsmt"], {}, Plan(), "'lsmt' is not a model that can be backtested"),
        (["yesterday days=2"], {}, Plan(), "yesterday has no settings"),
        (["gru"], {"top_k": 2}, Plan(), "'top_k' is not a setting of any of these models"),
        ([], {}, Plan(("nh3_ppm",)), "there is no nh3_ppm in the data"),
        ([], {}, Plan(horizons_min=(20,)), "the horizon 20 is not one of"),
        ([], {}, Plan(from_ms=2**41), "too little history: nothing that is forecast from 2039"),
        (["gru"], {}, Plan(from_ms=0), "gru, trained up to .*: there is too little history"),
    ],
)
def test_a_backtest_that_cannot_run_says_why(field, common, plan, cause, dataset):
    with pytest.raises(InputError, match=cause):
        backtest(dataset, contenders(field, common), plan)
