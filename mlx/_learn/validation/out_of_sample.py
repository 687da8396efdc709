"""Scores for training rows from models that did not learn from them, their group or the future."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np
from sklearn.base import clone

from mlx._learn.base.arrays import Array, take_rows
from mlx._learn.base.copies import has_copy
from mlx._learn.base.folds import Splitter, generator
from mlx._learn.base.many_labels import stacked
from mlx._learn.base.rows import Rows, fit_on
from mlx._learn.base.scores import predict_and_score, with_all_classes
from mlx._learn.neighbors.index import Neighbors
from mlx._learn.neighbors.neighborhood import Neighborhood
from mlx._learn.validation.reuse import reused
from mlx._runtime.progress import report_progress, reporting_to
from mlx._runtime.threads import map_blocks
from mlx.errors import MlxError, note

T = TypeVar("T")
_METHOD_FOLDS = 5


@dataclass(frozen=True, eq=False)
class InnerFolds:
    """Folds inside the training rows, of the study's kind. They are made when first needed."""

    labels: Array
    splitter: Splitter
    n_folds: int
    rng: np.random.Generator

    @classmethod
    def for_tuning(cls, labels: Array, splitter: Splitter, n_folds: int, seed: int | None) -> Self:
        """Whatever is tuned on these rows gets the same ones."""
        return cls(labels, splitter, n_folds, generator(seed, labels, "tuning"))

    @classmethod
    def for_method(cls, rows: Rows, seed: int | None, n_folds: int = _METHOD_FOLDS) -> Self:
        """Those that a method makes for itself: stratified, and no more than there are rows."""
        splitter, rng = replace(rows.splitter, stratify=True), np.random.default_rng(seed)
        return cls(rows.targets.matrix, splitter, min(n_folds, len(rows)), rng)

    @classmethod
    def for_every_row(cls, rows: Rows, seed: int | None) -> Self:
        """As ``for_method``, but a period counts as a group, so that the first is scored too."""
        folds = cls.for_method(rows, seed)
        return replace(folds, splitter=folds.splitter.periods_as_groups(folds.n_folds))

    @property
    def rows_are_independent(self) -> bool:
        """Whether leaving out a row and its copies is enough, as without groups or times."""
        return self.splitter.column is None

    @cached_property
    def parts(self) -> list[tuple[Array, Array]]:
        """(training rows, held-out rows) of each fold. Few groups or times give fewer folds."""
        splitter, n_folds = self.splitter, self.n_folds
        if most := splitter.most_folds():
            n_folds = min(n_folds, most)
        elif not self.rows_are_independent:
            note(f"A training part has only one {splitter.kind}, so its inner folds divide that.")
            splitter = Splitter(copies=splitter.copies)
        try:
            return splitter.split(self.labels, n_folds, self.rng)
        except MlxError as error:
            raise MlxError(f"Cannot tune inside this training part: {error}") from error

    @cached_property
    def scored(self) -> Array:
        """The rows that are held out at some point: all, or all but those of the first period."""
        if self.rows_are_independent:
            return np.arange(self.labels.shape[0])
        return np.sort(np.concatenate([test for _, test in self.parts]))


def out_of_sample(
    folds: InnerFolds,
    fit_and_score: Callable[[Array, Array], T],
    free: Callable[[], T | None] | None = None,
    on_threads: bool = False,
    free_skips_copies: bool = False,
) -> Iterator[tuple[Array, T]]:
    """Yield the held-out rows of each fold, and what a model of its other rows says of them.

    Parameters
    ----------
    fit_and_score : function of (training rows, held-out rows)
    free : function, optional
        Gives all rows' leave-one-out or out-of-bag scores, or None. Where the rows are
        independent, those take the place of the folds.
    on_threads : bool
        Whether to fit several folds at once.
    free_skips_copies : bool
        Whether ``free`` leaves a row's copies out with it. If not, it serves only the rows that
        have none, and the others take as few further fits as their number allows.
    """
    copies = folds.splitter.copies
    answers = free() if free and folds.rows_are_independent else None
    if answers is None:
        parts = folds.parts
    elif copies is None or free_skips_copies:
        yield folds.scored, answers
        return
    else:
        is_copied = has_copy(copies)
        if len(single := np.flatnonzero(~is_copied)):
            yield single, take_rows(answers, single)
        parts = _merged_parts(folds, is_copied)
    tests, apply = [test for _, test in parts], map_blocks if on_threads else map
    yield from zip(tests, apply(lambda part: fit_and_score(*part), parts), strict=True)


def _merged_parts(folds: InnerFolds, is_wanted: Array) -> list[tuple[Array, Array]]:
    """Folds that hold out only the wanted rows, and are about as large as those of all rows."""
    tests = [test[is_wanted[test]] for _, test in folds.parts]
    n_parts = math.ceil(len(tests) * is_wanted.mean())
    merged = [np.sort(np.concatenate(tests[start::n_parts])) for start in range(n_parts)]
    rows = np.arange(len(is_wanted))
    return [(np.delete(rows, test), test) for test in merged if len(test)]


def in_row_order(by_fold: Iterable[tuple[Array, Array]]) -> Array:
    """The folds' scores as one matrix, with a row for each of ``InnerFolds.scored``."""
    tests, scores = zip(*by_fold, strict=True)
    if len(tests) == 1:
        return scores[0]
    return stacked(scores)[np.argsort(np.concatenate(tests))]


def classifier_answers(
    classifier: Any, rows: Rows, train: Array, test: Array
) -> tuple[Array, Array]:
    """Predictions and scores, both (``test``, classes), of a clone fitted on ``train``."""

    def fit() -> tuple[Array, Array]:
        with reporting_to(None):
            fitted = fit_on(clone(classifier), rows.take(train))
            answers = predict_and_score(fitted, rows.take(test).X)
        return with_all_classes(*answers, fitted.classes_, rows.targets.classes)

    return reused(fit, "held out", classifier, rows, train, test)


def classifier_scores(classifier: Any, fitted: Any, rows: Rows, folds: InnerFolds) -> Array:
    """The out-of-sample scores of a classifier, which ``fitted`` on these rows may have free."""
    done = 0

    def fit_and_score(train: Array, test: Array) -> Array:
        nonlocal done
        report_progress("choosing the threshold", done / len(folds.parts))
        done += 1
        return classifier_answers(classifier, rows, train, test)[1]

    return in_row_order(out_of_sample(folds, fit_and_score, getattr(fitted, "free_scores", None)))


def neighbors_out_of_sample(neighborhood: Neighborhood, folds: InnerFolds, k: int) -> Neighbors:
    """Each row's k nearest rows outside its own fold, or as many as every fold leaves."""
    if not folds.rows_are_independent:
        k = min(k, *(len(train) for train, _ in folds.parts))
    copies = folds.splitter.copies
    by_fold = list(
        out_of_sample(
            folds,
            lambda _, test: neighborhood.index.leave_one_out(k, test, barred=test),
            lambda: neighborhood.leave_one_out(k, copies),
            free_skips_copies=True,
        )
    )
    return Neighbors(
        in_row_order((test, nearest.indices) for test, nearest in by_fold),
        in_row_order((test, nearest.distances) for test, nearest in by_fold),
    )
