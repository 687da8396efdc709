"""A row of totals, as spreadsheets and pivot tables put under their data."""

import re
from collections.abc import Iterator

import numpy as np

from mlx._learn.base.arrays import Array, is_sparse
from mlx.datasets.formats.table import FRAME, Table

_TOTAL = re.compile(
    r"((grand|overall) )?(totals?|totale|totaal|gesamt|summe|summa|suma|sum|average|mean"
    r"|итого|合计|总计|合計)( \w+)?:?",
    re.IGNORECASE,
)
_FEWEST_TERMS = 5  # that are not 0, below which a row may equal the others' sum by chance
_ROUNDING = 1e-3


def find_totals(table: Table) -> Iterator[tuple[int, bool]]:
    """The last row of each of the table's files that looks like totals, and whether surely."""
    end = 0
    for part in table.files:
        end += len(part)
        is_sheet = part.cells is not None or part.format == FRAME
        if not is_sheet or is_sparse(part.values) or len(part) < 3:
            continue
        if _is_named_so(part):
            has_gaps = np.isnan(part.values[-1]) & ~np.isnan(part.values[-2])
            sums_up = any(_is_sum(cells) or _is_mean(cells) for cells in _numeric_columns(part))
            yield end - 1, sums_up or bool(has_gaps.any())
        elif _has_only_sums(part):
            yield end - 1, True


def _is_named_so(table: Table) -> bool:
    """Whether the last row's first cell that is filled says so, as no other row's does."""
    for index in np.flatnonzero(~np.isnan(table.values[-1]))[:1]:
        words, codes = table.columns[index].categories, table.vector(index)
        if words and _TOTAL.fullmatch(words[int(codes[-1])]):
            n_alike = sum(bool(_TOTAL.fullmatch(word)) for word in words[:1000])
            return n_alike <= 1 and codes[-1] not in codes[:-1]
    return False


def _numeric_columns(table: Table) -> Iterator[Array]:
    """Those that the last row fills."""
    for index in np.flatnonzero(~np.isnan(table.values[-1])).tolist():
        if table.columns[index].kind == "numeric":
            yield table.vector(index)


def _is_sum(cells: Array) -> bool:
    return bool(np.isclose(cells[-1], np.nansum(cells[:-1]), rtol=_ROUNDING))


def _is_mean(cells: Array) -> bool:
    known = cells[:-1][~np.isnan(cells[:-1])]
    return len(known) > 0 and bool(np.isclose(cells[-1], known.mean(), rtol=10 * _ROUNDING))


def _has_only_sums(table: Table) -> bool:
    is_beyond_chance = False
    for cells in _numeric_columns(table):
        if not _is_sum(cells):
            return False
        # A small number may equal a sum of few terms, or of terms that cancel.
        terms = np.abs(np.nan_to_num(cells[:-1]))
        if np.count_nonzero(terms) >= _FEWEST_TERMS and abs(cells[-1]) > terms.max():
            is_beyond_chance = True
    return is_beyond_chance
