"""The cleaned data of several annotators, which has a row for each item and not for each answer."""

import io
import json
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from mlx.cleaning.changes import Changes
from mlx.datasets.annotators.items import item_frame
from mlx.datasets.columns.assemble import Loaded
from mlx.datasets.formats.excel.escapes import escaped
from mlx.datasets.formats.storage import pack, unpacked_name
from mlx.errors import MlxError, listing

_SUFFIXES = (".csv", ".tsv", ".xlsx", ".jsonl", ".json", ".parquet")
_SHEET_ROWS, _SHEET_COLUMNS, _CELL_CHARACTERS = 1_048_576, 16_384, 32_767


def cleaned_items(loaded: Loaded, changes: Changes, frame: pd.DataFrame | None) -> pd.DataFrame:
    """The items that stay, with their labels."""
    return item_frame(loaded, changes.Y, frame).iloc[np.flatnonzero(changes.keep)].copy()


def check_item_format(path: Path) -> None:
    """Refuse a name whose format a table of items is not written in."""
    if unpacked_name(path).suffix.lower() not in _SUFFIXES:
        raise MlxError(
            f"The answers become a new table with a row for each item, so {path} must end in one "
            f"of {listing(_SUFFIXES)}."
        )


def items_file(loaded: Loaded, changes: Changes, path: Path) -> bytes:
    """The ``cleaned_items``, in the format that the name says."""
    items = cleaned_items(loaded, changes, None)
    suffix = unpacked_name(path).suffix.lower()
    if suffix == ".parquet":
        stream = io.BytesIO()
        items.to_parquet(stream, index=False)
        return pack(path, stream.getvalue())
    if suffix in (".json", ".jsonl"):
        # pandas' own writer would round the numbers.
        records = items.astype(object).where(items.notna(), None).to_dict("records")
        lines = [json.dumps(record, ensure_ascii=False) for record in records]
        text = "\n".join(lines) if suffix == ".jsonl" else "[" + ",\n".join(lines) + "]"
        return pack(path, f"{text}\n".encode())
    for name in items.columns[items.dtypes == "object"]:
        items[name] = [_as_text(cell) for cell in items[name]]
    if suffix == ".xlsx":
        return pack(path, _workbook(items, path))
    layout = loaded.table.layout
    # Semicolons go with decimal commas, which the cells keep.
    separator = ";" if layout and layout.separator == ";" else ","
    text = items.to_csv(
        index=False, sep="\t" if suffix == ".tsv" else separator, lineterminator="\n"
    )
    return pack(path, text.encode())


def _workbook(items: pd.DataFrame, path: Path) -> bytes:
    from openpyxl import Workbook

    rows = [list(items.columns), *items.astype(object).where(items.notna(), None).to_numpy()]
    rows = [[escaped(cell) if isinstance(cell, str) else cell for cell in row] for row in rows]
    longest = max(len(cell) for row in rows for cell in row if isinstance(cell, str))
    if len(rows) > _SHEET_ROWS or len(items.columns) > _SHEET_COLUMNS or longest > _CELL_CHARACTERS:
        raise MlxError(
            f"{path} cannot hold the items: a sheet has {_SHEET_ROWS:,} rows, {_SHEET_COLUMNS:,} "
            f"columns and {_CELL_CHARACTERS:,} characters in a cell. Write a .csv file."
        )
    workbook = Workbook()
    sheet = workbook.active
    for row in rows:
        sheet.append(row)
    for cell in chain.from_iterable(sheet.rows):
        if isinstance(cell.value, str):
            cell.data_type = "s"  # Text that starts with = would be a formula.
    stream = io.BytesIO()
    workbook.save(stream)
    return stream.getvalue()


def _as_text(cell: object) -> object:
    return json.dumps(cell, ensure_ascii=False) if isinstance(cell, list) else cell
