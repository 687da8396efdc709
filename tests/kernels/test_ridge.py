import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

from mlx._learn.kernels import ridge
from mlx._learn.kernels.ridge import KernelRidge

RNG = np.random.default_rng(0)
# Common columns and rare ones, which sparse products treat apart.
X = RNG.random((460, 40)) * (RNG.random((460, 40)) < np.repeat([0.9, 0.01], [4, 36]))
Y = np.sin(4 * X[:, :2]) + RNG.normal(0, 0.3, (460, 2))


def naive(n_rows, train, test, penalty):
    squared = cdist(X, X, "sqeuclidean")
    kernel = 1 + np.exp(-1.5 * np.sqrt(squared / squared[:n_rows, :n_rows].mean() + 0.01))
    system = kernel[np.ix_(train, train)] + penalty * np.eye(len(train))
    return kernel[np.ix_(test, train)] @ np.linalg.solve(system, Y[train])


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize("given", [0.3, None], ids=["Cholesky", "eigenvectors"])
def test_it_predicts_new_rows_and_left_out_ones_as_a_refit_does(form, given):
    fitted = KernelRidge(form(X[:60]), False, 0, kernel="laplacian", penalty=given)
    left_out, model, penalty = fitted.fit(Y[:60])
    rows = np.arange(60)
    expected = naive(60, rows, np.arange(60, 460), given or penalty)
    np.testing.assert_allclose(model.predict(form(X[60:])), expected, atol=1e-3)
    for row in (0, 31, 59):
        assert left_out[row] == pytest.approx(
            naive(60, rows[rows != row], [row], penalty)[0], abs=1e-3
        )


def test_the_low_rank_model_is_near_the_exact_one(monkeypatch):
    monkeypatch.setattr(ridge, "EXACT_ROWS", 100)
    fitted = KernelRidge(X[:400], False, 0, kernel="laplacian", penalty=1.0, cholesky_rows=100)
    model = fitted.fit(Y[:400])[1]
    gap = np.abs(model.predict(X[400:]) - naive(400, np.arange(400), np.arange(400, 460), 1.0))
    assert len(model.centres) == 100
    assert gap.mean() < 0.15 * Y.std()
