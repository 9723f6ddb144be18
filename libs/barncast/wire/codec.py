"""Avro single-object encoding: two marker bytes, the schema's fingerprint, and the body."""

import json
from importlib.resources import files
from importlib.resources.abc import Traversable
from io import BytesIO
from typing import Any, NamedTuple, TypeAlias

import fastavro
from fastavro.read import SchemaResolutionError
from fastavro.schema import fingerprint, to_parsing_canonical_form
from fastavro.types import Schema

from barncast.wire.packed import left_packed

Fields: TypeAlias = dict[str, Any]

HEADER_BYTES = 10
SCHEMA_FOLDER = files("barncast_schemas")


class Version(NamedTuple):
    """How to read the records that one version of a schema wrote."""

    name: str
    writer: Schema
    reader: Schema | None
    """None for the current version, which needs no resolving."""


def load_schemas(folder: Traversable) -> dict[str, Schema]:
    return {
        file.name.removesuffix(".avsc"): fastavro.parse_schema(json.loads(file.read_bytes()))
        for file in folder.iterdir()
        if file.name.endswith(".avsc")
    }


def header_of(schema: Schema) -> bytes:
    return b"\xc3\x01" + bytes.fromhex(fingerprint(to_parsing_canonical_form(schema), "CRC-64-AVRO"))


def load_versions(folder: Traversable) -> dict[bytes, Version]:
    """By header: the folder's schemas, and their earlier versions in `released/<version>/`."""
    current, released = load_schemas(folder), folder / "released"
    earlier = {
        header_of(schema): Version(name, schema, current[name])
        for release in (released.iterdir() if released.is_dir() else ())
        if release.is_dir()
        for name, schema in load_schemas(release).items()
    }
    return earlier | {header_of(schema): Version(name, schema, None) for name, schema in current.items()}


SCHEMAS = load_schemas(SCHEMA_FOLDER)
_HEADERS = {name: header_of(schema) for name, schema in SCHEMAS.items()}
_VERSIONS = load_versions(SCHEMA_FOLDER)

# With these, `encode` takes and `decode` gives packed columns as they are stored, not as lists.
PACKED_SCHEMAS = {name: left_packed(schema) for name, schema in SCHEMAS.items()}
PACKED_VERSIONS = {
    header: version._replace(writer=left_packed(version.writer)) for header, version in _VERSIONS.items()
}


def encode(schema: str, fields: Fields, schemas: dict[str, Schema] = SCHEMAS) -> bytes:
    buffer = BytesIO()
    buffer.write(_HEADERS[schema])
    fastavro.schemaless_writer(buffer, schemas[schema], fields)
    return buffer.getvalue()


def schema_of(value: bytes) -> str | None:
    """From the header alone."""
    version = _VERSIONS.get(value[:HEADER_BYTES])
    return version.name if version else None


def decode(value: bytes, versions: dict[bytes, Version] = _VERSIONS) -> tuple[str, Fields]:
    """The name of the record's schema, and its fields as they are now. Raises ValueError with the cause."""
    buffer = BytesIO(value)
    version = versions.get(buffer.read(HEADER_BYTES))
    if version is None:
        raise ValueError("not Avro single-object encoding of a schema that this version of barncast knows")
    schema, writer, reader = version
    try:
        fields: Any = fastavro.schemaless_reader(buffer, writer, reader)
    except (EOFError, IndexError, OverflowError, MemoryError, ValueError, SchemaResolutionError) as error:
        raise ValueError(f"a damaged {schema} record: {error!r}") from None
    if buffer.tell() != len(value):
        raise ValueError(f"a damaged {schema} record: bytes follow its end")
    return schema, fields
