"""The flags that say how to read a dataset."""

import csv
from collections.abc import Callable, Sequence
from typing import Any

import click

from mlx.cli.options import Decorator, together
from mlx.datasets.options import DECLARATIONS, FORM_KEYS, LABEL_KEYS, ROLE_KEYS, Declaration, Shape


def split_names(values: Sequence[str]) -> list[str]:
    """Names separated by commas, as in a line of CSV; the flag may also be repeated."""
    lines = csv.reader((" ".join(text.splitlines()) for text in values), skipinitialspace=True)
    return [name for names in lines for name in names if name]


def _word_or_names(values: Sequence[str]) -> str | list[str] | None:
    if not values:
        return None
    if len(values) == 1 and values[0].lower().endswith(".xml"):
        return values[0]
    names = split_names(values)
    return names[0] if len(names) == 1 else names


def _as_typed(values: Sequence[str]) -> str | list[str] | None:
    """Only the file can show whether a comma belongs to a column's name."""
    if not values:
        return None
    return values[0] if len(values) == 1 else list(values)


def _row_numbers(values: Sequence[str]) -> int | list[int] | None:
    if not values:
        return None
    numbers = [click.IntRange(0)(word) for word in split_names(values)]
    return numbers[0] if len(numbers) == 1 else numbers


def _kinds(values: Sequence[str]) -> list[str] | None:
    return [name for name in split_names(values) if name != "none"] if values else None


def _file_or_choice(
    context: click.Context, flag: click.Parameter, value: str | None
) -> str | bool | None:
    return value and {"true": True, "false": False}.get(value.lower(), value)


def repeatable(parse: Callable[[Sequence[str]], Any], metavar: str, text: str) -> dict[str, Any]:
    """The settings of a flag that may be repeated. ``parse`` gets all of its values."""
    return {
        "help": text,
        "metavar": metavar,
        "multiple": True,
        "callback": lambda context, flag, values: parse(values),
    }


# The shapes whose flags may be repeated.
_PARSERS: dict[Shape, Callable[[Sequence[str]], Any]] = {
    Shape.NAMES: split_names,
    Shape.WORD_OR_NAMES: _word_or_names,
    Shape.NAMES_AS_TYPED: _as_typed,
    Shape.CHOICES: _kinds,
    Shape.ROWS: _row_numbers,
}


def _settings(declaration: Declaration) -> dict[str, Any]:
    shape = declaration.shape
    if shape in _PARSERS:
        return repeatable(_PARSERS[shape], declaration.metavar or "", declaration.help)
    settings: dict[str, Any] = {"help": declaration.help, "metavar": declaration.metavar}
    if shape is Shape.CHOICE:
        settings["type"] = click.Choice(declaration.choices)
    elif shape is Shape.COUNT:
        settings["type"] = click.IntRange(1)
    elif shape is Shape.FILE_OR_SWITCH:
        settings["callback"] = _file_or_choice
    return settings


def flags_for(*keys: str) -> Decorator:
    """One decorator that adds the flags of these data options."""
    flags = (
        click.option(f"--{key.replace('_', '-')}", **_settings(DECLARATIONS[key])) for key in keys
    )
    return together(*flags)


data_options = flags_for(*DECLARATIONS)
# Only those about a file's form, for new rows.
form_options = flags_for(*FORM_KEYS)
# Only those about where a file has its labels, and how it writes them. A model's labels are fixed.
label_options = flags_for(*ROLE_KEYS, *(key for key in LABEL_KEYS if key != "min_label_count"))
