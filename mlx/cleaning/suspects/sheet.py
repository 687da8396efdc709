"""The suspects file: the rows that a person is to check, with the evidence."""

from collections.abc import Collection, Iterator
from functools import cache, cached_property
from typing import TypeAlias

import numpy as np

from mlx._learn.base.arrays import Array
from mlx._learn.validation.evidence.similar import NO_ROW
from mlx.cleaning.changes import Changes
from mlx.cleaning.decisions import Decisions
from mlx.cleaning.rounds import suspects_of
from mlx.cleaning.suspects.checks import CheckCells, Round
from mlx.datasets import Dataset
from mlx.datasets.columns.assemble import Loaded
from mlx.datasets.label_lists import LabelLists, LabelSet, as_sets
from mlx.editing.verdict import Verdict

Cells: TypeAlias = dict[str, str | int | float | None]

NEEDED_COLUMNS = ("row", "given", "suggested", "decision", "check")
PAGE_SUFFIXES = (".html", ".htm")
_OWN_COLUMNS = (
    *NEEDED_COLUMNS,
    *("line", "file", "drawn", "answers", "unknown", "doubt", "suspicion", "probability"),
    *("proposal", "nearest"),
)
_CHANGE_COLUMNS = ("row", "line", "file", "before", "after", "change", "by")
_NEAREST_CHARACTERS = 150


def excerpt(dataset: Dataset, row: int, most: int) -> str:
    """The start of a row's free text, on one line."""
    starts = (dataset.aside[name][row][: 4 * most] for name in dataset.text)
    text = " ".join(" ".join(starts).split())
    return text if len(text) <= most else text[: most - 1] + "…"


def _place_cells(loaded: Loaded, row: int) -> Cells:
    table = loaded.table
    cells: Cells = {"row": row + 1, "line": int(table.lines[row])}
    if table.parts:
        cells["file"] = table.parts[row >= len(table.parts[0])].path.name
    return cells


def _headings(dataset: Dataset, taken: Collection[str]) -> dict[str, str]:
    """What each dropped or text column is called beside our own columns."""
    return {name: f"{name} (data)" if name.lower() in taken else name for name in dataset.aside}


def change_log(loaded: Loaded, changes: Changes, checked: Array) -> tuple[list[Cells], list[str]]:
    """A line for each changed row, and the columns."""
    dataset = loaded.dataset
    lists = LabelLists(dataset)
    headings = _headings(dataset, _CHANGE_COLUMNS)
    rows = np.flatnonzero(changes.corrected | changes.completed)
    kinds = np.select([~changes.keep, changes.relabelled], ["removed", "relabelled"], "filled")
    label_sets = as_sets(changes.given[rows]), as_sets(changes.labels[rows])
    lines = []
    for row, before, after in zip(rows.tolist(), *label_sets, strict=True):
        cells = _place_cells(loaded, row)
        cells |= {heading: dataset.aside[name][row] for name, heading in headings.items()}
        cells["before"] = lists.text(before)
        cells["after"] = lists.text(after) if changes.keep[row] else ""
        cells["change"] = str(kinds[row])
        cells["by"] = "person" if checked[row] else "editor"
        lines.append(cells)
    return lines, [*_place_cells(loaded, 0), *headings.values(), "before", "after", "change", "by"]


class SuspectsSheet:
    """The rows without a decision: ``n_to_draw`` random ones, and then the most suspect first.

    A drawn row shows nothing of what the editor or a second opinion thinks, since that would sway
    the person, and with them the estimate.

    Attributes
    ----------
    rows : ndarray
    n_drawn : int
        How many of the first rows are drawn. They are in the sample's random order, so that a
        person may stop at any line. Drawn rows that an earlier round skipped are among them.
    """

    def __init__(
        self,
        loaded: Loaded,
        checks: CheckCells,
        decisions: Decisions,
        changes: Changes,
        verdict: Verdict,
        opinions: Collection[str] = (),
        n_to_draw: int = 0,
    ) -> None:
        self.loaded = loaded
        self.checks = checks
        self.verdict = verdict
        self.opinions = opinions
        self.lists = LabelLists(loaded.dataset)
        self.headings = _headings(loaded.dataset, _OWN_COLUMNS)
        self._decided = decisions.changes
        self._changes = changes
        self._neighbor = cache(self._describe)
        sample = decisions.sample.extended(n_to_draw, decisions.checked)
        self.round = Round(decisions.last_round + 1, sample.size, len(decisions.by_row))
        drawn = sample.rows[~decisions.checked[sample.rows]]
        suspects = suspects_of(verdict, decisions)
        self.n_drawn = len(drawn)
        self.rows = np.concatenate([drawn, suspects[~np.isin(suspects, drawn)]])

    @cached_property
    def labels_so_far(self) -> list[LabelSet]:
        """Every row's labels, with the person's corrections."""
        return as_sets(self._decided.labels)

    def similar(self, row: int) -> list[int]:
        """The rows that are shown as evidence. One that a person has removed is none."""
        similar = [] if self.verdict.similar is None else self.verdict.similar[row].tolist()
        return [other for other in similar if other != NO_ROW and self._decided.keep[other]]

    def answers(self, row: int) -> list[tuple[str, list[int]]]:
        """Who said what about a row."""
        votes = self.loaded.dataset.votes
        if votes is None:
            return []
        return [
            (votes.names[votes.annotators[answer]], np.flatnonzero(votes.labels[answer]).tolist())
            for answer in self._answers_by_row[row]
        ]

    @cached_property
    def _answers_by_row(self) -> list[Array]:
        votes = self.loaded.dataset.votes
        assert votes is not None
        in_order = np.lexsort((votes.annotators, votes.rows))
        return np.split(in_order, np.cumsum(votes.answers_per_row)[:-1])

    def suggestions(self, most: int | None = None) -> list[LabelSet]:
        """The labels under ``suggested``, for the first ``most`` lines."""
        rows = self.rows[:most]
        drawn = [self.labels_so_far[row] for row in rows[: self.n_drawn]]
        return drawn + as_sets(self.verdict.suggested[rows[self.n_drawn :]])

    def doubts(self, most: int | None = None) -> list[LabelSet]:
        """The labels that look missing or surplus, for the first ``most`` lines."""
        assert self.verdict.doubted is not None
        return as_sets(self.verdict.doubted[self.rows[:most]])

    def lines(self, most: int | None = None) -> Iterator[Cells]:
        """The cells of the first ``most`` lines, by column."""
        rows = self.rows[:most]
        doubts = self.doubts(most)
        for position, suggested in enumerate(self.suggestions(most)):
            row = int(rows[position])
            is_drawn = position < self.n_drawn
            cells = self._about_row(row, is_drawn)
            cells["suggested"] = self.lists.text(suggested)
            evidence = self._evidence(row, doubts[position])
            if is_drawn:
                evidence = {k: "" if isinstance(v, str) else None for k, v in evidence.items()}
            cells |= evidence
            cells["check"] = self.checks.cell(row, self.round, suggested)
            yield cells

    def _about_row(self, row: int, is_drawn: bool) -> Cells:
        dataset = self.loaded.dataset
        cells = _place_cells(self.loaded, row)
        if self.round.sample_size:
            cells["drawn"] = "yes" if is_drawn else ""
        for name, heading in self.headings.items():
            cells[heading] = "" if is_drawn and name in self.opinions else dataset.aside[name][row]
        if dataset.votes is not None:
            answers = (f"{who} ({self._named(labels)})" for who, labels in self.answers(row))
            cells["answers"] = ", ".join(answers)
        cells["given"] = self.lists.text(self.labels_so_far[row])
        if dataset.unknown is not None:
            cells["unknown"] = self.lists.text(np.flatnonzero(dataset.unknown[row]))
        return cells

    def _evidence(self, row: int, doubted: LabelSet) -> Cells:
        dataset, verdict, changes = self.loaded.dataset, self.verdict, self._changes
        names, given = dataset.label_names, self.labels_so_far[row]
        doubts = [f"{names[label]} is surplus" for label in doubted if label in given]
        doubts += [f"{names[label]} is missing" for label in doubted if label not in given]
        cells: Cells = {"doubt": ", ".join(doubts), "suspicion": float(verdict.suspicion[row])}
        if verdict.probability is not None:
            cells["probability"] = float(verdict.probability[row])
        if not changes.keep[row]:
            cells["proposal"] = "remove"
        elif changes.relabelled[row] or changes.completed[row]:
            cells["proposal"] = "relabel"
        else:
            cells["proposal"] = "keep"
        cells["decision"] = ""
        nearest = map(self._neighbor, self.similar(row))
        cells["nearest"] = (" | " if dataset.text else ", ").join(nearest)
        return cells

    def _describe(self, row: int) -> str:
        text = excerpt(self.loaded.dataset, row, _NEAREST_CHARACTERS)
        return f"row {row + 1} ({self._named(self.labels_so_far[row])}) {text}".strip()

    def _named(self, labels: Collection[int]) -> str:
        return self.lists.text(labels) or "no label"
