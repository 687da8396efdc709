"""The ``check`` cell of a suspects file, which ties a line to one row of one data file.

Version 1 is ``k`` and a digest of the file and the row's number. That number depends on the data
options, so version 2 also digests the row's place in the file, and names its round: ``v2r1s200k``
and the digest, for the first round with a sample of 200 rows. It starts with a letter so that no
spreadsheet takes it for a number.
"""

import hashlib
import re
from typing import NamedTuple

from mlx.datasets.columns.assemble import Loaded
from mlx.datasets.formats.storage import read_bytes
from mlx.runtime.fingerprint import fingerprint

FORMAT_VERSION = 2
_DIGITS = 10
_VERSION = re.compile(r"v(\d{1,9})r")
_ROUND = re.compile(r"v2r(\d{1,9})s(\d{1,9})k")


class Round(NamedTuple):
    """A round of review, from 1, and the size that the random sample has reached with it."""

    number: int
    sample_size: int


def version_of(cell: str) -> int:
    """The version of the format that a check cell was written in."""
    stated = _VERSION.match(cell)
    return int(stated[1]) if stated else 1


class Checks:
    """Makes and verifies the check cells of one dataset."""

    def __init__(self, loaded: Loaded) -> None:
        self._loaded, table = loaded, loaded.table
        digest = hashlib.sha256((table.layout.sheet if table.layout else "").encode())
        for part in table.files:
            content = read_bytes(part.path) if part.format else fingerprint(part.values).encode()
            digest.update(content)
        # Stands for the data file, whatever options it is read with.
        self.file_key = digest.digest()

    def cell(self, row: int, review: Round) -> str:
        """The check cell of a row."""
        loaded, prefix = self._loaded, f"v{FORMAT_VERSION}r{review.number}s{review.sample_size}"
        place = f"{row} {loaded.rows[row]} {loaded.table.lines[row]}"
        # A sample is a fair one only of the very rows that it was drawn from.
        drawn_from = len(loaded.dataset) if review.sample_size else 0
        return prefix + self._digest(f"{prefix} {place} {drawn_from}")

    def round_of(self, row: int, cell: str) -> Round | None:
        """The round in which this row got this cell; None if it cannot have."""
        if stated := _ROUND.match(cell):
            review = Round(int(stated[1]), int(stated[2]))
            return review if cell == self.cell(row, review) else None
        return Round(1, 0) if cell == self._digest(str(row)) else None

    def _digest(self, text: str) -> str:
        return "k" + hashlib.sha256(self.file_key + text.encode()).hexdigest()[:_DIGITS]
