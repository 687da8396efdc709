"""Fitting the model that ``mlx fit`` saves, or ``mlx predict`` uses. Commands import this late."""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from mlx.classifiers import AutoClassifier
from mlx.cli.progress import working
from mlx.cli.quality import print_estimate
from mlx.cli.studies import finish_jobs, load_datasets
from mlx.cli.terminal import notice, plain
from mlx.cli.usual_features import usual_text_features
from mlx.datasets import Dataset
from mlx.datasets import load as load_dataset
from mlx.datasets.describe import column_concerns
from mlx.editing import ImputeEditor
from mlx.errors import MlxError, listing, suggestion
from mlx.experiment.estimate import held_out_predictions
from mlx.experiment.plan import Study
from mlx.experiment.predict import contenders, winner
from mlx.experiment.task import Job
from mlx.metrics.table import TABLE
from mlx.model import Model
from mlx.model import load as load_model
from mlx.model.features import with_vectors
from mlx.results.store import Store

_FEWEST_ROWS = 4


def _check_precision(data: Dataset, changes: dict[str, Any]) -> None:
    """Refuse --precision for classes, of which each row gets exactly one."""
    if "threshold" in changes and not data.multilabel:
        raise MlxError(
            f"--precision leaves unsure rows without a tag, but each row of {data.name} has one "
            "class. Name that column with --tags instead of --target."
        )


def list_contenders(study: Study, choice: dict[str, str | None]) -> list[list[Job]]:
    """Load a study's data, and list the jobs of each combination that the choice leaves."""
    load_datasets(study, list(range(len(study.file.config.datasets))))
    return contenders(study, **choice)


def fit_winner(
    study: Study, combinations: list[list[Job]], out: Path, workers: int | None, **changes: Any
) -> Model:
    """Find the best combination, by jobs that are run if need be, and fit it on all rows.

    ``changes`` are parameters of its ``Model``.
    """
    job, reason = combinations[0][0], ""
    task = study.tasks[job.fold.dataset]
    _check_precision(task.data, changes)
    if len(combinations) > 1:
        store, metric = Store(out / study.name), study.file.config.tuning.metric
        with store.locked():
            wanted = [job for jobs in combinations for job in jobs]
            outcomes = finish_jobs(study, wanted, store, workers)
        job, mean = winner(combinations, outcomes, metric)
        reason = f": the best of {len(combinations)}, with {metric} {mean:.3f}"
        if outcomes.failed:
            notice("Combinations with failed jobs were passed over; see `mlx run`.", "Warning")
    click.echo(plain(f"Using {job.classifier.label}, editor {job.editor.label}{reason}."))
    model = task.model(job.editor, job.classifier).set_params(**changes)
    if getattr(model.editor, "reads_truth", False) and task.data.gold is None:
        notice("With no `gold` and no injected noise, review has nothing to correct.")
        model.set_params(editor=None)
    with working("fitting"):
        model.fit(task.data)
    removed = model.diagnostics().get("removed", 0)
    details = [f", less the {removed:.0%} that editing removed"] if removed > 0 else []
    for tuned in job.chosen(model.best_params_).values():
        details += [f", {name} tuned to {value}" for name, value in tuned.items()]
    data = task.data
    click.echo(plain(f"Fitted on the {len(data):,} rows of {data.name}{''.join(details)}."))
    return model


def fit_again(source: Path, trust_code: bool, changes: dict[str, Any]) -> Model:
    """A saved model, brought up to date and with these ``changes`` to its parameters."""
    with working("fitting"):
        model = load_model(source, trust_code=trust_code)
        state = model.to_state()
        if state.params | changes == state.params:
            return model
        if not model.keep_rows:
            raise MlxError(f"{source} holds no rows to choose a cut on. Fit it from the data.")
        _check_precision(state.data, changes)
        return Model.from_state(replace(state, params=state.params | changes, fitted=None))


def _read(source: Path, options: dict[str, Any]) -> Dataset:
    data = load_dataset(source, **options)
    if data.text and options["text_features"] is None:
        data = replace(data, text_features=usual_text_features(data))
    if data.embedding and Path(data.embedding).is_dir():
        data = replace(data, embedding=str(Path(data.embedding).resolve()))
    for message in data.notices:
        notice(message)
    for message in column_concerns(data):
        notice(message, "Warning")
    if len(data) < _FEWEST_ROWS:
        raise MlxError(f"{data.name} has too few labelled rows to learn from: {len(data)}.")
    return data


def fit_auto(
    source: Path, options: dict[str, Any], metric: str, changes: dict[str, Any], estimate: bool
) -> Model:
    """Fit ``auto`` on a data file, after a cross-validation if ``estimate`` asks for one."""
    if metric not in TABLE:
        hint = suggestion(metric, TABLE) or f" There are {listing(TABLE, len(TABLE))}."
        raise MlxError(f"--metric: there is no metric {metric!r}.{hint}")
    data = _read(source, options)
    _check_precision(data, changes)
    if metric != "accuracy" and (TABLE[metric].ranking or not data.multilabel):
        notice(f"--metric {metric} changes nothing here: it only chooses among sets of tags.")
    editor = None
    if data.unknown is not None:
        editor = ImputeEditor()
        notice(f"The {data.unknown.sum():,} unknown label cells are filled by the editor impute.")
    model = Model(AutoClassifier(metric), editor, metric=metric, **changes)
    with working("encoding"):
        data = with_vectors(data)
    if estimate:
        with working("estimating"), warnings.catch_warnings():
            # A fold has fewer rows, so only the last fit can say that.
            warnings.filterwarnings("ignore", "A precision of .* cannot be reached")
            answers = held_out_predictions(model, data)
        aims = ["micro_precision", "micro_recall"] if "threshold" in changes else [metric]
        print_estimate(answers, data.label_names, aims)
    with working("fitting"):
        model.fit(data)
    click.echo(plain(f"Fitted auto on the {len(data):,} rows of {data.name}."))
    return model
