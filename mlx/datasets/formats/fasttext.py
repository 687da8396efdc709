"""fastText's files: one text a line, in which the words such as ``__label__a`` are its labels."""

import json
import re
from pathlib import Path

import numpy as np

from mlx.base.arrays import Array
from mlx.datasets.formats.storage import LINE
from mlx.datasets.formats.table import Column, NewCells, Roles, Table
from mlx.datasets.formats.words import code_words
from mlx.datasets.options import Options

_PREFIX = "__label__"
_LABEL = re.compile(rf"(?<!\S){_PREFIX}(\S+)[ \t]*")


def read_fasttext(path: Path, content: str, options: Options) -> Table:
    """The columns ``text`` and ``labels``. It is multi-label if any line has several."""
    lines = LINE.findall(content)
    rows = [n for n, line in enumerate(lines) if line.strip() or options.training is not None]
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
        np.array(rows) + 1,
        cells=[np.array(column, dtype=np.dtypes.StringDType()) for column in cells],
        own_roles=Roles("tags" if is_multilabel else "class", [1], f"the {_PREFIX} words"),
        own_text=("text",),
    )


def rewrite_fasttext(table: Table, options: Options, keep: Array, changes: NewCells) -> bytes:
    """The file with only the lines of ``keep``, and with these labels changed."""
    text = table.reread(options)
    lines = LINE.findall(text.content)
    for row, cells in changes.items():
        [cell], place = cells.values(), table.lines[row] - 1
        labels = json.loads(cell) if cell.startswith(('["', "[]")) else cell.split()
        lines[place] = "".join(f"{_PREFIX}{label} " for label in labels) + _LABEL.sub(
            "", lines[place]
        )
    for number in table.lines[~keep]:
        lines[number - 1] = ""
    return text.encode(lines)
