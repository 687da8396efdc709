"""``mlx.edit``."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mlx._learn.base.arrays import Array
from mlx.cleaning.opinions import read_opinions
from mlx.cleaning.review import Review
from mlx.cleaning.rounds import Judge
from mlx.cleaning.scores import Scores, read_scores
from mlx.cleaning.suspects.reviewed import as_first_read, open_sheet
from mlx.datasets import Dataset
from mlx.datasets.columns.assemble import Loaded
from mlx.datasets.load import Source, input_files, open_source
from mlx.datasets.options import Names, Options, as_names
from mlx.errors import MlxError, listing, note, option, suggestion

_METHODS = ("likelihood", "consensus", "knn", "mlenn", "mltl", "impute", "disambiguate", "sample")


def edit(
    data: Source,
    *,
    method: str | None = None,
    parameters: Mapping[str, object] | None = None,
    scores: "Scores | None" = None,
    second_opinion: Names | None = None,
    reviewed: "Source | Sequence[Source]" = (),
    learn: bool = True,
    **options: Any,
) -> Review:
    """Find the rows whose labels look wrong, and start a review of them.

    Parameters
    ----------
    data : DataFrame, path or catalogue name
    method : str, optional
        The editor. By default it is "consensus" for data with annotators, and otherwise
        "likelihood". Once there are decisions, "review" takes over and learns from them.
    parameters : dict, optional
        The editor's, such as ``{"action": "relabel"}``.
    scores : DataFrame, array or path, optional
        Your own model's probabilities, with a column for each label. Each row's must come from a
        fit that did not see it.
    second_opinion : str or list of str, optional
        Columns with another model's or person's labels. They are not used as features.
    reviewed : DataFrame or path, or a list of them, optional
        The suspects of earlier rounds, with their decisions.
    learn : bool, default=True
        If False, only a person's decisions change the data.
    **options
        The data options of ``mlx.datasets.load``, such as ``tags`` and ``text``.

    Returns
    -------
    Review
        It has ``suspects``, ``decide``, ``cleaned``, ``changes``, ``progress`` and ``save``.

    Examples
    --------
    >>> import pandas as pd
    >>> frame = pd.DataFrame({"x": range(40), "size": ["low"] * 20 + ["high"] * 20})
    >>> frame.loc[5, "size"] = "high"
    >>> review = edit(frame, target="size")
    >>> worst = review.suspects().head(1)
    >>> worst[["row", "given", "suggested"]].values.tolist()
    [[6, 'high', 'low']]
    >>> review.decide(worst.assign(decision="relabel")).cleaned().loc[5, "size"]
    'low'
    """
    opinions = as_names(second_opinion)
    sheets = list(map(open_sheet, reviewed if isinstance(reviewed, list | tuple) else [reviewed]))
    reading = as_first_read(Options.of(**options), sheets)
    reading = replace(reading, drop=(*as_names(reading.drop), *opinions))
    frame = _own_copy(data)
    loaded = open_source(data if frame is None else frame, reading)
    for text in loaded.dataset.notices:
        note(text)
    rows = _rows_to_judge(loaded)
    judge = Judge(
        rows,
        _method(method, rows, has_decisions=bool(sheets)),
        parameters or {},
        _outside_scores(loaded, len(rows), _in_order_of(frame, scores), opinions),
        keeps_unlabelled=loaded.roles.kind == "tags" and reading.blank_labels is None,
    )
    if judge.method == "review" and (unused := judge.parameters.keys() & {"share", "choose"}):
        raise MlxError(f"Your decisions say which rows are checked, so leave out {min(unused)}.")
    abilities = judge.editor(after_decisions=bool(sheets)).can
    if judge.scores is not None and not abilities.reads_scores:
        evidence = option("second_opinion" if scores is None else "scores")
        raise MlxError(f"{option('method', judge.method)} cannot use {evidence}. Leave one out.")
    if learn and len(rows) < len(loaded.dataset):
        note(f"Only the {len(rows):,} training rows are edited; the test rows stay as they are.")
    if learn and rows.unknown is not None and not judge.fills_unknown:
        note(f"Unknown cells stay unknown; {option('method', 'impute')} fills them.")
    inputs = input_files(data, reading)
    if isinstance(scores, str | os.PathLike):
        inputs.append(Path(scores))
    review = Review(loaded, judge, frame=frame, inputs=inputs, opinions=opinions, learn=learn)
    return review.decide(*sheets) if sheets else review


def _own_copy(data: Source) -> pd.DataFrame | None:
    """A frame that the caller's later changes do not reach. None for a path."""
    if hasattr(type(data), "to_pandas"):
        return data.to_pandas()  # type: ignore[union-attr]
    return data.copy() if isinstance(data, pd.DataFrame) else None


def _rows_to_judge(loaded: Loaded) -> Dataset:
    """All rows, but for the test part of a file that has its own split."""
    rows = loaded.dataset
    if rows.n_train is not None and not loaded.table.parts:
        rows = rows.take(np.arange(rows.n_train))
    if len(rows) < 2:
        raise MlxError(f"{rows.name} has one row, and editing needs others to compare it with.")
    return rows


def _method(method: str | None, rows: Dataset, has_decisions: bool) -> str:
    default = "likelihood" if rows.votes is None else "consensus"
    if method is None:
        return "review" if has_decisions and default == "likelihood" else default
    if method not in _METHODS:
        hint = suggestion(method, _METHODS) or f" Choose among {listing(_METHODS, 10)}."
        raise MlxError(f"{option('method', method)} is no editor for cleaning.{hint}")
    if has_decisions and method != "consensus":
        raise MlxError(
            f"{option('reviewed')} has an editor of its own. Leave out {option('method', method)}."
        )
    return method


def _in_order_of(frame: pd.DataFrame | None, scores: "Scores | None") -> "Scores | None":
    """Scores that carry the frame's own index go by it. An index that only counts says nothing."""
    if frame is None or not isinstance(scores, pd.DataFrame):
        return scores
    index = scores.index
    only_counts = index.tolist() == list(range(len(index)))
    is_same = index.is_unique and len(index) == len(frame) and frame.index.isin(index).all()
    return scores.loc[frame.index] if is_same and not only_counts else scores


def _outside_scores(
    loaded: Loaded, n_judged: int, scores: "Scores | None", opinions: Sequence[str]
) -> Array | None:
    sources = []
    if scores is not None:
        sources.append(read_scores(scores, loaded, n_judged)[:, None])
    if opinions:
        sources.append(read_opinions(opinions, loaded)[:n_judged])
    return np.concatenate(sources, axis=1, dtype=np.float32) if sources else None
