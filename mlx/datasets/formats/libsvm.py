"""LIBSVM files, and their form for extreme classification, which starts with three counts."""

import io
import re
from bisect import bisect_left
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mlx._learn.base.arrays import Array, Matrix
from mlx.datasets.formats.matrices import canonical, check_columns, side_by_side
from mlx.datasets.formats.storage import LINE
from mlx.datasets.formats.table import Column, NewCells, Roles, Table
from mlx.datasets.formats.words import code_words, number_text, quoted
from mlx.datasets.options import Options
from mlx.errors import MlxError

_COUNTS = re.compile(r"\s*(\d{1,12})[ \t]+(\d{1,12})[ \t]+(\d{1,12})\s*", re.ASCII)
# The labels are the words before the first that has a colon.
_ROW = re.compile(r"((?:[ \t]*+[^\s:#]++(?!:))*+)([^#]*)")
_LABEL = re.compile(r"[+-]?\d{1,15}(\.0*)?", re.ASCII)
_SOURCE = "the start of each line"


class _Lines(NamedTuple):
    """``rows`` are places in ``lines``, and so is ``header``, the line of counts."""

    lines: list[str]
    rows: list[int]
    header: int | None
    counts: tuple[int, ...]


def _lines(path: Path, content: str, keep_blank: bool = False) -> _Lines:
    lines = LINE.findall(content)
    rows = [n for n, line in enumerate(lines) if line.lstrip()[:1] not in ("", "#")]
    counts = _COUNTS.fullmatch(lines[rows[0]]) if rows else None
    uncommented = [n for n, line in enumerate(lines) if not line.lstrip().startswith("#")]
    if not counts:
        return _Lines(lines, uncommented if keep_blank else rows, None, ())
    header, stated = rows.pop(0), int(counts[1])
    # A row with neither labels nor features is a blank line, which only the count can show.
    with_blank = [n for n in uncommented if n > header]
    if len(rows) < stated <= len(with_blank) and max(rows, default=0) <= with_blank[stated - 1]:
        rows = with_blank[:stated]
    if len(rows) != stated:
        raise MlxError(
            f"{path} has {len(rows):,} rows, but line {header + 1} says {stated:,}. "
            "If it is not cut short, correct that count."
        )
    return _Lines(lines, rows, header, tuple(map(int, counts.groups())))


def _parts(line: str) -> tuple[str, str]:
    """The text of a line's labels, and that of its features."""
    match = _ROW.match(line)
    assert match
    return match[1], match[2]


def _parsed(rows: list[str]) -> Matrix | None:
    from sklearn.datasets import load_svmlight_file

    text = "".join(f"0 {row}\n" for row in rows)
    try:
        return load_svmlight_file(io.BytesIO(text.encode()), zero_based=True)[0]
    except (ValueError, OverflowError):
        return None


def _index_order(pair: str) -> tuple[bool, int, str]:
    """Sorts qid first, and then by index, without parsing text that may be no number."""
    return not pair.startswith("qid:"), pair.find(":"), pair


def _features(table: Table, rows: list[str]) -> Matrix:
    X = _parsed(rows)
    if X is None:
        # scikit-learn wants rising indices, which not every writer gives.
        rows = [" ".join(sorted(row.split(), key=_index_order)) for row in rows]
        X = _parsed(rows)
    if X is None:
        row = bisect_left(range(len(rows)), True, key=lambda n: _parsed(rows[: n + 1]) is None)
        raise MlxError(
            f"{table.where(row)}: expected pairs such as 3:0.5, with a decimal point and each "
            f"index once, but found {quoted(rows[row])}."
        )
    return X


def _labels(table: Table, row: int, text: str, options: Options) -> str:
    words = text.replace(",", " ").split()
    for word in words:
        if not _LABEL.fullmatch(word):
            raise MlxError(
                f"{table.where(row)}: the label {quoted(word)} is not a whole number. "
                "A line has its class or its labels, such as 0,3 and then pairs such as 3:0.5."
            )
    none = "" if options.blank_labels in ("unlabelled", "unknown") else "[]"
    return ",".join(number_text(float(word)) for word in words) or none


def read_libsvm(path: Path, content: str, options: Options) -> Table:
    """A column ``feature3`` for the index 3, and a last column ``labels``."""
    # Among new rows, which have no labels, a blank line is a row of zeros.
    lines, rows, header, counts = _lines(path, content, options.unlabelled)
    if not rows:
        raise MlxError(f"{path} has no rows.")
    table = Table(path, [], np.empty(0), np.array(rows) + 1)
    parts = [_parts(lines[n]) for n in rows]
    labels = [_labels(table, row, text, options) for row, (text, _) in enumerate(parts)]
    names, codes = code_words(labels)
    X = _features(table, [features.strip() for _, features in parts])
    # Indices start at 1 unless one is 0, or the stated count leaves room for 0.
    first, end = 0 if 0 in X.indices else 1, X.shape[1]
    if counts:
        _, n_features, table.n_labels = counts
        if end <= n_features:
            first = 0
        if end > first + n_features:
            raise MlxError(
                f"{path} has the index {end - 1}, but says it has {n_features:,} features."
            )
        end = first + n_features
        check_columns(path, table.n_labels)
    check_columns(path, end - first)
    X.resize(len(rows), end)
    table.values = side_by_side(X[:, first:], codes[:, None])
    table.columns = [
        *(Column(f"feature{n}") for n in range(first, end)),
        Column("labels", "string", names),
    ]
    is_multilabel = header is not None or any("," in name or name == "[]" for name in names)
    table.own_roles = Roles("tags" if is_multilabel else "class", [end - first], _SOURCE)
    return table


def with_features(table: Table, names: list[str]) -> Table:
    """The table with these features. A file does not mention one that is zero throughout."""
    assert table.own_roles
    labels, zeros = len(table.columns) - 1, len(table.columns)
    places = [*(table.positions.get(name, zeros) for name in names), labels]
    return replace(
        table,
        columns=[*map(Column, names), table.columns[-1]],
        values=canonical(side_by_side(table.values, np.zeros((len(table), 1)))[:, places]),
        own_roles=table.own_roles._replace(columns=[len(names)]),
    )


def aligned(train: Table, test: Table) -> tuple[Table, Table]:
    """Two files with the same features."""
    features = {column.name for column in (*train.columns[:-1], *test.columns[:-1])}
    names = sorted(features, key=lambda name: int(name.removeprefix("feature")))
    return with_features(train, names), with_features(test, names)


def rewrite_libsvm(table: Table, options: Options, keep: Array, changes: NewCells) -> bytes:
    """The file with only the rows of ``keep``, and with these labels changed."""
    text = table.reread(options)
    lines, rows, header, _ = _lines(table.path, text.content)
    for row, cells in changes.items():
        if set(cells) != {len(table.columns) - 1}:
            raise MlxError(f"{table.path}: only the labels that start a line can be changed.")
        labels = ",".join(re.findall(r"-?\d+", cells[len(table.columns) - 1]))
        old, features = _parts(lines[rows[row]])
        rest = lines[rows[row]][len(old) :]
        if not labels and not features.strip():  # The line must not pass for a blank one.
            rest = f" {table.columns[0].name.removeprefix('feature')}:0{rest}"
        lines[rows[row]] = labels + (" " if rest[:1].strip() else "") + rest
    for row in np.flatnonzero(~keep).tolist():
        lines[rows[row]] = ""
    if header is not None:
        lines[header] = re.sub(r"\d+", str(keep.sum()), lines[header], count=1)
    return text.encode(lines)
