"""Reading ARFF, and KEEL's form of it: the header here, the rows in ``rows``."""

import re
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mlx._learn.base.hierarchy import Parents
from mlx.datasets.formats.arff.clus import declared_parents, with_empty_sets
from mlx.datasets.formats.arff.rows import RowReader
from mlx.datasets.formats.arff.syntax import BadLine, Token, quote, strptime_format, tokens
from mlx.datasets.formats.matrices import check_columns
from mlx.datasets.formats.table import Column, Roles, Table
from mlx.datasets.formats.words import commonest, quoted
from mlx.datasets.options import Options
from mlx.errors import MlxError, suggestion

_NUMERIC = re.compile("numeric|real|integer")
_KEEL_UNLABELLED = "unlabeled"
_DEFAULT_DATE = "yyyy-MM-dd'T'HH:mm:ss"
_RANGE = re.compile(r"([\[(][^\[\]()]*[\])])?")  # which may follow a numeric type
# Nearly every line of a wide file's header is one of these.
_PLAIN_ATTRIBUTE = re.compile(
    r"@attribute ([^ \t,{}%'\"]+) (?:numeric|(\{0, ?1\})) *", re.IGNORECASE | re.ASCII
)
# Clus allows a bare % inside a name, where in Weka a comment would start.
_NAME_WITH_PERCENT = re.compile(
    r"""(?i)^(\s*@attribute\s+)([^\s'"{}%]*+%[^\s{}]*+)(?=\s*\{|\s+(?:"""
    r"numeric|real|integer|string|date|hierarchical)\b)"
)
SPLIT_NUMBER = re.compile(r"(?<![^\s:])-split-number\s+(\d{1,12})")


class Header(NamedTuple):
    """What stands above the rows. ``keel`` has the columns of @input and of @output."""

    relation: str
    columns: list[Column]
    date_patterns: dict[int, str]
    n_lines: int
    keel: dict[str, list[int]]
    # By the column of a hierarchical attribute.
    parents: dict[int, Parents]


def read_arff(path: Path, content: str, options: Options) -> Table:
    """Every attribute of a dense or sparse ARFF file."""
    lines = content.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    header = _read_header(path, lines)
    numbers = [
        number
        for number in range(header.n_lines + 1, len(lines) + 1)
        if lines[number - 1].lstrip(" \t")[:1] not in ("", "%")
    ]
    if not numbers:
        raise MlxError(f"{path} has no rows after @data.")
    rows = [lines[number - 1] for number in numbers]
    if header.keel:
        rows = [row.replace("<null>", "?") for row in rows]
        # Not every semi-supervised file declares the class of its unlabelled rows.
        last = header.columns[-1]
        is_undeclared = last.categories and _KEEL_UNLABELLED not in last.categories
        if is_undeclared and any(row.rstrip().endswith(_KEEL_UNLABELLED) for row in rows):
            categories = (*(last.categories or ()), _KEEL_UNLABELLED)
            header.columns[-1] = last._replace(categories=categories)
    reader = RowReader(path, header.columns, header.date_patterns)
    values = reader.read(rows, numbers)
    columns = [
        column._replace(categories=tuple(reader.codes[index]))
        if column.kind == "string"
        else column
        for index, column in enumerate(header.columns)
    ]
    table = Table(path, columns, values, np.array(numbers), relation=header.relation)
    table = table.with_sorted_strings()
    if header.keel:
        _set_keel_roles(table, header.keel)
    for index, parents in header.parents.items():
        table.parents = parents
        table.columns[index] = with_empty_sets(table.columns[index], parents)
        table.own_roles = Roles("tags", [index], "the hierarchical attribute")
    if reader.saw_weights:
        table.notices.append(f"{path} gives its rows weights, which mlx does not use.")
    if split := SPLIT_NUMBER.search(header.relation):
        if 0 < int(split[1]) < len(table):
            table.n_train = int(split[1])
        else:
            table.notices.append(f"{path} has {len(table)} rows, so its {split[0]} is ignored.")
    return table


def _set_keel_roles(table: Table, keel: dict[str, list[int]]) -> None:
    """Whichever of @inputs and @outputs is left out has all the other attributes."""
    every = set(range(len(table.columns)))
    not_inputs = every.difference(keel.get("@input", every))
    outputs = set(keel.get("@output") or not_inputs)
    table.ignored = tuple(sorted(not_inputs - outputs))
    table.unlabelled = {table.columns[index].name: _KEEL_UNLABELLED for index in outputs}
    if outputs:
        is_multilabel = len(outputs) > 1
        table.own_roles = Roles("labels" if is_multilabel else "class", sorted(outputs), "@outputs")


def _places(parts: list[Token], columns: list[Column]) -> list[int]:
    place_of = {column.name: place for place, column in enumerate(columns)}
    names = [token.text for token in parts if token.is_value]
    for name in names:
        if name not in place_of:
            raise BadLine(
                f"no attribute {quoted(name)} is declared above.{suggestion(name, place_of)}"
            )
    return [place_of[name] for name in names]


def _read_header(path: Path, lines: list[str]) -> Header:
    relation = ""
    columns: list[Column] = []
    date_patterns: dict[int, str] = {}
    declared_at: dict[str, int] = {}
    keel: dict[str, list[int]] = {}
    parents: dict[int, Parents] = {}
    for number, line in enumerate(lines, 1):
        try:
            if plain := _PLAIN_ATTRIBUTE.fullmatch(line):
                column = Column(plain[1], "nominal", ("0", "1")) if plain[2] else Column(plain[1])
            elif not (parts := tokens(line := _with_quoted_name(line))):
                continue
            elif (keyword := parts[0].text.lower()) == "@relation":
                relation = " ".join(token.text for token in parts[1:])
                continue
            elif keyword in ("@input", "@inputs", "@output", "@outputs"):
                keel.setdefault(keyword.rstrip("s"), []).extend(_places(parts[1:], columns))
                continue
            elif keyword == "@data":
                if not columns:
                    raise BadLine("@data comes before any @attribute.")
                if len(parts) > 1:
                    raise BadLine("@data must stand alone. Start the rows on the next line.")
                return Header(relation, columns, date_patterns, number, keel, parents)
            elif keyword == "@attribute" and parts[2:] and parts[2].text.lower() == "hierarchical":
                if parents:
                    raise BadLine("this is a second hierarchical attribute. Keep one.")
                column = Column(parts[1].text, "string", ())
                parents[len(columns)] = declared_parents([t.text for t in parts[3:] if t.is_value])
            elif keyword == "@attribute":
                column = _attribute(parts)
                if column.kind == "date":
                    date_patterns[len(columns)] = _date_pattern(line, parts[3:])
            else:
                hint = suggestion(keyword, ("@relation", "@attribute", "@data"))
                raise BadLine(
                    f"expected @relation, @attribute or @data, found {quoted(parts[0].text)}.{hint}"
                )
            if declared_at.setdefault(column.name, number) != number:
                raise BadLine(
                    f"attribute {quoted(column.name)} was already declared on line "
                    f"{declared_at[column.name]}. Rename one of them."
                )
        except BadLine as error:
            raise MlxError(f"{path}, line {number}: {error}") from None
        columns.append(column)
        check_columns(path, len(columns))
    raise MlxError(f"{path} has no @data line. It is cut short, or it is not an ARFF file.")


def _with_quoted_name(line: str) -> str:
    return _NAME_WITH_PERCENT.sub(lambda match: f"{match[1]}{quote(match[2])} ", line)


def _date_pattern(line: str, parts: list[Token]) -> str:
    """The pattern that follows the word date, which may have blanks and yet no quotes."""
    if not parts:
        return _DEFAULT_DATE
    pattern = parts[0].text if len(parts) == 1 else line[parts[0].start : parts[-1].end]
    strptime_format(pattern)  # to refuse it on this line, and not in the first row
    return pattern


def _attribute(parts: list[Token]) -> Column:
    if len(parts) < 3 or not parts[1].is_value:
        raise BadLine("@attribute needs a name and a type, as in `@attribute age numeric`.")
    name, kind, rest = parts[1].text, parts[2].text.lower(), parts[3:]
    if parts[2].kind == "{":
        return Column(name, "nominal", _categories(name, rest))
    numeric = _NUMERIC.match(kind)
    if numeric and _RANGE.fullmatch(kind[numeric.end() :] + "".join(t.text for t in rest)):
        return Column(name)
    if kind == "string" and not rest:
        return Column(name, "string", ())
    if kind == "date":
        return Column(name, "date")
    if kind == "relational":
        raise BadLine(
            f"attribute {quoted(name)} is relational, a type that mlx does not read. "
            "Flatten it into ordinary attributes, or remove it."
        )
    raise BadLine(
        f"attribute {quoted(name)} has the type {quoted(' '.join(t.text for t in parts[2:]))}. "
        "Use numeric, string, date or a list such as {a,b}, and quote a name that has blanks."
    )


def _categories(name: str, parts: list[Token]) -> tuple[str, ...]:
    if not parts or parts[-1].kind != "}" or any(t.kind in ("{", "}") for t in parts[:-1]):
        raise BadLine(f"the values of {quoted(name)} must be one list in braces, on one line.")
    if (",", ",") in pairwise([",", *(token.kind for token in parts)]):
        raise BadLine(f"attribute {quoted(name)} lists an empty value. Remove the extra comma.")
    values = tuple(token.text for token in parts if token.is_value)
    if not values:
        raise BadLine(f"attribute {quoted(name)} lists no values.")
    if len(set(values)) < len(values):
        repeated, _ = commonest(values)
        raise BadLine(
            f"attribute {quoted(name)} lists {quoted(repeated)} twice. "
            "Remove one, or quote values that have blanks."
        )
    return values
