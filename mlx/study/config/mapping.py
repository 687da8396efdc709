"""A config that is given in Python, as a dict whose datasets may be data frames."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from mlx.errors import MlxError
from mlx.study.config.sections import ConfigFile, parse_config

_FRAME = "<data frame"
# Under these keys None is a value. Elsewhere it means that the key is not given.
_METHOD_KEYS = ("editors", "classifiers", "noise")


def config_of(mapping: Mapping[str, object], name: str) -> ConfigFile:
    """The config as if it were the file ``name``.yaml in the working folder.

    It goes through YAML, so that it is checked as a file is, and the result folder can hold it.
    """
    frames: dict[str, pd.DataFrame] = {}

    def plain(value: object, keeps_none: bool) -> object:
        if isinstance(value, pd.DataFrame):
            placeholder = f"{_FRAME} {len(frames) + 1}>"
            frames[placeholder] = value
            return placeholder
        if isinstance(value, Mapping):
            return {
                str(key): plain(item, keeps_none or key in _METHOD_KEYS)
                for key, item in value.items()
                if item is not None or keeps_none
            }
        if isinstance(value, list | tuple | range | np.ndarray | pd.Index):
            return [plain(item, keeps_none) for item in value]
        return _word(value)

    text = yaml.safe_dump(plain(mapping, False), sort_keys=False, allow_unicode=True)
    return replace(parse_config(Path(f"{name}.yaml"), text, is_file=False), frames=frames)


def is_frame(written: str) -> bool:
    """Whether a config's path stands for a data frame."""
    return written.startswith(_FRAME)


def _word(value: object) -> object:
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, type) and value.__module__ != "__main__":
        return f"{value.__module__}.{value.__qualname__}"
    raise MlxError(
        f"The config holds an object of the type {type(value).__name__}, where it takes words, "
        "numbers, lists, dicts and data frames. Write a method as {'method': 'ml-knn', 'k': 5}, "
        "and a class of your own as {'class': './mine.py:Mine'}."
    )
