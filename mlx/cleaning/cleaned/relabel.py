"""The cells that new labels need, spelt as the rest of the file spells them."""

from functools import cache

import numpy as np

from mlx._learn.base.arrays import Array, Matrix, dense
from mlx.datasets.columns.assemble import Loaded
from mlx.datasets.columns.label_columns import TICKS, truth_of
from mlx.datasets.columns.label_names import as_number
from mlx.datasets.formats.table import NewCells, Table
from mlx.datasets.formats.words import quoted
from mlx.datasets.states import CellState, TagCell
from mlx.datasets.tags import layouts
from mlx.datasets.tags.annotations import UnclearCell
from mlx.datasets.tags.ticks import NO_TAGS, OptionColumns
from mlx.errors import MlxError

_OPPOSITE = {"true": "false", "yes": "no", "y": "n", "t": "f"}
_OPPOSITE |= {"checked": "unchecked", "selected": "not selected"}
_OPPOSITE |= {off: on for on, off in _OPPOSITE.items()}


def changed_cells(loaded: Loaded, Y: Matrix, known: Array | None = None) -> NewCells:
    """The cells to write, by their row in the whole file, so that it has the labels ``Y``.

    ``known`` marks the unknown cells that now have a value. The other unknown cells stay so.
    """
    table, dataset = loaded.whole, loaded.dataset
    differs = (Y != dataset.Y).reshape(len(dataset), -1)
    if known is not None and dataset.unknown is not None:
        differs = dense(differs) | (known & dataset.unknown)
    rows = np.flatnonzero(differs.sum(axis=1)).tolist()
    if loaded.roles.kind == "class":
        [index] = loaded.roles.columns
        changes = {int(loaded.rows[row]): {index: loaded.labels.spelt[Y[row]]} for row in rows}
    elif loaded.roles.kind == "labels":
        changes = _label_cells(loaded, rows, dense(Y), dense(differs))
    else:
        writer, changes = _TagWriter(loaded), {}
        for row in rows:
            try:
                changes |= writer.cells(row, _set_in(Y, row), _set_in(differs, row))
            except UnclearCell as error:
                raise MlxError(
                    f"{loaded.table.where(row)}: cannot relabel the row, since {error} Remove it "
                    "instead, or relabel it where the file was made."
                ) from error
    for row, new in changes.items():
        for index, value in new.items():
            column = table.columns[index]
            if column.kind == "nominal" and value not in (column.categories or ()):
                raise MlxError(
                    f"{table.where(row)}: cannot relabel, since {quoted(column.name)} does not "
                    f"declare the value {quoted(value)}. Declare it, or remove the row instead."
                )
    return changes


def _set_in(matrix: Matrix, row: int) -> list[int]:
    """The labels that are not zero in a row of a dense or a sparse matrix."""
    return sorted(matrix[row : row + 1].nonzero()[1].tolist())


def _says_no_by_blanks(table: Table, index: int) -> bool:
    """Whether a spreadsheet's column has only blanks and a word for yes, as a survey's may."""
    others = [cell for cell in set(table.text(index)) if truth_of(cell) != CellState.ON]
    return table.layout is not None and others == [""]


def _label_cells(loaded: Loaded, rows: list[int], Y: Array, differs: Array) -> NewCells:
    table = loaded.table
    off = truth_of(loaded.labels.off)
    indices = [table.positions.get(name, -1) for name in loaded.labels.spelt]
    # An ancestor that only the hierarchy names has no column.
    differs = differs & np.isin(indices, loaded.roles.columns)

    @cache
    def spelling(index: int, is_on: bool) -> str:
        used = table.columns[index].categories or ()
        for word in used:
            if word.lower() in TICKS and is_on:
                return word
            if truth_of(word) == (CellState.ON if is_on else off):
                return word
        if loaded.options.blank_labels == "off" and any(word.lower() in TICKS for word in used):
            return ""
        if not is_on and loaded.options.blank_labels == "off" and _says_no_by_blanks(table, index):
            return ""
        opposites = (_OPPOSITE[word.lower()] for word in used if word.lower() in _OPPOSITE)
        return next(opposites, "1" if is_on else loaded.labels.off)

    return {
        int(loaded.rows[row]): {
            indices[n]: spelling(indices[n], bool(Y[row, n])) for n in np.flatnonzero(differs[row])
        }
        for row in rows
    }


class _TagWriter:
    """Writes a row's tags into its cell, or one by one into its several columns or rows."""

    def __init__(self, loaded: Loaded) -> None:
        assert loaded.labels.tagged
        self.loaded, self.tagged, table = loaded, loaded.labels.tagged, loaded.whole
        columns = loaded.roles.columns
        self.old = {n: table.cells[n] if table.cells else table.text(n) for n in columns}
        syntaxes = self.tagged.syntaxes or {columns[0]: self.tagged.syntax}
        self.syntaxes = {index: syntax.for_writing() for index, syntax in syntaxes.items()}
        self.spellings = loaded.options.spellings
        self.homes = {self.spellings.get(tag, tag): n for tag, n in self.tagged.homes.items()}
        self.known_tags = set(loaded.labels.spelt)
        self.first_rows = layouts.first_rows_of_items(table, loaded.options)
        self.is_yes_or_no = layouts.asks_yes_or_no(table, columns[0])
        # Where a blank would be unknown, an empty list says that the row has no tag.
        has_meaning = loaded.options.blank_labels in ("unlabelled", "unknown")
        self.no_tags = NO_TAGS if has_meaning or table.cells is None else ""

    def _as_label(self, tag: str) -> str:
        """A cell may have 3.0 for the label 3."""
        is_respelt = tag not in self.known_tags and as_number(tag) in self.known_tags
        return as_number(tag) if is_respelt else tag

    def cells(self, row: int, labels: list[int], differs: list[int]) -> NewCells:
        """The cells that give a row these labels. Tags too rare to count as labels stay."""
        if self.is_yes_or_no:
            raise UnclearCell("it holds an answer about one tag.")
        spelt = self.loaded.labels.spelt
        wanted = [spelt[n] for n in labels]
        changed = [spelt[n] for n in differs]
        cell = self.tagged.cells[self.tagged.codes[row]]
        old = map(self._as_label, cell.tags)
        tags = [tag for tag in old if tag in wanted or tag not in self.known_tags]
        tags += [tag for tag in wanted if tag not in tags]
        unknown = self.loaded.dataset.unknown
        was_unknown = unknown is not None and not cell.states and unknown[row].all()
        if was_unknown and len(differs) < len(spelt):
            raise UnclearCell("a list of tags cannot say that the other labels are still unknown.")
        first = int(self.loaded.rows[row])
        rows = np.flatnonzero(self.first_rows == first) if self.loaded.options.item else [first]
        if ticks := self.tagged.ticks:
            return {int(n): self._ticks(ticks, int(n), tags, changed, cell) for n in rows}
        if self.loaded.options.item or (len(self.old) > 1 and not self.homes):
            return self._one_by_one(tags, [(int(n), index) for n in rows for index in self.old])
        if len(self.old) > 1:
            return {first: self._in_own_columns(first, tags, changed)}
        [index] = self.old
        return {first: {index: self._list(first, index, tags, changed) or self.no_tags}}

    def _list(self, row: int, index: int, tags: list[str], changed: list[str]) -> str:
        """A cell with these tags, of which those that it has already keep their spelling."""
        syntax, old = self.syntaxes[index], self.old[index][row]
        written = syntax.read(old).states if self.spellings and old else ()
        as_written = {self.spellings.get(tag, tag): tag for tag in written}
        tags = [as_written.get(tag, tag) for tag in tags]
        return syntax.write(tags, old, [as_written.get(tag, tag) for tag in changed])

    def _in_own_columns(self, row: int, tags: list[str], changed: list[str]) -> dict[int, str]:
        """Each tag goes where the other rows have it, as a theme and a sub-theme do."""
        if homeless := [tag for tag in changed if tag not in self.homes and tag in tags]:
            raise UnclearCell(f"no column has the tag {quoted(homeless[0])}.")
        cells = {}
        for index in sorted({self.homes[tag] for tag in changed if tag in self.homes}):
            own_tags = [tag for tag in tags if self.homes.get(tag) == index]
            own_changes = [tag for tag in changed if self.homes.get(tag) == index]
            cells[index] = self._list(row, index, own_tags, own_changes)
        if cells and not tags:
            cells[min(cells)] = cells[min(cells)] or self.no_tags
        return cells

    def _ticks(
        self, ticks: OptionColumns, row: int, tags: list[str], changed: list[str], old: TagCell
    ) -> dict[int, str]:
        """Each option's column gets its name, or the word for not ticked."""
        had_no_answer = old.others == CellState.BLANK and not old.states
        cells = self._in_own_columns(row, tags, changed)
        ticked = {self.homes.get(tag) for tag in tags}
        for index, word in ticks.option_of.items():
            if index in cells or had_no_answer or self.loaded.options.item:
                cells[index] = word if index in ticked else ticks.unticked
        if cells and not tags and not ticks.unticked:
            cells[min(cells)] = self.no_tags
        return cells

    def _one_by_one(self, tags: list[str], places: list[tuple[int, int]]) -> NewCells:
        """One tag for each of these places, which are rows and columns."""
        syntax = self.syntaxes[places[0][1]]
        if syntax.reader.has_annotators or len(tags) > len(places):
            noun = "rows" if self.loaded.options.item else "columns"
            raise UnclearCell(f"its {len(places)} {noun} cannot take these {len(tags)} tags.")
        changes: NewCells = {}
        for place, (n, index) in enumerate(places):
            if place < len(tags):
                text = syntax.write([tags[place]], self.old[index][n], self.loaded.labels.spelt)
            else:
                text = "" if place else self.no_tags
            changes.setdefault(n, {})[index] = text
        return changes
