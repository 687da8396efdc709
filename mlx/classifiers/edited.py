"""An editor and a classifier as one estimator."""

from copy import copy
from dataclasses import dataclass
from time import perf_counter
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from mlx._learn.base.arrays import count_rows, dense
from mlx._learn.base.delegation import DelegatingClassifier
from mlx._learn.base.estimator import configured
from mlx._learn.base.rows import Rows, fit_on, given_rows, offering, takes_rows
from mlx._learn.validation.reuse import reused
from mlx.errors import MlxError

UNTUNABLE = (
    "{} cannot be tuned, since it would be judged on the labels that it has made itself. List the "
    "values outside `tune` to compare them on the test rows."
)


def edit(editor: Any, rows: Rows) -> tuple[Any, Rows]:
    """A fitted clone of any editor, and the rows that it hands on, which never hold the truth."""
    editor = clone(editor)

    def resample() -> tuple[Any, Rows]:
        if hasattr(editor, "edit_rows") and takes_rows(editor, "fit_resample"):
            return editor, editor.edit_rows(rows)
        with offering(editor, rows):
            X, y = editor.fit_resample(rows.X, rows.y)
        sources = np.asarray(getattr(editor, "sample_indices_", range(len(rows))), int)
        # An editor that does not say which rows it returns loses their groups.
        known = len(sources) == count_rows(X)
        return editor, rows.resampled(X, y, sources) if known else Rows(X, y)

    return reused(resample, "edited", editor, rows)


@dataclass(eq=False, repr=False)
class EditedClassifier(DelegatingClassifier):
    """Edit the training rows, then fit a classifier on what is left.

    Rows to predict are never edited, so this is the safe way to cross-validate an editor.

    Parameters
    ----------
    editor : estimator with ``fit_resample(X, y)``
    classifier : estimator

    Attributes
    ----------
    editor_, classifier_
        Their fitted clones.

    Examples
    --------
    >>> from mlx.classifiers import EvidentialKNN
    >>> from mlx.editing import KNNEditor
    >>> X = [[0], [1], [2], [3], [4], [10], [11], [12], [13], [14]]
    >>> y = ["low", "low", "high", "low", "low", "high", "high", "high", "high", "high"]
    >>> model = EditedClassifier(KNNEditor(k=3, protect=False), EvidentialKNN(k=1))
    >>> model.fit(X, y).predict([[2]]).tolist()
    ['low']
    """

    editor: Any
    classifier: Any

    def fit(self, X: Any, y: Any) -> Self:
        """Edit ``X`` and ``y``, and fit the classifier on the result."""
        return self.fit_rows(given_rows(self, X, y))

    def fit_rows(self, rows: Rows) -> Self:
        start = perf_counter()
        self.editor_, edited = edit(self.editor, rows)
        self._changes = {"edit_seconds": perf_counter() - start}
        if not len(edited):
            raise MlxError("The editor removed every training row.")
        if hasattr(self.editor_, "sample_indices_"):
            self._changes |= _shares_changed(self.editor_.sample_indices_, rows.y, edited.y)
        classifier = clone(self.classifier)
        if getattr(self.editor_, "recodes_", False):
            numeric = np.zeros(edited.X.shape[1], bool)
            classifier = configured(classifier, nominal=numeric, scale="none", feature_groups=None)
        self.classifier_ = fit_on(classifier, edited)
        return self

    def without_rows(self) -> Self:
        """A copy that predicts alike, without the editor and what that knows of each row."""
        bare = copy(self)
        if not getattr(getattr(self, "editor_", None), "recodes_", False):
            bare.editor = bare.editor_ = None
        return bare

    def _passed_on(self, X: Any) -> Any:
        X = super()._passed_on(X)
        return self.editor_.transform(X) if getattr(self.editor_, "recodes_", False) else X

    def diagnostics(self) -> dict[str, Any]:
        return self._changes


def _shares_changed(sources: Any, before: Any, after: Any) -> dict[str, float]:
    before, after = dense(before), dense(after)
    kept, places = np.unique(sources, return_index=True)
    # A made-up row has the source -1.
    kept, places = kept[kept >= 0], places[kept >= 0]
    changed = before[kept] != after[places]
    if changed.ndim > 1:
        changed = changed.any(axis=1)
    return {
        "removed": 1 - len(kept) / len(before),
        "relabelled": float(changed.sum() / len(before)),
        "added": (len(after) - len(kept)) / len(before),
    }
