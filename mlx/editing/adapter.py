"""A user's own editor or resampler, on our raw features."""

from collections import defaultdict
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, ClassVar

import numpy as np
from scipy import sparse

from mlx._learn.base.abilities import Abilities
from mlx._learn.base.arrays import Array, Matrix, dense, is_sparse, take_rows
from mlx._learn.base.parameters import SCALE, SEED
from mlx._learn.base.rows import Rows
from mlx._learn.base.targets import Targets
from mlx._learn.base.unknown import split_unknown, with_nan
from mlx._learn.preprocessing.matrix import FeatureMatrix
from mlx._learn.preprocessing.space import Coding, fit_space
from mlx.classifiers.adapter import FEATURES, UNKNOWN_AS, acceptable, coding_for, seeded_clone
from mlx.editing.base import Editor
from mlx.errors import MlxError


def _numbers(features: Any) -> Matrix:
    return sparse.csr_array(features) if is_sparse(features) else np.asarray(features, dtype=float)


def row_contents(features: Matrix, dtype: type = np.float32) -> list[bytes]:
    """A key for each row, the same under any storage, and any precision from ``dtype`` up."""
    rows = sparse.csr_array(features, dtype=dtype, copy=True)
    rows.sum_duplicates()
    rows.eliminate_zeros()
    cells = np.column_stack([rows.indices, rows.data])
    return [row.tobytes() for row in np.split(cells, rows.indptr[1:-1])]


def _matched(given: Matrix, labels: Array, returned: Matrix, new_labels: Array) -> Array:
    """The given row that each returned one equals, or -1. Of twins, an unused one of its labels."""
    twins = defaultdict(list)
    for row, content in enumerate(row_contents(given)):
        twins[content].append(row)
    source, used = np.full(len(new_labels), -1), np.zeros(len(labels), bool)
    for place, content in enumerate(row_contents(returned)):
        if rows := twins.get(content):
            differs = (labels[rows] != new_labels[place]).any(axis=1)
            source[place] = rows[np.argmin(2 * used[rows] + differs)]
            used[source[place]] = True
    return source


@dataclass(eq=False, repr=False)
class ScikitEditor(Editor):
    """An estimator with ``fit_resample(X, y)``: it may drop, relabel, add or recode rows.

    Parameters
    ----------
    estimator : editor
    features, unknown_as, nominal, scale, random_state
        As for ``ScikitClassifier``.

    Attributes
    ----------
    sample_indices_ : ndarray of shape (returned rows,)
        The estimator's own, or else found by comparing rows; -1 for a made-up row.
    recodes_ : bool
        Whether some returned features are not those given. All are then scaled numbers, not in the
        columns of ``X``, and new rows must go through ``transform``.
    """

    rules: ClassVar = {
        "features": FEATURES,
        "unknown_as": UNKNOWN_AS,
        "scale": SCALE,
        "random_state": SEED,
    }
    can = Abilities(judges_rows=False)
    revision = 1

    estimator: Any
    _: KW_ONLY
    features: str = "auto"
    unknown_as: str = "guess"
    nominal: Any = "auto"
    scale: str = "minmax"
    random_state: int | None = 0

    def edit_rows(self, rows: Rows) -> Rows:
        read = self._read(rows)
        if self.unknown_as == "guess":
            read = self._with_guesses(read)
        table, targets = read.X, read.targets
        editor, coding = coding_for(self.estimator, self.features, table)
        self.estimator_ = seeded_clone(editor, self.random_state)
        self._space, given = fit_space(table, self.scale, coding)
        as_nan = rows.unknown if self.unknown_as == "nan" else None
        returned, labels, still_unknown = self._run(given, targets, as_nan)
        source = self._sources(given, targets.matrix, returned, labels)
        self.recodes_ = returned is not None and not (
            returned.shape[1] == given.shape[1]
            and (source >= 0).all()
            and row_contents(returned) == row_contents(given[source])
        )
        order = np.arange(len(source)) if self.recodes_ else np.argsort(source, kind="stable")
        source, labels = source[order], labels[order]
        self.sample_indices_ = source
        self._judge(targets, labels)
        if self.recodes_:
            X = self._recoded(returned, given, table, coding)
        else:
            X = take_rows(rows.X, source)
        if self.unknown_as == "guess" and rows.unknown is not None:
            # A guess that comes back as it went is no more known than before.
            is_guess = rows.unknown[source] & targets.matrix[source] & (source >= 0)[:, None]
            labels = labels & ~is_guess
        edited = rows.resampled(X, targets.restore(labels), source)
        if as_nan is None:
            return edited
        return replace(edited, unknown=None if still_unknown is None else still_unknown[order])

    def _recoded(
        self, returned: Matrix, given: Matrix, table: FeatureMatrix, coding: Coding
    ) -> Matrix:
        """The features to hand on. Also learns what ``transform`` must do to new rows."""
        editor = self.estimator_
        self._width, self._one_hot = returned.shape[1], None
        if self._width != given.shape[1] and not hasattr(editor, "transform"):
            raise self._fault(
                f"returned {self._width} features for the {given.shape[1]} given. It then needs a "
                "transform method, which does the same to new rows"
            )
        if coding == "ordinal" and table.nominal.any() and not hasattr(editor, "transform"):
            # These are still category codes, which a classifier must not take for quantities.
            coded = FeatureMatrix(returned, table.nominal)
            self._one_hot, returned = fit_space(coded, "none", "one-hot")
        return returned

    def transform(self, X: Any) -> Any:
        """Return new rows in the columns that ``fit_resample`` returned."""
        table = self._read_table(X)
        if not self.recodes_:
            return X
        points = self._space.transform(table)
        if self._one_hot is not None:
            return self._one_hot.transform(FeatureMatrix(points, table.nominal))
        if hasattr(self.estimator_, "transform"):
            points = _numbers(self.estimator_.transform(acceptable(points, self.estimator_)))
        if points.shape != (len(table), self._width):
            raise MlxError(
                f"{type(self.estimator).__name__}.transform returned the shape {points.shape}; "
                f"expected {(len(table), self._width)}, in the columns that fit_resample returned."
            )
        return points

    def _fault(self, complaint: str) -> MlxError:
        return MlxError(f"{type(self.estimator).__name__}.fit_resample {complaint}.")

    def _run(
        self, given: Matrix, targets: Targets, as_nan: Array | None
    ) -> tuple[Matrix, Array, Array | None]:
        """The features that the estimator returns, if any, its label matrix and its NaN cells."""
        y = targets.restore(targets.matrix)
        y = with_nan(y.astype(int), as_nan) if targets.multilabel else y
        returned, answer = self.estimator_.fit_resample(acceptable(given, self.estimator_), y)
        answer, still_unknown = dense(answer), None
        if as_nan is not None:
            answer, still_unknown = split_unknown(answer)
        known = (0, 1) if targets.multilabel else targets.classes
        if answer.ndim != y.ndim or answer.shape[1:] != y.shape[1:]:
            raise self._fault(f"returned labels of the shape {answer.shape}, given {y.shape}")
        if len(strays := answer[~np.isin(answer, known)]):
            raise self._fault(f"returned the label value {strays[0]}, which it was not given")
        if returned is not None:
            returned = _numbers(returned)
            if returned.ndim != 2 or returned.shape[0] != len(answer):
                raise self._fault(
                    f"returned features of the shape {returned.shape} for {len(answer)} rows"
                )
        labels = answer == 1 if targets.multilabel else answer[:, None] == targets.classes
        return returned, labels, still_unknown

    def _sources(self, given: Matrix, labels: Array, returned: Matrix, new_labels: Array) -> Array:
        if returned is None or hasattr(self.estimator_, "sample_indices_"):
            stated = np.asarray(getattr(self.estimator_, "sample_indices_", ()))
            if stated.dtype.kind not in "iu" or stated.shape != (len(new_labels),):
                raise self._fault("must set sample_indices_ to a position for each returned row")
            lowest = 0 if returned is None else -1
            if len(strays := stated[(stated < lowest) | (stated >= len(labels))]):
                raise self._fault(f"has {strays[0]} in sample_indices_, for {len(labels)} rows")
            return stated.astype(int)
        source = _matched(given, labels, returned, new_labels)
        only_recoded = (source < 0).any() and np.array_equal(labels, new_labels)
        return np.arange(len(labels)) if only_recoded else source

    def _judge(self, targets: Targets, labels: Array) -> None:
        """Unless the estimator says otherwise, it suspects the rows that it drops or relabels."""
        source, suggested = self.sample_indices_, targets.matrix.copy()
        suggested[source[source >= 0]] = labels[source >= 0]
        touched = (suggested != targets.matrix).any(axis=1)
        touched |= ~np.isin(np.arange(len(touched)), source)
        adds_rows = len(np.unique(source[source >= 0])) < len(source)
        if hasattr(self.estimator_, "suspicion_") or not adds_rows:
            self.suspicion_ = np.asarray(getattr(self.estimator_, "suspicion_", touched), float)
            self.suggested_ = targets.restore(suggested)
            if self.suspicion_.shape != touched.shape:
                raise self._fault("must set suspicion_, if at all, to a number for each given row")
