from collections import defaultdict
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import jaccard_score
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from mlx.classifiers import EvidentialKNN


def dempster(label_sets, supports):
    """Combine simple mass functions over the power set of all possible label sets."""
    frame = frozenset(product((0, 1), repeat=len(label_sets[0])))
    masses = {frame: 1.0}
    for label_set, support in zip(label_sets, supports, strict=True):
        joint = defaultdict(float)
        evidence = {frozenset([tuple(label_set)]): support, frame: 1 - support}
        for (a, mass_a), (b, mass_b) in product(masses.items(), evidence.items()):
            joint[a & b] += mass_a * mass_b
        joint.pop(frozenset(), None)
        masses = {focal: mass / sum(joint.values()) for focal, mass in joint.items()}

    def belief(label, value):
        return sum(m for focal, m in masses.items() if all(s[label] == value for s in focal))

    labels = range(len(label_sets[0]))
    return (*(np.array([belief(j, v) for j in labels]) for v in (1, 0)), masses[frame])


def fitted(distances, sets, **params):
    # One more row, far away, since a fit needs more than k rows.
    X, Y = np.array([*distances, 1e6])[:, None], np.array([*sets, sets[0]], dtype=int)
    return EvidentialKNN(len(sets), scale="none", **params).fit(X, Y), Y.mean(axis=0)


@given(
    st.lists(st.tuples(st.floats(0, 3), st.tuples(*[st.booleans()] * 3)), min_size=1, max_size=7),
    st.floats(0.05, 0.99),
    st.floats(0.1, 3),
)
def test_the_closed_form_is_dempsters_rule(neighbours, alpha, gamma):
    distances, sets = zip(*neighbours, strict=True)
    model, frequency = fitted(distances, sets, alpha=alpha, gamma=gamma)
    pro, contra, ignorance = dempster(sets, alpha * np.exp(-gamma * np.array(distances)))
    assert model.predict_proba([[0]])[0] == pytest.approx(pro + ignorance * frequency)
    clear = np.abs(pro - contra) > 1e-9
    assert (model.predict([[0]])[0] == (pro > contra))[clear].all()


def test_a_worked_example():
    sets = [(1, 0, 1), (1, 0, 1), (0, 1, 1), (0, 0, 1)]
    model, frequency = fitted([0.2, 0.9, 0.1, 0.5], sets, gamma=1)
    expected = np.array([0.427452, 0.413268, 0.932498]) + 0.067502 * frequency
    assert model.predict_proba([[0]])[0] == pytest.approx(expected, abs=2e-6)


def test_even_evidence_predicts_neither_label():
    model, _ = fitted([1, -1], [(1, 0), (0, 1)], gamma=1)
    assert model.predict([[0]]).tolist() == [[0, 0]]


def test_many_neighbours_do_not_overflow():
    model, _ = fitted([0] * 900, [(1, 0)] * 451 + [(0, 1)] * 449)
    assert model.predict_proba([[0]])[0] == pytest.approx([400 / 401, 1 / 401])


def test_a_far_row_still_takes_its_nearest_labels():
    model, frequency = fitted([5, 1, 5], [(1, 0), (0, 1), (1, 0)], gamma=1)
    assert model.predict([[-5000]]).tolist() == [[0, 1]]
    assert model.predict_proba([[-5000]])[0] == pytest.approx(frequency)


def test_scale_is_one_over_the_mean_neighbour_distance():
    model = EvidentialKNN(1, scale="none").fit([[0], [1], [5]], [0, 1, 0])
    assert model.gamma_ == pytest.approx(3 / (1 + 1 + 4))


def test_auto_takes_the_k_that_is_best_when_each_row_is_left_out():
    rng = np.random.default_rng(0)
    X = rng.random((45, 2))
    Y = (X + rng.normal(0, 0.3, X.shape) > 0.5).astype(int)

    def accuracy(k):
        model = EvidentialKNN(k, gamma=2, scale="none")
        predicted = cross_val_predict(model, X, Y, cv=LeaveOneOut())
        return jaccard_score(Y, predicted, average="samples", zero_division=1)

    best = max((1, 3, 5, 7, 10, 15, 20, 30), key=accuracy)
    assert EvidentialKNN("auto", gamma=2, scale="none").fit(X, Y).k_ == best
