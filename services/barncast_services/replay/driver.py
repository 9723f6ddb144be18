"""Runs the stages over readings from files."""

import asyncio
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from rich.console import Console
from rich.progress import Progress

from barncast.ammonia.files import FarmCalibration, with_calibrations
from barncast.errors import InputError
from barncast.farms.config import Farm
from barncast.farms.directory import Directory
from barncast.forecast.stage import Forecast
from barncast.pipeline import Pipeline
from barncast.readings.files import FileContents, FileOptions, read_files
from barncast.stream.log import replay_blocks
from barncast.stream.names import Names
from barncast.stream.stage import Batch, Topic
from barncast_services.clock import wall_clock_ms
from barncast_services.out_folder import draft_of
from barncast_services.replay.report import Report
from barncast_services.replay.results import Results
from barncast_services.replay.served import Served
from barncast_services.replay.tables import HEADERS, Tables

_BLOCK_READINGS = 50_000


@dataclass(frozen=True)
class OnKafka:
    address: str
    partitions: int
    workers: int


@dataclass(frozen=True)
class Replay:
    files: Sequence[Path]
    out: Path
    farms: Sequence[Farm] = ()
    options: FileOptions = field(default_factory=FileOptions)
    horizons_min: Sequence[int] = ()
    kafka: OnKafka | None = None
    models: Path | None = None
    device: str = "cpu"
    calibrations: Sequence[FarmCalibration] = ()

    def run(self) -> list[str]:
        """Writes the output files, and returns a summary in lines."""
        notes, served = [], Served(self.models, self.device) if self.models else None
        if self.kafka:  # first, so that a wrong address does not wait for a large file
            from barncast_services.kafka.replay import fresh_cluster, replay_on_kafka

            cluster = asyncio.run(fresh_cluster(self.kafka.address, self.kafka.partitions))
            notes.append(f"The topics are {cluster.prefix}.*, and their records expire in a day.")

        names, directory, console = Names(), Directory(self.farms), Console(stderr=True)
        progress = Progress(console=console, transient=True, disable=not console.is_terminal)
        with progress, draft_of(self.out, HEADERS, self.files) as draft:
            task = progress.add_task("Reading", total=None)
            contents = read_files(self.files, names, directory, self.options, wall_clock_ms())
            readings, rejected = contents.readings, contents.rejected
            report = Report(readings, rejected, names, directory, self.options.timezone)
            progress.update(task, description="Replaying", total=len(readings))

            def show_progress(time_ms: int) -> None:
                progress.update(task, completed=int(readings["time_ms"].searchsorted(time_ms)))

            with Tables(draft, names, self.horizons_min, rejected) as tables:
                results = Results(names, tables, report, show_progress)
                if self.kafka:
                    serving = (f"--models={self.models}", f"--device={self.device}") if served else ()
                    log = self._log(contents, names)
                    asyncio.run(replay_on_kafka(cluster, self.kafka.workers, log, results, serving))
                else:
                    _replay_here(self._log(contents, names), results, served)
                results.finish(draft / "report.html")
        if not len(readings):
            cause = (
                f"{rejected[0].file}, line {rejected[0].line}: {rejected[0].cause}" if rejected else "no rows"
            )
            raise InputError(f"there is no usable reading ({cause}). See {self.out / 'rejected.csv'}")
        notes += served.summary(tables.forecasts_by_model) if served else []
        return [*report.summary(), *notes, f"Open {self.out / 'report.html'}"]

    def _log(self, contents: FileContents, names: Names) -> Iterator[Batch]:
        yield [*with_calibrations(contents.changes(self.farms), self.calibrations, names)]
        for block in replay_blocks(contents.readings, names, _BLOCK_READINGS):
            yield [block]


def _replay_here(log: Iterable[Batch], results: Results, served: Served | None) -> None:
    pipeline = Pipeline(results.names)
    for stage in pipeline.stages:
        if served and isinstance(stage, Forecast):
            stage.shelf = served.shelf
    for batch in log:
        results.add(outputs := pipeline.process(batch))
        if served:
            served.add(outputs[Topic.FORECASTS])
