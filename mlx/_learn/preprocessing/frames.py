"""The one reader of data frames, for the estimators and for datasets."""

from functools import cached_property
from typing import Any

import numpy as np

from mlx._learn.base.arrays import Array
from mlx.errors import MlxError


class FrameColumn:
    """A pandas column, taken whole: no cell becomes a Python object unless it has to."""

    def __init__(self, frame: Any, position: int, dtype: Any, array: Array | None) -> None:
        self._frame, self._position, self.name = frame, position, frame.columns[position]
        self.is_categorical = not isinstance(dtype, np.dtype) and dtype.name == "category"
        self.is_boolean = dtype.kind == "b"
        self.is_date = dtype.kind == "M"
        self._is_duration = dtype.kind == "m"
        self.is_numeric = dtype.kind in "iufm"
        # The cells in their own type, if that is one of NumPy's types of numbers.
        self.array = array
        if array is None and dtype.kind in "iuf" and isinstance(dtype, np.dtype):
            self.array = self._series.to_numpy()

    @cached_property
    def _series(self) -> Any:
        return self._frame.iloc[:, self._position]

    def numbers(self) -> Array:
        """Floats, NaN where missing. Durations and dates are seconds, and words a ValueError."""
        import pandas as pd

        if self.array is not None:
            return self.array.astype(float, copy=False)
        if self._series.dtype.kind == "c":
            raise MlxError("Complex data not supported.")
        series = self._series
        if self.is_date:
            instants = pd.to_datetime(series, utc=True, cache=False)
            series = (instants - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
        elif self._is_duration:
            series = series.dt.total_seconds()
        return np.where(series.isna(), np.nan, series.to_numpy(dtype=float, na_value=np.nan))

    @cached_property
    def coded(self) -> tuple[list[Any], Array]:
        """Values, and each row's place among them, or -1 if it is missing."""
        from pandas.api.types import infer_dtype

        series = self._series
        if self.is_categorical:
            return series.cat.categories.tolist(), series.array.codes
        if self.is_boolean or infer_dtype(series) == "string":
            codes, values = series.factorize()
            return values.tolist(), codes
        # Lists cannot be hashed, and 1 would pass for True, so other cells are not merged.
        present = ~series.isna().to_numpy()
        return series[present].tolist(), np.where(present, present.cumsum() - 1, -1)


def frame_columns(frame: Any) -> list[FrameColumn]:
    """The columns of a pandas data frame. Its index is not used."""
    dtypes = frame.dtypes.tolist()
    # Floats are taken all at once: a series for each column costs more than labelling them does.
    floats = [place for place, dtype in enumerate(dtypes) if dtype == np.dtype(float)]
    arrays = {}
    if floats:
        block = frame if len(floats) == len(dtypes) else frame.iloc[:, floats]
        arrays = dict(zip(floats, block.to_numpy().T, strict=True))
    return [FrameColumn(frame, n, dtype, arrays.get(n)) for n, dtype in enumerate(dtypes)]
