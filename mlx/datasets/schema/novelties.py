"""What new rows have that the training rows had not, counted over all batches of a file."""

from collections import Counter, defaultdict

import numpy as np

from mlx._learn.base.arrays import count_missing, is_sparse
from mlx.datasets.dataset import Dataset
from mlx.datasets.formats.table import Table
from mlx.datasets.formats.words import UNNAMED, quoted
from mlx.errors import listing

_EXAMPLES = 3
# A feature is newly blank if its share of blanks rose by this much, and hardly by chance.
_MORE_BLANK, _BY_CHANCE = 0.25, 0.01


class Novelties:
    """Counts unseen categories, blank features and blank texts."""

    def __init__(self, like: Dataset) -> None:
        self._like = like
        self._path, self._n_rows = "", 0
        self._n_missing = np.zeros(len(like.features), int)
        self._n_unseen = Counter[int]()
        self._examples = defaultdict[int, set[str]](set)
        self._n_without_text, self._first_without_text = 0, ""
        self._n_without_anything = 0

    def add(self, table: Table, rows: Dataset) -> None:
        """Count a batch: its typed table, and the dataset that was made of it."""
        self._path = str(table.path)
        self._n_rows += len(rows)
        self._n_missing += count_missing(rows.X)
        for place, (new, old) in enumerate(zip(rows.features, self._like.features, strict=True)):
            n_known = len(old.categories or ())
            if unseen := (new.categories or ())[n_known:]:
                codes = table.vector(table.find(new.name, self._like.name))
                self._n_unseen[place] += int((codes >= n_known).sum())
                self._examples[place].update(unseen[: _EXAMPLES + 1])
        if rows.text:
            is_blank = np.all([rows.aside[name] == "" for name in rows.text], axis=0)
            if is_blank.any() and not self._n_without_text:
                self._first_without_text = table.line_name(int(is_blank.argmax()))
            self._n_without_text += int(is_blank.sum())
            if not rows.features:
                self._n_without_anything += int(is_blank.sum())
            elif not is_sparse(rows.X):
                self._n_without_anything += int(np.isnan(rows.X[is_blank]).all(axis=1).sum())

    def notices(self) -> list[str]:
        """A sentence or two for each kind that was found."""
        notices = []
        if unseen := "; ".join(map(self._unseen, sorted(self._n_unseen))):
            notices.append(f"{self._path} has categories that the training data lacks: {unseen}.")
        if blanks := self._newly_blank():
            notices.append(
                f"{self._path} is mostly blank where the training data was not: "
                f"{listing(blanks, 20)}. The labels of those rows are less sure. Check that the "
                "cells were exported."
            )
        if self._n_without_text:
            notices.append(
                f"{self._path} has no text in {self._n_without_text:,} of its rows, first at "
                f"{self._first_without_text}. {self._without_text()}"
            )
        return notices

    def _without_text(self) -> str:
        """What the model has to go on in the rows that have no text."""
        if self._n_without_anything == self._n_without_text:
            return "Any labels for those are guesses."
        if not self._n_without_anything:
            return "Their labels rest on the other features."
        return (
            f"Any labels are guesses for the {self._n_without_anything:,} of them with no other "
            "feature either."
        )

    def _unseen(self, place: int) -> str:
        """Describe a column's new categories. If most rows have one, a spelling has changed."""
        trained, count = self._like.features[place], self._n_unseen[place]
        names = sorted(self._examples[place])
        examples = listing(map(quoted, names[:_EXAMPLES]))
        more = " and more" if len(names) > _EXAMPLES else ""
        words = f"{trained.name} in {count:,} of {self._n_rows:,} rows ({examples}{more})"
        if any(name.startswith(UNNAMED) for name in trained.categories or ()):
            return f"{words}, unless they were too rare for the model to keep"
        if 2 * count <= self._n_rows:
            return words
        known = listing(map(quoted, trained.categories or ()), _EXAMPLES)
        return f"{words}, so check its spelling against {known}"

    def _newly_blank(self) -> list[str]:
        """Describe each feature that most new rows lack, where training rows seldom did."""
        columns = []
        for place in np.flatnonzero(2 * self._n_missing > self._n_rows):
            name, count = self._like.features[place].name, self._n_missing[place]
            usual = self._like.notation.blank_shares.get(name, 0)
            if count / self._n_rows > usual + _MORE_BLANK and usual**count < _BY_CHANCE:
                columns.append(f"{name} in {count:,} of {self._n_rows:,} rows")
        return columns
