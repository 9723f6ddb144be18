"""Runs a seeded mix of faults, and sums up the damage."""

import random
import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from barncast.stream.stage import Topic
from barncast.wire.message import Message
from faulty import kinds
from faulty.expiry import offsets_past_retention
from faulty.run import Damage, Output, Run
from faulty.sabotage import Point
from rigs.brokers import Brokers
from rigs.logs import recorded_log

Fault = Callable[[Run], Awaitable[None]]

FAULTS_PER_RUN = 45
_SLICES_PER_FAULT = 6
"""Some faults take several, and the log must outlast them all."""


@dataclass
class Campaign:
    brokers: Brokers
    folder: Path
    seed: int
    log: list[Message]
    slices: int
    expected: Output

    @classmethod
    async def record(
        cls, brokers: Brokers, folder: Path, seed: int, faults_per_run: int = FAULTS_PER_RUN
    ) -> Self:
        """Records a log, and the output of an unbroken run over it."""
        slices = faults_per_run * _SLICES_PER_FAULT
        log = recorded_log(seed, days=slices / 300, farms=9)
        async with Run(brokers, log, slices, seed, folder) as run:
            expected = await run.finish()
        assert all(all(expected[topic]) for topic in expected if topic is not Topic.ALERTS), (
            "a partition is idle"
        )
        assert any(expected[Topic.ALERTS]), "the log raises no alarm"
        return cls(brokers, folder, seed, log, slices, expected)

    async def inflict(self, counts: Mapping[Fault, int], damage: Damage, transactions: bool = True) -> None:
        faults = [fault for fault, count in counts.items() for _ in range(count)]
        random.Random(self.seed).shuffle(faults)
        for first in range(0, len(faults), FAULTS_PER_RUN):
            async with Run(
                self.brokers, self.log, self.slices, self.seed + first, self.folder, transactions
            ) as run:
                for number, fault in enumerate(faults[first : first + FAULTS_PER_RUN], first + 1):
                    started = time.monotonic()
                    await run.all_ready()
                    await run.feed()
                    await fault(run)
                    print(f"{number:4} {fault.__name__} ({time.monotonic() - started:.0f} s)", flush=True)
                await run.check(self.expected, damage)

    async def gaps_reported(self, count: int) -> int:
        async with Run(self.brokers, self.log, self.slices, self.seed, self.folder) as run:
            await run.feed()
            return sum([await offsets_past_retention(run) for _ in range(count)])

    async def damage_without_transactions(self) -> Damage:
        """The control: the same check must find repeats here."""

        async def kill_between_outputs_and_state(run: Run) -> None:
            await kinds.kill_in_transaction(run, "filter", Point.OUTPUTS_SENT)

        await self.inflict({kill_between_outputs_and_state: 1}, damage := Damage(), transactions=False)
        return damage
