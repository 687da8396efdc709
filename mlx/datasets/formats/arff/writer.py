"""Writing ARFF: a dataset as a new file, or an edited copy of a user's file."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mlx._learn.base.arrays import Array, is_sparse
from mlx._runtime.files import write_file
from mlx._runtime.text import Text
from mlx.datasets.dataset import Dataset
from mlx.datasets.formats.arff.clus import as_written
from mlx.datasets.formats.arff.reader import SPLIT_NUMBER
from mlx.datasets.formats.arff.rows import row_cells
from mlx.datasets.formats.arff.syntax import quote, tokens
from mlx.datasets.formats.matrices import side_by_side
from mlx.datasets.formats.mulan_xml import xml_text
from mlx.datasets.formats.storage import LINE, pack, unpacked_name
from mlx.datasets.formats.table import Column, NewCells, Roles, Table
from mlx.datasets.formats.words import number_text
from mlx.datasets.options import FilePath, Options


def table_of(dataset: Dataset) -> Table:
    """The features and any text, then the labels or the class, as a file would hold them."""
    targets = dataset.label_names if dataset.multilabel else (*dataset.label_columns, "class")[:1]
    columns = [
        Column(f.name) if f.categories is None else Column(f.name, "nominal", f.categories)
        for f in dataset.features
    ]
    text_codes = []
    for name in dataset.text:
        texts, codes = np.unique(dataset.aside[name], return_inverse=True)
        columns.append(Column(name, "string", tuple(texts)))
        text_codes.append(codes)
    taken = {*targets, *(column.name for column in columns)}
    for index, column in enumerate(columns):
        if (name := column.name) in targets:  # A word of the text may also be a label's name.
            while name in taken:
                name += "_"
            columns[index] = column._replace(name=name)
            taken.add(name)
    first_label = len(columns)
    if dataset.multilabel:
        columns += [Column(name, "nominal", ("0", "1")) for name in dataset.label_names]
    else:
        columns.append(Column(targets[0], "nominal", dataset.label_names))
    Y = dataset.Y if dataset.unknown is None else np.where(dataset.unknown, np.nan, dataset.Y)
    values = side_by_side(dataset.X, np.column_stack([*text_codes, Y]).astype(float))
    # MEKA takes what follows the first colon for options.
    relation = dataset.name.replace(":", " ")
    roles = None
    if dataset.multilabel:
        relation += f": -C -{len(dataset.label_names)}"
        roles = Roles("labels", [*range(first_label, len(columns))], "its generator")
    if dataset.n_train:
        relation += f" -split-number {dataset.n_train}"
    lines = np.arange(1, len(dataset) + 1)
    return Table(Path(dataset.name), columns, values, lines, "row", relation, own_roles=roles)


def _arff_lines(table: Table) -> Iterator[str]:
    spelt = [[quote(name) for name in column.categories or ()] for column in table.columns]

    def cell(index: int, value: float) -> str:
        if math.isnan(value):
            return "?"
        return spelt[index][int(value)] if spelt[index] else number_text(value)

    yield f"@relation {quote(table.relation)}\n\n"
    for column, values in zip(table.columns, spelt, strict=True):
        kind = "{" + ",".join(values) + "}" if values else "numeric"
        kind = "string" if column.kind == "string" else kind
        yield f"@attribute {quote(column.name)} {kind}\n"
    yield "\n@data\n"
    matrix = table.values
    strings = [index for index, column in enumerate(table.columns) if column.kind == "string"]
    for row in range(len(table)):
        if is_sparse(matrix):
            stored = slice(*matrix.indptr[row : row + 2])
            entries = zip(
                matrix.indices[stored].tolist(), matrix.data[stored].tolist(), strict=True
            )
            cells = dict.fromkeys(strings, 0.0) | dict(entries)  # An omitted string is misread.
            yield "{" + ",".join(f"{n} {cell(n, cells[n])}" for n in sorted(cells)) + "}\n"
        else:
            yield ",".join(cell(*entry) for entry in enumerate(matrix[row].tolist())) + "\n"


def xml_path(path: Path) -> Path:
    """Where MULAN's label file goes for this data file."""
    return unpacked_name(path).with_suffix(".xml")


def arff_text(dataset: Dataset) -> str:
    """The dataset as ARFF, sparse if ``X`` is. MEKA opens it, and MULAN with ``labels_xml``."""
    return "".join(_arff_lines(table_of(dataset)))


def labels_xml(dataset: Dataset) -> str:
    """MULAN's XML file for ``arff_text``."""
    return xml_text(dataset.label_names, dataset.parents)


def write_arff(dataset: Dataset, path: FilePath) -> None:
    """Write ``arff_text``, and for multi-label data MULAN's XML beside it."""
    write_file(Path(path), pack(Path(path), arff_text(dataset).encode()))
    if dataset.multilabel:
        write_file(xml_path(Path(path)), labels_xml(dataset))


def rewrite_arff(table: Table, options: Options, keep: Array, changes: NewCells) -> bytes:
    """The file with only the rows of ``keep``, and with these cells changed."""
    if table.format is None:
        lines, text = LINE.findall("".join(_arff_lines(table))), Text("")
        places = list(range(len(lines) - len(table), len(lines)))
    else:
        lines, places, text = [], [], Text("")
        # The two files of a catalogue set have one header, so the second adds only its rows.
        for part in table.files:
            text = part.reread(options)
            skipped = part.lines[0] - 1 if lines else 0
            if lines and not lines[-1].endswith(("\n", "\r")):
                lines[-1] += "\n"
            places += (part.lines - 1 - skipped + len(lines)).tolist()
            lines += LINE.findall(text.content)[skipped:]
    for row, cells in changes.items():
        line = lines[places[row]].rstrip("\r\n")
        lines[places[row]] = _arff_row(line, cells, table) + lines[places[row]][len(line) :]
    for row in np.flatnonzero(~keep).tolist():
        lines[places[row]] = ""
    if table.n_train and not table.parts:
        split = f"-split-number {keep[: table.n_train].sum()}"
        lines[: places[0]] = [SPLIT_NUMBER.sub(split, line) for line in lines[: places[0]]]
    return text.encode(lines)


def _arff_row(line: str, changes: dict[int, str], table: Table) -> str:
    if table.parents:
        changes = {index: as_written(cell, table.parents) for index, cell in changes.items()}
    cells, _ = row_cells(line, table.columns)
    parts = tokens(line)
    if parts[0].kind != "{":
        for index in sorted(changes, reverse=True):
            line = line[: cells[index].start] + quote(changes[index]) + line[cells[index].end :]
        return line
    spelt = {index: line[token.start : token.end] for index, token in cells.items()}
    for index, value in changes.items():
        column = table.columns[index]
        omitted = {"numeric": "0", "nominal": (column.categories or ("",))[0]}.get(column.kind)
        spelt[index] = quote(value)
        if value == omitted:
            del spelt[index]
    closing = next(token for token in parts if token.kind == "}")
    entries = ",".join(f"{index} {spelt[index]}" for index in sorted(spelt))
    return line[: parts[0].end] + entries + line[closing.start :]
