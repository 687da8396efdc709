"""YAML as plain values that remember their lines.

PyYAML parses the text, but its constructor is not used: it takes ``1e-3`` for a word and ``no``
for a boolean wherever they stand, lets a key repeat, and expands aliases without bound.
"""

import re
from pathlib import Path
from typing import Any

import yaml

from mlx._runtime import limits
from mlx._runtime.text import decode
from mlx.errors import MlxError

Location = tuple[str | int, ...]

_NOTHING = ("", "~", "null")
_BOOLEANS = {True: ("true", "yes", "on"), False: ("false", "no", "off")}
_INTEGER = re.compile(r"[-+]?[0-9]{1,100}")
_FLOAT = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")


def scalar(text: str) -> Any:
    """The value of an unquoted word."""
    for truth, words in _BOOLEANS.items():
        if text.lower() in words:
            return truth
    if text.lower() in _NOTHING:
        return None
    if _INTEGER.fullmatch(text):
        return int(text)
    return float(text) if _FLOAT.fullmatch(text) else text


def read_small_text(path: Path) -> str:
    """The text of a config, or of a file that it names."""
    try:
        with path.open("rb") as file:
            raw = file.read(limits.CONFIG_BYTES + 1)
    except OSError as error:
        advice = " `mlx init` writes a starter config." if path.suffix in (".yaml", ".yml") else ""
        raise MlxError(f"Cannot read {path}: {error.strerror}.{advice}") from error
    if len(raw) > limits.CONFIG_BYTES:
        raise MlxError(f"{path} is over the {limits.CONFIG_BYTES:,} bytes allowed.")
    return decode(path, raw, errors="replace").content


def _syntax_advice(lines: list[str]) -> str:
    """A likely cause, from the lines up to the one where parsing failed."""
    line = lines[-1] if lines else ""
    if line.startswith("```"):
        return " Take out the lines of backticks that came with the pasted text."
    if "\t" in line:
        return " YAML takes spaces here, not tabs."
    for number in range(len(lines), max(len(lines) - 2, 0), -1):
        if "\xa0" in lines[number - 1]:
            return f" Line {number} holds a no-break space: type an ordinary one."
    if "\\" in line and '"' in line:
        return " Put a path with backslashes in single quotes."
    return " Check the indentation, brackets and quotes."


class Document:
    """A YAML file. Under the keys ``names``, every word stays text as it was written."""

    def __init__(self, path: Path, text: str, names: frozenset[str], is_file: bool = True) -> None:
        self.path = path
        self.text = text
        self.is_file = is_file
        self._names = names
        self._lines: dict[Location, int] = {}
        self._values = 0
        try:
            root = yaml.compose(text, Loader=yaml.BaseLoader)
        except yaml.MarkedYAMLError as error:
            number = error.problem_mark.line if error.problem_mark else 0
            advice = _syntax_advice(text.splitlines()[: number + 1])
            start = error.context_mark
            began = f" (in what starts on line {start.line + 1})" if start else ""
            began = "" if start and start.line == number else began
            raise MlxError(f"{path}, line {number + 1}: {error.problem}{began}.{advice}") from error
        except yaml.reader.ReaderError as error:
            number = text.count("\n", 0, error.position) + 1
            raise MlxError(
                f"{path}, line {number}: found the control character {chr(error.character)!r}. "
                "Save the config as UTF-8 text."
            ) from error
        except RecursionError as error:
            raise self._too_deep() from error
        self.value = None if root is None else self._build(root, ())

    def error(self, location: Location, message: str) -> MlxError:
        """An error that names the file, the line and the key."""
        known = location
        while known and known not in self._lines:
            known = known[:-1]
        line = f", line {self._lines[known]}" if known else ""
        keys = ".".join(part for part in location if isinstance(part, str))
        where = f"{self.path}{line}" if self.is_file else "The config"
        return MlxError(f"{where}: {keys + ': ' if keys else ''}{message}")

    def _too_deep(self) -> MlxError:
        return MlxError(f"{self.path} nests deeper than the {limits.CONFIG_DEPTH} levels allowed.")

    def _build(self, node: yaml.Node, location: Location) -> Any:
        self._lines.setdefault(location, node.start_mark.line + 1)
        self._values += 1
        if self._values > limits.CONFIG_VALUES:
            raise MlxError(
                f"{self.path} holds over {limits.CONFIG_VALUES:,} values once its aliases are "
                "expanded, which is the limit."
            )
        if len(location) > limits.CONFIG_DEPTH:
            raise self._too_deep()
        if node.tag.removeprefix("tag:yaml.org,2002:") not in ("str", "seq", "map"):
            raise self.error(location, f"the YAML tag {node.tag} is not supported. Leave it out.")
        if isinstance(node, yaml.SequenceNode):
            return [self._build(item, (*location, i)) for i, item in enumerate(node.value)]
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, location)
        assert isinstance(node, yaml.ScalarNode)
        if node.style:
            return node.value
        keys = [part for part in location if isinstance(part, str)]
        if "params" in keys or "tune" in keys:
            return None if node.value == "None" else scalar(node.value)
        is_name = keys and keys[-1] in self._names and node.value
        return node.value if is_name else scalar(node.value)

    def _mapping(self, node: yaml.MappingNode, location: Location) -> dict[str, Any]:
        own: dict[str, Any] = {}
        for key_node, value_node in node.value:
            if not isinstance(key_node, yaml.ScalarNode):
                raise self.error(location, "a key must be a word, not a list or a mapping.")
            key, here = key_node.value, (*location, key_node.value)
            first, self._lines[here] = self._lines.get(here), key_node.start_mark.line + 1
            if key in own:
                raise self.error(here, f"this key is already on line {first}. Keep one of them.")
            own[key] = self._build(value_node, here)
        bases = own.pop("<<", [])
        for base in bases if isinstance(bases, list) else [bases]:
            if not isinstance(base, dict):
                raise self.error((*location, "<<"), "only a mapping can be merged.")
            own = base | own
        return own
