"""`barncast transfer`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from barncast.errors import InputError
from barncast.times import MINUTE_MS, STEP_MS
from barncast_services.commands import options
from barncast_services.commands.learning import Seed, SomeFiles, Until, source_of

if TYPE_CHECKING:
    import pandas as pd

    from barncast.training.ammonia import HouseHistory

_LONGEST_STEP_MIN = 1440


def transfer(
    source: Annotated[str, typer.Option(metavar="HOUSE", help="The house that the trees learn from first.")],
    target: Annotated[str, typer.Option(metavar="HOUSE", help="The house that they are transferred to.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the tables and the report.")],
    files: SomeFiles = None,
    config: options.Config = None,
    steps: Annotated[str, typer.Option(help="In minutes.")] = "10,20,30,60",
    volumes_m3: Annotated[
        tuple[float, float] | None,
        typer.Option(
            "--volumes", metavar="M3 M3", help="Of source and target, to take air flow as air changes."
        ),
    ] = None,
    until: Until = None,
    seed: Seed = 0,
    timezone: options.Timezone = None,
    date_order: options.DateOrder = None,
    mapping: options.Mapping = None,
    data: options.Data = options.DATA,
    kafka: options.Kafka = None,
    topic_prefix: options.TopicPrefix = options.TOPIC_PREFIX,
) -> None:
    """Run the published XGBoost transfer of an ammonia model between two houses, with scores and SHAP."""
    from barncast.ammonia.transfer import study
    from barncast.training.ammonia import house_histories
    from barncast_services.ammonia.report import FILES, REPORT, overview, write_report
    from barncast_services.learning.source import time_ms
    from barncast_services.learning.terminal import progress_bar
    from barncast_services.out_folder import draft_of

    steps_min, until_ms = _steps_min(steps), time_ms("--until", until, timezone)
    if volumes_m3 and not all(1 <= volume <= 1e7 for volume in volumes_m3):
        raise InputError("--volumes: each must be from 1 to 10,000,000 m³")
    past = source_of(files, config, None, (timezone, date_order, mapping), (data, kafka, topic_prefix))
    with progress_bar() as bar:
        history = past.read(until_ms)
        houses = house_histories(history.dataset)
        pair = _named(houses, "--source", source), _named(houses, "--target", target)
        if pair[0] is pair[1]:
            raise InputError("--source and --target are the same house")
        tables = [
            _table(house, volume) for house, volume in zip(pair, volumes_m3 or (None, None), strict=True)
        ]
        bar.announce("Boosting")
        with draft_of(out, FILES, files or ()) as draft:
            result = study(tables[0], tables[1], steps_min, seed)
            write_report(result, source, target, history.notes, draft)
    print(*history.notes, overview(result).to_string(), f"Open {out / REPORT}", sep="\n")


def _named(houses: dict[tuple[str, ...], "HouseHistory"], option: str, name: str) -> "HouseHistory":
    found = [path for path in houses if name in (path[1], "/".join(path))]
    if len(found) > 1:
        raise InputError(f"{option}: several farms have a house {name!r}; write it like {'/'.join(found[0])}")
    if not found:
        some = ", ".join(path[1] for path in list(houses)[:10]) or "none"
        raise InputError(f"{option}: there is no house {name!r} in the data, which has {some}")
    if cause := houses[found[0]].dead_probe:
        raise InputError(f"{name}: {cause}")
    return houses[found[0]]


def _table(house: "HouseHistory", volume_m3: float | None) -> "pd.DataFrame":
    if volume_m3 is None:
        return house.table
    changes = house.table["ventilation_m3h"] / volume_m3 / 60
    return house.table.drop(columns="ventilation_m3h").assign(air_changes_per_min=changes)


def _steps_min(text: str) -> list[int]:
    window_min = STEP_MS // MINUTE_MS
    known = {str(minutes): minutes for minutes in range(window_min, _LONGEST_STEP_MIN + 1, window_min)}
    for part in (parts := [part.strip() for part in text.split(",")]):
        if part not in known:
            raise InputError(f"--steps: {part!r} is not a multiple of {window_min} up to {_LONGEST_STEP_MIN}")
    return sorted({known[part] for part in parts})
