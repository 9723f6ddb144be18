import pandas as pd
import pytest
from pydantic import ValidationError

from ammonia_houses import START, derived, settings
from barncast.farms.config import Farm, StockCount
from barncast.farms.directory import Directory
from barncast.readings.files import FileOptions, read_files
from barncast.stream.names import Names
from barncast.times import LATEST_MS


def house(species, **batch):
    batch = {"placed": "2026-02-15", "animals": 20000, "age_days": 0} | batch
    return {"id": "h1", "species": species, "batches": [batch]}


@pytest.mark.parametrize(
    ("species", "kg", "grams"),
    [
        ("broiler", 0.042, 42),
        ("broiler", 2.1, 2100),
        ("layer", 0.98, 980),
        ("duck", 0.055, 55),
        ("pig", 0.9, 900),
    ],
)
def test_grams_are_refused_with_the_cause_and_the_count_is_kept(tmp_path, species, kg, grams):
    path = tmp_path / "stock.csv"
    path.write_text(
        f"time,house,animals,weight\n2026-03-01T00:00Z,h1,900,{grams}\n2026-03-02T00:00Z,h1,800,{kg}\n"
    )
    farms = Directory([Farm(id="north", house=[house(species, weight_kg=kg)])])

    contents = read_files([path], Names(), farms, FileOptions(), LATEST_MS)

    assert [(count.animals, count.weight_kg) for count in contents.counts["north"]] == [
        (900, None),
        (800, kg),
    ]
    ((_, line, cause),) = contents.rejected
    assert (line, f"one {species}'s weight" in cause, "grams" in cause) == (2, True, True)
    with pytest.raises(ValidationError, match="grams"):
        Farm(id="north", house=[house(species, weight_kg=grams)])


def test_grams_that_were_stored_before_the_species_give_way_to_the_age():
    air = pd.DataFrame({"temperature_c": 24, "co2_ppm": 2020}, [START])

    def flow(weight_kg):
        count = StockCount(house="h1", time_ms=START.value // 10**6, animals=20000, weight_kg=weight_kg)
        return derived(air, settings(house("broiler"), counts=[count]))[0]["ventilation_estimate_m3h"].item()

    assert flow(450) == flow(None) != flow(0.6)
