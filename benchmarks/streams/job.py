"""The window-and-filter job in plain Python, for the peers. Their state must be JSON, so it is lists.

It leaves out what barncast does besides: dropping repeats, spikes, gaps, and fusing a house's sensors.
"""

import math

COMMIT_INTERVAL_S = 5
STEP_MS = 300_000
GRACE_MS = 60_000

START_R = {
    "a/temperature_c": 0.2,
    "b/temperature_c": 0.2,
    "a/humidity_pct": 1.0,
    "a/co2_ppm": 20.0,
    "a/nh3_ppm": 0.25,
    "a/air_speed_ms": 0.01,
}
"""A house's series, each with the filter's start value for the variance of a reading."""

_DRIFT_GAIN = 0.3
_DRIFT_NOISE = _DRIFT_GAIN / (2 - _DRIFT_GAIN)


def add_readings(windows, times_ms, values):
    """Updates one series' open windows, and returns those that its readings close."""
    for time_ms, value in zip(times_ms, values, strict=True):
        end_ms = time_ms - time_ms % STEP_MS + STEP_MS
        for window in reversed(windows):
            if window[0] == end_ms:
                window[1] += 1
                window[2] += value
                if value < window[3]:
                    window[3] = value
                elif value > window[4]:
                    window[4] = value
                window[5] = value
                break
        else:
            if not windows or end_ms > windows[-1][0]:  # else it is late
                windows.append([end_ms, 1, value, value, value, value])
    closed = []
    while windows[0][0] + GRACE_MS <= times_ms[-1]:
        end_ms, count, total, low, high, last = windows.pop(0)
        closed.append(
            {"end": end_ms, "count": count, "mean": total / count, "min": low, "max": high, "last": last}
        )
    return closed


def filter_window(kalman, series, window):
    """The update of `barncast.filtering.kalman`. Adds `value` to the window, and returns the new state."""
    start_r, reading = START_R[series], window["mean"]
    if kalman is None:
        window["value"] = reading
        return [reading, 2.5 * start_r, start_r, 0.0, 0.0, 0, [start_r] * 24]
    level, p, r, drift, last_innovation, updates, squares = kalman
    innovation = reading - level
    p += (0.05 if updates else 0.5) * r
    expected = p + r
    bound = 4 * math.sqrt(expected)
    jumped = abs(innovation) > bound
    surprise = (math.copysign(bound, innovation) if jumped else innovation) - drift
    if not (jumped and innovation * last_innovation > 0):
        squares[updates % 24] = surprise * surprise / (1 + _DRIFT_NOISE)
    variance = sum(squares) / 24
    r = max(variance - p, variance / 2, 0.001 * start_r)
    drift += _DRIFT_GAIN * surprise
    p += max(0.0, drift * drift - _DRIFT_NOISE * expected)
    if jumped:
        p, drift = p + innovation * innovation, 0.0
    gain = p / (p + r)
    window["value"] = level = level + gain * innovation
    return [level, gain * r, r, drift, innovation, updates + 1, squares]


def take_frame(house, frame):
    """Updates a house's state, and returns the closed and filtered windows of each series."""
    results = {}
    for series, values in frame["values"].items():
        state = house.setdefault(series, [[], None])
        results[series] = add_readings(state[0], frame["times_ms"], values)
        for window in results[series]:
            state[1] = filter_window(state[1], series, window)
    return results
