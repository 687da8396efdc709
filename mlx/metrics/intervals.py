"""The metrics of one set of predictions, with 95% intervals for the luck of its rows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mlx._learn.base.arrays import Array
from mlx.metrics.predictions import Predictions
from mlx.metrics.table import TABLE

_Z = 1.96
# Large data gets fewer resamples, so that they hold about this many cells in all.
_RESAMPLES, _RESAMPLED_CELLS = (200, 1000), 20_000_000


def _bootstrap(p: Predictions, names: Sequence[str]) -> Array:
    """(names, 2): the 2.5th and 97.5th percentiles over resamples of the rows, less their bias.

    A resample lacks some rare labels, so a mean over labels would otherwise miss its interval.
    """
    rng, n_rows = np.random.default_rng(0), p.truth.shape[0]
    samples = []
    for _ in range(np.clip(_RESAMPLED_CELLS // max(p.truth.size, 1), *_RESAMPLES)):
        rows = rng.integers(n_rows, size=n_rows)
        unknown = None if p.unknown is None else p.unknown[rows]
        truth, predicted = p.truth[rows], p.predicted[rows]
        drawn = replace(p, truth=truth, predicted=predicted, scores=None, unknown=unknown)
        samples.append([TABLE[name].measure(drawn) for name in names])
    low, middle, high = np.nanpercentile(samples, [2.5, 50, 97.5], axis=0)
    bias = middle - [TABLE[name].measure(p) for name in names]
    return np.column_stack([low - bias, high - bias]).clip(np.where(low < 0, -1, 0)[:, None], 1)


def overall(p: Predictions) -> dict[str, float]:
    """Each metric that is defined. Those of label sets also get NAME_low and NAME_high."""
    values = {name: metric.measure(p) for name, metric in TABLE.items()}
    defined = [name for name, value in values.items() if not np.isnan(value)]
    of_sets = [name for name in defined if not TABLE[name].ranking]
    intervals = dict(zip(of_sets, _bootstrap(p, of_sets).tolist(), strict=True))
    columns = {}
    for name in defined:
        columns[name] = values[name]
        if name in intervals:
            low, high = intervals[name]
            if low == high and values[name] in (0, 1):
                # Resamples of rows that are all right, or all wrong, would claim certainty.
                _, low, high = wilson(values[name] * p.truth.shape[0], p.truth.shape[0])
            columns[f"{name}_low"], columns[f"{name}_high"] = low, high
    return columns


def wilson(hits: float, trials: float) -> list[float]:
    """The share, and the ends of Wilson's interval for it."""
    share, weight = hits / trials, _Z**2 / trials
    centre = share + weight / 2
    reach = (weight * (share * (1 - share) + weight / 4)) ** 0.5
    ends = np.clip(np.array([centre - reach, centre + reach]) / (1 + weight), 0, 1)
    return [share, *ends.tolist()]


def each_label(p: Predictions, names: Sequence[str]) -> list[dict[str, Any]]:
    """A row for each label. A share of nothing is None."""
    table = []
    for name, (hits, true, predicted) in zip(names, p.label_counts.T.tolist(), strict=True):
        row: dict[str, Any] = {"label": name, "count": true, "predicted": predicted}
        trials = {"precision": predicted, "recall": true, "f1": true + predicted - hits}
        for measure, count in trials.items():
            values: list[Any] = wilson(hits, count) if count else [None] * 3
            if count and measure == "f1":
                # F1 is a rising function of the Jaccard index, which is a plain share.
                values = [2 * jaccard / (1 + jaccard) for jaccard in values]
            row |= zip((measure, f"{measure}_low", f"{measure}_high"), values, strict=True)
        table.append(row)
    return table
