"""Reading further rows as the training rows were read, with or without their labels."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mlx._learn.base.arrays import is_sparse
from mlx._runtime.progress import report_progress
from mlx.datasets.annotators.read import assemble_answers
from mlx.datasets.columns.assemble import assemble
from mlx.datasets.columns.blanks import looks_blank
from mlx.datasets.concerns.finding import Subject
from mlx.datasets.concerns.labels import blank_tags
from mlx.datasets.dataset import Dataset
from mlx.datasets.formats.cells.infer import infer_types
from mlx.datasets.formats.table import Table
from mlx.datasets.formats.words import quoted_name
from mlx.datasets.load import Source
from mlx.datasets.options import BY_COLUMNS, FORM_KEYS, LABEL_KEYS, ROLE_KEYS, Options, as_names
from mlx.datasets.schema.further import read_like
from mlx.datasets.schema.labels import in_training_spelling, with_ancestors, with_labels
from mlx.datasets.schema.novelties import Novelties
from mlx.datasets.schema.rows import as_features_of
from mlx.datasets.schema.schema import FileSoFar, Schema
from mlx.errors import MlxError, listing, option, suggestion


def _options(like: Dataset, keywords: dict[str, Any]) -> Options:
    """The options that read a table with the features of ``like``."""
    nominal = [feature.name for feature in like.features if feature.categories is not None]
    options = Options.of(**keywords, text=like.text, nominal=nominal)
    return replace(options, unlabelled=True, expected_columns=frozenset(like.feature_names))


def _check_keywords(keywords: dict[str, Any], allowed: Sequence[str]) -> None:
    for key in keywords:
        if key not in allowed:
            raise TypeError(f"{key!r} is no option here.{suggestion(key, allowed)}")


class NewRows:
    """Rows in the columns and categories of ``like``, which needs no rows, with ``Y`` all zero.

    ``source`` is a file of any format or a data frame. The columns of ``keep`` go into ``aside``,
    even if they are features or labels. ``form`` has the options about a file's form.
    """

    def __init__(
        self, source: Source, like: Dataset, keep: Sequence[str] = (), **form: Any
    ) -> None:
        _check_keywords(form, FORM_KEYS)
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
            rows = as_features_of(table, self._like, self._keep)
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


def load_labelled(source: Source, like: Dataset, **overrides: Any) -> Dataset:
    """Read rows as ``load_unlabelled`` does, but with their labels, to measure a model on.

    The labels of ``like`` come first, and then any that only these rows have. ``overrides``
    are keywords of ``load`` that overrule how the training file was read.
    """
    _check_keywords(overrides, (*ROLE_KEYS, *LABEL_KEYS, *FORM_KEYS))
    overrides = {key: value for key, value in overrides.items() if value is not None}
    is_elsewhere = any(role in overrides for role in ROLE_KEYS)
    trained = _as_in_training(like, with_answers=True)
    if is_elsewhere:
        # Other columns may write their labels in another way too.
        trained = {key: value for key, value in trained.items() if key == "label_names"}
    options = _options(like, trained | overrides)
    [(table, _)] = read_like(source, like, options)
    if "annotator" in trained and not _has_answers(table, like):
        options = _options(like, _as_in_training(like, with_answers=False) | overrides)
    if not is_elsewhere and options.annotator != BY_COLUMNS:
        _check_has_labels(table, like, options)
    table = _typed(table, like, options)

    gold = like.notation.gold
    if is_elsewhere or not all(name in table.positions for name in gold):
        gold = ()
    doubtful = [column.name for column in table.columns if column.doubt]
    read_labels = assemble if options.annotator is None else assemble_answers
    loaded = read_labels(table.name, table, replace(options, nominal=doubtful, gold=gold or None))
    if not gold:
        for finding in blank_tags(Subject(loaded.dataset, options, loaded)):
            raise MlxError(f"{table.path}: {finding.seen} {finding.remedy}")
    labelled, notices = in_training_spelling(loaded.dataset, like), list(loaded.labels.notices)
    if labelled.gold is not None:
        labelled = replace(labelled, Y=labelled.gold, unknown=None)
        notices.append(f"{table.path} is scored against the verified labels, in {listing(gold)}.")
    elif options.annotator is not None:
        notices.append(f"{table.path} is scored against its annotators' vote.")
    if parents := like.notation.hierarchy:
        labelled = with_ancestors(labelled, parents)
    if labelled.multilabel and not like.multilabel:
        raise MlxError(
            f"The model predicts one class a row, so {table.path} needs {option('target')}."
        )

    rows, novelties = as_features_of(loaded.table, like), Novelties(like)
    novelties.add(loaded.table, rows)
    return with_labels(rows, labelled, [*table.notices, *novelties.notices(), *notices])


def _as_in_training(like: Dataset, with_answers: bool) -> dict[str, Any]:
    """The options that say where the training file had its labels, and how it wrote them."""
    options, columns = dict(like.notation.label_options), list(like.label_columns)
    options.pop("min_label_count", None)
    is_matrix = set(like.label_names) <= set(columns or like.label_names)
    kind = options.pop("kind", "labels" if is_matrix else "tags")
    if not with_answers:
        about_answers = ("annotator", "item", "question", "target", "tags")
        options = {key: value for key, value in options.items() if key not in about_answers}
    if not like.multilabel:
        if learned := [name for name in like.label_names if looks_blank(name)]:
            options["whole_tags"] = learned
        return {"target": next(iter(columns), None)} | options
    return {kind: columns or list(like.label_names)} | options


def _has_answers(table: Table, like: Dataset) -> bool:
    """Whether a file has the annotators' answers, as in training, or else a row for each item."""
    trained = like.notation.label_options
    # A file with a row for each answer needed no word on where they are.
    needed = as_names(trained.get("target") or trained.get("tags"))
    needed = needed or (trained["annotator"], *as_names(trained.get("item")))
    return all(table.position(name) is not None for name in needed)


def _check_has_labels(table: Table, like: Dataset, options: Options) -> None:
    named = as_names(options.target or options.tags) if options.annotator else like.label_columns
    if absent := [quoted_name(name) for name in named if table.position(name) is None]:
        raise MlxError(
            f"{table.path} lacks {listing(absent)}, where the training data had its labels. Say "
            f"where they are with {option('labels')}, {option('tags')} or {option('target')}."
        )


def _typed(table: Table, like: Dataset, options: Options) -> Table:
    """The features by the schema and the labels by their cells, less the rows that are blank."""
    table = Schema.of_dataset(like).apply(table, FileSoFar(options.decimal))
    # What the other columns hold is no concern of a model, so nothing is noted about them.
    table = replace(infer_types(replace(table, notices=[]), options), notices=table.notices)
    if is_sparse(table.values):
        return table
    return table.take(np.flatnonzero(~np.isnan(table.values).all(axis=1)))
