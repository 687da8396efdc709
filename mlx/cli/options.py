"""The options that several commands share, and the checks of what they were given."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from mlx.errors import MlxError

Decorator = Callable[[Callable[..., None]], Callable[..., None]]


def together(*options: Decorator) -> Decorator:
    """One decorator that adds these options, in this order."""

    def add(command: Callable[..., None]) -> Callable[..., None]:
        for option in reversed(options):
            command = option(command)
        return command

    return add


format_option = click.option(
    "--format",
    "form",
    type=click.Choice(["table", "csv", "json"]),
    default="table",
    help="How to print; a table by default.",
)
out_option = click.option(
    "--out",
    type=click.Path(path_type=Path),
    default="results",
    show_default=True,
    metavar="DIR",
    help="The study's results are in DIR/<config name>/.",
)
jobs_option = click.option(
    "--jobs",
    "-j",
    "workers",
    type=click.IntRange(1, 1024),
    metavar="N",
    help="Worker processes. By default all cores, once the study proves long enough.",
)
trust_option = click.option(
    "--trust-code", is_flag=True, help="Run the own class that a model file holds."
)
# Of the commands that can fit a study's winner.
winner_options = together(
    click.option("--dataset", metavar="NAME", help="Which of a config's datasets to learn from."),
    click.option("--editor", metavar="NAME", help="Use this editor of a config."),
    click.option("--classifier", metavar="NAME", help="Use this classifier of a config."),
    click.option("--force", is_flag=True, help="Replace the output file if it exists."),
    trust_option,
    out_option,
    jobs_option,
)


def pop_choice(options: dict[str, Any]) -> dict[str, str | None]:
    """Take out those of the ``winner_options`` that choose within a config."""
    return {name: options.pop(name) for name in ("dataset", "editor", "classifier")}


def refuse_options(options: dict[str, Any], reason: str) -> None:
    """Refuse any of these options that was given, since it would have no effect."""
    for name, value in options.items():
        if value is not None and value != []:
            raise MlxError(f"--{name.replace('_', '-')} {reason}")
