"""Where a review stands: what each round found, what is left, and whether to go on."""

import math
from typing import NamedTuple

import numpy as np

from mlx._learn.base.many_labels import as_sparse
from mlx.cleaning.changes import has_any
from mlx.cleaning.decisions import Decisions
from mlx.cleaning.rounds import Findings, suspects_of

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
    """The share of the next suspects that should prove wrong."""

    n_suspects: int
    hit_rate: float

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


def errors_left(decisions: Decisions, findings: Findings) -> ErrorsLeft | None:
    """What the drawn rows say of the unchecked ones. None if no drawn row is checked.

    The drawn rows give the number of all rows that would be wrong had nobody checked them. Those
    that were checked are known, so the rest are left. That holds however the suspects were picked.
    """
    if not len(decisions.drawn.rows):
        return None
    judged = slice(len(decisions.sample.order))
    decided, verdict = decisions.changes, findings.verdict
    checked = decisions.checked[judged]
    wrong = decided.corrected[judged]
    n_unvalidated = int(findings.changes.corrected[judged][~checked].sum())
    if n_unvalidated and verdict and verdict.held_out is not None:
        differs = verdict.held_out != decided.labels[judged]
        if decided.dataset.unknown is not None:
            differs = differs > as_sparse(decided.dataset.unknown[judged])
        wrong = has_any(differs) | ~decided.keep[judged]
        n_unvalidated = 0
    share = decisions.drawn.share(wrong)
    n_found = int(wrong[checked].sum())

    def among_unchecked(n_wrong: int) -> int:
        return int(np.clip(n_wrong - n_found, 0, (~checked).sum()))

    # A change that the checked rows have not tested may have mended its row, or broken it.
    low = among_unchecked(math.floor(share.low * len(checked)) - n_unvalidated)
    high = among_unchecked(math.ceil(share.high * len(checked)) + n_unvalidated)
    if share.estimate is None or n_unvalidated:
        return ErrorsLeft(None, low, high)
    return ErrorsLeft(among_unchecked(round(share.estimate * len(checked))), low, high)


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
    return Forecast(len(rows), hit_rate)
