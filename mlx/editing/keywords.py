"""What a caller of ``fit_resample`` knows of the rows beyond ``X`` and ``y``, put on ``Rows``."""

from dataclasses import replace
from typing import Any

import numpy as np

from mlx._learn.base.arrays import Array, dense
from mlx._learn.base.rows import Rows
from mlx._learn.base.targets import Targets
from mlx.errors import MlxError


def with_scores(rows: Rows, scores: Any) -> Rows:
    """The rows with one model's probabilities, if there are any."""
    if scores is None:
        return rows
    return replace(rows, scores=_checked_scores(scores, rows.y, rows.targets)[:, None, :])


def row_mask(name: str, chosen: Any, n_rows: int) -> Array:
    """A boolean mask, from one or from positions."""
    mask = np.zeros(n_rows, bool)
    try:
        mask[np.asarray(chosen, None if len(chosen) else int)] = True
    except (IndexError, TypeError) as error:
        raise MlxError(
            f"{name} must be a mask of the {n_rows} rows, or their positions."
        ) from error
    return mask


def _checked_scores(scores: Any, y: Any, targets: Targets) -> Array:
    """A user's probabilities as (rows, labels). A frame's columns go by name, if they have ours."""
    names = list(getattr(y, "columns", targets.classes) if targets.multilabel else targets.classes)
    if set(getattr(scores, "columns", ())) == set(names):
        scores = scores[names]
    wanted = f"scores must have the shape {targets.matrix.shape}, one probability for each row and "
    wanted += "label" if targets.multilabel else "class, the classes in sorted order"
    try:
        scores = np.asarray(dense(scores), np.float32)
    except (TypeError, ValueError) as error:
        raise MlxError(f"{wanted}, and hold only numbers.") from error
    if scores.shape != targets.matrix.shape:
        raise MlxError(f"{wanted}, but has {scores.shape}.")
    if len(bad := np.argwhere(~((scores >= 0) & (scores <= 1)))):
        row, label = bad[0]
        raise MlxError(
            f"scores must be probabilities from 0 to 1, but scores[{row}, {label}] is "
            f"{scores[row, label]:g}."
        )
    return scores
