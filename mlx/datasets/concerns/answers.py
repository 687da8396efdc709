"""Several rows or columns about one item, which may be its tags or several people's answers."""

import re
from collections.abc import Iterator

import numpy as np

from mlx._learn.base.arrays import Array
from mlx._learn.base.copies import has_copy
from mlx._learn.base.digests import as_numbers, row_digests
from mlx.datasets.columns.assemble import Loaded
from mlx.datasets.columns.spellings import usual_spellings
from mlx.datasets.concerns.columns import ID_NAME
from mlx.datasets.concerns.copies import count_conflicts
from mlx.datasets.concerns.finding import Finding, Subject, counted
from mlx.datasets.formats.words import quoted
from mlx.datasets.options import BY_COLUMNS
from mlx.datasets.tags import layouts
from mlx.errors import listing, option

_ANNOTATOR_NAME = re.compile(
    r"(?i)(^|[\W_])(annotator|worker|rater|coder|judge|labell?er|reviewer|completed_by)"
)
_LEAST_SHARE = 0.1  # of the items or rows, from which something is the file's layout and no slip
_FEWEST_ITEMS = 3


def _numbered(cells: Array) -> Array:
    numbers: dict[str, int] = {}
    return np.array([numbers.setdefault(cell, len(numbers)) for cell in cells.tolist()], dtype=int)


def _distinct_per_item(items: Array, cells: Array) -> Array:
    """For each item's number, how many different cells it has."""
    pairs = np.unique(np.column_stack([items, _numbered(cells)]), axis=0)
    return np.bincount(pairs[:, 0], minlength=items.max(initial=0) + 1)


def _annotator_column(loaded: Loaded, items: Array) -> str | None:
    """A column that is named as annotators are, and differs within items."""
    table = loaded.whole
    for name in loaded.dataset.aside:
        if _ANNOTATOR_NAME.search(name):
            n_annotators = _distinct_per_item(items, table.text(table.positions[name]))
            if (n_annotators > 1).any():
                return name
    return None


def united_answers(subject: Subject) -> Iterator[Finding]:
    """The cells that were united into an item's tags repeat and contradict one another.

    A file with a place for each tag never needs to say the same thing twice.
    """
    loaded, options = subject.loaded, subject.options
    if loaded is None or loaded.roles.kind != "tags" or options.annotator is not None:
        return
    if loaded.labels.tagged and loaded.labels.tagged.ticks:
        return  # A survey's columns all say "not selected" alike.
    table, columns = loaded.whole, loaded.roles.columns
    if options.item is None and len(columns) == 1:
        return
    first_rows = layouts.first_rows_of_items(table, options)
    cells = np.concatenate([table.text(index) for index in columns])
    is_filled = ~np.isin(cells, ["", "[]"])
    items = np.tile(first_rows, len(columns))[is_filled]
    n_distinct = _distinct_per_item(items, cells[is_filled])
    n_repeating = np.count_nonzero(np.bincount(items) > n_distinct)
    annotator = _annotator_column(loaded, first_rows)
    repeats = n_repeating >= max(_FEWEST_ITEMS, _LEAST_SHARE * len(subject.data))
    if not (n_distinct > 1).any() or not (repeats or annotator):
        return
    if options.item is None:
        remedy = f"If each column is an annotator's, use {option('annotator', BY_COLUMNS)}."
    else:
        remedy = f"To take their vote, name who answered with {option('annotator', annotator)}."
    yield Finding(
        "an item's tags look like several people's answers, so that uniting them would keep "
        "everyone's mistakes.",
        remedy,
        refuses=True,
        columns=subject.data.label_columns,
        row_sets=[np.flatnonzero(np.isin(first_rows, np.flatnonzero(n_distinct > 1)))],
    )


def annotators_spelt_alike(subject: Subject) -> Iterator[Finding]:
    """Annotators whose names differ only in case or spacing."""
    votes = subject.data.votes
    if votes is None or subject.loaded is None or subject.options.annotator == BY_COLUMNS:
        return
    n_answers = np.bincount(votes.annotators, minlength=len(votes.names)).tolist()
    spellings = usual_spellings(dict(zip(votes.names, n_answers, strict=True)))
    if not spellings:
        return
    pairs = (f"{quoted(other)} and {quoted(usual)}" for other, usual in spellings.items())
    seen = f"some annotators' names are spelt nearly alike: {listing(pairs, 3)}."
    names = np.array(votes.names, dtype=object)[votes.annotators]
    row_sets = [subject.in_source(np.unique(votes.rows[np.isin(names, list(spellings))]))]
    people = np.array([spellings.get(name, name) for name in names], dtype=object)
    if (_distinct_per_item(votes.rows, people) < votes.answers_per_row).any():
        remedy = "They answer the same item. If they are one person, write the name in one way."
        yield Finding(seen, remedy, refuses=True, row_sets=row_sets)
    else:
        yield Finding(
            seen,
            "Each counts as one person, under the commonest spelling.",
            mend=lambda subject: subject.read_again(annotator_spellings=spellings),
            row_sets=row_sets,
        )


def _same_items(subject: Subject) -> Iterator[tuple[str | None, Array]]:
    """Ways to tell the rows of one item: by an ID under which rows are equal, or as copies."""
    data = subject.data
    for name in filter(ID_NAME.search, data.aside):
        ids = _numbered(data.aside[name])
        if ids.max() + 1 > (1 - _LEAST_SHARE) * len(data):
            continue
        texts = [_numbered(data.aside[column]) for column in data.text]
        if _distinct_per_item(ids, row_digests(as_numbers(data.X, texts))).max() == 1:
            yield name, ids
    if data.splitter.copies is not None:
        yield None, data.splitter.copies


def split_items(subject: Subject) -> Iterator[Finding]:
    """Tags that seem to have a row each: no row has two, and an item's rows differ in theirs."""
    loaded, data = subject.loaded, subject.data
    if loaded is None or loaded.roles.kind != "tags" or subject.options.item is not None:
        return
    if data.votes is not None or data.label_matrix.sum(axis=1).max() > 1:
        return
    for column, items in _same_items(subject):
        n_conflicts = count_conflicts(items, data)
        if n_conflicts >= _LEAST_SHARE * len(data):
            yield Finding(
                f"{counted(n_conflicts, 'row repeats', 'rows repeat')} an earlier row with another "
                "tag, and no row has two tags.",
                "If the file has one row for each item and tag, name the column that identifies "
                f"an item with {option('item', column)}; if for each person's answer, also name "
                f"{option('annotator')}. If each row has one class, use {option('target')}.",
                refuses=True,
                columns=data.label_columns,
                row_sets=[subject.in_source(np.flatnonzero(has_copy(items)))],
            )
            return
