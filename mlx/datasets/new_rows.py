"""Reading further rows as the training rows were read, with or without their labels."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from mlx.base.arrays import Array, Matrix, dense, is_sparse
from mlx.base.folds import Splitter
from mlx.base.hierarchy import Hierarchy, Parents, from_the_top
from mlx.base.many_labels import fits_dense
from mlx.datasets.columns.assemble import assemble
from mlx.datasets.columns.labels import placement
from mlx.datasets.columns.spellings import spelling_key
from mlx.datasets.dataset import Dataset, Feature
from mlx.datasets.formats.cells.infer import infer_types
from mlx.datasets.formats.matrices import canonical, check_dense_size
from mlx.datasets.formats.table import Table, check_magnitude
from mlx.datasets.formats.words import quoted_name
from mlx.datasets.load import Source
from mlx.datasets.options import FORM_KEYS, ROLE_KEYS, Options
from mlx.datasets.schema.further import read_like
from mlx.datasets.schema.novelties import Novelties
from mlx.datasets.schema.schema import FileSoFar, Schema
from mlx.errors import MlxError, listing, option
from mlx.runtime.progress import report_progress


def _options(like: Dataset, keywords: dict[str, Any]) -> Options:
    """The options that read a table with the features of ``like``."""
    nominal = [feature.name for feature in like.features if feature.categories is not None]
    options = Options.of(**keywords, text=like.text, nominal=nominal)
    return replace(options, unlabelled=True, expected_columns=frozenset(like.feature_names))


class NewRows:
    """Rows in the columns and categories of ``like``, which needs no rows, with ``Y`` all zero.

    ``source`` is a file of any format or a data frame. The columns of ``keep`` go into ``aside``,
    even if they are features or labels. ``form`` has the options about a file's form.
    """

    def __init__(
        self, source: Source, like: Dataset, keep: Sequence[str] = (), **form: Any
    ) -> None:
        for key in form.keys() - set(FORM_KEYS):
            raise TypeError(f"New rows take only the options {listing(FORM_KEYS)}, not {key!r}.")
        self._source, self._like, self._keep = source, like, keep
        self._options = _options(like, form | {"drop": (*like.label_columns, *like.notation.gold)})
        self._novelties = Novelties(like)
        self._notices: list[str] = []

    def batches(self, n_rows: int | None = None) -> Iterator[Dataset]:
        """The rows in order, at most ``n_rows`` at a time."""
        schema, so_far = Schema.of_dataset(self._like), FileSoFar(self._options.decimal)
        share_before = 0.0
        for table, share_read in read_like(self._source, self._like, self._options, n_rows):
            table = schema.apply(table, so_far)
            rows = _as_dataset(table, self._like, self._keep)
            self._novelties.add(table, rows)
            self._notices += table.notices
            if n_rows is None:
                yield rows
                continue
            for start in range(0, len(rows), n_rows):
                stop = min(start + n_rows, len(rows))
                yield rows if len(rows) <= n_rows else rows.take(np.arange(start, stop))
                share = share_before + (share_read - share_before) * stop / len(rows)
                report_progress("rows", share)
            share_before = share_read

    @property
    def notices(self) -> tuple[str, ...]:
        """What the user should know about the rows that have been read."""
        return (*self._notices, *self._novelties.notices())


def load_unlabelled(
    source: Source, like: Dataset, keep: Sequence[str] = (), **form: Any
) -> Dataset:
    """All of ``NewRows`` at once."""
    new = NewRows(source, like, keep, **form)
    [rows] = new.batches()
    return replace(rows, notices=new.notices)


def _as_dataset(table: Table, like: Dataset, keep: Sequence[str] = ()) -> Dataset:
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


def _as_in_training(like: Dataset) -> dict[str, Any]:
    """The options that say where the training file had its labels, and how it wrote them."""
    options, columns = dict(like.notation.label_options), list(like.label_columns)
    options.pop("min_label_count", None)
    is_matrix = set(like.label_names) <= set(columns or like.label_names)
    kind = options.pop("kind", "labels" if is_matrix else "tags")
    if not like.multilabel:
        return {"target": next(iter(columns), None)} | options
    return {kind: columns or list(like.label_names)} | options


def load_labelled(source: Source, like: Dataset, **overrides: Any) -> Dataset:
    """Read rows as ``load_unlabelled`` does, but with their labels, to measure a model on.

    The labels of ``like`` come first, and then any that only these rows have. ``overrides``
    are keywords of ``load`` that overrule how the training file was read.
    """
    overrides = {key: value for key, value in overrides.items() if value is not None}
    trained = _as_in_training(like)
    is_elsewhere = any(role in overrides for role in ROLE_KEYS)
    if is_elsewhere:
        # Other columns may write their labels in another way too.
        trained = {key: value for key, value in trained.items() if key == "label_names"}
    options = _options(like, trained | overrides)
    [(table, _)] = read_like(source, like, options)
    table = Schema.of_dataset(like).apply(table, FileSoFar(options.decimal))
    # What the other columns hold is no concern of a model, so nothing is noted about them.
    table = replace(infer_types(replace(table, notices=[]), options), notices=table.notices)
    absent = [quoted_name(name) for name in like.label_columns if table.position(name) is None]
    if absent and not is_elsewhere:
        raise MlxError(
            f"{table.path} lacks {listing(absent)}, where the training data had its labels. Say "
            f"where they are with {option('labels')}, {option('tags')} or {option('target')}."
        )
    if not is_sparse(table.values):
        table = table.take(np.flatnonzero(~np.isnan(table.values).all(axis=1)))
    gold = like.notation.gold
    if is_elsewhere or not all(name in table.positions for name in gold):
        gold = ()
    doubtful = [column.name for column in table.columns if column.doubt]
    loaded = assemble(table.name, table, replace(options, nominal=doubtful, gold=gold or None))
    labelled, notices = _in_training_spelling(loaded.dataset, like), list(loaded.labels.notices)
    if labelled.gold is not None:
        labelled = replace(labelled, Y=labelled.gold, unknown=None)
        notices.append(f"{table.path} is scored against the verified labels, in {listing(gold)}.")
    if parents := like.notation.hierarchy:
        labelled = _with_ancestors(labelled, parents)
    if labelled.multilabel and not like.multilabel:
        raise MlxError(
            f"The model predicts one class a row, so {table.path} needs {option('target')}."
        )
    rows, novelties = _as_dataset(loaded.table, like), Novelties(like)
    novelties.add(loaded.table, rows)
    return _with_labels(rows, labelled, [*table.notices, *novelties.notices(), *notices])


def _in_training_spelling(data: Dataset, like: Dataset) -> Dataset:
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


def _with_ancestors(data: Dataset, parents: Parents) -> Dataset:
    """A label that the model lacks still brings its ancestors, which the model may have."""
    data = _under_names(data, list(dict.fromkeys([*data.label_names, *from_the_top(parents)])))
    Y = Hierarchy(data.label_names, parents).lifted(data.Y)
    return replace(data, Y=Y, unknown=None if data.unknown is None else data.unknown > Y)


def _with_labels(rows: Dataset, labelled: Dataset, notices: Sequence[str]) -> Dataset:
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
