"""Finds the records that make a stage raise, by trying them on a copy of their farm's state."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Protocol, TypeAlias

from barncast.stream.state import Saved
from barncast.wire.codec import decode, encode

Entry: TypeAlias = tuple[int, bytes]
"""A record's offset and value."""
StateRecord: TypeAlias = tuple[str, str, Saved]
"""A record of state, after the names of its stage and piece."""
_State: TypeAlias = dict[tuple[object, ...], StateRecord]

_PROBATION_RECORDS = 100_000
_SHARED = None
"""Stands for the farm of a heartbeat, and of the state that belongs to a whole stage."""


class Trial(Protocol):
    """Stages whose outputs go nowhere."""

    def load(self, records: Iterable[StateRecord]) -> None: ...

    def rehearse(self, values: Iterable[bytes]) -> list[StateRecord]:
        """Processes records, and returns the state that changed."""


class Quarantine:
    """Outlives a job whose stage raised.

    The next job tries every farm's share of that batch apart. A farm that is to blame stays on probation,
    so that more of its bad records cost the others no further restore.
    """

    def __init__(self) -> None:
        self._all_until = -1
        self._suspects_until: dict[str, int] = {}
        self._copies: defaultdict[str | None, _State] = defaultdict(dict)

    @property
    def is_watching(self) -> bool:
        return self._all_until >= 0 or bool(self._suspects_until)

    def suspect_all(self, until_offset: int) -> None:
        self._all_until = max(self._all_until, until_offset)

    def start(self, state: Iterable[StateRecord]) -> None:
        self._copies.clear()
        self.follow(state)

    def follow(self, changes: Iterable[StateRecord]) -> None:
        """Keeps the copies up to date."""
        for record in changes if self.is_watching else ():
            farm = record[2].owner[0] if record[2].owner else _SHARED
            if self._is_watched(farm):
                _update(self._copies[farm], [record])

    def culprits(self, entries: Sequence[Entry], new_trial: Callable[[], Trial]) -> dict[int, str]:
        """The cause for each offset that would make a stage raise. Raises if the stage itself is broken."""
        by_farm: defaultdict[str | None, list[Entry]] = defaultdict(list)
        for entry in entries:
            with suppress(ValueError):  # no stage will see it
                by_farm[_farm_of(entry[1])].append(entry)
        heartbeats = by_farm.pop(_SHARED, [])
        causes: dict[int, str] = {}
        for farm, own in by_farm.items():
            if farm is not None and self._is_watched(farm):
                state = self._copies[_SHARED] | self._copies[farm]
                if found := _culprits(state, sorted(own + heartbeats), new_trial):
                    self._suspects_until[farm] = entries[-1][0] + _PROBATION_RECORDS
                    causes |= found
        return causes

    def passed(self, offset: int) -> None:
        """Everything up to here has been processed."""
        self._all_until = self._all_until if self._all_until > offset else -1
        self._suspects_until = {farm: until for farm, until in self._suspects_until.items() if until > offset}
        for farm in [farm for farm in self._copies if not self._is_watched(farm)]:
            del self._copies[farm]

    def _is_watched(self, farm: str | None) -> bool:
        return farm is _SHARED or self._all_until >= 0 or farm in self._suspects_until


def _culprits(state: _State, entries: list[Entry], new_trial: Callable[[], Trial]) -> dict[int, str]:
    """Halves a stretch that fails. `state` follows what passes."""
    trial = new_trial()
    trial.load(state.values())
    try:
        _update(state, trial.rehearse(value for _, value in entries))
        return {}
    except MemoryError:
        raise  # no fault of the record's
    except Exception as error:
        if len(entries) == 1:
            # A stage that fails on a heartbeat is broken. It must stall, not throw every record away.
            new_trial().rehearse([encode("heartbeat", {"from_ms": 0, "to_ms": 0})])
            if _farm_of(entries[0][1]) is _SHARED:
                raise
            return {entries[0][0]: f"the stage raised {error!r}"}
    half = len(entries) // 2
    return _culprits(state, entries[:half], new_trial) | _culprits(state, entries[half:], new_trial)


def _update(state: _State, records: Iterable[StateRecord]) -> None:
    state.update(
        {(stage, piece, saved.owner, saved.part): (stage, piece, saved) for stage, piece, saved in records}
    )


def _farm_of(value: bytes) -> str | None:
    schema, fields = decode(value)
    return fields["farm"]["id"] if schema == "farm_change" else fields.get("farm", _SHARED)
