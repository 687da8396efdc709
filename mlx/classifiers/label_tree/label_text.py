"""How much of each label's own text a row's text holds."""

import re
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer

from mlx._learn.base.arrays import Matrix
from mlx._learn.base.scripts import UNSPACED
from mlx._learn.preprocessing.text import split_words
from mlx._runtime.threads import row_blocks

# The name among ``feature_groups`` of the columns that hold the matches, one for each label.
MATCHES = "label text"
_RUN = 4
# A word of a script without spaces is often two characters long.
_UNSPACED_RUN = 2
_has_unspaced = re.compile(UNSPACED).search
# A smaller share says next to nothing, and nearly every row has one with most labels.
_LEAST_SHARE = 0.4


def _runs(word: str) -> list[str]:
    """The runs of letters in a word, so that its other forms and its compounds match in part."""
    if _has_unspaced(word):
        length = _UNSPACED_RUN
    else:
        word, length = f" {word} ", _RUN
    return [word[start : start + length] for start in range(len(word) - length + 1)]


def _words(text: str) -> list[str]:
    return split_words(text.replace("_", " "))


def _text_runs(text: str) -> list[str]:
    return [run for word in _words(text) for run in _runs(word)]


class LabelMatcher:
    """Compares texts with the labels' own. It learns nothing from any row."""

    def __init__(self, label_texts: Sequence[str]) -> None:
        self.label_texts = tuple(label_texts)

    @cached_property
    def _index(self) -> tuple[dict[str, int], Matrix]:
        """The number of each run, and a (runs, labels) matrix whose columns sum to 1."""
        counter = CountVectorizer(analyzer=_text_runs, binary=True, dtype=np.float32)
        weights = sparse.csr_array(counter.fit_transform(self.label_texts))
        n_labels = np.bincount(weights.indices)
        weights.data *= np.log((1 + len(self.label_texts)) / n_labels)[weights.indices]
        weights.data /= np.repeat(weights.sum(axis=1), np.diff(weights.indptr))
        return counter.vocabulary_, weights.T.tocsr()

    def matches(self, texts: Sequence[str]) -> Matrix:
        """A sparse (texts, labels) matrix, from the share of a label's runs that a text has.

        Rare runs count for more. A match is 1 for the whole, and falls to 0 at two fifths.
        """
        if not (any(map(_words, texts)) and any(map(_words, self.label_texts))):
            return sparse.csr_array((len(texts), len(self.label_texts)), dtype=np.float32)
        runs, weights = self._index
        # Words repeat, so each is cut into its runs only once.
        words = CountVectorizer(analyzer=_words, dtype=np.float32)
        has_word = sparse.csr_array(words.fit_transform(texts))
        cutter = CountVectorizer(analyzer=_runs, vocabulary=runs, dtype=np.float32)
        word_runs = sparse.csr_array(cutter.transform(words.get_feature_names_out()))
        blocks = []
        for rows in row_blocks(len(texts), len(self.label_texts), cells=2**24):
            has_run = has_word[rows] @ word_runs
            has_run.data[:] = 1
            block = has_run @ weights
            block.data = ((block.data - _LEAST_SHARE) / (1 - _LEAST_SHARE)).clip(0, 1)
            block.eliminate_zeros()
            blocks.append(block.copy())
        return sparse.vstack(blocks, "csr").sorted_indices()
