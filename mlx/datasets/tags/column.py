"""From a column of tags to each row's tags, and the checks of what came out."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from mlx._learn.base.arrays import Array
from mlx._learn.base.many_labels import fits_dense
from mlx.datasets.formats.cells.types import is_number
from mlx.datasets.formats.table import Table
from mlx.datasets.formats.words import GAP_MARKS, GAP_WORDS, as_indices, quoted
from mlx.datasets.options import SEPARATOR_NAMES, Options, as_names
from mlx.datasets.states import CellState, TagCell, is_mark, marked_cells, mixed_signs, state_of
from mlx.datasets.tags.annotations import AnnotationReader, UnclearCell
from mlx.datasets.tags.commas import split_options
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
from mlx.datasets.tags.ticks import UNTICKED, OptionColumns
from mlx.errors import MlxError, listing, option

_RARER_SEPARATORS = (" and ", " & ", " - ", *"/+&、，；\t#:· ")
_GAPS = {*GAP_WORDS, *GAP_MARKS, *UNTICKED}
# These are tags, as "None" is among a survey's options. The other gaps may be blanks.
_NAMED_GAPS = {"none", "missing"}
_COMMON_SHARE = 0.05  # of rows, beyond which a tag such as nan is no chance word
_REPEATING_SHARE = 0.2  # of lists that repeat a number, beyond which they are not lists of tags
_SAMPLE_CELLS = 10
_BROKEN_LIST = re.compile(r"""^.\s*['"\[{]|\.\.\.|array\(|^[^\]}]*$""")
_NOT_BARE = re.compile(r"[\[\]{}:]|\.\.\.")
_STRAY_MARK = re.compile(r"""^(['"{‘“„]|\\['"]|\[.*\]$|<.*>$)|^[^"]*"$|(?<![sn])'$""")
_STRAY_MARKS = "[]{}<>'\"‘’“”„\\ "
_WITH_SCORE = re.compile(r".*[^\d ] ?[:=] ?(?:[01](?:\.\d+)?|[Tt]rue|[Ff]alse)")


class TagRows(NamedTuple):
    """Row ``r`` says what ``cells[codes[r]]`` does. A 0/1 vector has ``n_places`` labels.

    Tags from several columns have ``ticks`` if some of those each hold one option, and ``homes``
    if no tag is in two of them. ``syntax`` is the first of their ``syntaxes``.
    """

    cells: list[TagCell]
    codes: Array
    syntax: TagSyntax
    n_places: int
    notices: tuple[str, ...]
    ticks: OptionColumns | None = None
    homes: Mapping[str, int] = MappingProxyType({})
    syntaxes: Mapping[int, TagSyntax] = MappingProxyType({})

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
                f"rows. Set {option('blank_labels', 'unlabelled')}, or raise "
                f"{option('min_label_count')}."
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
        raise MlxError(f"{option('tag_separator')} is empty. Give the text between two tags.")
    column = _TagColumn(table, index, options)
    syntax = column.syntax()
    cell_of = column.read(syntax)
    about_gaps = column.settle_gaps(cell_of)
    n_places = max(len(syntax.items(cell)) for cell in column.cells) if syntax.bits else 0
    notices = (*about_gaps, *column.check(syntax, cell_of))
    blank, unknown = TagCell({}, CellState.BLANK), TagCell({}, CellState.UNKNOWN)
    cells = [*(cell_of.get(word, blank) for word in column.words), blank, unknown]
    codes = np.nan_to_num(column.codes, nan=len(cells) - 2).astype(int)
    codes[marked_cells(table, index, options.unknown_mark)] = len(cells) - 1
    if no_class := table.unlabelled.get(table.columns[index].name):
        cells = [
            TagCell({}, CellState.SKIPPED) if cell.tags == [no_class] else cell for cell in cells
        ]
    return TagRows(cells, codes, syntax, n_places, notices)


def read_option_column(table: Table, index: int, options: Options, ticks: OptionColumns) -> TagRows:
    """What each cell of a column for one option says."""
    words, codes = table.words(index)
    cells = [ticks.cell(index, word, options.unknown_mark) for word in (*words, "")]
    syntax = TagSyntax(AnnotationReader(), separator="")
    return TagRows(cells, as_indices(codes) % len(cells), syntax, 0, ())


class _TagColumn:
    """Works out how one column writes its tags, reads them, and checks the result.

    ``words`` are the distinct cells, ``cells`` those of them that are not the ``unknown_mark``,
    and ``plain`` those that are neither a list nor an object. ``stated`` is the user's separator.
    """

    def __init__(self, table: Table, index: int, options: Options) -> None:
        self.table, self.name, self.options = table, table.quoted_name(index), options
        self.stated = SEPARATOR_NAMES.get(options.tag_separator or "", options.tag_separator)
        self.whole_tags = as_names(options.whole_tags)
        self.words, self.codes = table.words(index)
        counts = np.bincount(as_indices(self.codes) + 1, minlength=len(self.words) + 1)
        self.n_rows = dict(zip(self.words, counts[1:].tolist(), strict=True))
        self.cells = [
            word for word in self.words if word and not is_mark(word, options.unknown_mark)
        ]
        not_listed = [cell for cell in self.cells if listed(cell) is None]
        self.plain = [cell for cell in not_listed if structured(cell) is None]
        self.is_structured = len(self.plain) < len(not_listed)

    def _about(self, cell: str, fault: str) -> str:
        """An error's message about the first row that has this cell."""
        return f"{self._where(cell)}: {quoted(cell)} in {self.name} {fault}"

    def _notice(self, cell: str, remark: str) -> str:
        """As ``_about``, but without the cell, since a notice may reach a result folder."""
        return f"{self._where(cell)}: {self.name} {remark}"

    def _where(self, cell: str) -> str:
        return self.table.where(int((self.codes == self.words.index(cell)).argmax()))

    def syntax(self) -> TagSyntax:
        reader = AnnotationReader(self.options.question, self.options.unknown_mark)
        syntax = TagSyntax(reader, self.stated or ";", cells=self.cells, whole_tags=self.whole_tags)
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
                    f"set {option('tag_separator')}."
                )

    def _separator(self, syntax: TagSyntax) -> str:
        # Microsoft Forms ends every option with a semicolon.
        if self.plain and all(cell.endswith(";") for cell in self.plain):
            return ";"
        bodies = {masked(syntax.body(cell), self.whole_tags): cell for cell in self.plain}
        examples = {mark: next((bodies[b] for b in bodies if mark in b), "") for mark in SEPARATORS}
        marks = [mark for mark in SEPARATORS if examples[mark]]
        if len(marks) > 1:
            raise MlxError(
                f"{self.table.path}: it is unclear what separates the tags in {self.name}, which "
                f"has {marks[0]!r} in {quoted(examples[marks[0]])} and {marks[1]!r} in "
                f"{quoted(examples[marks[1]])}. Set {option('tag_separator')}."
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
                fault = f"is one of vectors that mix −1, 0 and +1, {mixed_signs()}"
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
                f"one that means unknown with {option('unknown_mark')}. If the numbers are "
                "tags, list each once."
            )
            raise MlxError(self._about(repeating[0], fault))

    def settle_gaps(self, parsed: dict[str, TagCell]) -> list[str]:
        """Make a cell such as NA blank if blanks have a meaning, and otherwise ask what it is."""
        gaps = [cell for cell in self.plain if cell.lower() in _GAPS]
        if not gaps or self.table.parents:
            return []
        in_lists = {tag for text, cell in parsed.items() if text not in gaps for tag in cell.tags}
        notices = []
        for gap in gaps:
            if gap in in_lists or gap in self.whole_tags or gap not in parsed[gap].tags:
                continue
            if gap.lower() in _NAMED_GAPS:
                remark = f"has {quoted(gap)}, which counts as a tag. For no tag, leave a blank."
            elif self.options.blank_labels is None:
                fault = (
                    f"may be a tag or a blank. If it is a tag, set {option('whole_tags', gap)}. "
                    f"If not, say what a blank means, as with {option('blank_labels', 'off')}."
                )
                raise MlxError(self._about(gap, fault))
            else:
                del parsed[gap]
                self.plain.remove(gap)
                remark = (
                    f"has {quoted(gap)}, which is read as a blank. If it is a tag, set "
                    f"{option('whole_tags', gap)}."
                )
            notices.append(self._notice(gap, remark))
        return notices

    def check(self, syntax: TagSyntax, parsed: dict[str, TagCell]) -> Iterator[str]:
        """Refuse tags that look misread, and give notices about those that may be."""
        if syntax.bits:
            if not syntax.separator and self.options.label_names is None:
                yield self._notice(
                    self.cells[0],
                    "is read as vectors with one digit for each label. If so, name the labels "
                    f"with {option('label_names')}; if each cell is one tag, set "
                    f"{option('tag_separator', 'none')}.",
                )
            return
        if doubt := syntax.reader.fields.doubt():
            yield f"{self.table.path}: {self.name} {doubt}"
        cell_of = {tag: text for text, cell in parsed.items() for tag in sorted(cell.tags)}
        if cell_of and not self.stated and all(map(_WITH_SCORE.fullmatch, cell_of)):
            fault = (
                "seems to give each tag a score. If so, list only the tags that apply; if the "
                f"numbers belong to the names, set {option('tag_separator', syntax.separator)}."
            )
            raise MlxError(self._about(min(cell_of.values()), fault))
        yield from self._check_names(parsed, cell_of)
        if syntax.separator == "," and not self.stated:
            self._refuse_split_options(syntax)
        if self.stated != "none":
            yield from self._check_separator(syntax, parsed, cell_of)

    def _check_names(self, parsed: dict[str, TagCell], cell_of: dict[str, str]) -> Iterator[str]:
        """Tags that look like the remains of a broken list, or like a missing value."""
        tags = [tag for tag in cell_of if tag not in self.whole_tags]
        odd = [tag for tag in tags if _has_stray_marks(tag)]
        for tag in odd:
            bare = tag.strip(_STRAY_MARKS)
            if bare != tag and bare in cell_of:
                self._refuse_tag(cell_of[tag], tag, "has a stray bracket or quote")
        if odd:
            remark = f"has the tag {quoted(odd[0])}, with a stray bracket or quote, as written."
            yield self._notice(cell_of[odd[0]], remark)
        for tag in sorted({"nan", "NaN", "null"}.intersection(tags)):
            n_rows = sum(self.n_rows[text] for text, cell in parsed.items() if tag in cell.tags)
            if n_rows > _COMMON_SHARE * len(self.codes):
                self._refuse_tag(cell_of[tag], tag, "looks like a missing value")
            yield self._notice(cell_of[tag], f"has the tag {tag!r}, which is taken as written.")

    def _refuse_tag(self, cell: str, tag: str, fault: str) -> None:
        advice = f"Correct the cell, or if the tag is right, set {option('whole_tags', tag)}."
        raise MlxError(self._about(cell, f"gives the tag {quoted(tag)}, which {fault}. {advice}"))

    def _refuse_split_options(self, syntax: TagSyntax) -> None:
        parts_of = {cell: syntax.items(cell) for cell in self.plain if self.n_rows[cell]}
        if cell_of := split_options(parts_of, self.n_rows):
            first, *others = cell_of
            likewise = f", and likewise for {listing(map(repr, others))}" if others else ""
            fault = (
                "seems to have a tag that holds a comma. If so, set "
                f"{option('whole_tags', first)}{likewise}. If every comma separates two tags, set "
                f"{option('tag_separator', ',')}."
            )
            raise MlxError(self._about(cell_of[first], fault))

    def _check_separator(
        self, syntax: TagSyntax, parsed: dict[str, TagCell], cell_of: dict[str, str]
    ) -> Iterator[str]:
        # A name that a list puts in quotes is whole, and no separator would split it.
        tags = (tag for cell in self.plain for tag in sorted(parsed[cell].tags))
        unquoted = dict.fromkeys(tag for tag in tags if tag not in self.whole_tags)
        is_split = any(len(cell.tags) > 1 for cell in parsed.values())
        marks = SEPARATORS if self.stated else (*SEPARATORS, *_RARER_SEPARATORS)
        joined = joined_by(unquoted, [m for m in marks if m != syntax.separator], is_split)
        if not joined:
            if self.stated and self.plain and not any(self.stated in cell for cell in self.plain):
                yield (
                    f"{self.table.path}: the separator {self.stated!r} never occurs in "
                    f"{self.name}, so each cell is one tag. If that is right, set "
                    f"{option('tag_separator', 'none')}."
                )
            return
        mark, example, is_sure = joined
        word = {" ": "space", "\t": "tab"}.get(mark, mark)
        as_it_is = syntax.separator if is_split and syntax.separator else "none"
        advice = (
            f"If so, set {option('tag_separator', word)}; if it is one tag, set "
            f"{option('tag_separator', as_it_is)}."
        )
        if self.stated and is_split:
            advice = f"If so, write {self.stated!r} between them."
        remark = f"has {quoted(example)}, which looks like tags with the separator {word!r}."
        message = self._notice(cell_of[example], f"{remark} {advice}")
        if is_sure and not is_split:
            raise MlxError(message)
        yield message


def _has_stray_marks(tag: str) -> bool:
    unpaired = any(tag.count(a) != tag.count(b) for a, b in ("[]", "{}", "()"))
    return unpaired or bool(_STRAY_MARK.search(tag))
