"""Avro single-object encoding: two marker bytes, the schema's fingerprint, and the body."""

import json
from importlib.resources import files
from io import BytesIO
from typing import Any, TypeAlias

import fastavro
from fastavro.schema import fingerprint, to_parsing_canonical_form

Fields: TypeAlias = dict[str, Any]

_HEADER_BYTES = 10

SCHEMAS = {
    file.name.removesuffix(".avsc"): fastavro.parse_schema(json.loads(file.read_bytes()))
    for file in files("barncast_schemas").iterdir()
    if file.name.endswith(".avsc")
}
_HEADERS = {
    name: b"\xc3\x01" + bytes.fromhex(fingerprint(to_parsing_canonical_form(schema), "CRC-64-AVRO"))
    for name, schema in SCHEMAS.items()
}
_NAMES = {header: name for name, header in _HEADERS.items()}


def encode(schema: str, fields: Fields) -> bytes:
    buffer = BytesIO()
    buffer.write(_HEADERS[schema])
    fastavro.schemaless_writer(buffer, SCHEMAS[schema], fields)
    return buffer.getvalue()


def decode(value: bytes) -> tuple[str, Fields]:
    """The name of the record's schema, and its fields. Raises ValueError with the cause."""
    buffer = BytesIO(value)
    schema = _NAMES.get(buffer.read(_HEADER_BYTES))
    if schema is None:
        raise ValueError("not Avro single-object encoding of a schema that this version of barncast knows")
    try:
        fields: Any = fastavro.schemaless_reader(buffer, SCHEMAS[schema], None)
    except (EOFError, IndexError, OverflowError, MemoryError, ValueError) as error:
        raise ValueError(f"a damaged {schema} record: {error!r}") from None
    if buffer.tell() != len(value):
        raise ValueError(f"a damaged {schema} record: bytes follow its end")
    return schema, fields
