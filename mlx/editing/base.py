"""What our editors have in common."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils import Tags

from mlx._learn.base.abilities import Abilities
from mlx._learn.base.arrays import Array, Matrix, take_rows
from mlx._learn.base.many_labels import fits_dense, too_many_labels
from mlx._learn.base.parameters import one_of
from mlx._learn.base.rows import Rows, given_rows
from mlx._learn.base.targets import Targets
from mlx._learn.base.unknown import with_nan
from mlx._learn.preprocessing.estimator import FeatureEstimator
from mlx._learn.validation.evidence.guesses import guessed_labels
from mlx._learn.validation.evidence.similar import with_unknown_words
from mlx._runtime.threads import one_blas_thread
from mlx.editing.cells import only
from mlx.editing.verdict import Verdict
from mlx.errors import MlxError

# What an editor works for: the classifier that learns from the rows, or right labels in a file.
AIM = one_of("classifier", "labels")


def within_allowance(worst_first: Array, labels: Matrix, allowance: Array, most: int) -> Array:
    """The first ``most`` rows whose labels can all spare a row. Uses up ``allowance``."""
    first = worst_first[:most]
    if ((needed := labels[first].sum(axis=0)) <= allowance).all():
        allowance -= needed
        return first
    chosen: list[int] = []
    shielded = labels[worst_first][:, allowance <= 0].sum(axis=1) > 0
    for row in worst_first[~shielded]:
        if len(chosen) == most:
            break
        own = labels[row : row + 1].nonzero()[1]
        if allowance[own].all():
            allowance[own] -= 1
            chosen.append(row)
    return np.array(chosen, dtype=int)


class Editor(FeatureEstimator):
    """Changes the training rows. ``edit_rows`` is the one door, and ``can`` says what it does.

    A subclass that judges rows has ``NeighborSettings`` and implements ``_edit``. A resampler
    overrides ``edit_rows``. Either way ``sample_indices_`` has, for each returned row, the
    position of the given row that it is or copies, and -1 for a made-up row.
    """

    can: ClassVar[Abilities] = Abilities()

    def _edit(self, rows: Rows) -> Verdict:
        """Judge rows whose ``X`` is a ``FeatureMatrix``, as ``_with_guesses`` returns them."""
        raise NotImplementedError

    def fit(self, X: Any, y: Any, **known: Any) -> Self:
        """Judge the rows without returning them. The arguments are those of ``fit_resample``."""
        self.fit_resample(X, y, **known)
        return self

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """Return the rows to train on, in their order.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (rows, features)
        y : array of shape (rows,) of classes, or (rows, labels) of 0 and 1
            NaN marks an unknown cell. It is never taken for an error, and stays NaN unless the
            editor is one that fills such cells.
        """
        return self._resample(given_rows(self, X, y))

    def _resample(self, rows: Rows) -> tuple[Any, Any]:
        edited = self.edit_rows(rows)
        return edited.X, with_nan(edited.y, edited.unknown)

    def edit_rows(self, rows: Rows) -> Rows:
        """Judge the rows, keep the ``verdict_``, and return the rows to train on."""
        read = self._read(rows)
        if self.get_params().get("scale") == "none":
            read = replace(read, X=with_unknown_words(read.X))
        with one_blas_thread():
            verdict = self._edit(self._with_guesses(read))
        verdict = self.verdict_ = self._completed(verdict, read)
        targets = _with_classes_of(verdict, read.targets)
        kept = self.sample_indices_ = np.flatnonzero(verdict.keep)
        self.suspicion_ = verdict.suspicion
        self.suggested_ = targets.restore(verdict.suggested)
        y = rows.y
        if verdict.relabelled is not None:
            y = targets.restore(verdict.relabelled)
            if hasattr(rows.y, "iloc") and len(targets.classes) == len(read.targets.classes):
                labels = y
                y = rows.y.copy()
                y.iloc[:] = labels
        self._unknown = _still_unknown(rows, verdict)
        rows = replace(rows, unknown=self._unknown)
        return rows.resampled(take_rows(rows.X, kept), take_rows(y, kept), kept)

    def _read(self, rows: Rows) -> Rows:
        """The rows with their features read, unless they hold what this editor cannot take."""
        name = type(self).__name__
        if rows.scores is not None and not self.can.reads_scores:
            raise MlxError(f"{name} takes no scores or second opinion; the editor likelihood does.")
        if _is_list_of_texts(rows.X):
            raise MlxError(
                f"{name} takes features, and X is a column of text. Use mlx.edit with text=, or "
                "put the texts through a TfidfVectorizer first."
            )
        read = replace(rows, X=self._fit_table(rows.X))
        shape = read.targets.compact.shape
        is_listed = self.can.takes_sparse_labels and read.targets.multilabel
        if not ((is_listed and rows.unknown is None) or fits_dense(*shape)):
            raise too_many_labels(name, shape)
        return read

    def _with_guesses(self, rows: Rows) -> Rows:
        """The rows with a guess in each unknown cell of ``y``. ``unknown`` still marks those."""
        return replace(rows, y=guessed_labels(rows, self))

    def _completed(self, verdict: Verdict, rows: Rows) -> Verdict:
        """The verdict with every field set, and with no change or doubt in an unknown cell."""
        if verdict.classes is None:
            verdict = verdict._replace(classes=rows.targets.classes)
        if verdict.doubted is None:
            verdict = verdict._replace(doubted=verdict.suggested != rows.targets.matrix)
        if rows.unknown is None:
            return verdict
        if self.can.fills_unknown:
            return verdict._replace(filled=rows.unknown)
        known = ~rows.unknown if verdict.filled is None else ~rows.unknown | verdict.filled
        if verdict.relabelled is not None:
            verdict = verdict._replace(relabelled=only(verdict.relabelled, known))
        return verdict._replace(doubted=only(verdict.doubted, ~rows.unknown))

    def trusted(self, rows: Rows) -> Rows:
        """The rows that it has repaired, with the labels that cuts and parameters are judged on."""
        verdict = self.verdict_
        labels = _with_classes_of(verdict, rows.targets).restore(verdict.relabelled)
        return replace(rows.with_labels(labels), unknown=self._unknown)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def _with_classes_of(verdict: Verdict, targets: Targets) -> Targets:
    """A checked row may have brought a class that no row was given."""
    return targets if verdict.classes is None else replace(targets, classes=verdict.classes)


def _is_list_of_texts(X: object) -> bool:
    is_flat = isinstance(X, list | tuple) or getattr(X, "ndim", None) == 1
    return is_flat and isinstance(X, Iterable) and isinstance(next(iter(X), None), str)


def _still_unknown(rows: Rows, verdict: Verdict) -> Array | None:
    if rows.unknown is None or verdict.filled is None:
        return rows.unknown
    unknown = rows.unknown & ~verdict.filled
    return unknown if unknown.any() else None
