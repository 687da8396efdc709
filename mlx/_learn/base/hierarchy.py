"""Labels that lie under other labels, in a tree or an acyclic graph."""

from collections.abc import Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import chain
from typing import TypeAlias

import numpy as np

from mlx._learn.base.arrays import Matrix, is_sparse
from mlx.errors import MlxError, suggestion

# The labels right above each label, by name.
Parents: TypeAlias = Mapping[str, tuple[str, ...]]


def from_the_top(parents: Parents) -> list[str]:
    """Every label, each after all of its ancestors."""
    try:
        return list(TopologicalSorter(parents).static_order())
    except CycleError as error:
        cycle = " > ".join(map(repr, error.args[1]))
        raise MlxError(f"the hierarchy has a cycle: {cycle}. Remove one of these links.") from None


class Hierarchy:
    """``parents``, for matrices whose columns are ``labels``."""

    def __init__(self, labels: Sequence[str], parents: Parents) -> None:
        for label, above in parents.items():
            if isinstance(above, str):
                raise MlxError(f"the parents of {label!r} must be a list, such as [{above!r}].")
        column = {label: place for place, label in enumerate(labels)}
        order = from_the_top(parents)
        for label in order:
            if label not in column:
                hint = suggestion(str(label), map(str, labels))
                raise MlxError(f"the hierarchy names {label!r}, which is no label.{hint}")
        # (child, parent). A label's links to its children come before those to its parents.
        self.links = [
            (column[child], column[parent])
            for child in reversed(order)
            for parent in parents.get(child, ())
        ]

    def lifted(self, values: Matrix) -> Matrix:
        """A (rows, labels) matrix in which each label has the highest value at or under it.

        Label sets so gain their ancestors, and no score stays above an ancestor's. A sparse matrix
        must hold no negative value.

        >>> tree = Hierarchy(["animal", "cat", "plant"], {"cat": ("animal",)})
        >>> tree.lifted(np.array([[0.2, 0.6, 0.1]])).tolist()
        [[0.6, 0.6, 0.1]]
        """
        if is_sparse(values):
            return self._lifted_cells(values.tocoo())
        by_label = values.T.copy()
        for child, parent in self.links:
            np.maximum(by_label[parent], by_label[child], out=by_label[parent])
        return np.ascontiguousarray(by_label.T)

    def _lifted_cells(self, cells: Matrix) -> Matrix:
        from scipy import sparse

        lineage = [{label} for label in range(cells.shape[1])]
        for child, parent in reversed(self.links):
            lineage[child] |= lineage[parent]
        # Each cell is copied to its ancestors, and of the copies in one place the highest stays.
        highest_first = np.argsort(cells.data, kind="stable")[::-1]
        lineages = [lineage[label] for label in cells.col[highest_first].tolist()]
        source = np.repeat(highest_first, list(map(len, lineages)))
        rows, labels = cells.row[source], np.fromiter(chain.from_iterable(lineages), int)
        _, kept = np.unique(np.ravel_multi_index((rows, labels), cells.shape), return_index=True)
        return sparse.csr_array((cells.data[source[kept]], (rows[kept], labels[kept])), cells.shape)
