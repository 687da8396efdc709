"""Names for labels that a file gives as numbers, and notices on names that are spelt alike."""

import os
import re
from collections.abc import Mapping, Sequence

from mlx._learn.base.arrays import Array
from mlx._runtime import limits
from mlx._runtime.text import decode
from mlx.datasets.columns.spellings import alike_spellings
from mlx.datasets.formats.storage import read_bytes, user_path
from mlx.datasets.formats.table import Table
from mlx.datasets.formats.words import commonest, plain_number, quoted
from mlx.datasets.options import FilePath
from mlx.errors import MlxError, listing, option


def read_names(source: FilePath | Sequence[str]) -> tuple[str, ...]:
    """The names of a list, or of a file that has one a line. The first is that of number 0."""
    if isinstance(source, str | os.PathLike):
        path = user_path(source)
        lines = decode(path, read_bytes(path, limits.XML_BYTES)).content.rstrip().splitlines()
        where = f"{path}, line"
    else:
        lines, where = list(map(str, source)), f"{option('label_names')}, item"
    names = tuple(line.strip() for line in lines) or ("",)
    if "" in names:
        raise MlxError(f"{where} {names.index('') + 1} is blank. Give one name for each number.")
    name, count = commonest(names)
    if count > 1:
        raise MlxError(f"{where} {names.index(name) + 1}: {quoted(name)} is there {count} times.")
    return names


def as_number(word: str) -> str:
    """A label's number in one spelling: 3 for 3.0, 3. and 03."""
    return re.sub(r"^\+?0*(\d+)(?:\.0*)?$", r"\1", word)


def check_count(table: Table, names: Sequence[str], count: int) -> None:
    """Refuse more or fewer names than the file has labels, if it tells their ``count``."""
    if names and count and len(names) != count:
        raise MlxError(
            f"{table.path} has {count:,} labels, but {option('label_names')} has "
            f"{len(names):,} names."
        )


def numbered(table: Table, first_rows: Mapping[str, int], names: Sequence[str]) -> list[str]:
    """The numbers from 0, one for each name. Every label in ``first_rows`` must be among them."""
    numbers = list(map(str, range(len(names))))
    for word in sorted(first_rows.keys() - set(numbers), key=lambda w: (first_rows[w], w)):
        advice = f"Leave {option('label_names')} out if the labels are names already."
        if word.lstrip("-").isdecimal():
            advice = "The first name is that of number 0, and every number needs a line."
        raise MlxError(
            f"{table.where(first_rows[word])}: the label {quoted(word)} is not a number from 0 to "
            f"{len(names) - 1}, so {option('label_names')} has no name for it. {advice}"
        )
    return numbers


def unused_notice(table: Table, names: Sequence[str], counts: Array) -> tuple[str, ...]:
    """Point out names that no row has, as happens when the list starts at the wrong number."""
    unused = [name for name, count in zip(names, counts, strict=True) if not count]
    notice = (
        f"{table.path}: no row has {listing(map(quoted, unused))} of {option('label_names')}. "
        "Check that the first name is that of number 0."
    )
    return (notice,) if unused else ()


def _first_line(table: Table, index: int, word: str) -> str:
    return table.line_name(int((table.text(index) == word).argmax()))


def merged_numbers_notice(table: Table, index: int, names: Sequence[str]) -> tuple[str, ...]:
    """Point out that 3 and 3.0 are one of these ``names``. No notice quotes a cell."""
    if not table.cells or table.parts or table.columns[index].categories is not None:
        return ()
    written = sorted(set(table.text(index)) - {""})
    first_of = {plain_number(word): word for word in reversed(written)}
    merged = [w for w in written if w != first_of[plain_number(w)] and w not in names]
    if not merged:
        return ()
    lines = (_first_line(table, index, w) for w in (first_of[plain_number(merged[0])], merged[0]))
    return (
        f"{table.path}: {' and '.join(lines)} write one number in two ways in "
        f"{table.quoted_name(index)}, and count as the same. If they differ, put a letter before "
        "each.",
    )


def spelling_notice(table: Table, index: int, names: Sequence[str]) -> tuple[str, ...]:
    """Point out a feature's categories that are probably one, typed in several ways."""
    if not names or not table.cells:
        return ()
    if notice := merged_numbers_notice(table, index, names):
        return notice
    twins = next(iter(alike_spellings(names)), None)
    if not twins:
        return ()
    lines = " and ".join(_first_line(table, index, word) for word in twins[:2])
    return (
        f"{table.path}: {lines} are spelt nearly alike in {table.quoted_name(index)}, but count "
        "as different. If they mean the same, spell them alike in the file.",
    )
