"""The ``mlx`` command."""

import sys
import warnings
from importlib import import_module
from typing import Any

import click

from mlx import __version__
from mlx.errors import MlxError, MlxNote, options_as, suggestion

# Each is the function `command` of the module of that name, imported only when it is called.
_COMMANDS = {
    "init": "Write a config that runs as it is, for built-in data or yours.",
    "run": "Run the experiments that configs describe.",
    "stats": "Describe datasets: size, LCard, LDen, DL and likely trouble.",
    "edit": "Find mislabelled rows and write the data without them.",
    "fit": "Fit a model on a data file, or a study's winner, and save it.",
    "predict": "Label new rows with a saved model, or with a study's winner.",
    "evaluate": "Measure a saved model on labelled rows, overall and by label.",
    "report": "Rebuild the tables, figures and page of a result folder.",
    "datasets": "List the catalogue, or download from it.",
    "methods": "List editors and classifiers, with their parameters.",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            if ctx.resilient_parsing:
                return None
            ctx.fail(f"No such command {cmd_name!r}.{suggestion(cmd_name, _COMMANDS)}")
        return import_module(f"mlx.cli.commands.{cmd_name}").command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(_COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> Any:
        from mlx.cli.terminal import notice

        def show(message: Warning | str, category: type[Warning], *_: Any, **__: Any) -> None:
            notice(str(message), "Note" if issubclass(category, MlxNote) else "Warning")

        try:
            with warnings.catch_warnings(), options_as("flag"):
                warnings.showwarning = show
                return super().invoke(ctx)
        except MlxError as error:
            notice(str(error), "Error")
            ctx.exit(2)
        except MemoryError:
            notice("Out of memory. Use fewer rows or features, or a larger machine.", "Error")
            ctx.exit(2)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="mlx")
def cli() -> None:
    """Experiments on multi-label and categorical data."""


def main() -> None:
    # A name that the terminal's encoding lacks must not end in a traceback.
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    cli(prog_name="mlx")
