"""A survey's question with a column for each option, which holds that option where it is ticked."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mlx._learn.base.arrays import Array
from mlx.datasets.formats.table import Table
from mlx.datasets.formats.words import GAP_MARKS, GAP_WORDS, as_indices, plain_number, quoted
from mlx.datasets.options import Options, as_names
from mlx.datasets.states import CellState, TagCell, is_mark
from mlx.datasets.tags.syntax import listed, structured
from mlx.errors import MlxError, listing, option

TICKED = ("checked", "selected", "ticked")
UNTICKED = ("unchecked", "not checked", "unselected", "not selected", "unticked", "not ticked")
_NO = (*UNTICKED, "no", "n", "false", "0")
_MOST_EQUAL_WRITE_INS = 2
NO_TAGS = "[]"  # as an edited copy says none, where a blank row would be unlabelled


class OptionColumns(NamedTuple):
    """``option_of`` has each column's option, or is empty for one that nobody ticked.

    ``unticked`` is the word for no, if not a blank. ``unanswered`` are words for no answer.
    """

    option_of: dict[int, str]
    unticked: str = ""
    unanswered: tuple[str, ...] = ()

    def cell(self, index: int, word: str, mark: str | None) -> TagCell:
        """What a word in one of the columns says."""
        word, tag = _plain(word), self.option_of[index]
        if word and word == tag:
            return TagCell({tag: CellState.ON})
        if word and word in (self.unticked, NO_TAGS):
            return TagCell({})
        state = CellState.UNKNOWN if word and is_mark(word, mark) else CellState.BLANK
        # Unless a word says no, a blank beside a tick does.
        is_open = state == CellState.UNKNOWN or self.unticked
        return TagCell({tag: state} if tag and is_open else {}, state)

    def notices(self, table: Table) -> tuple[str, ...]:
        meanings = [f"{quoted(word)} is read as no answer" for word in self.unanswered]
        if self.unticked:
            meanings.insert(0, f"{quoted(self.unticked)} is read as not ticked")
        if not meanings:
            return ()
        columns = listing(map(table.quoted_name, self.option_of), 2)
        return (f"{table.path}: each of {columns} has one option, and {listing(meanings)}.",)


def _plain(word: str) -> str:
    """pandas saves the codes 0 and -99 as 0.0 and -99.0, but only in a column that has blanks."""
    return plain_number(word) if word == "0.0" or word.startswith("-") else word


def _words_by_row(table: Table, index: int, options: Options) -> Array:
    """A column's cells. Those that name nothing are empty, but the unknown mark is None."""
    words, codes = table.words(index)
    plain = [
        None if is_mark(word, options.unknown_mark) else _plain(word).replace(NO_TAGS, "")
        for word in words
    ]
    return np.array([*plain, ""], dtype=object)[as_indices(codes)]


class _Answers:
    """The cells of several columns, and the words that are ``shared`` among those columns."""

    def __init__(self, table: Table, columns: Sequence[int], options: Options) -> None:
        self.cells = np.column_stack([_words_by_row(table, index, options) for index in columns])
        self.words = [set(column) - {"", None} for column in self.cells.T]
        uses = Counter(word for words in self.words for word in words)
        self.shared = sorted(word for word, count in uses.items() if count > 1)

    def names_no_tag(self, word: str) -> bool:
        """A list of tags would not have a tag twice in one row."""
        return word.lower() in UNTICKED or bool(((self.cells == word).sum(axis=1) > 1).any())


def only_say_yes_or_no(table: Table, columns: Sequence[int], options: Options) -> bool:
    """Whether all columns have the same words for yes and no, and so no names of tags."""
    answers = _Answers(table, columns, options)
    words = {word for word in set().union(*answers.words) if word.lower() not in GAP_WORDS}
    has_no = any(word.lower() in _NO for word in words)
    is_yes_or_no = len(words) == 1 or (len(words) == 2 and has_no)
    return is_yes_or_no and all(map(answers.names_no_tag, words))


def find_option_columns(
    table: Table, columns: Sequence[int], options: Options
) -> OptionColumns | None:
    """Those of the columns that each have one word of their own, if there are several."""
    if len(columns) < 2 or options.tag_separator not in (None, "none"):
        return None
    answers = _Answers(table, columns, options)
    whole_tags = as_names(options.whole_tags)
    if not all(answers.names_no_tag(word) and word not in whole_tags for word in answers.shared):
        return None
    option_of, places = {}, []
    for place, (index, words) in enumerate(zip(columns, answers.words, strict=True)):
        own = words.difference(answers.shared)
        own = {word for word in own if not _names_no_option(word)} or own
        if len(own) <= 1 and all(listed(word) is structured(word) is None for word in own):
            option_of[index] = "".join(own)
            places.append(place)
    # Two people's answers also share their words, and one of them may have used a further one.
    are_known = all(map(_names_no_option, answers.shared))
    n_options = sum(map(bool, option_of.values()))
    if len(option_of) < 2 or n_options < (1 if are_known else 2):
        return None
    found = _with_shared_words(table, option_of, answers.cells[:, places])
    for index, words in zip(columns, answers.words, strict=True):
        if index not in option_of and found.unticked in words:
            raise _no_option(table, index)
    return found


def _names_no_option(word: str) -> bool:
    return word.lower() in GAP_WORDS - {"none"} or word.lower() in UNTICKED


def _with_shared_words(table: Table, option_of: dict[int, str], cells: Array) -> OptionColumns:
    """Tell the word for no from those for no answer, which never stand beside a tick."""
    is_ticked = (cells == np.array(list(option_of.values()), dtype=object)) & (cells != "")
    others = set(cells[~is_ticked]) - {"", None}
    beside_ticks = set(cells[is_ticked.any(axis=1, keepdims=True) & ~is_ticked]) - {None}
    known = [word for word in sorted(others) if word.lower() in _NO]
    candidates = known or sorted(beside_ticks)
    if len(candidates) > 1:
        candidates = [word for word in candidates if word.lower() not in GAP_WORDS | GAP_MARKS]
    unticked = next(iter(candidates), "")
    unclear = sorted(
        word for word in beside_ticks - {"", unticked} if word.lower() not in GAP_WORDS | GAP_MARKS
    )
    if unclear:
        row, place = np.argwhere(cells == unclear[0])[0]
        raise MlxError(
            f"{table.where(row)}: it is unclear what {quoted(unclear[0])} means in "
            f"{table.quoted_name(list(option_of)[place])}, since other options that are not "
            f"ticked have {quoted(unticked) if unticked else 'a blank'}. If it stands for unknown, "
            f"set {option('unknown_mark', unclear[0])}; otherwise write them alike."
        )
    return OptionColumns(option_of, unticked, tuple(sorted(others - {unticked})))


def refuse_write_ins(table: Table, columns: Sequence[int], found: OptionColumns) -> None:
    """Refuse a column of the question that holds people's own words, and not an option."""
    tags = {index: tag for index, tag in found.option_of.items() if tag}
    unnamed = [index for index, tag in tags.items() if not table.columns[index].name.endswith(tag)]
    # If the other options are in their columns' names, a rare word that is not was typed in.
    are_named = 2 * len(unnamed) < len(tags)
    for index in columns:
        is_rare = np.count_nonzero(table.text(index) == tags.get(index)) <= _MOST_EQUAL_WRITE_INS
        if index not in found.option_of or (are_named and index in unnamed and is_rare):
            raise _no_option(table, index)


def _no_option(table: Table, index: int) -> MlxError:
    cells = table.text(index)
    rarest, _ = Counter(filter(None, cells)).most_common()[-1]
    return MlxError(
        f"{table.where(int((cells == rarest).argmax()))}: {table.quoted_name(index)} has "
        f"{quoted(rarest)}, while the columns beside it each hold just their one option. Correct "
        "the cell, or if people wrote in this column, leave it out with "
        f"{option('drop', [table.columns[index].name])}."
    )
