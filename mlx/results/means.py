"""A study's results with each sweep of numbers as one method, which scores its mean."""

import math
from collections.abc import Mapping
from itertools import product

import numpy as np

from mlx.errors import MlxError
from mlx.results.control import find_controls
from mlx.results.manifest import MethodFacts
from mlx.results.reading import Combination, FoldScores, Pipeline, Results, Summary
from mlx.results.sweeps import numbers_in, sweep_names


def over_sweeps(results: Results) -> Results | None:
    """None unless the study has such a sweep, and another method to compare it with."""
    run = results.run
    editors, classifiers = sweep_names(run.editors), sweep_names(run.classifiers)
    points: dict[Pipeline, list[Pipeline]] = {}
    for method in results.methods:
        editor = editors.get(method.editor, method.editor)
        points.setdefault(Pipeline(editor, classifiers[method.classifier]), []).append(method)
    if not 1 < len(points) < len(results.methods):
        return None

    outcomes = {}
    settings = dict.fromkeys((key.dataset, key.noise) for key in results.outcomes)
    for (dataset, noise), (sweep, methods) in product(settings, points.items()):
        parts = [part for method in methods if (part := results.outcome(dataset, noise, method))]
        if len(parts) == len(methods):
            outcomes[Combination(dataset, noise, sweep)] = _mean(parts)
    run = run.model_copy(
        update={
            "editors": _merged(run.editors, editors),
            "classifiers": _merged(run.classifiers, classifiers),
        }
    )
    try:
        if run.control:
            find_controls(run.control, run.editors, run.classifiers)
    except MlxError:
        run.control = None  # It is one point of a sweep.
    return Results(results.folder, run, outcomes, points=results)


def _merged(methods: Mapping[str, MethodFacts], names: Mapping[str, str]) -> dict[str, MethodFacts]:
    """The facts of each sweep, by its name in ``names``."""
    merged = {}
    for label, about in methods.items():
        averaged = {} if names[label] == label else numbers_in(about.swept)
        swept = {name: value for name, value in about.swept.items() if name not in averaged}
        merged[names[label]] = about.model_copy(update={"swept": swept})
        if "threshold" in averaged:
            merged[names[label]].threshold = "swept"
    return merged


def _average(rows: list[dict[str, float]]) -> dict[str, float]:
    return {name: sum(row[name] for row in rows) / len(rows) for name in rows[0]}


def _mean(parts: list[Summary]) -> Summary:
    """Fold by fold, so that the folds stay paired with those of other methods."""
    if len(parts) == 1:
        return parts[0]
    folds: dict[tuple[int, int], FoldScores] = {}
    for key, first in parts[0].folds.items():
        if all(key in part.folds for part in parts):
            scores = [part.folds[key].scores for part in parts]
            folds[key] = first._replace(scores=_average(scores))

    def deviation(name: str) -> float:
        values = (fold.scores.get(name, math.nan) for fold in folds.values())
        known = [value for value in values if not math.isnan(value)]
        return float(np.std(known, ddof=1)) if len(known) > 1 else math.nan

    means = _average([part.means for part in parts])
    failed = sum(part.failed for part in parts)
    return Summary(means, {name: deviation(name) for name in means}, failed, folds)
