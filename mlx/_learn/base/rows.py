"""The training rows: the one object in which all that is known of a row reaches an estimator."""

from contextlib import AbstractContextManager
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from mlx._learn.base.arrays import Array, count_rows, dense, take_rows
from mlx._learn.base.copies import find_copies, joined_groups, matching_rows
from mlx._learn.base.folds import Splitter
from mlx._learn.base.hierarchy import Hierarchy
from mlx._learn.base.targets import Targets
from mlx._learn.base.unknown import split_unknown
from mlx._learn.base.votes import Votes
from mlx._runtime.fingerprint import fingerprint
from mlx._runtime.setting import Setting
from mlx.errors import MlxError

_OF_ALL_ROWS = ("hierarchy", "unknown_as_off")


@dataclass(frozen=True, eq=False, repr=False)
class Rows:
    """Rows to learn from.

    Attributes
    ----------
    X : array, sparse matrix or data frame
        Inside an estimator, the ``FeatureMatrix`` that it has read from that.
    y : array of shape (rows,) of classes, or (rows, labels) of 0 and 1
    unknown : boolean ndarray shaped like ``y``, or None
        The label cells that are neither on nor off. ``y`` is 0 there; NaN is read as such a cell.
    splitter : Splitter
        How the study makes folds, with each row's group or time, and its copies.
    truth : array like ``y``, or None
        The verified labels. Only an editor that ``reads_truth`` is given them.
    checked : boolean ndarray of shape (rows,), or None
        The rows that a person has verified. ``truth`` then holds for these alone.
    drawn : boolean ndarray of shape (rows,), or None
        The checked rows that were drawn at random.
    scores : ndarray of shape (rows, sources, labels), or None
        Other models' probabilities or other people's labels, NaN where a source is silent.
    votes : Votes or None
        The annotators' answers.
    hierarchy : Hierarchy or None
        Guesses for unknown cells keep to it.
    unknown_as_off : bool
        Whether unknown cells are learned as off, as the baseline for ``impute``, and not guessed.
    """

    X: Any
    y: Any
    unknown: Array | None = None
    splitter: Splitter = field(default_factory=Splitter)
    truth: Any = None
    checked: Array | None = None
    drawn: Array | None = None
    scores: Array | None = None
    votes: Votes | None = None
    hierarchy: Hierarchy | None = None
    unknown_as_off: bool = False

    def __post_init__(self) -> None:
        y, unknown = split_unknown(self.y)
        if unknown is not None:
            object.__setattr__(self, "y", y)
            object.__setattr__(self, "unknown", unknown)

    def __len__(self) -> int:
        return count_rows(self.X)

    @cached_property
    def targets(self) -> Targets:
        """``y`` as a label matrix."""
        return Targets.read(self.y, len(self))

    @cached_property
    def content_key(self) -> str:
        """Stands for these rows in a ``fingerprint``."""
        links = self.hierarchy.links if self.hierarchy else None
        return fingerprint(*self._parts().values(), links, self.unknown_as_off)

    def take(self, indices: Array) -> Self:
        """The rows at these indices."""
        given = {name: part for name, part in self._parts().items() if part is not None}
        return replace(self, **{name: take_rows(part, indices) for name, part in given.items()})

    def _parts(self) -> dict[str, Any]:
        """The fields that have something for each row."""
        names = (part.name for part in fields(self))
        return {name: getattr(self, name) for name in names if name not in _OF_ALL_ROWS}

    def with_labels(self, y: Any) -> Self:
        """The same rows with other labels, all of them known."""
        return self._with_only(self.X, y, None, self.splitter)

    def _with_only(self, X: Any, y: Any, unknown: Array | None, splitter: Splitter) -> Self:
        of_all_rows = {name: getattr(self, name) for name in _OF_ALL_ROWS}
        return type(self)(X, y, unknown, splitter, **of_all_rows)

    def resampled(self, X: Any, y: Any, sources: Array) -> Self:
        """What an editor made of these rows. ``sources`` has each one's position here, or -1.

        A made-up row has no unknown cell, and joins the last row's group or time. A cell that
        the editor has put on is known.
        """
        unknown = None
        if self.unknown is not None:
            unknown = self.unknown[sources] & (dense(y) == 0)
            unknown[np.less(sources, 0)] = False
        splitter = self.splitter.take(sources)
        if splitter.copies is not None:
            is_made_up = np.less(sources, 0)
            numbers = np.where(is_made_up, -1 - np.arange(len(sources)), splitter.copies)
            splitter = replace(splitter, copies=joined_groups(numbers))
        return self._with_only(X, y, unknown, splitter)


_offered = Setting[tuple[object, Rows] | None](None)


def offering(estimator: object, rows: Rows) -> AbstractContextManager[None]:
    """While this lasts, the estimator's ``given_rows`` have all that is known of these rows.

    So a subclass that overrides ``fit`` or ``fit_resample`` keeps a study's groups.
    """
    return _offered.set_to((estimator, rows))


def given_rows(estimator: object, X: Any, y: Any) -> Rows:
    """The rows of an estimator's ``fit`` or ``fit_resample``, with their groups and copies."""
    recipient, offered = _offered.get() or (None, None)
    if offered is not None and X is offered.X and y is offered.y:
        return offered
    if offered is None or recipient is not estimator:
        return Rows(X, y, splitter=Splitter(copies=find_copies(X)))
    given, sources = Rows(X, y), _sources(offered, X, y)
    if sources is None and offered.splitter.column is not None:
        raise MlxError(
            f"{type(estimator).__name__} changes both the features and the rows before it calls "
            f"its base class, so their {offered.splitter.kind}s are lost. Choose the rows in an "
            "editor instead."
        )
    if sources is None:
        return replace(given, splitter=Splitter(copies=find_copies(X)))
    known = offered.take(sources)
    if given.unknown is None and np.shape(y) == np.shape(known.y):
        return replace(known, X=X, y=y)
    return replace(given, splitter=known.splitter)


def _sources(offered: Rows, X: Any, y: Any) -> Array | None:
    """Where each row is among the offered ones, as far as its features or the labels tell."""
    in_order = np.arange(len(offered))
    if X is offered.X or y is offered.y:
        return in_order
    if (matches := matching_rows(X, offered.X)).min() >= 0:
        return matches
    return in_order if np.array_equal(dense(y), dense(offered.y)) else None


def takes_rows(estimator: Any, method: str) -> bool:
    """Whether this method of it is ours. A user's subclass may have put its own in its place."""
    return getattr(estimator, method).__module__.startswith("mlx.")


def fit_on(classifier: Any, rows: Rows) -> Any:
    """Fit any classifier, and return it. Those that are not ours read features and labels alone."""
    if hasattr(classifier, "fit_rows") and takes_rows(classifier, "fit"):
        return classifier.fit_rows(rows)
    has_unknown = rows.unknown is not None and rows.unknown.any() and not rows.unknown_as_off
    if has_unknown and not hasattr(classifier, "fit_rows"):
        raise MlxError(
            f"{type(classifier).__name__} would learn the unknown label cells as off. Put it in a "
            "Model, or behind an ImputeEditor, which fills them."
        )
    with offering(classifier, rows):
        classifier.fit(rows.X, rows.y)
    return classifier
