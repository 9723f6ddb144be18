"""The readings and head counts that an installation holds, posted or imported."""

import contextlib
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

import numpy as np

from barncast.arrays import Records, run_starts
from barncast.farms.config import Farm, FarmChange, StockCount
from barncast.stream.block import READING, Block
from barncast.stream.log import live_block
from barncast.stream.names import Names
from barncast.stream.stage import Topic
from barncast.wire.codec import decode, encode, schema_of
from barncast.wire.feeds import FeedReader
from barncast.wire.message import Message, key_of
from barncast.wire.topics import messages
from barncast_services.ingest.service import Log

_WRITTEN_AT_ONCE = 100_000


@dataclass
class History:
    names: Names
    posted: Records
    imported: Records
    """Both are `READING` rows in time order, without repeats."""
    counts: defaultdict[str, dict[tuple[str, int], StockCount]] = field(
        default_factory=lambda: defaultdict(dict)
    )
    """By farm, then by house and time."""

    @classmethod
    async def read(cls, log: Log, names: Names, farms: Collection[str] | None = None) -> "History":
        """Of these farms, or of all."""
        history = cls(names, np.empty(0, READING), np.empty(0, READING))
        history.posted = _first_of_each(await history._read(log, Topic.READINGS, farms), names)
        history.imported = _first_of_each((await history._read(log, Topic.HISTORY, farms))[::-1], names)
        return history

    def readings(self) -> Records:
        """Where a series has both at one time, the imported reading counts."""
        return _first_of_each(np.concatenate((self.imported, self.posted)), self.names)

    def counts_of(self, farm: str) -> tuple[StockCount, ...]:
        return tuple(sorted(self.counts[farm].values(), key=lambda count: (count.time_ms, count.house)))

    def settings(self, changes: Iterable[FarmChange]) -> list[FarmChange]:
        """The farms' settings with all their head counts, where the live ones hold only the latest."""
        known = {farm: FarmChange(version=1, farm=Farm(id=farm)) for farm in self.counts}
        known |= {change.farm.id: change for change in changes}
        return [change.model_copy(update={"counts": self.counts_of(farm)}) for farm, change in known.items()]

    async def add_readings(self, log: Log, readings: Records) -> int:
        """Stores those that are new or differ, and returns their number."""
        both = np.concatenate((self.imported, _first_of_each(readings, self.names)))
        order = np.lexsort((both["value"], both["series"], both["time_ms"]))
        firsts = order[run_starts(*(both[column][order] for column in ("time_ms", "series", "value")))]
        fresh = both.take(firsts[firsts >= len(self.imported)])
        for start in range(0, len(fresh), _WRITTEN_AT_ONCE):
            block = live_block(fresh[start : start + _WRITTEN_AT_ONCE], self.names)
            await log.append({Topic.HISTORY: messages(Topic.READINGS, [block], self.names)})
        self.imported = _first_of_each(np.concatenate((fresh, self.imported)), self.names)
        return len(fresh)

    async def add_counts(self, log: Log, farm: str, counts: Iterable[StockCount]) -> int:
        """Stores those that are new or differ, and returns their number."""
        known = self.counts[farm]
        fresh = [count for count in counts if known.get((count.house, count.time_ms)) != count]
        queue = [
            Message(key_of(farm, count.house), encode("stock", {"farm": farm, **count.model_dump()}))
            for count in fresh
        ]
        await log.append({Topic.HISTORY: queue})
        known.update({(count.house, count.time_ms): count for count in fresh})
        return len(fresh)

    async def _read(self, log: Log, topic: Topic, farms: Collection[str] | None) -> Records:
        reader, parts = FeedReader(Topic.READINGS, self.names), [np.empty(0, READING)]
        farm_ids = [self.names.id((farm,)) for farm in farms or ()]
        async for values in log.read(topic, farms):
            for value in values:
                if schema_of(value) == "stock":
                    _, fields = decode(value)
                    farm, count = fields.pop("farm"), StockCount(**fields)
                    if farms is None or farm in farms:
                        self.counts[farm][count.house, count.time_ms] = count
                elif schema_of(value) == "readings":
                    with contextlib.suppress(ValueError):  # the stages have reported it
                        reader.add(value)
            for rows in (item.rows for item in reader.take() if isinstance(item, Block)):
                wanted = np.isin(self.names.nodes["farm"][rows["series"]], farm_ids) | (farms is None)
                parts.append(rows.compress(wanted))
        return np.concatenate(parts)


def _first_of_each(readings: Records, names: Names) -> Records:
    """In time order, and of each series and time the one that came first."""
    readings = readings.take(np.lexsort((names.order["rank"][readings["series"]], readings["time_ms"])))
    return readings.take(run_starts(readings["time_ms"], readings["series"]))
