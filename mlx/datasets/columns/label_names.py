"""Names for labels that a file gives as numbers, and notes on names that are spelt alike."""

import os
import re
import unicodedata
from collections.abc import Mapping, Sequence

from mlx.base.arrays import Array
from mlx.datasets.formats.storage import read_bytes, user_path
from mlx.datasets.formats.table import Table
from mlx.datasets.formats.words import commonest, plain_number, quoted
from mlx.datasets.options import FilePath
from mlx.errors import MlxError, listing
from mlx.runtime import limits
from mlx.runtime.text import decode


def read_names(source: FilePath | Sequence[str]) -> tuple[str, ...]:
    """The names of a list, or of a file that has one a line. The first is that of number 0."""
    if isinstance(source, str | os.PathLike):
        path = user_path(source)
        lines = decode(path, read_bytes(path, limits.XML_BYTES)).content.rstrip().splitlines()
        where = f"{path}, line"
    else:
        lines, where = list(map(str, source)), "`label_names`, item"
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
            f"{table.path} has {count:,} labels, but `label_names` has {len(names):,} names."
        )


def numbered(table: Table, first_rows: Mapping[str, int], names: Sequence[str]) -> list[str]:
    """The numbers from 0, one for each name. Every label in ``first_rows`` must be among them."""
    numbers = list(map(str, range(len(names))))
    for word in sorted(first_rows.keys() - set(numbers), key=lambda w: (first_rows[w], w)):
        advice = "Leave `label_names` out if the labels are names already."
        if word.lstrip("-").isdecimal():
            advice = "The first name is that of number 0, and every number needs a line."
        raise MlxError(
            f"{table.where(first_rows[word])}: the label {quoted(word)} is not a number from 0 to "
            f"{len(names) - 1}, so `label_names` has no name for it. {advice}"
        )
    return numbers


def unused_notice(table: Table, names: Sequence[str], counts: Array) -> tuple[str, ...]:
    """Point out names that no row has, as happens when the list starts at the wrong number."""
    unused = [name for name, count in zip(names, counts, strict=True) if not count]
    notice = (
        f"{table.path}: no row has {listing(map(quoted, unused))} of `label_names`. "
        "Check that the first name is that of number 0."
    )
    return (notice,) if unused else ()


def spelling_notice(table: Table, index: int, names: Sequence[str]) -> tuple[str, ...]:
    """Point out a spreadsheet's words that are probably one, typed in several ways."""
    if not names or not table.cells:
        return ()
    if not table.parts and table.columns[index].categories is None:
        written = sorted(set(table.text(index)) - {""})
        first_of = {plain_number(word): word for word in reversed(written)}
        merged = [w for w in written if w != first_of[plain_number(w)] and w not in names]
        if merged:
            return (
                f"{table.path}: {quoted(first_of[plain_number(merged[0])])} and "
                f"{quoted(merged[0])} in {table.quoted_name(index)} count as the same. "
                "If they differ, put a letter before each.",
            )
    spellings: dict[str, list[str]] = {}
    for name in names:
        key = unicodedata.normalize("NFKC", name).casefold().replace("’", "'").rstrip(".")
        spellings.setdefault(" ".join(key.split()), []).append(name)
    twins = [" and ".join(map(quoted, alike)) for alike in spellings.values() if len(alike) > 1]
    if not twins:
        return ()
    others = f" So do {listing(twins[1:])}." if len(twins) > 1 else ""
    return (
        f"{table.path}: {twins[0]} in {table.quoted_name(index)} are spelt nearly alike, "
        f"but count as different.{others} If they mean the same, spell them alike in the file.",
    )
