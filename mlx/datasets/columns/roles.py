"""Which columns hold the labels."""

import re
from itertools import takewhile
from os import PathLike
from pathlib import Path

import numpy as np

from mlx.datasets.columns.label_columns import TICKS, TRUTH, truth_of
from mlx.datasets.formats import mulan_xml
from mlx.datasets.formats.cells.header_check import refuse_header_rows
from mlx.datasets.formats.table import FRAME, Roles, Table
from mlx.datasets.formats.words import quoted
from mlx.datasets.options import Options, as_names
from mlx.datasets.states import CellState, is_mark, marked_cells
from mlx.datasets.tags.ticks import find_option_columns, refuse_write_ins
from mlx.errors import MlxError, option

_MEKA_COUNT = re.compile(r"(?<![^\s:])-C\s+(-?\d{1,12})(?![\d.])")
_END = re.compile(r"(first|last)\s*:\s*(.*)", re.IGNORECASE)
_LIKE_A_LIST = re.compile(r"[;|,]|^[\[{].*[\]}]$")
_DISTINCT_SHARE_OF_IDS = 0.9


def _how() -> str:
    return (
        f"Name the label columns with {option('labels')} (an XML file, first:N, last:N or names), "
        f"a column of tags with {option('tags')}, or the class with {option('target')}."
    )


def find_roles(table: Table, options: Options, unused: set[int]) -> Roles:
    """Take the first rule that applies. ``unused`` are the dropped and the text columns."""
    if table.format == FRAME:
        refuse_header_rows(table)
    if len(keys := options.role_keys) > 1:
        raise MlxError(f"{table.path}: give only one of {option(keys[0])} and {option(keys[1])}.")
    if options.target is not None:
        return Roles(
            "class", [table.find(str(options.target), option("target"))], "the option `target`"
        )
    if options.tags is not None:
        return Roles("tags", _tag_columns(table, options, unused), "the option `tags`")
    if options.labels is not None:
        return _as_tags_if_options(table, _named_labels(table, options, unused), options, unused)
    declared = table.own_roles or _xml_beside(table) or _meka_labels(table)
    return declared or _class_column(table, unused)


def _tag_columns(table: Table, options: Options, unused: set[int]) -> list[int]:
    """A survey's question stands for its columns, less those that are dropped."""
    columns: set[int] = set()
    for typed in as_names(options.tags):
        is_one_name = typed in table.groups or table.position(typed) is not None
        for name in [typed] if is_one_name else map(str.strip, typed.split(",")):
            found = table.find_all([name], option("tags"))
            if len(found) > 1:
                found = [index for index in found if index not in unused] or found
                if ticks := find_option_columns(table, found, options):
                    refuse_write_ins(table, found, ticks)
            columns.update(found)
    if not columns:
        raise MlxError(f"{table.path}: {option('tags')} is empty. {_how()}")
    return sorted(columns)


def _as_tags_if_options(table: Table, roles: Roles, options: Options, unused: set[int]) -> Roles:
    """Label columns that each hold the name of their option, and no yes, are columns of tags."""
    columns = [index for index in roles.columns if index not in unused]
    words = {word for index in columns for word in table.columns[index].categories or ()}
    names = {word for word in words if truth_of(word) == CellState.NO_LABEL} - {*TICKS}
    ticks = find_option_columns(table, columns, options) if names else None
    if not ticks or sum(tag in names for tag in ticks.option_of.values()) < 2:
        return roles
    refuse_write_ins(table, columns, ticks)
    return roles._replace(kind="tags", columns=columns)


def _named_labels(table: Table, options: Options, unused: set[int]) -> Roles:
    labels, source = options.labels, "the option `labels`"
    if isinstance(labels, PathLike) or (
        isinstance(labels, str) and labels.lower().endswith(".xml")
    ):
        return _from_xml(table, Path(labels))
    if isinstance(labels, str) and table.position(labels) is None and (end := _END.match(labels)):
        if not re.fullmatch("[0-9]{1,12}", end[2]):
            raise MlxError(
                f"{option('labels')} is {labels!r}, but needs a count, as in {end[1]}:6."
            )
        count = int(end[2]) if end[1].lower() == "first" else -int(end[2])
        # A dropped ID, a comment or a gold column at that end is not one of the N.
        skipped = {
            index for index in unused if not _is_yes_or_no(table, index, options.unknown_mark)
        }
        skipped.update(table.find_all(as_names(options.gold), option("gold")))
        return Roles(
            "labels", _at_an_end(table, count, f"{option('labels')} ({labels})", skipped), source
        )
    names = as_names(labels)
    if table.format == "MATLAB" and len(names) == 1 and names[0] in table.groups:
        return Roles("labels", table.groups[names[0]], f"the variable {names[0]}")
    if len(names) == 1 and names[0].isdecimal() and table.position(names[0]) is None:
        raise MlxError(
            f"{option('labels')} is {names[0]}. Say which: first:{names[0]} or last:{names[0]}."
        )
    columns = sorted(set(table.find_all(names, option("labels"))))
    if not columns:
        raise MlxError(f"{table.path}: {option('labels')} is empty. {_how()}")
    named = table.names(dict.fromkeys(table.find_all(names, option("labels"))))
    return Roles("labels", columns, source, named=named)


def _at_an_end(table: Table, count: int, asked_by: str, skipped: set[int]) -> list[int]:
    """The first ``count`` columns that are not ``skipped``, or the last ones if it is negative."""
    counted = [index for index in range(len(table.columns)) if index not in skipped]
    most = min(len(counted), len(table.columns) - 1)
    if not 0 < abs(count) <= most:
        raise MlxError(
            f"{table.path}: {asked_by} asks for {abs(count)} labels, but there is room for "
            f"1 to {most}. {_how()}"
        )
    return counted[:count] if count > 0 else counted[count:]


def _from_xml(table: Table, xml: Path) -> Roles:
    columns = {table.find(name, str(xml)) for name in mulan_xml.read_hierarchy(xml)}
    return Roles("labels", sorted(columns), xml.name, xml)


def _xml_beside(table: Table) -> Roles | None:
    for part in (part for part in table.files if part.format != FRAME):
        for xml, surely_fits in mulan_xml.files_beside(part.path):
            try:
                return _from_xml(table, xml)
            except MlxError:
                if surely_fits:
                    raise
    return None


def _meka_labels(table: Table) -> Roles | None:
    # What follows the name of a Weka filter is that filter's options, which may have a -C too.
    relation = table.relation.partition("-weka.filters")[0]
    count = _MEKA_COUNT.search(relation) or _MEKA_COUNT.search(relation.partition(":")[2].upper())
    if not count:
        return None
    source = f"-C {count[1]} in the relation name"
    return Roles("labels", _at_an_end(table, int(count[1]), source, set()), source)


def _is_yes_or_no(table: Table, index: int, mark: str | None = None) -> bool:
    column = table.columns[index]
    if column.categories is None:
        vector = table.vector(index)
        is_known = ~np.isnan(vector) & ~marked_cells(table, index, mark)
        return bool(np.isin(vector[is_known], (0, 1)).all())
    words = {name.lower() for name in column.categories if not is_mark(name, mark)}
    return words <= ({"0", "1"} if table.cells is None else TRUTH.keys())


def _class_column(table: Table, unused: set[int]) -> Roles:
    """A spreadsheet declares no types, so there the last column must also look like classes."""
    used = [index for index in range(len(table.columns)) if index not in unused]
    for index in used:
        column = table.columns[index]
        if column.name.lower() == "class" and (column.kind == "nominal" or table.cells):
            return Roles("class", [index], f"the name {column.name!r}")
    n_binary = len(list(takewhile(lambda index: _is_yes_or_no(table, index), reversed(used))))
    doubt = ""
    if n_binary > 1:
        missing = " whose XML file is missing" if table.cells is None else ""
        last_ones = f"last:{n_binary if n_binary < len(used) else 'N'}"
        doubt = (
            f"{table.path} ends in {n_binary} columns of 0/1 or yes/no, so it is probably "
            f"multi-label data{missing}. Say which are the labels with "
            f"{option('labels', last_ones)}, an XML file or names, or, if "
            f"there is one class column, name it with {option('target')}."
        )
    last = table.columns[used[-1]] if used else None
    if last and last.kind == "nominal":
        doubts = (doubt,) if doubt else ()
        return Roles("class", used[-1:], f"the last column, {last.name!r}", doubts=doubts)
    if doubt:
        raise MlxError(doubt)
    if last and table.cells and last.categories and not last.doubt:
        if listed := next(filter(_LIKE_A_LIST.search, last.categories), None):
            raise MlxError(
                f"{table.path}: the last column, {table.quoted_name(used[-1])}, has cells such as "
                f"{quoted(listed)}. If they are lists of tags, name the column with "
                f"{option('tags')}; if each is one class, with {option('target')}."
            )
        if len(last.categories) <= max(2, _DISTINCT_SHARE_OF_IDS * len(table)):
            return Roles("class", used[-1:], f"the last column, {last.name!r}")
    raise MlxError(
        f"{table.path}: nothing says which columns are the labels. {_how()}{table.header_hint}"
    )
