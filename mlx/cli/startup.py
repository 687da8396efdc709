"""A quick import of scikit-learn, which would take most of a short study's time."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType
from typing import Any


class _Postponed(ModuleType):
    """Stands for a module, and imports it only if one of its names is asked for."""

    def __getattr__(self, name: str) -> Any:
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]
        return getattr(import_module(self.__name__), name)


@contextmanager
def _standing_in(name: str, stand_in: Any) -> Iterator[None]:
    sys.modules.setdefault(name, stand_in)
    try:
        yield
    finally:
        if sys.modules.get(name) is stand_in:
            sys.modules.pop(name, None)


def import_quickly(module: str) -> None:
    """Import a module of ours, and so scikit-learn."""
    if module in sys.modules:
        return
    # The collector would walk the new objects again and again, and once more at exit.
    gc.disable()
    # scikit-learn imports both for no use at this point. It does without pandas, and SciPy
    # imports `scipy.stats` by itself when that is first used.
    with _standing_in("pandas", None), _standing_in("scipy.stats", _Postponed("scipy.stats")):
        import_module("sklearn.base")
    import_module(module)
    gc.freeze()
    gc.enable()
