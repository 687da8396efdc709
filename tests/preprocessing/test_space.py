import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from mlx._learn.base.arrays import dense
from mlx._learn.preprocessing.matrix import FeatureMatrix
from mlx._learn.preprocessing.space import fit_space

stores = pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])


@stores
@pytest.mark.parametrize(
    ("scale", "scaler"), [("minmax", MinMaxScaler), ("standard", StandardScaler)]
)
def test_scaling_agrees_with_scikit_learn(store, scale, scaler):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 4)) * (rng.random((60, 4)) < 0.5)
    X[rng.random(X.shape) < 0.1] = np.nan
    X[40:] *= 5
    numeric = np.zeros(4, bool)
    space, _ = fit_space(FeatureMatrix(store(X[:40]), numeric), scale)
    expected = make_pipeline(SimpleImputer(), scaler()).fit(X[:40]).transform(X[40:])
    assert dense(space.transform(FeatureMatrix(store(X[40:]), numeric))) == pytest.approx(expected)


@stores
@pytest.mark.parametrize("scale", ["minmax", "standard"])
def test_constant_and_empty_features_contribute_nothing(store, scale):
    train = np.array([[0.1, np.nan], [0.1, np.nan], [0.1, np.nan], [np.nan, np.nan]])
    space, _ = fit_space(FeatureMatrix(store(train), np.zeros(2, bool)), scale)
    assert not dense(space.transform(FeatureMatrix(store([[7.0, 8.0]]), np.zeros(2, bool)))).any()


def test_word_columns_stay_as_sparse_as_they_came():
    words = sparse.csr_array(np.eye(50))
    _, points = fit_space(FeatureMatrix(words, np.ones(50, bool)), "minmax")
    assert points.nnz == 50
    assert (points[:, :50] != words).nnz == 0


@stores
def test_smoothed_distances_are_those_of_the_written_out_embedding(store):
    train = np.array([[0, 0, 0], [1, 1, 0], [2, 1, 0]], dtype=float)
    test = np.array([[9, 0, 0], [0, 9, 9], [2, 1, 0]], dtype=float)
    bandwidth, nominal = np.array([0.2, 0.5, 0.0]), np.ones(3, bool)

    def embed(row):
        return np.concatenate(
            [
                lam / m + (1 - lam) * (np.arange(m) == x) if x < m else np.full(m, 1 / m)
                for x, m, lam in zip(row, (3, 2, 1), bandwidth, strict=True)
            ]
        )

    space, points = fit_space(FeatureMatrix(store(train), nominal), "minmax", "smoothed", bandwidth)
    found = cdist(dense(space.transform(FeatureMatrix(store(test), nominal))), dense(points))
    assert found == pytest.approx(cdist([*map(embed, test)], [*map(embed, train)]))
