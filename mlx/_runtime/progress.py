"""How a long computation tells whoever is watching how far it is."""

from collections.abc import Callable

from mlx._runtime.setting import Setting

_listener = Setting[Callable[[str, float], None] | None](None)
reporting_to = _listener.set_to


def report_progress(stage: str, share_done: float) -> None:
    """Call the listener that ``reporting_to`` set, if any."""
    if (listener := _listener.get()) is not None:
        listener(stage, share_done)
