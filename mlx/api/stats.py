"""``mlx.stats``: what a dataset holds, and what in it could spoil a result."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from mlx._runtime.files import check_outputs, csv_text, write_file
from mlx.datasets import Dataset, describe
from mlx.datasets.columns.label_texts import with_label_texts
from mlx.datasets.concerns.settling import Issue, Outcome, examine
from mlx.datasets.concerns.table import Depth
from mlx.datasets.load import Source, input_files, read_subject
from mlx.datasets.options import FilePath, Options
from mlx.errors import MlxError, listing, note, option, warn

if TYPE_CHECKING:
    import pandas as pd

Record: TypeAlias = dict[str, Any]
VIEWS = ("label", "feature", "annotator", "concern")
_ISSUE_COLUMNS = ("dataset", "concern", "rows", "column", "outcome", "detail")


@dataclass(frozen=True)
class Description:
    """One dataset, its issues, and its rows of the table."""

    data: Dataset
    issues: list[Issue]
    records: list[Record]

    def announce(self) -> None:
        """Raise its notes, and a warning for each concern that remains."""
        for notice in self.data.notices:
            note(notice)
        for issue in self.issues:
            tell = note if issue.outcome is Outcome.MENDED else warn
            tell(issue.message(self.data.name))


def stats(
    source: "Source | Sequence[Source]",
    *,
    by: str | None = None,
    test: "Source | None" = None,
    split: bool = False,
    issues: FilePath | None = None,
    force: bool = False,
    **options: Any,
) -> "pd.DataFrame":
    """Describe a dataset, or several, as the other functions would read it.

    No concern is refused here. Each is named in an ``MlxWarning``.

    Parameters
    ----------
    source : str, path, DataFrame, or a list of them
        As ``mlx.datasets.load`` takes it.
    by : {"label", "feature", "annotator", "concern"}, optional
        A row for each of these, in place of one for each dataset.
    test : str, path or DataFrame, optional
        The test rows that go with ``source``.
    split : bool
        Read a set of the catalogue as its standard split.
    issues : str or path, optional
        A CSV file to write, with the rows and columns of each concern.
    force : bool
        Replace that file if it exists.
    **options
        The data options of ``mlx.datasets.load``.

    Returns
    -------
    DataFrame
        With the columns of ``mlx stats --format csv``.

    Examples
    --------
    >>> import mlx
    >>> mlx.stats("synthetic-gardens", drop="site")[["instances", "features", "labels"]]
       instances  features  labels
    0        600         4       5
    """
    import pandas as pd

    sources = source if isinstance(source, list | tuple) else [source]
    descriptions = describe_sources(sources, Options.of(**options), by, test, split, issues, force)
    for description in descriptions:
        description.announce()
    records = [record for description in descriptions for record in description.records]
    return pd.DataFrame(records, columns=_ISSUE_COLUMNS if by == "concern" else None)


def describe_sources(
    sources: Sequence[Source],
    options: Options,
    by: str | None,
    test: "Source | None",
    split: bool,
    issues_file: FilePath | None,
    force: bool,
) -> list[Description]:
    """As ``stats``, without its warnings and without pandas, which is slow to import."""
    if by is not None and by not in VIEWS:
        raise MlxError(f"{option('by')} is {by!r}, but must be one of {listing(VIEWS)}.")
    if test is not None and len(sources) > 1:
        raise MlxError(f"{option('test')} goes with one dataset, its training file.")
    output = None if issues_file is None else Path(issues_file)
    if output:
        if output.suffix.lower() != ".csv":
            raise MlxError(f"{option('issues')} writes a CSV file, so end its name in .csv.")
        inputs = [path for source in sources for path in input_files(source, options, test)]
        check_outputs([output], inputs, force)
    depth = Depth.SEARCH if output or by == "concern" else Depth.DESCRIBE
    descriptions = []
    for source in sources:
        subject, issues = examine(read_subject(source, options, test, split), depth)
        assert subject.loaded
        data = with_label_texts(subject.loaded._replace(dataset=subject.data)).dataset
        descriptions.append(Description(data, issues, _records(data, issues, by)))
    if output:
        lines = [line for one in descriptions for line in _issue_records(one.data, one.issues)]
        write_file(output, csv_text(lines) if lines else ",".join(_ISSUE_COLUMNS) + "\n")
    return descriptions


def _records(data: Dataset, issues: list[Issue], by: str | None) -> list[Record]:
    if by is None:
        return [describe.describe(data) | describe.agreement(data)]
    if by == "label":
        return describe.by_label(data)
    if by == "annotator":
        from mlx.cleaning.annotators import annotator_records

        return [
            record | {"agreement": record["agreement"] if record["shared"] else None}
            for record in annotator_records(data)
        ]
    if by == "concern":
        return _issue_records(data, issues)
    from mlx._learn.preprocessing.matrix import FeatureMatrix
    from mlx._learn.preprocessing.smoothing import mse_bandwidth

    table = FeatureMatrix(data.X, data.nominal)
    bandwidths = mse_bandwidth(table).tolist() if table.nominal.any() else []
    return describe.by_feature(data, bandwidths)


def _issue_records(data: Dataset, issues: list[Issue]) -> list[Record]:
    """One for each set of rows and each column of an issue. Rows count from 1."""
    records = []
    for concern, finding, outcome in issues:
        row_lists = [" ".join(map(str, (rows + 1).tolist())) for rows in finding.row_sets]
        for rows in row_lists or [""]:
            for column in finding.columns or [""]:
                values = (data.name, concern, rows, column, outcome.value, finding.seen)
                records.append(dict(zip(_ISSUE_COLUMNS, values, strict=True)))
    return records
