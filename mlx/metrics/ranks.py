"""Where the true cells stand in the order of the scores, along rows or along labels."""

from typing import NamedTuple

import numpy as np

from mlx._learn.base.arrays import Array
from mlx._runtime.threads import row_blocks


class Ranks(NamedTuple):
    """An entry for each true cell, by line and then from the top score down.

    ``rank`` counts the line's cells that score at least as high, and ``hits`` the true ones among
    them. ``tied`` counts the false cells that score just the same.
    """

    line: Array
    rank: Array
    hits: Array
    tied: Array

    def total(self, values: Array, n_lines: int) -> Array:
        """Each line's sum of a value that its true cells have."""
        return np.bincount(self.line, values, n_lines)


def rank_true_cells(truth: Array, scores: Array, *, break_ties: bool = False) -> Ranks:
    """Rank within each line (row) of the matrices. ``break_ties`` puts the earlier cell first."""
    width, blocks = truth.shape[1], []
    for lines in row_blocks(len(truth), width):
        negated = np.negative(scores[lines], order="C")
        order = negated.argsort(axis=1, kind="stable" if break_ties else None)
        order = (order + np.arange(0, order.size, width)[:, None]).ravel()
        cells, ordered = np.flatnonzero(truth[lines].ravel()[order]), negated.ravel()[order]

        starts_tie = np.ones(len(order) + 1, dtype=bool)
        if not break_ties:
            starts_tie[1:-1] = ordered[1:] != ordered[:-1]
            starts_tie[::width] = True
        bounds = np.flatnonzero(starts_tie)
        tie = bounds.searchsorted(cells, side="right")
        first, end, line = bounds[tie - 1], bounds[tie], cells // width
        to_line, to_first, to_end = (cells.searchsorted(at) for at in (line * width, first, end))
        tied = (end - first) - (to_end - to_first)
        blocks.append((line + lines.start, end - line * width, to_end - to_line, tied))
    return Ranks(*map(np.concatenate, zip(*blocks, strict=True)))
