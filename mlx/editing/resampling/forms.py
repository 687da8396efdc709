"""Made-up rows in the form that the given ones came in."""

from typing import Any

import numpy as np
from scipy import sparse

from mlx._learn.base.arrays import Matrix, is_sparse
from mlx._learn.preprocessing.matrix import FeatureReader


def appended(rows: Any, more: Any) -> Any:
    """``rows``, then ``more``. A data frame is numbered afresh, since new rows have no index."""
    if is_sparse(rows):
        return type(rows.tocsr())(sparse.vstack([rows, sparse.csr_array(more)]))
    if hasattr(rows, "iloc"):
        import pandas as pd

        if rows.ndim == 1:
            more = pd.Series(more, name=rows.name, dtype=rows.dtype)
        elif not hasattr(more, "iloc"):
            more = pd.DataFrame(more, columns=rows.columns).astype(rows.dtypes)
        return pd.concat([rows, more], ignore_index=True)
    if isinstance(rows, list | tuple):
        return [*rows, *more.tolist()]
    return np.concatenate([rows, more])


def decoded(values: Matrix, reader: FeatureReader, like: Any) -> Any:
    """Rows of numbers and category codes, with the words and dates of the rows ``like``."""
    if not (reader.words or hasattr(like, "iloc")):
        return values
    import pandas as pd

    columns = {position: pd.Series(cells) for position, cells in enumerate(values.T)}
    for position, words in reader.words.items():
        columns[position] = columns[position].map(pd.Series(words, dtype=object))
    if not hasattr(like, "iloc"):
        return pd.DataFrame(columns).to_numpy(dtype=object)
    for position, dtype in enumerate(like.dtypes):
        if reader.nominal[position]:
            columns[position] = columns[position].astype(dtype)
        elif dtype.kind == "M":
            instants = pd.to_datetime(columns[position], unit="s", utc=True)
            columns[position] = instants.dt.tz_convert(getattr(dtype, "tz", None))
    return pd.DataFrame(columns).set_axis(like.columns, axis=1)
