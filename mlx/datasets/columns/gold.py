"""Verified labels, put into the label list of the given ones."""

from collections.abc import Iterable, Sequence

import numpy as np

from mlx._learn.base.arrays import Array, Matrix, is_sparse
from mlx.datasets.columns.blanks import GOLD_ADVICE, blank_cells, question_marks, refuse_blanks
from mlx.datasets.columns.label_columns import label_states
from mlx.datasets.columns.label_names import as_number
from mlx.datasets.columns.labels import Labels, tag_matrix
from mlx.datasets.columns.spellings import spelling_key
from mlx.datasets.formats.table import Roles, Table
from mlx.datasets.formats.words import plain_number, quoted
from mlx.datasets.options import Options
from mlx.datasets.states import CellState, class_marks, marked_cells
from mlx.datasets.tags.column import TagRows
from mlx.errors import MlxError, listing, option


def read_gold(
    table: Table,
    roles: Roles,
    columns: Sequence[int],
    labels: Labels,
    options: Options,
    tagged: TagRows | None,
) -> tuple[Array, Labels]:
    """The gold labels in these columns, and ``labels`` with any notice or class that they add."""
    if len(columns) != len(roles.columns) and not tagged:
        raise MlxError(
            f"{table.path}: the given labels are in {len(roles.columns)} of its columns, so "
            f"{option('gold')} must name as many, in the same order; it names {len(columns)}."
        )
    if roles.kind == "labels":
        named = [table.find(name, option("labels")) for name in roles.named]
        gold_of = dict(zip(named or roles.columns, columns, strict=True))
        columns = [gold_of[table.positions[name]] for name in labels.spelt]
        states, _ = label_states(table, columns, options)
        refuse_blanks(table, columns, "labels", states > CellState.ON, GOLD_ADVICE)
        return states, labels
    if tagged:
        return _gold_tags(table, columns, labels, options, tagged)
    return _gold_classes(table, columns[0], labels, options)


def _places(labels: Labels) -> dict[str, int]:
    return {name: n for names in (labels.names, labels.spelt) for n, name in enumerate(names)}


def _given_names(written: Iterable[str], labels: Labels) -> dict[str, str]:
    """What each word of the gold labels is called among the given ones, or else itself."""
    given = {*labels.names, *labels.spelt, *labels.rare}
    by_key = {spelling_key(name): name for name in sorted(given)}
    names = {}
    for word in sorted(written):
        exact = [name for name in (word, plain_number(word), as_number(word)) if name in given]
        names[word] = exact[0] if exact else by_key.setdefault(spelling_key(word), word)
    return names


def _new_labels(table: Table, index: int, occurring: set[str], labels: Labels) -> list[str]:
    """Those that only the gold labels have. If all are, the two are probably spelt differently."""
    new = sorted(occurring - {*labels.names, *labels.spelt, *labels.rare})
    if len(new) == len(occurring):
        raise MlxError(
            f"{table.path}: {option('gold')} shares no label with the given ones. "
            f"{table.quoted_name(index)} has {listing(map(quoted, new), 3) or 'none'}, and they "
            f"are {listing(map(quoted, labels.names), 3)}. Spell them alike."
        )
    return new


def _with_more(labels: Labels, new: Sequence[str]) -> Labels:
    return labels._replace(names=(*labels.names, *new), spelt=(*labels.spelt, *new))


def _gold_classes(
    table: Table, index: int, labels: Labels, options: Options
) -> tuple[Array, Labels]:
    unknown = blank_cells(table, index, "class")
    for mark in class_marks(table, index, options.unknown_mark):
        unknown |= marked_cells(table, index, mark)
    refuse_blanks(table, [index], "class", unknown[:, None], GOLD_ADVICE)
    written, codes = table.coded(index)
    name_of = _given_names(written, labels)
    occurring = {name_of[written[int(code)]] for code in np.unique(codes)}
    if new := _new_labels(table, index, occurring, labels):
        notice = (
            f"{table.path}: classes that only {table.quoted_name(index)} has cannot be learned, "
            f"and count as errors: {listing(new)}."
        )
        labels = _with_more(labels, new)._replace(notices=(*labels.notices, notice))
    place_of = _places(labels)
    places = np.array([place_of.get(name_of[word], -1) for word in written])
    return places[codes.astype(int)], labels


def _gold_tags(
    table: Table, columns: Sequence[int], labels: Labels, options: Options, tagged: TagRows
) -> tuple[Array, Labels]:
    unknown = _unknown_tags(table, columns[0], labels, options, tagged)
    refuse_blanks(table, columns, "tags", unknown[:, None], GOLD_ADVICE)
    name_of = _given_names({tag for cell in tagged.cells for tag in cell.tags}, labels)
    tag_sets = [{name_of[tag] for tag in cell.tags} for cell in tagged.cells]
    occurring = {tag for code in np.unique(tagged.codes) for tag in tag_sets[code]}
    new = _new_labels(table, columns[0], occurring, labels)
    # No row is given them, so under `min_label_count` they are too rare.
    if new and not options.min_label_count and not options.accepts("gold-only"):
        labels = _with_more(labels, new)._replace(
            Y=_widened(labels.Y, len(new)),
            unknown=None if labels.unknown is None else _widened(labels.unknown, len(new)),
        )
    elif new:
        column = table.quoted_name(columns[0])
        notice = f"{table.path}: labels that only {column} has are not scored: {listing(new)}."
        labels = labels._replace(notices=(*labels.notices, notice))
    gold = tag_matrix(tag_sets, tagged.codes, _places(labels), len(labels.names))
    return gold, labels._replace(notices=(*labels.notices, *tagged.notices))


def _widened(matrix: Matrix, n_columns: int) -> Matrix:
    """With so many more columns, of zeros."""
    if not is_sparse(matrix):
        return np.pad(matrix, [(0, 0), (0, n_columns)])
    wider = matrix.copy()
    wider.resize(matrix.shape[0], matrix.shape[1] + n_columns)
    return wider


def _unknown_tags(
    table: Table, index: int, labels: Labels, options: Options, tagged: TagRows
) -> Array:
    """The rows whose gold tags are not all known. A blank is no tag unless blanks are unknown."""
    gaps = {CellState.UNKNOWN, CellState.SKIPPED}
    if options.blank_labels == "unknown":
        gaps.add(CellState.BLANK)
    unknown = np.zeros(len(table), dtype=bool)
    if (cells := tagged.in_states(labels.spelt, gaps)) is not None:
        unknown |= cells.any(axis=1)
    if options.blank_labels != "off":
        unknown |= question_marks(table, index)
    return unknown
