"""A progress bar and tables, for a terminal."""

from collections.abc import Iterator
from contextlib import contextmanager

import pandas as pd
from rich.console import Console
from rich.progress import Progress


class Bar:
    def __init__(self, progress: Progress) -> None:
        self._progress, self._task = progress, progress.add_task("Reading", total=None)

    def announce(self, doing: str) -> None:
        self._progress.reset(self._task, description=doing.replace("[", r"\["), total=1)

    def advance_to(self, share_done: float) -> None:
        self._progress.update(self._task, completed=share_done)


@contextmanager
def progress_bar() -> Iterator[Bar]:
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        yield Bar(progress)


def horizon_text(minutes: int) -> str:
    return f"{minutes} min" if minutes % 60 else f"{minutes // 60} h"


def ratio_table(ratios: pd.DataFrame) -> str:
    """From a table with a column for each horizon."""
    titled = ratios.rename(columns=horizon_text).rename_axis(index=None, columns=None)
    return titled.to_string(float_format="{:.2f}".format, na_rep="-", col_space=7)
