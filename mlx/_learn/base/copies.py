"""Telling the copies of a row from rows that are equal by chance."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from mlx._learn.base.arrays import Array
from mlx._learn.base.digests import CellDigests, as_numbers, cell_digests, row_digests, scrambled
from mlx._learn.base.scripts import UNSPACED

# How many rows like it a table is expected to hold by chance, if its columns or words are
# independent: below these, a row is rare, and a text or a row is beyond chance.
_RARE, _BEYOND_CHANCE = 1e-2, 1e-6
_FEWEST_WORDS = 4
_WORD_SAMPLE = 5000
# In scripts without spaces, each character counts as a word.
_WORD = re.compile(rf"{UNSPACED}|\S+")
# A text that more than this share and number of the rows have is a form's wording or a category.
_STOCK_SHARE, _STOCK_ROWS = 0.1, 10
# So many different rows are not all there twice, or all three times, by chance.
_FEWEST_REPEATED = 20


def find_copies(X: Any, texts: Sequence[Array] = ()) -> Array | None:
    """For each row, a number that it shares with its copies alone. None if no row has one.

    Rows are copies if they have the same long text, or if they are equal in every feature and
    text and chance does not explain that, as it does in a small categorical table.

    Parameters
    ----------
    X : array, sparse matrix or data frame of shape (rows, features)
    texts : list of arrays of shape (rows,)
        The columns of free text.

    Examples
    --------
    >>> rows = np.random.default_rng(0).normal(size=(50, 4))
    >>> find_copies(rows[[0, 1, 0, *range(2, 50)]])[:4]
    array([0, 1, 0, 2])
    >>> find_copies(rows > 0) is None
    True
    """
    coded = [_coded(column) for column in texts]
    try:
        numbers = as_numbers(X, [codes for codes, _ in coded])
    except (TypeError, ValueError):
        return None  # Whatever reads the features says what is wrong with them.
    if numbers.shape[0] < 2:
        return None
    groupings = [_equal_rows(numbers), *(_same_long_text(*column) for column in coded)]
    found = [groups for groups in groupings if groups is not None]
    return joined_groups(*found) if found else None


def has_copy(copies: Array) -> Array:
    """Which rows share their number with another."""
    return np.bincount(copies)[copies] > 1


def sets_of_copies(copies: Array) -> list[Array]:
    """For each size above 1, the rows of the sets of that size, as a (sets, size) matrix."""
    order = np.argsort(copies, kind="stable")
    sizes = np.bincount(copies)[copies[order]]
    return [order[sizes == size].reshape(-1, size) for size in np.unique(sizes[sizes > 1])]


def joined_groups(*groupings: Array) -> Array:
    """Groups, numbered as they first appear, that keep each of the given groups together."""
    groups = groupings[0]
    if len(groupings) > 1:
        from scipy import sparse

        leaders = np.concatenate([_first_of_group(grouping) for grouping in groupings])
        rows = np.tile(np.arange(len(groups)), len(groupings))
        links = sparse.coo_array((np.ones(len(rows)), (rows, leaders)), (len(groups),) * 2)
        _, groups = sparse.csgraph.connected_components(links, directed=False)
    return np.unique(_first_of_group(groups), return_inverse=True)[1]


def matching_rows(X: Any, among: Any) -> Array:
    """For each row of ``X``, the position of an equal row ``among`` the others, or -1."""
    digests = row_digests(as_numbers(X))
    known, first = np.unique(row_digests(as_numbers(among)), return_index=True)
    places = np.searchsorted(known, digests).clip(max=len(known) - 1)
    return np.where(known[places] == digests, first[places], -1)


def _first_of_group(groups: Array) -> Array:
    _, first, group = np.unique(groups, return_index=True, return_inverse=True)
    return first[group]


def _only(groups: Array, are_copies: Array) -> Array | None:
    """These groups, with each row of the others on its own."""
    if not are_copies.any():
        return None
    return np.where(are_copies[groups], groups, -1 - np.arange(len(groups)))


def _equal_rows(numbers: Any) -> Array | None:
    digests, first, groups, sizes = np.unique(
        row_digests(numbers), return_index=True, return_inverse=True, return_counts=True
    )
    repeats = sizes > 1
    if not repeats.any():
        return None
    if len(sizes) >= _FEWEST_REPEATED and np.gcd.reduce(sizes) > 1:
        return groups
    cells = cell_digests(numbers[first])
    log_expected = math.log(len(first)) + _log_chances(cells, len(first))
    is_rare = log_expected < math.log(_RARE)
    # Columns are seldom independent. But where chance makes rows equal, it also makes at least
    # as many that differ in just one column.
    has_near_miss = _has_near_miss(cells, digests)
    if (repeats & is_rare).sum() > (has_near_miss & is_rare).sum():
        return _only(groups, repeats & is_rare)
    if (repeats & is_rare & has_near_miss).sum() > (repeats & is_rare & ~has_near_miss).sum():
        return None
    return _only(groups, repeats & ~has_near_miss & (log_expected < math.log(_BEYOND_CHANCE)))


def _log_chances(cells: CellDigests, n_rows: int) -> Array:
    """The log of each row's chance if the columns were independent. Its own cells count half."""
    _, value, counts = np.unique(cells.digests, return_inverse=True, return_counts=True)
    log_value = np.log((counts - 0.5) / n_rows)[value]
    n_zeros = n_rows - np.bincount(cells.columns)
    log_zero = np.log((n_zeros - 0.5).clip(min=0.5) / n_rows)
    return log_zero.sum() + np.bincount(cells.rows, log_value - log_zero[cells.columns], n_rows)


def _has_near_miss(cells: CellDigests, digests: Array) -> Array:
    """Which of these different rows differ from another in only one column."""
    # Two such rows agree in all the even columns or in all the odd ones, which few rows do.
    halves = np.zeros((len(digests), 2), np.uint64)
    np.add.at(halves.ravel(), 2 * cells.rows + cells.columns % 2, cells.digests)
    shares_a_half = has_copy(joined_groups(halves[:, 0])) | has_copy(joined_groups(halves[:, 1]))
    cells = CellDigests(*(part[shares_a_half[cells.rows]] for part in cells))
    rest = digests[cells.rows] - cells.digests
    keys = rest + scrambled(cells.columns + 1)
    _, key, counts = np.unique(keys, return_inverse=True, return_counts=True)
    # The other row has another value in that column, or a zero.
    # NumPy 2.0 overflows in its other kind of search.
    has_near_miss = np.isin(digests, rest, kind="sort")
    has_near_miss[cells.rows[(counts[key] > 1) | np.isin(rest, digests, kind="sort")]] = True
    return has_near_miss


def _coded(texts: Array) -> tuple[Array, list[str]]:
    """A number for each text, whatever its case and spacing, and the text of each number."""
    numbers: dict[str, int] = {}
    plain = (" ".join(str(text).casefold().split()) for text in texts)
    codes = np.fromiter((numbers.setdefault(text, len(numbers)) for text in plain), int)
    return codes, list(numbers)


def _same_long_text(codes: Array, texts: list[str]) -> Array | None:
    sizes = np.bincount(codes)
    is_stock = sizes > max(_STOCK_SHARE * len(codes), _STOCK_ROWS)
    repeated = np.flatnonzero((sizes > 1) & ~is_stock)
    # A few texts that all recur, such as the questions of a form, are categories.
    if not len(repeated) or len(texts) < min(_FEWEST_REPEATED, len(codes) / _STOCK_ROWS):
        return None
    sample = texts[:: math.ceil(len(texts) / _WORD_SAMPLE)]
    counts = Counter(_WORD.findall(" ".join(sample)))
    n_words = counts.total() + 1
    is_long = np.zeros(len(texts), bool)
    for code in repeated:
        words = _WORD.findall(texts[code])
        chance = math.prod(max(counts[word], 1) / n_words for word in words)
        is_long[code] = len(words) >= _FEWEST_WORDS and chance * len(texts) < _BEYOND_CHANCE
    return _only(codes, is_long)
