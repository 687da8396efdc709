"""Free-text columns as features: TF-IDF of words and characters, and a sentence embedding."""

from contextlib import suppress
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
from scipy import sparse

from mlx._learn.base.arrays import Array, Matrix, dense
from mlx._learn.base.many_labels import are_many
from mlx._learn.preprocessing.scaling import Scaler
from mlx._learn.preprocessing.sentences import encode
from mlx._learn.preprocessing.text import (
    SHARING_TEXTS,
    TermWeights,
    share_without_words,
    split_words,
    tokens_of,
)
from mlx.datasets import Dataset, Feature
from mlx.datasets.catalog.download import cache_folder
from mlx.errors import MlxError, note, option
from mlx.model.privacy import without_contacts
from mlx.model.stored import NeedsRows

if TYPE_CHECKING:
    from mlx.classifiers.label_tree.label_text import LabelMatcher

_SAMPLED_TEXTS = 2000
_MOST_WITHOUT_WORDS = 0.5
_MOST_LEFT_OUT = 0.5


def usual_text_features(data: Dataset) -> tuple[str, ...]:
    """Words and characters. With many labels only words, if the texts can be cut into them."""
    is_costly = data.multilabel and are_many(len(data.label_names), len(data))
    samples = (data.aside[name][:_SAMPLED_TEXTS] for name in data.text)
    if not is_costly or any(share_without_words(texts) > _MOST_WITHOUT_WORDS for texts in samples):
        return ("words", "chars")
    note(
        "With this many labels, only words are counted. "
        f"{option('text_features', ['words', 'chars'])} is more accurate, but takes over ten times "
        "as long and makes a much larger model."
    )
    return ("words",)


def with_usual_text_features(data: Dataset) -> Dataset:
    """The data with the ``usual_text_features``, unless others were chosen."""
    if not data.text or data.chose_text_features or data.text_features != ("words",):
        return data
    return replace(data, text_features=usual_text_features(data), chose_text_features=True)


def with_located_embedding(data: Dataset) -> Dataset:
    """An embedding's folder by its whole path, which holds wherever the model is used."""
    if not data.embedding or not Path(data.embedding).is_dir():
        return data
    return replace(data, embedding=str(Path(data.embedding).resolve()))


def with_vectors(dataset: Dataset) -> Dataset:
    """The dataset with ``vectors`` for each text column, if it names an ``embedding``."""
    missing = [column for column in dataset.text if column not in dataset.vectors]
    if not dataset.embedding or not missing:
        return dataset
    texts = [
        dataset.embedding_prefix + text for column in missing for text in dataset.aside[column]
    ]
    vectors = np.split(
        encode(texts, dataset.embedding, cache_folder() / "embeddings"), len(missing)
    )
    return replace(dataset, vectors=dataset.vectors | dict(zip(missing, vectors, strict=True)))


def _term_weights(training: Dataset, column: str, shared_only: bool) -> dict[str, TermWeights]:
    """By unit. One that finds nothing to count is left out."""
    texts = training.aside[column].tolist()
    if shared_only:
        texts = [without_contacts(text) for text in texts]
    weights: dict[str, TermWeights] = {}
    for unit in ("words", "chars"):
        if unit in training.text_features:
            with suppress(ValueError):
                weights[unit] = TermWeights(texts, unit, shared_only)
    if shared_only and "words" in weights:
        _note_words_left_out(column, texts[:_SAMPLED_TEXTS], weights["words"])
    return weights


def _note_words_left_out(column: str, texts: list[str], weights: TermWeights) -> None:
    """Where few texts are given, a model without rows may have little to go on."""
    if share_without_words(texts) > _MOST_WITHOUT_WORDS:
        return
    kept = set(weights.terms)
    is_left_out = [word not in kept for text in texts for word in split_words(text)]
    if is_left_out and (share := np.mean(is_left_out)) > _MOST_LEFT_OUT:
        note(
            f"{share:.0%} of the words in {column!r} are in fewer than {SHARING_TEXTS} different "
            f"texts, and a model without rows keeps none of those. {option('keep_rows', True)} "
            "learns from them too."
        )


def _check_for_words(
    training: Dataset, weights: dict[str, dict[str, TermWeights]], shared_only: bool
) -> None:
    """A column without words is left out, unless no text column has any."""
    for column in (column for column, by_unit in weights.items() if not by_unit):
        message = f"The text column {column!r} holds no words to learn."
        has_text = any(text.strip() for text in training.aside[column])
        is_too_rare = shared_only and has_text
        if is_too_rare:
            message += (
                f" Without rows, a word is kept only if {SHARING_TEXTS} different texts have it."
            )
        elif has_text and "chars" not in training.text_features:
            message += f" {option('text_features', ['words', 'chars'])} learns from its characters."
        if not any(weights.values()):
            raise NeedsRows(message) if is_too_rare else MlxError(message)
        note(f"{message} It is left out.")


def _joined(blocks: list[Matrix]) -> Matrix:
    X = sparse.hstack([sparse.csr_array(block) for block in blocks], "csr", np.float64)
    X.sort_indices()
    return X


class TextFeatures:
    """Learns each text column's vocabulary from the rows that it is given.

    It scales the numeric features too, so that estimators can be told to scale nothing: scaling
    each word's column would undo the TF-IDF weights. ``shared_only`` is as for ``TermWeights``,
    and also keeps addresses and long numbers out of the vocabulary.

    Attributes
    ----------
    groups : dict of str to (int, int)
        The start and stop of the columns made from each text, under names such as "body:words",
        "body:chars" and "body:embedding". Estimators take it as ``feature_groups``.
    """

    _matcher: "LabelMatcher | None" = None

    def __init__(self, training: Dataset, scale: str, shared_only: bool = False) -> None:
        self._numeric = np.flatnonzero(~training.nominal)
        self._nominal = np.flatnonzero(training.nominal)
        self._scaler = None
        if len(self._numeric):
            self._scaler = Scaler(training.X[:, self._numeric], scale, any_origin=False)
        self._weights = {name: _term_weights(training, name, shared_only) for name in training.text}
        if not training.embedding:
            _check_for_words(training, self._weights, shared_only)
        self._embedding, self._prefix = training.embedding, training.embedding_prefix
        vectors = with_vectors(training).vectors if self._embedding else {}
        self.groups: dict[str, tuple[int, int]] = {}
        start = len(training.features)
        for column, by_unit in self._weights.items():
            widths = {unit: len(weights) for unit, weights in by_unit.items()}
            if self._embedding:
                widths["embedding"] = vectors[column].shape[1]
            for kind, width in widths.items():
                self.groups[f"{column}:{kind}"] = (start, start + width)
                start += width

    @property
    def weights(self) -> dict[str, dict[str, TermWeights]]:
        """The terms that it counts, by column and then by unit."""
        return self._weights

    def transform(self, rows: Dataset) -> Dataset:
        """The rows with ``matrix`` for their ``X``, and a name for each column."""
        names = []
        for column, by_unit in self._weights.items():
            for unit, weights in by_unit.items():
                form = "{}:{}" if unit == "words" else "{}:[{}]"
                names += [form.format(column, term) for term in weights.terms]
            start, stop = self.groups.get(f"{column}:embedding", (0, 0))
            names += [f"{column}:#{number}" for number in range(stop - start)]
        names += self._match_names()
        table = (rows.features[i] for i in (*self._numeric, *self._nominal))
        return replace(rows, X=self.matrix(rows), features=(*table, *map(Feature, names)))

    def with_label_matches(self, training: Dataset, features: Dataset) -> tuple[Self, Dataset]:
        """A copy whose last columns are a row's matches with the labels' own texts, if any has one.

        Also what it makes of the ``training`` rows, of which this one has made ``features``.
        """
        from mlx.classifiers.label_tree.label_text import MATCHES, LabelMatcher

        given = training.label_texts or ("",) * len(training.label_names)
        matcher = LabelMatcher(
            [text or name for text, name in zip(given, training.label_names, strict=True)]
        )
        matches = matcher.matches(self._whole_texts(training))
        if not matches.nnz:
            return self, features
        wider, start = copy(self), features.X.shape[1]
        wider._matcher = matcher  # noqa: SLF001
        wider.groups = self.groups | {MATCHES: (start, start + matches.shape[1])}
        names = map(Feature, wider._match_names())  # noqa: SLF001
        X = _joined([features.X, matches])
        return wider, replace(features, X=X, features=(*features.features, *names))

    def _whole_texts(self, rows: Dataset) -> list[str]:
        columns = (rows.aside[column] for column in self._weights)
        return [" ".join(cells) for cells in zip(*columns, strict=True)]

    def _match_names(self) -> list[str]:
        return [f"label:{text}" for text in self._matcher.label_texts] if self._matcher else []

    def matrix(self, rows: Dataset) -> Matrix:
        """The rows' other features first, and then the ``groups``."""
        if (rows.embedding, rows.embedding_prefix) != (self._embedding, self._prefix):
            rows = replace(
                rows, embedding=self._embedding, embedding_prefix=self._prefix, vectors={}
            )
        rows = with_vectors(rows)
        blocks = [self._scaler.transform(rows.X[:, self._numeric])] if self._scaler else []
        blocks.append(rows.X[:, self._nominal])
        for column, by_unit in self._weights.items():
            tokens = tokens_of(rows.aside[column].tolist())
            blocks += [weights.weigh(tokens) for weights in by_unit.values()]
            if self._embedding:
                blocks.append(self._vectors(rows, column))
        if self._matcher:
            blocks.append(self._matcher.matches(self._whole_texts(rows)))
        if self._matcher or any(self._weights.values()):
            return _joined(blocks)
        return np.hstack([dense(block) for block in blocks], dtype=np.float64)

    def _vectors(self, rows: Dataset, column: str) -> Array:
        start, stop = self.groups[f"{column}:embedding"]
        if rows.vectors[column].size != len(rows) * (stop - start):
            raise MlxError(
                f"The embedding {self._embedding!r} gave {stop - start} numbers a text in "
                "training, and is another model now. Put the old one back, or fit again."
            )
        return rows.vectors[column].reshape(len(rows), stop - start)


def features_of(dataset: Dataset) -> Dataset:
    """A whole dataset with its text as features."""
    return TextFeatures(dataset, "minmax").transform(dataset) if dataset.text else dataset
