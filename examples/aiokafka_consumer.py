"""Prints barncast's alarms. Needs aiokafka[zstd], fastavro and the schema's file.

usage: aiokafka_consumer.py HOST:PORT barncast.alerts schemas/alert.avsc
"""

import asyncio
import io
import sys
from typing import Any

import fastavro
from aiokafka import AIOKafkaConsumer
from fastavro.schema import fingerprint, load_schema, to_parsing_canonical_form


async def main(broker: str, topic: str, schema_file: str) -> None:
    schema = load_schema(schema_file)
    header = b"\xc3\x01" + bytes.fromhex(fingerprint(to_parsing_canonical_form(schema), "CRC-64-AVRO"))
    async with AIOKafkaConsumer(
        topic,
        bootstrap_servers=broker,
        group_id="aiokafka-example",
        auto_offset_reset="earliest",
        isolation_level="read_committed",  # the default also gives the records of aborted transactions
    ) as consumer:
        async for record in consumer:
            value = io.BytesIO(record.value)
            if value.read(len(header)) != header:
                raise ValueError(f"offset {record.offset} has another framing, or is not of {schema_file}")
            alert: Any = fastavro.schemaless_reader(value, schema)
            print(alert["farm"], alert["house"], alert["kind"], alert["state"], flush=True)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
