"""Prints the alarms of a barncast that runs with --schema-registry. Needs confluent-kafka[avro].

usage: confluent_consumer.py HOST:PORT barncast.alerts REGISTRY_URL
"""

import sys
from contextlib import closing
from typing import Any

from confluent_kafka import DeserializingConsumer
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer


def main(broker: str, topic: str, registry_url: str) -> None:
    settings = {
        "bootstrap.servers": broker,
        "group.id": "confluent-example",
        "auto.offset.reset": "earliest",
        "isolation.level": "read_committed",
        "value.deserializer": AvroDeserializer(SchemaRegistryClient({"url": registry_url})),
    }
    with closing(DeserializingConsumer(settings)) as consumer:
        consumer.subscribe([topic])
        while True:
            if (record := consumer.poll(1)) is not None:
                alert: Any = record.value()
                print(alert["farm"], alert["house"], alert["kind"], alert["state"], flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
