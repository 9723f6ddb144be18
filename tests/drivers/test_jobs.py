import asyncio
from contextlib import suppress

import pytest

from barncast.aggregate.stage import Aggregate
from barncast.stream.stage import Topic
from barncast.wire.topics import messages
from barncast_services.jobs import Job, Quarantine, keep_going
from barncast_services.service import cancel_and_wait
from timelines import Timeline, run_stages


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

    job, outputs = until_it_works(Fragile, poisoned.log, attempts=3)

    windows = [value for _, value in messages(Topic.WINDOWS, outputs[Topic.WINDOWS], job.names)]
    assert windows == run_stages(clean.log)[Topic.WINDOWS]
    (letter,) = outputs[Topic.DEAD_LETTERS]
    assert "unlucky" in letter.cause
    assert [letter.payload] == [value for value in poisoned.log if value not in clean.log]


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
