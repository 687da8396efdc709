"""How far annotators agree, and what each of them gets wrong."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from mlx._learn.base.arrays import Array
from mlx._learn.base.votes import Votes

if TYPE_CHECKING:
    import pandas as pd

_LISTED = 3
_SMALL_PANEL = 10
_FEW_ANSWERS = 30


def alpha(votes: Votes) -> float:
    """Krippendorff's alpha for nominal data; NaN if no row has two answers or all are the same.

    Each tag counts as a question of yes or no. The disagreement that is seen and that which
    chance would give are each summed over the tags.
    """
    is_shared = votes.answers_per_row > 1
    answers = votes.answers_per_row[is_shared, None].astype(float)
    marks = votes.counts[is_shared].astype(float)
    total, by_label = answers.sum(), marks.sum(axis=0)
    # Pairs of which the first marks a label and the second does not. That serves classes too.
    seen = (marks * (answers - marks) / (answers - 1)).sum()
    by_chance = (by_label * (total - by_label)).sum() / max(total - 1, 1)
    return float(1 - seen / by_chance) if by_chance else float("nan")


def by_annotator(
    votes: Votes, labels: Array, label_names: Sequence[str], multilabel: bool
) -> "pd.DataFrame":
    """A row for each annotator, the best first. ``labels`` is the final (rows, labels) matrix.

    ``quality`` is the mean accuracy against those labels. ``agreement`` is that against the
    other annotators, over the ``shared`` rows, which others answered too.
    """
    import pandas as pd

    truth = labels[votes.rows].astype(bool)
    quality = _overlap(votes.labels, truth)
    n_others = votes.answers_per_row[votes.rows] - 1
    others = (votes.counts[votes.rows] - votes.labels) / np.maximum(n_others, 1)[:, None]
    agreement = (
        _overlap(votes.labels, others) if multilabel else (others * votes.labels).sum(axis=1)
    )
    records = []
    for annotator, own in pd.Series(votes.annotators).groupby(votes.annotators).indices.items():
        shared = own[n_others[own] > 0]
        record = {
            "annotator": votes.names[annotator],
            "answers": len(own),
            "shared": len(shared),
            "quality": quality[own].mean(),
            "agreement": agreement[shared].mean() if len(shared) else np.nan,
        }
        errors = _tag_errors if multilabel else _class_errors
        records.append(record | errors(votes.labels[own], truth[own], label_names))
    table = pd.DataFrame(records)
    return table.sort_values("quality", ascending=False, kind="stable", ignore_index=True)


def trust_in_quality(votes: Votes) -> str:
    """How far the order of ``by_annotator`` can be trusted for these answers."""
    answers = np.bincount(votes.annotators)
    sentences = [
        "Quality is the mean accuracy against the consensus, in which the annotator has a part."
    ]
    if len(votes.names) < _SMALL_PANEL:
        sentences.append(
            f"Among only {len(votes.names)} annotators its order is unreliable, and one who is "
            "right against the others looks bad. Check some rows before you act on it."
        )
    if n_few := np.count_nonzero(answers < _FEW_ANSWERS):
        sentences.append(
            f"With fewer than {_FEW_ANSWERS} answers, as {n_few:,} of {len(answers):,} have, it "
            "can be off by 0.2 or more."
        )
    return " ".join(sentences)


def _overlap(first: Array, second: Array) -> Array:
    """Each row's intersection over its union, which is 1 for two empty sets.

    ``second`` may hold shares, and then gives the ratio of the two expected sizes.
    """
    union = np.maximum(first, second).sum(axis=1)
    both = (first * second).sum(axis=1)
    return np.divide(both, union, out=np.ones(len(union)), where=union > 0)


def _commonest(counts: Array) -> Array:
    top = np.argsort(-counts, kind="stable")[:_LISTED]
    return top[counts[top] > 0]


def _tag_errors(said: Array, truth: Array, names: Sequence[str]) -> dict[str, str]:
    errors = {"missed": truth & ~said, "added": said & ~truth}
    counts = {kind: cells.sum(axis=0) for kind, cells in errors.items()}
    return {
        kind: "; ".join(f"{names[label]} ({each[label]})" for label in _commonest(each))
        for kind, each in counts.items()
    }


def _class_errors(said: Array, truth: Array, names: Sequence[str]) -> dict[str, str]:
    pairs = np.column_stack([said.argmax(axis=1), truth.argmax(axis=1)])
    pairs, counts = np.unique(pairs[pairs[:, 0] != pairs[:, 1]], axis=0, return_counts=True)
    confusions = (
        f"{names[pairs[n, 0]]} for {names[pairs[n, 1]]} ({counts[n]})" for n in _commonest(counts)
    )
    return {"confused": "; ".join(confusions)}
