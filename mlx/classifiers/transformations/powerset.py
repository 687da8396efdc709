"""Label powerset, and pruned sets (Read, Pfahringer and Holmes, 2008)."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from mlx._learn.base.arrays import Array
from mlx._learn.base.parameters import COUNT, SEED, UNSET
from mlx._learn.base.rows import Rows
from mlx._learn.base.targets import distinct_sets, label_sets, top_label
from mlx._learn.preprocessing.matrix import FeatureMatrix
from mlx.classifiers.transformations.base import ClassModel, Transformation
from mlx.errors import MlxError

_MOST_SETS = 5_000


class SetModel:
    """A clone of the base for which each label set is a class."""

    def __init__(self, base: Any, rows: Rows, labels: Array) -> None:
        self.sets, set_of_row, self.counts = distinct_sets(labels)
        self.model = ClassModel(base, rows, set_of_row, len(self.sets))

    def predict(self, table: FeatureMatrix) -> tuple[Array, Array]:
        """Each row's likeliest set, and each label's summed probability."""
        of_sets = self.model.probabilities(table)
        likeliest = top_label(of_sets, self.counts).argmax(axis=1)
        return self.sets[likeliest], np.minimum(of_sets @ self.sets, 1)


def _covering(subsets: Array, sets: Array, counts: Array) -> list[int]:
    """Of these subsets, the commonest first, each that adds a label to those before it."""
    chosen, covered = [], np.zeros(sets.shape[1], dtype=bool)
    for subset in subsets[np.argsort(-counts[subsets], kind="stable")]:
        if (sets[subset] & ~covered).any():
            chosen.append(subset)
            covered |= sets[subset]
    return chosen


def _pruned(labels: Array, min_count: int, max_subsets: int | None) -> tuple[Array, Array]:
    """Rows and their labels, where a row of a rare set stands once for each of some subsets."""
    sets, set_of_row, counts = distinct_sets(labels)
    largest_first = np.lexsort((-counts, -sets.sum(axis=1)))
    common = largest_first[((counts >= min_count) & sets.any(axis=1))[largest_first]]
    stand_ins = [[own] for own in range(len(sets))]
    for rare in np.flatnonzero(counts < min_count):
        subsets = common[~sets[np.ix_(common, ~sets[rare])].any(axis=1)]
        if max_subsets is None:
            stand_ins[rare] = _covering(subsets, sets, counts)
        else:
            stand_ins[rare] = subsets[:max_subsets].tolist()
    rows, chosen = np.transpose(
        [(row, subset) for row, own in enumerate(set_of_row) for subset in stand_ins[own]]
    )
    return rows, sets[chosen]


@dataclass(eq=False, repr=False, kw_only=True)
class LabelPowerset(Transformation):
    """Each label set of the training rows is a class, and the likeliest one is predicted.

    A label's score is the summed probability of the sets that hold it.

    Parameters
    ----------
    min_count : int, default=1
        A set with fewer rows is no class. Its rows are given to its subsets that are classes:
        the commonest first, and each only if it adds a label. Rows with no such subset are dropped.
    max_subsets : int or None, default=None
        If set, they are given to at most this many subsets, the largest first and then the
        commonest. That is strategy A of Read et al., as in MULAN and MEKA.
    estimator, nominal, random_state
        As for :class:`BinaryRelevance`.

    References
    ----------
    Read, Pfahringer and Holmes (2008). Multi-label classification using ensembles of pruned sets.
        ICDM.
    """

    _codes_once = True
    rules: ClassVar = {"min_count": COUNT, "max_subsets": COUNT | UNSET, "random_state": SEED}

    min_count: int = 1
    max_subsets: int | None = None

    def check_labels(self, labels: Array, multilabel: bool) -> None:
        counts = np.bincount(label_sets(labels))
        n_classes = (counts >= self.min_count).sum()
        if not n_classes:
            raise MlxError(
                f"No label set has min_count = {self.min_count} rows; the commonest has "
                f"{counts.max()}. Lower min_count, or use rakel."
            )
        if n_classes > _MOST_SETS:
            raise MlxError(
                f"LabelPowerset would make a class of each of {n_classes:,} label sets, and the "
                f"limit is {_MOST_SETS:,}. Raise min_count, or use rakel."
            )

    def _fit_models(self, base: Any, rows: Rows, labels: Array) -> None:
        if self.min_count > 1:
            sources, labels = _pruned(labels, self.min_count, self.max_subsets)
            rows = rows.take(sources)
        self._model = SetModel(base, rows, labels)

    def _predict(self, table: FeatureMatrix) -> tuple[Array, Array]:
        predicted, scores = self._model.predict(table)
        return self._targets.decide(scores, predicted), scores
