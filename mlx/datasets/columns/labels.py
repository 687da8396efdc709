"""From label, tag or class columns to ``Y``."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from itertools import chain, compress
from typing import NamedTuple

import numpy as np

from mlx._learn.base.arrays import Array, Matrix
from mlx._learn.base.many_labels import fits_dense
from mlx._runtime import limits
from mlx.datasets.columns.blanks import blank_advice, refuse_blanks
from mlx.datasets.columns.label_columns import label_states
from mlx.datasets.columns.label_names import (
    as_number,
    check_count,
    merged_numbers_notice,
    numbered,
    read_names,
    unused_notice,
)
from mlx.datasets.formats.matrices import check_dense_size
from mlx.datasets.formats.table import Roles, Table
from mlx.datasets.formats.words import quoted, recode
from mlx.datasets.options import Options, as_names
from mlx.datasets.states import CellState, class_marks, is_mark
from mlx.datasets.tags.column import TagRows
from mlx.errors import MlxError, listing, option

_DISTINCT_SHARE = 0.8  # of rows, beyond which numbers are no classes


class Labels(NamedTuple):
    """``Y`` and its names. ``spelt`` has each label as the file has it: a column, tag or class.

    ``rare`` has the names and spellings of the labels that ``min_label_count`` left out.
    ``off`` is the number with which label columns say no: 0 or -1.
    """

    Y: Matrix
    names: tuple[str, ...]
    spelt: tuple[str, ...]
    notices: tuple[str, ...] = ()
    rare: tuple[str, ...] = ()
    tagged: TagRows | None = None
    unknown: Array | None = None
    off: str = "0"


def read_labels(table: Table, roles: Roles, options: Options, tagged: TagRows | None) -> Labels:
    """The labels in these columns. Only the table's training rows say which are too rare."""
    first = table.columns[roles.columns[0]].name
    names = () if roles.kind == "labels" else table.label_names.get(first, ())
    if options.label_names is not None:
        names = read_names(options.label_names)
    if roles.kind == "class":
        return _class_column(table, roles.columns[0], names, options)
    if tagged:
        labels = _tag_labels(table, roles.columns[0], tagged, names, options)
    else:
        labels = _label_columns(table, roles.columns, names, options)
    if labels.unknown is not None:
        _check_is_known(table, labels.names, labels.unknown, options)
    elif options.unknown_mark is not None:
        notice = f"{table.path}: no label has the {option('unknown_mark', options.unknown_mark)}."
        labels = labels._replace(notices=(*labels.notices, notice))
    return labels


def _check_is_known(table: Table, names: Sequence[str], unknown: Array, options: Options) -> None:
    n_train = table.n_train
    never_known = np.asarray(unknown[:n_train].all(axis=0))
    rows = "training row" if n_train else "row"
    if never_known.all() or (n_train and unknown[n_train:].all() and options.gold is None):
        rows = rows if never_known.all() else "test row"
        raise MlxError(
            f"{table.path}: every label is unknown in every {rows}: such data can only be given "
            "to `mlx predict`."
        )
    if never_known.any():
        raise MlxError(
            f"{table.path}: nothing can be learned about a label that is unknown in every {rows}: "
            f"{listing(map(quoted, compress(names, never_known)))}. Leave such labels "
            f"out by setting {option('min_label_count')} to 1."
        )


def _label_columns(
    table: Table, columns: list[int], names: Sequence[str], options: Options
) -> Labels:
    states, off = label_states(table, columns, options)
    if options.blank_labels != "unknown":
        refuse_blanks(table, columns, "labels", states == CellState.BLANK, blank_advice())
    spelt = [table.columns[index].name for index in columns]
    check_count(table, names, len(columns))
    counts = np.count_nonzero(states[: table.n_train] == CellState.ON, axis=0)
    kept, labels = common_labels(table, names or spelt, spelt, counts, options.min_label_count)
    states = states if kept.all() else np.ascontiguousarray(states[:, kept])
    unknown = states > CellState.ON
    states[unknown] = CellState.OFF
    return labels._replace(Y=states, unknown=unknown if unknown.any() else None, off=off)


def _class_column(
    table: Table, index: int, number_names: tuple[str, ...], options: Options
) -> Labels:
    if options.min_label_count:
        raise MlxError(
            f"{table.path} has one class a row; {option('min_label_count')} is for labels or tags."
        )
    names, codes = table.coded(index)
    _refuse_measurements(table, index, len(names), options)
    marks = class_marks(table, index, options.unknown_mark)
    classes = tuple(name for name in names if not any(is_mark(name, mark) for mark in marks))
    if table.format == "LIBSVM" and all(name.lstrip("-").isdecimal() for name in classes):
        classes = tuple(sorted(classes, key=int))
    names, Y = classes, recode(codes, names, classes).astype(np.int64)
    check_dense_size(table.path, len(table), len(number_names or names), "classes")
    notices = _compare_files(table, [{name} for name in names], Y, "class")
    if not number_names:
        return Labels(Y, names, names, notices + merged_numbers_notice(table, index, names))
    occurring, first_rows = np.unique(Y, return_index=True)
    words = [as_number(names[code]) for code in occurring]
    spelt = numbered(table, dict(zip(words, first_rows.tolist(), strict=True)), number_names)
    Y = np.array(list(map(int, words)))[np.searchsorted(occurring, Y)]
    if options.label_names is not None:
        notices += unused_notice(table, number_names, np.bincount(Y, minlength=len(spelt)))
    return Labels(Y, number_names, tuple(spelt), notices)


def _refuse_measurements(table: Table, index: int, n_classes: int, options: Options) -> None:
    """Codes such as 345.1 are classes if the user says so, and they recur."""
    column = table.columns[index]
    if column.categories is not None or column.name in as_names(options.nominal):
        return
    fractions = np.flatnonzero(table.vector(index) % 1)
    if fractions.size and (options.target is None or n_classes > _DISTINCT_SHARE * len(table)):
        raise MlxError(
            f"{table.where(fractions[0])}: the class {table.quoted_name(index)} is "
            f"{table.text(index)[fractions[0]]}, which looks like a measurement, and mlx predicts "
            f"only classes and labels. If its numbers are classes, list it in {option('nominal')}."
        )


def _tag_labels(
    table: Table, index: int, tagged: TagRows, names: Sequence[str], options: Options
) -> Labels:
    codes, n_places = tagged.codes, tagged.n_places or table.n_labels
    check_count(table, names, n_places)
    tag_sets = [set(map(as_number, cell.tags) if names else cell.tags) for cell in tagged.cells]
    first_rows: dict[str, int] = {}
    for code, row in zip(*np.unique(codes, return_index=True), strict=True):
        for tag in tag_sets[code]:
            first_rows[tag] = min(row, first_rows.get(tag, row))
    if not first_rows:
        column = table.quoted_name(index)
        raise MlxError(f"{table.path}: the column {column} has no tags in any row.")
    if names or n_places:
        spelt = numbered(table, first_rows, names or [""] * n_places)
    elif options.labels is not None and tagged.homes:  # a survey's columns, in their order
        spelt = sorted(first_rows, key=lambda tag: tagged.homes.get(tag, 0))
    else:
        spelt = sorted(first_rows, key=float if table.format == "LIBSVM" else str)
    counts = Counter(tag for code in codes[: table.n_train].tolist() for tag in tag_sets[code])
    totals = np.array([counts[tag] for tag in spelt])
    _, labels = common_labels(table, names or spelt, spelt, totals, options.min_label_count)
    if len(labels.names) > limits.LABELS:
        raise MlxError(
            f"{table.path} has {len(labels.names):,} different tags, over the limit of "
            f"{limits.LABELS:,}. Leave out rare ones with {option('min_label_count')}."
        )
    notices = labels.notices + tagged.notices + _compare_files(table, tag_sets, codes, "tag")
    if options.blank_labels is None:
        notices += _blank_tags_notice(table, index, tagged)
    if options.label_names is not None:
        notices += unused_notice(table, names, np.array([tag in first_rows for tag in spelt]))
    elif not names:
        notices += merged_numbers_notice(table, index, spelt)
    place_of = {tag: place for place, tag in enumerate(labels.spelt)}
    gaps = [CellState.UNKNOWN]
    if options.blank_labels == "unknown":
        gaps.append(CellState.BLANK)
    return labels._replace(
        Y=tag_matrix(tag_sets, codes, place_of, len(place_of)),
        notices=notices,
        tagged=tagged,
        unknown=tagged.in_states(labels.spelt, gaps),
    )


def _blank_tags_notice(table: Table, index: int, tagged: TagRows) -> tuple[str, ...]:
    blank, column = tagged.has_blank(), table.quoted_name(index)
    if not blank.any():
        return ()
    rows = "1 row has" if blank.sum() == 1 else f"{blank.sum():,} rows have"
    finding = f"a blank {column} cell, so no tag"
    if len(tagged.syntaxes) > 1:
        finding = f"blanks in {column} or the columns beside it, which count as off"
    elif any(tagged.cells[code].states for code in np.unique(tagged.codes[blank])):
        finding = (
            f"a {column} cell that accepts or rejects only some tags; those it lacks count as off"
        )
    return (f"{table.path}: {rows} {finding}. {blank_advice()}",)


def placement(
    tag_sets: Sequence[Collection[str]], place_of: Mapping[str, int], width: int
) -> Matrix:
    """A 0/1 CSR array with a row for each set of labels, less the labels that have no place."""
    from scipy import sparse

    places = [sorted({place_of[tag] for tag in tags if tag in place_of}) for tags in tag_sets]
    columns = np.fromiter(chain.from_iterable(places), int)
    starts, ones = np.cumsum([0, *map(len, places)]), np.ones(len(columns), np.uint8)
    return sparse.csr_array((ones, columns, starts), (len(tag_sets), width))


def tag_matrix(
    tag_sets: Sequence[set[str]], codes: Array, place_of: Mapping[str, int], width: int
) -> Matrix:
    """The rows with the tags ``tag_sets[codes]``, as a CSR array if too large to be dense."""
    matrix = placement(tag_sets, place_of, width)[codes]
    return matrix.toarray() if fits_dense(*matrix.shape) else matrix


def common_labels(
    table: Table, names: Sequence[str], spelt: Sequence[str], counts: Array, least: int | None
) -> tuple[Array, Labels]:
    """A mask of the labels that at least ``least`` rows have, and those labels without ``Y``."""
    is_common, rows = counts >= (least or 0), "training rows" if table.n_train else "rows"
    if not is_common.any():
        raise MlxError(
            f"{table.path}: no label is in {least:,} {rows}; the commonest is in "
            f"{counts.max():,}. Lower {option('min_label_count')}."
        )
    rare_names, rare_spelt = (tuple(compress(words, ~is_common)) for words in (names, spelt))
    notices: tuple[str, ...] = ()
    if rare_names:
        notices = (
            f"{table.path}: left out {len(rare_names):,} of {len(names):,} labels for being in "
            f"fewer than {least:,} {rows}: {listing(rare_names)}.",
        )
    names, spelt = (tuple(compress(words, is_common)) for words in (names, spelt))
    return is_common, Labels(np.empty(0), names, spelt, notices, rare_names + rare_spelt)


def _compare_files(
    table: Table, tag_sets: Sequence[set[str]], codes: Array, noun: str
) -> tuple[str, ...]:
    """Refuse a test file with none of the training file's labels, and point out new ones."""
    if not table.parts:
        return ()
    train, test = table.parts
    seen, tested = (
        {label for code in np.unique(part) for label in tag_sets[code]}
        for part in np.split(codes, [len(train)])
    )
    new = listing(map(quoted, sorted(tested - seen)))
    if new and not seen & tested:
        raise MlxError(
            f"The training and test files have no {noun} in common: {train.path} has "
            f"{listing(map(quoted, sorted(seen))) or 'none'}, but {test.path} has {new}. "
            "Spell them alike."
        )
    notice = f"{test.path} has {new}, which no row of {train.path} has to learn from."
    return (notice,) if new else ()
