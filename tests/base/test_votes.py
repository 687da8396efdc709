import numpy as np

from mlx._learn.base.votes import Votes


def votes_of(*answers, n_labels=3):
    rows, annotators, marked = zip(*answers, strict=True)
    labels = np.array([[label in each for label in range(n_labels)] for each in marked])
    return Votes(np.array(rows), np.array(annotators), labels, ("ann", "bob", "cy"))


def test_a_tag_needs_most_of_the_rows_annotators_or_half_with_the_first_name():
    votes = votes_of((0, 2, {0, 2}), (1, 0, {2}), (0, 1, {0, 1}), (1, 1, {1}), (1, 2, {1}))
    assert votes.majority(True).astype(int).tolist() == [[1, 1, 0], [0, 1, 0]]


def test_tied_classes_go_to_the_first_name_in_any_order_of_answers():
    votes = votes_of((0, 2, {0}), (0, 1, {2}), (1, 0, {0}), (1, 1, {1}), (1, 2, {1}))
    for seed in range(5):
        shuffled = votes.select(np.random.default_rng(seed).permutation(5))
        assert shuffled.majority(False).argmax(axis=1).tolist() == [2, 1]


def test_taken_rows_keep_their_own_answers():
    votes = votes_of((2, 2, {0}), (0, 1, {2}), (1, 0, {0}), (2, 1, {1}), (0, 2, set()))
    taken = votes.take(np.array([2, 0, 2]))
    assert taken.rows.tolist() == [0, 0, 1, 1, 2, 2]
    assert taken.annotators.tolist() == [2, 1, 1, 2, 2, 1]
    assert taken.counts.tolist() == [[1, 1, 0], [0, 0, 1], [1, 1, 0]]
    assert taken.content_key != votes.content_key
    assert len(votes.take(np.array([], dtype=int))) == 0
