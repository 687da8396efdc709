"""What the other rows say about a few cells of each row, where the labels are too many for all.

Each predictor works through *keys*: a row's nearest rows, its rare features, and its other labels.
A key has a share for each label, which is that label's among the other rows that have the key.
"""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from scipy import sparse

from mlx._learn.base.arrays import Array, Matrix
from mlx._learn.validation.evidence.predictors import Evidence
from mlx._learn.validation.out_of_sample import out_of_sample
from mlx._runtime.compiled import compiled

NEIGHBORS, FEATURES, OTHER_LABELS = range(3)
_N_KINDS = 3
_BEST = 10
# A feature that more of the rows have says little about any one of thousands of labels.
_RARE_FEATURE, _ALWAYS_RARE = 0.02, 100
# Rows without the label that each key is given, so that a chance meeting counts little.
_PRIOR_ROWS = 2


@dataclass(frozen=True)
class ListedCells:
    """Some cells of a label matrix. Each field has an entry for each cell.

    Attributes
    ----------
    is_best
        Whether the label is among the row's best-scoring ones, be it given or not.
    shares : ndarray of shape (cells, kinds of keys, 2)
        The weighted mean and the highest of the label's shares under the row's keys.
    """

    rows: Array
    labels: Array
    is_best: Array
    shares: Array

    def take(self, rows: Array) -> Self:
        """The cells of these rows."""
        chosen = np.isin(self.rows, rows)
        return type(self)(*(getattr(self, part.name)[chosen] for part in fields(self)))


def listed_cells(evidence: Evidence, values: Matrix, labels: Matrix, asked: Matrix) -> ListedCells:
    """The ``asked`` cells and each row's best, for these features and CSR ``labels``."""
    n_rows, n_labels = labels.shape
    labels = labels.astype(np.float32)
    neighbors = _neighbor_weights(evidence.neighbors)
    words = _rare_features(values)
    keys = sparse.hstack([neighbors, _as_weights(words), _as_weights(labels)], "csr", np.float32)
    kinds = np.repeat(np.arange(_N_KINDS), [n_rows, words.shape[1], n_labels])
    present = sparse.hstack([words != 0, labels], "csr", np.float32)

    def cells_of(train: Array, test: Array, own: int = 0) -> ListedCells:
        """``own`` is 1 if the test rows are among the training rows, and must be taken out."""
        counts = sparse.vstack([labels, present[train].T @ labels[train]], "csr")
        totals = np.r_[np.ones(n_rows), present[train].sum(axis=0) + _PRIOR_ROWS - own]
        matrices = (_arrays(matrix) for matrix in (keys, counts, labels, asked))
        return ListedCells(*_score(test, *matrices, kinds, totals, own, n_labels))

    everyone = np.arange(n_rows)
    by_fold = out_of_sample(evidence.folds, cells_of, lambda: cells_of(everyone, everyone, own=1))
    parts = [cells for _, cells in by_fold]
    names = (part.name for part in fields(ListedCells))
    return ListedCells(*(np.concatenate([getattr(part, n) for part in parts]) for n in names))


def _neighbor_weights(neighbors: Array) -> Matrix:
    n_rows, k = neighbors.shape
    weights = 1 / (np.arange(k) + 2)
    cells = np.tile(weights / weights.sum(), n_rows), neighbors.ravel(), k * np.arange(n_rows + 1)
    return sparse.csr_array(cells, (n_rows, n_rows))


def _rare_features(values: Matrix) -> Matrix:
    counts = (values != 0).sum(axis=0)
    most = max(_RARE_FEATURE * values.shape[0], _ALWAYS_RARE)
    rare = sparse.csr_array(values[:, np.flatnonzero((counts > 1) & (counts <= most))])
    rare.data = np.nan_to_num(np.square(rare.data))
    return rare


def _as_weights(matrix: Matrix) -> Matrix:
    """Each row as shares of its sum."""
    return sparse.diags_array(1 / np.maximum(matrix.sum(axis=1), 1e-30)) @ matrix


def _arrays(matrix: Matrix) -> tuple[Array, Array, Array]:
    """Those of a CSR matrix, in the one set of types that ``_score`` is compiled for."""
    data = matrix.data.astype(np.float32, copy=False)
    return matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32, copy=False), data


_Arrays = tuple[Array, Array, Array]


@compiled
def _score(
    test: Array,
    keys: _Arrays,
    counts: _Arrays,
    labels: _Arrays,
    asked: _Arrays,
    kinds: Array,
    totals: Array,
    own: int,
    n_labels: int,
) -> tuple[Array, Array, Array, Array]:
    """The fields of the ``ListedCells`` of the rows ``test``."""
    most = len(test) * _BEST + (asked[0][test + 1] - asked[0][test]).sum()
    cell_rows, cell_labels = np.empty(most, np.int32), np.empty(most, np.int32)
    cell_is_best = np.empty(most, np.bool_)
    cell_shares = np.empty((most, _N_KINDS, 2), np.float32)
    shares = np.zeros((n_labels, _N_KINDS, 2), np.float32)
    merit, is_given = np.zeros(n_labels), np.zeros(n_labels, np.float32)
    touched = np.empty(n_labels, np.int32)
    first_label_key, n_cells = len(kinds) - n_labels, 0
    for row in test:
        given = labels[1][labels[0][row] : labels[0][row + 1]]
        is_given[given] = own
        n_touched = 0
        for place in range(keys[0][row], keys[0][row + 1]):
            key, weight = keys[1][place], keys[2][place]
            kind = kinds[key]
            for at in range(counts[0][key], counts[0][key + 1]):
                label = counts[1][at]
                count = counts[2][at] - (0 if kind == NEIGHBORS else is_given[label])
                if count <= 0 or weight <= 0 or key == first_label_key + label:
                    continue
                if merit[label] == 0:
                    touched[n_touched] = label
                    n_touched += 1
                share = count / totals[key]
                merit[label] += weight * share
                shares[label, kind, 0] += weight * share
                shares[label, kind, 1] = max(shares[label, kind, 1], share)
        seen = touched[:n_touched]
        best = _best(seen, merit)
        wanted = asked[1][asked[0][row] : asked[0][row + 1]]
        for number, label in enumerate(np.concatenate((best, wanted))):
            if number < len(best) or label not in best:
                cell_rows[n_cells], cell_labels[n_cells] = row, label
                cell_is_best[n_cells], cell_shares[n_cells] = number < len(best), shares[label]
                n_cells += 1
        for label in seen:
            merit[label], shares[label] = 0, 0
        is_given[given] = 0
    return cell_rows[:n_cells], cell_labels[:n_cells], cell_is_best[:n_cells], cell_shares[:n_cells]


@compiled
def _best(labels: Array, merit: Array) -> Array:
    """The ``_BEST`` labels of the highest merit, in no order."""
    best = labels[:_BEST].copy()
    if len(labels) <= _BEST:
        return best
    worst = merit[best].argmin()
    for label in labels[_BEST:]:
        if merit[label] > merit[best[worst]]:
            best[worst] = label
            worst = merit[best].argmin()
    return best
