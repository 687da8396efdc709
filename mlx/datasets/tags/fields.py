"""The fields beside a tag's name that no reader knows, and that may say that it does not apply."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Any

from mlx.errors import listing

_DENIALS = {"absent", "negated", "reject", "rejected", "skipped", "discarded", "deleted", "removed"}
_DENIALS |= {"incorrect", "wrong", "declined", "denied"}
# These may also be facts about a tag, as in {"name": "anger", "sentiment": "negative"}.
_DOUBTS = {*_DENIALS, "negative", "no", "n", "false", "uncertain", "unknown"}
_HARMLESS = re.compile(r"(.*_)?(id|at|by|user|annotator|start|end|offset|text)|default")
_FEW_VALUES = 5


def _words(values: Collection[Any]) -> set[str]:
    return {str(value).lower() for value in values}


class OtherFields:
    """Each field's values for each tag.

    A field that differs among the rows of one tag describes the annotation, not the tag.
    """

    def __init__(self) -> None:
        self._values: dict[str, dict[str, set[Any]]] = defaultdict(lambda: defaultdict(set))

    def add(self, tag: str, item: dict[str, Any], taken: Collection[Any] = ()) -> None:
        for key, value in item.items():
            if key not in taken and isinstance(value, str | int | float):
                self._values[key][tag].add(value)

    def ids(self) -> dict[str, Any]:
        """Each tag's ID, if every tag has one of its own."""
        ids = self._values.get("id", {})
        if any(len(values) > 1 for values in ids.values()):
            return {}
        return {tag: value for tag, [value] in ids.items()}

    def _each(self) -> Iterator[tuple[str, set[Any], bool]]:
        """Each field's name, its values, and whether they differ for some tag."""
        for key, of_tags in self._values.items():
            if not _HARMLESS.fullmatch(str(key)):
                varies = any(len(values) > 1 for values in of_tags.values())
                yield str(key), set().union(*of_tags.values()), varies

    def fault(self) -> str | None:
        """The end of an error message, if a field seems to deny a tag."""
        for key, values, varies in self._each():
            denies = _DENIALS & _words(values) or (key in _DENIALS and True in values)
            is_score = all(not isinstance(value, str) and abs(value) <= 1 for value in values)
            if denies or (varies and (is_score or _DOUBTS & _words(values))):
                return (
                    f"has {_named(key, values)}, which may say whether a tag applies. Keep only "
                    "the tags that do, and remove the field."
                )
        return None

    def doubt(self) -> str | None:
        """The end of a notice, if a field has few values and so could deny a tag."""
        for key, values, varies in self._each():
            if 1 < len(values) <= _FEW_VALUES and (varies or _DOUBTS & _words(values)):
                return (
                    f"has a field {key!r}, which is not read. If it says whether a tag "
                    "applies, keep only the tags that do."
                )
        return None


def _named(key: str, values: Collection[Any]) -> str:
    return f"a field {key!r} ({listing(sorted(map(str, values)), 3)})"
