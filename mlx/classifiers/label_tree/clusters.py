"""The shape of a tree: labels that have like rows share a branch."""

import math
from itertools import pairwise

import numpy as np

from mlx._learn.base.arrays import Array, Matrix
from mlx._runtime.threads import map_blocks

_ROUNDS = 4
# A node above the leaves has at most 2 to this power children.
_MOST_HALVINGS = 8


def _halve(vectors: Matrix, rng: np.random.Generator) -> Array:
    """An order of the vectors whose two halves are the clusters of balanced spherical 2-means."""
    n_vectors, by_column = vectors.shape[0], vectors.T
    sides = np.zeros(n_vectors, np.float32)
    sides[rng.choice(n_vectors, 2, replace=False)] = 1, -1
    total = by_column @ np.ones(n_vectors, np.float32)
    order = np.argsort(vectors @ (by_column @ sides), kind="stable")
    for _ in range(_ROUNDS):
        sides[order] = np.arange(n_vectors) >= n_vectors // 2
        upper = by_column @ sides
        upper, lower = (part / (np.linalg.norm(part) or 1) for part in (upper, total - upper))
        order = np.argsort(vectors @ (upper - lower), kind="stable")
    return order


def cluster_labels(vectors: Matrix, leaf_size: int, seed: int) -> tuple[Array, list[Array]]:
    """An order of the labels, and for each level the bounds in it of that level's nodes.

    The first level is the root. The last has a node for each label.
    """
    n_labels = vectors.shape[0]
    n_halvings = max(math.ceil(math.log2(n_labels / leaf_size)), 0)
    order, bounds = np.arange(n_labels), [np.array([0, n_labels])]

    def divide(span: tuple[int, int]) -> Array:
        labels = order[slice(*span)]
        return labels[_halve(vectors[labels], np.random.default_rng([seed, *span]))]

    for _ in range(n_halvings):
        edges = bounds[-1]
        order = np.concatenate(list(map_blocks(divide, list(pairwise(edges)))))
        bounds.append(np.union1d(edges, (edges[:-1] + edges[1:]) // 2))
    depths = np.linspace(0, n_halvings, math.ceil(n_halvings / _MOST_HALVINGS) + 1)
    return order, [*(bounds[round(depth)] for depth in depths), np.arange(n_labels + 1)]
