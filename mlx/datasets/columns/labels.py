"""From label, tag or class columns to ``Y``."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from mlx.base.arrays import Array
from mlx.datasets.columns.blanks import blank_cells, refuse_blanks
from mlx.datasets.columns.label_names import read_names
from mlx.datasets.formats.table import Table, check_dense_size, number_text, quoted, recode
from mlx.datasets.options import Options
from mlx.errors import MlxError, listing

if TYPE_CHECKING:
    from mlx.datasets.columns.tag_cells import TagSyntax

TRUTH = {"1": 1, "0": 0, "true": 1, "false": 0, "yes": 1, "no": 0, "y": 1, "n": 0, "t": 1, "f": 0}
TICKS = ("x", "✓", "✔", "√")
_NOT_A_LABEL = 2
_MANY_VALUED = (
    "mlx does not learn many-valued targets (multi-target data) together: check `labels`, or "
    "name one such column with `target`."
)
_TWO_WORDS = "If the column's two values mean yes and no, replace them by 1 and 0."
_ONE_CELL = "Correct the cell, or remove the row if it holds totals or units."


class Labels(NamedTuple):
    """``Y`` and its names. ``spelt`` has each label as the file has it: a column, tag or class.

    ``rare`` are those that ``min_label_count`` left out.
    """

    Y: Array
    names: tuple[str, ...]
    spelt: tuple[str, ...]
    notices: tuple[str, ...] = ()
    rare: tuple[str, ...] = ()
    syntax: "TagSyntax | None" = None


def read_labels(table: Table, kind: str, columns: Sequence[int], options: Options) -> Labels:
    """The labels in these columns, which are of the ``kind`` labels, tags or class."""
    if options.blank_labels != "off" or kind == "class":
        refuse_blanks(table, columns, kind)
    names = () if options.label_names is None else read_names(options.label_names)
    if kind == "tags":
        return _tag_column(table, columns[0], names, options)
    if kind == "class":
        if options.min_label_count:
            raise MlxError(
                f"{table.path} has one class a row; `min_label_count` is for labels or tags."
            )
        return _class_column(table, columns[0], names)
    Y, spelt = label_columns(table, columns, options), [table.columns[i].name for i in columns]
    _check_count(table, names, len(columns))
    kept, labels = _common(table, names or spelt, spelt, Y.sum(axis=0), options.min_label_count)
    return labels._replace(Y=Y if kept.all() else np.ascontiguousarray(Y[:, kept]))


def truth_of(text: str) -> int:
    """1 for a word that means yes, 0 for no, and 2 for any other."""
    return TRUTH.get(re.sub(r"(?<=^[01])[.,]0+$", "", text.lower()), _NOT_A_LABEL)


def label_columns(table: Table, columns: Sequence[int], options: Options) -> Array:
    """One label for each yes-or-no column. Where blanks are off, a tick is on."""
    check_dense_size(table.path, len(table), len(columns), "labels")
    Y = np.empty((len(columns), len(table)), dtype=np.uint8)
    blank_is_off = options.blank_labels == "off"
    for place, index in enumerate(columns):
        column, vector = table.columns[index], table.vector(index)
        if column.categories in (None, ("0", "1")):
            Y[place] = np.where(vector == 0, 0, np.where(vector == 1, 1, _NOT_A_LABEL))
        else:
            words = column.categories or ()
            truths = [1 if blank_is_off and w.lower() in TICKS else truth_of(w) for w in words]
            Y[place] = np.array([*truths, 0])[np.nan_to_num(vector, nan=-1).astype(int)]
        if blank_is_off:
            Y[place, blank_cells(table, index, "labels")] = 0
        if Y[place].max() == _NOT_A_LABEL:
            row = int(Y[place].argmax())
            many_valued = column.kind == "nominal" or np.mean(Y[place] == _NOT_A_LABEL) > 0.2
            advice = _MANY_VALUED if many_valued else _ONE_CELL
            raise MlxError(
                f"{table.where(row)}: the label {quoted(column.name)} is "
                f"{quoted(table.text(index)[row])}, but a label must be 0/1, true/false or yes/no. "
                + (_TWO_WORDS if len(column.categories or ()) == 2 else advice)
            )
    return np.ascontiguousarray(Y.T)


def as_number(word: str) -> str:
    """A label's number in one spelling: 3 for 3.0, 3. and 03."""
    return re.sub(r"^\+?0*(\d+)(?:\.0*)?$", r"\1", word)


def _check_count(table: Table, names: Sequence[str], count: int) -> None:
    if names and count and len(names) != count:
        raise MlxError(
            f"{table.path} has {count:,} labels, but `label_names` has {len(names):,} names."
        )


def _numbers(table: Table, first_rows: Mapping[str, int], names: Sequence[str]) -> list[str]:
    """The number of each name. ``first_rows`` has the labels that occur, which must be such."""
    numbers = list(map(str, range(len(names))))
    for word in sorted(first_rows.keys() - set(numbers), key=lambda w: (first_rows[w], w)):
        advice = "Leave `label_names` out if the labels are names already."
        if word.lstrip("-").isdecimal():
            advice = "The first name is that of number 0, and every number needs a line."
        raise MlxError(
            f"{table.where(first_rows[word])}: the label {quoted(word)} is not a number from 0 to "
            f"{len(names) - 1}, so `label_names` has no name for it. {advice}"
        )
    return numbers


def _unused_notice(table: Table, names: Sequence[str], counts: Array) -> tuple[str, ...]:
    unused = [name for name, count in zip(names, counts, strict=True) if not count]
    notice = (
        f"{table.path}: no row has {listing(map(quoted, unused))} of `label_names`. "
        "Check that the first name is that of number 0."
    )
    return (notice,) if unused else ()


def _class_column(table: Table, index: int, given_names: tuple[str, ...]) -> Labels:
    column, vector = table.columns[index], table.vector(index)
    if column.categories is None and (fractions := np.flatnonzero(vector % 1)).size:
        raise MlxError(
            f"{table.where(fractions[0])}: the class {quoted(column.name)} is "
            f"{number_text(float(vector[fractions[0]]))}, which looks like a measurement. "
            "mlx predicts classes and labels; name such a column with `target`."
        )
    names, codes = table.coded(index)
    if table.format == "LIBSVM" and all(name.lstrip("-").isdecimal() for name in names):
        in_order = tuple(sorted(names, key=int))
        names, codes = in_order, recode(codes, names, in_order)
    Y = codes.astype(np.int64)
    check_dense_size(table.path, len(table), len(given_names or names), "classes")
    notices = _compare_files(table, [{name} for name in names], Y, "class")
    if as_list := next((name for name in names if re.fullmatch(r"\[.*\]|\{.*\}", name)), None):
        notices += (
            f"{table.path}: the class {quoted(as_list)} looks like a list of tags. "
            f"If it is, name {quoted(column.name)} with `tags` (--tags).",
        )
    if not given_names:
        return Labels(Y, names, names, notices + spelling_notice(table, index, names))
    occurring, first_rows = np.unique(Y, return_index=True)
    words = [as_number(names[code]) for code in occurring]
    spelt = _numbers(table, dict(zip(words, first_rows.tolist(), strict=True)), given_names)
    Y = np.array(list(map(int, words)))[np.searchsorted(occurring, Y)]
    notices += _unused_notice(table, given_names, np.bincount(Y, minlength=len(spelt)))
    return Labels(Y, given_names, tuple(spelt), notices)


def _tag_column(table: Table, index: int, names: Sequence[str], options: Options) -> Labels:
    from mlx.datasets.columns.tags import read_tags

    column = quoted(table.columns[index].name)
    patterns, codes, syntax, n_places, notices = read_tags(table, index, options.tag_separator)
    n_places = n_places or table.n_labels
    _check_count(table, names, n_places)
    if names:
        patterns = [set(map(as_number, tags)) for tags in patterns]
    counts: Counter[str] = Counter()
    first_rows: dict[str, int] = {}
    occurring = np.unique(codes, return_index=True, return_counts=True)
    for code, row, count in zip(*occurring, strict=True):
        for tag in patterns[code]:
            counts[tag] += count
            first_rows[tag] = min(row, first_rows.get(tag, row))
    if not counts:
        raise MlxError(f"{table.path}: the column {column} has no tags in any row.")
    if names or n_places:
        spelt = _numbers(table, first_rows, names or [""] * n_places)
    else:
        spelt = sorted(counts, key=float if table.format == "LIBSVM" else str)
    totals = np.array([counts[tag] for tag in spelt])
    _, labels = _common(table, names or spelt, spelt, totals, options.min_label_count)
    check_dense_size(table.path, len(table), len(labels.names), "tags")
    place_of = {tag: place for place, tag in enumerate(labels.spelt)}
    notices = labels.notices + notices + _compare_files(table, patterns, codes, "tag")
    blank = np.count_nonzero(codes == len(patterns) - 1)
    if blank and options.blank_labels is None:
        notices += (
            f"{table.path}: {blank:,} {'row has' if blank == 1 else 'rows have'} a blank {column} "
            "cell, so no tag. If that means not labelled yet, set `blank_labels` "
            "(--blank-labels) to unlabelled.",
        )
    notices += (
        _unused_notice(table, names, totals) if names else spelling_notice(table, index, spelt)
    )
    Y = tag_matrix(patterns, codes, place_of, len(place_of))
    return labels._replace(Y=Y, notices=notices, syntax=syntax)


def tag_matrix(
    patterns: Sequence[set[str]], codes: Array, place_of: Mapping[str, int], width: int
) -> Array:
    """The 0/1 matrix of rows with the tags ``patterns[codes]``, less tags that have no place."""
    matrix = np.zeros((len(patterns), width), dtype=np.uint8)
    for row, tags in zip(matrix, patterns, strict=True):
        row[[place_of[tag] for tag in tags if tag in place_of]] = 1
    return matrix[codes]


def _common(
    table: Table, names: Sequence[str], spelt: Sequence[str], counts: Array, least: int | None
) -> tuple[Array, Labels]:
    """Which labels are in ``least`` rows, and these labels, as yet with no ``Y``."""
    is_common = counts >= (least or 0)
    if not is_common.any():
        raise MlxError(
            f"{table.path}: no label is in {least:,} rows; the commonest is in "
            f"{counts.max():,}. Lower `min_label_count`."
        )
    both = np.array([names, spelt], object)
    kept, rare = both[:, is_common], both[:, ~is_common]
    notices: tuple[str, ...] = ()
    if rare.size:
        notices = (
            f"{table.path}: left out {len(rare[0]):,} of {len(names):,} labels for being in fewer "
            f"than {least:,} rows: {listing(rare[0])}.",
        )
    return is_common, Labels(np.empty(0), tuple(kept[0]), tuple(kept[1]), notices, tuple(rare.flat))


def _compare_files(
    table: Table, patterns: Sequence[set[str]], codes: Array, what: str
) -> tuple[str, ...]:
    """Refuse a test file with none of the training file's labels, and point out new ones."""
    if not table.parts:
        return ()
    train, test = table.parts
    seen, tested = (
        {label for code in np.unique(part) for label in patterns[code]}
        for part in np.split(codes, [len(train)])
    )
    new = listing(map(quoted, sorted(tested - seen)))
    if new and not seen & tested:
        raise MlxError(
            f"The training and test files have no {what} in common: {train.path} has "
            f"{listing(map(quoted, sorted(seen))) or 'none'}, but {test.path} has {new}. "
            "Spell them alike."
        )
    notice = f"{test.path} has {new}, which no row of {train.path} has to learn from."
    return (notice,) if new else ()


def spelling_notice(table: Table, index: int, names: Sequence[str]) -> tuple[str, ...]:
    """Point out a spreadsheet's words that are probably one, typed in several ways."""
    spellings: dict[str, list[str]] = {}
    for name in names if table.cells else ():
        key = unicodedata.normalize("NFKC", name).casefold().replace("’", "'").rstrip(".")
        spellings.setdefault(" ".join(key.split()), []).append(name)
    twins = [" and ".join(map(quoted, found)) for found in spellings.values() if found[1:]]
    if not twins:
        return ()
    others = f" So do {listing(twins[1:])}." if twins[1:] else ""
    return (
        f"{table.path}: {twins[0]} in {quoted(table.columns[index].name)} are spelt nearly alike, "
        f"but count as different.{others} If they mean the same, spell them alike in the file.",
    )
