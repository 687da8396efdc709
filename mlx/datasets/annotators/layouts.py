"""From each layout of answers to one: a table with a row for each answer."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from mlx._learn.base.arrays import Array, is_sparse
from mlx.datasets.annotators.exports import exported_answers, parallel_columns
from mlx.datasets.columns.blanks import looks_blank, question_marks
from mlx.datasets.formats.table import Column, Table
from mlx.datasets.formats.words import (
    GAP_WORDS,
    as_indices,
    code_words,
    plain_number,
    quoted,
    recode,
)
from mlx.datasets.options import BY_COLUMNS, Options, as_names
from mlx.datasets.tags.column import read_tag_column
from mlx.errors import MlxError, listing, option

_NO_ANSWER = GAP_WORDS - {"none"}


class AnswerRows(NamedTuple):
    """A table with a row for each answer, and the ``options`` that read it as ordinary data.

    ``sources`` has each answer's row in the file, and ``annotators`` the name of who gave it.
    """

    table: Table
    options: Options
    sources: Array
    annotators: Array
    notices: tuple[str, ...] = ()

    def take(self, answers: Array) -> "AnswerRows":
        return self._replace(
            table=self.table.take(answers),
            sources=self.sources[answers],
            annotators=self.annotators[answers],
        )


def answer_rows(table: Table, options: Options) -> AnswerRows:
    """The answers in a file of any layout. A missing answer has no row."""
    ordinary = replace(
        options,
        annotator=None,
        item=None,
        target=None if options.annotator == BY_COLUMNS else options.target,
        drop=(*as_names(options.drop), *as_names(options.item)),
        question=None if options.tags is None else options.question,
    )
    if options.annotator == BY_COLUMNS:
        return _from_columns(table, options, ordinary)
    if has_row_for_each_answer(table, options):
        return _from_rows(table, options, ordinary)
    return _from_export(table, options, ordinary)


def has_row_for_each_answer(table: Table, options: Options) -> bool:
    """Whether ``annotator`` names a column with one name in each row."""
    name = str(options.annotator)
    is_flat_export = name.endswith(".users") and name.removesuffix(".users") in table.positions
    return name != BY_COLUMNS and table.position(name) is not None and not is_flat_export


def holds_several_answers(table: Table, options: Options) -> bool:
    """Whether an item may have several answers, as it may not with one a row and no ``item``."""
    return options.item is not None or not has_row_for_each_answer(table, options)


def answer_columns(table: Table, options: Options) -> list[int]:
    """The columns that ``target`` or ``tags`` names, in a file with a row for each item."""
    key = "tags" if options.target is None else "target"
    names = [
        part.strip()
        for name in as_names(getattr(options, key))
        for part in (name.split(",") if table.position(name) is None else [name])
    ]
    if len(options.role_keys) > 1:
        raise MlxError(f"{table.path}: give only one of {listing(map(option, options.role_keys))}.")
    if not names and options.annotator != BY_COLUMNS:
        table.find(str(options.annotator), option("annotator"))
    if not names:
        raise MlxError(
            f"{table.path}: name the annotators' columns with {option('target')} if each cell is "
            f"a class, or with {option('tags')} if it lists tags."
        )
    return list(dict.fromkeys(table.find(name, option(key)) for name in names))


def stacked_name(table: Table) -> str:
    """The name of the one column that takes the place of several answers."""
    name = "consensus"
    while name in table.positions:
        name += "_"
    return name


def _from_rows(table: Table, options: Options, ordinary: Options) -> AnswerRows:
    index = table.find(str(options.annotator), option("annotator"))
    ordinary = replace(ordinary, drop=(*ordinary.drop, table.columns[index].name))
    # pandas saves the numbers of a column that has blanks as 3.0.
    names, codes = table.words(index)
    annotators = np.array([*map(plain_number, names), ""], dtype=object)[as_indices(codes)]
    answers = AnswerRows(table, ordinary, np.arange(len(table)), annotators)
    if options.target is None:
        return answers
    is_given = ~np.isnan(table.vector(table.find(str(options.target), option("target"))))
    return _only(answers, is_given)


def _from_columns(table: Table, options: Options, ordinary: Options) -> AnswerRows:
    columns = answer_columns(table, options)
    cells = np.column_stack([_words(table, index, options) for index in columns])
    is_missing, notices = _missing_answers(table, columns, cells, options)
    sources, places = np.nonzero(~is_missing)
    annotators = np.array(table.names(columns), dtype=object)[places]
    answers = _stacked(table, ordinary, columns, sources, annotators, cells[sources, places])
    answers = answers._replace(notices=notices)
    return answers if options.target is None else _as_classes(answers)


def _missing_answers(
    table: Table, columns: list[int], cells: Array, options: Options
) -> tuple[Array, tuple[str, ...]]:
    """Which cells of the annotators' columns are no answer, and what to note about that."""
    is_blank, gaps = cells == "", _gap_words(cells, options)
    are_plain_gaps = not is_blank.any() and all(word.lower() in _NO_ANSWER for word in gaps)
    if gaps and (are_plain_gaps or options.blank_labels in ("unknown", "unlabelled")):
        notice = (
            f"{table.path}: {quoted(gaps[0])} is read as no answer. If it is a label, set "
            f"{option('whole_tags', gaps[0])}."
        )
        return is_blank | np.isin(cells, gaps), (notice,)
    if gaps and options.blank_labels is None:
        row, place = np.argwhere(cells == gaps[0])[0]
        no_tags = f" If it is an answer of no tags, set {option('blank_labels', 'off')}."
        raise MlxError(
            f"{table.where(row)}: {quoted(gaps[0])} in {table.quoted_name(columns[place])} may be "
            f"no answer or a label. If it is no answer, set {option('blank_labels', 'unlabelled')}."
            f" If it is a label, set {option('whole_tags', gaps[0])}."
            + (no_tags if options.tags else "")
        )
    if options.tags is not None and options.blank_labels == "off":
        return np.column_stack([question_marks(table, index) for index in columns]), ()
    if options.tags is not None and options.blank_labels is None and is_blank.any():
        notice = (
            f"{table.path}: a blank cell is read as no answer, and [] as an answer of no tags. If "
            f"a blank is such an answer, set {option('blank_labels', 'off')}."
        )
        return is_blank, (notice,)
    return is_blank, ()


def _gap_words(cells: Array, options: Options) -> list[str]:
    """The words, such as N/A, that may stand for no answer, unless the user has named its mark."""
    if options.unknown_mark is not None:
        return []
    words = set(cells.ravel()) - {"", "[]", *as_names(options.whole_tags)}
    signs = {word for word in words if not any(map(str.isalnum, word))}
    if not all(map(looks_blank, signs)):  # Beside +, - is a label.
        words -= signs
    return sorted(filter(looks_blank, words))


def _words(table: Table, index: int, options: Options) -> Array:
    """One annotator's cells, with numbers spelt as in a column that has no blanks."""
    names, codes = table.coded(index) if options.tags is None else table.words(index)
    if all(plain_number(name).isdecimal() or name.lower() in _NO_ANSWER for name in names):
        names = tuple(map(plain_number, names))
    return np.array([*names, ""], dtype=object)[as_indices(codes)]


def _from_export(table: Table, options: Options, ordinary: Options) -> AnswerRows:
    [index, *others] = answer_columns(table, options)
    if others:
        table.find(str(options.annotator), option("annotator"))
    found = np.array(list(exported_answers(table, index, options)), dtype=object)
    sources, annotators, cells = found.T
    replaced = [index, *parallel_columns(table, index).values()]
    answers = _stacked(table, ordinary, replaced, sources.astype(int), annotators, cells)
    answers = answers._replace(options=replace(answers.options, question=options.question))
    return answers if options.target is None else _as_classes(_single_choices(answers, table))


def _single_choices(answers: AnswerRows, whole: Table) -> AnswerRows:
    """The annotations that make a choice, each with that choice for its cell."""
    table = answers.table
    tagged = read_tag_column(table, len(table.columns) - 1, answers.options)
    choices = [tagged.cells[code].tags for code in tagged.codes]
    for answer, chosen in enumerate(choices):
        if len(chosen) > 1:
            raise MlxError(
                f"{table.where(answer)}: an answer chooses {listing(map(quoted, chosen))}, and so "
                f"is no class. Name the column with {option('tags')}, not {option('target')}."
            )
    cells = ["".join(chosen) for chosen in choices]
    table = _with_column(whole.take(answers.sources), stacked_name(whole), cells)
    return _only(answers._replace(table=table), np.array(cells) != "")


def _stacked(
    table: Table,
    options: Options,
    replaced: list[int],
    sources: Array,
    annotators: Array,
    cells: Array,
) -> AnswerRows:
    """Each answer's row of the file, with its cell in a new last column, as a column of tags."""
    _check_any(table, sources)
    name = stacked_name(table)
    options = replace(options, tags=name, target=None, drop=(*options.drop, *table.names(replaced)))
    stacked = _with_column(table.take(sources), name, cells.tolist())
    return AnswerRows(stacked, options, sources, annotators)


def _as_classes(answers: AnswerRows) -> AnswerRows:
    """The same answers, with the last column for their class. Numbers keep their order."""
    table = answers.table
    last = len(table.columns) - 1
    column = table.columns[last]
    words = column.categories or ()
    if all(word.removeprefix("-").isdecimal() for word in words):
        ordered = tuple(sorted(words, key=int))
        codes = recode(table.vector(last), words, ordered)
        values = table.select(range(last + 1), [(last, codes)])
        columns = [*table.columns[:-1], Column(column.name, "nominal", ordered)]
        table = replace(table, columns=columns, values=values)
    options = replace(answers.options, tags=None, question=None, target=column.name)
    if options.unknown_mark is not None:  # That mark alone is no answer, so NA is a class.
        options = replace(options, whole_tags=tuple(filter(looks_blank, words)) or None)
    return answers._replace(table=table, options=options)


def _with_column(table: Table, name: str, cells: Sequence[str]) -> Table:
    words, codes = code_words(list(cells))
    if is_sparse(table.values):
        values = sparse.hstack([table.values, sparse.csr_array(codes[:, None])], format="csr")
    else:
        values = np.column_stack([table.values, codes])
    return replace(
        table,
        columns=[*table.columns, Column(name, "string", words)],
        values=values,
        cells=table.cells and [*table.cells, np.array(cells, dtype=np.dtypes.StringDType())],
    )


def _only(answers: AnswerRows, is_given: Array) -> AnswerRows:
    _check_any(answers.table, np.flatnonzero(is_given))
    return answers if is_given.all() else answers.take(np.flatnonzero(is_given))


def _check_any(table: Table, rows: Array) -> None:
    """Refuse a file, or a part of a split, in which no row has an answer."""
    n_train = len(table.parts[0]) if table.parts else table.n_train
    if not len(rows):
        raise MlxError(f"{table.path}: no row has an answer.")
    if n_train and not rows[0] < n_train <= rows[-1]:
        raise MlxError(f"{table.path}: no row of its training or its test part has an answer.")
