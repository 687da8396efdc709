"""A dataset in memory."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from mlx._learn.base.arrays import Array, Matrix, dense
from mlx._learn.base.folds import Splitter
from mlx._learn.base.hierarchy import Hierarchy, Parents
from mlx._runtime.fingerprint import fingerprint
from mlx.datasets.notation import Notation
from mlx.errors import MlxError, listing, option, warn

if TYPE_CHECKING:
    import pandas as pd

    from mlx._learn.base.votes import Votes


@dataclass(frozen=True)
class Feature:
    """A column of ``X``. ``categories[code]`` names a nominal value; None means numeric."""

    name: str
    categories: tuple[str, ...] | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Rows with their labels.

    Attributes
    ----------
    X : ndarray or CSR array of shape (rows, features)
        Numbers and category codes as float64, NaN where missing.
    Y : ndarray of shape (rows, labels) or (rows,)
        A 0/1 matrix for multi-label data; for single-label data, indices into ``label_names``.
        Tags of more than 500,000,000 cells, rows times labels, are a CSR array.
    n_train : int or None
        How many of the first rows are the training part, if the data has a split of its own.
    aside : dict of str to ndarray of shape (rows,)
        The cells, as text, of the columns that are not in ``X``: dropped ones and ``text``.
    text : tuple of str
        The columns of ``aside`` that hold free text to learn from.
    notices : tuple of str
        What the reader wants the user to know.
    label_columns : tuple of str
        The columns of the file that hold the labels, the tags or the class.
    label_source : str
        What said that these are the labels, such as the name of an XML file.
    gold : ndarray shaped like ``Y``, or None
        Verified labels, to score against. Only the editor ``review`` is shown some.
    text_features : tuple of str
        What is counted in the text: "words", "chars", both or neither.
    embedding : str or None
        The name or folder of a sentence-transformers model for the text.
    vectors : dict of str to ndarray of shape (rows, dimensions)
        Each text column under that model, once it has been encoded.
    notation : Notation
        How the file and its numbers were written. New rows are read alike.
    unknown : boolean ndarray shaped like ``Y``, or None
        The label cells that are neither on nor off. ``Y`` is 0 there.
    splitter : Splitter
        How a study divides these rows into folds, with each one's group or time.
    parents : dict of str to tuple of str
        Under a hierarchy, the labels right above each label. Each row has its labels' ancestors.
    embedding_prefix : str
        What the ``embedding`` reads before each text, such as "query: ".
    votes : Votes or None
        Each annotator's answers, if the data has them. ``Y`` is then their vote.
    label_texts : tuple of str
        What each of ``label_names`` means, from ``label_text``; "" where that file is silent.
        Empty without that option.
    chose_text_features : bool
        Whether ``text_features`` was asked for. If not, a model may count more than words.
    accepted : tuple of str
        The concerns that the option ``accept`` lets through.
    mended : tuple of (str, tuple of str)
        The concerns that were mended, each with its columns.
    """

    name: str
    X: Matrix
    Y: Matrix
    features: tuple[Feature, ...]
    label_names: tuple[str, ...]
    n_train: int | None = None
    aside: dict[str, Array] = field(default_factory=dict)
    text: tuple[str, ...] = ()
    notices: tuple[str, ...] = ()
    label_columns: tuple[str, ...] = ()
    label_source: str = ""
    gold: Matrix | None = None
    text_features: tuple[str, ...] = ("words",)
    embedding: str | None = None
    vectors: dict[str, Array] = field(default_factory=dict)
    notation: Notation = field(default_factory=Notation)
    unknown: Array | None = None
    splitter: Splitter = field(default_factory=Splitter)
    parents: Parents = field(default_factory=dict)
    embedding_prefix: str = ""
    votes: "Votes | None" = None
    label_texts: tuple[str, ...] = ()
    chose_text_features: bool = False
    accepted: tuple[str, ...] = ()
    mended: tuple[tuple[str, tuple[str, ...]], ...] = ()

    def __len__(self) -> int:
        return self.Y.shape[0]

    def __repr__(self) -> str:
        kind = "labels" if self.multilabel else "classes"
        return (
            f"<Dataset {self.name!r}: {len(self)} rows, {len(self.features)} features, "
            f"{len(self.label_names)} {kind}>"
        )

    @property
    def multilabel(self) -> bool:
        return self.Y.ndim == 2

    @property
    def feature_names(self) -> tuple[str, ...]:
        return tuple(feature.name for feature in self.features)

    @property
    def nominal(self) -> Array:
        """Which columns of ``X`` are category codes: the ``nominal`` argument of an estimator."""
        return np.array([feature.categories is not None for feature in self.features], dtype=bool)

    @property
    def label_matrix(self) -> Matrix:
        """The labels as a boolean (rows, labels) matrix, for either kind of data."""
        if self.multilabel:
            return self.Y.astype(bool)
        return self.Y[:, None] == np.arange(len(self.label_names))

    @cached_property
    def hierarchy(self) -> Hierarchy | None:
        """``parents``, to apply to matrices with the columns of ``Y``."""
        return Hierarchy(self.label_names, self.parents) if self.parents else None

    @cached_property
    def checksum(self) -> str:
        """A digest of the features, labels and text: all that a method can learn from."""
        texts = [self.aside[name] for name in self.text]
        more: list[Any] = [] if self.unknown is None else [self.unknown]
        if self.hierarchy:
            more.append(sorted(self.hierarchy.links))
        if self.votes is not None:
            more.append(self.votes)
        if self.label_texts:
            more.append(list(self.label_texts))
        return fingerprint(self.X, self.Y, self.nominal, len(self.label_names), *texts, *more)

    def take(self, rows: Array) -> Self:
        """The rows at these indices."""
        rows = np.asarray(rows, dtype=None if len(rows) else np.intp)
        aside = {name: cells[rows] for name, cells in self.aside.items()}
        return replace(
            self,
            X=self.X[rows],
            Y=self.Y[rows],
            aside=aside,
            n_train=None,
            splitter=self.splitter.take(rows),
            gold=None if self.gold is None else self.gold[rows],
            unknown=None if self.unknown is None else self.unknown[rows],
            votes=None if self.votes is None else self.votes.take(rows),
            vectors={name: vectors[rows] for name, vectors in self.vectors.items()},
        )

    def split_rows(self) -> tuple[Array, Array]:
        """The rows of the data's own split. Copies of test rows are not among the training rows."""
        if self.n_train is None:
            raise MlxError(
                f"{self.name} was loaded without a train/test split. "
                "Pass split=True for a catalogue name, or test= for a pair of files."
            )
        train, test = np.split(np.arange(len(self)), [self.n_train])
        if (copies := self.splitter.copies) is not None:
            train = train[~np.isin(copies[train], copies[test])]
        if not len(train):
            raise MlxError(
                f"Every training row of {self.name} is a copy of a test row. Check which files "
                f"are given, or use folds. To go on all the same, use {option('accept', 'copies')}."
            )
        return train, test

    def train_test(self) -> tuple[Self, Self]:
        """The two parts of the data's own split, as ``split_rows`` gives them."""
        train, test = self.split_rows()
        return self.take(train), self.take(test)

    def frame(self) -> "pd.DataFrame":
        """``X`` as a dense data frame whose nominal columns are categorical."""
        import pandas as pd

        if self.text:
            warn(
                f"The frame lacks the text of {listing(self.text)}, which is in `aside`. "
                "To learn from it, add it as a column and put a TfidfVectorizer in a Pipeline."
            )
        columns = {
            feature.name: cells
            if feature.categories is None
            else pd.Categorical.from_codes(
                np.nan_to_num(cells, nan=-1).astype(int), list(feature.categories)
            )
            for feature, cells in zip(self.features, dense(self.X).T, strict=True)
        }
        return pd.DataFrame(columns)
