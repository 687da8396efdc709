"""Verified labels, put into the label list of the given ones."""

from collections.abc import Sequence

import numpy as np

from mlx.base.arrays import Array
from mlx.datasets.columns.blanks import GOLD_ADVICE, blank_cells, question_marks, refuse_blanks
from mlx.datasets.columns.label_columns import label_states
from mlx.datasets.columns.label_names import as_number
from mlx.datasets.columns.labels import Labels, tag_matrix
from mlx.datasets.formats.table import Roles, Table
from mlx.datasets.formats.words import plain_number, quoted
from mlx.datasets.options import Options
from mlx.datasets.states import CellState, class_marks, marked_cells
from mlx.datasets.tags.column import TagRows
from mlx.errors import MlxError, listing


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
            f"{table.path}: the given labels are in {len(roles.columns)} of its columns, so `gold` "
            f"must name as many, in the same order; it names {len(columns)}."
        )
    if roles.kind == "labels":
        named = [table.find(name, "`labels`") for name in roles.named]
        gold_of = dict(zip(named or roles.columns, columns, strict=True))
        columns = [gold_of[table.positions[name]] for name in labels.spelt]
        states, _ = label_states(table, columns, options)
        refuse_blanks(table, columns, "labels", states > CellState.ON, GOLD_ADVICE)
        return states, labels
    place_of = {name: n for names in (labels.names, labels.spelt) for n, name in enumerate(names)}

    def known_as(word: str) -> str:
        return next((w for w in (word, plain_number(word), as_number(word)) if w in place_of), word)

    if tagged:
        unknown = _unknown_tags(table, columns[0], labels, options, tagged)
        refuse_blanks(table, columns, "tags", unknown[:, None], GOLD_ADVICE)
        tag_sets = [set(map(known_as, cell.tags)) for cell in tagged.cells]
        occurring = {tag for code in np.unique(tagged.codes) for tag in tag_sets[code]}
        gold = tag_matrix(tag_sets, tagged.codes, place_of, len(labels.names))
        new = sorted(occurring - place_of.keys() - set(labels.rare))
        fate, notices = "are not scored", tagged.notices
    else:
        unknown = blank_cells(table, columns[0], "class")
        for mark in class_marks(table, columns[0], options.unknown_mark):
            unknown |= marked_cells(table, columns[0], mark)
        refuse_blanks(table, columns, "class", unknown[:, None], GOLD_ADVICE)
        names, codes = table.coded(columns[0])
        spelt = [known_as(name) for name in names]
        occurring = {spelt[int(code)] for code in np.unique(codes)}
        new, fate, notices = sorted(occurring - place_of.keys()), "cannot be learned", ()
        place_of |= {name: len(labels.names) + n for n, name in enumerate(new)}
        gold = np.array([place_of.get(name, -1) for name in spelt])[codes.astype(int)]
        labels = labels._replace(names=(*labels.names, *new), spelt=(*labels.spelt, *new))
    column = table.quoted_name(columns[0])
    if len(new) == len(occurring):
        raise MlxError(
            f"{table.path}: `gold` shares no label with the given ones. {column} has "
            f"{listing(map(quoted, new), 3) or 'none'}, and they are "
            f"{listing(map(quoted, labels.names), 3)}. Spell them alike."
        )
    if new:
        notices += (f"{table.path}: labels that only {column} has {fate}: {listing(new)}.",)
    return gold, labels._replace(notices=(*labels.notices, *notices))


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
