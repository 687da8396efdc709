"""MLTL: multi-label Tomek links (Pereira, Costa and Silla, 2020)."""

from dataclasses import KW_ONLY, dataclass
from typing import ClassVar

from mlx._learn.base.arrays import Array
from mlx._learn.base.parameters import BOOLEAN, SHARE, one_of
from mlx._learn.base.rows import Rows
from mlx._learn.neighbors.neighborhood import Neighborhood, NeighborSettings
from mlx._learn.validation.evidence.similar import similar_rows
from mlx.editing.base import Editor
from mlx.editing.imbalance import majority_labels, mean_ratio, scumble, set_differences
from mlx.editing.verdict import Verdict

# The author's thresholds, each for the data whose 1 / sqrt(mean imbalance ratio) is above a bound.
_THRESHOLD_ABOVE = {0.5: 0.5, 0.3: 0.3, 0.0: 0.15}
_HIGH_SCUMBLE = 0.3


def _threshold_by_imbalance(labels: Array) -> float:
    if scumble(labels) > _HIGH_SCUMBLE:
        return max(_THRESHOLD_ABOVE.values())
    balance = mean_ratio(labels.sum(axis=0)) ** -0.5
    return next(value for bound, value in _THRESHOLD_ABOVE.items() if balance > bound)


@dataclass(eq=False, repr=False)
class MLTL(NeighborSettings, Editor):
    """Remove the rows whose label set differs from that of their nearest neighbour.

    All rows are judged before any is removed. The rule of the first author's program is
    ``MLTL("imbalance", divisor="union", majority_only=True)``.

    Parameters
    ----------
    threshold : float or "imbalance", default=0.5
        Two label sets differ if |A △ B| over the divisor is above this. "imbalance" takes 0.5, 0.3
        or 0.15 as the mean imbalance ratio grows, but 0.5 if rare and common labels mix much.
    divisor : {"sum", "union"}, default="sum"
        |A| + |B|, or |A ∪ B|.
    majority_only : bool, default=False
        Whether a row may go only if it has a majority label.
    distance, nominal_distance, ties, nominal, scale, random_state
        As for :class:`mlx.classifiers.MLkNN`.

    Attributes
    ----------
    sample_indices_ : ndarray of shape (kept rows,)
    suspicion_ : ndarray of shape (rows,)
        The difference from the nearest neighbour.
    suggested_ : ndarray shaped like ``y``
        That neighbour's labels.

    References
    ----------
    Pereira, Costa and Silla (2020). MLTL: A multi-label approach for the Tomek Link undersampling
        algorithm. Neurocomputing 383.
    """

    rules: ClassVar = {
        "threshold": SHARE | one_of("imbalance"),
        "divisor": one_of("sum", "union"),
        "majority_only": BOOLEAN,
        **NeighborSettings.rules,
    }

    threshold: float | str = 0.5
    _: KW_ONLY
    divisor: str = "sum"
    majority_only: bool = False

    def neighbors_needed(self) -> int:
        return 1

    def _edit(self, rows: Rows) -> Verdict:
        labels, threshold = rows.targets.matrix, self.threshold
        if isinstance(threshold, str):
            threshold = _threshold_by_imbalance(labels)
        nearest = Neighborhood(self, rows.X).leave_one_out(1, rows.splitter.copies).indices
        difference = set_differences(labels, nearest, self.divisor)[:, 0]
        keep = difference <= threshold
        if self.majority_only:
            keep |= ~labels[:, majority_labels(labels)].any(axis=1)
        return Verdict(
            keep, difference, labels[nearest[:, 0]], similar=similar_rows(rows.X, nearest)
        )
