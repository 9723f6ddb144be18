"""`barncast simulate`."""

import re
import time
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from barncast.errors import InputError
from barncast.times import DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS, iso

if TYPE_CHECKING:
    from barncast.simulation import Failure
    from barncast_services.simulated_feed import Feed

_UNITS_MS = {"s": SECOND_MS, "m": MINUTE_MS, "h": HOUR_MS, "d": DAY_MS}
_DURATION = re.compile(r"(\d{1,9}(?:\.\d+)?)([smhd])")
_OPTIONS = {"start_ms": "--start", "houses_per_farm": "--houses", "failures": "--fail"}
"""The options that are not spelt like their setting."""
_FAIL_SYNTAX = "KIND,PLACE,WHEN[,DURATION]"
_FAIL_HELP = (
    f"{_FAIL_SYNTAX}, such as fans,f1-h1,36h,45m. May be repeated. KIND is fans, heater, mains, dead, stuck"
    " or drift. PLACE is a farm (farm1), a house (f1-h1) or a sensor (f1-h1/front). WHEN counts from the"
    " start, or is a time as for --start."
)
_START_HELP = (
    "ISO 8601 (UTC unless it has an offset), now, or like now-3d. By default a file ends, and anything else"
    " starts, at 00:00 UTC today."
)


def simulate(
    out: Annotated[Path | None, Option(help="Write the readings as CSV; gzipped if it ends in .gz.")] = None,
    url: Annotated[str | None, Option(help="Feed the barncast here, such as http://127.0.0.1:8000.")] = None,
    config_out: Annotated[Path | None, Option(help="Write the matching farms.toml. Works alone too.")] = None,
    farms: Annotated[int, Option(help="How many farms.")] = 1,
    houses: Annotated[int, Option(help="How many houses on each farm.")] = 2,
    species: Annotated[str, Option(help="broiler, layer, duck or pig.")] = "broiler",
    age_days: Annotated[int | None, Option(help="The animals' age at the start. Random by default.")] = None,
    days: Annotated[float, Option(help="How long the run lasts.")] = 7,
    start: Annotated[str | None, Option(metavar="TIME", help=_START_HELP)] = None,
    interval_s: Annotated[int, Option(help="Seconds between a sensor's readings.")] = 60,
    timezone: Annotated[str, Option(help="The farms' time zone.")] = "Europe/Copenhagen",
    mean_outdoor_c: Annotated[float, Option(help="The yearly mean of the outdoor temperature.")] = 10,
    seed: Annotated[int, Option(help="The same seed gives the same readings.")] = 0,
    fail: Annotated[list[str] | None, Option(metavar="FAILURE", help=_FAIL_HELP)] = None,
) -> None:
    """Simulate farms, and write their readings to a file or send them to a running barncast."""
    if not (out or url or config_out):
        raise InputError("nowhere to put the results; give --out FILE, --url URL or --config-out FILE")
    if out and url:
        raise InputError("--out and --url do not go together; give one of them")

    from barncast.simulation import SettingError, Settings
    from barncast_services.simulated_feed import Feed, write_config

    now_ms = int(time.time()) * SECOND_MS
    try:
        settings = Settings(
            start_ms=_time_ms("--start", start, now_ms) if start else now_ms - now_ms % DAY_MS,
            days=days,
            farms=farms,
            houses_per_farm=houses,
            species=species.lower(),
            age_days=age_days,
            interval_s=interval_s,
            timezone=timezone,
            mean_outdoor_c=mean_outdoor_c,
            seed=seed,
        )
        if out and not start:
            settings = replace(settings, start_ms=settings.start_ms - round(round(days * DAY_MS), -3))
        failures = tuple(_failure(text, settings.start_ms, now_ms) for text in fail or ())
        feed = Feed(replace(settings, failures=failures))
    except SettingError as error:
        option = _OPTIONS.get(error.setting, f"--{error.setting.replace('_', '-')}")
        raise InputError(f"{option}: {error.cause}") from None

    if config_out:
        write_config(feed.simulation.farms, config_out)
        typer.echo(f"Wrote {config_out}. It matches these options with --start {iso(settings.start_ms)}")
    if out:
        _write(feed, out)
    if url:
        _send(feed, url)


def _write(feed: "Feed", out: Path) -> None:
    from barncast_services.simulated_feed import write_csv

    count = write_csv(feed.tables(feed.simulation.settings.end_ms), out)
    typer.echo(f"Wrote {count:,} readings to {out}")


def _send(feed: "Feed", url: str) -> None:
    import httpx

    from barncast_services.simulated_feed import Poster

    settings = feed.simulation.settings
    typer.echo(f"Feeding {url} from {iso(settings.start_ms)} to {iso(settings.end_ms)}. Ctrl-C stops it.")
    with httpx.Client(timeout=60) as client:
        poster = Poster(client, url)
        with suppress(KeyboardInterrupt):
            poster.follow(feed)
    typer.echo(f"{poster.accepted:,} readings were accepted, and {poster.rejected.total():,} rejected")
    for cause, count in poster.rejected.most_common(5):
        typer.echo(f"  {count:,}: {cause}")


def _failure(text: str, start_ms: int, now_ms: int) -> "Failure":
    from barncast.simulation import Failure, FailureKind

    parts = [part.strip() for part in text.split(",")]
    if len(parts) not in (3, 4):
        raise InputError(f"--fail: {text!r} is not {_FAIL_SYNTAX}; write it like fans,f1-h1,36h,45m")
    kind, place, when, *duration = parts
    if kind not in list(FailureKind):
        raise InputError(f"--fail: {kind!r} is not one of {', '.join(FailureKind)}")
    place, _, sensor = place.partition("/")
    from_start = _DURATION.fullmatch(when)
    return Failure(
        FailureKind(kind),
        place,
        start_ms + _duration_ms("--fail", when) if from_start else _time_ms("--fail", when, now_ms),
        _duration_ms("--fail", duration[0]) if duration else None,
        sensor or None,
    )


def _duration_ms(option: str, text: str) -> int:
    if not (match := _DURATION.fullmatch(text)):
        raise InputError(f"{option}: {text!r} is not a duration; write it like 90s, 45m, 36h or 2d")
    return round(float(match[1]) * _UNITS_MS[match[2]])


def _time_ms(option: str, text: str, now_ms: int) -> int:
    """On a whole second, as files show no finer time."""
    if match := re.fullmatch(r"now(?:([+-])(.+))?", text):
        shift_ms = round(_duration_ms(option, match[2]), -3) if match[1] else 0
        return now_ms - shift_ms if match[1] == "-" else now_ms + shift_ms
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise InputError(
            f"{option}: {text!r} is not a time; write it like 2026-07-01T06:00 or now-3d"
        ) from None
    return int(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()) * SECOND_MS
