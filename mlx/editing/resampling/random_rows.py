"""ML-ROS and ML-RUS: random over- and undersampling (Charte et al., 2015)."""

from collections import deque
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, ClassVar

import numpy as np

from mlx._learn.base.abilities import Abilities
from mlx._learn.base.arrays import Array
from mlx._learn.base.parameters import NON_NEGATIVE, SEED, SHARE, share_of
from mlx._learn.base.rows import Rows
from mlx.editing.base import Editor
from mlx.editing.imbalance import imbalance_ratios, majority_labels, mean_ratio, minority_labels


@dataclass(eq=False, repr=False)
class RandomResampler(Editor):
    """Keeps or copies rows by their labels alone, as ``_choose`` says."""

    can = Abilities(judges_rows=False)

    share: float = 0.1
    _: KW_ONLY
    nominal: Any = "auto"
    random_state: int | None = 0

    def _choose(self, labels: Array, rng: np.random.Generator) -> Array:
        raise NotImplementedError

    def edit_rows(self, rows: Rows) -> Rows:
        labels = self._read(rows).targets.matrix
        self.sample_indices_ = self._choose(labels, np.random.default_rng(self.random_state))
        return replace(rows, truth=None, checked=None, drawn=None).take(self.sample_indices_)


class MLROS(RandomResampler):
    """Going round the minority labels, copy one random row of each.

    A label drops out once its imbalance ratio has fallen to the given rows' mean ratio.

    Parameters
    ----------
    share : float, default=0.1
        The most rows to add, as a share of those given.
    nominal : "auto", "all", boolean mask or list of column names, default="auto"
        Accepted like every editor's; the features play no part.
    random_state : int or None, default=0

    Attributes
    ----------
    sample_indices_ : ndarray of shape (returned rows,)
        All given rows, then the row that each copy was made from.

    References
    ----------
    Charte, Rivera, del Jesus and Herrera (2015). Addressing imbalance in multilabel
    classification: measures and random resampling algorithms. Neurocomputing 163.
    """

    rules: ClassVar = {"share": NON_NEGATIVE, "random_state": SEED}

    def _choose(self, labels: Array, rng: np.random.Generator) -> Array:
        counts, turns = labels.sum(axis=0), deque(minority_labels(labels))
        mean, rows = mean_ratio(counts), list(range(len(labels)))
        bags = {label: np.flatnonzero(labels[:, label]) for label in turns}
        while turns and len(rows) < len(labels) + share_of(self.share, len(labels)):
            label = turns.popleft()
            if imbalance_ratios(counts)[label] > mean:
                rows.append(rng.choice(bags[label]))
                counts += labels[rows[-1]]
                turns.append(label)
        return np.array(rows)


class MLRUS(RandomResampler):
    """Going round the majority labels, remove one random row of each.

    A label drops out once its imbalance ratio has risen to the given rows' mean ratio, or it has
    one row left. A row may go even if it also has a minority label.

    Parameters
    ----------
    share : float, default=0.1
        The most rows to remove, as a share of those given.
    nominal, random_state
        As for :class:`MLROS`.

    Attributes
    ----------
    sample_indices_ : ndarray of shape (kept rows,)

    References
    ----------
    Charte, Rivera, del Jesus and Herrera (2015). Addressing imbalance in multilabel
    classification: measures and random resampling algorithms. Neurocomputing 163.
    """

    rules: ClassVar = {"share": SHARE, "random_state": SEED}

    def _choose(self, labels: Array, rng: np.random.Generator) -> Array:
        counts, keep = labels.sum(axis=0), np.ones(len(labels), bool)
        mean, turns = mean_ratio(counts), deque(majority_labels(labels))
        budget = share_of(self.share, len(labels))
        while turns and budget:
            label = turns.popleft()
            if counts[label] > 1 and imbalance_ratios(counts)[label] < mean:
                row = rng.choice(np.flatnonzero(labels[:, label] & keep))
                keep[row], budget = False, budget - 1
                counts -= labels[row]
                turns.append(label)
        return np.flatnonzero(keep)
