"""Predictions as the rows of a CSV file."""

import math
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

from mlx.base.arrays import Array, Matrix, is_sparse
from mlx.datasets import Dataset
from mlx.results.listed import best_cells, joined_names


def score_cells(prefix: str, names: list[str], scores: Array) -> dict[str, float | None]:
    """One row's scores. A class that training lacked has none."""
    cells = zip(names, scores.tolist(), strict=True)
    return {f"{prefix}{name}": score if math.isfinite(score) else None for name, score in cells}


def _label_cells(new: Dataset, predicted: Array, scores: Array) -> Iterator[dict[str, Any]]:
    """Each label's 0/1 and score."""
    names = list(new.label_names)
    marks = [f"predicted_{name}" for name in names] if new.multilabel else []
    for on, row_scores in zip(predicted, scores, strict=True):
        cells = dict(zip(marks, on.astype(int).tolist(), strict=False))
        yield cells | score_cells("score_", names, row_scores)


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
