"""The suspects file: the rows that a person is to check, with the evidence."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from mlx.base.arrays import Array
from mlx.cleaning.checks import Round
from mlx.cleaning.decisions import NEEDED_COLUMNS, Decisions
from mlx.cleaning.review import Findings
from mlx.datasets import Dataset
from mlx.datasets.columns.assemble import Loaded
from mlx.runtime.files import csv_text

_OWN_COLUMNS = (
    *NEEDED_COLUMNS,
    *("line", "file", "drawn", "unknown", "doubt", "suspicion", "probability", "proposal"),
    "nearest",
)
_NEAREST_CHARACTERS = 150


def excerpt(dataset: Dataset, row: int, most: int) -> str:
    """The start of a row's free text, on one line."""
    text = " ".join(word for name in dataset.text for word in dataset.aside[name][row].split())
    return text if len(text) <= most else text[: most - 1] + "…"


class ReviewSheet:
    """An editor's findings on the rows that have no decision yet, and ``n_to_draw`` random ones.

    Attributes
    ----------
    findings : Findings
    suspects : ndarray
        The rows without a decision, from the most to the least suspect.
    drawn : ndarray
        Those of them that are in the sample, in its random order, so that a person may stop at
        any line. Drawn rows that an earlier round skipped are among them.
    """

    def __init__(
        self, loaded: Loaded, findings: Findings, earlier: Decisions, n_to_draw: int = 0
    ) -> None:
        self._table, self._dataset, self.findings = loaded.table, loaded.dataset, findings
        self._checks, self._cells = earlier.checks, earlier.label_cells
        self._labels_so_far = earlier.changes.Y
        sample = earlier.sample.extended(n_to_draw, earlier.checked)
        self._round = Round(earlier.last_round + 1, sample.size)
        self.drawn = sample.rows[~earlier.checked[sample.rows]]
        self.suspects = findings.ranking[~earlier.checked[findings.ranking]]

    def text(self) -> str:
        """The file: the drawn rows, and then the other suspects."""
        others = self.suspects[~np.isin(self.suspects, self.drawn)]
        entries = list(self.entries(np.concatenate([self.drawn, others])))
        return csv_text(entries, None if entries else NEEDED_COLUMNS)

    def entries(self, rows: Array) -> Iterator[dict[str, Any]]:
        """The cells of these rows' lines, by column."""
        table, dataset, findings = self._table, self._dataset, self.findings
        changes, labels, drawn = findings.changes, dataset.label_matrix, set(self.drawn.tolist())
        is_changed = changes.relabelled(dataset) | changes.completed()
        proposals = np.select([~changes.keep, is_changed], ["remove", "relabel"], "keep").tolist()
        doubted = findings.doubted
        if dataset.unknown is not None:
            doubted = doubted & (changes.filled | ~dataset.unknown)[: len(doubted)]
        aside = {
            f"{name} (data)" if name.lower() in _OWN_COLUMNS else name: cells
            for name, cells in dataset.aside.items()
        }
        for row in rows.tolist():
            entry: dict[str, Any] = {"row": row + 1, "line": int(table.lines[row])}
            if table.parts:
                entry["file"] = table.parts[row >= len(table.parts[0])].path.name
            if self._round.sample_size:
                entry["drawn"] = "yes" if row in drawn else ""
            entry |= {name: cells[row] for name, cells in aside.items()}
            entry["given"] = self._cells.text(dataset.Y[row])
            if dataset.unknown is not None:
                entry["unknown"] = self._cells.text(dataset.unknown[row])
            entry["suggested"] = self._cells.text(findings.suggested[row])
            entry["doubt"] = self._doubt(labels[row], doubted[row])
            entry["suspicion"] = float(findings.suspicion[row])
            if findings.probability is not None:
                entry["probability"] = float(findings.probability[row])
            entry["proposal"] = proposals[row]
            entry["decision"] = ""
            if findings.nearest is not None:
                nearest = map(self._neighbor, findings.nearest[row].tolist())
                entry["nearest"] = (" | " if dataset.text else ", ").join(nearest)
            entry["check"] = self._checks.cell(row, self._round)
            yield entry

    def _doubt(self, labels: Array, doubted: Array) -> str:
        names = self._dataset.label_names
        parts = [f"{names[label]} is surplus" for label in np.flatnonzero(doubted & labels)]
        parts += [f"{names[label]} is missing" for label in np.flatnonzero(doubted & ~labels)]
        return ", ".join(parts)

    def _neighbor(self, row: int) -> str:
        labels = self._cells.text(self._labels_so_far[row]) or "no label"
        text = excerpt(self._dataset, row, _NEAREST_CHARACTERS)
        return f"row {row + 1} ({labels}) {text}".strip()
