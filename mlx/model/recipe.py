"""Unfitted estimators as their classes and parameters, which outlast any fitted state."""

import inspect
from typing import Any

from mlx._learn.base.estimator import Estimator
from mlx._learn.base.parameters import takes_any_keyword
from mlx.errors import warn

_CLASS = "estimator class"
# What scikit-learn gives a parameter as its default while that is on its way out.
_PLACEHOLDERS = ("deprecated", "warn")


def _each(change: Any, value: Any) -> Any:
    """A list, tuple or dict with its items changed, as in the steps of a ``Pipeline``."""
    if type(value) in (list, tuple):
        return type(value)(map(change, value))
    return {key: change(item) for key, item in value.items()} if type(value) is dict else value


def _is_estimator(value: Any) -> bool:
    return hasattr(value, "get_params") and not isinstance(value, type)


def changed_params(estimator: Any) -> dict[str, Any]:
    """Those that are not at their defaults."""
    usual = inspect.signature(type(estimator)).parameters
    return {
        name: value
        for name, value in estimator.get_params(deep=False).items()
        if name not in usual or repr(value) != repr(usual[name].default)
    }


def recipe_of(value: Any) -> Any:
    """The defaults of others' classes may change or go, so they are left out."""
    if not _is_estimator(value):
        return _each(recipe_of, value)
    params = value.get_params(deep=False) if isinstance(value, Estimator) else changed_params(value)
    return {_CLASS: type(value), "params": recipe_of(params)}


def _is_regression(cls: type) -> bool:
    return cls.__name__ == "LogisticRegression" and cls.__module__.startswith("sklearn.")


def grid_of_one(chosen: dict[str, Any], estimator: Any) -> dict[str, list[Any]]:
    """What tuning chose for the parts of an estimator, as a grid that the installed ones take."""
    parts = estimator.get_params()
    grid: dict[str, list[Any]] = {}
    for path, value in chosen.items():
        owner, _, name = path.rpartition("__")
        setting = {name: value}
        if _is_regression(type(parts.get(owner))):
            from mlx.classifiers.regression import as_installed

            setting = as_installed(setting)
        grid |= {path.removesuffix(name) + key: [value] for key, value in setting.items()}
    return grid


def built(recipe: Any) -> Any:
    """The reverse of ``recipe_of``."""
    if _is_estimator(recipe):
        # Format 1 kept the steps of a Pipeline as objects, with every parameter of their time.
        cls, params = type(recipe), vars(recipe)
    elif isinstance(recipe, dict) and _CLASS in recipe:
        cls, params = recipe[_CLASS], recipe["params"]
    else:
        return _each(built, recipe)
    params = {
        name: value
        for name, value in params.items()
        if not (name.startswith("_") or (isinstance(value, str) and value in _PLACEHOLDERS))
    }
    if _is_regression(cls):
        from mlx.classifiers.regression import as_installed

        params = as_installed(params)
    known = inspect.signature(cls).parameters
    kept = {}
    for name, value in params.items():
        if name in known or takes_any_keyword(cls):
            kept[name] = built(value)
        else:
            warn(
                f"The model was saved with {cls.__name__}({name}={value!r}), and the installed "
                "version of that class has no such parameter. It is fitted without it."
            )
    return cls(**kept)
