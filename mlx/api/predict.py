"""``mlx.predict``."""

from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from mlx._runtime import limits
from mlx._runtime.file_kinds import is_config
from mlx._runtime.progress import reporting_to
from mlx.datasets.load import Source
from mlx.datasets.new_rows import NewRows
from mlx.datasets.options import FilePath, Names, as_names
from mlx.datasets.schema.ranges import FarNumbers
from mlx.errors import MlxError, note, options_as, warn
from mlx.model import Model, load
from mlx.model.prediction_table import Columns, answer_columns, headings_of_inputs
from mlx.model.rows import as_source, conformed
from mlx.model.unknown_words import UnknownWords

if TYPE_CHECKING:
    import pandas as pd

    from mlx.study.runner import Progress

ModelSource: TypeAlias = Model | FilePath

_BATCH_ROWS, _BATCH_SCORES = 5000, 1_000_000


def open_model(model: ModelSource, trust_code: bool) -> Model:
    """A model as it is, or the one in a file."""
    if isinstance(model, Model):
        return model
    if isinstance(model, str | PathLike) and is_config(Path(model)):
        raise MlxError(f"{model} is a config. Fit its winner first, with mlx.fit or `mlx fit`.")
    if isinstance(model, str | PathLike):
        return load(model, trust_code=trust_code)
    raise MlxError(
        f"The first argument must be a Model or the path of one, not a {type(model).__name__}."
    )


def predict(
    model: ModelSource,
    new_rows: Any,
    *,
    keep: Names = (),
    explain: bool = False,
    trust_code: bool = False,
    **form: Any,
) -> "pd.DataFrame":
    """Label new rows, as ``mlx predict`` does.

    Parameters
    ----------
    model : Model, str or path
        A fitted model, or its file.
    new_rows : DataFrame, str, path, dict or list
        Rows with the features and the text of the training data, which are matched by name. A
        record, a list of records, or for a model of one text column a list of texts will do.
    keep : str or list of str, optional
        Features, text or labels to copy to the result. Any other column is always copied.
    explain : bool, default=False
        Add the column ``why``, with the words or features behind each label.
    trust_code : bool, default=False
        As for :func:`mlx.model.load`.
    **form
        Keywords of :func:`mlx.datasets.load` about a file's form, such as ``separator``, if it
        differs from the training file's.

    Returns
    -------
    DataFrame
        The columns of ``mlx predict``. It has the index of a data frame that was given, and the
        copied columns keep their types.
    """
    import pandas as pd

    model = open_model(model, trust_code)
    if isinstance(new_rows, Iterator):
        new_rows = list(new_rows)
    source = as_source(new_rows, model.schema)
    if source is None:
        source = conformed(new_rows, model.schema).frame()
    batches = predict_in_batches(model, source, keep, explain, **form)
    table = pd.concat(map(pd.DataFrame, batches), ignore_index=True)
    if not model.schema.multilabel and model.classes_.dtype.kind in "biuf":
        class_of = dict(zip(model.label_names_, model.classes_, strict=True))
        table["predicted"] = table["predicted"].map(class_of)
    return _with_own_cells(table, source) if isinstance(source, pd.DataFrame) else table


def winner_for(
    config: Path,
    source: Source,
    keep: Names,
    form: Mapping[str, Any],
    choice: Mapping[str, str | None],
    out: Path,
    workers: int | None,
    progress: "Progress",
) -> Model:
    """The winner of a study, which runs only once the new rows are seen to fit its data."""
    from mlx.study.plan import open_study
    from mlx.study.winner import contenders, fit_winner

    with options_as("key"):
        study = open_study(config)
        study.load()
    combinations = contenders(study, **choice)
    data = study.tasks[combinations[0][0].fold.dataset].data
    next(NewRows(source, data, as_names(keep), **form).batches(_BATCH_ROWS))
    return fit_winner(study, combinations, out, workers, progress)


def _with_own_cells(table: "pd.DataFrame", source: "pd.DataFrame") -> "pd.DataFrame":
    """The copied columns were read as text, and get their own values back."""
    table.index = source.index
    own = {str(name).strip(): cells for name, cells in source.items()}
    for heading in table.columns[1 : table.columns.get_loc("predicted")]:
        name = heading
        while name not in own and name.startswith("input_"):
            name = name.removeprefix("input_")
        if name in own:
            table[heading] = own[name].array
    return table


def predict_in_batches(
    model: Model, source: Source, keep: Names = (), explain: bool = False, **form: Any
) -> Iterator[Columns]:
    """The columns of ``predict``, for some thousands of rows at a time."""
    keep, n_done = as_names(keep), 0
    new_rows = NewRows(source, model.schema, keep, **form)
    unknown_words, far_numbers = UnknownWords(model), FarNumbers(model.schema)
    n_scores = min(len(model.label_names_), limits.FEW_LABELS)
    for rows in new_rows.batches(min(_BATCH_ROWS, _BATCH_SCORES // n_scores)):
        unknown_words.add(rows)
        far_numbers.add(rows)
        # The bar follows the whole file, and not the stages of each batch.
        with reporting_to(None) if n_done else nullcontext():
            answers = answer_columns(model, rows, explain)
        inputs = [name for name in rows.aside if name in keep or name not in rows.text]
        headings = headings_of_inputs(inputs, list(answers))
        copied = {heading: rows.aside[name] for name, heading in headings.items()}
        yield {"row": np.arange(len(rows)) + n_done + 1} | copied | answers
        n_done += len(rows)
    for message in new_rows.notices:
        note(message)
    for message in (*unknown_words.warnings(), *far_numbers.warnings()):
        warn(message)
