"""Pairing published figures with the combinations that were run the same way."""

import math
from collections import Counter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mlx.report.analysis.comparison import MIN_DATASETS, Comparison
from mlx.report.analysis.inference import TOLERANCE, mid_ranks
from mlx.report.analysis.rank_tests import friedman
from mlx.report.analysis.ranking import rankable
from mlx.report.analysis.significance import against_one
from mlx.report.analysis.wording import counted
from mlx.study.config.printed.names import loosely
from mlx.study.config.published import PublishedFigure
from mlx.study.results.manifest import MethodFacts
from mlx.study.results.reading import CLEAN, NONE, Pipeline, Results, Summary

# What counts as reproduced where there is neither a deviation nor a tolerance.
_SHARE_OF_FIGURE = 0.03


class Match(NamedTuple):
    """A published figure, and a method of ours that was run the same way."""

    row: PublishedFigure
    method: Pipeline
    outcome: Summary

    @property
    def ours(self) -> float:
        return self.outcome.means[self.row.metric]

    @property
    def difference(self) -> float:
        """Ours less the published figure; NaN if some of our folds failed."""
        return math.nan if self.outcome.failed else self.ours - self.row.value

    @property
    def is_reproduced(self) -> bool | None:
        """Whether ours is within the paper's deviation or the tolerance; None if jobs failed."""
        if math.isnan(self.difference):
            return None
        margins = [margin for margin in (self.row.std, self.row.tolerance) if margin is not None]
        allowed = max(margins, default=_SHARE_OF_FIGURE * abs(self.row.value))
        return abs(self.difference) <= allowed + TOLERANCE


def reproduction(matches: list[Match]) -> str:
    """A sentence on how many figures were reproduced, and within what."""
    rows = [match.row for match in matches]
    margins = ["the paper's deviation"] if any(row.std is not None for row in rows) else []
    margins += dict.fromkeys(f"{row.tolerance:g}" for row in rows if row.tolerance is not None)
    if any(row.std is None and row.tolerance is None for row in rows):
        margins.append(f"{_SHARE_OF_FIGURE:.0%} of a figure that has no deviation")
    count = sum(bool(match.is_reproduced) for match in matches)
    total = counted(len(matches), "published figure")
    return f"Reproduced {count} of {total}, within {' or '.join(margins)}."


class Matching(NamedTuple):
    """What became of the published rows."""

    matches: list[Match]
    others: list[PublishedFigure]  # Of methods that the study did not run, on its datasets.
    unmatched: Counter[str]  # How many rows have another dataset, validation and so on.


def match_published(results: Results) -> Matching:
    """Find our counterparts of the published rows."""
    matching = Matching([], [], Counter())
    for row in _with_our_dataset_names(results):
        matches, obstacle = _counterparts(results, row)
        if matches:
            matching.matches.extend(matches)
        elif obstacle != "method":
            matching.unmatched[obstacle] += 1
        elif row.metric in results.run.higher_is_better:
            matching.others.append(row)
        else:
            matching.unmatched["metric"] += 1
    return matching


def _with_our_dataset_names(results: Results) -> list[PublishedFigure]:
    ours = {loosely(name): name for name in results.datasets}
    return [
        row
        if row.dataset in results.datasets
        else row.model_copy(update={"dataset": ours.get(loosely(row.dataset), row.dataset)})
        for row in results.run.published
    ]


def _other_data(results: Results, row: PublishedFigure) -> str:
    """Whether its "dataset" or its "validation" is not the study's; empty if both are."""
    if row.dataset not in results.datasets:
        return "dataset"
    about = results.run.datasets[row.dataset]
    validation = f"{about.folds}-fold" if about.validation == "folds" else about.validation
    if about.holdout:
        validation = "holdout"
    return "" if loosely(row.validation) in ("", loosely(validation)) else "validation"


def _counterparts(results: Results, row: PublishedFigure) -> tuple[list[Match], str]:
    """Our runs that match the row and, if there are none, the first thing that differs."""
    if obstacle := _other_data(results, row):
        return [], obstacle
    dataset = row.dataset
    editor, classifier = row.editor or NONE, row.ours or row.classifier
    if not _labels(results.run.classifiers, classifier) and "+" in classifier:
        editor, _, classifier = classifier.partition("+")
    classifiers = _labels(results.run.classifiers, classifier)
    editors = {NONE} if editor == NONE else _labels(results.run.editors, editor)
    matches = [
        Match(row, method, outcome)
        for method, outcome in results.outcomes_on(dataset, CLEAN).items()
        if method.classifier in classifiers and method.editor in editors
    ]
    if not matches:
        return [], "method" if CLEAN in results.noises else "noise setting"
    matches = [match for match in matches if _has_setting(results, match)]
    if not matches:
        return [], "setting"
    scored = [m for m in matches if not math.isnan(m.outcome.means.get(row.metric, math.nan))]
    return scored, "metric"


def _labels(methods: dict[str, MethodFacts], name: str) -> set[str]:
    """By the name as it is written if any has it, and else whatever its case and punctuation."""
    names = {label: (label, about.entry, about.method) for label, about in methods.items()}
    exact = {label for label in names if name in names[label]}
    return exact or {label for label in names if loosely(name) in map(loosely, names[label])}


def _has_setting(results: Results, match: Match) -> bool:
    run, (editor, classifier) = results.run, match.method
    about = run.classifiers[classifier]
    params = {"threshold": about.threshold} | run.editor(editor).params | about.params
    for part in filter(str.strip, match.row.setting.split(";")):
        name, _, value = map(str.strip, part.partition("="))
        if name not in params or not _same(value, params[name]):
            return False
    return True


def _same(text: str, value: Any) -> bool:
    try:
        return math.isclose(float(text), float(value))
    except (TypeError, ValueError):
        return text.lower() == str(value).lower()


class Standing(NamedTuple):
    """The methods of one published table, with ours among them."""

    figures: list[PublishedFigure]  # Of one source, protocol and metric.
    scores: pd.DataFrame  # Methods by datasets.
    ranks: pd.Series  # Each method's average, best first; NaN if it is not ranked.
    tests: dict[str, Comparison]  # Of each method against our control or our best.
    friedman_p: float


def rank_among_published(results: Results) -> list[Standing]:
    """One for each source, protocol and metric that has figures on the study's datasets."""
    tables: dict[tuple[str, str, str], list[PublishedFigure]] = {}
    for row in _with_our_dataset_names(results):
        if row.metric in results.metrics and not _other_data(results, row):
            tables.setdefault((row.source, row.protocol, row.metric), []).append(row)
    return [standing for rows in tables.values() if (standing := _standing(results, rows))]


def _standing(results: Results, rows: list[PublishedFigure]) -> Standing | None:
    metric = rows[0].metric
    direction = results.direction(metric)
    by_method: dict[str, dict[str, float]] = {}
    for row in rows:
        by_method.setdefault(f"{row.method} (published)", {})[row.dataset] = row.value
    datasets = list(dict.fromkeys(row.dataset for row in rows))
    ours = {f"{method} (this study)": method for method in results.methods}
    for name, method in ours.items():
        by_method[name] = {d: results.score(d, CLEAN, method, metric) for d in datasets}
    scores = pd.DataFrame.from_dict(by_method, "index").reindex(list(by_method)).dropna(how="all")
    if not scores.index.isin(ours).any():
        return None
    ranked_datasets, ranked = rankable(scores.to_numpy().T)
    ranks = mid_ranks(-direction * scores.iloc[ranked, ranked_datasets].to_numpy().T)
    average = pd.DataFrame(ranks, columns=scores.index[ranked]).mean().reindex(scores.index)
    average = average.sort_values(kind="stable")

    candidates = [name for name in average.index if name in ours]
    controls = [name for name in candidates if ours[name] in results.controls.values()]
    candidates = controls or candidates
    # The best of ours is picked after seeing the scores, so each of them counts in the family.
    family_size = len(candidates) * (len(scores) - 1)
    methods = [Pipeline(NONE, name) for name in scores.index]
    one = scores.index.get_loc(candidates[0])
    pairs = against_one(methods, scores.to_numpy(), one, direction, family_size)
    can_test = len(ranks) >= MIN_DATASETS and len(ranked) > 2
    friedman_p = friedman(ranks)[1] if can_test else np.nan
    return Standing(rows, scores, average, {p.a.classifier: p for p in pairs}, friedman_p)
