"""Making a workbook's references follow their rows, as Excel does when rows are deleted."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from xml.etree.ElementTree import Element

_RANGE = re.compile(r"(\$?[A-Z]{1,3}|)(\$?)(\d+)(?::(\$?[A-Z]{1,3}|)(\$?)(\d+))?")
_FORMULA_TAGS = ("f", "formula", "formula1", "formula2", "definedName")
_FORMULA_ATTRIBUTES = ("location", "fmlaLink", "fmlaRange")
# A comment's box in VML, which Excel does not always write as well-formed XML.
_SHAPE = re.compile(rb"(?s)<(\w+):shape\b.*?</\1:shape>")
_SHAPE_ROW = re.compile(rb"(?<=:Row>)\d+")
_SHAPE_ANCHOR = re.compile(rb"(?<=:Anchor>)[\s\d,]+(?=</)")
LAST_ROW = 1_048_576


def local_name(element: Element) -> str:
    """The tag without its prefix."""
    return element.tag.rpartition(":")[2]


class Deletion:
    """Rows that are deleted from one sheet. ``here`` says that a reference lies on that sheet."""

    def __init__(self, sheet: str, rows: Iterable[int]) -> None:
        self.sheet, self._rows = sheet, sorted(rows)

    def span(self, first: int, last: int) -> range:
        """The new numbers of the rows that remain from ``first`` to ``last``."""
        gone = 0 if first < last == LAST_ROW else bisect_right(self._rows, last)
        return range(first - bisect_left(self._rows, first), last - gone + 1)

    def _from_zero(self, row: int) -> int:
        """The new number of a row that is counted from 0."""
        return row - bisect_right(self._rows, row)

    def _range(self, text: str, shift: int | None = None) -> str:
        """A range such as A2:B9 after the deletion, or empty if nothing of it remains.

        With ``shift``, rows that have no $ just move by that much.
        """
        if not (match := _RANGE.fullmatch(text)):
            return text
        ends = [end for end in (match.groups()[:3], match.groups()[3:]) if end[2]]
        span = self.span(int(ends[0][2]), int(ends[-1][2]))
        if not span and (shift is None or all(fixed for _, fixed, _ in ends)):
            return ""
        return ":".join(
            f"{column}{fixed}{new if fixed or shift is None else max(1, int(row) + shift)}"
            for (column, fixed, row), new in zip(ends, (span.start, span.stop - 1), strict=False)
        )

    def _formula(self, text: str, here: bool, shift: int | None = None) -> str:
        from openpyxl.formula import Tokenizer

        if not here and "!" not in text:
            return text
        tokens, changed = Tokenizer(f"={text}").items, False
        for token in tokens:
            sheet, mark, cells = token.value.rpartition("!")
            name = re.sub("^'|'$", "", sheet).replace("''", "'")
            is_on_sheet = name.casefold() == self.sheet.casefold() if mark else here
            if not is_on_sheet or token.subtype != token.RANGE:
                continue
            if (new := self._range(cells, shift)) != cells:
                token.value, changed = f"{sheet}{mark}{new or '#REF!'}", True
        return "".join(token.value for token in tokens) if changed else text

    def follow(self, element: Element, here: bool, shift: int | None = None) -> bool:
        """Renumber all references in and under an element. False if it now applies to nothing."""
        name = local_name(element)
        # Newer kinds of rule keep their range in a child.
        holder = next((child for child in element if local_name(child) == "sqref"), None)
        key = "sqref" if "sqref" in element.attrib else "ref"
        old = element.get(key) if holder is None else holder.text
        if old and (element.get("sheet") == self.sheet if name == "worksheetSource" else here):
            new = " ".join(filter(None, map(self._range, old.split())))
            if not new:
                return name in ("selection", "dimension", "worksheetSource")
            if name == "mergeCell" and len(set(new.split(":"))) == 1:
                return False
            if holder is None:
                element.set(key, new)
            else:
                holder.text = new
            # A rule's formula is written for its first row, and means the same for each other.
            before, after = ([*map(int, re.findall(r"\d+", t))] or [0] for t in (old, new))
            if min(before) < max(before):
                shift = min(after) - min(before)

        if name in _FORMULA_TAGS and element.text:
            element.text = self._formula(element.text, here, shift)
        for key in element.attrib.keys() & _FORMULA_ATTRIBUTES:
            element.set(key, self._formula(element.attrib[key], here))
        if here:
            self._follow_row_numbers(element)
        if here and name == "sheetData":  # The writer renumbers the cells themselves.
            return True

        kept = [child for child in element if self.follow(child, here, shift)]
        if len(kept) == len(element):
            return True
        element[:] = kept
        if "count" in element.attrib:
            element.set("count", str(len(kept)))
        if name == "sparklineGroup":
            return any(local_name(child) == "sparklines" for child in kept)
        return bool(kept) or name == "commentList"

    def _follow_row_numbers(self, element: Element) -> None:
        """Drawings, page breaks and frozen panes give a bare row number, and no range."""
        name = local_name(element)
        if name in ("from", "to"):
            for row in (child for child in element if local_name(child) == "row"):
                row.text = str(self._from_zero(int(row.text or 0)))
        elif name == "rowBreaks":
            for mark in element:
                mark.set("id", str(self._from_zero(int(mark.get("id", 0)))))
        elif name == "pane" and element.get("state") == "frozen" and element.get("ySplit"):
            element.set("ySplit", str(self._from_zero(int(float(element.attrib["ySplit"])))))

    def follow_shapes(self, vml: bytes) -> bytes:
        """Move the boxes of comments and controls, and drop those of deleted cells."""

        def anchor(match: re.Match[bytes]) -> bytes:
            numbers = [int(number) for number in match[0].split(b",")]
            numbers[2::4] = map(self._from_zero, numbers[2::4])
            return b", ".join(b"%d" % number for number in numbers)

        def shape(match: re.Match[bytes]) -> bytes:
            text = _SHAPE_ANCHOR.sub(anchor, match[0])
            if not (row := _SHAPE_ROW.search(text)):
                return text
            span = self.span(int(row[0]) + 1, int(row[0]) + 1)
            return _SHAPE_ROW.sub(b"%d" % (span.start - 1), text) if span else b""

        return _SHAPE.sub(shape, vml)
