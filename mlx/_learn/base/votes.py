"""The answers that several annotators gave about the same rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from mlx._learn.base.arrays import Array
from mlx._runtime.fingerprint import fingerprint


@dataclass(frozen=True, eq=False, repr=False)
class Votes:
    """Answers, in any order. An annotator who gave no answer about a row has no entry.

    Attributes
    ----------
    rows : int ndarray of shape (answers,)
        The row that each answer is about. Every row has at least one.
    annotators : int ndarray of shape (answers,)
        Who gave it, as a position in ``names``.
    labels : boolean ndarray of shape (answers, labels)
        What it marks. An answer about classes marks exactly one.
    names : tuple of str
        The annotators' names, sorted.
    """

    rows: Array
    annotators: Array
    labels: Array
    names: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def content_key(self) -> str:
        """Stands for these answers in a ``fingerprint``."""
        return fingerprint(self.rows, self.annotators, self.labels, self.names)

    @cached_property
    def answers_per_row(self) -> Array:
        return np.bincount(self.rows)

    @cached_property
    def counts(self) -> Array:
        """How many answers mark each cell, of shape (rows, labels)."""
        shape = (len(self.answers_per_row), self.labels.shape[1])
        answers, labels = np.nonzero(self.labels)
        cells = np.ravel_multi_index((self.rows[answers], labels), shape)
        return np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)

    @property
    def shares(self) -> Array:
        """The share of a row's annotators who marked each label."""
        return self.counts / self.answers_per_row[:, None]

    def majority(self, multilabel: bool) -> Array:
        """The vote, as a boolean (rows, labels) matrix. It depends on no other row and no order.

        A tie goes to the annotator whose name sorts first. That favours no class, and neither adds
        tags nor drops them.
        """
        if multilabel:
            first = self.labels[np.lexsort((self.annotators, self.rows))[self._starts]]
            return 2 * self.counts + first > self.answers_per_row[:, None]
        support = self.counts[self.rows, self.labels.argmax(axis=1)]
        best_first = np.lexsort((self.annotators, -support, self.rows))
        return self.labels[best_first[self._starts]]

    def select(self, answers: Array) -> Self:
        """Some of the answers, by mask or position. Every row must keep one."""
        return replace(
            self,
            rows=self.rows[answers],
            annotators=self.annotators[answers],
            labels=self.labels[answers],
        )

    def take(self, rows: Array) -> Self:
        """The answers about these rows, which are numbered anew and may repeat."""
        sizes = self.answers_per_row[rows]
        new_rows = np.repeat(np.arange(len(sizes)), sizes)
        place_in_row = np.arange(len(new_rows)) - (np.cumsum(sizes) - sizes)[new_rows]
        by_row = np.argsort(self.rows, kind="stable")
        answers = by_row[self._starts[rows][new_rows] + place_in_row]
        return replace(self.select(answers), rows=new_rows)

    @property
    def _starts(self) -> Array:
        """Where each row's answers begin, once all are sorted by row."""
        return np.cumsum(self.answers_per_row) - self.answers_per_row
