"""What all of our estimators have in common."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from mlx import context
from mlx.parameters import Rule
from mlx.preprocessing.table import Table, TableReader


class TableEstimator(BaseEstimator):
    """Takes arrays, sparse matrices and data frames, with nominal columns and missing cells."""

    _rules: ClassVar[Mapping[str, Rule]] = {}
    nominal: Any

    def _check_parameters(self) -> None:
        """Raise MlxError for a bad parameter. Needs no data, so configs are checked with it."""
        for name, rule in self._rules.items():
            rule.check(name, getattr(self, name))

    def _fit_table(self, X: Any) -> Table:
        self._check_parameters()
        names = [str(name) for name in X.columns] if hasattr(X, "columns") else None
        self._reader = TableReader(X, self.nominal, names)
        table = self._reader.read(X)
        validate_data(self, table.values if names is None else X, skip_check_array=True)
        return table

    def _read_table(self, X: Any) -> Table:
        check_is_fitted(self)
        if hasattr(X, "columns"):
            validate_data(self, X, reset=False, skip_check_array=True)
            return self._reader.read(X)
        table = self._reader.read(X)
        validate_data(self, table.values, reset=False, skip_check_array=True)
        return table

    def _nominal_names(self) -> list[str]:
        """The nominal columns, as a message should call them."""
        mask = self._reader.nominal
        names: Any = getattr(self, "feature_names_in_", context.current().feature_names)
        if names is None or len(names) != len(mask):
            return [f"column {position}" for position in np.flatnonzero(mask)]
        return [str(names[position]) for position in np.flatnonzero(mask)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        return tags
