"""fastText's files: one text a line, in which the words such as ``__label__a`` are its labels."""

import json
import re
from itertools import accumulate
from pathlib import Path

import numpy as np

from mlx._learn.base.arrays import Array
from mlx.datasets.formats.storage import LINE
from mlx.datasets.formats.table import Column, NewCells, Roles, Table
from mlx.datasets.formats.words import code_words
from mlx.datasets.options import Options

_PREFIX = "__label__"
_LABEL = re.compile(rf"(?<!\S){_PREFIX}(\S+)[ \t]*")
# doccano saves its lines as CSV, so one with a comma, a quote or a line break is in quotes.
_IN_QUOTES = re.compile(r'"((?:[^"]|"")*+)"(\r\n?|\n|\Z)')
_RECORD = re.compile(f"{_IN_QUOTES.pattern}|{LINE.pattern}")
_QUOTED_LABEL = re.compile(f'(?m)^"{_PREFIX}')


def _records(content: str, options: Options) -> tuple[list[str], bool]:
    """Each text's line or lines as they are written, and whether quotes are those of CSV."""
    has_quoting = options.quoting != "none" and bool(_QUOTED_LABEL.search(content))
    if not has_quoting:
        return LINE.findall(content), False
    return [match[0] for match in _RECORD.finditer(content)], True


def _unquoted(record: str) -> str:
    match = _IN_QUOTES.fullmatch(record)
    return match[1].replace('""', '"') + match[2] if match else record


def _first_lines(records: list[str]) -> Array:
    """The line, from 1, on which each record starts."""
    lengths = (len(LINE.findall(record)) for record in records[:-1])
    return np.array([*accumulate(lengths, initial=1)])


def read_fasttext(path: Path, content: str, options: Options) -> Table:
    """The columns ``text`` and ``labels``. It is multi-label if any line has several."""
    records, has_quoting = _records(content, options)
    lines = list(map(_unquoted, records)) if has_quoting else records
    rows = [n for n, line in enumerate(lines) if line.strip() or options.unlabelled]
    labels = [_LABEL.findall(lines[n]) for n in rows]
    is_multilabel = options.tags is not None or any(words[1:] for words in labels)
    cells = [
        [_LABEL.sub("", lines[n]).strip() for n in rows],
        [json.dumps(words) if words and is_multilabel else "".join(words) for words in labels],
    ]
    (texts, text_codes), (names, codes) = map(code_words, cells)
    return Table(
        path,
        [Column("text", "string", texts), Column("labels", "string", names)],
        np.column_stack([text_codes, codes]),
        _first_lines(records)[rows] if has_quoting else np.array(rows) + 1,
        cells=[np.array(column, dtype=np.dtypes.StringDType()) for column in cells],
        own_roles=Roles("tags" if is_multilabel else "class", [1], f"the {_PREFIX} words"),
        own_text=("text",),
    )


def _relabelled(record: str, labels: list[str], has_quoting: bool) -> str:
    line = _unquoted(record) if has_quoting else record
    was_quoted = line != record
    line = "".join(f"{_PREFIX}{label} " for label in labels) + _LABEL.sub("", line)
    if not was_quoted:
        return line
    text = line.rstrip("\r\n")
    return '"' + text.replace('"', '""') + '"' + line[len(text) :]


def rewrite_fasttext(table: Table, options: Options, keep: Array, changes: NewCells) -> bytes:
    """The file with only the lines of ``keep``, and with these labels changed."""
    text = table.reread(options)
    records, has_quoting = _records(text.content, options)
    places = np.searchsorted(_first_lines(records), table.lines)
    for row, cells in changes.items():
        [cell] = cells.values()
        labels = json.loads(cell) if cell.startswith(('["', "[]")) else cell.split()
        records[places[row]] = _relabelled(records[places[row]], labels, has_quoting)
    for place in places[~keep]:
        records[place] = ""
    return text.encode(records)
