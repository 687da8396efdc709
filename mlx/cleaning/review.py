"""What ``mlx edit`` does with a dataset: have an editor judge its rows."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from mlx.base.arrays import Array
from mlx.base.rows import Rows
from mlx.base.unknown import with_nan
from mlx.datasets import Dataset
from mlx.datasets.columns.assemble import Loaded
from mlx.editing import ImputeEditor, ReviewEditor

_EVIDENCE_ROWS = 3


def _any_in_row(cells: Array) -> Array:
    return np.asarray(cells.reshape(len(cells), -1).any(axis=1))


class Changes(NamedTuple):
    """Which rows of the file stay, every row's labels afterwards, and which cells became known."""

    keep: Array
    Y: Array
    filled: Array

    @classmethod
    def none(cls, dataset: Dataset) -> "Changes":
        """Every row kept as it is."""
        keep = np.ones(len(dataset), dtype=bool)
        return cls(keep, dataset.Y.copy(), np.zeros(dataset.Y.shape, dtype=bool))

    def relabel(self, dataset: Dataset, row: int, labels: Array) -> None:
        """Give a row these labels, which leaves none of its cells unknown."""
        self.Y[row] = labels
        if dataset.unknown is not None:
            self.filled[row] = dataset.unknown[row]

    def relabelled(self, dataset: Dataset) -> Array:
        """Which of the kept rows get other labels, in cells that were known."""
        return self.keep & _any_in_row((self.Y != dataset.Y) & ~self.filled)

    def completed(self) -> Array:
        """Which of the kept rows have cells filled."""
        return self.keep & _any_in_row(self.filled)

    def label_counts(self, dataset: Dataset) -> list[tuple[str, int, int]]:
        """Each label's name, and its rows before and after."""
        kept, n_labels = self.Y[self.keep], len(dataset.label_names)
        after = kept.sum(axis=0) if dataset.multilabel else np.bincount(kept, minlength=n_labels)
        before = dataset.label_matrix.sum(axis=0)
        return list(zip(dataset.label_names, before.tolist(), after.tolist(), strict=True))


class Findings(NamedTuple):
    """An editor's view of the rows that it judged, which are the first ones of the file."""

    changes: Changes
    suspicion: Array
    suggested: Array
    doubted: Array  # (rows, labels): the labels that look missing or surplus
    probability: Array | None
    nearest: Array | None

    @property
    def ranking(self) -> Array:
        """The rows, most suspect first."""
        return np.argsort(-self.suspicion, kind="stable")


def rows_to_judge(loaded: Loaded) -> Dataset:
    """All rows, but for the test part of a file that has its own split."""
    dataset = loaded.dataset
    return dataset if dataset.n_train is None or loaded.table.parts else dataset.train_test()[0]


def with_guesses(rows: Dataset, imputer: ImputeEditor) -> Dataset:
    """The rows with their unknown cells filled, so that an editor takes none for an error."""
    return replace(rows, Y=imputer.edit_rows(Rows(rows.X, rows.Y, rows.unknown)).y, unknown=None)


def edit(dataset: Dataset, rows: Dataset, editor: Any, scores: Array | None = None) -> Changes:
    """Run an editor on ``rows``: the dataset's ``rows_to_judge``, with any text made features.

    ``scores`` are a user's probabilities, with a column for each of the dataset's labels.
    """
    if scores is None:
        labels = editor.edit_rows(Rows(rows.X, rows.Y, rows.unknown)).y
    else:
        _, labels = editor.fit_resample(rows.X, rows.Y, scores=scores[:, _occurring(rows)])
    changes, kept = Changes.none(dataset), editor.sample_indices_
    changes.keep[: len(rows)] = False
    changes.keep[kept] = True
    changes.Y[kept] = labels
    if dataset.unknown is not None:
        if isinstance(editor, ImputeEditor):
            changes.filled[kept] = dataset.unknown[kept]
        changes.Y[dataset.unknown & ~changes.filled] = 0
    return changes


def learn(rows: Dataset, editor: ReviewEditor, decided: Changes, checked: Array) -> Changes:
    """A person's changes to the ``checked`` rows, with those that the editor learns from them."""
    judged = slice(len(rows))
    unknown = np.zeros_like(rows.Y, dtype=bool) if rows.unknown is None else rows.unknown
    truth = with_nan(decided.Y[judged], unknown & ~decided.filled[judged])
    # Nobody has said what the labels of a removed row should be.
    has_truth = (checked & decided.keep)[judged]
    learned = editor.edit_rows(Rows(rows.X, rows.Y, rows.unknown, truth=truth), has_truth).y
    Y, others = decided.Y.copy(), np.flatnonzero(~checked[judged])
    Y[others] = np.where(unknown, rows.Y, learned)[others]
    return decided._replace(Y=Y)


def findings_of(rows: Dataset, editor: Any, changes: Changes, evidence: bool) -> Findings | None:
    """What a fitted editor thinks of each row; None if it judges none, as ``sample`` does."""
    if not hasattr(editor, "suggested_"):
        return None
    suggested = _likeliest(rows, editor) if isinstance(editor, ReviewEditor) else editor.suggested_
    doubted = replace(rows, Y=suggested).label_matrix != rows.label_matrix
    if (errors := getattr(editor, "label_errors_", None)) is not None:
        # A row that the editor would leave alone still names its most doubtful label.
        unchanged = np.flatnonzero(~doubted.any(axis=1) & errors.any(axis=1))
        doubted[unchanged, _occurring(rows)[errors[unchanged].argmax(axis=1)]] = True
    suspicion = getattr(editor, "suspicion_", None)
    if suspicion is None:
        # An editor that only fills cells has none: use the expected number of wrong fillings.
        suspicion = np.abs(editor.label_probabilities_ - editor.suggested_).sum(axis=1)
    return Findings(
        changes,
        suspicion,
        suggested,
        doubted,
        getattr(editor, "probability_", None),
        editor.nearest(rows.X, _EVIDENCE_ROWS) if evidence else None,
    )


def _likeliest(rows: Dataset, editor: ReviewEditor) -> Array:
    """Its corrections, and for the rows that it is not sure enough to change, its best guess."""
    occurring = _occurring(rows)
    chances = np.abs(editor.label_errors_ - rows.label_matrix[:, occurring])
    likeliest = chances > 0.5 if rows.multilabel else occurring[chances.argmax(axis=1)]
    suggested = editor.suggested_.copy()
    unchanged = ~_any_in_row(suggested != rows.Y)
    suggested[unchanged] = likeliest[unchanged]
    return suggested


def _occurring(rows: Dataset) -> Array:
    """The positions of the labels that an editor knows: of classes, only those that occur."""
    return np.arange(len(rows.label_names)) if rows.multilabel else np.unique(rows.Y)
