"""Label cells that are neither on nor off, and rows that are not labelled yet."""

from collections.abc import Sequence

import numpy as np

from mlx._learn.base.arrays import Array
from mlx.datasets.columns.totals import find_totals
from mlx.datasets.formats.table import Roles, Table
from mlx.datasets.formats.words import GAP_MARKS, GAP_WORDS, quoted
from mlx.datasets.options import Options, as_names
from mlx.datasets.states import CellState, class_marks, marked_cells
from mlx.datasets.tags.column import TagRows
from mlx.datasets.tags.layouts import verdicts
from mlx.errors import MlxError, option

GOLD_ADVICE = "Fill it in or remove the row."
_GAP_CLASSES = (GAP_WORDS | GAP_MARKS) - {"none", "missing"}


def _off_or_unknown() -> str:
    return f"If a blank means no, set {option('blank_labels')} to off; if nobody knows, to unknown"


def blank_advice() -> str:
    """How to say what a blank label means."""
    return f"{_off_or_unknown()}; if such rows are not labelled yet, to unlabelled."


def blank_cells(table: Table, index: int, kind: str, mark: str | None = None) -> Array:
    """Which rows are blank in a label or class column. For NA as a class, see ``_gap_classes``."""
    blank = np.isnan(table.vector(index))
    if kind == "labels" and table.columns[index].name in table.label_names:
        blank |= table.vector(index) == -1  # as Hugging Face has it
    if kind == "labels" and table.columns[index].categories:
        names, codes = table.coded(index)
        blank |= np.isin(codes, [n for n, name in enumerate(names) if name.lower() in GAP_WORDS])
    return blank & ~marked_cells(table, index, mark)


def looks_blank(name: str) -> bool:
    """Whether a class such as N/A may as well be a blank."""
    return name.lower() in _GAP_CLASSES


def _gap_classes(table: Table, index: int, options: Options) -> Array:
    """Which rows have such a class, unless the file declares it or the user has called it one."""
    column = table.columns[index]
    names = column.categories or ()
    if column.kind != "string" or table.cells is None:
        return np.zeros(len(table), dtype=bool)
    classes = set(as_names(options.whole_tags))
    signs = {name for name in names if not any(map(str.isalnum, name))}
    if not all(map(looks_blank, signs)):  # Beside +, - is a class.
        classes |= signs
    gaps = [code for code, name in enumerate(names) if looks_blank(name) and name not in classes]
    return np.isin(table.vector(index), gaps)


def refuse_gap_classes(table: Table, columns: Sequence[int], options: Options) -> None:
    """Ask what N/A is, in the class column, which comes first, or in that of verified classes."""
    for index in columns:
        if not (is_gap := _gap_classes(table, index, options)).any():
            continue
        row = int(is_gap.argmax())
        cell = table.text(index)[row]
        advice = f"leave such rows out with {option('blank_labels', 'unlabelled')}."
        raise MlxError(
            f"{table.where(row)}: {quoted(cell)} in {table.quoted_name(index)} may be a class or a "
            f"blank ({is_gap.sum():,} in all). If it is a class, set {option('whole_tags', cell)}. "
            f"If not, {advice if index == columns[0] else GOLD_ADVICE.lower()}"
        )


def refuse_blanks(
    table: Table, columns: Sequence[int], kind: str, blank: Array, advice: str
) -> None:
    """Refuse the cells of the mask ``blank``, which has a column for each of ``columns``."""
    if not blank.any():
        return
    row, place = np.argwhere(blank)[0]
    rows, cells = np.count_nonzero(blank.any(axis=1)), np.count_nonzero(blank)
    if blank.all() and advice != GOLD_ADVICE:
        advice = "It is unknown in every row: such data can only be given to `mlx predict`."
    noun = {"labels": "label", "tags": "list of tags", "class": "class"}[kind]
    total = f"{cells:,} cells in {rows:,} rows" if cells > rows else f"{rows:,} in all"
    raise MlxError(
        f"{table.where(row)}: the {noun} {table.quoted_name(columns[place])} is unknown "
        f"(blank or ?; {total}). {advice}"
    )


def question_marks(table: Table, index: int) -> Array:
    """Which rows have ? for their tags. In ARFF, every missing value is a ?."""
    return table.cells[index] == "?" if table.cells else np.isnan(table.vector(index))


def refuse_unsettled(table: Table, roles: Roles, options: Options) -> None:
    """Refuse a blank class, or ? for tags, unless an option says what it means."""
    if roles.kind == "class":
        blank = blank_cells(table, roles.columns[0], "class")
        advice = (
            f"Fill it in, or leave such rows out by setting {option('blank_labels')} to unlabelled."
        )
        refuse_blanks(table, roles.columns, "class", blank[:, None], advice)
    elif roles.kind == "tags" and options.blank_labels is None and options.unknown_mark != "?":
        unknown = np.column_stack([question_marks(table, index) for index in roles.columns])
        refuse_blanks(table, roles.columns, "tags", unknown, blank_advice())


def _without_labels(
    table: Table, roles: Roles, options: Options, tagged: TagRows | None
) -> tuple[Array, Array]:
    """The rows that the file itself sets aside, and those with a blank label."""
    if tagged:
        skipped = np.array([cell.others == CellState.SKIPPED for cell in tagged.cells])
        return skipped[tagged.codes], tagged.has_blank()
    mark, index = options.unknown_mark, roles.columns[0]
    blank = np.any([blank_cells(table, n, roles.kind, mark) for n in roles.columns], axis=0)
    if roles.kind == "labels":
        return np.zeros(len(table), dtype=bool), blank
    blank |= _gap_classes(table, index, options)
    skipped = verdicts(table, index)[1] != ""
    for word in class_marks(table, index, mark):
        skipped |= marked_cells(table, index, word)
    return skipped, blank


def labelled_rows(
    table: Table, roles: Roles, options: Options, tagged: TagRows | None
) -> tuple[Array, list[str]]:
    """A mask of the rows to use, and notices about the others.

    A row whose one class is unknown has nothing to learn from, so it counts as not labelled.
    """
    leaves_out = ("unlabelled", "unknown") if roles.kind == "class" else ("unlabelled",)
    skipped, blank = _without_labels(table, roles, options, tagged)
    is_total = np.zeros(len(table), dtype=bool)
    if not options.accepts("totals"):
        is_total[[row for row, is_sure in find_totals(table) if is_sure]] = True
    blank &= ~skipped & ~is_total & (options.blank_labels in leaves_out)
    for part in np.split(skipped | blank | is_total, [table.n_train] if table.n_train else []):
        if part.all():
            subject = "its training or its test part" if table.n_train else "it"
            if not blank.any():
                raise MlxError(f"{table.path}: no row of {subject} is labelled.")
            advice = "" if roles.kind == "class" else f" {_off_or_unknown()}."
            raise MlxError(
                f"{table.path}: every row of {subject} has a blank label, so none is left.{advice}"
            )
    notices = []
    if skipped.any():
        notices.append(
            f"{table.path}: left out {skipped.sum():,} of {len(table):,} rows that are marked as "
            f"unlabelled, skipped, rejected or discarded, first at "
            f"{table.line_name(int(skipped.argmax()))}."
        )
    if blank.any():
        notice = (
            f"{table.path}: left out {blank.sum():,} of {len(table):,} rows as not labelled yet"
        )
        if partly := np.count_nonzero(blank & _has_known_label(table, roles, tagged)):
            notice += (
                f", {partly:,} of them with only some labels blank. To learn from their other "
                f"labels, set {option('blank_labels')} to unknown"
            )
        notices.append(f"{notice}. `mlx predict` can label them.")
    return ~(skipped | blank | is_total), notices


def _has_known_label(table: Table, roles: Roles, tagged: TagRows | None) -> Array:
    if tagged:
        return np.array([bool(cell.states) for cell in tagged.cells])[tagged.codes]
    if roles.kind == "class":
        return np.zeros(len(table), dtype=bool)
    return ~np.all([blank_cells(table, n, roles.kind) for n in roles.columns], axis=0)
