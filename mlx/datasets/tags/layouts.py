"""A row's tags where one cell does not tell all: several columns, several rows, or a verdict."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from mlx._learn.base.arrays import Array
from mlx.datasets.formats.table import Table
from mlx.datasets.formats.words import plain_number, quoted
from mlx.datasets.options import Options
from mlx.datasets.states import CellState, TagCell
from mlx.datasets.tags.annotations import several_answers
from mlx.datasets.tags.column import TagRows, read_option_column, read_tag_column
from mlx.datasets.tags.syntax import listed
from mlx.datasets.tags.ticks import find_option_columns, only_say_yes_or_no
from mlx.errors import MlxError, listing, option


class _ToolColumn(NamedTuple):
    """A column that an annotation tool puts beside the labels, to say which rows count."""

    labels: str  # a pattern for the name of the labels' column
    name: str  # which may refer to that match
    setting_aside: set[str]
    other_words: set[str]


_VERDICTS = (
    _ToolColumn(r"label|accept", "answer", {"reject", "ignore"}, {"accept"}),  # Prodigy
    # Argilla, in its versions 1 and 2, and flattened.
    _ToolColumn(r"annotation", "status", {"discarded"}, {"default", "validated", "edited"}),
    _ToolColumn(r"responses\..+", "status", {"discarded", "pending"}, {"completed", "submitted"}),
    _ToolColumn(
        r".+\.responses", r"\g<0>.status", {"discarded", "draft"}, {"submitted", "none", "null"}
    ),
)


def verdicts(table: Table, index: int) -> tuple[int | None, Array]:
    """The column that judges these labels, and each row's word if that sets the row aside."""
    name = table.columns[index].name
    is_flattened = name.endswith(".responses")
    for beside in (f"{name}.users", f"{name}.status"):
        if is_flattened and beside in table.positions:
            for row, cell in enumerate(table.text(table.positions[beside])):
                if "," in cell or len(listed(cell) or ()) > 1:
                    raise MlxError(
                        f"{table.where(row)}: the row is unclear, since "
                        + several_answers(f"{name}.users")
                    )
    for pattern, beside, setting_aside, other_words in _VERDICTS:
        match = re.fullmatch(pattern, name)
        column = table.position(match.expand(beside)) if match else None
        if column is None:
            continue
        words = [cell.strip("[]'\"").lower() for cell in table.text(column)]
        if is_flattened:
            words = [word or "draft" for word in words]  # Nobody has answered these.
        if setting_aside.intersection(words) and set(words) <= {"", *setting_aside, *other_words}:
            return column, np.where(np.isin(words, list(setting_aside)), words, "")
    return None, np.full(len(table), "")


def asks_yes_or_no(table: Table, index: int) -> bool:
    """Whether Prodigy showed this column's label, to be accepted or rejected."""
    return table.columns[index].name == "label" and "reject" in verdicts(table, index)[1]


def read_tags(table: Table, columns: Sequence[int], options: Options) -> TagRows:
    """The tags in these columns. With ``item``, each row has the tags of its whole item."""
    ticks = find_option_columns(table, columns, options)
    if len(columns) > 1 and not ticks and only_say_yes_or_no(table, columns, options):
        raise _not_by_name(table, columns)
    parts = [
        read_option_column(table, index, options, ticks)
        if ticks and index in ticks.option_of
        else _judged(table, index, read_tag_column(table, index, options))
        for index in columns
    ]
    if len(parts) == 1 and options.item is None:
        return parts[0]
    if len({table.label_names.get(table.columns[index].name) for index in columns}) > 1:
        raise MlxError(
            f"{table.path}: the numbers in the columns of {option('tags')} stand for different "
            "names. Write the names in place of the numbers."
        )
    spelt = {tag for part in parts for cell in part.cells for tag in cell.tags}
    if any(part.n_places for part in parts) or set(map(plain_number, spelt)) == {"0", "1"}:
        raise _not_by_name(table, columns)
    first_rows = first_rows_of_items(table, options)
    of_item: dict[int, list[TagCell]] = {first: [] for first in np.unique(first_rows).tolist()}
    for row, first in enumerate(first_rows.tolist()):
        of_item[first] += [part.cells[part.codes[row]] for part in parts]
    # pandas saves the numbers of a column that has blanks as 3.0.
    is_numbered = all(tag.removesuffix(".0").isdecimal() for tag in spelt)
    notices = [notice for part in parts for notice in part.notices]
    return parts[0]._replace(
        cells=[_united(cells, is_numbered) for cells in of_item.values()],
        codes=np.searchsorted(list(of_item), first_rows),
        notices=(*notices, *(ticks.notices(table) if ticks else ())),
        ticks=ticks,
        homes=_homes(columns, parts, is_numbered),
        syntaxes={index: part.syntax for index, part in zip(columns, parts, strict=True)},
    )


def _not_by_name(table: Table, columns: Sequence[int]) -> MlxError:
    has_blanks = any(np.isnan(table.vector(index)).any() for index in columns)
    blanks = f" with {option('blank_labels', 'off')}" if has_blanks else ""
    return MlxError(
        f"{table.path}: {listing(map(table.quoted_name, columns))} must list tags by name or "
        "number, but the values are only 0 and 1, or yes and no. Name such columns in "
        f"{option('labels')}{blanks}, and give a vector one column and one row."
    )


def _homes(columns: Sequence[int], parts: list[TagRows], is_numbered: bool) -> dict[str, int]:
    """Each tag's column, in the columns' order. Empty if there is one, or any tag is in two."""
    homes: dict[str, int] = {}
    for index, part in zip(columns, parts, strict=True):
        for tag in (tag for cell in part.cells for tag in cell.tags):
            if homes.setdefault(plain_number(tag) if is_numbered else tag, index) != index:
                return {}
    return homes if len(columns) > 1 else {}


def _judged(table: Table, index: int, tagged: TagRows) -> TagRows:
    """Prodigy's yes or no is about the one label that it showed. Other verdicts skip the row."""
    column, words = verdicts(table, index)
    if column is None:
        return tagged
    cells, codes = tagged.cells, tagged.codes
    if asks_yes_or_no(table, index):
        is_no = words == "reject"
        # Each cell is there twice from here on: as accepted, and then as rejected.
        codes, words = np.where(is_no, codes + len(cells), codes), np.where(is_no, "", words)
        cells = [
            TagCell(dict.fromkeys(cell.tags, state), CellState.BLANK)
            for state in (CellState.ON, CellState.OFF)
            for cell in cells
        ]
    return tagged._replace(
        cells=[*cells, TagCell({}, CellState.SKIPPED)],
        codes=np.where(words == "", codes, len(cells)),
    )


def _united(cells: Iterable[TagCell], is_numbered: bool) -> TagCell:
    """A tag is on if any cell says so. A blank cell beside a filled one is only a spare place."""
    states: dict[str, CellState] = {}
    others = set()
    for cell in cells:
        others.add(cell.others)
        for spelt, state in cell.states.items():
            tag = plain_number(spelt) if is_numbered else spelt
            states[tag] = CellState.ON if states.get(tag) == CellState.ON else state
    if others == set(states.values()) == {CellState.BLANK}:
        states = {}
    return TagCell(states, min(others))


def first_rows_of_items(table: Table, options: Options) -> Array:
    """For each row, the first row of its item. Items do not reach across a split."""
    if options.item is None:
        return np.arange(len(table))
    names = table.text(table.find(options.item, option("item")))
    if (names == "").any():
        raise MlxError(
            f"{table.where(int((names == '').argmax()))}: {quoted(options.item)} is blank, so the "
            "row belongs to no item. Fill it in."
        )
    first_of: dict[tuple[bool, str], int] = {}
    n_train = table.n_train or 0
    return np.array([first_of.setdefault((n < n_train, name), n) for n, name in enumerate(names)])


def check_items_agree(table: Table, first_rows: Array, columns: Iterable[int]) -> None:
    """Refuse an item whose rows differ in a column that is learned from."""
    for index in columns:
        values = table.vector(index)
        differs = (values != values[first_rows]) & ~(
            np.isnan(values) & np.isnan(values[first_rows])
        )
        if differs.any():
            row = int(differs.argmax())
            raise MlxError(
                f"{table.where(row)}: {table.quoted_name(index)} differs from "
                f"{table.line_name(first_rows[row])}, which is the same item. "
                "If it says whether the tag applies, remove the rows where it does not. Otherwise "
                f"correct it, or list the column in {option('drop')}. If the rows are several "
                f"people's answers, name who answered with {option('annotator')}."
            )
