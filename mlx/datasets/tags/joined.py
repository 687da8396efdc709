"""Names that seem to be several values, joined by a mark."""

import re
from collections.abc import Collection, Sequence

from mlx.datasets.formats.cells.types import is_number
from mlx.datasets.formats.table import Table
from mlx.datasets.tags.syntax import SEPARATORS, listed, split, structured
from mlx.errors import option

_SAMPLE = 1000
_FEWEST_COMBINATIONS, _MANY_COMBINATIONS = 4, 10
_USES_OF_A_PART = 1.5  # on average, beyond which the parts look like values of their own


def joined_by(
    names: Collection[str], marks: Sequence[str], is_split: bool = False
) -> tuple[str, str, bool] | None:
    """A mark that seems to join several values in these names, an example, and whether surely.

    If the names were split already (``is_split``), only parts that are names themselves count.
    """
    unsure = None
    for mark in marks:
        parts_of = {
            name: parts
            for name in names
            if mark in name and not is_number(name) and len(parts := split(name, mark)) > 1
        }
        if not parts_of:
            continue
        of_known = [name for name, parts in parts_of.items() if all(p in names for p in parts)]
        if of_known and 2 * len(of_known) >= len(parts_of):
            return mark, of_known[0], len(of_known) > 1
        if is_split or len(parts_of) < _FEWEST_COMBINATIONS:
            continue
        # Combinations outnumber their parts, and differ in length as two-word names do not.
        vocabulary = {part for parts in parts_of.values() for part in parts}
        example = max(parts_of, key=lambda name: len(parts_of[name]))
        if len(vocabulary) < len(parts_of):
            return mark, example, len(set(map(len, parts_of.values()))) > 1
        uses = sum(map(len, parts_of.values()))
        are_many = len(parts_of) >= max(_MANY_COMBINATIONS, len(names) / 2)
        if are_many and uses > _USES_OF_A_PART * len(vocabulary):
            unsure = unsure or (mark, example, False)
    return unsure


def several_values_notice(table: Table, index: int) -> tuple[str, ...]:
    """Point out a feature whose cells are lists, since each list counts as one category."""
    column = table.columns[index]
    names = (column.categories or ())[:_SAMPLE]
    example = next((n for n in names if len(listed(n) or structured(n) or ()) > 1), None)
    short = [name for name in names if name.count(" ") <= 2 * len(re.findall("[;|,]", name))]
    if not example and (joined := joined_by(set(short), SEPARATORS)):
        example = min(name for name in short if joined[0] in name)
    if not example:
        return ()
    row = int((table.vector(index) == names.index(example)).argmax())
    return (
        f"{table.where(row)}: the feature {table.quoted_name(index)} lists several values, and "
        "each whole list counts as one category. To learn from the single values, name the column "
        f"in {option('text')}, or give each value a column.",
    )
