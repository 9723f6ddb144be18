"""Today's schemas read whatever a release wrote. Releases keep their schemas in schemas/released/."""

import io
import json
import random
from pathlib import Path

import fastavro
import pytest
from fastavro.utils import generate_many

from barncast.wire.codec import decode, header_of, load_schemas, load_versions

SCHEMAS = Path(__file__).parents[2] / "schemas"
HOUSE = {"name": "house", "type": "string"}
COUNT = {"name": "count", "type": ["null", "int"]}
MODE = {"name": "mode", "type": {"type": "enum", "name": "Mode", "symbols": ["empty", "stocked"]}}
NOTE = {"name": "note", "type": "string"}


def written_with(schema, fields):
    body = io.BytesIO()
    fastavro.schemaless_writer(body, schema, fields)
    return header_of(schema) + body.getvalue()


def unreadable(folder):
    """The released schemas, as `version/name`, that can write a record which the codec refuses."""
    random.seed(0)  # fastavro draws from the global generator
    versions, faults = load_versions(folder), []
    for release in sorted(folder.glob("released/*/")):
        for name, schema in load_schemas(release).items():
            try:
                for fields in generate_many(schema, 100):
                    decode(written_with(schema, fields), versions)
            except ValueError:
                faults.append(f"{release.name}/{name}")
    return faults


def save(folder, *fields):
    schema = {"type": "record", "name": "Stock", "fields": fields}
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "stock.avsc").write_text(json.dumps(schema))
    return load_schemas(folder)["stock"]


def test_each_schema_reads_its_released_versions():
    assert unreadable(SCHEMAS) == []


def test_a_compatible_change_is_accepted_and_old_records_take_the_new_form(tmp_path):
    first = save(tmp_path / "released/1.0", HOUSE, COUNT, MODE)
    second = save(tmp_path / "released/1.1", HOUSE, COUNT)
    save(tmp_path, NOTE | {"default": "none"}, COUNT | {"type": ["null", "double"]}, HOUSE)
    assert unreadable(tmp_path) == []
    for schema in (first, second):
        old = written_with(schema, {"house": "h1", "count": 3, "mode": "stocked"})
        assert decode(old, load_versions(tmp_path)) == ("stock", {"note": "none", "count": 3, "house": "h1"})


@pytest.mark.parametrize(
    "fields",
    [
        pytest.param((HOUSE, COUNT, MODE, NOTE), id="a new field without a default"),
        pytest.param((HOUSE | {"type": "long"}, COUNT, MODE), id="another type"),
        pytest.param((HOUSE, COUNT | {"type": "int"}, MODE), id="no longer optional"),
        pytest.param(
            (HOUSE, COUNT, MODE | {"type": MODE["type"] | {"symbols": ["empty"]}}), id="a lost symbol"
        ),
    ],
)
def test_an_incompatible_change_is_caught_also_if_only_an_older_release_shows_it(tmp_path, fields):
    save(tmp_path / "released/1.0", HOUSE, COUNT, MODE)
    save(tmp_path / "released/1.1", *fields)
    save(tmp_path, *fields)
    assert unreadable(tmp_path) == ["1.0/stock"]
