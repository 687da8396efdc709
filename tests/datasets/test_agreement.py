from itertools import permutations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mlx._learn.base.votes import Votes
from mlx.datasets.annotators.agreement import alpha, by_annotator, trust_in_quality


def votes_of(*annotators):
    """From a line of digits for each annotator, with a point for no answer."""
    cells = np.array([list(line) for line in annotators]).T
    rows, who = np.nonzero(cells != ".")
    labels = cells[rows, who].astype(int)[:, None] == np.arange(6)
    return Votes(rows, who, labels, tuple("ABCD"[: len(annotators)]))


def test_alpha_is_that_of_krippendorffs_worked_examples():
    """Krippendorff (2011), Computing Krippendorff's alpha-reliability, examples A and C."""
    assert alpha(votes_of("0100000010", "1110010000")) == pytest.approx(0.095, abs=5e-4)
    four = votes_of("123321412...", "1233224125.3", ".3332342251.", "12332441251.")
    assert alpha(four) == pytest.approx(0.743, abs=5e-4)


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.integers(0, 1000))
def test_alpha_of_tags_is_that_of_all_pairs_under_hammings_distance(seed):
    rng = np.random.default_rng(seed)
    sizes = np.r_[3, rng.integers(1, 5, 6)]
    rows = np.repeat(np.arange(7), sizes)
    labels = rng.random((len(rows), 4)) < 0.4
    pairs = list(permutations(np.flatnonzero(sizes[rows] > 1), 2))
    distances = {(a, b): np.sum(labels[a] != labels[b]) for a, b in pairs}
    seen = sum(d / (sizes[rows[a]] - 1) for (a, b), d in distances.items() if rows[a] == rows[b])
    naive = 1 - seen / sizes[sizes > 1].sum() / np.mean(list(distances.values()))
    assert alpha(Votes(rows, rows * 0, labels, ("A",))) == pytest.approx(naive)


def test_alpha_is_undefined_without_shared_rows():
    assert np.isnan(alpha(votes_of("12..", "..12")))


def test_each_annotators_confusions_are_counted():
    votes = votes_of("0011.", "00000", "0.11.")
    truth = np.array([0, 0, 1, 1, 0])[:, None] == np.arange(6)
    table = by_annotator(votes, truth, list("uvwxyz"), False).set_index("annotator")
    assert table.index.tolist() == ["A", "C", "B"]
    assert table.loc["B"].tolist() == [5, 4, 0.6, 0.5, "u for v (2)"]
    assert "only 3 annotators" in trust_in_quality(votes)


def test_each_annotators_missed_and_added_tags_are_counted():
    labels = np.array([[1, 1], [1, 0], [0, 0], [1, 0]], dtype=bool)
    votes = Votes(np.array([0, 0, 1, 1]), np.array([0, 1, 0, 1]), labels, ("A", "B"))
    table = by_annotator(votes, labels[[0, 2]], ["x", "y"], True)
    assert table.loc[0].tolist() == ["A", 2, 2, 1.0, 0.25, "", ""]
    assert table.loc[1].tolist() == ["B", 2, 2, 0.25, 0.25, "y (1)", "x (1)"]
