"""Rows drawn at random for a person to check, and what they say about all rows.

The rows of a data file have one fixed random order, and the sample is the start of it. So a later
round extends the same sample, and it stays a fair one whichever suspects were checked meanwhile.
"""

import hashlib
from typing import NamedTuple

import numpy as np

from mlx._learn.base.arrays import Array

CONFIDENCE = 0.95
# For each checked row. Beyond this, a person may have marked only the wrong ones.
_MOST_SKIPPED = 0.1


class Sample(NamedTuple):
    """The first ``size`` rows of a random ``order``."""

    order: Array
    size: int = 0

    @classmethod
    def of(cls, key: bytes, n_rows: int, size: int = 0) -> "Sample":
        """The sample that ``key`` decides.

        Suspects files rely on the order, so it comes from a hash: NumPy's generators may change.
        """
        lots = np.frombuffer(hashlib.shake_256(key).digest(8 * n_rows), dtype=">u8")
        return cls(np.argsort(lots, kind="stable"), size)

    @property
    def rows(self) -> Array:
        return self.order[: self.size]

    def extended(self, n_more: int, checked: Array) -> "Sample":
        """With up to ``n_more`` further rows that are not ``checked`` yet.

        A checked row that the order meets on the way is drawn too. To pass over it would leave
        the worst suspects out of the sample.
        """
        unchecked = np.flatnonzero(~checked[self.order[self.size :]])[:n_more]
        if not len(unchecked):
            return self
        return self._replace(size=self.size + int(unchecked[-1]) + 1)

    def reached(self, as_drawn: Array, checked: Array) -> "Drawn":
        """The part that a person has got to. The masks have an entry for each row.

        It ends at the last row that was checked ``as_drawn``, since the only checked rows beyond
        that one are suspects.
        """
        last = np.flatnonzero(as_drawn[self.rows]).max(initial=-1)
        rows = self.rows[: last + 1]
        return Drawn(rows[checked[rows]], int((~checked[rows]).sum()))


class Share(NamedTuple):
    """A share of all rows, and its interval. Many skipped rows leave no ``estimate``."""

    estimate: float | None
    low: float
    high: float


class Drawn(NamedTuple):
    """The drawn rows that are checked, and how many a person skipped between them."""

    rows: Array
    n_skipped: int

    @property
    def is_fair(self) -> bool:
        """Whether they can stand for all rows."""
        return len(self.rows) > 0 and self.n_skipped <= _MOST_SKIPPED * len(self.rows)

    def share(self, wrong: Array, weights: Array | None = None) -> Share:
        """The share of all rows that are ``wrong``, with Clopper and Pearson's exact interval.

        A skipped row may be either, so it counts as right at one end and as wrong at the other.
        With ``weights``, from 0 to 1 for each row, a row counts only by that much.
        """
        from scipy.special import betaincinv

        counts = np.ones(len(self.rows)) if weights is None else weights[self.rows]
        n_wrong = float(counts[wrong[self.rows]].sum())
        n_right = float(counts[~wrong[self.rows]].sum())

        def at_least(count: float, others: float) -> float:
            if not count:
                return 0.0
            return float(betaincinv(count, others + self.n_skipped + 1, (1 - CONFIDENCE) / 2))

        estimate = n_wrong / (n_wrong + n_right) if self.is_fair and counts.any() else None
        return Share(estimate, at_least(n_wrong, n_right), 1 - at_least(n_right, n_wrong))
