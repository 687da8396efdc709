"""What a file can say about one label of one row."""

import re
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from mlx._learn.base.arrays import Array
from mlx.datasets.formats.table import Table
from mlx.datasets.formats.words import GAP_WORDS
from mlx.errors import option


class CellState(IntEnum):
    """What a cell says. OFF and ON come first, so that a matrix of them is ``Y``."""

    OFF = 0
    ON = 1
    BLANK = 2  # The option `blank_labels` says what it means.
    UNKNOWN = 3  # the `unknown_mark`
    MINUS = 4  # −1, which is off unless other cells are 0
    SKIPPED = 5  # The row was never labelled.
    NO_LABEL = 6  # none of these


class TagCell(NamedTuple):
    """The state of each tag that a cell names, and that of all ``others``."""

    states: dict[str, CellState]
    others: CellState = CellState.OFF

    @property
    def tags(self) -> list[str]:
        return [tag for tag, state in self.states.items() if state == CellState.ON]

    def says(self, state: CellState) -> bool:
        return self.others == state or state in self.states.values()


_STATE_OF = dict.fromkeys(("", "?", *GAP_WORDS), CellState.BLANK) | {
    "1": CellState.ON,
    "+1": CellState.ON,
    "true": CellState.ON,
    "0": CellState.OFF,
    "false": CellState.OFF,
    "-1": CellState.MINUS,
}


def mixed_signs() -> str:
    """The end of the message for labels that have −1, 0 and +1."""
    return (
        "so it is unclear what 0 means. If one of them stands for unknown, name it with "
        f"{option('unknown_mark')}; otherwise use 0/1 or −1/+1 throughout."
    )


def _plain(word: str) -> str:
    return re.sub(r"(?<=\d)[.,]0*$", "", word.strip().replace("−", "-").lower())


def is_mark(word: str, mark: str | None) -> bool:
    """Whether a cell is the ``unknown_mark``, which may be saved as -1.0 for -1."""
    return mark is not None and _plain(word) == _plain(mark)


def state_of(word: str, mark: str | None = None) -> CellState:
    """What a number, a truth value or a gap says."""
    if is_mark(word, mark):
        return CellState.UNKNOWN
    return _STATE_OF.get(_plain(word), CellState.NO_LABEL)


def class_marks(table: Table, index: int, mark: str | None) -> list[str]:
    """The words that stand for no class: the ``unknown_mark``, and any of the format's own."""
    return [word for word in (mark, table.unlabelled.get(table.columns[index].name)) if word]


def marked_cells(table: Table, index: int, mark: str | None) -> Array:
    """Which rows have this mark in this column."""
    if mark is None:
        return np.zeros(len(table), dtype=bool)
    if table.cells and mark == "?":
        return table.cells[index] == "?"
    names, codes = table.words(index)
    marked = np.isin(codes, [code for code, name in enumerate(names) if is_mark(name, mark)])
    # Only a spreadsheet keeps the spelling of its missing values.
    if state_of(mark) == CellState.BLANK and table.format not in ("CSV", "Excel"):
        return marked | np.isnan(codes)
    return marked
