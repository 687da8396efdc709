from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.optimize import minimize_scalar

from mlx.errors import MlxError, MlxWarning
from mlx.symbolic import KDTM

pytestmark = pytest.mark.filterwarnings("ignore:KDTM smooths")


def numerical_bandwidth(counts):
    """Minimise Theorem 1's squared bias plus variance, summed over the categories."""
    n, m, p = sum(counts), len(counts), np.array(counts) / sum(counts)

    def loss(h):
        return np.sum(h**2 * (1 / m - p) ** 2 + (1 - h) ** 2 * p * (1 - p) / n)

    if p.max() == 1:
        return 0.0
    return minimize_scalar(loss, bounds=(0, 1), method="bounded", options={"xatol": 1e-10}).x


@given(st.lists(st.integers(1, 60), min_size=1, max_size=7))
def test_mse_bandwidth_minimises_the_loss(counts):
    codes = np.repeat(np.arange(len(counts)), counts)
    # The numeric column keeps an evenly spread attribute from being refused.
    model = KDTM(nominal=[True, False]).fit(np.column_stack([codes, np.arange(len(codes))]))
    assert model.bandwidths_ == pytest.approx([numerical_bandwidth(counts)], abs=1e-6)


def test_bias_and_variance_of_the_estimate_follow_theorem_1():
    p, n, h, samples = np.array([0.5, 0.3, 0.2]), 60, 0.4, 8000
    # Each column is an independent sample.
    X = np.random.default_rng(0).choice(3, (n, samples), p=p)
    estimates = np.array(KDTM(h, nominal="all").fit(X).probabilities_)
    assert (estimates.mean(axis=0) - p) ** 2 == pytest.approx(h**2 * (1 / 3 - p) ** 2, rel=0.15)
    assert estimates.var(axis=0) == pytest.approx((1 - h) ** 2 * p * (1 - p) / n, rel=0.05)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("multilabel", [False, True])
def test_classwise_averages_the_weights_found_inside_classes(multilabel, container):
    random = np.random.default_rng(1)
    X = np.column_stack([random.binomial(size, 0.3, 80) for size in (1, 2, 4)])
    y = np.minimum(X[:, 1], random.integers(3, size=80))
    groups = [y == c for c in range(3)]
    if multilabel:
        y = np.column_stack([y == 1, X[:, 0] == 1, np.zeros(80, bool)])
        groups = [side for label in y.T for side in (label, ~label) if side.any()]
    expected = []
    for column in X.T:
        counts = [[np.sum(column[rows] == c) for c in set(column)] for rows in groups]
        weights = [(1 - numerical_bandwidth(each)) ** 2 for each in counts]
        expected.append(1 - np.sqrt(np.average(weights, weights=np.sum(groups, axis=1))))
    model = KDTM("classwise", nominal="all").fit(container(X), y)
    assert model.bandwidths_ == pytest.approx(expected, abs=1e-6)


def test_classwise_needs_labels():
    with pytest.raises(MlxError, match="requires y"):
        KDTM("classwise").fit([["a"], ["b"]])


def test_a_full_factorial_design_is_refused_with_the_remedy():
    X = list(product("abc", "xy", "k"))
    with pytest.raises(MlxError, match=r"one point.*bandwidth: none"):
        KDTM().fit(X)
    assert KDTM("none").fit(X).bandwidths_.tolist() == [0, 0, 0]
    with pytest.raises(MlxError, match="one point"):
        KDTM(1).fit(X)


def test_the_warning_names_only_the_muted_attribute():
    frame = pd.DataFrame({"even": list("ab") * 20, "skewed": ["x"] * 38 + ["y"] * 2})
    with pytest.warns(MlxWarning, match=r"even.*bandwidth: none") as heard:
        KDTM().fit(frame)
    assert "skewed" not in str(heard[0].message)


@pytest.mark.parametrize("bandwidth", ["MSE", -0.1, 1.5, None, True, float("nan")])
def test_bad_bandwidths_are_refused(bandwidth):
    with pytest.raises(MlxError, match="bandwidth must be"):
        KDTM(bandwidth).fit([["a"], ["b"]])
