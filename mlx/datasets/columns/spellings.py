"""Tags and classes that are one word, typed in several ways."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import replace

from mlx.datasets.formats.table import Table
from mlx.datasets.formats.words import recode
from mlx.datasets.states import CellState, TagCell
from mlx.datasets.tags.column import TagRows


def spelling_key(name: str) -> str:
    """What the spellings of one name share: all but its case, spacing and final full stop."""
    if len(name) == 1:
        return name  # Where the classes are letters, A is not a.
    plain = unicodedata.normalize("NFC", name).casefold().replace("’", "'")
    return " ".join(plain.removesuffix(".").split())


def respelt_tags(tagged: TagRows, spellings: Mapping[str, str]) -> TagRows:
    """With each tag that ``spellings`` has under its other name."""
    if not spellings:
        return tagged
    return tagged._replace(cells=[_respelt_cell(cell, spellings) for cell in tagged.cells])


def _respelt_cell(cell: TagCell, spellings: Mapping[str, str]) -> TagCell:
    states: dict[str, CellState] = {}
    for written, state in cell.states.items():
        tag = spellings.get(written, written)
        if states.get(tag) != CellState.ON:
            states[tag] = state
    return cell._replace(states=states)


def respelt_classes(table: Table, indices: Sequence[int], spellings: Mapping[str, str]) -> Table:
    """With each category of these columns that ``spellings`` has under its other name."""
    if not spellings:
        return table
    columns = list(table.columns)
    changes = []
    for index in indices:
        if (written := columns[index].categories) is not None:
            respelt = [spellings.get(name, name) for name in written]
            names = tuple(sorted(set(respelt)))
            columns[index] = columns[index]._replace(categories=names)
            changes.append((index, recode(table.vector(index), respelt, names)))
    return replace(table, columns=columns, values=table.select(range(len(columns)), changes))
