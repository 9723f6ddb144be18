"""Writes a `readings` log by the minute, and reads what the stages make of it."""

from collections import defaultdict
from datetime import UTC, datetime

from barncast.farms.config import Farm, FarmChange
from barncast.pipeline import STAGES, Pipeline
from barncast.stream.names import Names
from barncast.stream.stage import Topic
from barncast.times import MINUTE_MS
from barncast.wire.codec import decode, encode
from barncast.wire.feeds import FeedReader, end_message, farm_message
from barncast.wire.topics import messages

START_MS = int(datetime(2026, 3, 31, 8, tzinfo=UTC).timestamp() * 1000)


def at(minute):
    return START_MS + round(minute * MINUTE_MS)


def minute_of(time_ms):
    return (time_ms - START_MS) / MINUTE_MS


def house(id="h1", species="broiler", placed="2026-02-24", **batch):
    """By default 35 days old at the start: target 20 °C, limits 17 and 24, emergency at 10 and 35."""
    return {"id": id, "species": species, "batches": [{"placed": placed, "animals": 30000, **batch}]}


class Timeline:
    stages = STAGES
    beat_min = 0.5

    def __init__(self, *houses, **settings):
        self.log, self.now, self._version = [], 0, 0
        if houses:
            self.configure(*houses, **settings)
        self._beat(0, 0)

    def configure(self, *houses, id="north", counts=(), **settings):
        self._version += 1
        farm = Farm.model_validate({"id": id, "house": houses, **settings})
        self.log.append(farm_message(FarmChange(version=self._version, farm=farm, counts=counts)).value)

    def wait(self, until):
        """Time passes, with a heartbeat every `beat_min`."""
        while self.now < until:
            self._beat(self.now, min(until, self.now + self.beat_min))

    def down(self, until):
        """Time passes with barncast stopped."""
        self._beat(until, until)

    def send(self, minute, value, quantity="temperature_c", sensor="a", house="h1", farm="north"):
        """A reading of any time arrives now."""
        columns = {"sensor": [sensor], "quantity": [quantity], "time_ms": [at(minute)], "value": [value]}
        self.log.append(encode("readings", {"farm": farm, "house": house, **columns}))

    def live(self, *values, every=5, **series):
        """Readings arrive as they are made, the first now. None is a lost one."""
        for value in values:
            if value is not None:
                self.send(self.now, value, **series)
            self.wait(self.now + every)

    def end(self, house="h1", farm="north", retire=False):
        self.log.append(end_message(farm, house, retired_ms=at(self.now) * retire).value)

    def _beat(self, start, end):
        self.log.append(encode("heartbeat", {"from_ms": at(start), "to_ms": at(end)}))
        self.now = end

    def records(self, topic, schema=None):
        """The decoded records on a topic, after all stages have read the log."""
        decoded = map(decode, run_stages(self.log, self.stages)[topic])
        return [fields for name, fields in decoded if schema in (None, name)]

    def alerts(self, *kinds):
        """(minute, kind, state) of each alert of these kinds."""
        alerts = [alert for alert in self.records(Topic.ALERTS) if alert["kind"] in kinds]
        return sorted((minute_of(alert["time_ms"]), alert["kind"], alert["state"]) for alert in alerts)

    def values(self, quantity="temperature_c", sensor="a"):
        """By each window's minute: the climate topic's entry for a sensor, or with None for the house."""
        return {
            minute_of(record["time_ms"]): entry
            for record in self.records(Topic.CLIMATE)
            for entry in record["values" if sensor is None else "sites"]
            if entry["quantity"] == quantity and entry.get("sensor") == sensor
        }


def feed(pipeline, names, values):
    """Runs encoded records through a pipeline, and gives the encoded outputs by topic."""
    reader = FeedReader(pipeline.source, names)
    for value in values:
        reader.add(value)
    outputs = defaultdict(list)
    for topic, items in pipeline.process(reader.take()).items():
        outputs[topic] = [message.value for message in messages(topic, items, names)]
    return outputs


def run_stages(values, stages=STAGES):
    names = Names()
    return feed(Pipeline(names, stages), names, values)
