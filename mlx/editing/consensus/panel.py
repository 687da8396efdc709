"""How each annotator answers when the truth is known: Dawid and Skene's model, with shrinking.

Classes are one *question*, whose *states* are the classes. Each tag is a question of its own, with
the states off and on. *Beliefs* about the truth have the shape (rows, questions, states). Counts
and confusions end in the axes (questions, answered state, true state).
"""

import numpy as np
from scipy import sparse
from scipy.special import logit

from mlx._learn.base.arrays import Array, Matrix
from mlx._learn.base.votes import Votes
from mlx._runtime.threads import row_blocks

# How many answers each level of the estimates borrows from the level above it.
_FOR_EVERYBODY = 30
_FOR_LABEL = 10
_FOR_ANNOTATOR = 5
_FOR_BOTH = 10
_USUALLY_RIGHT = 0.7
_TINY = 1e-10


def as_beliefs(chances: Array, multilabel: bool) -> Array:
    """The (rows, labels) probabilities as (rows, questions, states)."""
    if multilabel:
        return np.stack([1 - chances, chances], axis=-1)
    return chances[:, None, :]


def as_chances(beliefs: Array, multilabel: bool) -> Array:
    """The inverse of ``as_beliefs``."""
    return beliefs[:, :, 1] if multilabel else beliefs[:, 0, :]


class Panel:
    """The annotators of some answers. Each step takes time in proportion to the answers."""

    def __init__(self, votes: Votes, multilabel: bool) -> None:
        self._votes = votes
        self._multilabel = multilabel
        answered = votes.labels if multilabel else votes.labels.argmax(axis=1)[:, None]
        n_questions = answered.shape[1]
        self._n_states = 2 if multilabel else votes.labels.shape[1]
        self._shape = (len(votes.names), n_questions, self._n_states, self._n_states)
        questions = np.arange(n_questions)
        # For each answer and question, a position in the first three axes of the counts.
        self._said = (votes.annotators[:, None] * n_questions + questions) * self._n_states
        self._said += answered
        n_rows = len(votes.answers_per_row)
        asked = votes.rows[:, None] * n_questions + questions
        n_cells = len(votes.names) * n_questions * self._n_states
        self._to_counts = _links(self._said, asked, (n_cells, n_rows * n_questions))
        self._to_rows = _links(votes.rows, np.arange(len(votes)), (n_rows, len(votes)))

    def plain_log_likelihood(self, beliefs: Array) -> Array:
        """Of each row's answers under each truth, by Dawid and Skene's own estimates."""
        confusion = _normalized(np.maximum(self._counts(beliefs), _TINY))
        summed = self._to_counts.T @ np.log(confusion).reshape(-1, self._n_states)
        return summed.reshape(beliefs.shape)

    def log_likelihood(self, beliefs: Array) -> Array:
        """The same by shrunk estimates, from which each answer is itself left out.

        If it stayed in, a doubted answer would be evidence that its annotator makes that error.
        """
        counts = self._counts(beliefs)
        of_labels = self._with_everybodys(counts.sum(axis=0))
        usual = _normalized(of_labels)
        personal_factor = self._shifted(usual, counts) / usual
        label_totals = of_labels.sum(axis=-2)
        totals = counts.sum(axis=-2)

        logs = np.empty((len(self._votes), *beliefs.shape[1:]))
        for answers in row_blocks(len(logs), logs[0].size, cells=2**15):
            said = self._said[answers]
            own = beliefs[self._votes.rows[answers]]
            expected = (_at(of_labels, said) - own) / (label_totals - own)
            expected *= _at(personal_factor, said)
            seen = _at(counts, said) - own + _FOR_BOTH * expected
            total = totals[self._votes.annotators[answers]] - own + _FOR_BOTH
            logs[answers] = np.log(np.maximum(seen / total, _TINY))
        return (self._to_rows @ logs.reshape(len(logs), -1)).reshape(beliefs.shape)

    def _counts(self, beliefs: Array) -> Array:
        """How often each annotator is expected to have given each answer under each truth."""
        return (self._to_counts @ beliefs.reshape(-1, self._n_states)).reshape(self._shape)

    def _pooled(self, by_label: Array) -> Array:
        """Sum (..., questions, true states) over the labels. Tags keep off and on apart."""
        return by_label.sum(axis=-2 if self._multilabel else -1, keepdims=True)

    def _with_everybodys(self, counts: Array) -> Array:
        """All annotators' counts, and some made-up answers at the overall rate of right ones."""
        right = self._pooled(_right(counts)) + _FOR_EVERYBODY * _USUALLY_RIGHT
        total = self._pooled(counts.sum(axis=-2)) + _FOR_EVERYBODY
        rate = (right / total)[..., None, :]
        even = np.where(np.eye(self._n_states), rate, (1 - rate) / (self._n_states - 1))
        return counts + _FOR_LABEL * even

    def _shifted(self, usual: Array, counts: Array) -> Array:
        """The ``usual`` confusion, with each annotator's own log-odds of being right."""
        totals = counts.sum(axis=-2) + _TINY  # An annotator may have no answer in these rows.
        expected = self._pooled(totals * _right(usual)) / self._pooled(totals)
        right = self._pooled(_right(counts)) + _FOR_ANNOTATOR * expected
        observed = right / (self._pooled(totals) + _FOR_ANNOTATOR)
        odds_ratio = np.exp(logit(observed) - logit(expected))[..., None, :]
        return _normalized(usual * np.where(np.eye(self._n_states), odds_ratio, 1))


def _links(targets: Array, sources: Array, shape: tuple[int, int]) -> Matrix:
    """The matrix that adds each source to its target."""
    return sparse.csr_array((np.ones(targets.size), (targets.ravel(), sources.ravel())), shape)


def _at(table: Array, said: Array) -> Array:
    """The entries for these answers, by true state. A table may be one for all annotators."""
    by_true_state = table.reshape(-1, table.shape[-1])
    return by_true_state.take(said % len(by_true_state), axis=0)


def _right(confusion: Array) -> Array:
    return np.diagonal(confusion, axis1=-2, axis2=-1)


def _normalized(counts: Array) -> Array:
    return counts / counts.sum(axis=-2, keepdims=True)
