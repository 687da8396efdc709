"""Names that are one word, typed in several ways."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from mlx.datasets.formats.table import Table
from mlx.datasets.formats.words import recode
from mlx.datasets.states import CellState, TagCell
from mlx.datasets.tags.column import TagRows

# The wide Latin letters and narrow kana that East Asian keyboards type.
_OTHER_WIDTH = re.compile(r"[\uff01-\uffee]+")


def spelling_key(name: str) -> str:
    """What the spellings of a name share: all but its case, width, spacing and final full stop."""
    if len(name) == 1:
        return name  # Where the classes are letters, A is not a.
    plain = _OTHER_WIDTH.sub(lambda letters: unicodedata.normalize("NFKC", letters[0]), name)
    plain = unicodedata.normalize("NFC", plain).casefold().replace("’", "'")
    return " ".join(plain.removesuffix(".").split())


def alike_spellings(names: Iterable[str]) -> list[list[str]]:
    """Each set of two or more of these distinct names that are one word."""
    by_key: dict[str, list[str]] = {}
    for name in names:
        by_key.setdefault(spelling_key(name), []).append(name)
    return [alike for alike in by_key.values() if len(alike) > 1]


def usual_spellings(counts: Mapping[str, int]) -> dict[str, str]:
    """For each name that is a rarer spelling of another, the commonest one."""
    spellings: dict[str, str] = {}
    for names in alike_spellings(counts):
        usual, *others = sorted(names, key=lambda name: (-counts[name], name))
        spellings |= dict.fromkeys(others, usual)
    return spellings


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
