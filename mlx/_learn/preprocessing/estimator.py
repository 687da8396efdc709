"""The base of the estimators that read raw features."""

from itertools import compress
from typing import Any

from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from mlx._learn.base.estimator import Estimator, our_estimators
from mlx._learn.preprocessing.free_text import refuse_free_text
from mlx._learn.preprocessing.matrix import FeatureMatrix, FeatureReader
from mlx._runtime.setting import Setting

_feature_names = Setting[tuple[str, ...] | None](None)
# Gives messages the names of a bare array's columns.
naming_features = _feature_names.set_to


class FeatureEstimator(Estimator):
    """Takes arrays, sparse matrices and data frames, with nominal columns and missing cells."""

    nominal: Any

    def _fit_table(self, X: Any) -> FeatureMatrix:
        self.check_parameters()
        names = [str(name) for name in X.columns] if hasattr(X, "columns") else None
        nominal = self._declared_nominal()
        self._reader = FeatureReader(X, nominal, names)
        refuse_free_text(X, self._reader.words, nominal)
        table = self._reader.read(X)
        validate_data(self, table.values if names is None else X, skip_check_array=True)
        return table

    def _declared_nominal(self) -> Any:
        """``nominal``. A wrapper that leaves it at "auto" follows the estimator that it wraps."""
        given = (getattr(estimator, "nominal", "auto") for estimator in our_estimators(self))
        return next((v for v in given if not (isinstance(v, str) and v == "auto")), "auto")

    def _read_table(self, X: Any) -> FeatureMatrix:
        check_is_fitted(self)
        if hasattr(X, "columns"):
            validate_data(self, X, reset=False, skip_check_array=True)
            return self._reader.read(X)
        table = self._reader.read(X)
        validate_data(self, table.values, reset=False, skip_check_array=True)
        return table

    def _column_names(self) -> list[str]:
        """The columns, as a message should call them."""
        n_columns = len(self._reader.nominal)
        names: Any = getattr(self, "feature_names_in_", _feature_names.get())
        if names is None or len(names) != n_columns:
            return [f"column {position}" for position in range(n_columns)]
        return list(map(str, names))

    def nominal_names(self) -> list[str]:
        return list(compress(self._column_names(), self._reader.nominal))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        return tags
