"""MLSMOTE: synthetic rows for minority labels (Charte, Rivera, del Jesus and Herrera, 2015)."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy import sparse

from mlx._learn.base.abilities import Abilities
from mlx._learn.base.arrays import Array, Matrix, dense, is_sparse
from mlx._learn.base.parameters import COUNT
from mlx._learn.base.rows import Rows
from mlx._learn.neighbors.neighborhood import Neighborhood, NeighborSettings, neighbor_votes
from mlx._learn.preprocessing.matrix import FeatureMatrix
from mlx._runtime.threads import row_blocks
from mlx.editing.base import Editor
from mlx.editing.imbalance import minority_labels
from mlx.editing.resampling.forms import appended, decoded


def _commonest(codes: Matrix, neighbors: Array) -> Matrix:
    """Each column's commonest code among each row's neighbours; on a tie, the nearer one's."""
    blocks = []
    for rows in row_blocks(len(neighbors), neighbors.shape[1] * codes.shape[1]):
        cells = np.array([dense(codes[column]) for column in neighbors[rows].T])
        comparable = np.nan_to_num(cells, nan=np.inf)
        counts = np.array([(comparable == own).sum(axis=0) for own in comparable])
        blocks.append(
            sparse.csr_array(np.take_along_axis(cells, counts.argmax(axis=0)[None], 0)[0])
        )
    return sparse.vstack(blocks)


def _new_rows(table: FeatureMatrix, rows: Array, neighbors: Array, rng: Any) -> Matrix:
    partners = neighbors[np.arange(len(rows)), rng.integers(neighbors.shape[1], size=len(rows))]
    numbers, steps = table.numeric_part(), sparse.diags_array(rng.random(len(rows)))
    between = numbers[rows] + steps @ (numbers[partners] - numbers[rows])
    blocks = [sparse.csr_array(between), _commonest(table.nominal_part(), neighbors)]
    in_given_order = np.argsort(np.argsort(table.nominal, kind="stable"))
    return sparse.hstack(blocks, format="csr")[:, in_given_order]


@dataclass(eq=False, repr=False)
class MLSMOTE(NeighborSettings, Editor):
    """For each row of each minority label, add a row between it and a neighbour with that label.

    The new row lies at a random point between the row and one of its k nearest rows with the
    label. It takes those neighbours' commonest categories, and the labels of more than half of the
    row and its neighbours. New rows are nobody's neighbours, and a label of one row gets none.
    A number is missing if either of the two rows lacks it.

    Parameters
    ----------
    k : int, default=5
        The number of neighbours, or all of the label's other rows if they are fewer.
    distance, nominal_distance, ties, nominal, scale, random_state
        As for :class:`mlx.classifiers.MLkNN`.

    Attributes
    ----------
    sample_indices_ : ndarray of shape (returned rows,)
        All given rows, then -1 for each new one.

    References
    ----------
    Charte, Rivera, del Jesus and Herrera (2015). MLSMOTE: approaching imbalanced multilabel
    learning through synthetic instance generation. Knowledge-Based Systems 89.
    """

    can = Abilities(judges_rows=False)
    rules: ClassVar = {"k": COUNT, **NeighborSettings.rules}

    k: int = 5

    def edit_rows(self, given: Rows) -> Rows:
        """The given rows and then the new ones, in the form that they came in."""
        read = self._with_guesses(self._read(given))
        X, table, targets = given.X, read.X, given.targets
        labels, index = read.targets.matrix, Neighborhood(self, table).index
        rng, features, label_rows = np.random.default_rng(self.random_state), [], []
        for has_label in labels.T[minority_labels(labels)]:
            rows = np.flatnonzero(has_label)
            if k := min(self.k, len(rows) - 1):
                neighbors = index.leave_one_out(k, rows, barred=np.flatnonzero(~has_label)).indices
                features.append(_new_rows(table, rows, neighbors, rng))
                votes = neighbor_votes(labels, np.column_stack([rows, neighbors]))
                label_rows.append(votes > (k + 1) / 2)
        self.sample_indices_ = np.arange(len(table))
        if not features:
            return given.resampled(X, given.y, self.sample_indices_)
        new = sparse.vstack(features, format="csr")
        self.sample_indices_ = np.append(self.sample_indices_, np.full(new.shape[0], -1))
        new = new if is_sparse(X) else decoded(new.toarray(), self._reader, X)
        y = appended(given.y, targets.restore(np.vstack(label_rows)))
        return given.resampled(appended(X, new), y, self.sample_indices_)
