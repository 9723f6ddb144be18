"""A house value beyond its limit: the delay before an alarm, and the hysteresis before it clears."""

import numpy as np

from barncast.alerts.events import (
    DOUBTED,
    HIGH,
    NOT_ESTIMATED,
    REPLACED,
    RETIRED,
    WITHOUT_A_SENSOR,
    Event,
    excess,
)
from barncast.arrays import Ints, Record, Records, kernel
from barncast.quantities import TEMPERATURE
from barncast.stream.state import blank_row
from barncast.times import FOREVER, HOUR_MS, MINUTE_MS, NEVER

_TEMPERATURE_DELAY_MS, _GAS_DELAY_MS = 10 * MINUTE_MS, 30 * MINUTE_MS
_HYSTERESIS_C, _GAS_HYSTERESIS = 1.0, 0.1  # the second is a share of the limit
_DOUBT_MS = 3 * HOUR_MS
"""For how long a faulty sensor's last word counts against the others'."""

BREACH = blank_row(
    time_ms=NEVER,  # of the latest measured window
    heard_ms=NEVER,  # when that came
    value=np.full(2, np.nan),
    doubted=np.zeros(2, np.int8),  # it is beyond the limit only with a drifted thermometer
    limit=np.full(2, np.nan),
    since_ms=np.full(2, NEVER),  # the first window beyond the limit
    beyond_ms=np.full(2, NEVER),  # the latest one
    open_ms=np.full(2, NEVER),  # the start of the open alarm
    latest_sensors=np.int32(0),  # how many made the latest value
    sensors=np.zeros(2, np.int32),  # how many made the last value beyond the limit of the open alarm
    raised=np.zeros(2, np.int8),  # the breach that began at `since_ms` has its alarm
)
MEMBER = blank_row(
    counted_ms=NEVER,  # the latest window in which the sensor was part of the house value
    faulty=False,
)
CHECK = np.dtype(
    [
        ("series", "i8"),
        ("time_ms", "i8"),
        ("sensors", "i8"),
        ("value", "f8"),
        ("worst", "f8", 2),  # the value with the thermometers that have drifted to that side
        ("limit", "f8", 2),
        ("ended_estimate", "i8"),  # the series of an estimate that this value puts an end to, or -1
    ]
)


@kernel
def latest_witness_ms(check: Record, nodes: Records, order: Records, sites: Records, members: Records) -> int:
    """When the house value last held a sensor that it now lacks, and that may still know better. Or NEVER."""
    house, latest_ms = order[nodes[check.series].house], NEVER
    for place in range(house.rank, house.end):
        series = order[place].id
        member = members[series]
        away_ms = check.time_ms - member.counted_ms
        is_excused = sites[series].retired_ms < check.time_ms or (member.faulty and away_ms > _DOUBT_MS)
        if nodes[series].quantity == nodes[check.series].quantity and away_ms > 0 and not is_excused:
            latest_ms = max(latest_ms, member.counted_ms)
    return latest_ms


@kernel
def lacks_sensors(check: Record, breach: Record) -> bool:
    """Whether fewer sensors make this value than made an open alarm."""
    for side in range(2):  # noqa: SIM110 - numba has no any() over a generator
        if breach.open_ms[side] != NEVER and check.sensors < breach.sensors[side]:
            return True
    return False


@kernel
def take_value(check: Record, quantity: int, witness_ms: int, breach: Record, events: list[Event]) -> None:
    """`witness_ms` is what `latest_witness_ms` gives if the value lacks sensors, else FOREVER."""
    if check.time_ms > raise_at_ms(breach, quantity):
        _raise(check.series, quantity, breach, events)  # for all that is known, it lasted through the gap
    was_beyond = (breach.beyond_ms[0] == breach.time_ms, breach.beyond_ms[1] == breach.time_ms)
    breach.time_ms, breach.latest_sensors = check.time_ms, check.sensors
    for side in range(2):
        limit = breach.limit[side] = check.limit[side]
        hysteresis = _HYSTERESIS_C if quantity == TEMPERATURE else _GAS_HYSTERESIS * limit
        _weigh_doubt(check, side, hysteresis, breach)
        beyond = excess(breach.value[side], limit, side)
        if beyond > 0:
            dipped_long = not was_beyond[side] and check.time_ms - breach.beyond_ms[side] > 2 * _delay_ms(
                quantity
            )
            if breach.since_ms[side] == NEVER or (dipped_long and not breach.raised[side]):
                breach.since_ms[side] = check.time_ms
            breach.beyond_ms[side] = check.time_ms
            if breach.raised[side]:
                breach.sensors[side] = check.sensors
        elif beyond <= -hysteresis or np.isinf(limit):
            breach.since_ms[side], breach.raised[side] = NEVER, False
            # With a sensor lost, the mean may only look better, so the alarm stays open.
            if check.sensors >= breach.sensors[side] or np.isinf(limit):
                _clear(check.series, side, check.time_ms, 0, breach, events)
            elif witness_ms < breach.open_ms[side]:
                _clear(check.series, side, check.time_ms, WITHOUT_A_SENSOR, breach, events)
        elif not breach.raised[side] and check.time_ms - breach.beyond_ms[side] > _delay_ms(quantity):
            breach.since_ms[side] = NEVER  # a shorter dip does not restart the delay
    if check.time_ms >= raise_at_ms(breach, quantity):
        _raise(check.series, quantity, breach, events)


@kernel
def end_estimate(series: int, time_ms: int, breach: Record, events: list[Event]) -> None:
    _clear(series, HIGH, time_ms, NOT_ESTIMATED, breach, events)
    breach.since_ms[HIGH], breach.raised[HIGH] = NEVER, False


@kernel
def _weigh_doubt(check: Record, side: int, hysteresis: float, breach: Record) -> None:
    """Sets the value to judge. An alarm that rests on a doubted thermometer must not hide a sure one."""
    sure = excess(check.value, check.limit[side], side)
    breach.value[side] = check.value if sure > 0 else check.worst[side]
    if sure > 0 and breach.doubted[side]:
        breach.doubted[side] = False
        if breach.raised[side]:
            breach.since_ms[side], breach.raised[side] = NEVER, False
    elif sure <= (-hysteresis if breach.raised[side] else 0):
        breach.doubted[side] = check.worst[side] != check.value


@kernel
def run_timers(
    now_ms: int, grace_ms: Ints, nodes: Records, order: Records, breaches: Records, events: list[Event]
) -> int:
    """Raises the breaches of houses that have gone quiet, and returns when the next could be due."""
    next_due_ms = FOREVER
    for place in range(len(order)):
        series = order[place].id
        breach, quantity = breaches[series], nodes[series].quantity
        deadline_ms = raise_at_ms(breach, quantity)
        if deadline_ms != FOREVER:
            # The window that ends at the deadline may yet end the breach, and can take two graces to close.
            due_ms = max(deadline_ms, breach.heard_ms) + 2 * grace_ms[series] + MINUTE_MS
            if now_ms >= due_ms:
                _raise(series, quantity, breach, events)
            else:
                next_due_ms = min(next_due_ms, due_ms)
    return next_due_ms


@kernel
def _delay_ms(quantity: int) -> int:
    return _TEMPERATURE_DELAY_MS if quantity == TEMPERATURE else _GAS_DELAY_MS


@kernel
def _waiting_side(breach: Record) -> int:
    """The side on which the latest value is beyond its limit with no alarm yet, or -1."""
    for side in range(2):
        if (
            breach.since_ms[side] != NEVER
            and not breach.raised[side]
            and breach.beyond_ms[side] == breach.time_ms
        ):
            return side
    return -1


@kernel
def raise_at_ms(breach: Record, quantity: int) -> int:
    side = _waiting_side(breach)
    return FOREVER if side < 0 else max(breach.since_ms[side] + _delay_ms(quantity), breach.time_ms)


@kernel
def _raise(series: int, quantity: int, breach: Record, events: list[Event]) -> None:
    side, time_ms = _waiting_side(breach), raise_at_ms(breach, quantity)
    _clear(series, side, time_ms, REPLACED, breach, events)
    since_ms = breach.open_ms[side] = breach.since_ms[side]
    breach.raised[side], breach.sensors[side] = True, breach.latest_sensors
    value, note = breach.value[side], DOUBTED * breach.doubted[side]
    events.append(Event(series, side, True, time_ms, since_ms, value, breach.limit[side], note))


@kernel
def _clear(series: int, side: int, time_ms: int, note: int, breach: Record, events: list[Event]) -> None:
    if breach.open_ms[side] != NEVER:
        value, limit = breach.value[side], breach.limit[side]
        events.append(Event(series, side, False, time_ms, breach.open_ms[side], value, limit, note))
        breach.open_ms[side] = NEVER


@kernel
def drop_timers(end: Record, order: Records, breaches: Records, events: list[Event]) -> None:
    """An end with a time retires the house, which also clears its alarms."""
    for place in range(order[end.house].rank, order[end.house].end):
        breach = breaches[order[place].id]
        for side in range(2):
            if end.to_ms:
                _clear(order[place].id, side, end.to_ms, RETIRED, breach, events)
                breach.raised[side] = False
            if not breach.raised[side]:
                breach.since_ms[side] = NEVER
