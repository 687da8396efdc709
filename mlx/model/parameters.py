"""The parameters of the editors and classifiers, as a config sets them."""

import inspect
from functools import cache
from typing import Any

from mlx.datasets import Dataset
from mlx.datasets.catalog import entries as catalog
from mlx.errors import MlxError, listing, suggestion
from mlx.model.methods import estimator_class

DEFAULT_BASE = "logistic"
# These come from the dataset and the study, not from a method's entry.
_SUPPLIED = (
    "estimator",
    "nominal",
    "scale",
    "random_state",
    "metric",
    "feature_groups",
    "keep_rows",
)
_OF_DISTANCES = ("distance", "nominal_distance", "ties")


@cache
def signature(role: str, method: str) -> dict[str, Any]:
    """Every parameter of its class, with the default."""
    parameters = inspect.signature(estimator_class(role, method)).parameters
    own_first = sorted(parameters, key=lambda name: name in _OF_DISTANCES)
    return {name: parameters[name].default for name in own_first}


def takes_base(role: str, method: str) -> bool:
    """Whether it wraps another estimator, which a config calls ``base``."""
    return "estimator" in signature(role, method)


def defaults(role: str, method: str) -> dict[str, Any]:
    """The parameters that a config may set."""
    return {name: v for name, v in signature(role, method).items() if name not in _SUPPLIED}


def catalogue_scale(name: str) -> str:
    """How a dataset of this name is scaled, unless the config says."""
    entry = catalog.lookup(name)
    return (entry.scale if entry else None) or "minmax"


def build_editor(method: str, params: dict[str, Any], dataset: Dataset) -> Any:
    """An editor for a user's file, whose text has been through ``features_of``."""
    accepted = signature("editor", method)
    known = [*defaults("editor", method), *sorted(accepted.keys() & {"scale", "random_state"})]
    for name in params:
        if name not in known:
            hint = suggestion(name, known) or f" It has {listing(known, 20)}."
            raise MlxError(f"The {method} editor has no parameter {name!r}.{hint}")
    if "scale" in accepted:
        params = {"scale": "none" if dataset.text else catalogue_scale(dataset.name)} | params
    if "aim" in accepted:
        params = {"aim": "labels"} | params
    editor = estimator_class("editor", method)(nominal=dataset.nominal, **params)
    editor.check_parameters()
    return editor
