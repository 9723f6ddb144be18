"""Turns whatever a stage puts on a topic into that topic's messages."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict
from functools import partial
from typing import Any

from barncast.stream.letters import DeadLetter
from barncast.stream.names import Names
from barncast.stream.stage import Topic
from barncast.wire.codec import encode
from barncast.wire.feeds import FEEDS, farm_message, feed_messages
from barncast.wire.message import Message, key_of
from barncast.wire.public import alert_messages, climate_messages, forecast_messages


def _letter_messages(letter: DeadLetter, _: Names) -> Iterator[Message]:
    yield Message(key_of(letter.farm, letter.house), encode("dead_letter", asdict(letter)))


_WRITERS: dict[Topic, Callable[[Any, Names], Iterable[Message]]] = {
    **{topic: partial(feed_messages, topic) for topic in FEEDS},
    Topic.CLIMATE: climate_messages,
    Topic.FORECASTS: forecast_messages,
    Topic.ALERTS: alert_messages,
    Topic.DEAD_LETTERS: _letter_messages,
    Topic.HOUSES: lambda change, _: [farm_message(change)],
}


def messages(topic: Topic, outputs: Iterable[Any], names: Names) -> list[Message]:
    return [message for output in outputs for message in _WRITERS[topic](output, names)]
