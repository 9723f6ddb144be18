"""What `barncast import` does, from its options to its summary."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from rich.console import Console
from rich.progress import Progress

from barncast.arrays import Records
from barncast.errors import InputError
from barncast.farms.config import Farm
from barncast.farms.directory import Directory
from barncast.farms.stock import EMPTY_MS
from barncast.readings.checks import MAX_CLOCK_SKEW_MS
from barncast.readings.files import FileOptions, read_files
from barncast.readings.live.unassigned import claim
from barncast.stream.block import READING
from barncast.stream.names import Names
from barncast.stream.stage import Outputs, Topic
from barncast.times import FOREVER, STEP_MS
from barncast.wire.records import read_letter
from barncast_services.embedded.log import SqliteLog
from barncast_services.embedded.recorder import record_history
from barncast_services.history.importing import Import
from barncast_services.ingest.service import Log, publish_farms

_LISTED_CAUSES = 10


@dataclass(frozen=True)
class ImportJob:
    files: Sequence[Path]
    options: FileOptions
    farms: Sequence[Farm]
    """To apply first."""
    unassigned: bool
    now_ms: int

    async def run(self, log: Log) -> list[str]:
        """Returns a summary in lines."""
        names = Names()
        stored = {change.farm.id: change.farm for change in await log.farms()}
        directory = Directory((stored | {farm.id: farm for farm in self.farms}).values())
        contents = read_files(self.files, names, directory, self.options, self.now_ms)
        causes = [f"{file}, line {line}: {cause}" for file, line, cause in contents.rejected]
        readings, notes = contents.readings, []
        if self.unassigned:
            claimed, waiting = await _claimed(log, directory, names, causes)
            readings = np.concatenate((readings, claimed))
            notes.append(f"Still unassigned: {waiting:,} values.")
        is_future = readings["time_ms"] > self.now_ms + MAX_CLOCK_SKEW_MS
        if is_future.any():
            notes.append(f"Left out: {is_future.sum():,} readings that lie in the future.")
            readings = readings.compress(~is_future)
        # A planned count would vouch for a 0 before it, and so switch off today's heat alarms.
        counts = {
            farm: past
            for farm, own in contents.counts.items()
            if (past := tuple(count for count in own if count.time_ms <= self.now_ms))
        }
        counted_ms = [count.time_ms for own in counts.values() for count in own]
        if planned := sum(map(len, contents.counts.values())) - len(counted_ms):
            notes.append(f"Left out: {planned:,} head counts that lie in the future.")
        if causes:
            notes += [f"Rejected: {len(causes):,}. `barncast replay` lists all those of files."]
            notes += [f"  {cause}" for cause in causes[:_LISTED_CAUSES]]
        if not (len(readings) or counts):
            raise InputError(" ".join(["there is nothing to import.", *notes[:3]]))

        if self.farms:
            await publish_farms(log, self.farms, self.now_ms)
        # A count can change every later window, and those since a 0 before it.
        first_ms = min(readings["time_ms"].min(initial=FOREVER), min(counted_ms, default=FOREVER) - EMPTY_MS)
        last_ms = FOREVER if counted_ms else readings["time_ms"].max() + STEP_MS
        console = Console(stderr=True)
        with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
            task = progress.add_task("Importing", total=1)
            keep = partial(_keep, log, names, range(first_ms, last_ms + 1))
            job = Import(log, names, self.now_ms, keep, lambda share: progress.update(task, completed=share))
            await job.add(readings, counts)
        return [
            f"Readings: {len(readings):,}, of which {job.new_readings:,} are new or changed.",
            *[f"Head counts: {len(counted_ms):,}, of which {job.new_counts:,} are new or changed."]
            * bool(counted_ms),
            f"Houses whose forecaster has learnt from their farm's history: {len(job.warmed):,}.",
            *notes,
        ]


async def _claimed(log: Log, directory: Directory, names: Names, causes: list[str]) -> tuple[Records, int]:
    """The kept readings that now have a place, and how many have none. Adds to `causes`."""
    parts, waiting = [np.empty(0, READING)], 0
    async for values in log.read(Topic.DEAD_LETTERS):
        claimed = claim(map(read_letter, values), directory, names)
        parts.append(claimed.rows)
        causes += [letter.cause for letter in claimed.rejected]
        waiting += claimed.still_unassigned
    return np.concatenate(parts), waiting


def _keep(log: Log, names: Names, times_ms: range, outputs: Outputs) -> None:
    if isinstance(log, SqliteLog):  # on Kafka, the public topics carry only what is live
        with log.transaction() as connection:
            record_history(connection, outputs, names, times_ms)
