"""Which combination of a study is the one to label new rows with."""

import math
from itertools import groupby

from mlx.config.spec import MethodSpec
from mlx.errors import MlxError, listing, suggestion
from mlx.experiment.plan import Study
from mlx.experiment.runner import Outcomes
from mlx.experiment.task import Job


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
        raise MlxError(f"Say with --dataset which to learn from: {listing(study.tasks, 12)}.")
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


def winner(combinations: list[list[Job]], outcomes: Outcomes, metric: str) -> tuple[Job, float]:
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
