"""Fits that the jobs of one fold have in common, done once."""

import sys
from collections.abc import Callable
from typing import Any, TypeVar
from uuid import uuid4

from mlx._runtime.cache import is_caching, shared
from mlx._runtime.fingerprint import fingerprint
from mlx._runtime.notices import collecting
from mlx.errors import warn

T = TypeVar("T")


def _class_key(cls: type) -> str:
    """Its name, if that leads back to it. Classes made in a function may share theirs."""
    if getattr(sys.modules.get(cls.__module__), cls.__qualname__, None) is cls:
        return f"{cls.__module__}.{cls.__qualname__}"
    return uuid4().hex


def _parameter_key(value: Any) -> str:
    if hasattr(value, "get_params") and not isinstance(value, type):
        inner = value.get_params(deep=False)
        return fingerprint(
            _class_key(type(value)), {k: _parameter_key(v) for k, v in inner.items()}
        )
    try:
        return fingerprint(value)
    except TypeError:
        return uuid4().hex


def reused(
    fit: Callable[[], T], purpose: str, estimator: Any, *data: Any, latest_only: bool = False
) -> T:
    """As ``shared``, for an unfitted estimator and its data. Warnings are raised each time.

    ``latest_only`` keeps one result for the purpose, since a classifier's size cannot be told.
    """
    if not is_caching():
        return fit()

    def listen() -> tuple[T, list[str]]:
        with collecting() as heard:
            return fit(), heard

    key = fingerprint(_parameter_key(estimator), *data)
    result, heard = shared(listen, purpose, key, slot=purpose if latest_only else "")
    for message in heard:
        warn(message)
    return result
