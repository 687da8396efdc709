"""What a model without rows may hold, and what keeps a row's cells out of it."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mlx._learn.base.arrays import Array, is_sparse
from mlx._learn.preprocessing.text import SHARING_TEXTS
from mlx.datasets import Dataset, Feature
from mlx.datasets.describe import feature_columns
from mlx.datasets.formats.words import UNNAMED
from mlx.errors import listing, note, option
from mlx.model.stored import NeedsRows

_FEW_CATEGORIES = 10
_DISTINCT_SHARE = 0.9  # of rows, from which a column has nearly a value a row
_MAIL_ADDRESS = r"(?<![\w.+%'-])[\w.+%'-]++@[\w-]+(?:\.[\w-]+)*"
_WEB_ADDRESS = r"(?:https?://|www\.)[!-~]+"
# Six digits in a row, or seven in groups, with any letters around them, as in an IBAN.
_LONG_NUMBER = r"(?<![a-z\d])[a-z\d]*?(?:\d(?:[ ()./\xa0-]{0,3}\d){6,}|\d{6,})[a-z\d]*"
_CONTACT = re.compile("|".join([_MAIL_ADDRESS, _WEB_ADDRESS, _LONG_NUMBER]), re.IGNORECASE)
_MAY_HAVE_CONTACT = re.compile(r"[@\d]|://|www\.", re.IGNORECASE)
# Categories such as 10000-19999, 2019/2020, over 100000 and (0.25-0.333333] name nobody.
_BOUND = r"\d{1,4}(?:00[01]|999)|\d{1,2}00|(?:19|20)\d\d|\d{1,3}\.\d+|0"
_BAND = re.compile(rf"[^\d@]*(?:{_BOUND})(?:[^\d@.]+(?:{_BOUND}))?[^\d@]*")


def without_contacts(text: str) -> str:
    """The text less its e-mail and web addresses, and its long numbers."""
    return _CONTACT.sub(" ", text) if _MAY_HAVE_CONTACT.search(text) else text


def has_contact(text: str) -> bool:
    """Whether a word or a category holds an address or a long number, such as a telephone's."""
    return without_contacts(text) != text and not _BAND.fullmatch(text)


def _is_unnamed(category: str) -> bool:
    return category.startswith(UNNAMED)


def is_same_category(name: str, stored: str) -> bool:
    """Whether a category may be the one that a model has at its place."""
    return name == stored or _is_unnamed(stored)


def named_codes(X: Array, features: Sequence[Feature]) -> Array:
    """A copy in which a cell is missing if the features have no name for its category."""
    X = X.copy()
    for place, feature in enumerate(features):
        if feature.categories:
            named = np.flatnonzero([not _is_unnamed(name) for name in feature.categories])
            X[~np.isin(X[:, place], named), place] = np.nan
    return X


def _rows_of_each(codes: Array, n_categories: int, copies: Array | None) -> Array:
    """How many rows have each category. A row and its copies count once."""
    is_known = ~np.isnan(codes)
    known = codes[is_known].astype(np.int64)
    if copies is not None:
        known = np.unique(copies[is_known] * n_categories + known) % n_categories
    return np.bincount(known, minlength=n_categories)


def without_private_categories(data: Dataset) -> Dataset:
    """A category loses its name if it is an address or a long number, or has one or two rows.

    The others keep their codes. Its cells become missing, since no new row can match them.
    """
    if not any(feature.categories for feature in data.features):
        return data
    features, with_contacts, mostly_rare = list(data.features), [], []
    n_emptied = 0
    for place, (feature, codes) in enumerate(feature_columns(data)):
        if not (names := feature.categories):
            continue
        counts = _rows_of_each(codes, len(names), data.splitter.copies)
        # A single character, such as the 1 of a word that few rows have, gives nothing away.
        is_rare = (counts < SHARING_TEXTS) & [len(name) > 1 for name in names]
        if np.count_nonzero(counts) > max(_DISTINCT_SHARE * len(data), _FEW_CATEGORIES):
            is_rare[:] = True  # Among names or sentences, one that recurs is still one person's.
        is_contact = np.array([has_contact(name) for name in names])
        if (is_contact & ~is_rare).any():
            with_contacts.append(repr(feature.name))
        if len(names) > _FEW_CATEGORIES and 2 * counts[is_rare].sum() > counts.sum():
            mostly_rare.append(repr(feature.name))
            n_emptied += int((is_rare | is_contact).all())
        kept = list(names)
        for code in np.flatnonzero(is_rare | is_contact):
            kept[code] = f"{UNNAMED}{code})"
        features[place] = Feature(feature.name, tuple(kept))
    if n_emptied == len(features) and not data.text:
        raise NeedsRows(
            f"{listing(mostly_rare)} is read as categories, which are too rare for a model "
            "without rows to keep, and no other column is left to learn from. If it is text, list "
            f"it in {option('text')}."
        )
    if mostly_rare:
        note(
            f"Most cells of {listing(mostly_rare)} count as missing, since a model without rows "
            f"keeps no rare category. {option('keep_rows', True)} learns from them."
        )
    if with_contacts:
        note(
            f"The addresses and long numbers in {listing(with_contacts)} count as missing, so that "
            f"the model holds none. {option('keep_rows', True)} learns from them."
        )
    X = data.X if is_sparse(data.X) else named_codes(data.X, features)
    return replace(data, X=X, features=tuple(features))


def what_it_holds(data: Dataset, keep_rows: bool) -> str:
    """Words for what the file of a model of this data gives away."""
    if keep_rows:
        held = ["features"] if data.features else []
        held += ["text"] if data.text else []
        more = {"time": "the order of their times", "group": "which of them share a group"}
        also = f", and {more[data.splitter.kind]}" if data.splitter.kind in more else ""
        return (
            f"The file holds the {', '.join(held)} and labels of the training rows{also}, but no "
            "dropped column. Share it only with those who may see that data."
        )
    held = ["the names of the columns and labels", "how often labels occur together"]
    if data.text and data.text_features:
        held.append(f"the words and runs of letters that {SHARING_TEXTS} texts or more share")
    if data.nominal.any():
        held.append(f"the categories that {SHARING_TEXTS} rows or more share")
    if not data.nominal.all():
        held.append("the range and quantiles of each numeric feature")
    if data.embedding or (data.features and not data.text):
        held.append("at most the means of three similar rows")
    return f"The file holds no training row. It has {'; '.join(held)}; and the fitted weights."
