"""The figures of a review are possible, and agree with each other."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

from mlx import datasets
from mlx.cleaning.changes import Changes
from mlx.cleaning.decisions import Decision, Decisions
from mlx.cleaning.overview import overview_of
from mlx.cleaning.progress import errors_left, forecast, wrong_share
from mlx.cleaning.rounds import Findings
from mlx.cleaning.sample import Sample
from mlx.editing.verdict import Verdict

N_ROWS = 1000
ROWS = np.arange(N_ROWS)
# The editor's ranking is the order of the rows.
CHANCES = np.linspace(0.3, 0, N_ROWS) ** 2


@pytest.fixture(scope="module")
def unchanged():
    frame = pd.DataFrame({"x": ROWS / 3, "kind": np.where(ROWS % 2, "b", "a")})
    return Changes.none(datasets.load(frame, target="kind"))


def reviewed(unchanged, wrong, sample, suspects):
    """The state after a person has checked the drawn rows and the suspects."""
    by_row = {
        int(row): Decision("remove" if wrong[row] else "keep", (), 1, row in sample.rows)
        for row in np.union1d(sample.rows, suspects)
    }
    decisions = Decisions(unchanged, sample, by_row, 1)
    verdict = Verdict(
        np.ones(N_ROWS, bool), CHANCES, None, probability=CHANCES, held_out_suspicion=CHANCES
    )
    return decisions, Findings(decisions.changes, verdict)


def drawing(rows):
    return Sample(np.r_[rows, np.setdiff1d(ROWS, rows)], len(rows))


def test_a_draw_without_an_error_hides_neither_those_found_nor_those_foreseen(unchanged):
    state = reviewed(unchanged, ROWS < 150, drawing(ROWS[500::10]), ROWS[:150])
    share, left, expected = wrong_share(*state), errors_left(*state), forecast(*state)
    assert share.low == 0.15 < share.estimate < share.high
    assert left.estimate == round(CHANCES[150:250].sum()) == round(100 * expected.hit_rate) > 0
    assert share.estimate == pytest.approx((150 + left.estimate) / N_ROWS)
    assert "too few to rule out" in " ".join(overview_of(*state, None, False).sentences)


def test_only_drawn_rows_beyond_the_checked_suspects_speak_for_the_rest(unchanged):
    drawn = np.r_[10, 20, ROWS[500::10]]
    wrong = (ROWS < 200) | np.isin(ROWS, drawn[-5:])
    left = errors_left(*reviewed(unchanged, wrong, drawing(drawn), ROWS[:200]))
    interval = binomtest(5, 50).proportion_ci()
    assert left == pytest.approx((75, 800 * interval.low - 5, 800 * interval.high - 5), abs=5)


@pytest.mark.parametrize("by_hand", [False, True])
def test_the_range_holds_however_the_suspects_were_picked(unchanged, by_hand):
    wrong = np.random.default_rng(0).random(N_ROWS) < np.where(ROWS < 150, 0.8, 0.1)
    suspects = np.flatnonzero(wrong)[:-20] if by_hand else ROWS[:200]
    held = 0
    for number in range(100):
        state = reviewed(unchanged, wrong, Sample.of(bytes([number]), N_ROWS, 60), suspects)
        left, share, checked = errors_left(*state), wrong_share(*state), state[0].checked
        assert (wrong & checked).mean() <= share.low <= share.estimate <= share.high
        assert left.low <= left.estimate <= left.high
        held += left.low <= (wrong & ~checked).sum() <= left.high
    assert held >= 90


def test_the_rows_that_are_changed_and_those_probably_wrong_add_up(unchanged):
    verdict = Verdict(np.ones(N_ROWS, bool), CHANCES, None, probability=1.0 * (ROWS < 12))
    findings = Findings(unchanged.removing(ROWS[5:15]), verdict)
    decisions = Decisions(unchanged, Sample(ROWS), {})
    said = " ".join(overview_of(decisions, findings, None, False).sentences)
    assert "takes 12 rows for probably wrong. It leaves 5 of them unchanged" in said
    assert "also changes 3 rows" in said
