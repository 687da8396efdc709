"""Noticing new texts that are mostly words which the model has never seen."""

import math
import re
from collections import Counter

from mlx._learn.base.scripts import UNSPACED
from mlx._learn.preprocessing.text import split_words
from mlx.datasets import Dataset
from mlx.model.model import Model

_SAMPLED_TEXTS, _SAMPLED_CHARACTERS = 100, 2000  # of each batch, and of each text
_FEWEST_WORDS = 20
_UNSPACED, _DIGIT = re.compile(UNSPACED), re.compile(r"\d")


class UnknownWords:
    """Counts the known and unknown words of each text column, in a sample of each batch."""

    def __init__(self, model: Model) -> None:
        text = model.text_features_
        # An embedding knows words that the training texts did not have.
        self._weights = text.weights if text and not model.schema.embedding else {}
        self._counts = {column: Counter[bool]() for column in self._weights}

    def add(self, rows: Dataset) -> None:
        for column, counts in self._counts.items():
            for text in rows.aside[column][:: math.ceil(len(rows) / _SAMPLED_TEXTS)]:
                for word in split_words(text[:_SAMPLED_CHARACTERS]):
                    counts.update(self._are_known(column, word))

    def _are_known(self, column: str, word: str) -> list[bool]:
        """Numbers are left out. In a script without spaces, each character stands for a word."""
        weights = self._weights[column]
        if "chars" in weights and ("words" not in weights or _UNSPACED.search(word)):
            return [character in weights["chars"] for character in word]
        if "words" not in weights or _DIGIT.search(word):
            return []
        return [word in weights["words"]]

    def warnings(self) -> list[str]:
        """A message for each column whose words are mostly unknown."""
        return [
            f"{counts[False] / counts.total():.0%} of the words in {column!r} are unknown to the "
            "model, so it has little to go on. Check that the texts are in the language and of "
            "the kind that it learned from."
            for column, counts in self._counts.items()
            if counts.total() >= _FEWEST_WORDS and counts[False] > counts[True]
        ]
