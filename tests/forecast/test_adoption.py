"""A stage takes over what another has learnt of a house."""

import numpy as np

from barncast.forecast.stage import Forecast
from barncast.stream.names import Names
from forecast_houses import DAY, HOUR, daily_cycle, feed, frames_of
from staging import restored, save

FRAMES = frames_of({"temperature_c": daily_cycle(2 * DAY + HOUR)}, outdoor_c=10)
HISTORY, LATER = FRAMES[: 2 * DAY], FRAMES[2 * DAY :]


def stage_after(frames):
    stage = Forecast(Names())
    feed(stage, frames)
    return stage


def bands(stage, frames):
    return [bands.tobytes() for _, _, bands in feed(stage, frames)]


def test_a_longer_history_replaces_all_of_a_house_also_in_the_store():
    own = frames_of({"temperature_c": np.full(HOUR, 30), "humidity_pct": np.arange(HOUR)}, 2 * DAY - HOUR)
    live, store = stage_after(own), {}
    save(live, store)
    live.adopt(list(stage_after(HISTORY).checkpoint()))
    save(live, store)
    expected = bands(stage_after(HISTORY), LATER)
    assert bands(restored(Forecast, store, np.random.default_rng(0)), LATER) == expected
    assert bands(live, LATER) == expected


def test_other_houses_keep_their_state():
    other = frames_of({"temperature_c": daily_cycle(DAY, seed=1)}, house=("north", "h2"))
    live = stage_after(other[:-HOUR])
    live.adopt(list(stage_after(HISTORY).checkpoint()))
    assert bands(live, other[-HOUR:]) == bands(stage_after(other[:-HOUR]), other[-HOUR:])


def test_no_more_windows_change_nothing():
    live = stage_after(HISTORY)
    for records in (list(live.checkpoint()), list(stage_after(HISTORY[:DAY]).checkpoint()), []):
        live.adopt(records)
        assert not list(live.checkpoint())


def test_a_history_that_is_ahead_of_the_log_does_no_harm():
    live = Forecast(Names())
    live.adopt(list(stage_after(FRAMES).checkpoint()))
    assert np.isfinite([bands for _, _, bands in feed(live, FRAMES[DAY:])]).all()
