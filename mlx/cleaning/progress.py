"""Where a review stands: what each round found, what is left, and whether to go on."""

import math
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from mlx._learn.base.arrays import Array
from mlx._learn.base.many_labels import as_sparse
from mlx.cleaning.changes import has_any
from mlx.cleaning.decisions import Decisions
from mlx.cleaning.rounds import Findings, suspects_of
from mlx.cleaning.sample import Share
from mlx.editing.review.selection import NEARBY_PLACES
from mlx.editing.verdict import Verdict

NEXT_SUSPECTS = 100
# Another round is worth it while this share of the next suspects is expected to be wrong.
WORTHWHILE_HIT_RATE = 0.1


class RoundCounts(NamedTuple):
    """The rows that were checked in one round, and those of them that were wrong."""

    round: int
    drawn: int
    drawn_wrong: int
    suspects: int
    suspects_wrong: int

    @property
    def hit_rate(self) -> float | None:
        return self.suspects_wrong / self.suspects if self.suspects else None


class ErrorsLeft(NamedTuple):
    """How many rows of the cleaned data are wrong, and a range that should hold that number."""

    estimate: int | None
    low: int
    high: int


class Forecast(NamedTuple):
    """The share of the next suspects that should prove wrong, and how many the editor changes."""

    n_suspects: int
    hit_rate: float
    n_edited: int

    @property
    def is_worthwhile(self) -> bool:
        return self.hit_rate >= WORTHWHILE_HIT_RATE


def round_counts(decisions: Decisions) -> list[RoundCounts]:
    """The counts of every round so far."""
    wrong = decisions.changes.corrected
    counts = []
    for number in range(1, decisions.last_round + 1):
        checked = decisions.of_round(number)
        drawn = wrong[checked & decisions.as_drawn]
        suspects = wrong[checked & ~decisions.as_drawn]
        counts.append(
            RoundCounts(number, len(drawn), int(drawn.sum()), len(suspects), int(suspects.sum()))
        )
    return counts


def wrong_share(decisions: Decisions, findings: Findings) -> Share | None:
    """Of all rows as given: the errors found, and those estimated among the unchecked rows.

    None if no drawn row is checked.
    """
    if not len(decisions.drawn.rows):
        return None
    n_rows, verdict = len(decisions.sample.order), findings.verdict
    wrong = decisions.changes.corrected[:n_rows]
    unfound = _among_unchecked(decisions, verdict, wrong, verdict.probability if verdict else None)
    n_found = int(wrong.sum())
    estimate = None if unfound.estimate is None else (n_found + unfound.estimate) / n_rows
    return Share(estimate, (n_found + unfound.low) / n_rows, (n_found + unfound.high) / n_rows)


def errors_left(decisions: Decisions, findings: Findings) -> ErrorsLeft | None:
    """What the drawn rows say of the cleaned data. None if no drawn row is checked."""
    if not len(decisions.drawn.rows):
        return None
    judged = slice(len(decisions.sample.order))
    decided, verdict = decisions.changes, findings.verdict
    unchecked = ~decisions.checked[judged]
    is_edited = findings.changes.corrected[judged] & unchecked
    if is_edited.any() and verdict and verdict.held_out is not None:
        differs = verdict.held_out != decided.labels[judged]
        if decided.dataset.unknown is not None:
            differs = differs > as_sparse(decided.dataset.unknown[judged])
        wrong = has_any(differs) | ~decided.keep[judged]
        return _among_unchecked(decisions, verdict, wrong, verdict.still_wrong)
    chances = verdict.probability if verdict else None
    left = _among_unchecked(decisions, verdict, decided.corrected[judged], chances)
    if n_untested := int(is_edited.sum()):
        # A change that the checked rows have not tested may have mended its row, or broken it.
        high = min(left.high + n_untested, int(unchecked.sum()))
        return ErrorsLeft(None, max(left.low - n_untested, 0), high)
    return left


def _among_unchecked(
    decisions: Decisions, verdict: Verdict | None, wrong: Array, chances: Array | None
) -> ErrorsLeft:
    """How many unchecked rows are ``wrong``, which is known only for the checked ones.

    The drawn rows give the number of errors beyond the reach of the checks, and those that were
    found there anyway are subtracted. That holds however the suspects were picked. For the few
    unchecked rows within reach there are only the editor's ``chances``, so the range allows that
    none of them is wrong, or all.
    """
    checked = decisions.checked[: len(wrong)]
    beyond = _beyond_reach(decisions, verdict)
    within = (1 - beyond) * ~checked
    share = decisions.drawn.share(wrong, beyond)
    n_beyond, n_found = beyond.sum(), beyond[checked & wrong].sum()
    n_unchecked = int((~checked).sum())

    def unfound(wrong_share: float) -> float:
        return float(np.clip(wrong_share * n_beyond - n_found, 0, beyond[~checked].sum()))

    low = math.floor(unfound(share.low))
    high = min(math.ceil(unfound(share.high) + within.sum()), n_unchecked)
    if share.estimate is None:
        return ErrorsLeft(None, low, high)
    estimate = unfound(share.estimate)
    if verdict and chances is not None:
        # A small draw may miss the errors that the editor can point to.
        foreseen = chances[suspects_of(verdict, decisions)[:NEXT_SUSPECTS]].sum()
        estimate = max(estimate + float(within @ chances), float(foreseen))
    return ErrorsLeft(round(estimate), low, max(high, round(estimate)))


def _beyond_reach(decisions: Decisions, verdict: Verdict | None) -> Array:
    """For each row, the share that is unchecked of the rows that look as suspect as it does.

    So a drawn row among the top suspects says nothing of the unchecked rows.
    """
    beyond = np.ones(len(decisions.sample.order))
    if verdict is None or verdict.held_out_suspicion is None:
        return beyond
    ranking = np.argsort(-verdict.held_out_suspicion, kind="stable")
    undrawn = np.flatnonzero(~np.isin(ranking, decisions.drawn.rows))
    if len(undrawn):
        is_checked = decisions.checked[ranking[undrawn]]
        nearby_share = gaussian_filter1d(is_checked.astype(float), NEARBY_PLACES)
        beyond[ranking] -= np.interp(np.arange(len(ranking)), undrawn, nearby_share)
    return beyond.clip(0, 1)


def forecast(decisions: Decisions, findings: Findings) -> Forecast | None:
    """By the editor's probabilities. None if it has none, or if every row is checked."""
    verdict = findings.verdict
    if verdict is None or verdict.probability is None:
        return None
    suspects = suspects_of(verdict, decisions)
    if not len(suspects):
        return None
    rows = suspects[:NEXT_SUSPECTS]
    hit_rate = float(verdict.probability[rows].mean())
    if left := errors_left(decisions, findings):
        # Errors that the editor cannot see turn up among its suspects as among any rows.
        hit_rate = max(hit_rate, left.low / len(suspects))
    return Forecast(len(rows), hit_rate, int(findings.changes.corrected[rows].sum()))
