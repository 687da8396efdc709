from dataclasses import replace

import numpy as np
import pytest

from mlx._learn.base.rows import Rows
from mlx._learn.base.votes import Votes
from mlx.editing import ConsensusEditor
from mlx.errors import MlxError

NAMES = tuple("abcdef")


def items(multilabel, n_rows=400, spread=0.6, seed=0):
    """Features, and the true label matrix that they tell of."""
    rng = np.random.default_rng(seed)
    truth = rng.random((n_rows, 4)) < 0.3 if multilabel else np.eye(4)[rng.integers(4, size=n_rows)]
    return truth + rng.normal(0, spread, truth.shape), truth.astype(bool)


def answers(truth, per_row, wrong=(0.2, 1.0, 0.05, 0.4, 0.9, 0.1), seed=1):
    """Each annotator gives another row's labels with that probability."""
    rng = np.random.default_rng(seed)
    rows = np.repeat(np.arange(len(truth)), per_row)
    who = rng.random((len(truth), 6)).argsort(axis=1)[:, :per_row].ravel()
    errs = rng.random(len(rows)) < np.array(wrong)[who]
    return Votes(rows, who, truth[np.where(errs, rng.permutation(rows), rows)], NAMES)


def rows_of(X, votes, multilabel, **known):
    vote = votes.majority(multilabel)
    return Rows(X, vote.astype(int) if multilabel else vote.argmax(axis=1), votes=votes, **known)


def verdict_of(X, votes, multilabel, known=None, **params):
    editor = ConsensusEditor(**params)
    editor.edit_rows(rows_of(X, votes, multilabel, **known or {}))
    return editor.verdict_


def right(labels, truth):
    return (labels == truth).all(axis=1)


both_kinds = pytest.mark.parametrize("multilabel", [True, False], ids=["tags", "classes"])


def test_without_features_and_shrinking_it_is_dawid_and_skenes_method():
    """The values are those of crowd-kit 1.4.2, with DawidSkene(n_iter=25, tol=-inf)."""
    lines = [
        "1.2200.20.21222111.022222.12000.0011201002212.012202012.2202",
        "1122.022112102.111.02121101010.12111.0100220.20..1020100200.",
        "1022000.001112111000120120021.2.22122010020011.222021120212.",
        "102.22.2000001001.002.22.0021.011101001112.1002002201.1000.2",
    ]
    cells = np.array([list(line) for line in lines]).T
    rows, who = np.nonzero(cells != ".")
    votes = Votes(rows, who, np.eye(3, dtype=bool)[cells[rows, who].astype(int)], NAMES[:4])
    editor = ConsensusEditor(features=False, shrink=False)
    vote = votes.majority(False).argmax(axis=1)
    _, y = editor.fit_resample(np.arange(60)[:, None], vote, votes=votes)
    assert "".join(map(str, y)) == "112200221121222111002222201210010111201002202201220201202202"
    chances = editor.label_probabilities_
    assert chances[1] == pytest.approx([0.0561, 0.8367, 0.1073], abs=1e-4)
    assert chances.sum(axis=0) == pytest.approx([17.1048, 16.6593, 26.2358], abs=1e-4)


@both_kinds
def test_weighing_annotators_beats_the_vote_and_features_add_to_that(multilabel):
    X, truth = items(multilabel, spread=0.4)
    votes = answers(truth, 2)
    vote = right(votes.majority(multilabel), truth).mean()
    weighed = right(verdict_of(X, votes, multilabel, features=False).suggested, truth).mean()
    full = right(verdict_of(X, votes, multilabel).suggested, truth).mean()
    assert vote + 0.05 < weighed < full - 0.02


@pytest.mark.parametrize(("missed", "added"), [(0.4, 0.01), (0.1, 0.2)])
def test_annotators_who_miss_or_add_tags_do_not_set_the_number_of_tags(missed, added):
    X, truth = items(True)
    votes = answers(truth, 3, wrong=[0] * 6)
    draws = np.random.default_rng(2).random(votes.labels.shape)
    votes = replace(votes, labels=np.where(votes.labels, draws > missed, draws < added))
    consensus = verdict_of(X, votes, True).suggested
    assert right(consensus, truth).mean() > right(votes.majority(True), truth).mean()


@both_kinds
@pytest.mark.parametrize("seed", range(3))
def test_with_no_shared_rows_and_useless_features_the_labels_stay(multilabel, seed):
    X, truth = items(multilabel, n_rows=150, seed=seed)
    votes = answers(truth, 1)
    verdict = verdict_of(np.random.default_rng(9).permutation(X), votes, multilabel)
    assert (verdict.relabelled == votes.labels).all()
    assert "The vote stays in 150 of 150 rows" in verdict.remarks[-1]


@both_kinds
def test_annotators_who_always_agree_are_believed(multilabel):
    X, truth = items(multilabel)
    assert (verdict_of(X, answers(truth, 2, wrong=[0] * 6), multilabel).suggested == truth).all()


@both_kinds
def test_the_least_sure_rows_hold_most_of_the_errors(multilabel):
    X, truth = items(multilabel)
    verdict = verdict_of(X, answers(truth, 2), multilabel)
    is_wrong = ~right(verdict.suggested, truth)
    assert is_wrong[np.argsort(-verdict.suspicion)[:200]].sum() > 0.7 * is_wrong.sum()
    assert verdict.still_wrong.mean() == pytest.approx(is_wrong.mean(), abs=0.1)


def test_checked_rows_expose_annotators_who_share_a_mistake():
    X, truth = items(False)
    votes = answers(truth, 2, wrong=[0] * 6)
    # Four of the six exchange two classes.
    exchanged = np.where(votes.annotators[:, None] < 4, votes.labels[:, [1, 0, 2, 3]], votes.labels)
    votes = replace(votes, labels=exchanged)
    checked = np.arange(400) < 150
    known = {"checked": checked, "truth": np.where(checked, truth.argmax(axis=1), 0)}
    verdict = verdict_of(X, votes, False, known)
    assert right(verdict.relabelled, truth)[checked].all()
    assert verdict.suspicion[checked].max() == 0
    before = right(verdict_of(X, votes, False).relabelled, truth)[~checked].mean()
    assert right(verdict.relabelled, truth)[~checked].mean() > before + 0.2


def test_outside_scores_count_as_the_features_do():
    X, truth = items(True, spread=0.3)
    votes, scores = answers(truth, 2), X.clip(0, 1)[:, None, :]
    alone = verdict_of(X, votes, True, features=False).suggested
    helped = verdict_of(X, votes, True, {"scores": scores}, features=False).suggested
    assert right(helped, truth).mean() > right(alone, truth).mean() + 0.1


def test_a_class_that_never_wins_the_vote_can_win_the_consensus():
    X, truth = items(False, spread=0.2)
    votes = answers(truth, 3, wrong=[0] * 6)
    # Only the last answer about each row ever gives the last class.
    is_blind = (np.arange(len(votes)) % 3 < 2) & votes.labels[:, 3]
    guesses = np.eye(4, dtype=bool)[votes.rows % 3]
    labels = np.where(is_blind[:, None], guesses, votes.labels)
    votes = replace(votes, labels=labels, annotators=np.arange(len(votes)) % 3)
    rows = rows_of(X, votes, False)
    assert 3 not in rows.y
    assert (ConsensusEditor().edit_rows(rows).y == truth.argmax(axis=1)).mean() > 0.95


def test_the_order_of_the_answers_does_not_matter():
    X, truth = items(True, n_rows=100)
    votes = answers(truth, 2)
    shuffled = votes.select(np.random.default_rng(0).permutation(len(votes)))
    assert verdict_of(X, shuffled, True).suspicion == pytest.approx(
        verdict_of(X, votes, True).suspicion, abs=1e-4
    )


def test_rows_without_their_votes_are_refused():
    X, truth = items(True, n_rows=30)
    with pytest.raises(MlxError, match="needs each annotator's answers"):
        ConsensusEditor().fit(X, truth)
    with pytest.raises(MlxError, match="votes are about 30 rows"):
        ConsensusEditor().fit(X[:20], truth[:20], votes=answers(truth, 2))
