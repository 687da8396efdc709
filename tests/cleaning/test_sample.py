import hashlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mlx.cleaning.sample import Sample


def mask(rows, size):
    return np.isin(np.arange(size), rows)


def test_the_order_is_that_of_the_hash_so_that_stored_files_keep_their_sample():
    stream = hashlib.shake_256(b"key").digest(8 * 50)
    expected = sorted(range(50), key=lambda row: stream[8 * row : 8 * row + 8])
    assert Sample.of(b"key", 50).order.tolist() == expected


@given(st.lists(st.booleans(), min_size=1, max_size=30), st.integers(0, 40))
def test_a_further_draw_adds_as_many_new_rows_as_were_asked_for(checked, count):
    checked = np.array(checked)
    sample = Sample.of(b"", len(checked)).extended(count, checked)
    assert (~checked[sample.rows]).sum() == min(count, (~checked).sum())


@pytest.mark.parametrize(("n_wrong", "interval"), [(0, (0, 0.3085)), (3, (0.0667, 0.6525))])
def test_the_interval_is_that_of_the_binomial_tables(n_wrong, interval):
    sample = Sample(np.arange(40), 10)
    drawn, wrong = mask(range(10), 40), mask([*range(n_wrong), 20, 30], 40)
    share = sample.reached(drawn, drawn | wrong).share(wrong)
    assert share == pytest.approx((n_wrong / 10, *interval), abs=1e-4)


def test_a_skipped_row_counts_as_right_at_one_end_and_as_wrong_at_the_other():
    marked = mask([0, 1, 2, 3, 4, 5, 9], 40)
    share = Sample(np.arange(40), 10).reached(marked, marked).share(mask([], 40))
    assert share.estimate is None
    assert share[1:] == pytest.approx((0, 0.6525), abs=1e-4)


def test_suspects_beyond_the_line_where_a_person_stopped_do_not_count():
    drawn, wrong = mask(range(4), 40), mask([8], 40)
    assert Sample(np.arange(40), 10).reached(drawn, drawn | wrong).rows.tolist() == [0, 1, 2, 3]


def test_a_sample_after_the_suspects_still_holds_the_true_share():
    # A fifth is wrong, and most of that is checked as suspects before any row is drawn.
    wrong, suspects, held = np.arange(1000) < 200, np.arange(1000) < 150, 0
    for number in range(100):
        sample = Sample.of(bytes([number]), 1000).extended(100, suspects)
        drawn = mask(sample.rows, 1000) & ~suspects
        share = sample.reached(drawn, drawn | suspects).share(wrong & (drawn | suspects))
        held += share.low <= 0.2 <= share.high
    assert held >= 90
