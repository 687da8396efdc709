import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from mlx._learn.base.folds import Splitter
from mlx._learn.validation.holdout import holdout

seeds, shares = st.integers(0, 10**6), st.floats(0.1, 0.9)


@given(seeds, shares, st.integers(10, 80), st.booleans(), st.booleans())
def test_the_parts_have_their_sizes_and_each_class_its_share(seed, share, n_rows, stratify, single):
    rng = np.random.default_rng(seed)
    labels = np.eye(5)[rng.integers(0, 5, n_rows)] > 0 if single else rng.random((n_rows, 5)) < 0.3
    train, test = holdout(Splitter(stratify=stratify), labels, share, rng)
    assert sorted([*train, *test]) == list(range(n_rows))
    assert len(test) == round(share * n_rows)
    if stratify and single:
        assert labels[test].sum(0) == pytest.approx(labels.sum(0) * len(test) / n_rows, abs=1)


def test_labels_get_their_share_and_every_row_its_chance():
    rng = np.random.default_rng(0)
    labels = rng.random((300, 6)) < [0.005, 0.02, 0.05, 0.1, 0.3, 0.5]
    errors = {}
    for stratify in (False, True):
        tests = [holdout(Splitter(stratify=stratify), labels, 0.3, rng)[1] for _ in range(200)]
        errors[stratify] = np.abs([labels[t].sum(0) - 0.3 * labels.sum(0) for t in tests]).mean()
        assert np.bincount(np.concatenate(tests)) / 200 == pytest.approx(0.3, abs=0.13)
    assert errors[True] < errors[False] / 3


@given(st.lists(st.integers(0, 9), min_size=10).filter(lambda c: len(set(c)) > 1), seeds, shares)
def test_groups_stay_together_and_the_latest_rows_are_tested(cells, seed, share):
    column, rng = np.array(cells), np.random.default_rng(seed)
    labels = np.zeros((len(column), 1), bool)
    for kind in ("group", "time"):
        train, test = holdout(Splitter(kind, column=column), labels, share, rng)
        assert 0 < len(test) < len(column)
        assert abs(len(test) - share * len(column)) <= np.bincount(column).max()
        assert not set(column[train]) & set(column[test])
    assert column[train].max() < column[test].min()


def test_a_study_is_tested_as_nadeau_and_bengio_say(study, mlx):
    said = study.run("""
        datasets: synthetic-gardens
        validation: {holdout: 0.3, repeats: 4}
        classifiers: {method: br-knn, k: [1, 9]}
    """)
    assert "4 random 70/30 splits" in said.output
    folds = pd.read_csv(study.folder / "folds.csv")
    assert set(zip(folds.n_train, folds.n_test, strict=True)) == {(420, 180)}
    gains = np.diff(folds.accuracy.to_numpy().reshape(2, 4), axis=0)[0]
    t = gains.mean() / np.sqrt((1 / 4 + 180 / 420) * gains.var(ddof=1))
    [test] = [row for row in study.table("comparisons") if row["metric"] == "accuracy"]
    assert float(test["p_value"]) == pytest.approx(2 * stats.t.sf(abs(t), 3), rel=1e-4)


@pytest.mark.parametrize(
    ("validation", "said"),
    [
        ("{holdout: 0.3, folds: 10}", "holdout or folds"),
        ("{holdout: 30}", "less than 1"),
        ("{holdout: 0.3, split: true}", "own split takes no"),
        ("{holdout: 0.0001}", "rows empty"),
    ],
)
def test_a_holdout_that_cannot_be_made_is_refused(study, validation, said):
    text = f"datasets: synthetic-gardens\nclassifiers: ml-knn\nvalidation: {validation}"
    assert said in study.run(text, code=2).output
