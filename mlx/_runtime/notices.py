"""Collecting the warnings of a job.

``warnings.catch_warnings`` is process-wide, and a Dask worker runs jobs in several threads, so
one shared hook sends each warning to the job of its own thread.
"""

import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from mlx._runtime.setting import Setting
from mlx._runtime.threads import ProcessWide
from mlx.errors import MlxWarning

_MOST_WARNINGS = 20
_MOST_CHARACTERS = 300
_heard = Setting[list[str] | None](None)


def _install_hook(undo: ExitStack) -> None:
    def hook(message: Any, category: type[Warning], *rest: Any, **named: Any) -> None:
        if (heard := _heard.get()) is None:
            previous(message, category, *rest, **named)
            return
        text = " ".join(str(message).split())
        if not issubclass(category, MlxWarning):
            text = f"{category.__name__}: {text[:_MOST_CHARACTERS]}"
        if text not in heard and len(heard) < _MOST_WARNINGS:
            heard.append(text)

    undo.enter_context(warnings.catch_warnings())
    previous, warnings.showwarning = warnings.showwarning, hook


_hooked = ProcessWide(_install_hook).hold


@contextmanager
def collecting() -> Iterator[list[str]]:
    """Gather this thread's warnings as texts, instead of showing them."""
    heard: list[str] = []
    with _hooked(), _heard.set_to(heard):
        # Otherwise only the first job would hear a warning that every job raises.
        warnings.simplefilter("always", UserWarning)
        yield heard
