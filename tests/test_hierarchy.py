import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from mlx._learn.base.hierarchy import Hierarchy
from mlx.errors import MlxError
from mlx.metrics import evaluate


@given(st.integers(0, 10**6))
def test_each_label_takes_the_highest_value_under_it(seed):
    rng = np.random.default_rng(seed)
    order = rng.permutation(8)
    is_parent = np.tril(rng.random((8, 8)) < 0.3, -1)[np.ix_(order, order)]
    is_above = np.linalg.matrix_power(np.eye(8) + is_parent, 8) > 0
    graph = Hierarchy(
        range(8), {n: np.flatnonzero(row).tolist() for n, row in enumerate(is_parent)}
    )
    scores = rng.random((5, 8)) * (rng.random((5, 8)) < 0.4)
    expected = (scores[:, :, None] * is_above).max(axis=1)
    for values, lifted in ((scores, expected), (scores > 0.5, expected > 0.5)):
        assert (graph.lifted(values) == lifted).all()
        assert (graph.lifted(sparse.csr_array(values)).toarray() == lifted).all()


def test_the_metrics_on_a_worked_example():
    labels, parents = ["animal", "cat", "dog", "plant"], {"cat": ["animal"], "dog": ["animal"]}
    truth, predicted = [[1, 1, 0, 0], [0, 0, 0, 1]], [[0, 0, 1, 0], [1, 0, 0, 1]]
    result = evaluate(truth, predicted, classes=labels, parents=parents)
    # With the dog's ancestor, 2 of 4 predicted labels are among the 3 true ones.
    assert result["hierarchical_f1"] == pytest.approx(4 / 7)
    assert result["hierarchy_violations"] == 0.5
    assert np.isnan(evaluate(truth, predicted)["hierarchical_f1"])


@pytest.mark.parametrize(
    ("parents", "said"),
    [
        ({0: [1], 1: [0]}, "cycle: 0 > 1 > 0"),
        ({0: [2]}, "names 2, which is no"),
        ({0: "a"}, "list"),
    ],
)
def test_bad_parents_are_refused(parents, said):
    with pytest.raises(MlxError, match=said):
        evaluate([[1, 0]], [[1, 0]], parents=parents)
