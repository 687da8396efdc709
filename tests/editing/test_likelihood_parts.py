from itertools import product

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.kernel_ridge import KernelRidge as ReferenceRidge
from sklearn.linear_model import LogisticRegression

from mlx._learn.base.folds import Splitter
from mlx._learn.kernels import ridge
from mlx._learn.solvers.logistic import BinaryLogit, ConditionalLogit
from mlx._learn.validation.evidence.predictors import Predictors, keyword_shares
from mlx._learn.validation.out_of_sample import InnerFolds
from mlx.editing.likelihood.label_model import LabelModel
from mlx.editing.likelihood.noise_model import NoiseModel, fit_odds


def waves(n_rows):
    rng = np.random.default_rng(0)
    X = rng.random((n_rows, 3))
    return X, (np.sin(5 * X) + rng.normal(0, 0.4, X.shape) > 0).astype(float)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("origin", [0, 1e4])
def test_leave_one_out_equals_refitting_without_each_row(form, origin):
    X, Y = waves(30)
    squared = cdist(X, X, "sqeuclidean")
    squared /= squared.mean()
    kernel = 1 + 0.75 * np.exp(-squared) + 0.25 * np.exp(-4 * squared)

    def without(row, penalty):
        rest = np.arange(30) != row
        model = ReferenceRidge(penalty, kernel="precomputed").fit(kernel[rest][:, rest], Y[rest])
        return model.predict(kernel[[row]][:, rest])[0]

    refitted = [np.array([without(row, p) for row in range(30)]) for p in ridge.PENALTIES]
    best = min(refitted, key=lambda predicted: np.square(predicted - Y).sum())
    found = ridge.KernelRidge(form(X + origin), False, 0).fit(Y)[0]
    np.testing.assert_allclose(found, best, atol=1e-3)


def test_low_rank_is_close_to_exact_and_still_leaves_the_row_out(monkeypatch):
    X, Y = waves(600)
    monkeypatch.setattr(ridge, "PENALTIES", (0.3,))
    exact = ridge.KernelRidge(X, False, 0).fit(Y)[0]
    monkeypatch.setattr(ridge, "EXACT_ROWS", 100)
    low_rank = ridge.KernelRidge(X, False, 0)
    before = low_rank.fit(Y)[0]
    assert 0 < np.abs(before - exact).mean() < 0.02
    Y[7] = 1 - Y[7]
    np.testing.assert_allclose(low_rank.fit(Y)[0][7], before[7], atol=1e-4)


def test_keyword_shares_by_the_definition():
    rng = np.random.default_rng(0)
    present, labels = rng.random((60, 9)) < np.linspace(0, 0.3, 9), rng.random((60, 3)) < 0.4
    expected = np.zeros((60, 3))
    for row, word in zip(*np.nonzero(present), strict=True):
        others = present[:, word] & (np.arange(60) != row)
        if present[:, word].sum() <= 12:
            expected[row] = np.maximum(expected[row], labels[others].sum(0) / (others.sum() + 2))
    assert not expected.any(axis=1).all()
    folds = InnerFolds(labels, Splitter(), 5, np.random.default_rng(0))
    np.testing.assert_allclose(
        keyword_shares(sparse.csr_array(present * 2.0), labels, folds), expected
    )
    assert keyword_shares(np.ones((60, 2)), labels, folds) is None


def test_both_regressions_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    inputs, weights = rng.normal(size=(3, 300)).astype(np.float32), rng.random(300)
    outcomes = [1, -2, 0] @ inputs + rng.logistic(size=300) > 0
    expected = LogisticRegression(C=0.5, fit_intercept=False).fit(inputs.T, outcomes, weights)
    logistic, choice = BinaryLogit([0, 0, 0], precision=2), ConditionalLogit([0, 0, 0], precision=2)
    logistic.update(inputs, outcomes, weights, 20)
    picks = np.column_stack([outcomes, ~outcomes]) * weights[:, None]
    choice.update(np.stack([inputs, 0 * inputs], axis=2), picks, 20)
    for model in (logistic, choice):
        np.testing.assert_allclose(model.coefficients, expected.coef_[0], atol=0.03)


def errors(truth, noise):
    """Each cause that takes one step from these true labels: its number, outcome and chance."""
    drop, add, confuse = noise._rates
    on, off = np.flatnonzero(truth).tolist(), np.flatnonzero(np.logical_not(truth)).tolist()
    flips = list(product(on or [None], off or [None]))
    changes = [(0, (), 1)] + [(2, pair, 1 / len(flips)) for pair in flips]
    changes += [(3, (j,), drop[j]) for j in on] + [(4, (j,), add[j]) for j in off]
    changes += [(5, (j, k), confuse[k, j]) for j, k in product(on, off)]
    for cause, changed, chance in changes:
        yield cause, tuple(v != (j in changed) for j, v in enumerate(truth)), chance


def test_likelihoods_and_truth_equal_a_sum_over_every_true_label_set():
    rng = np.random.default_rng(0)
    labels = rng.random((80, 4)) < [0.2, 0.5, 0.5, 0.7]
    labels[1], labels[2] = True, False
    neighbors = (np.arange(80)[:, None] + np.arange(1, 6)) % 80
    predictors = Predictors(labels, rng.random((80, 4)), neighbors, None)
    # A row without weight can be given any labels, and nothing else in the model moves.
    predictors.set_weights(np.arange(80) > 0)
    model = LabelModel(predictors, True, np.arange(80))
    model.update(np.arange(1, 80), np.ones(79), 5)
    noise = NoiseModel(labels, np.eye(4), True)
    noise._rates, noise.odds = [rng.random(4), rng.random(4), rng.random((4, 4))], rng.random(6)
    found = {}
    for given in product([False, True], repeat=4):
        labels[0] = given
        known = np.flatnonzero((model.sets == given).all(axis=1))
        model._own[0] = known[0] if len(known) else len(model.sets)
        found[given] = model.candidates(np.array([0]))

    true = {given: np.exp(c.log_same[0]) for given, c in found.items()}
    anywhere = {given: c.anywhere[0] * np.exp(c.log_scale[0]) for given, c in found.items()}
    np.testing.assert_allclose([sum(true.values()), sum(anywhere.values())], 1, rtol=1e-4)
    expected = {given: np.zeros(6) for given in found}
    posterior = {given: np.zeros(4) for given in found}
    for truth, prior in true.items():
        swaps = [(1, given, chance) for given, chance in anywhere.items()]
        for cause, given, chance in [*errors(truth, noise), *swaps]:
            expected[given][cause] += prior * chance
            posterior[given] += (cause > 0) * noise.odds[cause] * prior * chance * np.array(truth)
    for given, candidates in found.items():
        likelihoods = noise.likelihoods(candidates)[0] * np.exp(candidates.log_scale[0])
        np.testing.assert_allclose(likelihoods, expected[given], rtol=1e-3)
        noisy = expected[given][1:] @ noise.odds[1:]
        np.testing.assert_allclose(noise.truth(candidates)[0], posterior[given] / noisy, atol=1e-4)
        exposures = noise.exposures(candidates)[0]
        np.testing.assert_allclose(exposures[:5], sum(expected.values())[:5], rtol=1e-3)


def test_odds_of_rows_whose_cause_is_certain():
    likelihoods = np.eye(4)[np.repeat([0, 1, 2], [6000, 3000, 1000])]
    odds = fit_odds(likelihoods, np.tile([1, 1, 2, 1], (10000, 1)), np.array([1, 0.1, 0.1, 0]))
    np.testing.assert_allclose(odds, [1, 3000 / 6000, 1000 / 6000 / 2, 0], atol=1e-3)
