"""Reading a person's decisions from the suspects files of one round of review or of several."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from mlx.cleaning.checks import FORMAT_VERSION, Checks, Round, version_of
from mlx.cleaning.label_cells import LabelCells, loosely
from mlx.cleaning.review import Changes, rows_to_judge
from mlx.cleaning.sample import Sample, WrongShare, wrong_share
from mlx.datasets.columns.assemble import Loaded
from mlx.datasets.formats.registry import read_table
from mlx.datasets.formats.words import plain_number, quoted
from mlx.datasets.options import Options
from mlx.errors import MlxError, listing, suggestion, warn
from mlx.runtime.files import unguard_cell

NEEDED_COLUMNS = ("row", "given", "suggested", "decision", "check")
_DECISIONS = ("keep", "remove", "relabel")
_MOST_DIGITS = 18
_SAME_OPTIONS = "Read the data with the options that the suspects were made with"

# A line of a suspects file, by the lower-case names of its columns.
_Entry = dict[str, str]


class Decisions:
    """What suspects files ask for. A row without a decision was not looked at, and is kept.

    With ``to_learn``, ``keep`` also vouches for a row's labels, so they must be the listed ones.

    Attributes
    ----------
    changes : Changes
    checked : boolean ndarray of shape (rows,)
        The rows with a decision.
    sample : Sample
        The rows that have been drawn at random so far.
    last_round : int
        0 if there are no files.
    """

    def __init__(self, loaded: Loaded, paths: Sequence[Path], to_learn: bool = False) -> None:
        self._table, self._dataset, self._to_learn = loaded.table, loaded.dataset, to_learn
        self.checks, self.label_cells = Checks(loaded), LabelCells(loaded.dataset)
        self.changes = Changes.none(loaded.dataset)
        self.checked = np.zeros(len(loaded.dataset), dtype=bool)
        # For each checked row, the size of the sample in the file that it was checked in.
        self._sample_sizes = np.zeros(len(loaded.dataset), dtype=int)
        self._decided: dict[int, tuple[str, tuple[str, list[int]]]] = {}
        self._rounds: set[Round] = set()
        for path in paths:
            self._read(path)
        size = max((review.sample_size for review in self._rounds), default=0)
        self.sample = Sample.of(self.checks.file_key, len(rows_to_judge(loaded)), size)
        numbers = {review.number for review in self._rounds}
        self.last_round = max(numbers, default=0)
        if absent := [number for number in range(1, self.last_round) if number not in numbers]:
            warn(
                f"The suspects file of round {listing(absent)} is not given, so its decisions are "
                "left out. Name the files of all rounds."
            )

    @property
    def n_skipped(self) -> int:
        """How many drawn rows have no decision."""
        return int((~self.checked[self.sample.rows]).sum())

    def wrong_share(self) -> WrongShare:
        """What the drawn rows say. A row is wrong if it was removed or got other labels."""
        order, as_drawn = self.sample.order, np.zeros_like(self.checked)
        as_drawn[order] = np.arange(len(order)) < self._sample_sizes[order]
        wrong = ~self.changes.keep | self.changes.relabelled(self._dataset)
        return wrong_share(self.sample, as_drawn, self.checked, wrong)

    def _read(self, path: Path) -> None:
        has_decision = False
        for where, entry in _entries(path):
            if entry["decision"] or entry["row"] or entry["check"]:
                row, review = self._identify(where, entry)
                self._rounds.add(review)
                if entry["decision"]:
                    self._decide(where, entry, row)
                    self._sample_sizes[row] = max(self._sample_sizes[row], review.sample_size)
                    has_decision = True
        if not has_decision:
            warn(f"The decision column of {path} is blank, so it changes no row.")

    def _identify(self, where: str, entry: _Entry) -> tuple[int, Round]:
        """The row that a line is about, and the round that listed it."""
        row, cell = _whole_number(entry["row"]) - 1, entry["check"].lower()
        if version_of(cell) > FORMAT_VERSION:
            raise MlxError(f"{where}: a newer mlx made this suspects file. Upgrade to read it.")
        review = self.checks.round_of(row, cell) if 0 <= row < len(self._dataset) else None
        if review is None:
            raise MlxError(
                f"{where}: this suspects file was made from other data than {self._table.path} as "
                "it is now, or with other data options, or its row or check cell was changed. "
                "Apply it to the very file that it came from, with the same options, or make a "
                "new one with --suspects."
            )
        if version_of(cell) == 1:
            self._confirm_place(where, entry, row)
        return row, review

    def _confirm_place(self, where: str, entry: _Entry, row: int) -> None:
        """Refuse a line whose number now means another row, which a check of version 1 misses."""
        dataset, line = self._dataset, self._table.lines[row]
        if entry.get("line"):
            is_same = _whole_number(entry["line"]) == line
        else:
            ids = [name for name in dataset.aside if name not in dataset.text]
            is_same = self._is_given(where, entry, row) and all(
                loosely(entry[name.lower()]) == loosely(dataset.aside[name][row])
                for name in ids
                if name.lower() in entry.keys() - NEEDED_COLUMNS
            )
            warn("Without the column line, nothing proves that the data options are as they were.")
        if not is_same:
            raise MlxError(
                f"{where}: row {row + 1} is now {self._table.where(row)}, which is not the row "
                f"that is listed here. {_SAME_OPTIONS}, such as --blank-labels and --header-row."
            )

    def _is_given(self, where: str, entry: _Entry, row: int) -> bool:
        return np.array_equal(self.label_cells.read(where, entry["given"]), self._dataset.Y[row])

    def _decide(self, where: str, entry: _Entry, row: int) -> None:
        decision, labels = entry["decision"].lower(), self._dataset.Y[row]
        if decision not in _DECISIONS:
            raise MlxError(
                f"{where}: the decision is {quoted(entry['decision'])}, but must be keep, "
                f"remove, relabel or blank.{suggestion(decision, _DECISIONS)}"
            )
        is_about_labels = decision == "relabel" or (decision == "keep" and self._to_learn)
        if is_about_labels and not self._is_given(where, entry, row):
            raise MlxError(
                f"{where}: given is {quoted(entry['given'])}, but the data has "
                f"{quoted(self.label_cells.text(labels))}. {_SAME_OPTIONS}, and write new labels "
                "under suggested."
            )
        if decision == "relabel":
            labels = self.label_cells.read(where, entry["suggested"])
            self.changes.relabel(self._dataset, row, labels)
            if np.array_equal(labels, self._dataset.Y[row]) and not self.changes.filled[row].any():
                warn(f"{where}: relabel changes nothing, since suggested is the same as given.")
        outcome = decision, labels.tolist()
        first_at, first_outcome = self._decided.setdefault(row, (where, outcome))
        if outcome != first_outcome:
            raise MlxError(f"{where}: row {row + 1} has another decision in {first_at}. Leave one.")
        self.checked[row], self.changes.keep[row] = True, decision != "remove"


def _whole_number(cell: str) -> int:
    """A number as a spreadsheet may show it: 12.0 and 12,00 are 12, but 12,000 is 12000."""
    if not cell.endswith((",000", ".000")):
        cell = plain_number(cell)
    return int("".join(filter(str.isdecimal, cell))[:_MOST_DIGITS] or 0)


def _entries(path: Path) -> Iterator[tuple[str, _Entry]]:
    """Each line's place, for messages, and its cells."""
    table = read_table(path, Options())
    names = [column.name.lower() for column in table.columns]
    absent = [name for name in NEEDED_COLUMNS if name not in names]
    if absent or table.cells is None:
        raise MlxError(
            f"{path} is not a suspects file: it lacks the columns "
            f"{listing(absent or NEEDED_COLUMNS)}. Make one with --suspects, and fill in its "
            "decision column."
        )
    for row, cells in enumerate(zip(*(column.tolist() for column in table.cells), strict=True)):
        yield table.where(row), dict(zip(names, map(unguard_cell, cells), strict=True))
