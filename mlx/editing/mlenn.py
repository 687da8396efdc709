"""MLeNN: multi-label edited nearest neighbour (Charte, Rivera, del Jesus and Herrera, 2014)."""

from dataclasses import KW_ONLY, dataclass
from typing import ClassVar

from mlx._learn.base.parameters import COUNT, SHARE
from mlx._learn.base.rows import Rows
from mlx._learn.neighbors.neighborhood import Neighborhood, NeighborSettings, neighbor_votes
from mlx._learn.validation.evidence.similar import similar_rows
from mlx.editing.base import Editor
from mlx.editing.imbalance import minority_labels, set_differences
from mlx.editing.verdict import Verdict


@dataclass(eq=False, repr=False)
class MLeNN(NeighborSettings, Editor):
    """Remove the rows that have no minority label and differ from half of their neighbours or more.

    1. Rows with a minority label stay.
    2. Each other row is marked if half or more of its k neighbours have a different label set.
    3. The marked rows go, once all have been judged.

    Parameters
    ----------
    k : int, default=3
        The number of neighbours.
    threshold : float, default=0.75
        Two label sets differ if |A △ B| / (|A| + |B|) is above this.
    distance, nominal_distance, ties, nominal, scale, random_state
        As for :class:`mlx.classifiers.MLkNN`.

    Attributes
    ----------
    sample_indices_ : ndarray of shape (kept rows,)
    suspicion_ : ndarray of shape (rows,)
        Half the mean difference from the neighbours, plus one half for a removed row.
    suggested_ : ndarray shaped like ``y``
        The labels of more than half of the neighbours.

    References
    ----------
    Charte, Rivera, del Jesus and Herrera (2014). MLeNN: a first approach to heuristic multilabel
    undersampling. IDEAL.
    """

    rules: ClassVar = {"k": COUNT, "threshold": SHARE, **NeighborSettings.rules}

    k: int = 3
    _: KW_ONLY
    threshold: float = 0.75

    def neighbors_needed(self) -> int:
        return self.k

    def _edit(self, rows: Rows) -> Verdict:
        labels, neighborhood = rows.targets.matrix, Neighborhood(self, rows.X)
        copies = rows.splitter.copies
        k = neighborhood.usable_k(self.k, copies)
        neighbors = neighborhood.leave_one_out(k, copies).indices
        differences = set_differences(labels, neighbors)
        marked = (differences > self.threshold).mean(axis=1) >= 0.5
        marked &= ~labels[:, minority_labels(labels)].any(axis=1)
        shares = neighbor_votes(labels, neighbors) / neighbors.shape[1]
        suspicion = (marked + differences.mean(axis=1)) / 2
        suggested = rows.targets.decide(shares, shares > 0.5)
        return Verdict(~marked, suspicion, suggested, similar=similar_rows(rows.X, neighbors))
