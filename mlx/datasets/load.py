"""The way in: a path, a data frame or a catalogue name, to a dataset."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from mlx.datasets.catalog import entries as catalog
from mlx.datasets.columns.assemble import Loaded, without_labels
from mlx.datasets.columns.hierarchy import assemble_with_hierarchy
from mlx.datasets.columns.label_texts import with_label_texts
from mlx.datasets.columns.pairs import join
from mlx.datasets.concerns.finding import Subject
from mlx.datasets.concerns.settling import settled
from mlx.datasets.concerns.table import accepted_names
from mlx.datasets.dataset import Dataset
from mlx.datasets.formats import mulan_xml
from mlx.datasets.formats.cells.values import frame_cells, read_frame
from mlx.datasets.formats.registry import read_cells, read_table
from mlx.datasets.formats.storage import no_such_file, user_path
from mlx.datasets.formats.table import FRAME, Table
from mlx.datasets.options import FilePath, Names, Options, as_names
from mlx.errors import MlxError, option

if TYPE_CHECKING:
    import pandas as pd

Source: TypeAlias = "FilePath | pd.DataFrame"


def load(
    source: Source,
    *,
    test: "Source | None" = None,
    split: bool = False,
    name: str | None = None,
    **options: Any,
) -> Dataset:
    """Read a data file, a data frame, or a dataset of the catalogue.

    Parameters
    ----------
    source : str, path or DataFrame
        An ARFF, KEEL, CSV, TSV, Excel, Parquet, JSON, LIBSVM or MATLAB file, which may be packed
        with gzip, bzip2 or xz; a data frame; or a name from ``mlx datasets``.
    test : str, path or DataFrame, optional
        A second file, matched by column name and stacked after the first. Sets ``n_train``.
    split : bool
        Load the standard training part and then the test part, and refuse data that has none.
    name : str, optional
        By default the catalogue name, or the file's name without its suffixes.
    labels : str, path or list of str, optional
        The label columns: a MULAN XML file, ``"first:N"``, ``"last:N"`` or their names.
        In a MATLAB file this and ``gold`` may name a variable.
    target : str, optional
        The class column of single-label data.
    tags : str or list of str, optional
        The column that lists each row's labels, as in ``a;b;c``, or several such columns.
    drop : list of str
        Columns that are not features, such as IDs. Their text is kept in ``aside``.
    nominal : "all" or list of str, optional
        Columns whose numbers are categories.
    text : list of str
        Columns of free text. They are kept in ``aside``; a study learns TF-IDF from them.
    min_label_count : int, optional
        Leave out the labels or tags that fewer rows have. A test part is not counted.
    tag_separator, separator, decimal, encoding : str, optional
        What stands between tags, between cells and in numbers, and the text encoding.
        Each is found from the file where that is beyond doubt.
    sheet : str or int, optional
        The sheet of a workbook: its name, or its position from 1.
    header_row : int or list of int, optional
        The line or row, from 1, that holds the column names, or several; 0 if there is none.
    gold : str or list of str, optional
        Verified labels to score against, in the form of the given ones: a column of tags, a
        class column, or one column for each label column, in the same order.
    label_names : str, path or list of str, optional
        Names for labels that are given as numbers from 0, or a file with one name a line.
    hierarchy : str, path or bool, optional
        A file with the columns ``label`` and ``parent``; True for the nesting of MULAN's XML file;
        False to learn the labels of a Clus file without their hierarchy.
    blank_labels : {"off", "unknown", "unlabelled"}, optional
        What a blank, ``?`` or NaN among the labels means. Unknown cells are marked in
        ``Dataset.unknown``, and rows that are not labelled yet are left out.
    text_features : list of {"words", "chars"}, default=["words"]
        What is counted in ``text``. It may be empty if there is an ``embedding``.
    embedding : str or path, optional
        The name or folder of a sentence-transformers model for ``text``.
    embedding_prefix : str, optional
        What that model needs before each text, such as "query: " for e5.
    quoting : {"none", "standard"}, optional
        With "none", a quote in a delimited file is an ordinary character.
    unknown_mark : str or number, optional
        A value, such as -1, that stands for an unknown label.
    question : str or list of str, optional
        Which questions of an annotation tool's export hold the tags.
    item : str, optional
        A column such as an ID, in a file with one row for each item and tag. Its rows are joined.
    annotator : str, optional
        The column that says who gave each answer, or "columns" if ``target`` or ``tags`` lists a
        column for each annotator. The labels are then the vote.
    label_text : str or path, optional
        A file with the columns ``label`` and ``text``, which says what each label means.
    whole_tags : str or list of str, optional
        Tags to take as they are written, though they hold the separator or look like a blank.
    accept : str or list of str, optional
        The concerns to let through as they are, such as "copies". ``mlx.stats`` names them.

    Returns
    -------
    Dataset
        ``X`` of shape (rows, features), and ``Y`` of shape (rows, labels) or (rows,).

    Raises
    ------
    MlxError
        If the file is missing, broken or ambiguous. The message says where and what to do.

    Examples
    --------
    >>> from mlx.datasets import load
    >>> gardens = load("synthetic-gardens", drop=["site"])
    >>> gardens.X.shape, gardens.Y.shape
    ((600, 4), (600, 5))
    """
    dataset = open_source(source, Options.of(**options), test, split).dataset
    return dataset if name is None else replace(dataset, name=name)


def open_source(
    source: Source, options: Options, test: "Source | None" = None, split: bool = False
) -> Loaded:
    """As ``load``, but with what it takes to find the rows and labels in the file again."""
    subject = settled(read_subject(source, options, test, split))
    assert subject.loaded
    return with_label_texts(subject.loaded._replace(dataset=subject.data, options=subject.options))


def read_subject(
    source: Source, options: Options, test: "Source | None" = None, split: bool = False
) -> Subject:
    """A source as it is read, before any of its concerns is settled."""
    accepted_names(options.accept)
    entry = _catalogue_entry(source) if isinstance(source, str | os.PathLike) else None
    loaded = _read(source, entry, test, split, options)
    is_benchmark = entry is not None or catalog.are_benchmark_files(
        [part.path if part.format != FRAME else None for part in loaded.whole.files]
    )
    read = partial(_read, source, entry, test, split)
    return Subject(loaded.dataset, loaded.options, loaded, read, is_benchmark)


def _read(
    source: Source,
    entry: catalog.Entry | None,
    test: "Source | None",
    split: bool,
    options: Options,
) -> Loaded:
    if entry is None:
        table = _read_parts([part for part in (source, test) if part is not None], options)
        name = table.name
    elif test is not None:
        raise MlxError(f"{entry.name} is a catalogue name, so it takes no {option('test')} file.")
    elif entry.generate:
        from mlx.datasets.formats.arff.writer import table_of

        name, table = entry.name, table_of(entry.generate())
    else:
        paths = catalog.fetch(entry, split)
        options = _with_defaults(options, entry, paths.pop() if entry.xml else None)
        name, table = entry.name, _read_parts(paths, Options())
    if entry and table.parts and not split:
        table.n_train = None  # It may come in two files, and yet be asked for whole.
    if options.annotator is None:
        loaded = assemble_with_hierarchy(name, table, options)
    else:
        from mlx.datasets.annotators.read import assemble_answers  # It is slow to import.

        loaded = assemble_answers(name, table, options)
    if parts := loaded.table.parts:
        loaded = loaded.changed(n_train=len(parts[0]))
    if entry and entry.target and options.target == entry.target:
        loaded = loaded.changed(label_source="the catalogue")
    if split and loaded.dataset.n_train is None:
        raise catalog.no_split(name)
    return loaded


def _read_parts(sources: Sequence[Source], options: Options) -> Table:
    """One source, or a training part with a test part that is read by its types."""
    train = read_source(sources[0], options)
    if len(sources) == 1:
        return train
    options = replace(options, expected_columns=frozenset(train.positions))
    if isinstance(sources[1], str | os.PathLike):
        return join(train, read_cells(user_path(sources[1]), options), options)
    return join(train, frame_cells(sources[1], options), options)


def input_files(source: Source, options: Options, test: "Source | None" = None) -> list[Path]:
    """Every file that reading this source may open. None of them may be written over."""
    paths: list[Path] = []
    for part in (source, test):
        if not isinstance(part, str | os.PathLike):
            continue
        if entry := _catalogue_entry(part):
            paths += filter(None, map(catalog.local_path, entry.every_file))
        else:
            path = user_path(part)
            paths += [path, *(xml for xml, _ in mulan_xml.files_beside(path))]
    return [*paths, *options.files]


def _catalogue_entry(source: FilePath) -> catalog.Entry | None:
    path = user_path(source)
    entry = None if os.path.isfile(path) else catalog.lookup(os.fspath(source))  # noqa: PTH113
    if not (entry or os.path.exists(path) or path.suffix) and len(path.parts) == 1:  # noqa: PTH110
        raise no_such_file(path, tuple(catalog.entries()))
    return entry


def read_source(source: Source, options: Options) -> Table:
    """Every column of a file or a data frame."""
    if isinstance(source, str | os.PathLike):
        return read_table(user_path(source), options)
    return read_frame(source, options)


def _with_defaults(options: Options, entry: catalog.Entry, xml: Path | None) -> Options:
    """The user's options on top of those that the catalogue has for this dataset."""
    if not options.role_keys:
        options = replace(options, labels=xml, target=entry.target)
    return replace(
        options,
        drop=(*entry.drop, *as_names(options.drop)),
        nominal=entry.nominal if options.nominal is None else options.nominal,
    )


def load_features(frame: "pd.DataFrame", nominal: Names) -> Dataset:
    """A data frame whose columns are all features, as a dataset that has no labels yet."""
    options = Options(nominal=nominal)
    return without_labels(read_source(frame, options), options)
