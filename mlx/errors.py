"""What mlx raises and warns."""

import difflib
import shlex
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal, TypeAlias

__all__ = ["MlxError", "MlxWarning"]

OptionStyle: TypeAlias = Literal["keyword", "flag", "key"]
_option_style = ContextVar[OptionStyle]("option style", default="keyword")


class MlxError(ValueError):
    """Bad input. The message says where, what was found and what to do."""


class MlxWarning(UserWarning):
    """Something to know about a result, which does not stop the work."""


class MlxNote(MlxWarning):
    """Something that mlx has done or found, and that needs no answer."""


def warn(message: str) -> None:
    """Raise an MlxWarning."""
    warnings.warn(message, MlxWarning, stacklevel=3)


def note(message: str) -> None:
    """Raise an MlxNote."""
    warnings.warn(message, MlxNote, stacklevel=3)


@contextmanager
def options_as(style: OptionStyle) -> Iterator[None]:
    """Have messages name Python's keywords, the terminal's flags or a config's keys."""
    token = _option_style.set(style)
    try:
        yield
    finally:
        _option_style.reset(token)


def option(name: str, value: object = None) -> str:
    """An option, with or without a value, as the user who reads the message would type it.

    >>> option("blank_labels", "unknown")
    "`blank_labels='unknown'`"
    >>> with options_as("flag"):
    ...     option("drop", ["id", "first name"]), option("keep_rows", True)
    ("--drop 'id,first name'", '--keep-rows')
    >>> with options_as("key"):
    ...     option("drop", ["id", "first name"]), option("keep_rows", True)
    ('`drop: [id, first name]`', '`keep_rows: true`')
    """
    style = _option_style.get()
    values = list(value) if isinstance(value, list | tuple) else None
    if style == "flag":
        flag = "--" + name.replace("_", "-")
        if value is None or value is True:
            return flag
        typed = str(value) if values is None else ",".join(map(str, values))
        return f"{flag} {shlex.quote(typed.lower() if value is False else typed)}"
    if value is None:
        return f"`{name}`"
    if style == "keyword":
        return f"`{name}={values or value!r}`"
    import yaml

    entry = yaml.safe_dump(
        {name: values or value}, default_flow_style=True, allow_unicode=True, width=9999
    )
    return f"`{entry.strip()[1:-1]}`"


def suggestion(written: str, known: Iterable[str]) -> str:
    """Return " Did you mean 'x'?" for the nearest known spelling, or nothing."""
    by_lower_case = {name.lower(): name for name in known}
    near = difflib.get_close_matches(written.lower(), by_lower_case, n=1)
    return f" Did you mean {by_lower_case[near[0]]!r}?" if near else ""


def listing(names: Iterable[object], most: int = 6) -> str:
    """Join names for a message, cutting a long list short."""
    texts = [str(name) for name in names]
    rest = f" and {len(texts) - most} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest
