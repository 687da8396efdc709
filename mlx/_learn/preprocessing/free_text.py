"""Telling a column of free text from a column of categories."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mlx._learn.base.scripts import UNSPACED
from mlx.errors import MlxError

_FEWEST_ROWS = 10
_MANY_CATEGORIES = 200
_SAMPLE = 500
_WORDS_IN_TEXT = 4  # on average, in a cell
# In a script without spaces, a word has about two characters.
_WORD = re.compile(rf"{UNSPACED}{{1,2}}|(?:(?!{UNSPACED})\S)+")


def is_free_text(categories: Sequence[str], n_rows: int) -> bool:
    """Whether a column's distinct cells are many, and have several words each."""
    if n_rows < _FEWEST_ROWS or len(categories) < min(n_rows / 2, _MANY_CATEGORIES):
        return False
    sample = categories[:: math.ceil(len(categories) / _SAMPLE)]
    return sum(len(_WORD.findall(cell)) for cell in sample) >= _WORDS_IN_TEXT * len(sample)


def refuse_free_text(X: Any, words: Mapping[int, list[Any]], nominal: Any) -> None:
    """Refuse to take free text for categories, unless its type or ``nominal`` says that it is.

    ``words`` has the distinct cells of each column of ``X`` that holds words.
    """
    for position, cells in words.items():
        if not is_free_text(list(map(str, cells)), len(X)):
            continue
        is_frame = hasattr(X, "columns")
        name = X.columns[position] if is_frame else position
        is_categorical = is_frame and X.dtypes.iloc[position] == "category"
        if not (is_categorical or _is_declared(nominal, position, str(name))):
            raise MlxError(
                f"The column {name!r} is free text, and as categories it would teach nothing. "
                f"To learn from its words, use mlx.fit or mlx.edit with text={name!r}, or put a "
                "TfidfVectorizer in front. If it does hold categories, list it in `nominal`."
            )


def _is_declared(nominal: Any, position: int, name: str) -> bool:
    if isinstance(nominal, str):
        return nominal == "all"
    given = np.asarray(nominal)
    if given.dtype == bool:
        return bool(given[position : position + 1].any())
    return name in given
