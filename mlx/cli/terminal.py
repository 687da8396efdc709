"""Terminal output in which users' text is never markup or an escape sequence."""

import json
import math
import re
import shutil
import sys
import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from mlx._runtime.files import csv_text

if TYPE_CHECKING:
    from rich.console import Console

_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_COLOURS = {"Error": "red", "Warning": "yellow", "Note": "cyan"}


def plain(text: object) -> str:
    """Spell out control characters, so that text from a file cannot drive the terminal."""
    return _CONTROL.sub(lambda control: repr(control[0])[1:-1], str(text))


def decimals(value: float) -> str:
    """Three of them, or as many as show two digits of a tiny number, such as 0.00079."""
    places = 1 - math.floor(math.log10(abs(value))) if 1e-9 < abs(value) < 0.01 else 3
    return f"{value:.{places}f}"


def notice(message: str, kind: str = "Note") -> None:
    """One message on standard error; ``kind`` is Error, Warning or Note."""
    text = f"{kind}: {plain(message)}"
    if sys.stderr.isatty():
        wrapper = textwrap.TextWrapper(
            shutil.get_terminal_size().columns,
            subsequent_indent="  ",
            break_long_words=False,
            break_on_hyphens=False,
        )
        text = "\n".join(map(wrapper.fill, text.split("\n")))
    click.echo(click.style(kind, fg=_COLOURS[kind], bold=True) + text[len(kind) :], err=True)


def console(stderr: bool = False) -> "Console":
    """A console that takes no text for markup."""
    from rich.console import Console

    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


def print_records(records: list[dict[str, Any]], form: str) -> None:
    """Print rows as "csv" or "json", for another program."""
    if form == "json":
        click.echo(json.dumps(records, indent=2))
    else:
        text = csv_text(records)
        click.echo(plain(text) if sys.stdout.isatty() else text.encode(), nl=False)


def print_table(
    header: Sequence[str], rows: Sequence[Sequence[object]], left: int = 1, title: str = ""
) -> None:
    """Print a table whose first ``left`` columns are text, which folds when space is short.

    A cell is shown as plain text, unless it is already a ``rich.text.Text``.
    """
    from rich import box
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1))
    for position, name in enumerate(header):
        is_text = position < left
        table.add_column(
            Text(plain(name)),
            justify="left" if is_text else "right",
            no_wrap=not is_text,
            overflow="fold",
        )
    for row in rows:
        table.add_row(*(cell if isinstance(cell, Text) else Text(plain(cell)) for cell in row))
    out = console()
    if title:
        out.print(Text(plain(title), style="bold"))
    out.print(table)
