"""Which combination of a study is the one to label new rows with, and its model."""

import math
from itertools import groupby
from pathlib import Path
from typing import Any

from mlx._learn.base.abilities import abilities_of
from mlx.errors import MlxError, listing, note, option, options_as, suggestion, warn
from mlx.model import Model
from mlx.study.config.spec import MethodSpec
from mlx.study.plan import Study
from mlx.study.results.store import Store
from mlx.study.runner import Outcomes, Progress, finish
from mlx.study.task import Job


def _named(methods: list[MethodSpec], name: str | None) -> list[MethodSpec]:
    if name is None:
        return methods
    for exactness in range(3):
        if named := [method for method in methods if method.names[exactness] == name]:
            return named
    labels = [method.label for method in methods]
    hint = suggestion(name, labels) or f" It has {listing(labels, 12)}."
    raise MlxError(f"The config has no {methods[0].role} {name!r}.{hint}")


def contenders(
    study: Study, dataset: str | None, editor: str | None, classifier: str | None
) -> list[list[Job]]:
    """The jobs of each combination that fits these names, under the study's least noise."""
    if dataset is None and len(study.tasks) > 1:
        names = listing(study.tasks, 12)
        raise MlxError(f"Say with {option('dataset')} which to learn from: {names}.")
    if dataset is not None and dataset not in study.tasks:
        hint = suggestion(dataset, study.tasks) or f" It has {listing(study.tasks, 12)}."
        raise MlxError(f"The config has no dataset {dataset!r}.{hint}")
    editors, classifiers = _named(study.editors, editor), _named(study.classifiers, classifier)
    task = study.tasks[dataset or next(iter(study.tasks))]
    noise = min(task.noises, key=lambda noise: noise.severity)
    jobs = [
        job
        for job in study.jobs
        if dataset in (None, job.fold.dataset)
        and job.classifier.is_fitted_here
        and job.fold.noise_spec is noise
        and job.editor in editors
        and job.classifier in classifiers
    ]
    if not jobs:
        raise MlxError("Imported predictions cannot label new rows. Choose another classifier.")
    return [list(group) for _, group in groupby(jobs, key=lambda job: job.combination)]


def _best(combinations: list[list[Job]], outcomes: Outcomes, metric: str) -> tuple[Job, float]:
    """A job of the combination with the best mean over all its folds, and that mean."""
    means = []
    for jobs in combinations:
        if all(job.key in outcomes.done for job in jobs):
            values = [outcomes.done[job.key]["values"][metric] for job in jobs]
            if defined := [value for value in values if not math.isnan(value)]:
                means.append((jobs[0], math.fsum(defined) / len(defined)))
    if not means:
        cause = next(iter(outcomes.failed.values()), f"No fold defines {metric}.")
        raise MlxError(f"No combination has a complete result, so there is no winner. {cause}")
    best = max if outcomes.study.metrics[metric].higher_is_better else min
    return best(means, key=lambda pair: pair[1])


def fit_winner(
    study: Study,
    combinations: list[list[Job]],
    out: Path,
    workers: int | None,
    progress: Progress | None = None,
    **changes: Any,
) -> Model:
    """Find the best combination, by jobs that are run if need be, and fit it on all rows.

    ``changes`` are parameters of its ``Model``, which otherwise keeps its rows as the jobs do.
    """
    progress = progress or Progress()
    job, reason = combinations[0][0], ""
    if len(combinations) > 1:
        store, metric = Store(out / study.name), study.file.config.tuning.metric
        with store.locked(), options_as("key"):
            wanted = [job for jobs in combinations for job in jobs]
            outcomes = finish(study, wanted, store, workers, progress=progress)
        job, mean = _best(combinations, outcomes, metric)
        reason = f": the best of {len(combinations)}, with {metric} {mean:.3f}"
        if outcomes.failed:
            warn("Combinations with failed jobs were passed over; see `mlx run`.")
    task = study.tasks[job.fold.dataset]
    model = task.model(job.editor, job.classifier).set_params(**changes)
    if abilities_of(model.editor).reads_truth and task.data.gold is None:
        note("With no `gold` and no injected noise, review has nothing to correct.")
        model.set_params(editor=None)
    with progress.fitting():
        model.fit_as_given(task.data)
    model.description_ = (
        f"Using {job.classifier.label}, editor {job.editor.label}{reason}.\n"
        f"Fitted on the {len(task.data):,} rows of {task.data.name}{_details(job, model)}."
    )
    return model


def _details(job: Job, model: Model) -> str:
    removed = model.diagnostics().get("removed", 0)
    details = [f", less the {removed:.0%} that editing removed"] if removed > 0 else []
    for tuned in job.chosen(model.best_params_).values():
        details += [f", {name} tuned to {value}" for name, value in tuned.items()]
    if not model.keep_rows:
        details.append(", keeping none of them, which may cost a little of the study's score")
    return "".join(details)
