"""The forms in which auto and label-tree see the features."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Self

import numpy as np
from scipy import sparse

from mlx._learn.base.arrays import Array, Matrix, dense, is_sparse, parts, unit_rows
from mlx._learn.base.many_labels import as_sparse
from mlx._learn.base.parameters import UNSET, Rule
from mlx._learn.preprocessing.matrix import FeatureMatrix
from mlx._learn.preprocessing.scaling import Scaler
from mlx._learn.preprocessing.space import Space
from mlx.errors import MlxError

# A table with this many columns, of which at most this share is filled, is a bag of terms.
_BAG_COLUMNS, _BAG_DENSITY = 100, 0.2
# In standard deviations.
_RANGE = (-5, 5)
# A feature group that is this full, in a sample of the rows, is an embedding.
_EMBEDDING_DENSITY, _SAMPLED_ROWS = 0.9, 1000
# It takes this many numeric columns to weigh as much as a text.
_NUMBERS_A_TEXT = 20
_QUANTILES = np.linspace(0, 1, 51)


def _are_spans(groups: object) -> bool:
    return isinstance(groups, Mapping) and all(
        np.shape(span) == (2,)
        and all(isinstance(end, Integral) for end in span)
        and 0 <= span[0] < span[1]
        for span in groups.values()
    )


FEATURE_GROUPS = Rule("a mapping from names to (start, stop)", _are_spans) | UNSET


def _side_by_side(blocks: Sequence[Matrix], n_rows: int) -> Matrix:
    blocks = [block for block in blocks if block.shape[1]]
    if len(blocks) == 1:
        return blocks[0]
    if any(map(is_sparse, blocks)):
        return sparse.hstack([sparse.csr_array(block) for block in blocks], "csr")
    return np.hstack([np.empty((n_rows, 0)), *blocks])


@dataclass(frozen=True)
class Views:
    """Some rows. Each block may have no columns, and its rows have a length of about 1.

    Attributes
    ----------
    table : FeatureMatrix
        The columns outside the feature groups, as they were given.
    numbers, ranks : ndarray
        The table's dense columns, standardised, and as quantiles. Categories are one-hot.
    terms : CSR array
        Words, n-grams and other sparse columns, weighted by their rarity.
    embedding : ndarray
    """

    table: FeatureMatrix
    numbers: Array
    ranks: Array
    terms: Matrix
    embedding: Array

    def __len__(self) -> int:
        return len(self.numbers)

    @cached_property
    def all(self) -> Matrix:
        """The terms, then the numbers and the embedding."""
        return _side_by_side([self.terms, self.numbers, self.embedding], len(self))

    def take(self, rows: Array) -> Self:
        """The rows at these indices."""
        blocks = (self.numbers, self.ranks, self.terms, self.embedding)
        return type(self)(self.table.take(rows), *(block[rows] for block in blocks))


def _joined_spans(spans: Sequence[tuple[int, int]]) -> list[tuple[int, int]]:
    """The same columns in as few spans as their order allows, since each slice takes a copy."""
    joined: list[tuple[int, int]] = []
    for start, stop in spans:
        if joined and joined[-1][1] == start:
            joined[-1] = (joined[-1][0], stop)
        else:
            joined.append((start, stop))
    return joined


def _filled_share(points: Matrix) -> Array:
    return np.asarray((points != 0).mean(axis=0)).ravel()


def _spread(points: Array) -> float:
    """The root mean squared distance from the centre, or 1 if that is 0."""
    return float(np.sqrt(points.var(axis=0).sum())) or 1.0


class _NumberScaler:
    """Standardises dense columns, and ranks them. Columns of 0 and 1 keep their scale."""

    def __init__(self, points: Array) -> None:
        self._graded = np.flatnonzero(((points != 0) & (points != 1)).any(axis=0))
        graded = points[:, self._graded]
        self._scaler = Scaler(graded, "standard", any_origin=False)
        self._quantiles = np.quantile(graded, _QUANTILES, axis=0).T
        self._centres, self._spreads = [0.0, 0.0], [1.0, 1.0]
        forms = self.transform(points)
        self._centres = [form.mean(axis=0) for form in forms]
        self._spreads = [_spread(form) for form in forms]

    def transform(self, points: Array) -> list[Array]:
        numbers, ranks = points.clip(*_RANGE), points.clip(*_RANGE)
        numbers[:, self._graded] = self._scaler.transform(points[:, self._graded]).clip(*_RANGE)
        for column, quantiles in zip(self._graded, self._quantiles, strict=True):
            values, tie = np.unique(quantiles, return_inverse=True)
            shares = np.bincount(tie, _QUANTILES) / np.bincount(tie)
            # Evenly spread shares then have a variance of 1, like the standardised columns.
            ranks[:, column] = np.interp(points[:, column], values, shares) * 12**0.5
        forms = zip((numbers, ranks), self._centres, self._spreads, strict=True)
        return [(form - centre) / spread for form, centre, spread in forms]


class _TableEncoder:
    """Divides one-hot rows into dense numbers and, if most cells are zero, a bag of terms."""

    def __init__(self, table: FeatureMatrix) -> None:
        self._space = Space(table, "none", "one-hot", None, any_origin=True)
        points = self._space.transform(table)
        # Where "no" has the code 1, the zeros are what is rare.
        share = _filled_share(points)
        self._flipped = np.flatnonzero((share > 0.5) & (_filled_share(points == 1) == share))
        share[self._flipped] = 1 - share[self._flipped]
        is_bag = len(share) >= _BAG_COLUMNS and share.mean() <= _BAG_DENSITY
        self._is_term = is_bag & (share <= 0.5)
        numbers, terms = self._divide(points)
        self._numbers = _NumberScaler(numbers)
        # Fractions have been weighted already.
        cells = parts(terms)[0]
        holds_counts = (cells == np.rint(cells)).all()
        rarity = 1 + np.log((1 + len(table)) / (1 + len(table) * share[self._is_term]))
        self._idf = rarity if holds_counts else np.ones(len(rarity))

    def _divide(self, points: Matrix) -> tuple[Array, Matrix]:
        if not (is_sparse(points) and self._is_term.any()):
            points = dense(points).copy()
            points[:, self._flipped] = 1 - points[:, self._flipped]
        elif len(self._flipped):
            flipped = dense(points[:, self._flipped])
            to_columns = sparse.eye_array(points.shape[1], format="csr")[self._flipped]
            points = points + sparse.csr_array(1 - 2 * flipped) @ to_columns
        return dense(points[:, ~self._is_term]), points[:, self._is_term]

    def transform(self, table: FeatureMatrix) -> tuple[Array, Array, Matrix]:
        numbers, terms = self._divide(self._space.transform(table))
        standardized, ranks = self._numbers.transform(numbers)
        if not terms.shape[1]:
            return standardized, ranks, terms
        terms = sparse.csr_array(terms)
        terms.eliminate_zeros()
        size = np.abs(terms.data)
        damped = np.minimum(size, 1) + np.log(np.maximum(size, 1))
        terms.data = np.sign(terms.data) * damped * self._idf[terms.indices]
        return standardized, ranks, unit_rows(terms)


class ViewMaker:
    """Learns from training rows how to turn any rows into ``Views``.

    ``groups`` are spans of columns that are weighted already: a sparse one holds terms, and a
    dense one an embedding.
    """

    def __init__(self, table: FeatureMatrix, groups: Mapping[str, Sequence[int]]) -> None:
        for name, (_, stop) in groups.items():
            if stop > len(table.nominal):
                raise MlxError(
                    f"feature_groups: {name!r} ends at {stop}, past the last column of X."
                )
        self._term_spans: list[tuple[int, int]] = []
        self._embedding_spans: list[tuple[int, int]] = []
        in_table = np.ones(len(table.nominal), bool)
        sample = table.values[:: math.ceil(len(table) / _SAMPLED_ROWS)]
        for start, stop in groups.values():
            in_table[start:stop] = False
            is_dense = _filled_share(sample[:, start:stop]).mean() > _EMBEDDING_DENSITY
            (self._embedding_spans if is_dense else self._term_spans).append((start, stop))
        self._columns = np.flatnonzero(in_table)
        self._table = _TableEncoder(self._own_columns(table)) if in_table.any() else None
        embedding = self._embedding(table)
        self._centre, self._spread = embedding.mean(axis=0), _spread(embedding)

    def _own_columns(self, table: FeatureMatrix) -> FeatureMatrix:
        if len(self._columns) == len(table.nominal):
            return table
        return FeatureMatrix(table.values[:, self._columns], table.nominal[self._columns])

    def _embedding(self, table: FeatureMatrix) -> Array:
        spans = [dense(table.values[:, start:stop]) for start, stop in self._embedding_spans]
        return np.nan_to_num(np.hstack(spans)) if spans else np.empty((len(table), 0))

    def transform(self, table: FeatureMatrix) -> Views:
        """The views of these rows."""
        own, n_rows = self._own_columns(table), len(table)
        numbers = ranks = bag = np.empty((n_rows, 0))
        if self._table is not None:
            numbers, ranks, bag = self._table.transform(own)
        blocks = [table.values[:, start:stop] for start, stop in _joined_spans(self._term_spans)]
        n_kinds = len(self._term_spans) + bool(bag.shape[1])
        if n_kinds or self._embedding_spans:
            weight = min(1, numbers.shape[1] / _NUMBERS_A_TEXT) ** 0.5
            numbers, ranks = weight * numbers, weight * ranks
        terms = as_sparse(_side_by_side([*blocks, bag], n_rows))
        terms.data = np.where(np.isnan(terms.data), 0, terms.data * (1 / max(n_kinds, 1) ** 0.5))
        return Views(
            own, numbers, ranks, terms, (self._embedding(table) - self._centre) / self._spread
        )
