"""What a person has decided about rows, over any number of rounds."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mlx._learn.base.arrays import Array
from mlx.cleaning.changes import Changes
from mlx.cleaning.sample import Drawn, Sample
from mlx.datasets.label_lists import LabelSet, as_matrix

ACTIONS = ("keep", "remove", "relabel")


class Decision(NamedTuple):
    """One of the ``ACTIONS``, and whether the row was shown as a drawn one or as a suspect."""

    action: str
    labels: LabelSet
    round: int
    as_drawn: bool


@dataclass(frozen=True, eq=False)
class Decisions:
    """The decisions so far. A row without one was not looked at.

    Attributes
    ----------
    unchanged : Changes
        The data as it was given.
    sample : Sample
        The rows that have been drawn at random so far.
    by_row : dict of int to Decision
    last_round : int
        0 before the first.
    """

    unchanged: Changes
    sample: Sample
    by_row: Mapping[int, Decision]
    last_round: int = 0

    @cached_property
    def checked(self) -> Array:
        """Which rows have a decision."""
        return self._mask(list(self.by_row))

    @cached_property
    def as_drawn(self) -> Array:
        """Which rows were checked as drawn ones."""
        return self._mask([row for row, decision in self.by_row.items() if decision.as_drawn])

    @cached_property
    def drawn(self) -> Drawn:
        return self.sample.reached(self.as_drawn, self.checked)

    @cached_property
    def changes(self) -> Changes:
        """The decisions carried out. To relabel a row settles its unknown cells."""
        dataset = self.unchanged.dataset
        rows = self._rows_to("relabel")
        labels = as_matrix([self.by_row[row].labels for row in rows], len(dataset.label_names))
        filled = None if dataset.unknown is None else dataset.unknown[rows]
        return self.unchanged.relabelling(rows, labels, filled).removing(self._rows_to("remove"))

    def of_round(self, number: int) -> Array:
        """Which rows were checked in this round."""
        return self._mask([row for row, one in self.by_row.items() if one.round == number])

    def _rows_to(self, action: str) -> Array:
        rows = [row for row, decision in self.by_row.items() if decision.action == action]
        return np.array(rows, dtype=int)

    def _mask(self, rows: list[int]) -> Array:
        mask = np.zeros(len(self.unchanged.keep), dtype=bool)
        mask[rows] = True
        return mask
