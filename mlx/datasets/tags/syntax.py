"""The ways in which people and programs write several tags in one cell."""

import ast
import json
import re
import warnings
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from mlx.datasets.states import CellState, TagCell, state_of
from mlx.datasets.tags.annotations import AnnotationReader, UnclearCell

SEPARATORS = (";", "|", ",", "\n")
_QUOTED = r"""[ub]?(?:'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")"""
_NUMBER = r"[-+]?\d++\.?\d*+(?:e[-+]?\d++)?|[Tt]rue|[Ff]alse|TRUE|FALSE|nan|NaN|null|None"
# NumPy writes np.str_('a') in a list and no commas in an array; R writes 1L.
_ITEM = re.compile(rf"(?:np\.\w+\(({_QUOTED}|{_NUMBER})\)|({_QUOTED}|{_NUMBER})L?)", re.DOTALL)
_ITEMS = re.compile(rf"\s*+(?:{_ITEM.pattern}(?:\s*+,\s*+|\s++|$))*+", re.DOTALL)
_CALL = re.compile(
    r"((?:np\.)?(?:array|tensor|frozenset|set|list)\()(.*?)((?:, *dtype=.*)?\))", re.S
)
_OPENING = re.compile(r"[\[{(]|(?:c|list|List|WrappedArray|ArraySeq)\(")
_EMPTY = ("set()", "frozenset()", "character(0)", "integer(0)")
_CLOSING = {"[": "]", "{": "}", "(": ")", "<": ">"}
# A separator in here separates nothing. The lookbehind spares faces such as :(
_ENCLOSED = re.compile(
    r"""(?<![:=-])\((?:[^()]|\([^()]*+\))*+\)|\[[^\[\]]*+\]|（[^（）]*+）"""
    r"""|(?<!\w)"[^"]*+"(?!\w)|(?<!\w)'[^']*+'(?!\w)"""
)
_OPENS = re.compile(r"""[(\[（"']""")
# NumPy puts no comma between the arrays or objects that an array holds.
_BETWEEN_MEMBERS = re.compile(rf"({_QUOTED})|(?<=[)}}])\s+(?=(?:array|list)\(|\{{)", re.DOTALL)
_WRAPPER = re.compile(r"array|list|np\.\w+")
_NOTHING = ("null", "None")


def unwrapped(cell: str) -> tuple[str, str, str] | None:
    """What opens a list, what is in it, and what closes it."""
    if not cell.endswith(("]", "}", ")")):
        return None
    call = _CALL.fullmatch(cell)
    before, inner, after = call.groups() if call and call[2][:1] in _CLOSING else ("", cell, "")
    opening = _OPENING.match(inner)
    if not opening or not inner.endswith(_CLOSING[opening[0][-1]]):
        return None
    return before + opening[0], inner[opening.end() : -1], inner[-1] + after


class _Unwrapper(ast.NodeTransformer):
    """Turns array(['a'], dtype=object) into the list that it holds."""

    def visit_Call(self, node: ast.Call) -> ast.AST:
        is_wrapper = node.args and _WRAPPER.fullmatch(ast.unparse(node.func))
        return self.visit(node.args[0]) if is_wrapper else node


def _literal(text: str) -> Any:
    """The value of JSON or of a Python literal; None if it is neither."""
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    with (
        suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError),
        warnings.catch_warnings(action="ignore"),
    ):
        with_commas = _BETWEEN_MEMBERS.sub(lambda match: match[1] or ",", text)
        return ast.literal_eval(_Unwrapper().visit(ast.parse(with_commas, mode="eval")))
    return None


def _unquoted(item: str) -> str:
    if not item.endswith(("'", '"')) or not re.fullmatch(_QUOTED, item, re.DOTALL):
        return item
    value = _literal(item) if "\\" in item else None
    value = value.decode(errors="replace") if isinstance(value, bytes) else value
    text = value if isinstance(value, str) else item.lstrip("ub")[1:-1]
    return text.encode(errors="replace").decode().strip()


def structured(cell: str) -> Any:
    """The value of a cell that is an object, or a list of more than names; otherwise None."""
    if not unwrapped(cell) or listed(cell) is not None:
        return None
    value = _literal(cell)
    return value if isinstance(value, list | tuple | dict) else None


def listed(cell: str) -> list[str] | None:
    """The items of a cell that is a list of quoted names or of numbers. A null is empty."""
    if cell in _EMPTY:
        return []
    if not (parts := unwrapped(cell)) or not _ITEMS.fullmatch(parts[1]):
        return None
    items = (wrapped or bare for wrapped, bare in _ITEM.findall(parts[1]))
    return ["" if item in _NOTHING else _unquoted(item) for item in items]


def masked(text: str, whole_tags: Sequence[str] = ()) -> str:
    """The text with the ``whole_tags``, and what is in brackets or quotes, blotted out."""
    for tag in sorted(whole_tags, key=len, reverse=True):
        text = text.replace(tag, "_" * len(tag))
    return _ENCLOSED.sub(lambda match: "_" * len(match[0]), text) if _OPENS.search(text) else text


def split(text: str, separator: str, whole_tags: Sequence[str] = ()) -> list[str]:
    """The parts between the separators that are outside brackets, quotes and ``whole_tags``."""
    parts, start = [], 0
    for piece in masked(text, whole_tags).split(separator) if separator else [text]:
        parts.append(_unquoted(text[start : start + len(piece)].strip()))
        start += len(piece) + len(separator)
    return [part for part in parts if part]


def each_in(brackets: str, cell: str) -> list[str] | None:
    """The tags of a cell such as <a><b> or [a], [b]."""
    if not cell.startswith(brackets[0]):
        return None
    opening, closing = map(re.escape, brackets)
    bracketed = rf"{opening}([^{opening}{closing}]*+){closing}"
    if not re.fullmatch(rf"(?:{bracketed}[\s,;|]*+)++", cell):
        return None
    return [_unquoted(tag.strip()) for tag in re.findall(bracketed, cell)]


class TagSyntax(NamedTuple):
    """How one column writes its tags.

    ``brackets`` go around each tag; ``bare_lists`` means cells such as [a, b]. ``bits`` are the
    words for off and on, if each cell is a 0/1 vector, whose tags are then the places from 0.
    ``cells`` are the column's distinct cells, and ``reader`` reads those that are structured.
    """

    reader: AnnotationReader
    separator: str = ";"
    brackets: str = ""
    bare_lists: bool = False
    bits: tuple[str, ...] = ()
    cells: Sequence[str] = ()
    whole_tags: tuple[str, ...] = ()

    def for_writing(self) -> "TagSyntax":
        """With only the ``cells`` that ``write`` takes for examples, which spares it the search."""
        longest = sorted(self.cells, key=lambda cell: -len(self.items(cell)))[:1]
        return self._replace(cells=[*filter(None, [self._structured_example("")]), *longest])

    def body(self, cell: str) -> str:
        """The cell without the brackets of a bare list."""
        parts = unwrapped(cell) if self.bare_lists else None
        return parts[1] if parts else cell

    def items(self, cell: str) -> list[str]:
        items = listed(cell)
        if items is None and self.brackets:
            items = each_in(self.brackets, cell)
        if items is None and self.bits and not self.separator:
            items = list(cell)
        return split(self.body(cell), self.separator, self.whole_tags) if items is None else items

    def read(self, cell: str) -> TagCell:
        if (value := structured(cell)) is not None:
            return self.reader.read(value)
        if not self.bits:
            return TagCell(dict.fromkeys(filter(None, self.items(cell)), CellState.ON))
        states = enumerate(state_of(bit, self.reader.mark) for bit in self.items(cell))
        is_off = (CellState.OFF, CellState.MINUS)
        return TagCell({str(place): state for place, state in states if state not in is_off})

    def write(self, tags: list[str], cell: str, changed: Collection[str]) -> str:
        """A cell with these tags, in the manner of ``cell``, or else of the column.

        Where each label has a place of its own, only those of the ``changed`` are written.
        """
        if text := self._structured_cell(tags, cell, changed):
            return text
        # A cell with one tag does not show how several are written. The longest list does.
        example, items = cell, tags
        if len(self.items(cell)) <= 1:
            example = max(self.cells, key=lambda other: len(self.items(other)), default=cell)
        if self.bits:
            items = [
                (bit or "null")
                if example == cell and str(place) not in changed
                else self.bits[str(place) in tags]
                for place, bit in enumerate(self.items(example))
            ]
        with suppress(ValueError, LookupError):
            text = self._in_manner_of(example, items)
            if set(self.read(text).tags) == set(tags):
                return text
        return json.dumps(items, ensure_ascii=False)

    def _structured_example(self, cell: str) -> str | None:
        examples = (other for other in (cell, *self.cells) if structured(other) is not None)
        return next((m for m in examples if self.read(m).others != CellState.SKIPPED), None)

    def _structured_cell(self, tags: list[str], cell: str, changed: Collection[str]) -> str:
        """As ``write``, if the column's cells are structured; otherwise empty."""
        example = self._structured_example(cell)
        if example is None:
            return ""
        is_own = example == cell
        changed = changed if is_own else dict.fromkeys([*tags, *changed])
        try:
            value = self.reader.write(structured(example), tags, changed, is_own)
        except (LookupError, TypeError, ValueError) as error:
            raise error if isinstance(error, UnclearCell) else _cannot_hold(tags) from None
        is_python = "'" in example.partition('"')[0]
        text = str(value) if is_python else json.dumps(value, ensure_ascii=False)
        if set(self.read(text).tags) != set(tags):
            raise _cannot_hold(tags)
        return text

    def _in_manner_of(self, example: str, items: list[str]) -> str:
        parts = unwrapped(example)
        if self.brackets:
            gap = re.search(rf"\{self.brackets[1]}([\s,;|]*)\{self.brackets[0]}", example)
            wrapped = (self.brackets[0] + item + self.brackets[1] for item in items)
            return (gap[1] if gap else "").join(wrapped)
        if parts is None or listed(example) is None:
            opening, body, closing = parts if parts and self.bare_lists else ("", example, "")
            spaced = f"{self.separator} "
            between = spaced if spaced in masked(body, self.whole_tags) else self.separator
            if items and body.endswith(self.separator):  # as Microsoft Forms has it
                closing = self.separator + closing
            return opening + between.join(items) + closing
        opening, body, closing = parts
        first, *others = _ITEM.finditer(body)
        if "'" in first[0][: len("np.str_('")] and not first[0].startswith('"'):
            items = [repr(item) for item in items]
        elif first[0].endswith('"'):
            items = [json.dumps(item, ensure_ascii=False) for item in items]
        between = body[first.end() : others[0].start()] if others else ", "
        alone = "," if opening == "(" and len(items) == 1 else ""
        return opening + between.join(items) + alone + closing


def _cannot_hold(tags: list[str]) -> UnclearCell:
    return UnclearCell(f"its shape cannot hold the tags {tags}.")
