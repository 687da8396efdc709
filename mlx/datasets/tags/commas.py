"""Options that hold a comma, in the cells of a survey tool that also puts commas between them."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise

_MOST_OPTIONS = 100  # beyond which rare tags stand together by chance
_FEWEST_COMBINATIONS, _FEWEST_ROWS = 3, 10
_CAPITALS_SHARE = 0.9
_GOES_ON = re.compile(r"(or|and|but|etc|e\.g|i\.e|such as)\b")


class _Neighbours:
    """What stands before and after each part of the cells. An empty text is a cell's end."""

    def __init__(self, parts_of: Mapping[str, Sequence[str]], n_rows: Mapping[str, int]) -> None:
        self.before: dict[str, set[str]] = defaultdict(set)
        self.after: dict[str, set[str]] = defaultdict(set)
        self.n_cells: Counter[str] = Counter()
        self.n_rows: Counter[str] = Counter()
        for cell, parts in parts_of.items():
            for left, right in pairwise(["", *parts, ""]):
                self.after[left].add(right)
                self.before[right].add(left)
            self.n_cells.update(parts)
            self.n_rows.update(dict.fromkeys(parts, n_rows[cell]))
        small = sum(n_rows[cell] for cell, parts in parts_of.items() if parts[0][0].islower())
        self.has_capitals = small <= (1 - _CAPITALS_SHARE) * sum(n_rows.values())

    def belong_together(self, left: str, right: str) -> bool:
        """Whether ``right`` reads as the rest of a phrase, or the two are never seen apart."""
        if "" in self.before[right]:
            return False
        if _GOES_ON.match(right):
            return True
        if self.before[right] != {left} or self.n_rows[right] < 2:
            return False
        if self.has_capitals and right.split()[0].islower() and self.after[left].isdisjoint([""]):
            return True
        is_common = (
            self.n_cells[right] >= _FEWEST_COMBINATIONS and self.n_rows[right] >= _FEWEST_ROWS
        )
        return is_common and self.after[left] == {right}


def split_options(
    parts_of: Mapping[str, Sequence[str]], n_rows: Mapping[str, int]
) -> dict[str, str]:
    """The options that seem to have been split, each with a cell that has it.

    ``parts_of`` has each cell as it is split at its commas, and ``n_rows`` how many rows have it.
    """
    parts_of = {cell: parts for cell, parts in parts_of.items() if parts}
    if len(set().union(*parts_of.values())) > _MOST_OPTIONS:
        return {}
    neighbours, found = _Neighbours(parts_of, n_rows), dict[str, str]()
    for cell, parts in parts_of.items():
        options = [parts[0]]
        for left, right in pairwise(parts):
            # In prose, a blank follows the comma.
            if f"{left}, {right}" in cell and neighbours.belong_together(left, right):
                options[-1] += f", {right}"
            else:
                options.append(right)
        found |= {name: cell for name in options if name not in parts and name not in found}
    return found
