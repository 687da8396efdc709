"""From a column of tags to each row's tags, and the checks of what came out."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mlx.base.arrays import Array
from mlx.base.many_labels import fits_dense
from mlx.datasets.formats.cells.types import is_number
from mlx.datasets.formats.table import Table
from mlx.datasets.formats.words import GAP_MARKS, GAP_WORDS, quoted
from mlx.datasets.options import SEPARATOR_NAMES, Options
from mlx.datasets.states import MIXED_SIGNS, CellState, TagCell, is_mark, marked_cells, state_of
from mlx.datasets.tags.annotations import AnnotationReader, UnclearCell
from mlx.datasets.tags.joined import joined_by
from mlx.datasets.tags.syntax import (
    SEPARATORS,
    TagSyntax,
    each_in,
    listed,
    masked,
    structured,
    unwrapped,
)
from mlx.errors import MlxError

_RARER_SEPARATORS = (" and ", " & ", " - ", *"/+&、，；\t#:· ")
_SET_IT = "`tag_separator` (--tag-separator)"
_REPEATING_SHARE = 0.2  # of lists that repeat a number, beyond which they are not lists of tags
_SAMPLE_CELLS = 10
_BROKEN_LIST = re.compile(r"""^.\s*['"\[{]|\.\.\.|^[^\]}]*$""")
_NOT_BARE = re.compile(r"[\[\]{}:]|\.\.\.")
_STRAY_MARK = re.compile(r"""^(['"{‘“„]|\\['"]|\[.*\]$|<.*>$)|^[^"]*"$|(?<![sn])'$""")
_WITH_SCORE = re.compile(r".*[^\d ] ?[:=] ?(?:[01](?:\.\d+)?|[Tt]rue|[Ff]alse)")


class TagRows(NamedTuple):
    """Row ``r`` says what ``cells[codes[r]]`` does. A 0/1 vector has ``n_places`` labels."""

    cells: list[TagCell]
    codes: Array
    syntax: TagSyntax
    n_places: int
    notices: tuple[str, ...]

    def take(self, rows: Array) -> "TagRows":
        return self._replace(codes=self.codes[rows])

    def in_states(self, tags: Sequence[str], states: Collection[CellState]) -> Array | None:
        """A (rows, tags) mask of the labels in one of these states, or None if there is none."""
        codes = [n for n in np.unique(self.codes) if any(map(self.cells[n].says, states))]
        if not codes:
            return None
        if not fits_dense(len(self.codes), len(tags)):
            raise MlxError(
                f"Unknown cells cannot be kept for {len(tags):,} labels in {len(self.codes):,} "
                "rows. Set `blank_labels` to unlabelled, or raise `min_label_count`."
            )
        mask = np.zeros((len(self.cells), len(tags)), dtype=bool)
        for code in codes:
            cell = self.cells[code]
            mask[code] = [cell.states.get(tag, cell.others) in states for tag in tags]
        return mask[self.codes] if mask.any() else None

    def has_blank(self) -> Array:
        """Which rows leave a tag blank that another row has."""
        occurring = {tag for code in np.unique(self.codes) for tag in self.cells[code].tags}
        blank = [
            CellState.BLANK in cell.states.values()
            or (
                cell.others == CellState.BLANK
                and not (cell.states and occurring <= cell.states.keys())
            )
            for cell in self.cells
        ]
        return np.array(blank)[self.codes]


def read_tag_column(table: Table, index: int, options: Options) -> TagRows:
    """What each cell of one column says about its row's tags."""
    if options.tag_separator == "":
        raise MlxError("`tag_separator` is empty. Give the text between two tags, such as ;")
    column = _TagColumn(table, index, options)
    syntax = column.syntax()
    cell_of = column.read(syntax)
    n_places = max(len(syntax.items(cell)) for cell in column.cells) if syntax.bits else 0
    notices = tuple(column.check(syntax, cell_of))
    blank, unknown = TagCell({}, CellState.BLANK), TagCell({}, CellState.UNKNOWN)
    cells = [*(cell_of.get(word, blank) for word in column.words), blank, unknown]
    codes = np.nan_to_num(column.codes, nan=len(cells) - 2).astype(int)
    codes[marked_cells(table, index, options.unknown_mark)] = len(cells) - 1
    if no_class := table.unlabelled.get(table.columns[index].name):
        cells = [
            TagCell({}, CellState.SKIPPED) if cell.tags == [no_class] else cell for cell in cells
        ]
    return TagRows(cells, codes, syntax, n_places, notices)


class _TagColumn:
    """Works out how one column writes its tags, reads them, and checks the result.

    ``words`` are the distinct cells, ``cells`` those of them that are not the ``unknown_mark``,
    and ``plain`` those that are neither a list nor an object. ``stated`` is the user's separator.
    """

    def __init__(self, table: Table, index: int, options: Options) -> None:
        self.table, self.name, self.options = table, table.quoted_name(index), options
        self.stated = SEPARATOR_NAMES.get(options.tag_separator or "", options.tag_separator)
        self.words, self.codes = table.words(index)
        self.cells = [
            word for word in self.words if word and not is_mark(word, options.unknown_mark)
        ]
        not_listed = [cell for cell in self.cells if listed(cell) is None]
        self.plain = [cell for cell in not_listed if structured(cell) is None]
        self.is_structured = len(self.plain) < len(not_listed)

    def _about(self, cell: str, fault: str) -> str:
        """A message about the first row that has this cell."""
        row = int((self.codes == self.words.index(cell)).argmax())
        return f"{self.table.where(row)}: {quoted(cell)} in {self.name} {fault}"

    def syntax(self) -> TagSyntax:
        reader = AnnotationReader(self.options.question, self.options.unknown_mark)
        syntax = TagSyntax(reader, self.stated or ";", cells=self.cells)
        if self.stated == "none":
            return syntax._replace(separator="")
        for brackets in ("<>", "[]", "()", "{}"):
            counts = [len(each_in(brackets, cell) or ()) for cell in self.cells]
            # Other brackets around a single name may be a list of one.
            fewest = 1 if brackets == "<>" else 2
            if 2 * np.count_nonzero(counts) > len(counts) and max(counts) >= fewest:
                return syntax._replace(brackets=brackets)
        wrapped = [parts for parts in map(unwrapped, self.cells) if parts]
        syntax = syntax._replace(bare_lists=2 * len(wrapped) > len(self.cells))
        if not self.stated:
            self._refuse_broken_lists(syntax)
            # Annotation tools write one choice as it is, and several as an object.
            if any(cell.startswith('{"choices"') for cell in self.cells):
                return syntax._replace(separator="")
            syntax = syntax._replace(separator=self._separator(syntax))
        return syntax if self.is_structured else self._as_vectors(syntax)

    def read(self, syntax: TagSyntax) -> dict[str, TagCell]:
        cell_of = {}
        for cell in self.cells:
            try:
                cell_of[cell] = syntax.read(cell)
            except (UnclearCell, TypeError, RecursionError) as error:
                why = error if isinstance(error, UnclearCell) else "write it as a;b."
                raise MlxError(self._about(cell, f"is not one plain list of tags: {why}")) from None
        fault = syntax.reader.fault()
        if fault and (self.is_structured or len(self.options.tag_columns) == 1):
            raise MlxError(f"{self.table.path}: {self.name} {fault}")
        # Where cells spell out what is off, a tag that one does not name is not known to be off.
        if any(CellState.OFF in cell.states.values() for cell in cell_of.values()):
            for cell, tag_cell in cell_of.items():
                if tag_cell.others == CellState.OFF and cell.endswith(("}", "}]")):
                    cell_of[cell] = tag_cell._replace(others=CellState.BLANK)
        if syntax.reader.has_annotators:
            cell_of |= dict.fromkeys(cell_of.keys() & {"[]", "{}"}, TagCell({}, CellState.SKIPPED))
        return cell_of

    def _refuse_broken_lists(self, syntax: TagSyntax) -> None:
        for cell in self.plain:
            is_broken = cell[0] in "[{" and _BROKEN_LIST.search(cell)
            if is_broken and (not syntax.bare_lists or _NOT_BARE.search(syntax.body(cell))):
                raise MlxError(
                    self._about(cell, "is cut short, or is not one plain list of tags. ")
                    + 'Write it as ["a", "b"] or a;b. If its brackets belong to the names, '
                    f"set {_SET_IT}."
                )

    def _separator(self, syntax: TagSyntax) -> str:
        bodies = {masked(syntax.body(cell)): cell for cell in self.plain}
        examples = {mark: next((bodies[b] for b in bodies if mark in b), "") for mark in SEPARATORS}
        marks = [mark for mark in SEPARATORS if examples[mark]]
        if len(marks) > 1:
            raise MlxError(
                f"{self.table.path}: it is unclear what separates the tags in {self.name}, which "
                f"has {marks[0]!r} in {quoted(examples[marks[0]])} and {marks[1]!r} in "
                f"{quoted(examples[marks[1]])}. Set {_SET_IT}."
            )
        if marks:
            return marks[0]
        are_words = all(re.fullmatch(r"((\d++|__label__\S++) *+)+", body) for body in bodies)
        if are_words and any(" " in body for body in bodies):
            return " "
        return "," if syntax.bare_lists else ";"

    def _as_vectors(self, syntax: TagSyntax) -> TagSyntax:
        """Lists of one length that hold only 0 and 1 have a place for each label."""
        is_packed = (
            len(set(map(len, self.cells))) == 1
            and all(re.fullmatch("[01]{2,}", cell) for cell in self.cells)
            and any(cell[0] == "0" for cell in self.cells)
        )
        if is_packed and not self.stated:
            return syntax._replace(separator="", bits=("0", "1"))
        mark = self.options.unknown_mark
        sample = (item for cell in self.cells[:_SAMPLE_CELLS] for item in syntax.items(cell))
        if any(state_of(w, mark) == CellState.NO_LABEL and not is_number(w) for w in sample):
            return syntax
        lists = {cell: items for cell in self.cells if (items := syntax.items(cell))}
        words = sorted({item for items in lists.values() for item in items})
        spelling = {state_of(word, mark): word for word in reversed(words)}
        lengths = Counter(map(len, lists.values()))
        has_only_gaps = spelling.keys() <= {CellState.BLANK, CellState.UNKNOWN}
        if max(lengths, default=0) < 2 or has_only_gaps:
            return syntax
        if CellState.NO_LABEL in spelling:
            if len(lengths) == 1:
                self._refuse_other_vectors(lists, words)
            return syntax
        usual = lengths.most_common(1)[0][0]
        if len(lengths) == 1:
            if CellState.MINUS in spelling and CellState.OFF in spelling:
                cell = next(c for c, items in lists.items() if spelling[CellState.MINUS] in items)
                fault = f"is one of vectors that mix −1, 0 and +1, {MIXED_SIGNS}"
                raise MlxError(self._about(cell, fault))
            off = spelling.get(CellState.OFF, spelling.get(CellState.MINUS, "0"))
            return syntax._replace(bits=(off, spelling.get(CellState.ON, "1")))
        if max(lengths) > 2:
            odd = next(cell for cell, items in lists.items() if len(items) != usual)
            fault = f"has {len(lists[odd])} places, but the other 0/1 vectors have {usual}."
            raise MlxError(self._about(odd, f"{fault} Give it one for each label."))
        return syntax

    def _refuse_other_vectors(self, lists: dict[str, list[str]], words: list[str]) -> None:
        if all(re.fullmatch(r"[01](\.\d*)?|.*\de-\d+", word) for word in words):
            fault = "looks like scores, not labels. Turn each into 0 or 1."
            raise MlxError(self._about(next(c for c in lists if "." in c or "e" in c), fault))
        repeating = [cell for cell, items in lists.items() if len(set(items)) < len(items)]
        if len(repeating) > _REPEATING_SHARE * len(lists):
            odd = next(
                w for w in words if state_of(w, self.options.unknown_mark) == CellState.NO_LABEL
            )
            fault = (
                f"looks like a vector with a place for each label, but such vectors hold only 0 "
                f"and 1, and this column has {quoted(odd)}. Turn each value into 0 or 1, or name "
                "one that means unknown with `unknown_mark` (--unknown-mark). If the numbers are "
                "tags, list each once."
            )
            raise MlxError(self._about(repeating[0], fault))

    def check(self, syntax: TagSyntax, parsed: dict[str, TagCell]) -> Iterator[str]:
        """Notices about tags that look misread."""
        if syntax.bits:
            if not syntax.separator and self.options.label_names is None:
                yield self._about(
                    self.cells[0],
                    "is read as a vector with one digit for each label. If so, name the labels "
                    f"with `label_names` (--label-names); if it is one tag, set {_SET_IT} to none.",
                )
            return
        if doubt := syntax.reader.fields.doubt():
            yield f"{self.table.path}: {self.name} {doubt}"
        cell_of = {tag: text for text, cell in parsed.items() for tag in sorted(cell.tags)}
        if cell_of and all(map(_WITH_SCORE.fullmatch, cell_of)):
            fault = "seems to give each tag a score. If so, list only the tags that apply."
            yield self._about(min(cell_of.values()), fault)
        if odd := next((tag for tag in cell_of if _has_stray_marks(tag)), None):
            fault = f"gives the tag {quoted(odd)}, with a stray bracket or quote."
            yield self._about(cell_of[odd], f"{fault} Correct the cell, or check {_SET_IT}.")
        if gap := next((c for c in self.plain if c.lower() in GAP_WORDS | GAP_MARKS), None):
            yield self._about(gap, "counts as a tag. If it means no tag, leave the cell blank.")
        elif gap := next((tag for tag in ("nan", "NaN", "null") if tag in cell_of), None):
            yield self._about(cell_of[gap], f"gives the tag {gap!r}. If that is no tag, remove it.")
        if self.stated != "none":
            yield from self._check_separator(syntax, parsed, cell_of)

    def _check_separator(
        self, syntax: TagSyntax, parsed: dict[str, TagCell], cell_of: dict[str, str]
    ) -> Iterator[str]:
        if self.stated and self.plain and not any(self.stated in cell for cell in self.plain):
            yield (
                f"{self.table.path}: the `tag_separator` {self.stated!r} never occurs in "
                f"{self.name}, so a cell such as {quoted(max(self.plain, key=len))} is one tag. "
                "If that is right, set it to none."
            )
            return
        # A name that a list puts in quotes is whole, and no separator would split it.
        unquoted = dict.fromkeys(tag for cell in self.plain for tag in sorted(parsed[cell].tags))
        is_split = any(len(cell.tags) > 1 for cell in parsed.values())
        marks = SEPARATORS if self.stated else (*SEPARATORS, *_RARER_SEPARATORS)
        joined = joined_by(unquoted, [m for m in marks if m != syntax.separator], is_split)
        if not joined:
            return
        mark, example, is_sure = joined
        word = {" ": "space", "\t": "tab"}.get(mark, repr(mark))
        if self.stated:
            advice = f"If so, write {self.stated!r} between them."
        else:
            as_it_is = repr(syntax.separator) if is_split and syntax.separator else "none"
            advice = (
                f"If so, set {_SET_IT} to {word}; if {quoted(example)} is one tag, set it to "
                f"{as_it_is}."
            )
        fault = f"looks like several tags with the separator {word}. {advice}"
        if is_sure and not is_split and not self.stated:
            raise MlxError(self._about(cell_of[example], fault))
        yield self._about(cell_of[example], fault)


def _has_stray_marks(tag: str) -> bool:
    unpaired = any(tag.count(a) != tag.count(b) for a, b in ("[]", "{}", "()"))
    return unpaired or bool(_STRAY_MARK.search(tag))
