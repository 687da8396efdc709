"""The ``check`` cell of a suspects file, which ties a line to one row of one data file.

Every version ends in ``k`` and a digest, and starts with a letter so that no spreadsheet takes it
for a number.

1. The digest is of the file and the row's number.
2. That number depends on the data options, so the row's place in the file is digested too.
   ``v2r1s200`` in front means the first round, with a sample of 200 rows.
3. ``v3r2s200d70p`` adds that 70 decisions came before this round. A digest of the suggested labels
   follows, which shows whether a person has typed over them.
"""

import hashlib
import re
from collections.abc import Iterable
from typing import NamedTuple

from mlx._runtime.fingerprint import fingerprint
from mlx.datasets.columns.assemble import Loaded
from mlx.datasets.formats.storage import read_bytes
from mlx.datasets.formats.table import FRAME, Table

FORMAT_VERSION = 3
_DIGITS = 10
_SUGGESTION_DIGITS = 6
_VERSION = re.compile(r"v(\d{1,9})r")
_PREFIX = re.compile(r"v[23]r(\d{1,9})s(\d{1,9})(?:d(\d{1,9})p([0-9a-f]+))?(?=k)")


class Round(NamedTuple):
    """A round of review, from 1; the size that the sample has reached; the decisions before it."""

    number: int
    sample_size: int
    n_earlier: int | None = None


class Check(NamedTuple):
    """What a valid cell says. ``suggestion`` is the ``suggestion_digest``, from version 3."""

    round: Round
    suggestion: str | None = None


def version_of(cell: str) -> int:
    """The version of the format that a check cell was written in."""
    stated = _VERSION.match(cell)
    return int(stated[1]) if stated else 1


def _content(table: Table) -> bytes:
    if table.format == FRAME:
        words = [(column.name, column.categories) for column in table.columns]
        return fingerprint(table.values, words).encode()
    return read_bytes(table.path) if table.format else fingerprint(table.values).encode()


class CheckCells:
    """Makes and verifies the check cells of one dataset."""

    def __init__(self, loaded: Loaded) -> None:
        self._loaded = loaded
        table = loaded.table
        digest = hashlib.sha256((table.layout.sheet if table.layout else "").encode())
        for part in table.files:
            digest.update(_content(part))
        # Stands for the data file, whatever options it is read with.
        self.file_key = digest.digest()

    def cell(self, row: int, review: Round, suggested: Iterable[int]) -> str:
        """The check cell of a row."""
        prefix = f"v{FORMAT_VERSION}r{review.number}s{review.sample_size}d{review.n_earlier}"
        return self._signed(f"{prefix}p{self.suggestion_digest(suggested)}", row, review)

    def suggestion_digest(self, labels: Iterable[int]) -> str:
        names = sorted(self._loaded.dataset.label_names[label] for label in labels)
        return hashlib.sha256("\n".join(names).encode()).hexdigest()[:_SUGGESTION_DIGITS]

    def read(self, row: int, cell: str) -> Check | None:
        """None if this row cannot have got this cell."""
        stated = _PREFIX.match(cell)
        if not stated:
            return Check(Round(1, 0)) if cell == self._digest(str(row)) else None
        review = Round(int(stated[1]), int(stated[2]), int(stated[3]) if stated[3] else None)
        return Check(review, stated[4]) if cell == self._signed(stated[0], row, review) else None

    def _signed(self, prefix: str, row: int, review: Round) -> str:
        loaded = self._loaded
        place = f"{row} {loaded.rows[row]} {loaded.table.lines[row]}"
        # A sample is a fair one only of the very rows that it was drawn from.
        drawn_from = len(loaded.dataset) if review.sample_size else 0
        return prefix + self._digest(f"{prefix} {place} {drawn_from}")

    def _digest(self, text: str) -> str:
        return "k" + hashlib.sha256(self.file_key + text.encode()).hexdigest()[:_DIGITS]
