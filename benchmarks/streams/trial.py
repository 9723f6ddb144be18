"""One contender's worker on topics of its own: feeds it, and reads its CPU time."""

import asyncio
import contextlib
import os
import signal
import time
import uuid
from collections import defaultdict
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from aiokafka import AIOKafkaConsumer

from barncast.stream.stage import Topic
from barncast.times import DAY_MS, MINUTE_MS, SECOND_MS
from barncast_services.kafka.cluster import admin_client
from barncast_services.kafka.producing import deliver, discard, start_producer
from barncast_services.kafka.setup import open_cluster
from streams.contenders import ROOT
from streams.data import HOUSES, SERIES, START_MS

LIVE_SPEED = 10
"""The log is played this much faster than its clock, which gives the pace of ten times the houses."""
_LIVE_MIN = 5  # one whole window, so that closing it counts once
_IDLE_S = 10
_DEADLINE_S = 240
_READINGS_A_MINUTE = len(HOUSES) * len(SERIES)
# Idle threads spin, which would count as CPU time.
_ENVIRONMENT = os.environ | {"OPENBLAS_NUM_THREADS": "1"}


@contextlib.asynccontextmanager
async def started(contender, shape, broker, partitions):
    cluster = await open_cluster(broker, f"bench-{uuid.uuid4().hex[:8]}", partitions, DAY_MS)
    async with contextlib.AsyncExitStack() as stack:
        fields = {"broker": broker.address, "prefix": cluster.prefix, "partitions": cluster.partitions}
        fields |= {"shape": shape.name, "folder": stack.enter_context(TemporaryDirectory())}
        arguments = [word.format(**fields) for word in contender.arguments.split()]
        worker = await asyncio.create_subprocess_exec(
            contender.python, "-m", *arguments, cwd=ROOT / "benchmarks", env=_ENVIRONMENT
        )
        stack.push_async_callback(_kill, worker)
        producer = await start_producer(broker)
        stack.push_async_callback(discard, producer)
        admin = await stack.enter_async_context(admin_client(broker))
        probe = await stack.enter_async_context(AIOKafkaConsumer(**broker.client_options()))
        yield Trial(contender, shape, cluster, worker, producer, admin, probe)


async def _kill(worker):
    if worker.returncode is None:
        worker.kill()
    await worker.wait()


class Trial:
    def __init__(self, contender, shape, cluster, worker, producer, admin, probe):
        self.contender, self._shape, self._cluster = contender, shape, cluster
        self._worker, self._producer, self._admin, self._probe = worker, producer, admin, probe
        self._minute = shape.warm_up.start
        self._partition_of = cache(cluster.partition_of)

    async def warm_up(self):
        """Gets start-up, compiling and the first sight of each house out of the way."""
        await self._send(self._next(len(self._shape.warm_up)))
        await self._committed()

    async def backlog_us(self):
        """CPU for each reading, of those that were all waiting when the worker woke."""
        minutes = self.contender.backlog_min.get(self._shape, self._shape.backlog_min)
        log = self._next(minutes)
        self._worker.send_signal(signal.SIGSTOP)
        await self._send(log)
        before_s = self._cpu_s()
        self._worker.send_signal(signal.SIGCONT)
        await self._committed()
        return (self._cpu_s() - before_s) * 1e6 / (minutes * _READINGS_A_MINUTE)

    async def live_us(self):
        """CPU for each reading, of those that come a few at a time."""
        start_ms, ticks = START_MS + self._minute * MINUTE_MS, defaultdict(list)
        for sent in self._next(_LIVE_MIN):
            ticks[round((sent.at_ms - start_ms) / SECOND_MS / LIVE_SPEED * 20) / 20].append(sent)
        await asyncio.sleep(1)  # lets the other trials prepare theirs
        started_at, before_s = time.monotonic(), self._cpu_s()
        for after_s, log in ticks.items():
            await asyncio.sleep(started_at + after_s - time.monotonic())
            await self._send(log)
        await self._committed()
        return (self._cpu_s() - before_s) * 1e6 / (_LIVE_MIN * _READINGS_A_MINUTE)

    async def idle_pct(self):
        """The share of a core that it takes to wait."""
        before_s = self._cpu_s()
        await asyncio.sleep(_IDLE_S)
        return (self._cpu_s() - before_s) * 100 / _IDLE_S

    async def agrees(self):
        await _kill(self._worker)
        minutes = range(self._shape.warm_up.start, self._minute)
        return await self.contender.agrees(self._cluster, self._shape, minutes)

    def _next(self, count):
        minutes = range(self._minute, self._minute + count)
        self._minute = minutes.stop
        return [sent for minute in minutes for sent in self.contender.minute(self._shape, minute)]

    async def _send(self, log):
        partitions, routed = self._cluster.all_partitions(Topic.READINGS), defaultdict(list)
        for _, farm, message in log:
            for partition in partitions if farm is None else [partitions[self._partition_of(farm)]]:
                routed[partition].append(message)
        await deliver(self._producer, routed)

    async def _committed(self):
        """Waits until the worker has committed all that was sent."""
        async with asyncio.timeout(_DEADLINE_S):
            for group, topic in self.contender.groups.items():
                while await self._is_behind(group.format(prefix=self._cluster.prefix), topic):
                    if self._worker.returncode is not None:
                        raise RuntimeError(f"{self.contender.name} ended; its log is above")
                    await asyncio.sleep(0.2)

    async def _is_behind(self, group, topic):
        partitions = self._cluster.all_partitions(topic)
        ends = await self._probe.end_offsets(partitions)
        offsets = await self._admin.list_consumer_group_offsets(group, partitions=partitions)
        marker = topic is not Topic.READINGS  # a transaction's marker takes the last offset
        return any(max(offsets[one].offset, 0) + marker < ends[one] for one in partitions)

    def _cpu_s(self):
        """User and system time, of all its threads."""
        fields = Path(f"/proc/{self._worker.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
