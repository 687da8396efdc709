"""scikit-learn's logistic regression, under the parameters of whichever version is installed."""

import inspect
import math
from collections.abc import Mapping
from typing import Any, Self

from sklearn.linear_model import LogisticRegression

from mlx._learn.base.arrays import Array, Matrix, is_sparse

# From version 1.10 on, alpha = 1 / C takes the place of C.
_HAS_ALPHA = "alpha" in inspect.signature(LogisticRegression).parameters
_PENALTY, _OTHER_PENALTY = ("alpha", "C") if _HAS_ALPHA else ("C", "alpha")
# Naming these raises a warning in later versions, where leaving them out means the same.
_FORMER_DEFAULTS = (
    ("penalty", "l2"),
    ("l1_ratio", None),
    ("dual", False),
    ("intercept_scaling", 1),
    ("n_jobs", None),
)


def as_installed(params: Mapping[str, Any]) -> dict[str, Any]:
    """A regression's parameters, with its penalty as this version of scikit-learn takes it."""
    installed = {
        name: value for name, value in params.items() if (name, value) not in _FORMER_DEFAULTS
    }
    if _OTHER_PENALTY in installed:
        inverse = installed.pop(_OTHER_PENALTY)
        installed[_PENALTY] = 1 / inverse if inverse else math.inf
    return installed


def regression_params(C: float, max_iter: int) -> dict[str, Any]:
    """Those of our ``Logistic``. The solver is named, since the default differs by version."""
    return as_installed({"C": C, "max_iter": max_iter, "solver": "lbfgs"})


class CentredRegression(LogisticRegression):
    """The same model, solved on centred features, where L-BFGS needs a fraction of the steps.

    The intercept is not penalised, so the optimum is the same. Sparse features stay as they are.
    """

    def fit(self, X: Matrix, y: Array, sample_weight: Any = None) -> Self:
        if is_sparse(X):
            return super().fit(X, y, sample_weight)
        mean = X.mean(axis=0)
        super().fit(X - mean, y, sample_weight)
        self.intercept_ -= self.coef_ @ mean
        return self
