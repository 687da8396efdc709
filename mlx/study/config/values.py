"""How the values of parameters are written, in a config and in the names of results."""

import re
from collections.abc import Mapping
from typing import Any


def names_class(value: Any) -> bool:
    """Whether a parameter's value is written as ``{class: ...}``."""
    return isinstance(value, dict) and isinstance(value.get("class"), str)


def class_params(value: dict[str, Any]) -> dict[str, Any]:
    """The parameters of such a value, which stand under ``params`` or beside ``class``."""
    params = {name: given for name, given in value.items() if name != "class"}
    return params.pop("params") | params if isinstance(params.get("params"), dict) else params


def shown(value: Any) -> str:
    """A parameter's value as a config would write it, and a class by its name."""
    if names_class(value):
        params = (f"{name}={shown(given)}" for name, given in class_params(value).items())
        return " ".join([re.split("[.:]", value["class"])[-1], *params])
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    return str(value)


def labelled(name: str, values: Mapping[str, Any]) -> str:
    """A name with the values that tell it from others.

    >>> labelled("knn", {"k": 5, "learn": False}), labelled("knn", {})
    ('knn(k=5, learn=false)', 'knn')
    """
    inside = ", ".join(f"{parameter}={shown(value)}" for parameter, value in values.items())
    return f"{name}({inside})" if inside else name
