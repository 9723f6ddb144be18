from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

from ammonia_houses import PIGS, dataset_of, day, derived, probed, readings_of, settings, weather
from barncast.ammonia.calibrations import as_record
from barncast.ammonia.estimator import estimate_house
from barncast.derive.stage import Derive
from barncast.pipeline import Pipeline
from barncast.stream.log import replay_blocks
from barncast.stream.names import Names
from barncast.stream.stage import Topic
from barncast.training.ammonia import calibrate, house_histories
from barncast.wire.codec import decode
from barncast.wire.feeds import farm_message
from barncast.wire.snapshots import read_state, state_message
from barncast.wire.topics import messages
from timelines import feed, run_stages

ESTIMATE, WITHHELD = "nh3_estimate_ppm", "nh3_estimate_withheld"


def calibration_of(table, made_ms=1):
    return as_record(calibrate(house_histories(dataset_of(table))["north", "h1"]).row, "h1", made_ms)


def log_of(table, *changes):
    names = Names()
    blocks = replay_blocks(readings_of(table, names), names, 10**6)
    log = [*map(farm_message, changes or [settings()]), *messages(Topic.READINGS, blocks, names)]
    return [message.value for message in log]


def test_a_day_with_a_probe_gives_an_estimate_once_it_has_gone():
    truth = weather(6)
    values, qualities = derived(probed(truth, 0.5, 1.5))
    estimate = values[ESTIMATE].dropna()
    after = values.loc[estimate.index].assign(truth=truth.nh3_ppm)

    assert set(qualities[WITHHELD][: day(0.49)]) == {"uncalibrated"}
    assert day(1.5) < estimate.index[0] <= day(1.5) + pd.Timedelta("30min")
    assert estimate.notna().sum() == len(truth[estimate.index[0] :])
    assert after.nh3_ppm.isna().all()
    assert after[WITHHELD].isna().all()
    assert set(qualities[ESTIMATE].dropna()) == {"estimate"}
    assert (
        (estimate / after.truth - 1).abs().mean()
        < 0.1
        < (truth.nh3_ppm[day(0.5) : day(1.5)].mean() / after.truth - 1).abs().mean() / 2
    )
    assert after.truth.between(after.nh3_estimate_low_ppm, after.nh3_estimate_high_ppm).mean() > 0.75
    width = after.nh3_estimate_high_ppm / after.nh3_estimate_low_ppm
    assert width.iloc[-1] > width.iloc[0] > 1
    assert after.nh3_calibration_age_days.iloc[-1] == pytest.approx(4.5, abs=0.02)


def test_the_benchmarks_estimator_is_the_stages():
    table = probed(weather(3), 0, 1)
    staged = derived(table)[0][ESTIMATE].dropna()
    alone, _ = estimate_house(house_histories(dataset_of(table))["north", "h1"].observations)
    assert list(staged) == list(alone["ppm"][-len(staged) :])


def test_a_probe_that_stays_keeps_the_calibration_current():
    truth = weather(5)
    truth.loc[day(2) :, "nh3_ppm"] *= 2
    estimate = derived(probed(truth, 0, 4))[0][ESTIMATE].dropna()
    assert (estimate / truth.nh3_ppm).mean() == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("reading", [0, 3.3])
def test_a_probe_that_dies_teaches_nothing_and_the_estimate_takes_over(reading):
    truth = weather(5)
    values, _ = derived(truth.assign(nh3_ppm=truth.nh3_ppm.where(truth.index < day(1), reading)))
    assert (values[ESTIMATE] / truth.nh3_ppm)[day(4) :].mean(skipna=False) == pytest.approx(1, abs=0.15)


def test_a_probe_that_drops_to_zero_hides_neither_the_estimate_nor_its_warning():
    truth = weather(1.5, level=14).assign(ventilation_m3h=lambda table: 2e7 / table.co2_ppm)
    table = truth.assign(nh3_ppm=truth.nh3_ppm.where(truth.index < day(1), 0))
    values, qualities = (one[day(1) + pd.Timedelta("10min") :] for one in derived(table))

    assert (values[ESTIMATE] / truth.nh3_ppm[values.index]).between(0.75, 1.25).all()
    assert (values.nh3_emission_gh > 0).all()
    assert set(qualities.nh3_emission_gh) == {"estimate"}
    alerts = [one for _, one in map(decode, run_stages(log_of(table))[Topic.ALERTS])]
    assert [one["state"] for one in alerts if one["quantity"] == ESTIMATE] == ["raised"]


def test_a_zero_that_no_calibration_contradicts_stands_and_is_marked():
    truth = weather(1.2, level=0.4)
    values, qualities = derived(truth.assign(nh3_ppm=truth.nh3_ppm.where(truth.index < day(1), 0)))
    assert ESTIMATE not in values
    assert (values.nh3_emission_gh.iloc[-1], qualities.nh3_emission_gh.iloc[-1]) == (0, "estimate+unreliable")


@pytest.mark.parametrize("hours", [(0, 1), (23, 25)], ids=["arriving", "leaving"])
def test_a_probe_that_reports_from_outside_the_house_for_a_while_does_no_harm(hours):
    truth = weather(3)
    table = probed(truth, 0, 25 / 24)
    table.loc[day(hours[0] / 24) : day(hours[1] / 24), "nh3_ppm"] /= 25
    assert (derived(table)[0][ESTIMATE] / truth.nh3_ppm).mean() == pytest.approx(1, abs=0.1)


def test_a_noisy_probe_widens_the_interval_and_leaves_the_level():
    truth = weather(3)
    noise = np.random.default_rng(1).lognormal(0, 0.25, len(truth))
    clean, noisy = (
        derived(probed(table, 0, 2))[0] for table in (truth, truth.assign(nh3_ppm=truth.nh3_ppm * noise))
    )
    read = (truth.nh3_ppm * noise)[day(2.1) :]
    assert (noisy[ESTIMATE] / clean[ESTIMATE]).mean() == pytest.approx(1, abs=0.08)
    assert (
        read.between(noisy.nh3_estimate_low_ppm[day(2.1) :], noisy.nh3_estimate_high_ppm[day(2.1) :]).mean()
        > 0.72
    )


@pytest.mark.parametrize(
    ("reason", "spoil", "house"),
    [
        ("few_labels", lambda table: probed(table, 0, 0.1), PIGS),
        (
            "dead_probe",
            lambda table: table.assign(nh3_ppm=table.nh3_ppm.where(table.index < day(0.1), 0)),
            PIGS,
        ),
        ("no_co2", lambda table: probed(table, 0, 1).assign(co2_ppm=table.co2_ppm[: day(1)]), PIGS),
        ("no_co2", lambda table: table[["temperature_c"]], PIGS),
        (
            "little_co2",
            lambda table: probed(table, 0, 1).assign(
                co2_ppm=table.co2_ppm.where(table.index < day(1), table.co2_ppm / 5)
            ),
            PIGS,
        ),
        (
            "empty_house",
            lambda table: probed(table, 0, 1),
            PIGS | {"batches": [PIGS["batches"][0] | {"ended": "2026-03-01"}]},
        ),
    ],
)
def test_no_number_comes_with_its_reason(reason, spoil, house):
    values, qualities = derived(spoil(weather(3.5)), settings(house))
    assert qualities[WITHHELD].iloc[-1] == reason
    assert (
        values.iloc[-1]
        .dropna()
        .index.intersection([ESTIMATE, "nh3_estimate_low_ppm", "nh3_emission_gh"])
        .empty
    )


def test_an_outdoor_station_is_no_house_without_an_estimate():
    assert not [
        one
        for _, fields in map(decode, run_stages(log_of(weather(0.1).add_prefix("outdoor_")))[Topic.CLIMATE])
        for one in fields["values"]
        if one["quantity"] == WITHHELD
    ]


def test_a_calibration_fits_its_own_species_for_ninety_days():
    calibration, later = calibration_of(weather(1)), weather(0.2).drop(columns="nh3_ppm")

    def outcome(house, days):
        table = later.set_axis(later.index + pd.Timedelta(days=days))
        return (
            derived(table, settings(house, calibrations=[calibration]))[1].iloc[-1].get(WITHHELD, "a number")
        )

    assert outcome(PIGS, 89) == "a number"
    assert outcome(PIGS, 92) == "expired"
    assert outcome(PIGS | {"species": "duck"}, 2) == "other_species"


def test_a_calibration_is_taken_once_and_a_newer_one_replaces_it():
    truth, low = weather(3), calibration_of(weather(1, level=2))
    filtered = run_stages(log_of(probed(truth, 1, 2), settings(calibrations=[low])))[Topic.FILTERED]

    def last_estimate(repeated):
        again = farm_message(settings(version=2, calibrations=[repeated])).value
        climate = run_stages([*filtered[:-20], again, *filtered[-20:]], [Derive])[Topic.CLIMATE]
        return next(one["value"] for one in decode(climate[-1])[1]["values"] if one["quantity"] == ESTIMATE)

    assert last_estimate(low) == pytest.approx(truth.nh3_ppm.iloc[-1], rel=0.25)
    assert last_estimate(low.model_copy(update={"made_ms": 2})) == pytest.approx(
        truth.nh3_ppm.iloc[-1] / 4, rel=0.25
    )


def test_a_high_estimate_is_forecast_and_only_warns_until_a_probe_takes_over():
    truth = weather(3, level=7)
    truth.loc[day(1.2) :, "co2_ppm"] += 2000
    truth.loc[day(1) : day(2.5), "nh3_ppm"] = np.nan
    topics = run_stages(log_of(truth))

    alerts = [one for _, one in map(decode, topics[Topic.ALERTS]) if one["quantity"] == ESTIMATE]
    assert [(one["kind"], one["severity"], one["state"]) for one in alerts] == [
        ("high", "warning", "raised"),
        ("high", "warning", "cleared"),
    ]
    assert "too much estimated ammonia" in alerts[0]["message"]
    assert "a probe measures it" in alerts[1]["message"]
    forecast = {
        one["quantity"]
        for _, fields in map(decode, topics[Topic.FORECASTS])
        for one in fields["trajectories"]
    }
    assert forecast == {"temperature_c", "co2_ppm", "nh3_ppm", ESTIMATE}


@pytest.mark.parametrize("seed", range(3))
def test_cuts_and_restores_change_nothing(seed):
    rng = np.random.default_rng(seed)
    table = probed(weather(2, seed), 0.3, 1.2).assign(
        outdoor_co2_ppm=lambda table: rng.normal(450, 5, len(table))
    )
    table["ventilation_m3h"] = rng.normal(9000, 900, len(table))
    table = table.mask(rng.random(table.shape) < (0.2, 0.2, 0.2, 0.8, 0.8))
    change = settings(calibrations=[calibration_of(weather(0.3))] * (seed % 2))
    values = run_stages(log_of(table, change))[Topic.FILTERED]

    def run(cuts):
        outputs, store = [], {}
        for start, end in pairwise([0, *cuts, len(values)]):
            pipeline = Pipeline(names := Names(), [Derive])
            pipeline.stages[0].restore(read_state(saved)[1:] for saved in reversed(store.values()))
            outputs += feed(pipeline, names, values[start:end])[Topic.CLIMATE]
            store.update(state_message("derive", *record) for record in pipeline.stages[0].checkpoint())
        return outputs, store

    whole = run([])
    assert ESTIMATE.encode() in whole[0][-1]
    assert run(sorted(rng.integers(0, len(values), 40))) == whole
