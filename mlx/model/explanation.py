"""How sure a prediction is, and which words and features led to it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain, groupby
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy import sparse
from scipy.special import expit, softmax

from mlx._learn.base.arrays import Array, Matrix, dense, is_sparse
from mlx._learn.base.delegation import DelegatingClassifier
from mlx._learn.preprocessing.text import TextInWords
from mlx._runtime.progress import report_progress
from mlx.classifiers.naive_bayes import NaiveBayes
from mlx.datasets import Dataset

Score: TypeAlias = Callable[[Dataset], Matrix]

_REASONS = 3
# A reason that counts for less than this share of the strongest is not worth reading.
_WEAKEST = 0.05
_OMISSIONS_AT_ONCE, _CHARACTERS_AT_ONCE = 2000, 1_000_000
# A text of more different words than this is first narrowed down to a shortlist of them.
_MANY_WORDS, _SHORTLIST = 300, 80
_ROUNDS, _SHUFFLES, _GROUPS = 2, 4, 30


def expected_accuracy(predicted: Matrix, chances: Matrix) -> Array:
    """Each row's expected accuracy, from 0 to 1, if its labels have these independent chances.

    That is the expected size of the intersection of the true and the predicted set over that of
    their union. For a row with no predicted label, it is the chance that it has none.
    """
    predicted = sparse.csr_array(predicted)
    chances = sparse.csr_array(chances, dtype=float).maximum(0)
    hits, n_predicted = (chances * predicted).sum(axis=1), predicted.sum(axis=1)
    union = n_predicted + chances.sum(axis=1) - hits
    absent = chances.copy()
    absent.data = np.log1p(-absent.data.clip(max=1 - 1e-12))
    return np.divide(hits, union, out=np.exp(absent.sum(axis=1)), where=n_predicted > 0)


def confidence(classifier: Any, predicted: Matrix, scores: Matrix, multilabel: bool) -> Array:
    """Each row's expected accuracy, or its class's probability, by this classifier's scores."""
    while isinstance(classifier, DelegatingClassifier):
        classifier = classifier.classifier_
    # Naive Bayes scores by logarithms.
    if isinstance(classifier, NaiveBayes) or not hasattr(classifier, "predict_proba"):
        scores = expit(scores) if multilabel else softmax(scores, axis=1)
    if multilabel:
        return expected_accuracy(predicted, scores)
    chances = scores.clip(min=np.finfo(float).tiny)
    return chances[predicted] / chances.sum(axis=1)


class _Omission(NamedTuple):
    """A row less one feature, or with one of its texts less some words."""

    row: int
    reason: str
    feature: int | None = None
    column: str = ""
    text: str = ""


class _Explainer:
    """Scores rows with parts left out, and tells how far each predicted label's score falls."""

    def __init__(self, rows: Dataset, predicted: Matrix, scores: Matrix, score: Score) -> None:
        predicted = sparse.csr_array(predicted)
        self.labels = np.split(predicted.indices, predicted.indptr[1:-1])
        self._rows, self._scores, self._score = rows, scores, score

    def omissions(self, row: int) -> Iterator[_Omission]:
        """One for each of the row's features, and each word that may matter."""
        rows = self._rows
        for column in rows.text:
            text = TextInWords(rows.aside[column][row])
            for word in self._shortlist(row, column, text).tolist():
                yield _Omission(row, text.words[word], column=column, text=text.without([word]))
        cells = dense(rows.X[[row]])[0]
        is_present = ~np.isnan(cells) & (cells != 0) if is_sparse(rows.X) else ~np.isnan(cells)
        for place in np.flatnonzero(is_present).tolist():
            name, categories = rows.features[place].name, rows.features[place].categories
            reason = f"{name}={categories[int(cells[place])]}" if categories else name
            yield _Omission(row, reason, place)

    def _shortlist(self, row: int, column: str, text: TextInWords) -> Array:
        """The words to try one by one. Trying all of a long text's would take quadratic time."""
        words = np.arange(len(text.words))
        if len(words) <= _MANY_WORDS:
            return words
        rng = np.random.default_rng(0)
        for n_kept in np.geomspace(len(words), _SHORTLIST, _ROUNDS + 1)[1:].round().astype(int):
            groups = np.array([rng.permutation(len(words)) % _GROUPS for _ in range(_SHUFFLES)])
            members = (words[shuffle == group] for shuffle in groups for group in range(_GROUPS))
            omissions = (_Omission(row, "", None, column, text.without(some)) for some in members)
            falls = np.vstack([falls for _, falls in self.falls(omissions)])
            # A word that matters lowers the score in whichever group it is left out with.
            by_word = falls[groups + _GROUPS * np.arange(_SHUFFLES)[:, None]].sum(axis=0)
            best_rank = np.argsort(-by_word, axis=0).argsort(axis=0).min(axis=1)
            words = np.sort(words[np.argsort(best_rank, kind="stable")[:n_kept]])
        return words

    def falls(self, omissions: Iterable[_Omission]) -> Iterator[tuple[_Omission, Array]]:
        """Each omission, with the fall of each predicted label of its row."""
        for batch in _batches(omissions):
            lowered, start = self._score(_less(self._rows, batch)), 0
            for row, run in groupby(batch, key=lambda omission: omission.row):
                own, labels = list(run), self.labels[row]
                before = dense(self._scores[[row]][:, labels])
                after = dense(lowered[start : start + len(own)][:, labels])
                yield from zip(own, before - after, strict=True)
                start += len(own)


def _less(rows: Dataset, omissions: list[_Omission]) -> Dataset:
    """A row for each omission. A sparse feature becomes 0, and any other missing."""
    varied = replace(rows.take(np.array([omission.row for omission in omissions])), vectors={})
    for place, omission in enumerate(omissions):
        if omission.feature is None:
            varied.aside[omission.column][place] = omission.text
        else:
            varied.X[place, omission.feature] = 0 if is_sparse(varied.X) else np.nan
    return varied


def _batches(omissions: Iterable[_Omission]) -> Iterator[list[_Omission]]:
    batch, n_characters = [], 0
    for omission in omissions:
        batch.append(omission)
        n_characters += len(omission.text)
        if len(batch) >= _OMISSIONS_AT_ONCE or n_characters >= _CHARACTERS_AT_ONCE:
            yield batch
            batch, n_characters = [], 0
    if batch:
        yield batch


def reasons(
    rows: Dataset, predicted: Matrix, scores: Matrix, score: Score
) -> list[dict[str, list[str]]]:
    """For each row and predicted label, the words or features whose omission lowers it most.

    Each is left out in turn and the row is scored again, so this holds for any classifier.
    """
    explainer, names = _Explainer(rows, predicted, scores, score), rows.label_names
    why: list[dict[str, list[str]]] = [
        {names[label]: [] for label in own} for own in explainer.labels
    ]
    labelled = (row for row, own in enumerate(explainer.labels) if len(own))
    tried = explainer.falls(chain.from_iterable(map(explainer.omissions, labelled)))
    for row, pairs in groupby(tried, key=lambda pair: pair[0].row):
        omissions, falls = zip(*pairs, strict=True)
        for label, fall in zip(explainer.labels[row], np.transpose(falls), strict=True):
            strongest = np.argsort(-fall, kind="stable")[:_REASONS]
            strongest = strongest[fall[strongest] > max(_WEAKEST * fall.max(), 1e-12)]
            named = (omissions[place].reason for place in strongest)
            why[row][names[label]] = list(dict.fromkeys(named))
        report_progress("explaining", (row + 1) / len(rows))
    return why
