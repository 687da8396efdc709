"""Fitting the winner of a study for ``mlx predict``."""

from pathlib import Path

import click

from mlx.cli.studies import TerminalProgress
from mlx.cli.terminal import plain
from mlx.experiment import winner
from mlx.experiment.plan import Study
from mlx.experiment.task import Job
from mlx.model import Model


def list_contenders(study: Study, choice: dict[str, str | None]) -> list[list[Job]]:
    """Load a study's data, and list the jobs of each combination that the choice leaves."""
    study.load()
    return winner.contenders(study, **choice)


def fit_winner(
    study: Study, combinations: list[list[Job]], out: Path, workers: int | None
) -> Model:
    """Fit the best combination on all rows, and say which that is."""
    model = winner.fit_winner(study, combinations, out, workers, TerminalProgress())
    click.echo(plain(model.description_))
    return model
