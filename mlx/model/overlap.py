"""Telling whether other rows overlap the training rows, even if the model holds none of those."""

import hashlib
import math

import numpy as np
from scipy.special import bdtrc

from mlx._learn.base.arrays import Array, is_sparse
from mlx._learn.base.digests import as_numbers, row_digests, scrambled
from mlx.datasets import Dataset
from mlx.model.privacy import named_codes

# This share of all conceivable rows passes a coarse filter, so passing it says little of one row.
_PASSING_SHARE = 0.25
# How often rows that are all new may be taken to overlap the training rows.
_FALSE_ALARMS = 1e-3
# A text of so many characters stands for its row, whatever the other cells hold.
_LONG_TEXT = 60


def _text_digest(text: str) -> int:
    digest = hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest()
    return int.from_bytes(digest, "little")


def _digests(rows: Dataset, like: Dataset) -> Array:
    """64 bits for each row. Saved models depend on how they are made."""
    X = rows.X if is_sparse(rows.X) else named_codes(rows.X, like.features)
    digests = row_digests(as_numbers(X))
    if rows.text:
        cells = zip(*(rows.aside[column] for column in like.text), strict=True)
        texts = [" ".join(" ".join(row).casefold().split()) for row in cells]
        digests[np.array([len(text) >= _LONG_TEXT for text in texts], bool)] = 0
        digests += np.fromiter(map(_text_digest, texts), np.uint64, len(texts))
    return scrambled(digests)


def _chance_of_equal(digests: Array, copies: Array | None) -> float:
    """The chance that a new row equals a training row: the share of those that do, copies apart."""
    if copies is not None:
        digests = digests[np.unique(copies, return_index=True)[1]]
    counts = np.unique(digests, return_counts=True)[1]
    return float(counts[counts > 1].sum() / len(digests))


class RowFilter:
    """Every training row passes it, and so does a quarter of all other rows, picked at random.

    It is a Bloom filter with one hash, of about 3.5 bits a row.
    """

    def __init__(self, training: Dataset) -> None:
        digests = _digests(training, training)
        self._chance_of_equal = _chance_of_equal(digests, training.splitter.copies)
        self._remember(np.unique(digests))

    def _remember(self, digests: Array) -> None:
        self._bits = np.zeros(math.ceil(len(digests) / -math.log1p(-_PASSING_SHARE)), bool)
        self._bits[digests % np.uint64(len(self._bits))] = True

    def _passes(self, digests: Array) -> Array:
        return self._bits[digests % np.uint64(len(self._bits))]

    def _share_passing(self) -> float:
        """Of the rows that equal no training row."""
        return float(self._bits.mean())

    def overlap(self, rows: Dataset, like: Dataset) -> tuple[float, Array]:
        """About what share of the rows are training rows, and a mask that covers all of those.

        Both are zero unless more rows pass than chance explains.
        """
        digests = _digests(rows, like)
        passes = self._passes(digests)
        by_chance = 1 - (1 - self._share_passing()) * (1 - self._chance_of_equal)
        # Equal rows pass or fail together, so they are one trial.
        trials = passes[np.unique(digests, return_index=True)[1]]
        if not trials.any() or bdtrc(trials.sum() - 1, len(trials), by_chance) > _FALSE_ALARMS:
            return 0.0, np.zeros(len(rows), bool)
        return float((trials.mean() - by_chance) / (1 - by_chance)), passes


class ExactRowFilter(RowFilter):
    """For a model that holds its rows anyway: only rows that equal one of them pass."""

    def _remember(self, digests: Array) -> None:
        self._digests = digests

    def _passes(self, digests: Array) -> Array:
        return np.isin(digests, self._digests, kind="sort")

    def _share_passing(self) -> float:
        return 0.0
