"""Which stages there are, and running several of them in one process."""

from collections import defaultdict
from collections.abc import Sequence

from barncast.aggregate.stage import Aggregate
from barncast.alerts.climate_stage import ClimateAlerts
from barncast.alerts.faults_stage import FaultAlerts
from barncast.alerts.readings_stage import ReadingAlerts
from barncast.derive.stage import Derive
from barncast.filtering.stage import Filter
from barncast.forecast.stage import Forecast
from barncast.stream.names import Names
from barncast.stream.stage import Batch, Outputs, Stage

STAGES: tuple[type[Stage], ...] = (
    ReadingAlerts,
    Aggregate,
    Filter,
    FaultAlerts,
    Derive,
    ClimateAlerts,
    Forecast,
)
"""Each comes after the stage that feeds it."""


class Pipeline:
    def __init__(self, names: Names, stages: Sequence[type[Stage]] = STAGES) -> None:
        self.stages = [stage(names) for stage in stages]
        self.source = stages[0].source

    def process(self, batch: Batch) -> Outputs:
        """What a stretch of the first stage's input puts on every later topic."""
        topics: Outputs = defaultdict(list, {self.source: list(batch)})
        for stage in self.stages:
            for topic, outputs in stage.process(topics[stage.source]).items():
                topics[topic] += outputs
        del topics[self.source]
        return topics
