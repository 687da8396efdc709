"""What a model of right and wrong labels says of the rows."""

from typing import NamedTuple

from mlx._learn.base.arrays import Array, Matrix, is_sparse
from mlx._learn.base.targets import Targets, top_label
from mlx.editing.cells import has_any, highest_cells


class Assessment(NamedTuple):
    """The fitted mixture's posterior."""

    log_odds: Array  # (rows,): of the labels being wrong
    kinds: dict[str, float]  # the expected share of rows that each kind of noise changed
    truth: Matrix  # (rows, labels): each label's probability if the row is noisy
    explained: float  # the share of the labels' variance that the model explains in right rows


def likeliest_labels(truth: Matrix, targets: Targets) -> Matrix:
    """Each row's likeliest labels. A row gets none only if the data has such rows."""
    likely = truth > 0.5
    if not has_any(targets.compact).all():
        return likely
    best = highest_cells(truth) if is_sparse(truth) else top_label(truth, targets.frequency)
    return likely + best if targets.multilabel else best
