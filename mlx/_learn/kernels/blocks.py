"""The parts of a kernel matrix that a solver asks for: stored, or computed when needed."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Protocol, Self

import numpy as np

from mlx._learn.base.arrays import Array
from mlx._learn.kernels.geometry import Points
from mlx._runtime.compiled import compiled
from mlx._runtime.threads import map_blocks, row_blocks

# So many rows' factors stay in the processor's cache.
_TILE_ROWS = 512
_ATTRIBUTES_A_PASS = 8


class KernelBlocks(Protocol):
    """The kernel matrix K of some training rows."""

    def __len__(self) -> int:
        """The number of rows."""

    def take(self, rows: Array) -> Self:
        """That of some of these rows."""

    def among(self, rows: Array) -> Array:
        """``K[rows][:, rows]``, in single precision as in libsvm."""

    def weighted_sum(self, rows: Array, weights: Array) -> Array:
        """``weights @ K[rows]``."""


@dataclass(frozen=True)
class StoredBlocks:
    """From a Gram matrix in memory."""

    gram: Array

    def __len__(self) -> int:
        return len(self.gram)

    def take(self, rows: Array) -> Self:
        return type(self)(self.among(rows))

    def among(self, rows: Array) -> Array:
        return _gather(self.gram, rows)

    def weighted_sum(self, rows: Array, weights: Array) -> Array:
        return _sum_rows(self.gram, rows, weights)


@dataclass(frozen=True)
class PointBlocks:
    """From matrix products. ``kernel`` turns the points' measures into its values."""

    points: Points
    kernel: Callable[[Array], Array]

    def __len__(self) -> int:
        return len(self.points)

    def take(self, rows: Array) -> Self:
        return replace(self, points=self.points.take(rows))

    def among(self, rows: Array) -> Array:
        points = self.points.take(rows)
        gram = np.empty((len(rows), len(rows)), np.float32)
        for block in row_blocks(*gram.shape):
            gram[block] = self.kernel(points.take(block).against(points))
        return gram

    def weighted_sum(self, rows: Array, weights: Array) -> Array:
        points = self.points.take(rows)

        def sum_for(block: slice) -> Array:
            return self.kernel(self.points.take(block).against(points)) @ weights

        blocks = list(row_blocks(len(self.points), len(rows), cells=2**18))
        return np.concatenate(list(map_blocks(sum_for, blocks)))


@dataclass(frozen=True)
class CodeBlocks:
    """The RBF kernel of nominal attributes, as a product that needs no embedding.

    Each attribute in which two rows differ multiplies their kernel value by its factor.

    Attributes
    ----------
    categories : ndarray of shape (rows, attributes)
        Positions in one list of all attributes' categories.
    factors : ndarray of shape (categories,)
        That of each category's attribute.
    """

    categories: Array
    factors: Array

    @classmethod
    def from_codes(cls, codes: Array, factors: Array) -> Self:
        """For (rows, attributes) codes, in which NaN is a category, and a factor an attribute."""
        # Constant attributes fill up the last pass.
        spare = (0, -codes.shape[1] % _ATTRIBUTES_A_PASS)
        factors = np.pad(np.broadcast_to(factors, codes.shape[1]), spare)
        codes = np.pad(codes, ((0, 0), spare))
        own = np.column_stack([np.unique(column, return_inverse=True)[1] for column in codes.T])
        sizes = own.max(axis=0) + 1
        categories = own + (sizes.cumsum() - sizes)
        return cls(categories.astype(np.uint32), np.repeat(factors, sizes).astype(np.float32))

    def __len__(self) -> int:
        return len(self.categories)

    def take(self, rows: Array) -> Self:
        return replace(self, categories=self.categories[rows])

    def among(self, rows: Array) -> Array:
        gram = np.empty((len(rows), len(rows)), np.float32)
        _fill_from_codes(self.categories[rows], self.factors, gram)
        return gram

    def weighted_sum(self, rows: Array, weights: Array) -> Array:
        return _sum_from_codes(self.categories, self.factors, self.categories[rows], weights)


@compiled
def _gather(gram: Array, rows: Array) -> Array:
    block = np.empty((len(rows), len(rows)), np.float32)
    for first in range(len(rows)):
        source = gram[rows[first]]
        for second in range(len(rows)):
            block[first, second] = source[np.uintp(rows[second])]
    return block


@compiled
def _sum_rows(gram: Array, rows: Array, weights: Array) -> Array:
    total = np.zeros(len(gram))
    for position in range(len(rows)):
        source, weight = gram[rows[position]], weights[position]
        for column in range(len(total)):
            total[column] += weight * source[column]
    return total


@compiled
def _factor_table(categories: Array, factors: Array) -> Array:
    """(categories, rows): 1 where the row has the category, and else its attribute's factor."""
    table = np.empty((len(factors), len(categories)), np.float32)
    for category in range(len(factors)):
        table[category] = factors[category]
    for row in range(len(categories)):
        for category in categories[row]:
            table[category, row] = 1
    return table


@compiled
def _multiply(table: Array, own: Array, values: Array) -> None:
    """Fill ``values`` with the kernel between a row of these categories and the table's rows."""
    values[:] = 1
    for first in range(0, len(own), _ATTRIBUTES_A_PASS):
        # Named, so that the loop below is vectorised.
        a, b, c, d, e, f, g, h = own[first : first + _ATTRIBUTES_A_PASS]
        for row in range(len(values)):
            left = table[a, row] * table[b, row] * (table[c, row] * table[d, row])
            right = table[e, row] * table[f, row] * (table[g, row] * table[h, row])
            values[row] *= left * right


@compiled
def _fill_from_codes(categories: Array, factors: Array, gram: Array) -> None:
    for start in range(0, len(categories), _TILE_ROWS):
        table = _factor_table(categories[start : start + _TILE_ROWS], factors)
        for row in range(len(categories)):
            _multiply(table, categories[row], gram[row][start : start + _TILE_ROWS])


@compiled
def _sum_from_codes(categories: Array, factors: Array, chosen: Array, weights: Array) -> Array:
    total = np.zeros(len(categories))
    for start in range(0, len(total), _TILE_ROWS):
        table = _factor_table(categories[start : start + _TILE_ROWS], factors)
        part = total[start : start + _TILE_ROWS]
        values = np.empty(len(part), np.float32)
        for position in range(len(weights)):
            _multiply(table, chosen[position], values)
            weight = weights[position]
            for row in range(len(part)):
                part[row] += weight * values[row]
    return total
