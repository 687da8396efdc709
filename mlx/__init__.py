"""Experiments on multi-label and categorical data.

Each command is a function here: ``stats``, ``edit``, ``fit``, ``predict``, ``evaluate``, ``run``.
The other public names are those of ``mlx.datasets``, ``mlx.classifiers``, ``mlx.editing``,
``mlx.symbolic``, ``mlx.model``, ``mlx.metrics`` and ``mlx.errors`` that each lists in ``__all__``.
"""

from importlib import import_module
from typing import Any

__version__ = "0.4.0"

_PUBLIC_MODULES = ("classifiers", "datasets", "editing", "errors", "metrics", "model", "symbolic")
_WORKFLOWS = ("stats", "edit", "fit", "predict", "evaluate", "run")


def __getattr__(name: str) -> Any:
    # Loaded on first use, because scikit-learn takes seconds to import.
    if name in _PUBLIC_MODULES:
        return import_module(f"mlx.{name}")
    if name in _WORKFLOWS:
        return getattr(import_module(f"mlx.api.{name}"), name)
    raise AttributeError(f"module 'mlx' has no attribute {name!r}")
