"""From a table that a schema has typed to a dataset with the training data's features."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mlx._learn.base.arrays import Array, Matrix, dense, is_sparse
from mlx._learn.base.folds import Splitter
from mlx._learn.base.many_labels import fits_dense
from mlx.datasets.dataset import Dataset, Feature
from mlx.datasets.formats.matrices import canonical, check_dense_size
from mlx.datasets.formats.table import Table, check_magnitude
from mlx.errors import MlxError, option


def as_features_of(table: Table, like: Dataset, keep: Sequence[str] = ()) -> Dataset:
    """The rows of a table to which the schema of ``like`` has been applied."""
    used = [table.find(name, like.name) for name in like.feature_names]
    columns = [table.columns[index] for index in used]
    if doubt := next((column.doubt for column in columns if column.doubt), None):
        raise MlxError(doubt)
    X = table.select(used)
    check_magnitude(table, X, used)
    if not is_sparse(like.X):
        check_dense_size(table.path, *X.shape)
    features = zip(like.feature_names, columns, strict=True)
    return replace(
        like,
        name=table.name,
        X=canonical(X) if is_sparse(like.X) else dense(X),
        Y=_no_labels(len(table), like),
        features=tuple(Feature(name, column.categories) for name, column in features),
        aside=_aside(table, like, used, keep),
        notices=(),
        n_train=None,
        gold=None,
        unknown=None,
        votes=None,
        vectors={},
        splitter=Splitter(),
    )


def _aside(table: Table, like: Dataset, used: list[int], keep: Sequence[str]) -> dict[str, Array]:
    """The text of the columns that are neither features nor labels, and of those to ``keep``."""
    labels = (*(like.label_columns or like.label_names), *like.notation.gold)
    taken = {*used, *map(table.position, labels)}
    if table.format == "MATLAB":
        taken.add(table.position("class"))
    # A text column has its name of training, even if its accents are encoded in another way here.
    names = {table.find(name, like.name): name for name in like.text}
    aside = {
        names.get(index, column.name): table.text(index)
        for index, column in enumerate(table.columns)
        if index not in taken
    }
    return aside | {name: table.text(table.find(name, option("keep"))) for name in keep}


def _no_labels(n_rows: int, like: Dataset) -> Matrix:
    shape = (n_rows, *like.Y.shape[1:])
    if like.multilabel and (is_sparse(like.Y) or not fits_dense(*shape)):
        from scipy import sparse

        return sparse.csr_array(shape, dtype=like.Y.dtype)
    return np.zeros(shape, like.Y.dtype)
