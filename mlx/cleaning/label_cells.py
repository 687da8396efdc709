"""A row's labels as they stand in a cell of a suspects file, and as they come back from one."""

import unicodedata
from collections import Counter

import numpy as np

from mlx.base.arrays import Array
from mlx.datasets import Dataset
from mlx.datasets.formats.words import plain_number, quoted
from mlx.errors import MlxError, listing, suggestion


def loosely(name: str) -> str:
    """A name as it may come back from a spreadsheet: TRUE for true, 7 or 7.0 for 007."""
    name = plain_number(unicodedata.normalize("NFC", name).strip().lower())
    if name.isdecimal():
        return name.lstrip("0") or "0"
    return name


class LabelCells:
    """Words the labels of one dataset, and understands its own wording again."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset, names = dataset, dataset.label_names
        free_marks = (mark for mark in ";|+/" if not any(mark in name for name in names))
        self._separator = next(free_marks, "¦")
        uses = Counter(map(loosely, names))
        self._place_of = {
            loosely(name): place for place, name in enumerate(names) if uses[loosely(name)] == 1
        }
        self._place_of |= {name.strip(): place for place, name in enumerate(names)}

    def text(self, labels: Array) -> str:
        """The cell for a row of ``Y``."""
        names = self._dataset.label_names
        if not self._dataset.multilabel:
            return names[int(labels)]
        return self._separator.join(names[place] for place in np.flatnonzero(labels))

    def read(self, where: str, cell: str) -> Array:
        """The row of ``Y`` that a cell stands for."""
        if not self._dataset.multilabel:
            return np.array(self._place(where, cell))
        labels = np.zeros(len(self._dataset.label_names), dtype=bool)
        for name in filter(None, map(str.strip, cell.split(self._separator))):
            labels[self._place(where, name)] = True
        return labels

    def _place(self, where: str, name: str) -> int:
        place = self._place_of.get(name, self._place_of.get(loosely(name)))
        if place is None:
            dataset = self._dataset
            hint = (
                suggestion(name, dataset.label_names) or f" It has {listing(dataset.label_names)}."
            )
            if dataset.multilabel:
                hint += f" Put {self._separator} between labels."
            raise MlxError(f"{where}: {dataset.name} has no label {quoted(name)}.{hint}")
        return place
