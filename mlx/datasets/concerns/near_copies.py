"""Rows that are nearly the same and yet have other labels, of which one is probably wrong.

Random keys bring similar rows side by side, so the search takes about linear time. It may miss
a pair, but each pair that it gives has been measured.
"""

import re
from collections.abc import Callable, Iterator

import numpy as np

from mlx._learn.base.arrays import Array, Matrix, dense, is_sparse
from mlx._learn.base.copies import joined_groups, sets_of_copies
from mlx._learn.base.digests import scrambled
from mlx._learn.base.targets import label_sets
from mlx.datasets.concerns.copies import marked_copies
from mlx.datasets.concerns.finding import Finding, Subject, counted
from mlx.datasets.dataset import Dataset

_ROUNDS = 8
_LEAST_SHARED, _FEWEST_TERMS = 0.8, 4  # of two rows' words
_HASHES, _PLANES = 3, 30  # in a key
_NEARER = 0.1  # than a row's nearest neighbour usually is
_PROBES = 100
_WORD = re.compile(r"[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]|[^\s.,;:!?\"'()…“”‘’。，！？]+")

Keys = Callable[[np.random.Generator], Array]
AreNear = Callable[[Array, Array], Array]


def with_other_labels(subject: Subject) -> Iterator[Finding]:
    """The sets of copies and near copies within which the labels differ."""
    data = subject.data
    groups = _near_groups(data)
    sets = label_sets(data.label_matrix)
    row_sets = [
        subject.in_source(rows)
        for of_one_size in sets_of_copies(groups)
        for rows in of_one_size[np.ptp(sets[of_one_size], axis=1) > 0]
    ]
    if row_sets:
        yield Finding(
            f"{counted(len(row_sets), 'set of rows is', 'sets of rows are')} the same or nearly "
            "so, but with different labels.",
            row_sets=sorted(row_sets, key=lambda rows: rows[0]),
        )


def _near_groups(data: Dataset) -> Array:
    """For each row, a number that it shares with its copies and near copies."""
    if data.text or is_sparse(data.X):
        keys, are_near = _by_terms(_words(data) if data.text else data.X)
    else:
        keys, are_near = _by_distance(_points(data))
    copies = marked_copies(data).splitter.copies
    groupings = [] if copies is None else [copies]
    rng = np.random.default_rng(0)
    for _ in range(_ROUNDS):
        key = keys(rng)
        order = np.argsort(key, kind="stable")
        is_joined = key[order[1:]] == key[order[:-1]]
        is_joined[is_joined] = are_near(order[1:][is_joined], order[:-1][is_joined])
        groups = np.empty(len(data), dtype=int)
        groups[order] = np.cumsum(np.r_[False, ~is_joined])
        groupings.append(groups)
    return joined_groups(*groupings)


def _words(data: Dataset) -> Matrix:
    """Which words each row has in its texts."""
    from scipy import sparse

    numbers: dict[str, int] = {}
    indices: list[int] = []
    starts = [0]
    for texts in zip(*(data.aside[name] for name in data.text), strict=True):
        words = dict.fromkeys(_WORD.findall(" ".join(texts).casefold()))
        indices += [numbers.setdefault(word, len(numbers)) for word in words]
        starts.append(len(indices))
    return sparse.csr_array((np.ones(len(indices)), indices, starts), (len(data), len(numbers) + 1))


def _by_terms(matrix: Matrix) -> tuple[Keys, AreNear]:
    """Rows are near if they share most of their terms. The keys are Broder's MinHash."""
    terms = (matrix != 0).astype(np.int32)
    sizes = np.diff(terms.indptr)
    filled = np.flatnonzero(sizes)

    def keys(rng: np.random.Generator) -> Array:
        key = np.zeros(len(sizes), np.uint64)
        for _ in range(_HASHES):
            ranks = rng.integers(2**62, size=terms.shape[1], dtype=np.uint64)
            key[filled] += scrambled(
                np.minimum.reduceat(ranks[terms.indices], terms.indptr[filled])
            )
        return key

    def are_near(left: Array, right: Array) -> Array:
        shared = terms[left].multiply(terms[right]).sum(axis=1)
        either = sizes[left] + sizes[right] - shared
        return (shared >= _FEWEST_TERMS) & (shared >= _LEAST_SHARED * either)

    return keys, are_near


def _points(data: Dataset) -> Array:
    """Each feature centred and with unit spread. Two categories differ as two numbers do."""
    X = dense(data.X).astype(np.float32)
    rng = np.random.default_rng(0)
    for index in np.flatnonzero(data.nominal):
        codes = np.unique(X[:, index], return_inverse=True)[1]
        X[:, index] = rng.permutation(codes.max() + 1)[codes]
    is_known = ~np.isnan(X)
    means = np.nansum(X, axis=0) / is_known.sum(axis=0).clip(min=1)
    X = np.where(is_known, X - means.astype(np.float32), 0)
    return X / np.where(X.std(axis=0) > 0, X.std(axis=0), 1)


def _by_distance(points: Array) -> tuple[Keys, AreNear]:
    """Rows are near if far nearer than neighbours usually are. The keys are Charikar's SimHash."""
    probes = points[:: 1 + len(points) // _PROBES]
    distances = (np.linalg.norm(points - probe, axis=1) for probe in probes)
    # The third nearest, since every row may have a near copy. The nearest is the row itself.
    rank = min(3, len(points) - 1)
    usual = np.median([np.partition(row, rank)[rank] for row in distances])

    def keys(rng: np.random.Generator) -> Array:
        sides = points @ rng.normal(size=(points.shape[1], _PLANES)).astype(np.float32) > 0
        return sides @ 2 ** np.arange(_PLANES)

    def are_near(left: Array, right: Array) -> Array:
        distance = np.linalg.norm(points[left] - points[right], axis=1)
        # Whether equal rows are copies, or equal by chance, is decided elsewhere.
        return (distance > 0) & (distance < _NEARER * usual)

    return keys, are_near
