"""Matching the labels of further rows with those of the training data, by name."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

from mlx._learn.base.hierarchy import Hierarchy, Parents, from_the_top
from mlx.datasets.columns.labels import placement
from mlx.datasets.columns.spellings import spelling_key
from mlx.datasets.dataset import Dataset
from mlx.errors import MlxError, listing, option


def in_training_spelling(data: Dataset, like: Dataset) -> Dataset:
    """Billing is the model's billing, as it would have been in training."""
    trained, keys = set(like.label_names), Counter(map(spelling_key, like.label_names))
    spelling = {spelling_key(name): name for name in like.label_names}
    names = tuple(
        spelling[key] if name not in trained and keys[key := spelling_key(name)] == 1 else name
        for name in data.label_names
    )
    # Two spellings of one label are united by ``_under_names``.
    return replace(data, label_names=names)


def _under_names(data: Dataset, names: Sequence[str]) -> Dataset:
    """The rows as multi-label data, with their labels at their places among these."""
    place_of = {name: place for place, name in enumerate(names)}
    moved = placement([[name] for name in data.label_names], place_of, len(names))
    unknown = None if data.unknown is None else data.unknown @ moved > 0
    Y = data.label_matrix @ moved
    if Y.max() > 1:
        Y = (Y > 0).astype(Y.dtype)
    return replace(data, Y=Y, label_names=tuple(names), unknown=unknown)


def with_ancestors(data: Dataset, parents: Parents) -> Dataset:
    """A label that the model lacks still brings its ancestors, which the model may have."""
    data = _under_names(data, list(dict.fromkeys([*data.label_names, *from_the_top(parents)])))
    Y = Hierarchy(data.label_names, parents).lifted(data.Y)
    return replace(data, Y=Y, unknown=None if data.unknown is None else data.unknown > Y)


def with_labels(rows: Dataset, labelled: Dataset, notices: Sequence[str]) -> Dataset:
    """``rows`` with the labels of ``labelled``, which are the same rows."""
    known, counts = set(rows.label_names), labelled.label_matrix.sum(axis=0)
    occurring = compress(labelled.label_names, counts)
    new = [name for name in dict.fromkeys(occurring) if name not in known]
    if new and known.isdisjoint(labelled.label_names):
        raise MlxError(
            f"{rows.name} has none of the model's labels, such as {listing(rows.label_names, 3)}. "
            f"It has {listing(new, 3)}. Write them alike, or give {option('label_names')}."
        )
    notices = list(notices)
    if new:
        left_out = rows.notation.label_options.get("min_label_count") and rows.multilabel
        fate = "are left out, like its rare ones" if left_out else "count as missed"
        notices.append(
            f"{rows.name} has labels that the model lacks, which {fate}: {listing(new)}."
        )
        new = [] if left_out else new
    truth = _under_names(labelled, (*rows.label_names, *new))
    return replace(
        rows,
        Y=truth.Y if rows.multilabel else truth.Y.argmax(axis=1),
        label_names=truth.label_names,
        unknown=truth.unknown,
        notices=tuple(notices),
    )
