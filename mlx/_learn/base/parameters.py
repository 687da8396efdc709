"""Rules for estimators' parameters, shared by ``fit`` and the checking of configs."""

import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from mlx.errors import MlxError, suggestion


@dataclass(frozen=True)
class Rule:
    """What a parameter may be. ``a | b`` allows what either allows."""

    allowed: str
    accepts: Callable[[Any], bool]
    words: tuple[str, ...] = ()

    def __or__(self, other: "Rule") -> "Rule":
        return Rule(
            f"{self.allowed}, or {other.allowed}",
            lambda value: self.accepts(value) or other.accepts(value),
            self.words + other.words,
        )

    def check(self, name: str, value: Any) -> None:
        if not self.accepts(value):
            hint = suggestion(value, self.words) if isinstance(value, str) else ""
            raise MlxError(f"{name} must be {self.allowed}; got {value!r}.{hint}")


def one_of(*words: str) -> Rule:
    """The rule that allows just these words."""
    *others, last = map(repr, words)
    allowed = f"{', '.join(others)} or {last}" if others else last
    return Rule(allowed, lambda value: isinstance(value, str) and value in words, words)


def number(allowed: str, holds: Callable[[Any], bool], kind: type = Real) -> Rule:
    """The rule that allows the finite numbers of this kind for which ``holds`` is true."""

    def accepts(value: Any) -> bool:
        if isinstance(value, bool) or not isinstance(value, kind):
            return False
        size: Any = value
        return -1e300 < size < 1e300 and math.isfinite(size) and holds(value)

    return Rule(allowed, accepts)


def at_least(least: int) -> Rule:
    """The rule that allows the whole numbers from this one."""
    return number(f"a whole number from {least}", lambda value: value >= least, Integral)


def share_of(share: float, count: int) -> int:
    """Rounded down, but not for a mere rounding error: 0.29 of 100 are 29."""
    return int(share * count + 1e-9)


def takes_any_keyword(function: Callable[..., Any]) -> bool:
    """Whether a function or class has a ``**`` parameter."""
    parameters = inspect.signature(function).parameters.values()
    return any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)


COUNT = at_least(1)
POSITIVE = number("a number above 0", lambda value: value > 0)
NON_NEGATIVE = number("a number from 0", lambda value: value >= 0)
SHARE = number("a share from 0 to 1", lambda value: 0 <= value <= 1)
POSITIVE_SHARE = number("a share above 0 and up to 1", lambda value: 0 < value <= 1)
BOOLEAN = Rule("true or false", lambda value: isinstance(value, bool | np.bool_))
UNSET = Rule("unset", lambda value: value is None)
SEED = number("a whole number from 0", lambda value: 0 <= value < 2**32, Integral) | UNSET
SCALE = one_of("minmax", "standard", "none")
