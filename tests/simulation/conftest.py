import pandas as pd
import pytest

from barncast.simulation import Settings, Simulation
from barncast.stream.names import Names
from barncast.times import FOREVER


@pytest.fixture
def run():
    """Simulates, and gives a column for each `house/sensor/quantity`, indexed by minutes from the start."""

    def run(cuts_ms=(), **settings):
        names = Names()
        simulation = Simulation(Settings(**settings), names)
        start_ms = simulation.time_ms
        parts = [simulation.advance(until_ms) for until_ms in (*(start_ms + cut for cut in cuts_ms), FOREVER)]
        rows = pd.concat(map(pd.DataFrame, parts))
        assert rows["time_ms"].is_monotonic_increasing
        table = rows.pivot(index="time_ms", columns="series", values="value")
        table.index = (table.index - start_ms) / 60_000
        paths = [names.paths[series] for series in table.columns]
        table.columns = ["/".join((house or farm, *rest)) for farm, house, *rest in paths]
        table.attrs["farms"] = simulation.farms
        return table.sort_index(axis="columns")

    return run
