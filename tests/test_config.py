from pathlib import Path

import pytest

from barncast.errors import InputError
from barncast.farms.config import load_farms

EXAMPLE = (Path(__file__).parent.parent / "examples/farms.toml").read_text()


def load(tmp_path, text, encoding="utf-8"):
    (tmp_path / "farms.toml").write_text(text, encoding)
    return load_farms(tmp_path / "farms.toml")


def test_the_example_loads_also_as_windows_saves_it(tmp_path):
    (farm,) = load(tmp_path, EXAMPLE)
    assert [(house.id, house.batches[0].animals) for house in farm.house] == [("h1", 30000), ("h2", 320)]
    assert load(tmp_path, EXAMPLE.replace("\n", "\r\n").replace("broiler", "Broiler"), "utf-8-sig") == (farm,)


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("species =", "specis =", "farm[1].house[1].specis: is not a known key"),
        ('"broiler"', '"goat"', "farm[1].house[1].species: 'goat' is not one of broiler, layer, duck, pig"),
        ("Europe/Copenhagen", "Europe", "farm[1].timezone: 'Europe' is not a time zone"),
        (", age_days = 77", "", "farm[1].house[2]: the batch placed 2026-02-10 needs age_days"),
        ("30000", "-5", "farm[1].house[1].batches[1].animals: "),
        ("2026-03-01", '"soon"', "farm[1].house[1].batches[1].placed: "),
        ("2026-03-01", "20260301", "farm[1].house[1].batches[1].placed: "),
        ("2026-05-04", "2026-01-01", "ended (2026-01-01) is before placed"),
        ("30000 }", "30000, ended = 2026-04-09 }, { placed = 2026-04-01, animals = 1 }", "overlap"),
        ('"h2"', '"h1"', "house id 'h1' is used 2 times"),
        ('id = "north"', "", "farm[1].id: is missing"),
        ("[[farm]]", "[farm]", "farm: must be a list"),
        ('"north"', "north", "is not valid TOML"),
    ],
)
def test_a_fault_is_named_by_its_key(tmp_path, right, wrong, message):
    with pytest.raises(InputError) as error:
        load(tmp_path, EXAMPLE.replace(right, wrong, 1))
    assert message in str(error.value)
    assert "\n" not in str(error.value)
