from datetime import date

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mlx._learn.base.folds import Splitter
from mlx.errors import MlxError
from mlx.study.fold_columns import read_groups, read_times

seeds = st.integers(0, 10**6)


@given(seeds, st.integers(2, 7), st.integers(7, 60), st.booleans(), st.booleans())
def test_folds_are_an_even_partition(seed, n_folds, n_rows, stratify, single):
    rng = np.random.default_rng(seed)
    labels = np.eye(4)[rng.integers(0, 4, n_rows)] if single else rng.random((n_rows, 4)) < 0.2
    parts = Splitter(stratify=stratify).split(labels, n_folds, rng)
    assert sorted(np.concatenate([test for _, test in parts])) == list(range(n_rows))
    assert np.ptp([len(test) for _, test in parts]) <= 1
    for train, test in parts:
        assert sorted([*train, *test]) == list(range(n_rows))
    if stratify and single:
        assert np.ptp([labels[test].sum(axis=0) for _, test in parts], axis=0).max() <= 1


def test_stratification_spreads_labels_far_better_than_chance():
    rng = np.random.default_rng(0)
    labels = rng.random((1000, 8)) < [0.01, 0.02, 0.03, 0.05, 0.1, 0.2, 0.3, 0.5]
    stratified, plain = (
        np.array([labels[test].sum(0) for _, test in Splitter("folds", s).split(labels, 10, rng)])
        for s in (True, False)
    )
    assert np.ptp(stratified[:, :2], axis=0).max() <= 1
    assert stratified.std(axis=0).mean() < plain.std(axis=0).mean() / 3


def test_rare_labels_do_not_gather_in_the_one_larger_fold():
    labels = np.column_stack([np.ones(101), np.eye(101)[:, :10]])
    parts = Splitter().split(labels, 10, np.random.default_rng(0))
    assert max(labels[test, 1:].sum() for _, test in parts) <= 2


@given(st.lists(st.integers(0, 12), min_size=4).filter(lambda c: len(set(c)) > 3), seeds)
def test_groups_stay_together_and_training_comes_first_in_time(cells, seed):
    column, rng = np.array(cells), np.random.default_rng(seed)
    labels = np.zeros((len(column), 1))
    for train, test in Splitter("group", column=column).split(labels, 3, rng):
        assert len(test) > 0
        assert not set(column[train]) & set(column[test])
    for train, test in Splitter("time", column=column).split(labels, 3, rng):
        assert column[train].max() < column[test].min()
        assert len(train) == (column < column[test].min()).sum()


def test_times_are_numbers_or_dates():
    assert read_times(np.array(["10", "9.5"], object)).tolist() == [10, 9.5]
    dates = ["1970-01-02", "1970/01/01 00:01", "1970-01-01T02:00:00+01:00"]
    assert read_times(np.array(dates, object)).tolist() == [86400, 60, 3600]
    with pytest.raises(MlxError, match="row 2 has the time '01/02/2024'"):
        read_times(np.array(["2024-01-01", "01/02/2024"], object))


@pytest.mark.parametrize(
    "form",
    [
        *("%d.%m.%Y", "%m/%d/%Y %H:%M", "%d-%b-%y", "%B %d, %Y"),
        *("%m.%Y", "%m/%Y", "%Y-%m", "{0.year}.{0.month}"),
    ],
)
def test_times_keep_their_order_however_they_are_written(form):
    days = [date(2023, 12, 31), date(2024, 1, 15), date(2024, 9, 2), date(2024, 10, 1)]
    cells = np.array([day.strftime(form).format(day) for day in days], object)
    assert (np.diff(read_times(cells)) > 0).all()


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/02/2024", "02/01/2024"], "none of them settles the order"),
        (["31.01.2024", "01.02.2024", "soon"], "row 3 has the time 'soon'"),
        (["1", "nan"], "row 2 has the time 'nan'"),
    ],
)
def test_unclear_times_are_refused(cells, message):
    with pytest.raises(MlxError, match=message):
        read_times(np.array(cells, object))


def test_a_group_is_one_in_any_spelling():
    cells = np.array(["Ward 7", "acme", "ward  7", "ACME.", "A", "a"], object)
    groups = read_groups(cells)
    assert (groups[0], groups[1]) == (groups[2], groups[3])
    assert len(set(groups)) == 4
