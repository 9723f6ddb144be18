"""The routes of whole columns. Senders repeat themselves, so each sender and field is looked up once."""

from collections import defaultdict
from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple, TypeVar

import numpy as np

from barncast.arrays import Ints, Records, grown
from barncast.farms.devices import Device
from barncast.farms.directory import Directory
from barncast.quantities import Quantity
from barncast.readings.live.memory import Quota
from barncast.readings.live.points import MAX_SERIES, Coded, Field, Said, clipped, coded_numbers, refuse_many
from barncast.readings.routing import (
    Route,
    Sender,
    Source,
    UnassignedError,
    UnknownFieldError,
    find_route,
    find_sender,
)
from barncast.stream.names import Names
from barncast.times import FOREVER, NEVER
from barncast.units import Conversion

_Key = TypeVar("_Key")


class Fate(IntEnum):
    ROUTED = 0
    REJECTED = 1
    UNASSIGNED = 2
    UNKNOWN_FIELD = 3
    IGNORED = 4


class Post(NamedTuple):
    """A sender during one stay, or outside all."""

    sender: Sender
    stay: Device | None
    refusal: str = ""


class Channel(NamedTuple):
    """One field of a post."""

    source: Source
    field: Field
    fate: Fate
    cause: str = ""
    route: Route | None = None


CHANNEL = np.dtype([("fate", "i8"), ("series", "i8"), ("rule", "i8"), ("offset", "f8")])


class Switchboard:
    """Only grows, and knows one directory, so its owner replaces it now and then."""

    def __init__(self, directory: Directory, quota: Quota) -> None:
        self.directory, self._quota = directory, quota
        self.names = Names()
        self.posts: list[Post] = []
        self.channels: list[Channel] = []
        self.table: Records = np.empty(0, CHANNEL)
        """A `CHANNEL` for each of `channels`."""
        self.rules: list[tuple[Quantity, Conversion]] = []
        self._post_ids: defaultdict[str, dict[Said, int]] = defaultdict(dict)
        self._spans: dict[int, list[tuple[int, int, int]]] = {}
        """For a registered sender: each stay's start, end and post."""
        self._latest: Ints = np.empty((0, 3), np.int64)
        """The last of those, for every sender."""
        self._fields: list[Field] = []
        self._field_ids: dict[Field, int] = {}
        self._channel_ids: dict[int, int] = {}

    def __len__(self) -> int:
        return len(self.posts) + len(self._fields) + len(self.channels)

    def senders(self, sources: list[Said], only_farm: str) -> list[int]:
        """For each source, its post outside all stays."""
        if len(sources) > MAX_SERIES:  # some formats list a source for each of its fields
            refuse_many(len(set(sources)), "devices", MAX_SERIES)
        return _ids(sources, self._post_ids[only_farm], lambda one: self._add_sender(one, only_farm))

    def posts_at(self, senders: Coded[int], times_ms: Ints) -> Ints:
        """The post of each point. Nearly all lie in their sender's latest stay."""
        starts_ms, ends_ms, latest = self._latest.take(senders.distinct, axis=0).take(senders.codes, axis=0).T
        posts = np.where((starts_ms <= times_ms) & (times_ms < ends_ms), latest, -1)
        for point in np.flatnonzero(posts < 0).tolist():
            sender, time_ms = senders.distinct[senders.codes[point]], int(times_ms[point])
            stays = (
                post for since_ms, until_ms, post in self._spans[sender] if since_ms <= time_ms < until_ms
            )
            posts[point] = next(stays, sender)
        return posts

    def channels_of(self, posts: Ints, fields: Coded[Field], now_ms: int) -> Coded[int]:
        """The channel of each value."""
        if len(fields.distinct) > MAX_SERIES:
            refuse_many(len(set(fields.distinct)), "fields", MAX_SERIES)
        field_ids = np.array(_ids(fields.distinct, self._field_ids, self._add_field))
        codes, pairs = coded_numbers(posts * len(self._fields) + field_ids[fields.codes])
        refuse_many(len(pairs), "series", MAX_SERIES)
        post, field = np.divmod(pairs, len(self._fields))
        keys = (post << 32 | field).tolist()
        return Coded(codes, _ids(keys, self._channel_ids, lambda key: self._add_channel(key, now_ms)))

    def _add_sender(self, said: Said, only_farm: str) -> int:
        source = Source(*map(clipped, said))
        known = self._post_ids[only_farm]
        if source not in known:
            known[source] = outside = len(self.posts)
            self._latest = grown(self._latest, outside + 1, 0)
            self._latest[outside] = NEVER, FOREVER, outside
            try:
                sender = find_sender(self.directory, source, only_farm)
            except ValueError as error:
                self.posts.append(Post(Sender(source._replace(farm=only_farm), ()), None, str(error)))
                return outside
            self.posts += [Post(sender, stay) for stay in (None, *sender.stays)]
            if sender.stays:
                self._spans[outside] = [
                    (*stay.span_ms, at) for at, stay in enumerate(sender.stays, outside + 1)
                ]
                self._latest[outside] = max(self._spans[outside])
        return known[source]

    def _add_field(self, field: Field) -> int:
        field = clipped(field[0]), clipped(field[1])
        if field not in self._field_ids:
            self._field_ids[field] = len(self._fields)
            self._fields.append(field)
        return self._field_ids[field]

    def _add_channel(self, key: int, now_ms: int) -> int:
        channel = self._channel(self.posts[key >> 32], self._fields[key & 0xFFFFFFFF], now_ms)
        new = self._channel_ids[key] = len(self.channels)
        self.channels.append(channel)
        self.table = grown(self.table, new + 1, 0)
        self.table[new] = channel.fate, -1, -1, 0
        if channel.route:
            path, quantity, convert, offset = channel.route
            rule = next((at for at, (q, c) in enumerate(self.rules) if q is quantity and c == convert), None)
            if rule is None:
                rule = len(self.rules)
                self.rules.append((quantity, convert))
            self.table[new] = channel.fate, self.names.id(path), rule, offset
        return new

    def _channel(self, post: Post, field: Field, now_ms: int) -> Channel:
        source = post.sender.source
        if post.refusal:
            return Channel(source, field, Fate.REJECTED, post.refusal)
        try:
            route = find_route(self.directory, post.sender, post.stay, *field)
            if route and post.stay is None:  # a flood of names never keeps a registered sensor out
                self._quota.admit(route.path, now_ms)
        except ValueError as error:
            fates = {UnassignedError: Fate.UNASSIGNED, UnknownFieldError: Fate.UNKNOWN_FIELD}
            return Channel(source, field, fates.get(type(error), Fate.REJECTED), str(error))
        return Channel(source, field, Fate.ROUTED if route else Fate.IGNORED, route=route)


def _ids(keys: list[_Key], known: dict[_Key, int], add: Callable[[_Key], int]) -> list[int]:
    try:
        return list(map(known.__getitem__, keys))
    except KeyError:
        return [known[key] if key in known else add(key) for key in keys]
