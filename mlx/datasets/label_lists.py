"""Lists of a dataset's labels in the cells of a side table, as we write them and as people do."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, pairwise
from typing import TypeAlias

import numpy as np

from mlx._learn.base.arrays import Matrix
from mlx._learn.base.many_labels import as_sparse
from mlx.datasets.dataset import Dataset
from mlx.datasets.formats.words import plain_number, quoted
from mlx.datasets.tags.syntax import SEPARATORS, listed
from mlx.errors import MlxError, listing, suggestion

# A row's labels, as their rising positions in ``label_names``.
LabelSet: TypeAlias = tuple[int, ...]


def loosely(name: str) -> str:
    """A name as it may come back from a spreadsheet: TRUE for true, 7 or 7.0 for 007."""
    name = plain_number(unicodedata.normalize("NFC", name).strip().lower())
    if name.isdecimal():
        return name.lstrip("0") or "0"
    return name


class LabelLists:
    """Writes and reads the labels of one dataset. ``spellings`` are a second name for each."""

    def __init__(self, dataset: Dataset, spellings: Sequence[str] = ()) -> None:
        self._dataset = dataset
        names = dataset.label_names
        free_marks = (mark for mark in ";|+/" if not any(mark in name for name in names))
        self.separator = next(free_marks, "¦")
        uses = Counter(map(loosely, names))
        self._exact = {name: place for place, name in enumerate(spellings)}
        self._exact |= {name.strip(): place for place, name in enumerate(names)}
        self._loose = {loosely(name): place for place, name in enumerate(spellings)}
        for place, name in enumerate(map(loosely, names)):
            if uses[name] == 1:
                self._loose[name] = place
            else:
                self._loose.pop(name, None)

    def text(self, labels: Iterable[int]) -> str:
        """The cell for a row's labels."""
        return self.separator.join(self._dataset.label_names[place] for place in labels)

    def place(self, name: str) -> int | None:
        """The position of the label that a name means, if there is one."""
        place = self._exact.get(name)
        return self._loose.get(loosely(name)) if place is None else place

    def read(self, cell: str) -> LabelSet:
        """The labels in a cell that ``text`` wrote, and that a person may have typed over."""
        names = cell.split(self.separator)
        if not self._exact.keys() >= set(names):
            readings = (self.split(cell, mark) for mark in (self.separator, *SEPARATORS))
            names = next(filter(self._are_known, readings), self.split(cell))
        elif len(names) > 1 and not self._dataset.multilabel:
            names = [cell]
        return self._places(names)

    def read_column(
        self, cells: Sequence[str], error: Callable[[int, str], MlxError]
    ) -> list[LabelSet]:
        """The labels in another program's cells. ``error`` places a message at a cell."""
        separator = self.separator_of(cells)
        label_sets: dict[str, LabelSet] = {}
        for line, cell in enumerate(cells):
            if cell not in label_sets:
                names = self.split(cell, separator)
                try:
                    self._refuse_unclear(cell, names)
                    label_sets[cell] = self._places(names)
                except MlxError as problem:
                    raise error(line, str(problem)) from None
        return [label_sets[cell] for cell in cells]

    def separator_of(self, cells: Iterable[str], marks: Sequence[str] = SEPARATORS) -> str:
        """The first of the marks that leaves the fewest cells with an unknown name."""
        distinct = set(cells)

        def n_unknown(mark: str) -> int:
            return sum(not self._are_known(self.split(cell, mark)) for cell in distinct)

        return min(marks, key=n_unknown)

    def split(self, cell: str, separator: str | None = None) -> list[str]:
        """The names in a cell: a list as JSON or Python writes it, or names between separators."""
        if not self._dataset.multilabel:
            return [cell]
        is_label = cell in self._exact
        names = None if is_label else listed(cell)
        if names is None:
            names = [part.strip() for part in cell.split(separator or self.separator)]
        names = list(filter(None, names))
        return [cell] if is_label and not self._are_known(names) else names

    def _are_known(self, names: Iterable[str]) -> bool:
        return all(self.place(name) is not None for name in names)

    def _refuse_unclear(self, cell: str, names: list[str]) -> None:
        if cell in self._exact and len(names) > 1:
            advice = 'Write each cell as a JSON list, such as ["a", "b"].'
            raise MlxError(f"{quoted(cell)} may be one label or several. {advice}")
        if len(set(names)) < len(names) and set(names) <= {"0", "1"}:
            raise MlxError(f"{quoted(cell)} looks like a 0/1 vector. List the labels by name.")

    def _places(self, names: list[str]) -> LabelSet:
        places = set()
        for name in names:
            place = self.place(name)
            if place is None:
                dataset = self._dataset
                hint = suggestion(name, dataset.label_names)
                hint = hint or f" It has {listing(dataset.label_names)}."
                raise MlxError(f"{dataset.name} has no label {quoted(name)}.{hint}")
            places.add(place)
        return tuple(sorted(places))


def as_matrix(label_sets: Sequence[LabelSet], n_labels: int) -> Matrix:
    """The boolean CSR array with a row for each set."""
    from scipy import sparse

    starts = np.cumsum([0, *map(len, label_sets)])
    places = np.fromiter(chain.from_iterable(label_sets), dtype=int)
    cells = np.ones(len(places), dtype=bool)
    return sparse.csr_array((cells, places, starts), shape=(len(label_sets), n_labels))


def as_sets(labels: Matrix) -> list[LabelSet]:
    """The reverse of ``as_matrix``, for a dense matrix too."""
    matrix = as_sparse(labels).sorted_indices()
    matrix.eliminate_zeros()
    places = matrix.indices.tolist()
    return [tuple(places[start:end]) for start, end in pairwise(matrix.indptr.tolist())]
