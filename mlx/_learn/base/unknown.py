"""Label cells that are neither on nor off. Users write them as NaN, and we carry a mask."""

from typing import Any

import numpy as np

from mlx._learn.base.arrays import Array, dense, is_sparse

# Rows that show no label count as empty if they pass their expected number by this much.
_STANDARD_ERRORS = 3
# Unless this share of the rows must have a label, many may have none.
_LABELLED_SHARE = 2 / 3


def split_unknown(y: Any) -> tuple[Any, Array | None]:
    """A 0/1 matrix with 0 in place of NaN, and where that was. Any other ``y`` is left alone."""
    is_frame = hasattr(y, "columns") and hasattr(y, "isna")
    if is_sparse(y) and not np.isnan(y.tocsr().data).any():
        return y, None
    try:
        cells = y.astype(float).to_numpy() if is_frame else dense(y)
    except (TypeError, ValueError):
        # Words and ragged rows get their message from whatever reads the labels.
        return y, None
    if cells.ndim != 2 or cells.dtype.kind != "f":
        return y, None
    unknown = np.isnan(cells)
    if not unknown.any() or not (unknown | (cells == 0) | (cells == 1)).all():
        return y, None
    return y.astype(float).fillna(0) if is_frame else np.where(unknown, 0, cells), unknown


def with_nan(labels: Any, unknown: Array | None) -> Any:
    """The inverse of ``split_unknown``."""
    if unknown is None or not unknown.any():
        return labels
    if hasattr(labels, "columns"):
        return labels.astype(float).mask(unknown)
    return np.where(unknown, np.nan, dense(labels))


def known_frequency(labels: Array, unknown: Array | None) -> Array:
    """Each label's share among the rows in which it is known."""
    n_known = labels.shape[0] if unknown is None else np.maximum((~unknown).sum(axis=0), 1)
    return labels.sum(axis=0) / n_known


def has_empty_rows(labels: Array, unknown: Array | None) -> bool:
    """Whether some rows have no label, or many may have none, as far as the known cells tell."""
    bare = labels.sum(axis=1) == 0
    if unknown is None or bare.all():
        return bool(bare.any())
    frequency = known_frequency(labels, unknown)
    # The chance that a row's label would be hidden, if it had only one.
    hidden = (unknown @ frequency / frequency.sum()).clip(max=1)
    most = hidden.sum() + _STANDARD_ERRORS * np.sqrt(hidden @ (1 - hidden))
    if bare.sum() > most or not unknown[bare].any(axis=1).all():
        return True
    # Of rows with k labels, at least E[k]² / E[k²] have any. Known cells give both moments.
    sizes, shown = labels.sum(axis=1), 1 - hidden
    mean = sizes.sum() / shown.sum()
    mean_square = mean + sizes @ (sizes - 1) / (shown @ shown)
    return bool(mean**2 / mean_square < _LABELLED_SHARE)
