"""JSON Lines, and JSON arrays of records. Nested objects give columns such as ``author.age``."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mlx._learn.base.arrays import Array
from mlx.datasets.formats.cells.values import (
    SpeltNumber,
    empty_table,
    json_text,
    not_a_column,
    parse_float,
    table_of_values,
    value_like,
)
from mlx.datasets.formats.table import NewCells, Table
from mlx.datasets.formats.words import commonest, quoted
from mlx.datasets.options import Options
from mlx.errors import MlxError

_BETWEEN = re.compile(r"[\s,:\x1e]*")
_LINE_END = re.compile(r"\r\n?|\n")
_AS_RECORDS = 'It needs one object for each row; in pandas, use to_json(orient="records").'


class _Span(NamedTuple):
    value: Any
    start: int
    end: int


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        key, _ = commonest(key for key, _ in pairs)
        raise ValueError(f"an object has the key {quoted(key)} twice")
    return members


_DECODER = json.JSONDecoder(object_pairs_hook=_object, parse_float=parse_float, strict=False)


def _spans(path: Path, text: str, at: int = 0, end: int | None = None) -> Iterator[_Span]:
    """The values that stand one after another, with their places, which an edit needs."""
    while (between := _BETWEEN.match(text, at)) and (at := between.end()) < (end or len(text)):
        try:
            value, after = _DECODER.raw_decode(text, at)
        except (ValueError, RecursionError) as error:
            place = getattr(error, "pos", at)
            line = len(_LINE_END.findall(text, 0, place)) + 1
            fault = "it nests too deep" if isinstance(error, RecursionError) else error
            excerpt = _LINE_END.split(text[place : place + 30])[0]
            raise MlxError(
                f"{path}, line {line}: this is not valid JSON at {quoted(excerpt)} "
                f"({getattr(error, 'msg', fault)}). Check for a record that is cut short, text "
                "that is not in double quotes, a comment, or a comma too many."
            ) from error
        yield _Span(value, at, after)
        at = after


def _inside(path: Path, text: str, span: _Span) -> list[_Span]:
    """The items of an array, or the keys and values of an object in turn."""
    return list(_spans(path, text, span.start + 1, span.end - 1))


def _records(path: Path, text: str, options: Options) -> tuple[list[_Span], bool]:
    """The records, and whether they stand in an array."""
    records, in_array = list(_spans(path, text)), False
    if len(records) == 1 and isinstance(outer := records[0].value, dict):
        lists = [
            span
            for span in _inside(path, text, records[0])[1::2]
            if isinstance(span.value, list) and span.value and isinstance(span.value[0], dict)
        ]
        if len(lists) == 1 and not outer.keys() & options.named_columns:
            records = lists
        elif all(isinstance(value, list | dict) for value in outer.values()):
            raise MlxError(f"{path} does not hold records. {_AS_RECORDS}")
    if len(records) == 1 and isinstance(records[0].value, list):
        records, in_array = _inside(path, text, records[0]), True
    for number, span in enumerate(records, 1):
        if not isinstance(span.value, dict):
            raise MlxError(
                f"{path}: item {number} is {quoted(text[span.start : span.end])}. {_AS_RECORDS}"
            )
    return records, in_array


def _flat(
    record: dict[str, Any], kept_whole: set[str], prefix: str = ""
) -> Iterator[tuple[str, Any]]:
    """Each column's name and value. An object gives its members, unless it is ``kept_whole``."""
    for key, value in record.items():
        if isinstance(value, dict) and prefix + key not in kept_whole:
            yield from _flat(value, kept_whole, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _are_integers_as_floats(values: list[Any]) -> bool:
    """Whether every value is like 3.0, as pandas writes a column of integers that has gaps."""
    return all(
        isinstance(value, SpeltNumber) and value.text.endswith(".0")
        for value in values
        if value is not None and value == value
    )


def _column(records: list[dict[str, Any]], name: str) -> list[Any]:
    values = [record.get(name) for record in records]
    if _are_integers_as_floats(values):
        return [None if value is None else float(value) for value in values]
    return values


def read_json(path: Path, content: str, options: Options) -> Table:
    """One column for each key. A key that a record lacks is missing there."""
    spans, in_array = _records(path, content, options)
    kept_whole = options.named_columns
    try:
        records = [_object(list(_flat(span.value, kept_whole))) for span in spans]
    except (ValueError, RecursionError) as error:
        raise MlxError(f"{path}: its nested objects cannot be made columns, as {error}.") from error
    names = list({name: None for record in records for name in record})
    if in_array:
        table = empty_table(path, np.arange(1, len(spans) + 1), len(names), "record")
    else:
        line_ends = [match.end() for match in _LINE_END.finditer(content)]
        lines = np.searchsorted(line_ends, [span.start for span in spans], side="right") + 1
        table = empty_table(path, lines, len(names), "line")
    columns = [_column(records, name) for name in names]
    return table_of_values(table, names, columns, options)


def _with_value(path: Path, record: str, name: str, value: str) -> str:
    """The text of an object, with another value under this column's name."""
    members = list(_spans(path, record, 1, len(record) - 1))
    # A key such as "a.b" comes before the member b of an object a.
    pairs = sorted(zip(members[::2], members[1::2], strict=True), key=lambda p: p[0].value != name)
    for key, old in pairs:
        if isinstance(old.value, dict) and name.startswith(f"{key.value}."):
            value = _with_value(
                path, record[old.start : old.end], name[len(key.value) + 1 :], value
            )
        elif key.value != name:
            continue
        return record[: old.start] + value + record[old.end :]
    end = members[-1].end if members else 1
    return f"{record[:end]}{', ' if members else ''}{json.dumps(name)}: {value}{record[end:]}"


def rewrite_json(table: Table, options: Options, keep: Array, changes: NewCells) -> bytes:
    """The file with only the records of ``keep``, and with these values changed."""
    text = table.reread(options)
    content, kept_whole = text.content, options.named_columns
    spans, _ = _records(table.path, content, options)
    records = [content[span.start : span.end] for span in spans]
    escape = content.isascii() or not text.encoding.startswith("utf")
    for index in {index for cells in changes.values() for index in cells}:
        name = table.columns[index].name
        others = [dict(_flat(span.value, kept_whole)).get(name) for span in spans]
        if all(other is None for other in others):
            raise not_a_column(table, name)
        # A column may hold one tag as it is, and several in a list or an object.
        others.sort(key=lambda other: not isinstance(other, list | dict))
        has_float_integers = _are_integers_as_floats(others)
        for row in (row for row, cells in changes.items() if index in cells):
            value = value_like(changes[row][index], others)
            if has_float_integers and isinstance(value, int):
                value = float(value)
            records[row] = _with_value(table.path, records[row], name, json_text(value, escape))
    # Each record takes along what stands before it: a comma, a line end, its indentation.
    pieces = [content[: spans[0].start]]
    for number, row in enumerate(np.flatnonzero(keep).tolist()):
        pieces += [content[spans[row - 1].end : spans[row].start] if number else "", records[row]]
    return text.encode([*pieces, content[spans[-1].end :]])
