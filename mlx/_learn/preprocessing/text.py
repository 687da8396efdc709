"""Texts in any script as TF-IDF weights of their words, or of the character n-grams in them."""

import re
import unicodedata
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache, cached_property
from itertools import count, groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from mlx._learn.base.arrays import Array, Matrix
from mlx._learn.base.scripts import UNSPACED

SHARING_TEXTS = 3
_LONGEST_NGRAM = 5
_REMEMBERED_TOKENS = 100_000
_MAX_NGRAMS = 2**18


@cache
def _word_pattern() -> str:
    """Two or more letters or digits, as scikit-learn has it, with their combining marks."""
    # Emoji carry variation selectors, and a Turkish İ gains U+0307 when it is lowered.
    ignored = {0x307, *range(0xFE00, 0xFE10)}
    marks = [
        code
        for code in range(0x20000)
        if unicodedata.category(chr(code)) in ("Mn", "Mc") and code not in ignored
    ]
    runs = (list(run) for _, run in groupby(enumerate(marks), lambda pair: pair[1] - pair[0]))
    return r"\w[\w" + "".join(f"{chr(run[0][1])}-{chr(run[-1][1])}" for run in runs) + "]+"


def _normalized(text: str) -> str:
    return unicodedata.normalize("NFC", text).lower()


def share_without_words(texts: Iterable[str]) -> float:
    """Of the texts that are not blank, the share that cannot be cut into words.

    These are mostly in a script that puts no spaces between words, or hold only emoji and signs.
    """
    word, unspaced = re.compile(_word_pattern()), re.compile(UNSPACED)
    verdicts = [
        not word.search(text) or 3 * len(unspaced.findall(text)) > len(text)
        for text in texts
        if text.strip()
    ]
    return sum(verdicts) / max(len(verdicts), 1)


@cache
def _word_finder() -> Callable[[str], list[str]]:
    return re.compile(_word_pattern()).findall


def split_words(text: str) -> list[str]:
    """The words of a text, as the unit "words" counts them."""
    return _word_finder()(_normalized(text))


class TextInWords:
    """A text from which some of its ``words`` can be left out, wherever they stand."""

    def __init__(self, text: str) -> None:
        pieces = re.split(f"({_word_pattern()})", unicodedata.normalize("NFC", text))
        number_of: defaultdict[str, int] = defaultdict(count().__next__)
        self._pieces = np.array(pieces, object)
        self._numbers = np.full(len(pieces), -1)
        self._numbers[1::2] = [number_of[word.lower()] for word in pieces[1::2]]
        self.words = list(number_of)

    def without(self, words: Array | list[int]) -> str:
        """The text less the words at these places of ``words``."""
        is_kept = np.ones(len(self.words) + 1, bool)
        is_kept[words] = False
        return "".join(self._pieces[is_kept[self._numbers]].tolist())


def _ngrams(word: str) -> list[str]:
    """The runs of characters in a word that has a blank at each end."""
    word = f" {word} "
    return [
        word[start : start + length]
        for length in range(1, _LONGEST_NGRAM + 1)
        for start in range(len(word) - length + 1)
    ]


def _terms_of(token: str, unit: str) -> list[str]:
    return _word_finder()(token) if unit == "words" else _ngrams(token)


class Tokens(NamedTuple):
    """Texts cut at their blanks. No term of either unit reaches across a blank."""

    distinct: list[str]
    counts: Matrix  # (texts, distinct)


def tokens_of(texts: Sequence[str]) -> Tokens:
    """The tokens of some texts, which serve both units."""
    number_of: defaultdict[str, int] = defaultdict(count().__next__)
    numbers: list[int] = []
    ends = [0]
    for text in texts:
        numbers += map(number_of.__getitem__, _normalized(text).split())
        ends.append(len(numbers))
    return Tokens(list(number_of), _ones(numbers, ends, len(number_of)))


def _ones(columns: ArrayLike, ends: ArrayLike, width: int) -> Matrix:
    """A CSR matrix with a 1 for each entry. A product adds up the entries that are repeated."""
    columns, ends = np.asarray(columns, np.int32), np.asarray(ends, np.int32)
    return sparse.csr_array((np.ones(len(columns)), columns, ends), (len(ends) - 1, width))


class _Vocabulary(dict[str, bytes]):
    """The columns of each token's terms. Tokens repeat, so each is cut into terms only once."""

    def __init__(self, terms: list[str], unit: str) -> None:
        self.columns = {term: column for column, term in enumerate(terms)}
        self._unit = unit

    def __missing__(self, token: str) -> bytes:
        if len(self) >= _REMEMBERED_TOKENS:
            self.clear()
        found = map(self.columns.get, _terms_of(token, self._unit))
        columns = array("i", [column for column in found if column is not None]).tobytes()
        self[token] = columns
        return columns

    def count(self, tokens: Tokens) -> Matrix:
        """How often each text has each term, as a CSR matrix whose rows are not sorted."""
        by_token = list(map(self.__getitem__, tokens.distinct))
        columns = np.frombuffer(b"".join(by_token), np.intc)
        ends = np.cumsum([0, *map(len, by_token)]) // columns.itemsize
        return tokens.counts @ _ones(columns, ends, len(self.columns))


def _term_frequencies(tokens: Tokens, unit: str) -> tuple[list[str], Array]:
    """The sorted terms of some texts, and how many of the texts have each."""
    number_of: defaultdict[str, int] = defaultdict(count().__next__)
    numbers: list[int] = []
    ends = [0]
    for token in tokens.distinct:
        numbers += map(number_of.__getitem__, _terms_of(token, unit))
        ends.append(len(numbers))
    counts = tokens.counts @ _ones(numbers, ends, len(number_of))
    terms = sorted(number_of)
    n_texts = np.bincount(counts.indices, minlength=len(terms))
    return terms, n_texts[list(map(number_of.__getitem__, terms))]


class TermWeights:
    """The terms of some training texts, and their inverse document frequencies.

    Parameters
    ----------
    texts : sequence of str
    unit : {"words", "chars"}
        "words" weighs as scikit-learn's ``TfidfVectorizer`` does by default. "chars" takes the
        runs of one to five characters inside words that three texts share, with damped counts.
    shared_only : bool, default=False
        Keep no term, of either unit, that fewer than three different texts have. A rare word may
        be a name or a telephone number.

    Raises
    ------
    ValueError
        If the texts hold no term.
    """

    def __init__(self, texts: Sequence[str], unit: str, shared_only: bool = False) -> None:
        if shared_only:
            texts = list(dict.fromkeys(" ".join(_normalized(text).split()) for text in texts))
        terms, rows = _term_frequencies(tokens_of(texts), unit)
        kept = np.arange(len(terms))
        if unit == "chars":
            kept = np.sort(np.argsort(-rows, kind="stable")[:_MAX_NGRAMS])
            kept = kept[rows[kept] >= min(SHARING_TEXTS, rows.max(initial=0))]
        if shared_only:
            kept = kept[rows[kept] >= SHARING_TEXTS]
        if not len(kept):
            raise ValueError("The texts hold no term.")
        self._unit = unit
        # One string is saved and read far faster than a dict of as many entries.
        self._terms = "\n".join(terms[position] for position in kept)
        self._idf = np.log((len(texts) + 1) / (rows[kept] + 1)) + 1

    def __len__(self) -> int:
        return len(self._idf)

    @property
    def terms(self) -> list[str]:
        """What each column counts."""
        return self._terms.split("\n")

    @cached_property
    def _vocabulary(self) -> _Vocabulary:
        return _Vocabulary(self.terms, self._unit)

    def __contains__(self, term: str) -> bool:
        return term in self._vocabulary.columns

    def transform(self, texts: Sequence[str]) -> Matrix:
        """A sparse (texts, terms) matrix whose rows have unit length, or are empty."""
        return self.weigh(tokens_of(texts))

    def weigh(self, tokens: Tokens) -> Matrix:
        """The same for texts that have been cut already."""
        matrix = self._vocabulary.count(tokens)
        matrix.sort_indices()
        weights, sizes = matrix.data, np.diff(matrix.indptr)
        if self._unit == "chars":
            np.log(weights, out=weights)
            weights += 1
        weights *= self._idf[matrix.indices]
        squares = np.bincount(np.repeat(np.arange(len(sizes)), sizes), weights * weights)
        weights /= np.repeat(np.sqrt(squares), sizes[: len(squares)])
        return matrix
