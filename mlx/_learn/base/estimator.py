"""What all of our estimators have in common, and what they declare to whatever runs them."""

from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

from sklearn.base import BaseEstimator, clone

from mlx._learn.base.arrays import Array
from mlx._learn.base.parameters import Rule


class Estimator(BaseEstimator):
    """A scikit-learn estimator with ``rules`` for its parameters."""

    rules: ClassVar[Mapping[str, Rule]] = {}
    # Raise this with any change to the method's results: its stored jobs are then done again.
    revision: ClassVar[int] = 0
    # Settings that differ only in these share cached work, so tuning tries them in a row.
    solver_parameters: ClassVar[tuple[str, ...]] = ()

    def check_parameters(self) -> None:
        """Raise MlxError for a bad parameter. Needs no data, so configs are checked with it."""
        for name, rule in self.rules.items():
            rule.check(name, getattr(self, name))

    def check_labels(self, labels: Array, multilabel: bool) -> None:
        """Raise MlxError if this (rows, labels) matrix cannot be learned. Runs before any job."""

    def check_unknown(self, labels: Array, unknown: Array) -> None:
        """The same for multi-label data that has unknown cells."""

    def neighbors_needed(self) -> int:
        """How many neighbours of a row it looks up, so that one search can serve many fits."""
        return 0

    def reads_label_texts(self, n_labels: int, n_rows: int, n_features: int) -> bool:
        """Whether, on text data of this size, it wants each row's match with the labels' texts."""
        return False

    def diagnostics(self) -> dict[str, Any]:
        """Plain values about the fit, for the tables of ``mlx.study.diagnostics``."""
        return {}


def our_estimators(estimator: Any) -> Iterator[Estimator]:
    """The estimator and those that it wraps, as far as they are ours."""
    if isinstance(estimator, Estimator):
        yield estimator
        for value in estimator.get_params(deep=False).values():
            yield from our_estimators(value)


def configured(estimator: Any, **settings: Any) -> Any:
    """A clone in which each of ``our_estimators`` takes the settings that it has a parameter for.

    This is how a wrapper passes down which columns are ``nominal``.
    """
    estimator = clone(estimator)
    for inner in our_estimators(estimator):
        for name in settings.keys() & inner.get_params(deep=False).keys():
            setattr(inner, name, settings[name])
    return estimator
