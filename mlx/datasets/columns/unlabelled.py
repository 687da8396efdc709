"""New rows, put into the columns and categories of the data that a model was fitted on."""

import re
import unicodedata
from collections.abc import Iterator

import numpy as np

from mlx.base.arrays import Array, Matrix, count_missing, dense, is_sparse
from mlx.base.many_labels import fits_dense
from mlx.datasets.columns.headerless import how_to_name
from mlx.datasets.columns.label_columns import TRUTH
from mlx.datasets.dataset import Dataset, Feature
from mlx.datasets.formats import libsvm
from mlx.datasets.formats.cells.types import is_number, iso_dates
from mlx.datasets.formats.matrices import canonical, check_dense_size
from mlx.datasets.formats.table import Table, check_magnitude
from mlx.datasets.formats.words import GAP_MARKS, GAP_WORDS, plain_number, quoted, recode
from mlx.errors import MlxError, listing, suggestion

_EXAMPLES = 3
# A feature is newly blank if its share of blanks rose by this much, and hardly by chance.
_MORE_BLANK, _BY_CHANCE = 0.25, 0.01
# The years 1973 to 2603, and as far before 1970.
_USUAL_SECONDS = (1e8, 2e10)
_DAY = 86_400
# Dates in ten digits: yyyymmddhh, or yymmddhhmm from 2019. As seconds, they would be after 2030.
_MONTH_DAY_HOUR = r"(0[1-9]|1[0-2])([0-2]\d|3[01])([01]\d|2[0-3])"
_COMPACT_DATE = re.compile(rf"(19|20)\d\d{_MONTH_DAY_HOUR}|(19|[2-9]\d){_MONTH_DAY_HOUR}[0-5]\d")
_GAPS = GAP_WORDS | GAP_MARKS | {""}


def check_has_features(table: Table, like: Dataset) -> None:
    """Refuse new rows that lack a column that was learned from."""
    needed = (*like.feature_names, *like.text)
    if absent := [name for name in needed if table.position(name) is None]:
        advice = "Rename or add the column; its cells may be blank or ?."
        raise MlxError(
            f"{table.path} lacks {listing(map(quoted, absent))}, which the training data has among "
            f"its features.{suggestion(absent[0], table.positions.keys() - needed)} "
            + (how_to_name(like) if like.reading.get("columns") else advice)
        )


def with_omitted_features(table: Table, like: Dataset) -> Table:
    """A LIBSVM file does not mention a feature that is zero in all its rows."""
    if table.format != "LIBSVM" or like.reading.get("format") != "LIBSVM":
        return table
    known = {*like.feature_names, "labels"}
    stored = np.unique(table.values.indices).tolist()
    if extra := [name for n in stored if (name := table.columns[n].name) not in known]:
        table.notices.append(
            f"{table.path}: {like.name} lacks {listing(extra)}, so they are not used."
        )
    return libsvm.with_features(table, list(like.feature_names))


def conform(table: Table, like: Dataset) -> Dataset:
    """The table's rows under the features of ``like``, with ``Y`` all zero."""
    used = [table.find(name, like.name) for name in like.feature_names]
    features, unseen = list(like.features), list[str]()
    units = like.reading.get("units", {})

    def changes() -> Iterator[tuple[int, Array]]:
        for place, (index, feature) in enumerate(zip(used, like.features, strict=True)):
            column, unit = table.columns[index], units.get(feature.name, "")
            if feature.categories is None and unit == "date":
                yield place, _seconds(table, index)
            elif feature.categories is None:
                if column.categories is not None or column.doubt:
                    yield place, _numbers(table, index, like)
                elif like.reading:
                    _check_unit(table, index, unit)
            elif column.categories != feature.categories:
                categories, codes = _categories(table, index, feature.categories)
                features[place] = Feature(feature.name, categories)
                if len(categories) > len(feature.categories):
                    unseen.append(_unseen(feature, categories, codes))
                yield place, codes

    X = table.select(used, changes())
    check_magnitude(table, X, used)
    if not is_sparse(like.X):
        check_dense_size(table.path, *X.shape)
    labels = like.label_columns or like.label_names
    taken = {*used, *map(table.position, (*labels, *like.reading.get("gold", ())))}
    if table.format == "MATLAB":
        taken.add(table.position("class"))
    aside = {c.name: table.text(i) for i, c in enumerate(table.columns) if i not in taken}
    for name in like.text:
        if name not in aside:  # Its accents are encoded in another way here.
            aside[name] = aside.pop(table.columns[table.find(name, like.name)].name)
    notices = list(table.notices)
    if unseen:
        notices.append(
            f"{table.path} has categories that the training data lacks: {'; '.join(unseen)}."
        )
    if blanks := _newly_blank(X, like):
        notices.append(
            f"{table.path} is mostly blank where the training data was not: {listing(blanks, 20)}. "
            "The labels of those rows are less sure. Check that the cells were exported."
        )
    if like.text and (blank := np.all([aside[name] == "" for name in like.text], axis=0)).any():
        notices.append(
            f"{table.path} has no text in {blank.sum():,} of its rows, first at "
            f"{table.line_name(blank.argmax())}. Any labels for those are guesses."
        )
    return Dataset(
        table.name,
        canonical(X) if is_sparse(like.X) else dense(X),
        _no_labels(len(table), like),
        tuple(features),
        like.label_names,
        aside=aside,
        text=like.text,
        notices=tuple(notices),
        label_columns=like.label_columns,
        text_features=like.text_features,
        embedding=like.embedding,
        embedding_prefix=like.embedding_prefix,
        parents=like.parents,
        reading=like.reading,
    )


def _unseen(trained: Feature, categories: tuple[str, ...], codes: Array) -> str:
    """Describe a column's new categories. If most rows have one, a spelling has changed."""
    known = trained.categories or ()
    count = int((codes >= len(known)).sum())
    examples = listing(map(quoted, categories[len(known) :]), _EXAMPLES)
    words = f"{trained.name} in {count:,} of {len(codes):,} rows ({examples})"
    if 2 * count <= len(codes):
        return words
    return f"{words}, so check its spelling against {listing(map(quoted, known), _EXAMPLES)}"


def _newly_blank(X: Matrix, like: Dataset) -> list[str]:
    """Describe each feature that most new rows lack, where training rows seldom did."""
    n_rows, counts, columns = X.shape[0], count_missing(X), []
    for place in np.flatnonzero(2 * counts > n_rows):
        name, count = like.features[place].name, counts[place]
        usual = like.reading.get("blank", {}).get(name, 0)
        if count / n_rows > usual + _MORE_BLANK and usual**count < _BY_CHANCE:
            columns.append(f"{name} in {count:,} of {n_rows:,} rows")
    return columns


def _unlike_training(table: Table, index: int, is_unlike: Array, trained_form: str) -> MlxError:
    row = int(is_unlike.argmax())
    return MlxError(
        f"{table.where(row)}: the column {table.quoted_name(index)} has "
        f"{quoted(table.text(index)[row])}, but had {trained_form} in training. Write it alike, in "
        f"{is_unlike.sum():,} of {len(table):,} rows."
    )


def _are_seconds(numbers: Array) -> bool:
    """Whether they can only be seconds since 1970, which is how ``Dataset.frame`` holds dates.

    Days and dates such as 20240131 would all fall in the early 1970s, and milliseconds far ahead.
    """
    sizes, (earliest, latest) = np.abs(numbers[~np.isnan(numbers)]), _USUAL_SECONDS
    is_early = (sizes < earliest) & (sizes % _DAY > 0)
    are_compact = all(_COMPACT_DATE.fullmatch(f"{size:.0f}") for size in sizes)
    mostly_early = 2 * is_early.sum() > np.count_nonzero(sizes)
    return not (are_compact or mostly_early or (sizes > latest).any())


def _seconds(table: Table, index: int) -> Array:
    """The values of a column that had dates in training."""
    column = table.columns[index]
    has_true_numbers = column.kind == "numeric" and not column.unit and table.format != "CSV"
    if column.kind == "date" or (has_true_numbers and _are_seconds(table.vector(index))):
        return table.vector(index)
    cells = table.text(index).tolist()
    seconds_of = {cell: np.nan for cell in set(cells) if cell.lower() in _GAPS}
    for cell in set(cells):
        seconds_of |= iso_dates([cell]) or {}
    is_no_date = np.array([cell not in seconds_of for cell in cells])
    if is_no_date.any():
        raise _unlike_training(table, index, is_no_date, "dates such as 2024-01-31")
    return np.array([seconds_of[cell] for cell in cells])


def _check_unit(table: Table, index: int, trained_unit: str) -> None:
    """Refuse numbers that are on another scale than in training, such as 35 for 35%."""
    unit = table.columns[index].measure
    # A currency sign that only one of the files writes changes no number.
    only_lacks_currency = "" in (unit, trained_unit) and (unit or trained_unit) not in ("%", "date")
    if unit == trained_unit or only_lacks_currency:
        return
    # Formats that have true numbers hold 35% as 0.35. Zero is zero in any unit.
    largest_allowed = 1 if not unit and table.format != "CSV" else 0
    is_unlike = np.abs(table.vector(index)) > largest_allowed
    if is_unlike.any():
        trained_form = f"amounts in {trained_unit}" if trained_unit else "plain numbers"
        raise _unlike_training(table, index, is_unlike, trained_form)


def _numbers(table: Table, index: int, like: Dataset) -> Array:
    """The values of a column that must be numeric, though its own file does not say so."""
    column = table.columns[index]
    if column.categories is None:
        raise MlxError(column.doubt or "")
    cells = table.text(index).tolist()
    values = np.full(len(table), np.nan)
    known = [row for row, cell in enumerate(cells) if cell.lower() not in _GAPS]
    # Words come first, so that the message names one of them and not a number such as 1,5.
    for row in sorted(known, key=lambda row: is_number(cells[row])):
        try:
            values[row] = float(cells[row])
        except ValueError:
            values[row] = np.inf
        if np.isinf(values[row]):
            raise MlxError(
                f"{table.where(row)}: {quoted(cells[row])} is not a number, but the column "
                f"{quoted(column.name)} is numeric in {like.name}. Correct it or leave it blank."
            )
    return values


def _categories(table: Table, index: int, known: tuple[str, ...]) -> tuple[tuple[str, ...], Array]:
    """The ``known`` categories followed by any new ones, and each row's code among them."""

    def loosely(name: str) -> str:
        # Saving a file again turns 3 into 3.0 and true into TRUE, and may part é in two.
        is_truth = name.lower() in TRUTH and len(name) > 1
        return name.lower() if is_truth else plain_number(unicodedata.normalize("NFC", name))

    names, codes = table.words(index)
    exact, near = set(known), {loosely(name): name for name in known}
    names = tuple(name if name in exact else near.get(loosely(name), name) for name in names)
    counts = np.bincount(codes[~np.isnan(codes)].astype(int))
    occurring = {names[code] for code in np.flatnonzero(counts)}
    categories = (*known, *sorted(occurring - exact))
    return categories, recode(codes, names, categories)


def _no_labels(n_rows: int, like: Dataset) -> Matrix:
    shape = (n_rows, *like.Y.shape[1:])
    if like.multilabel and (is_sparse(like.Y) or not fits_dense(*shape)):
        from scipy import sparse

        return sparse.csr_array(shape, dtype=like.Y.dtype)
    return np.zeros(shape, like.Y.dtype)
