"""``mlx report``."""

from pathlib import Path

import click

from mlx.cli.terminal import plain

_FORMS = ("folds", "predictions", "arff", "mat")


def _forms(context: click.Context, flag: click.Parameter, values: tuple[str, ...]) -> set[str]:
    choice = click.Choice(_FORMS, case_sensitive=False)
    words = (word.strip() for text in values for word in text.split(","))
    return {choice.convert(word, flag, context) for word in words}


@click.command("report")
@click.argument("folder", type=click.Path(path_type=Path))
@click.option("--metric", metavar="NAME", help="Lead with this metric instead of tuning.metric.")
@click.option(
    "--control", metavar="NAME", help="Test every method against this one only; '' for no control."
)
@click.option(
    "--export",
    metavar="DIR",
    type=click.Path(path_type=Path, file_okay=False),
    help="Also write the folds, as CSV, ARFF and .mat, and the test predictions to DIR.",
)
@click.option(
    "--forms",
    metavar="WHICH",
    multiple=True,
    callback=_forms,
    help=f"Export only these, of {','.join(_FORMS)}.",
)
@click.option(
    "--trust-code", is_flag=True, help="Run the study's own noise function, to export it."
)
def command(
    folder: Path,
    metric: str | None,
    control: str | None,
    export: Path | None,
    forms: set[str],
    trust_code: bool,
) -> None:
    """Rebuild the comparisons, tables, figures and page of a result folder.

    FOLDER is what `mlx run` wrote, such as results/study. Nothing is fitted. The paths of the
    page and of any exported files are printed.
    """
    if forms and export is None:
        raise click.UsageError("--forms goes with --export DIR.")
    from mlx.api.run import StudyResult

    result = StudyResult(folder, metric, control)
    click.echo(plain(result.report()))
    if export is not None:
        for path in result.export(export, sorted(forms) or _FORMS, trust_code):
            click.echo(plain(path))
