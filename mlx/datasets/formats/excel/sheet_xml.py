"""What a sheet's XML says beside its values, which openpyxl's quick reader passes over."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from mlx.datasets.formats.cells.grid import Merge
from mlx.errors import MlxError

_PIECE_BYTES, _OVERLAP_BYTES = 1 << 22, 10_000
_ASKS_FOR_CALCULATION = re.compile(rb"""\bfullCalcOnLoad=["'](?:1|true)""")
_MERGED = re.compile(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
_HAS_FORMULA = re.compile(rb"[<:]f[ >/]")
_FORMULA_CELL = re.compile(
    rb"""<((?:\w+:)?)c\ (?P<attributes>[^>]*?\br="(?P<column>[A-Z]+)(?P<row>\d+)"[^>]*+)>\s*+
    <\1f\b[^>]*?(?:/>|>[^<]*+</\1f>)\s*+
    (?:<\1v\ ?/>|<\1v>(?P<value>[^<]*+)</\1v>)?\s*+</\1c>""",
    re.VERBOSE,
)


def pieces(part: IO[bytes]) -> Iterator[bytes]:
    """A large part in pieces that overlap, so that every cell is whole in one of them."""
    tail = b""
    while piece := part.read(_PIECE_BYTES):
        yield tail + piece
        tail = piece[-_OVERLAP_BYTES:]


def merged_ranges(sheet: Iterator[bytes]) -> list[Merge]:
    """Every range of cells that is merged into one."""
    from openpyxl.utils import range_boundaries

    ranges = dict.fromkeys(cells.decode() for piece in sheet for cells in _MERGED.findall(piece))
    return [
        Merge(range(top, bottom + 1), range(left - 1, right))
        for left, top, right, bottom in map(range_boundaries, ranges)
    ]


def refuse_uncalculated(path: Path, workbook: bytes, sheet: Iterator[bytes]) -> None:
    """Refuse a formula that a script wrote, whose stand-in for a value would pass for data.

    openpyxl saves no value. XlsxWriter saves 0, and asks for the workbook to be calculated.
    """
    first_of_column: dict[bytes, bytes] = {}
    has_values = set()
    for piece in filter(_HAS_FORMULA.search, sheet):
        for cell in _FORMULA_CELL.finditer(piece):
            name = cell["column"] + cell["row"]
            if not cell["value"] and b't="str"' not in cell["attributes"]:
                raise _uncalculated(path, name)
            first_of_column.setdefault(cell["column"], name)
            if cell["value"] != b"0" or b't="b"' in cell["attributes"]:
                has_values.add(cell["column"])
    only_zeros = [name for column, name in first_of_column.items() if column not in has_values]
    if only_zeros and _ASKS_FOR_CALCULATION.search(workbook):
        raise _uncalculated(path, only_zeros[0])


def _uncalculated(path: Path, cell: bytes) -> MlxError:
    return MlxError(
        f"{path}: the formula in {cell.decode()} has never been calculated. Open the workbook in "
        "Excel and save it; in LibreOffice, press Ctrl+Shift+F9 first."
    )
