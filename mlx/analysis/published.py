"""Pairing published figures with the combinations that were run the same way."""

import math
from collections import Counter
from typing import Any, NamedTuple

from mlx.results.manifest import MethodFacts, PublishedFigure
from mlx.results.reading import CLEAN, NONE, Pipeline, Results, Summary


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


class Matching(NamedTuple):
    """What became of the published rows."""

    matches: list[Match]
    others: list[PublishedFigure]  # Of methods that the study did not run, on its datasets.
    unmatched: Counter[str]  # How many rows have another dataset, validation and so on.


def match_published(results: Results) -> Matching:
    """Find our counterparts of the published rows."""
    matching = Matching([], [], Counter())
    for row in results.run.published:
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


def _counterparts(results: Results, row: PublishedFigure) -> tuple[list[Match], str]:
    """Our runs that match the row and, if there are none, the first thing that differs."""
    dataset = row.dataset
    if dataset not in results.datasets:
        return [], "dataset"
    about = results.run.datasets[dataset]
    validation = f"{about.folds}-fold" if about.validation == "folds" else about.validation
    if about.holdout:
        validation = "holdout"
    if row.validation not in ("", validation):
        return [], "validation"
    classifiers = _labels(results.run.classifiers, row.classifier)
    editors = _labels(results.run.editors, row.editor) if row.editor else {NONE}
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
    return {label for label, about in methods.items() if name in (label, about.entry, about.method)}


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
