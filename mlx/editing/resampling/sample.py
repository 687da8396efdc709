"""A random share of the rows."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from mlx._learn.base.abilities import Abilities
from mlx._learn.base.arrays import Array
from mlx._learn.base.parameters import POSITIVE_SHARE, SEED
from mlx.editing.resampling.random_rows import RandomResampler


@dataclass(eq=False, repr=False)
class SampleEditor(RandomResampler):
    """Keep random rows: for learning curves, and as the control for an editor that removes rows.

    Under one seed, a smaller sample lies inside every larger one.

    Parameters
    ----------
    share : float, default=0.9
        The share of the rows that is kept. The default matches :class:`KNNEditor`'s.
    nominal, random_state
        As for :class:`MLROS`.

    Attributes
    ----------
    sample_indices_ : ndarray of shape (kept rows,)

    Examples
    --------
    >>> X, y = SampleEditor(0.5).fit_resample([[0], [1], [2], [3]], ["a", "b", "a", "b"])
    >>> len(X), len(y)
    (2, 2)
    """

    can = Abilities(judges_rows=False, takes_sparse_labels=True)
    rules: ClassVar = {"share": POSITIVE_SHARE, "random_state": SEED}

    share: float = 0.9

    def _choose(self, labels: Array, rng: np.random.Generator) -> Array:
        n_rows = labels.shape[0]
        return np.sort(rng.permutation(n_rows)[: max(round(self.share * n_rows), 1)])
