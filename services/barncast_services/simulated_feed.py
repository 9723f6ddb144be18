"""Takes a simulation's readings to a file or to a running barncast."""

import gzip
import os
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

import httpx
import numpy as np
import pyarrow as pa
import pyarrow.csv
import tomli_w

from barncast.errors import InputError
from barncast.farms.config import Farm
from barncast.simulation import Settings, Simulation
from barncast.stream.names import Names
from barncast.times import SECOND_MS, iso

COLUMNS = ("time", "farm", "house", "sensor", "quantity", "value")
_READINGS_PER_TABLE = 200_000
_READINGS_PER_REQUEST = 10_000
"""About 1.3 MB of JSON."""
_MOST_TRIES = 60
_LONGEST_RETRY_S = 60


class Feed:
    """A simulation's readings as tables in the long form."""

    def __init__(self, settings: Settings) -> None:
        names = Names()
        self.simulation = Simulation(settings, names)
        self._labels = [pa.array([(*path, "", "", "")[part] for path in names.paths]) for part in range(4)]

    def tables(self, until_ms: int) -> Iterator[pa.Table]:
        simulation = self.simulation
        until_ms = min(until_ms, simulation.settings.end_ms)
        span_ms = max(_READINGS_PER_TABLE // simulation.series_count, 1) * simulation.settings.interval_ms
        while simulation.time_ms < until_ms:
            rows = simulation.advance(min(simulation.time_ms + span_ms, until_ms))
            times_ms, time_of_row = np.unique(rows["time_ms"], return_inverse=True)
            times = pa.array(map(iso, times_ms.tolist()), pa.string()).take(time_of_row)
            labels = [label.take(rows["series"]) for label in self._labels]
            yield pa.table([times, *labels, rows["value"]], names=COLUMNS)


def write_config(farms: Iterable[Farm], path: Path) -> None:
    text = tomli_w.dumps({"farm": [farm.model_dump(exclude_unset=True) for farm in farms]})
    with _writing("--config-out", path):
        path.write_text(text, encoding="utf-8")


def write_csv(tables: Iterable[pa.Table], path: Path) -> int:
    """Returns the number of readings."""
    options = pyarrow.csv.WriteOptions(include_header=False, quoting_style="none")
    count = 0
    with (
        _writing("--out", path),
        gzip.open(path, "wb", compresslevel=3) if path.suffix == ".gz" else path.open("wb") as file,
    ):
        file.write(f"{','.join(COLUMNS)}\n".encode())
        for table in tables:
            pyarrow.csv.write_csv(table, file, options)
            count += len(table)
    return count


@contextmanager
def _writing(option: str, path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{option}: cannot write {path} ({error.strerror}); choose another path") from None


class Poster:
    """Posts readings to the barncast at `url`, and keeps count of its answers."""

    def __init__(
        self,
        client: httpx.Client,
        url: str,
        now_s: Callable[[], float] = time.time,
        sleep: Callable[[float], None] = time.sleep,
    ) -> None:
        self._client, self._url, self._now_s, self._sleep = client, url, now_s, sleep
        secret = os.environ.get("BARNCAST_TOKEN", "").strip()
        self._headers = {"Authorization": f"Bearer {quote(secret)}"} if secret else {}
        self.accepted = 0
        self.rejected: Counter[str] = Counter()
        """By cause."""

    def follow(self, feed: Feed) -> None:
        """Posts the past at once, and each later reading when its time has come."""
        simulation, settings = feed.simulation, feed.simulation.settings
        while True:
            for table in feed.tables(int(self._now_s() * SECOND_MS) + 1):
                for batch in table.to_batches(_READINGS_PER_REQUEST):
                    self._post(batch.to_pylist())
            if simulation.next_reading_ms >= settings.end_ms:
                return
            self._sleep(max(simulation.next_reading_ms / SECOND_MS - self._now_s(), 0))

    def _post(self, readings: list[dict[str, object]]) -> None:
        response = self._send_until_heard(readings)
        if response.status_code == httpx.codes.UNAUTHORIZED:
            raise InputError(
                f"--url: {self._url} needs a valid token; put one in the variable BARNCAST_TOKEN"
            )
        try:
            answer = response.raise_for_status().json()
            self.accepted += answer["accepted"]
            self.rejected.update(rejection["cause"] for rejection in answer["rejected"])
            if (unlisted := answer.get("rejected_count", 0) - len(answer["rejected"])) > 0:
                self.rejected["for causes that the reply does not list"] += unlisted
        except (httpx.HTTPStatusError, ValueError, KeyError, TypeError):
            raise InputError(
                f"--url: {response.url} did not take the readings (HTTP {response.status_code});"
                " give the address that `barncast run` prints"
            ) from None

    def _send_until_heard(self, readings: list[dict[str, object]]) -> httpx.Response:
        for _ in range(_MOST_TRIES):
            try:
                response = self._client.post(
                    f"{self._url.rstrip('/')}/v1/readings", json=readings, headers=self._headers
                )
            except (httpx.RequestError, httpx.InvalidURL) as error:
                raise InputError(
                    f"--url: cannot reach {self._url} ({error});"
                    " start `barncast run`, and give the address that it prints"
                ) from None
            if response.status_code not in (httpx.codes.SERVICE_UNAVAILABLE, httpx.codes.TOO_MANY_REQUESTS):
                return response
            delay_s = response.headers.get("Retry-After", "")
            self._sleep(min(int(delay_s), _LONGEST_RETRY_S) if delay_s.isdecimal() else 1)
        raise InputError(f"--url: {self._url} stayed unavailable for {_MOST_TRIES} tries; look at its log")
