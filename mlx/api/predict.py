"""``mlx.predict``."""

from collections.abc import Iterator
from os import PathLike
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from mlx.base.arrays import Array
from mlx.datasets.new_rows import load_unlabelled
from mlx.datasets.options import FilePath, Names, as_names
from mlx.errors import MlxError, note
from mlx.model import Model, load
from mlx.model.prediction_table import answer_columns, headings_of_inputs

if TYPE_CHECKING:
    import pandas as pd

ModelSource: TypeAlias = Model | FilePath


def open_model(model: ModelSource, trust_code: bool) -> Model:
    """A model as it is, or the one in a file."""
    if isinstance(model, Model):
        return model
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
    """Label new rows, as ``mlx predict`` does."""
    import pandas as pd

    batches = predict_in_batches(open_model(model, trust_code), new_rows, keep, explain, **form)
    return pd.concat(map(pd.DataFrame, batches), ignore_index=True)


def predict_in_batches(
    model: Model, new_rows: Any, keep: Names, explain: bool, **form: Any
) -> Iterator[dict[str, Array]]:
    """The columns of ``predict``, for some thousands of rows at a time."""
    keep = as_names(keep)
    rows = load_unlabelled(new_rows, model.schema, keep, **form)
    for message in rows.notices:
        note(message)
    answers = answer_columns(model, rows, explain)
    inputs = [name for name in rows.aside if name in keep or name not in rows.text]
    headings = headings_of_inputs(inputs, list(answers))
    copied = {heading: rows.aside[name] for name, heading in headings.items()}
    yield {"row": np.arange(len(rows)) + 1} | copied | answers
