"""The labels themselves, where a method could learn from them."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mlx._learn.base.arrays import Array, Matrix, dense, is_sparse
from mlx._learn.base.targets import label_sets
from mlx.datasets.columns.label_columns import TRUTH
from mlx.datasets.concerns.columns import ID_NAME
from mlx.datasets.concerns.finding import Finding, Subject, counted
from mlx.datasets.dataset import Dataset
from mlx.datasets.options import as_names
from mlx.errors import listing, option

# A copy shows in a sample of the rows: so many at most, and fewer of a wide table.
_MOST_ROWS, _FEWEST_ROWS, _MOST_CELLS = 20_000, 1000, 4_000_000
# A feature copies a label if it makes at most this share of the mistakes that a guess makes, or
# the second share if it is named after the label. A guess must make enough of them to tell.
_COPY_MISTAKES, _NAMESAKE_MISTAKES, _FEWEST_MISTAKES = 0.05, 0.5, 10
# Among so many yes-or-no features, as words or motifs are, some do decide a label.
_MANY_INDICATORS = 100
_FEWEST_GROUPS, _GROUP_MISTAKES = 10, 0.4
_MOST_CATEGORIES = 200
_LABEL_LIKE_SHARE = 0.75  # of categories, since a true feature may share a word or two
_LEAST_AGREEMENT = 0.2  # beyond chance, as Cohen's kappa measures it
_WORD = re.compile(r"[^\W\d]{2}")
_LIST_MARKS = re.compile(r"""[;|,\[\]"']""")
_CANDIDATES_NAME = re.compile(r"(?i)cand|partial|nois")


def true_labels_beside_candidates(subject: Subject) -> Iterator[Finding]:
    """A MATLAB file has a second matrix of labels, and the first may be the truth."""
    loaded = subject.loaded
    if loaded is None or not loaded.whole.files[0].other_labels:
        return
    others = loaded.whole.files[0].other_labels
    target = next(iter(loaded.whole.files[0].groups))
    key = "labels" if subject.data.multilabel else "target"
    seen = f"beside {target}, the file has {listing(others)} of the same size."
    if len(others) == 1 and _CANDIDATES_NAME.search(others[0]):
        yield Finding(
            seen,
            f"Methods learn from {others[0]} and are scored against {target}, as with "
            f"{option(key, others[0])} and {option('gold', target)}.",
            mend=lambda subject: subject.read_again(**{key: others[0], "gold": target}),
            columns=[target],
        )
    else:
        yield Finding(
            seen,
            f"Name the one to learn from with {option(key)}, and any true labels to score against "
            f"with {option('gold')}.",
            refuses=True,
            columns=[target, *others],
        )


def group_ids(subject: Subject) -> Iterator[Finding]:
    """An ID that several rows share, with their labels, as a patient's visits share a diagnosis.

    A method would learn it by heart. That is right only if new rows have the same IDs.
    """
    data, declared = subject.data, as_names(subject.options.nominal)
    for index, name in enumerate(data.feature_names):
        if ID_NAME.search(name) and name not in declared and _decides_labels(data, index):
            yield Finding(
                f"rows with the same {name} mostly have the same labels, so that ID gives the "
                "answer away.",
                f"If new rows will have new IDs, use {option('drop', name)}, and in a study make "
                f"it the validation's group. If not, use {option('nominal', name)}.",
                refuses=True,
                columns=[name],
            )


def _decides_labels(data: Dataset, index: int) -> bool:
    """Whether two rows with one of a feature's many values seldom differ in their labels."""
    cells = _column(data.X, index)
    if (cells % 1 > 0).any() or len(np.unique(cells)) < _FEWEST_GROUPS:
        return False
    # Shuffled first, since a file's own order may bring equal labels together.
    order = np.random.default_rng(0).permutation(len(data))
    order = order[np.argsort(cells[order], kind="stable")]
    pairs = np.flatnonzero(np.diff(cells[order]) == 0)
    labels = data.label_matrix
    shares = labels.sum(axis=0) / len(data)
    expected = len(pairs) * (2 * shares * (1 - shares)).sum()
    observed = (labels[order[pairs]] != labels[order[pairs + 1]]).sum()
    return bool(expected >= 2 * _FEWEST_MISTAKES and observed < _GROUP_MISTAKES * expected)


def copies_of_labels(subject: Subject) -> Iterator[Finding]:
    """Features that are the labels again: by their names, as numbers, or as 0 and 1."""
    data = subject.data
    if not data.features:
        return
    sample = _sample(data)
    versions = [sample]
    if sample.gold is not None:
        versions.append(replace(sample, Y=sample.gold, unknown=None))
    found: set[int] = set()
    for version in versions:
        found.update(_with_label_names(version), _recodings(version), _indicators(version))
    if names := [data.features[index].name for index in sorted(found)]:
        yield Finding(
            f"{counted(len(names), 'feature looks', 'features look')} like another version of the "
            f"labels, which gives the answer away: {listing(names)}.",
            f"Leave such a column out with {option('drop')}, or name verified labels with "
            f"{option('gold')}.",
            refuses=True,
            columns=names,
        )


def _sample(data: Dataset) -> Dataset:
    width = max(1 if is_sparse(data.X) else len(data.features), len(data.label_names))
    n_rows = min(max(_MOST_CELLS // width, _FEWEST_ROWS), _MOST_ROWS)
    if len(data) <= n_rows:
        return data
    rows = np.random.default_rng(0).choice(len(data), n_rows, replace=False)
    return replace(data, aside={}, text=(), votes=None).take(np.sort(rows))


def _column(X: Matrix, index: int) -> Array:
    return dense(X[:, [index]]).ravel()


def _with_label_names(data: Dataset) -> Iterator[int]:
    """Features whose categories are the labels' names or lists of them, and tend to be right."""
    # Any column may share numbers, letters, or yes and no with the labels.
    place_of = {
        name.lower(): place
        for place, name in enumerate(data.label_names)
        if _WORD.search(name) and name.lower() not in TRUTH
    }

    def places(category: str) -> list[int]:
        parts = {part.strip() for part in _LIST_MARKS.split(category)} - {""}
        parts = {category} if category in place_of else parts
        return [place_of[part] for part in parts] if parts <= place_of.keys() else []

    for index, feature in enumerate(data.features):
        categories = feature.categories or ()
        step = 1 + len(categories) // _MOST_CATEGORIES
        n_alike = sum(bool(places(name.lower())) for name in categories[::step])
        if n_alike > max(1, _LABEL_LIKE_SHARE * len(categories[::step])):
            named = [places(name.lower()) for name in categories]
            if _agreement(data, _column(data.X, index), named) > _LEAST_AGREEMENT:
                yield index


def _agreement(data: Dataset, codes: Array, named: list[list[int]]) -> float:
    """How far beyond chance the rows have the labels that their category has ``named``."""
    known = np.flatnonzero(~np.isnan(codes)).tolist()
    cells = [(row, place) for row in known for place in named[int(codes[row])]]
    if not cells:
        return 0
    rows, places = np.transpose(cells)
    labels = data.label_matrix
    by_chance = (labels.sum(axis=0) / len(data))[places].mean()
    return float((labels[rows, places].mean() - by_chance) / max(1 - by_chance, 1e-9))


def _recodings(data: Dataset) -> Iterator[int]:
    """Features with one value for each class or set of labels, of which there are over two."""
    _, sets, sizes = np.unique(label_sets(data.label_matrix), False, True, True)
    # One row of each set can be matched by any column with enough values.
    guess_mistakes = len(data) - sizes.max() - (len(sizes) - 1)
    if len(sizes) < 3 or guess_mistakes < _FEWEST_MISTAKES:
        return
    allowed = _COPY_MISTAKES * guess_mistakes
    indices, X = np.arange(data.X.shape[1]), data.X
    if is_sparse(X):
        varied = np.bincount(X.indices[X.data != 1], minlength=X.shape[1])
        indices = np.flatnonzero(4 * varied > guess_mistakes)
        X = dense(X[:, indices])
    n_values = 1 + (np.diff(np.sort(X, axis=0), axis=0) > 0).sum(axis=0)
    for place in np.flatnonzero((n_values > 2) & (abs(n_values - len(sizes)) <= allowed + 1)):
        values = np.unique(X[:, place], return_inverse=True)[1]
        if max(_mistakes(values, sets), _mistakes(sets, values)) <= allowed:
            yield int(indices[place])


def _mistakes(given: Array, wanted: Array) -> int:
    """How many rows the best table from the ``given`` codes to the ``wanted`` ones gets wrong."""
    width = wanted.max() + 1
    pairs, counts = np.unique(given * width + wanted, return_counts=True)
    best = np.zeros(given.max() + 1, dtype=int)
    np.maximum.at(best, pairs // width, counts)
    return len(given) - int(best.sum())


def _two_valued(X: Matrix) -> tuple[Array, Matrix, Array | None]:
    """The columns with two values: their indices, where the higher is, and where either is.

    The last is None if that is everywhere. Beside a single value, a blank is the lower one.
    """
    if is_sparse(X):
        n_filled = np.bincount(X.indices, minlength=X.shape[1])
        n_ones = np.bincount(X.indices[X.data == 1], minlength=X.shape[1])
        indices = np.flatnonzero((n_ones == n_filled) & (n_ones >= _FEWEST_MISTAKES))
        return indices, X[:, indices].astype(np.float32).tocsc(), None
    low, high = np.fmin.reduce(X, axis=0), np.fmax.reduce(X, axis=0)
    indices = np.flatnonzero(~((low < X) & (high > X)).any(axis=0))
    X = X[:, indices]
    is_known = ~np.isnan(X) | (low == high)[indices]
    is_high = (high[indices] == X).astype(np.float32)
    return indices, is_high, None if is_known.all() else is_known.astype(np.float32)


def _overlap(left: Matrix | None, right: Matrix | None, n_rows: int) -> Array:
    """In how many rows each two columns are both 1. None stands for a column of ones."""
    ones = np.ones((n_rows, 1), np.float32)
    return dense((ones if left is None else left).T @ (ones if right is None else right))


def _indicators(data: Dataset) -> Iterator[int]:
    """Features with two values that follow a label, or its opposite."""
    indices, is_high, is_known = _two_valued(data.X)
    if not len(indices):
        return
    places = np.flatnonzero(data.label_matrix.sum(axis=0) >= _FEWEST_MISTAKES)
    labels = dense(data.label_matrix[:, places]).astype(np.float32)
    known = None if data.unknown is None else (~data.unknown[:, places]).astype(np.float32)
    n_rows = _overlap(is_known, known, len(data))
    n_on = _overlap(is_known, labels, len(data))
    differing = (
        _overlap(is_high, known, len(data)) + n_on - 2 * _overlap(is_high, labels, len(data))
    )
    mistakes = np.minimum(differing, n_rows - differing)
    guess_mistakes = np.minimum(n_on, n_rows - n_on)
    can_tell = guess_mistakes >= _FEWEST_MISTAKES

    is_copy = can_tell & (mistakes <= _COPY_MISTAKES * guess_mistakes)
    has_copy = is_copy.any(axis=0)
    # One class among several may well have a sure sign, as mammals have in milk.
    any_counts = data.multilabel and len(indices) < _MANY_INDICATORS
    if any_counts or (has_copy.all() and len(places) > 1):
        yield from indices[is_copy.any(axis=1)].tolist()
    for feature, label in np.argwhere(can_tell & (mistakes <= _NAMESAKE_MISTAKES * guess_mistakes)):
        name = data.features[indices[feature]].name
        label_name = data.label_names[places[label]]
        sources = [label_name] if data.multilabel else [label_name, *data.label_columns]
        if any(_is_named_after(name, source) for source in sources):
            yield int(indices[feature])


def _is_named_after(feature: str, label: str) -> bool:
    """As red_checked is after red."""
    if len(label) < 2 or label.isdecimal() or label.lower() in TRUTH:
        return False
    return bool(re.search(rf"(?<![^\W_]){re.escape(label)}(?![^\W\d_])", feature, re.IGNORECASE))
