"""Predictions as the cells of a CSV file: a column for each label, or lists if there are many."""

import json
import math
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

from mlx.base.arrays import Array, Matrix, is_sparse
from mlx.base.many_labels import NO_LABEL, as_sparse, best_labels
from mlx.datasets import Dataset

_LISTED = 10
_BEST_COLUMNS = [f"{kind}_{rank}" for rank in range(1, _LISTED + 1) for kind in ("label", "score")]


def joined_names(names: Sequence[str], labels: Matrix) -> list[str]:
    """Each row's labels, with semicolons between them, or as JSON if some name holds one."""
    rows = [[names[label] for label in row] for row in as_sparse(labels).tolil().rows]
    if any(";" in name for name in names):
        return [json.dumps(row, ensure_ascii=False) for row in rows]
    return [";".join(row) for row in rows]


def best_cells(names: Sequence[str], scores: Matrix) -> list[dict[str, Any]]:
    """For each row its best labels, each with its score."""
    rows = []
    for labels, values in zip(*best_labels(scores, _LISTED), strict=True):
        cells: list[Any] = []
        for label, value in zip(labels.tolist(), values.tolist(), strict=True):
            cells += [None, None] if label == NO_LABEL else [names[label], value]
        rows.append(dict(zip(_BEST_COLUMNS, cells, strict=True)))
    return rows


def mark_cells(prefix: str, names: Sequence[str], marks: Array) -> dict[str, Any]:
    """One row's 0 or 1 for each label."""
    return {f"{prefix}{name}": int(on) for name, on in zip(names, marks.tolist(), strict=True)}


def score_cells(names: Sequence[str], scores: Array) -> dict[str, Any]:
    """One row's scores. A class that training lacked has none."""
    cells = zip(names, scores.tolist(), strict=True)
    return {f"score_{name}": score if math.isfinite(score) else None for name, score in cells}


def _label_cells(new: Dataset, predicted: Array, scores: Array) -> Iterator[dict[str, Any]]:
    for marks, row_scores in zip(predicted, scores, strict=True):
        cells = mark_cells("predicted_", new.label_names, marks) if new.multilabel else {}
        yield cells | score_cells(new.label_names, row_scores)


def labelled_rows(
    new: Dataset, predicted: Matrix, scores: Matrix, more: dict[str, list[Any]], keep: Sequence[str]
) -> Iterator[dict[str, Any]]:
    """Row number, ID and ``keep`` columns, the predicted labels, their scores, and ``more``."""
    if is_sparse(scores):
        by_row = iter(best_cells(new.label_names, scores))
    else:
        by_row = _label_cells(new, predicted, scores)
    first = next(by_row)
    taken, kept = {"row", "predicted", *first, *more}, {}
    for column, texts in new.aside.items():
        if column in keep or column not in new.text:
            while column in taken:
                column = f"input_{column}"
            taken.add(column)
            kept[column] = texts
    if new.multilabel:
        tags = joined_names(new.label_names, predicted)
    else:
        tags = [new.label_names[label] for label in predicted.argmax(axis=1)]
    for row, (listed, cells) in enumerate(zip(tags, chain([first], by_row), strict=True)):
        yield (
            {"row": row + 1}
            | {column: values[row] for column, values in kept.items()}
            | {"predicted": listed}
            | cells
            | {column: values[row] for column, values in more.items()}
        )
