import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from mlx.report.analysis import inference, rank_tests

small_integers = st.lists(st.integers(-4, 4), min_size=1, max_size=10).map(
    lambda values: np.array(values, dtype=float)
)

# Four methods on 14 datasets, with ties.
RANKS = np.array(
    [
        *([4, 3, 2, 1], [1, 2, 3, 4], [4, 1, 2, 3], [4, 1, 3, 2], [4, 2, 3, 1]),
        *([1, 2.5, 4, 2.5], [3, 2, 4, 1], [2.5, 2.5, 2.5, 2.5], [4, 3, 2, 1], [2.5] * 4),
        *([4, 2, 1, 3], [4, 2.5, 1, 2.5], [4, 2, 3, 1], [3, 1, 4, 2]),
    ]
)


def test_corrected_t_on_a_worked_example():
    # Mean 0.03, s² = 0.00025; 0.00025 · (1/5 + 1/4) = 0.0001125, whose root is 0.0106066.
    test = inference.corrected_t_test(np.array([[0.01, 0.02, 0.03, 0.04, 0.05]]), 1 / 4)
    assert test.statistic == pytest.approx([0.03 / 0.0106066], rel=1e-5)
    assert test.margin == pytest.approx([2.7764 * 0.0106066], rel=1e-4)  # t(0.975, 4) = 2.7764
    assert test.p_value == pytest.approx([2 * stats.t.sf(8**0.5, 4)])


def test_without_overlap_it_is_the_paired_t_test():
    differences = np.random.default_rng(0).normal(0.3, 1, (20, 8))
    differences[3, :2] = np.nan
    ours = inference.corrected_t_test(differences, 0.0)
    theirs = stats.ttest_1samp(differences, 0, axis=1, nan_policy="omit")
    assert ours.statistic == pytest.approx(theirs.statistic)
    assert ours.p_value == pytest.approx(theirs.pvalue)


def test_a_constant_difference_is_no_proof():
    test = inference.corrected_t_test(np.array([[0.1, 0.1 + 1e-9, 0.1], [0, 1e-9, 0]]), 0.5)
    assert np.isnan(test.p_value[0])
    assert test.p_value[1] == 1


@given(small_integers)
def test_mid_ranks_are_scipys(values):
    assert inference.mid_ranks(values).tolist() == stats.rankdata(values).tolist()


@given(small_integers)
def test_wilcoxon_with_ties_and_zeros_against_every_choice_of_signs(differences):
    nonzero = differences[differences != 0]
    ranks = stats.rankdata(np.abs(nonzero))
    observed = ranks @ np.sign(nonzero)
    sums = [ranks @ np.array(signs) for signs in itertools.product((-1, 1), repeat=len(ranks))]
    expected = observed, np.mean(np.abs(sums) >= abs(observed))
    assert inference.wilcoxon(differences) == pytest.approx(expected)


@pytest.mark.parametrize("n", [6, 13, 40])
def test_wilcoxon_is_scipys_exact_test(n):
    differences = np.random.default_rng(n).normal(0.4, 1, n)
    expected = stats.wilcoxon(differences, method="exact").pvalue
    assert inference.wilcoxon(differences)[1] == pytest.approx(expected)


def test_friedmans_statistic_is_scipys():
    assert rank_tests.friedman(RANKS)[0] == pytest.approx(stats.friedmanchisquare(*RANKS.T)[0])
    assert rank_tests.friedman(np.full((6, 4), 2.5)) == (0, 1)


@given(st.lists(st.lists(st.integers(0, 3), min_size=3, max_size=3), min_size=2, max_size=4))
def test_rank_tests_against_every_order_of_the_ranks(scores):
    ranks = stats.rankdata(scores, axis=1)
    sums = np.array(list(itertools.product(*map(itertools.permutations, ranks)))).sum(axis=1)
    observed = ranks.sum(axis=0)
    as_uneven = np.mean(sums.var(axis=1) >= observed.var() - 1e-9)
    assert rank_tests.friedman(ranks)[1] == pytest.approx(as_uneven)
    gap = observed[0] - observed[1]
    as_far = np.mean(np.ptp(sums, axis=1) >= abs(gap))
    assert rank_tests.nemenyi(ranks, [gap / len(ranks)]) == pytest.approx([as_far])


def test_sampled_orders_agree_with_counted_ones(monkeypatch):
    sampled = rank_tests.friedman(RANKS)[1]
    rank_tests._null.cache_clear()
    monkeypatch.setitem(rank_tests._COUNTED_UP_TO, 4, 14)
    counted = rank_tests.friedman(RANKS)[1]
    rank_tests._null.cache_clear()
    assert sampled != counted
    assert sampled == pytest.approx(counted, abs=4 * (counted / 10_000) ** 0.5)


def test_seven_wins_of_eight_are_no_significant_difference():
    """The sign test gives 18 / 256, though the ranks differ by more than Demšar's distance."""
    ranks = np.array([[1.0, 2]] * 7 + [[2, 1]])
    assert rank_tests.nemenyi(ranks, [0.75]) == pytest.approx([18 / 256])
    assert rank_tests.critical_difference(2, 8) < 0.75
    assert 0.75 < rank_tests.least_significant_difference(ranks) <= 1


@pytest.mark.parametrize(("k", "q"), [(2, 1.960), (3, 2.343), (4, 2.569), (7, 2.949), (10, 3.164)])
def test_critical_difference_against_the_published_critical_values(k, q):
    distance = rank_tests.critical_difference(k, 14)
    assert distance == pytest.approx(q * (k * (k + 1) / (6 * 14)) ** 0.5, rel=5e-4)


@given(st.lists(st.floats(0, 1), min_size=1, max_size=6))
def test_holm_is_the_closure_of_bonferroni(p_values):
    members = range(len(p_values))
    subsets = [s for size in members for s in itertools.combinations(members, size + 1)]
    expected = [
        min(1, max(len(s) * min(p_values[j] for j in s) for s in subsets if i in s))
        for i in members
    ]
    assert inference.holm(np.array(p_values)) == pytest.approx(expected)


def test_holm_skips_missing_values_and_counts_unlisted_members():
    p_values = np.array([0.02, np.nan, 0.01])
    assert inference.holm(p_values) == pytest.approx([0.02, np.nan, 0.02], nan_ok=True)
    assert inference.holm(p_values, 10) == pytest.approx([0.18, np.nan, 0.1], nan_ok=True)
