"""The columns of ``mlx predict``: one for each label, or the best of very many labels."""

import json
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import TypeAlias

import numpy as np

from mlx._learn.base.arrays import Array, Matrix, is_sparse
from mlx._learn.base.many_labels import NO_LABEL, as_sparse, best_labels
from mlx.datasets import Dataset
from mlx.model.explanation import confidence
from mlx.model.model import Model

Columns: TypeAlias = dict[str, Array]

_LISTED = 10


def joined_names(names: Sequence[str], labels: Matrix) -> Array:
    """Each row's labels, with semicolons between them, or as JSON if some name holds one."""
    labels = as_sparse(labels).sorted_indices()
    labels.eliminate_zeros()
    flat = np.array(names, object)[labels.indices].tolist()
    rows = (flat[start:stop] for start, stop in pairwise(labels.indptr.tolist()))
    if any(";" in name for name in names):
        return np.array([json.dumps(row, ensure_ascii=False) for row in rows], object)
    return np.array([";".join(row) for row in rows], object)


def best_columns(names: Sequence[str], scores: Matrix) -> Columns:
    """``label_1``, ``score_1`` and so on: each row's best labels, each with its score."""
    labels, values = best_labels(scores, _LISTED)
    is_filled = labels != NO_LABEL
    listed = np.where(is_filled, np.array(names, object)[labels], "")
    values = np.where(is_filled, values, np.nan)
    columns = {}
    for place in range(_LISTED):
        columns[f"label_{place + 1}"] = listed[:, place]
        columns[f"score_{place + 1}"] = values[:, place]
    return columns


def _named(prefix: str, names: Sequence[str], matrix: Array) -> Columns:
    return {prefix + name: column for name, column in zip(names, matrix.T, strict=True)}


def _in_words(reasons: Mapping[str, list[str]]) -> str:
    return "; ".join(f"{label}: {', '.join(words)}" for label, words in reasons.items() if words)


def answer_columns(model: Model, rows: Dataset, explain: bool) -> Columns:
    """The predicted labels, their scores, the confidence and, if asked for, the reasons."""
    names, multilabel = model.label_names_, model.schema.multilabel
    predicted, scores = model.predict_and_score(rows)
    if multilabel:
        columns = {"predicted": joined_names(names, predicted)}
    else:
        columns = {"predicted": np.array(names, object)[predicted.argmax(axis=1)]}
    if is_sparse(scores):
        columns |= best_columns(names, scores)
    else:
        if multilabel:
            columns |= _named("predicted_", names, predicted.astype(np.int8))
        # A class that training lacked has no score.
        columns |= _named("score_", names, np.where(np.isfinite(scores), scores, np.nan))
    columns["confidence"] = confidence(model, predicted, scores, multilabel)
    if explain:
        columns["why"] = np.array([_in_words(why) for why in model.explain(rows)], object)
    return columns


def headings_of_inputs(inputs: Sequence[str], answers: Sequence[str]) -> dict[str, str]:
    """The heading of each input column that is copied. ``input_`` keeps it from clashing."""
    taken, headings = {"row", *answers}, {}
    for name in inputs:
        heading = name
        while heading in taken:
            heading = f"input_{heading}"
        taken.add(heading)
        headings[name] = heading
    return headings
