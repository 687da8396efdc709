import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_limits

from mlx._learn.neighbors import index as index_module
from mlx._learn.neighbors.index import NeighborIndex, tie_ranks
from mlx.classifiers import MLkNN


def by_sorting(distances, ranks, k):
    return np.array([np.lexsort((ranks, row))[:k] for row in distances])


def search(points, distance="euclidean"):
    return NeighborIndex(points, distance, np.arange(points.shape[0]))


@given(
    st.integers(0, 10**6),
    st.sampled_from(["index", "shuffle"]),
    st.sampled_from([np.asarray, sparse.csr_array]),
    st.booleans(),
)
def test_nominal_neighbours_follow_exact_integer_distances(seed, ties, store, rounding):
    rng = np.random.default_rng(seed)
    n, k = rng.integers(8, 200), rng.integers(1, 8)
    sizes = rng.integers(1, 5, size=6)
    train, test = rng.integers(0, sizes, (n, 6)), rng.integers(0, sizes + 1, (20, 6))
    codes = np.vstack([train, test]).astype(float)
    codes[codes == 2] = np.nan
    model = MLkNN(k, nominal="all", ties=ties).fit(store(codes[:n]), rng.integers(0, 2, n))
    index = model._neighborhood.index
    index._train = index._train._replace(whole=rounding)

    own = (train[:, None] != train).sum(axis=2) + 99 * np.eye(n, dtype=int)
    assert (index.leave_one_out(k).indices == by_sorting(own, index.ranks, k)).all()
    mismatches = (test[:, None] != train).sum(axis=2)
    found = model._neighborhood.query(model._read_table(store(codes[n:])), k)
    assert (found.indices == by_sorting(mismatches, index.ranks, k)).all()
    assert found.distances**2 == pytest.approx(np.sort(mismatches)[:, :k])


@pytest.mark.parametrize(
    ("spread", "offset"),
    [(1, 0), (1e-30, 0), (1e30, 0), (1, 1e6), (np.array([1e7, 1, 1e-3, 1, 1]), 0)],
)
def test_numeric_neighbours_are_exact_at_any_scale(spread, offset):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(700, 5))
    points[:, 0] = points[:, 0].round()
    points = points * spread + offset
    train, test = points[:600], points[600:]
    distances = cdist(test, train)
    for store in (np.asarray, sparse.csr_array):
        found = search(store(train)).query(store(test), 7)
        assert found.distances == pytest.approx(np.sort(distances)[:, :7], rel=1e-8, abs=0)


@pytest.mark.parametrize("density", [0.002, 0.05, 0.5])
@pytest.mark.parametrize("distance", ["euclidean", "cosine"])
def test_every_kind_of_sparse_product_finds_the_same_rows(density, distance):
    rng = np.random.default_rng(1)
    points = rng.random((300, 2000)) * (rng.random((300, 2000)) < density)
    points[:, :3] = rng.random((300, 3))
    distances = cdist(points, points, distance) + 1e9 * np.eye(300)
    found = search(sparse.csr_array(points), distance).leave_one_out(5)
    assert (found.indices == np.argsort(distances)[:, :5]).all()
    assert found.distances == pytest.approx(np.sort(distances)[:, :5])


@pytest.mark.parametrize("largest", [2, 30, 5000])
def test_counts_are_exact_however_long_the_rows(largest):
    rng = np.random.default_rng(3)
    points = rng.integers(0, largest, 1500) + (rng.random((60, 1500)) < 0.01) * 1.0
    squared = cdist(points, points, "sqeuclidean") + 1e9 * np.eye(60)
    index = NeighborIndex(sparse.csr_array(points), "euclidean", np.arange(60), whole=True)
    assert (index.leave_one_out(5).indices == by_sorting(squared, np.arange(60), 5)).all()


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_under_cosine_a_blank_row_is_at_one_and_parallel_rows_tie(store):
    points = np.array([[0, 0], [0.3, 0.7], [0, 0], [0.9, 2.1], [3, 7], [-1, 0]])
    found = search(store(points), "cosine").leave_one_out(4)
    assert found.indices[[0, 4]].tolist() == [[1, 2, 3, 4], [1, 3, 0, 2]]
    assert found.distances[[0, 4]].tolist() == [[1, 1, 1, 1], [0, 0, 1, 1]]


def test_distances_equal_but_for_rounding_follow_the_tie_rule():
    points = np.array([[0.1 + 0.2], [-0.3], [0.3], [5.0]])
    assert search(points).query(np.zeros((1, 1)), 3).indices.tolist() == [[0, 1, 2]]


def test_blocks_and_threads_change_nothing(monkeypatch):
    points = np.random.default_rng(2).integers(0, 4, (500, 4)) / 7
    index = NeighborIndex(points, "euclidean", tie_ranks(500, "shuffle", 3))
    expected = index.leave_one_out(10)
    monkeypatch.setattr(index_module, "BLOCK_CELLS", 7)
    with threadpool_limits(2):
        found = index.leave_one_out(25).first(10)
    assert (found.indices == expected.indices).all()
    assert (found.distances == expected.distances).all()
