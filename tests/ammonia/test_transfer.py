import numpy as np
import pytest
from sklearn import metrics

from ammonia_houses import day, weather
from barncast.ammonia import transfer
from barncast.ammonia.scores import scores
from barncast.errors import InputError

SOURCE, TARGET = weather(5, level=4).assign(manure_ph=7.1), weather(6, seed=1, level=12)


def test_the_transfer_adds_trees_and_takes_inputs_that_the_target_lacks_as_missing():
    before = transfer.fit(SOURCE)
    after = transfer.fit(TARGET, before)
    assert (before.num_boosted_rounds(), after.num_boosted_rounds()) == (100, 200)
    assert "manure_ph" in after.feature_names
    assert transfer.predict(after, TARGET).mean() == pytest.approx(TARGET.nh3_ppm.mean(), rel=0.01)
    shap = transfer.shap(after, TARGET[::40])
    assert shap.sum(axis=1).to_numpy() == pytest.approx(transfer.predict(after, TARGET[::40]), abs=1e-3)
    assert shap.drop(columns="base").abs().mean().idxmax() == "co2_ppm"


def test_the_test_period_teaches_nothing():
    spoilt = TARGET.assign(nh3_ppm=TARGET.nh3_ppm.where(TARGET.index < day(5), 99 + TARGET.nh3_ppm))
    clean, other = (transfer.study(SOURCE, target, [60]) for target in (TARGET, spoilt))
    assert clean.predictions["transfer"].equals(other.predictions["transfer"])
    rmse = clean.scores.set_index("model").rmse
    assert rmse["transfer"] < rmse["source as it is"] / 4


def test_the_scores_are_the_usual_ones_and_their_intervals_hold_the_truth():
    rng, inside = np.random.default_rng(0), 0
    for _ in range(100):
        truth = rng.uniform(5, 15, 400)
        estimate = truth + np.repeat(rng.normal(0, 1, 80), 5)  # errors that last
        found = scores(truth, estimate)
        inside += found["rmse_low"] < 1 < found["rmse_high"]
    assert inside >= 85
    usual = metrics.r2_score, metrics.root_mean_squared_error, metrics.mean_absolute_percentage_error
    assert [found["r2"], found["rmse"], found["mape_pct"] / 100] == pytest.approx(
        [one(truth, estimate) for one in usual]
    )


@pytest.mark.parametrize(
    ("target", "words"),
    [
        (TARGET[:9], "has 9 usable readings"),
        (TARGET.assign(nh3_ppm=0), "looks dead"),
        (TARGET[:30], "steps of 60"),
    ],
)
def test_too_few_or_dead_labels_are_refused(target, words):
    with pytest.raises(InputError, match=words):
        transfer.study(SOURCE, target, [60])
