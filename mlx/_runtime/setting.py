"""A value that a caller sets for the code that it calls, in its own thread alone."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Generic, TypeVar

T = TypeVar("T")


class Setting(Generic[T]):
    """Has its default outside any ``with setting.set_to(value)``."""

    def __init__(self, default: T) -> None:
        self._value = ContextVar("mlx", default=default)

    def get(self) -> T:
        return self._value.get()

    @contextmanager
    def set_to(self, value: T) -> Iterator[None]:
        token = self._value.set(value)
        try:
            yield
        finally:
            self._value.reset(token)
