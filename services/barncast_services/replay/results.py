"""Hands the stages' outputs to the files and the report, whichever driver they come from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from barncast.alerts.alert import Alert
from barncast.stream.block import Block
from barncast.stream.names import Names
from barncast.stream.stage import Topic
from barncast_services.replay.report import Report
from barncast_services.replay.tables import Tables


@dataclass
class Results:
    names: Names
    tables: Tables
    report: Report
    on_progress: Callable[[int], None]
    """Gets the time that the outputs have reached."""
    _alerts: list[Alert] = field(default_factory=list)

    def add(self, outputs: Mapping[Topic, Sequence[Any]]) -> None:
        for block in outputs.get(Topic.DERIVED, ()):
            if isinstance(block, Block) and len(block.frames):
                self.tables.add_values(block)
                self.report.add_values(block)
                self.on_progress(block.frames["time_ms"][-1])
        for forecasts in outputs.get(Topic.FORECASTS, ()):
            self.tables.add_forecasts(forecasts)
            self.report.add_forecasts(forecasts)
        self._alerts += outputs.get(Topic.ALERTS, ())

    def finish(self, report_path: Path) -> None:
        # Several stages raise alarms, so the order of arrival depends on the driver.
        self._alerts.sort(key=lambda one: (one.time_ms, one.farm, one.house, one.since_ms, one.id))
        self.tables.add_alerts(self._alerts)
        self.report.write(report_path, self._alerts)
