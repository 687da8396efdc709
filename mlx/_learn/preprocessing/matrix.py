"""Reading what a user gives an estimator as ``X``."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from mlx._learn.base.arrays import Array, Matrix, is_sparse, parts
from mlx._learn.preprocessing.categories import Categories
from mlx._learn.preprocessing.frames import FrameColumn, frame_columns
from mlx._learn.preprocessing.spellings import Spellings
from mlx._runtime import limits
from mlx._runtime.cache import shared
from mlx._runtime.fingerprint import fingerprint
from mlx.errors import MlxError, listing, suggestion, warn

_FEW_CATEGORIES = 20


@dataclass(frozen=True, eq=False, repr=False)
class FeatureMatrix:
    """Numbers and category codes as float64, dense or CSR, with NaN for missing."""

    values: Matrix
    nominal: Array

    @classmethod
    def numeric(cls, values: Matrix) -> Self:
        """A table with no nominal column."""
        return cls(values, np.zeros(values.shape[1], bool))

    def __len__(self) -> int:
        return self.values.shape[0]

    @cached_property
    def content_key(self) -> str:
        """Stands for these rows in a ``fingerprint``."""
        return fingerprint(self.values, self.nominal)

    @cached_property
    def categories(self) -> Categories:
        """The categories that these rows hold."""
        return shared(lambda: Categories(self.nominal_part()), "categories", self)

    def nominal_part(self) -> Matrix:
        return self._columns(self.nominal)

    def numeric_part(self) -> Matrix:
        return self._columns(~self.nominal)

    def _columns(self, mask: Array) -> Matrix:
        if not mask.any():
            return np.empty((len(self), 0))
        return self.values if mask.all() else self.values[:, np.flatnonzero(mask)]

    def take(self, rows: Array) -> Self:
        return type(self)(self.values[rows], self.nominal)


class FeatureReader:
    """Learns which columns are nominal, and codes for the words of a frame or array of text."""

    def __init__(self, X: Any, nominal: Any, names: list[str] | None) -> None:
        frame = _as_frame(X)
        self.words = {} if frame is None else _vocabularies(frame)
        self.nominal = _nominal_mask(nominal, self._numbers(X), names)
        self.nominal[list(self.words)] = True

    def read(self, X: Any) -> FeatureMatrix:
        return FeatureMatrix(self._numbers(X), self.nominal)

    def _numbers(self, X: Any) -> Matrix:
        if (frame := _as_frame(X)) is not None:
            X = self._encode(frame)
        X = check_array(
            X, accept_sparse="csr", dtype=np.float64, ensure_all_finite="allow-nan", input_name="X"
        )
        if is_sparse(X):
            X = sparse.csr_array(X)
            if not X.has_canonical_format:
                X = X.copy()
                X.sum_duplicates()
        cells = X.data if is_sparse(X) else X
        if (cells > limits.MAGNITUDE).any() or (cells < -limits.MAGNITUDE).any():
            raise MlxError(f"A feature is beyond ±{limits.MAGNITUDE:g}, where distances overflow.")
        return X

    def _encode(self, frame: Any) -> Array:
        numbers = np.empty(frame.shape)
        for position, column in enumerate(frame_columns(frame)):
            if position in self.words:
                values, codes = column.coded
                places = _places(values, self.words[position])
                _warn_if_all_new(column, places, self.words[position])
                # An unseen word has the place -1, and a missing cell's code picks the NaN.
                numbers[:, position] = np.append(places, np.nan)[codes]
                continue
            try:
                numbers[:, position] = column.numbers()
            except MlxError:
                raise
            except ValueError as error:
                raise MlxError(
                    f"Column {column.name!r} held numbers in training: {error}."
                ) from error
        return numbers


def _places(values: list[Any], known: list[Any]) -> Array:
    """Each value's place among the known ones, or -1. The code 10 may come as "10", or as 10.0."""
    import pandas as pd

    places = pd.Index(known, dtype=object).get_indexer(pd.Index(values, dtype=object))
    unseen = np.flatnonzero(places < 0)
    if len(unseen):
        spellings = Spellings([str(value) for value in known])
        places[unseen] = [spellings.place(str(values[row])) for row in unseen]
    return places


def _warn_if_all_new(column: FrameColumn, places: Array, known: list[Any]) -> None:
    """Many rows with none of a few known categories are written in another way."""
    values, codes = column.coded
    present = codes[codes >= 0]
    if len(known) <= _FEW_CATEGORIES <= len(present) and (places[present] < 0).all():
        warn(
            f"The column {column.name!r} has none of the categories that it had in training, "
            f"which were {listing(map(repr, known), 3)}. It has {values[present[0]]!r}."
        )


def _as_frame(X: Any) -> Any:
    """``X`` as a pandas frame if it may hold words, else None."""
    if is_sparse(X):
        return None
    if hasattr(X, "iloc") and X.ndim == 2:
        return X
    cells = np.asarray(X)
    if cells.ndim != 2 or cells.dtype.kind not in "OUS":
        return None
    import pandas as pd

    # Taken from X again, since a list of words and numbers has just become all words.
    return pd.DataFrame(np.asarray(X, dtype=object))


def _vocabularies(frame: Any) -> dict[int, list[Any]]:
    words = {}
    for position, column in enumerate(frame_columns(frame)):
        if column.is_categorical:
            words[position] = column.coded[0]
        elif column.is_boolean:
            words[position] = [False, True]
        elif not (column.is_numeric or column.is_date):
            values = column.coded[0]
            if any(isinstance(value, str | bytes | bool) for value in values):
                words[position] = sorted(set(values), key=str)
    return words


def _nominal_mask(nominal: Any, values: Matrix, names: list[str] | None) -> Array:
    n_columns = values.shape[1]
    if isinstance(nominal, str) and nominal in ("auto", "all"):
        return np.full(n_columns, nominal == "all")
    given = np.asarray(nominal)
    if given.dtype == bool and given.ndim == 1 and len(given) <= n_columns:
        # Chains and stacks append labels or probabilities, which the mask cannot know of.
        appended = parts(values[:, len(given) :])[0]
        if ((appended >= 0) & (appended <= 1)).all():
            return np.pad(given, (0, n_columns - len(given)))
    if given.ndim == 1 and names is not None and all(isinstance(name, str) for name in nominal):
        for name in nominal:
            if name not in names:
                raise MlxError(f"nominal: X has no column {name!r}.{suggestion(name, names)}")
        return np.isin(names, given)
    raise MlxError(
        f"nominal must be 'auto', 'all', a mask of {n_columns} booleans or a list of a "
        f"data frame's column names; got {nominal!r}."
    )
