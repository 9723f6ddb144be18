"""Plain tables, for a terminal or a pipe."""

from collections.abc import Sequence

import typer


def print_table(titles: Sequence[str], rows: Sequence[Sequence[str]], if_empty: str) -> None:
    """Senders choose some of the text, so nothing in it reaches the terminal as a control code."""
    lines = [[cell if cell.isprintable() else ascii(cell) for cell in row] for row in (titles, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    text = "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
    typer.echo(text if rows else if_empty)
