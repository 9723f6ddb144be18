import asyncio
from contextlib import suppress

import pytest

from barncast.aggregate.stage import Aggregate
from barncast.stream.stage import Topic
from barncast.wire.codec import encode
from barncast.wire.topics import messages
from barncast_services.jobs import Job, Quarantine, keep_going
from barncast_services.service import cancel_and_wait
from timelines import Timeline, at, run_stages


class Fragile(Aggregate):
    def step(self, block):
        yield from super().step(block)
        if 13 in block.rows["value"]:
            raise ArithmeticError("unlucky")


class Broken(Aggregate):
    def step(self, block):
        raise ImportError


def until_it_works(stage, log, attempts):
    quarantine = Quarantine()
    for _ in range(attempts):
        with suppress(ArithmeticError, ImportError):
            job = Job([stage], quarantine)
            return job, job.feed(list(enumerate(log)))
    return None


def test_a_record_that_makes_a_stage_raise_costs_only_itself():
    poisoned, clean = Timeline(), Timeline()
    poisoned.live(20, 21, 13, 22, None)
    clean.live(20, 21, None, 22, None)

    job, outputs = until_it_works(Fragile, poisoned.log, attempts=2)

    windows = [value for _, value in messages(Topic.WINDOWS, outputs[Topic.WINDOWS], job.names)]
    assert windows == run_stages(clean.log)[Topic.WINDOWS]
    (letter,) = outputs[Topic.DEAD_LETTERS]
    assert "unlucky" in letter.cause
    assert [letter.payload] == [value for value in poisoned.log if value not in clean.log]


def test_a_farm_that_keeps_sending_poison_costs_the_others_one_restore():
    poisoned, clean = Timeline(), Timeline()
    for minute in range(30):
        poisoned.send(minute + 0.5, 13, farm="south")
        for timeline in (poisoned, clean):
            timeline.send(minute, 21, farm="south")
            timeline.live(20, every=1)
    quarantine, state, job, restores, windows, letters = Quarantine(), {}, None, 0, [], []
    while job is None or job.next_offset < len(poisoned.log):
        if job is None:
            job, restores = Job([Fragile], quarantine), restores + 1
            job.restore(state.values())
        try:
            outputs = job.feed(list(enumerate(poisoned.log))[job.next_offset :][:17])
        except ArithmeticError:
            job = None
            continue
        state.update(job.checkpoint())
        windows += [value for _, value in messages(Topic.WINDOWS, outputs[Topic.WINDOWS], job.names)]
        letters += outputs[Topic.DEAD_LETTERS]

    assert (restores, len(letters)) == (2, 30)
    assert windows == run_stages(clean.log, [Aggregate])[Topic.WINDOWS]


def test_a_long_backlog_is_saved_in_records_that_a_broker_takes():
    job, state, count = Job([Aggregate], Quarantine()), {}, 70_000
    columns = {"sensor": ["a"] * count, "quantity": ["temperature_c"] * count, "value": [20] * count}
    times_ms = [at(-minute) for minute in range(count)]
    job.feed([(0, encode("readings", {"farm": "f", "house": "h", "time_ms": times_ms, **columns}))])
    state.update(job.checkpoint())
    assert max(map(len, state.values())) < 500_000

    counted = 0
    for minute in (10, 20, 30):  # restored before each, so that a stale part would count again
        job = Job([Aggregate], Quarantine())
        job.restore(state.values())
        outputs = job.feed([(minute, encode("heartbeat", {"from_ms": at(0), "to_ms": at(minute)}))])
        counted += sum(block.rows["count"].sum() for block in outputs[Topic.WINDOWS])
        state.update(job.checkpoint())
    assert counted == count
    assert sum(map(len, state.values())) < 2000


def test_a_broken_stage_stalls_and_throws_nothing_away():
    timeline = Timeline()
    timeline.live(20, 21)
    assert until_it_works(Broken, timeline.log, attempts=2 * len(timeline.log)) is None


@pytest.mark.parametrize("cut", [1, 12, 30])
def test_a_restored_job_knows_where_it_stands(cut):
    timeline = Timeline()
    timeline.live(20, 21, 22)
    job, successor = Job([Aggregate], Quarantine()), Job([Aggregate], Quarantine())
    job.feed(list(enumerate(timeline.log, 100))[:cut])
    successor.restore(value for _, value in job.checkpoint())
    assert successor.next_offset == 100 + cut


@pytest.mark.anyio
async def test_cancelled_work_stays_cancelled_even_if_its_clean_up_fails():
    starts = []

    async def work():
        starts.append(True)
        try:
            await asyncio.Future()
        finally:
            if len(starts) == 1:
                raise ConnectionError("fenced")

    task = asyncio.create_task(keep_going(work, "any"))
    await asyncio.sleep(0)
    await cancel_and_wait([task])
    assert (task.cancelled(), len(starts)) == (True, 1)
