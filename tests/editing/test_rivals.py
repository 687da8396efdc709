"""The rival editors and the resamplers, beside naive versions of their descriptions."""

from collections import Counter
from statistics import mean

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse

from mlx.editing.imbalance import scumble
from mlx.editing.mlenn import MLeNN
from mlx.editing.mltl import MLTL
from mlx.editing.resampling.mlsmote import MLSMOTE
from mlx.editing.resampling.random_rows import MLROS, MLRUS

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

rng = np.random.default_rng(0)
X = rng.random((100, 3))
Y = (rng.random((100, 6)) < [0.6, 0.5, 0.3, 0.1, 0.08, 0]).astype(int)
label_matrices = arrays(
    np.int8, st.tuples(st.integers(4, 30), st.integers(1, 4)), elements=st.integers(0, 1)
)


def sets_of(labels):
    return [set(np.flatnonzero(row)) for row in labels]


def ratios(labels):
    counts = Counter(label for own in sets_of(labels) for label in own)
    return {label: max(counts.values()) / count for label, count in sorted(counts.items())}


def minority(labels):
    found = ratios(labels)
    return [label for label, ratio in found.items() if ratio > mean(found.values())]


def nearest(row, among, k):
    return sorted(set(among) - {row}, key=lambda other: np.linalg.norm(X[row] - X[other]))[:k]


def difference(a, b):
    return len(a ^ b) / (len(a) + len(b)) if a or b else 0


@given(label_matrices)
def test_mlenn_and_mltl_remove_what_their_descriptions_say(labels):
    sets, rows = sets_of(labels), range(len(labels))
    apart = [[difference(sets[r], sets[o]) for o in nearest(r, rows, 3)] for r in rows]
    spared = [bool(own & set(minority(labels))) for own in sets]
    for editor, kept in [
        (
            MLeNN(scale="none"),
            [r for r in rows if spared[r] or sum(d > 0.75 for d in apart[r]) < 2],
        ),
        (MLTL(scale="none"), [r for r in rows if apart[r][0] <= 0.5]),
    ]:
        features, _ = editor.fit_resample(X[rows], labels)
        assert editor.sample_indices_.tolist() == kept
        assert (features == X[kept]).all()
        removed = np.delete(editor.suspicion_, kept)
        assert removed.min(initial=2) > editor.suspicion_[kept].max(initial=0)


@pytest.mark.parametrize(
    ("chances", "threshold"),
    [
        ([0.5, 0.4, 0.4, 0.3, 0.2], 0.5),
        ([0.6, 0.5, 0.5, 0.03, 0.04], 0.3),
        ([0.7, 0.6, 0.6, 0.01, 0.01], 0.15),
    ],
)
def test_mltl_offers_its_authors_rule(chances, threshold):
    draws = np.random.default_rng(1)
    labels = np.column_stack([draws.permutation(100) < 100 * chance for chance in chances])
    sets, ratio = sets_of(labels), ratios(labels)
    balance = mean(ratio.values()) ** -0.5
    assert threshold == (0.5 if balance > 0.5 else 0.3 if balance > 0.3 else 0.15)
    majority = {label for label in ratio if ratio[label] < mean(ratio.values())}
    pairs = [(sets[row], sets[nearest(row, range(100), 1)[0]]) for row in range(100)]
    gone = [bool(a & majority) and len(a ^ b) / len(a | b) > threshold for a, b in pairs]
    editor = MLTL("imbalance", divisor="union", majority_only=True, scale="none").fit(X, labels)
    assert editor.sample_indices_.tolist() == [row for row in range(100) if not gone[row]]


def test_scumble_on_a_worked_case():
    # The ratios are 1 and 4, so the one mixed row has 1 - 2 / 2.5.
    labels = np.array([[1, 1], [1, 0], [1, 0], [1, 0], [0, 0]], dtype=bool)
    assert scumble(labels) == pytest.approx(0.2 / 5)


def test_the_editors_suggest_the_neighbours_labels():
    near = np.array([nearest(row, range(100), 3) for row in range(100)])
    assert (MLeNN(scale="none").fit(X, Y).suggested_ == (Y[near].sum(axis=1) >= 2)).all()
    editor = MLTL(scale="none").fit(X, Y)
    assert (editor.suggested_ == Y[near[:, 0]]).all()
    assert (editor.verdict_.similar == near[:, :1]).all()


def test_mlros_copies_in_turn_until_the_mean_ratio_or_the_budget():
    # The ratios are 1, 1, 10 and 15, and their mean 6.75: each rare class needs 5 rows.
    y = np.repeat([0, 1, 2, 3], [30, 30, 3, 2])
    for share, added in [(0.05, [2, 3, 2]), (1, [2, 3, 2, 3, 3])]:
        editor = MLROS(share)
        features, found = editor.fit_resample(X[:65], y)
        assert found.tolist() == [*y, *added]
        assert (features == X[editor.sample_indices_]).all()


def test_mlrus_removes_in_turn_until_the_budget():
    y = np.repeat([0, 1, 2, 3], [30, 30, 3, 2])
    assert np.bincount(MLRUS(0.08).fit_resample(X[:65], y)[1]).tolist() == [27, 28, 3, 2]


@pytest.mark.parametrize("share", [0.1, 1])
@pytest.mark.parametrize("adds", [True, False])
def test_the_random_resamplers_follow_their_description(adds, share):
    draws, rows, target = np.random.default_rng(3), list(range(100)), mean(ratios(Y).values())
    turns = [label for label, ratio in ratios(Y).items() if (ratio > target) == adds]
    while turns:
        for label in list(turns):
            now, spent = ratios(Y[rows]).get(label), abs(len(rows) - 100) >= share * 100
            if spent or Y[rows, label].sum() < 2 or (now <= target if adds else now >= target):
                turns.remove(label)
            elif adds:
                rows.append(draws.choice(np.flatnonzero(Y[:, label])))
            else:
                rows.remove(draws.choice([row for row in rows if Y[row, label]]))
    editor = (MLROS if adds else MLRUS)(share, random_state=3).fit(X, Y)
    assert len(rows) != 100
    assert editor.sample_indices_.tolist() == rows


def test_mlsmote_makes_one_row_for_each_row_of_each_minority_label():
    editor = MLSMOTE(scale="none")
    features, labels = editor.fit_resample(X, Y)
    seeds = [(row, label) for label in minority(Y) for row in np.flatnonzero(Y[:, label])]
    assert editor.sample_indices_.tolist() == [*range(100), *[-1] * len(seeds)]
    assert (features[:100] == X).all()
    picked = set()
    for (row, label), point, own in zip(seeds, features[100:], labels[100:], strict=True):
        near = nearest(row, np.flatnonzero(Y[:, label]), 5)
        assert (own == (Y[[row, *near]].mean(axis=0) > 0.5)).all()
        steps = (point - X[row]) / (X[near] - X[row])
        (partner,) = np.flatnonzero(np.ptp(steps, axis=1) < 1e-9)
        assert 0 < steps[partner, 0] < 1
        picked.add(partner)
    assert len(picked) > 2


def test_mlsmote_gives_a_frame_back_with_the_commonest_categories():
    frame = pd.DataFrame(
        {
            "word": ["b"] * 8 + ["a", "c", "c", "c", "c"],
            "size": range(13),
            "kind": pd.Categorical(["x"] * 9 + [None] * 4),
            "flag": [False] * 9 + [True] * 4,
            "day": pd.date_range("2020-01-01", periods=13, tz="Asia/Tokyo"),
        },
        index=range(50, 63),
    )
    y = pd.Series(["common"] * 8 + ["rare"] * 5, index=frame.index, name="class")
    features, labels = MLSMOTE().fit_resample(frame, y)
    new = features[13:]
    assert labels.tolist() == [*y, *["rare"] * 5]
    assert labels.index.equals(features.index)
    assert (new["word"] == "c").all()
    assert new["kind"].isna().all()
    assert new["flag"].all()
    assert features.dtypes[["word", "kind", "flag"]].equals(frame.dtypes[["word", "kind", "flag"]])
    assert new["size"].between(8, 12).all()
    assert new["day"].between(frame["day"].iloc[8], frame["day"].iloc[12]).all()
    as_lists, _ = MLSMOTE().fit_resample(frame[["word", "size"]].to_numpy().tolist(), y.tolist())
    assert [row[0] for row in as_lists[13:]] == ["c"] * 5


@pytest.mark.parametrize("editor", [MLROS, MLRUS, MLSMOTE])
@given(labels=label_matrices)
def test_sparse_rows_are_resampled_as_dense_ones(editor, labels):
    rows, mask = np.column_stack([X[:, 0] > 0.5, X, X[:, 1] // 0.3])[: len(labels)], [1, 0, 0, 0, 1]
    model = editor(nominal=np.array(mask, bool))
    features, found = model.fit_resample(rows, labels)
    stored, again = model.fit_resample(sparse.csr_matrix(rows), sparse.csr_matrix(labels))
    assert isinstance(stored, sparse.csr_matrix)
    assert stored.toarray() == pytest.approx(features)
    assert (again.toarray() == found).all()
    assert set(features[:, 4]) <= set(rows[:, 4])
