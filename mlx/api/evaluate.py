"""``mlx.evaluate``."""

from typing import TYPE_CHECKING, Any, NamedTuple

from mlx.api.predict import ModelSource, open_model
from mlx.datasets.load import Source
from mlx.datasets.new_rows import load_labelled
from mlx.datasets.options import Names, as_names
from mlx.datasets.schema.ranges import FarNumbers
from mlx.errors import MlxError, note, option, warn
from mlx.metrics.intervals import each_label, overall
from mlx.model.evaluation import TRAINING_ROWS, against_truth, without_training_rows
from mlx.model.unknown_words import UnknownWords

if TYPE_CHECKING:
    import pandas as pd


class Measures(NamedTuple):
    """The table of ``evaluate`` as records, and what it was measured on."""

    records: list[dict[str, Any]]
    n_rows: int
    multilabel: bool


def evaluate(
    model: ModelSource,
    labelled: Source,
    *,
    by: str | None = None,
    accept: Names = (),
    trust_code: bool = False,
    **options: Any,
) -> "pd.DataFrame":
    """Measure a model on labelled rows, with 95% intervals, as ``mlx evaluate`` does.

    Rows that the model has learned from are left out, and a label that it lacks counts as missed.

    Parameters
    ----------
    model : Model, str or path
        A fitted model, or its file.
    labelled : DataFrame, str or path
        Rows with their labels. They are read as the training data was.
    by : {"label"}, optional
        Give a row for each label, in place of one row of every metric.
    accept : str or list of str, optional
        "training-rows" counts the rows that the model has learned from too.
    trust_code : bool, default=False
        As for :func:`mlx.model.load`.
    **options
        Keywords of :func:`mlx.datasets.load` that say where the labels are or how the file is
        written, if that differs from the training data.

    Returns
    -------
    DataFrame
        The columns of ``mlx evaluate --format csv``.
    """
    import pandas as pd

    measures = measure(model, labelled, by=by, accept=accept, trust_code=trust_code, **options)
    return pd.DataFrame(measures.records)


def measure(
    model: ModelSource,
    labelled: Source,
    *,
    by: str | None = None,
    accept: Names = (),
    trust_code: bool = False,
    **options: Any,
) -> Measures:
    """The work of ``evaluate``."""
    if by not in (None, "label"):
        raise MlxError(f"{option('by')} can only be label, not {by!r}.")
    for name in set(as_names(accept)) - {TRAINING_ROWS}:
        raise MlxError(f"Here {option('accept')} can only be {TRAINING_ROWS}, not {name!r}.")
    model = open_model(model, trust_code)
    data = load_labelled(labelled, model.schema, **options)
    for message in data.notices:
        note(message)
    if not accept:
        data = without_training_rows(model, data)
    for check in (UnknownWords(model), FarNumbers(model.schema)):
        check.add(data)
        for message in check.warnings():
            warn(message)
    answers = against_truth(data, *model.predict_and_score(data))
    if by:
        records = each_label(answers, data.label_names)
    else:
        records = [{"dataset": data.name, "rows": len(data)} | overall(answers)]
    return Measures(records, len(data), data.multilabel)
