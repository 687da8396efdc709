"""Labels that a model lacks are missed, in every metric."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from mlx.datasets import Dataset
from mlx.metrics.table import TABLE
from mlx.model.evaluation import against_truth


def measured(truth, scores, form=np.asarray):
    truth, scores = np.array(truth, np.int8), np.array(scores)
    names = tuple(map(str, range(truth.shape[1])))
    data = Dataset("d", np.empty((len(truth), 0)), truth, (), names)
    answers = against_truth(data, form(scores > 0.5), form(scores))
    return {name: metric.measure(answers) for name, metric in TABLE.items()}


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_it_is_no_hit_among_the_best(form):
    found = measured([[1, 0, 1], [0, 0, 1]], [[0.9, 0.1], [0.2, 0.3]], form)
    assert found["p_at_5"] == pytest.approx(1 / 10)
    assert found["p_at_3"] == pytest.approx(1 / 6)
    assert found["ndcg_at_3"] == pytest.approx(1 / (1 + 1 / np.log2(3)) / 2)
    assert found["one_error"] == 0.5


def test_it_earns_no_precision():
    found = measured([[1, 0, 1], [0, 1, 1]], [[0.9, 0.1], [0.2, 0.8]])
    assert found["average_precision"] == found["micro_ap"] == found["micro_auc"] == 0.5
    assert found["macro_ap"] == pytest.approx(2 / 3)
    assert found["ranking_loss"] == 0.5


def test_labels_that_few_rows_have_do_not_dilute_the_errors():
    truth = np.hstack([[[1, 0]] * 4, np.eye(4)])
    found = measured(truth, [[0.1, 0.9]] * 4)
    assert found["hamming_loss"] == found["ranking_loss"] == 1
    assert found["micro_auc"] == 0


@given(st.integers(0, 10_000), st.integers(2, 6), st.integers(1, 6))
def test_more_of_them_never_improve_a_figure(seed, n_known, n_lacking):
    rng = np.random.default_rng(seed)
    scores, truth = rng.random((12, n_known)), rng.random((12, n_known)) < 0.4
    truth[:, 0] = ~truth[:, 1]
    more = rng.random((12, n_lacking)) < 0.2
    more[0] = True
    before, after = measured(truth, scores), measured(np.hstack([truth, more]), scores)
    for name in before.keys() - {"macro_auc"}:
        gain = (after[name] - before[name]) * (1 if TABLE[name].higher_is_better else -1)
        assert not gain > 1e-12, name
