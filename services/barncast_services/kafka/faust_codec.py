"""For Faust apps that read barncast's public topics. barncast itself does not use it."""

from functools import cache
from io import BytesIO
from typing import Any

import fastavro
import faust

from barncast.wire.codec import decode
from barncast_services.kafka.schema_registry import CONFLUENT_HEADER, SchemaRegistry


class BarncastCodec(faust.Codec):
    """Decodes a value in either framing to a dict. Confluent's needs the registry's URL."""

    def __init__(self, schema_registry: str | None = None, **options: Any) -> None:
        super().__init__(**options)  # Faust shows its options in the repr, and a URL may hold a password
        self._schema = cache(SchemaRegistry(schema_registry).schema) if schema_registry else None

    def _loads(self, value: bytes) -> Any:
        if not value.startswith(b"\0"):
            return decode(value)[1]
        if self._schema is None:
            raise ValueError(
                "the record is in Confluent's framing, so BarncastCodec needs the registry's URL"
            )
        (schema_id,) = CONFLUENT_HEADER.unpack_from(value)
        return fastavro.schemaless_reader(
            BytesIO(value[CONFLUENT_HEADER.size :]), self._schema(schema_id), None
        )
