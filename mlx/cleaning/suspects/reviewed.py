"""Reading a person's decisions from suspects files."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mlx.cleaning.decisions import ACTIONS, Decision, Decisions
from mlx.cleaning.suspects.checks import FORMAT_VERSION, Check, CheckCells, Round, version_of
from mlx.cleaning.suspects.sheet import NEEDED_COLUMNS, PAGE_SUFFIXES
from mlx.datasets.columns.assemble import Loaded
from mlx.datasets.concerns import table as concerns
from mlx.datasets.formats.words import plain_number, quoted
from mlx.datasets.label_lists import LabelLists, LabelSet, as_matrix, as_sets, loosely
from mlx.datasets.load import Source
from mlx.datasets.options import Options, as_names
from mlx.datasets.side_tables import SideTable
from mlx.errors import MlxError, listing, note, option, suggestion

_MOST_DIGITS = 18
_FIRST_WITH_CONCERNS = 3
# Their remedies help the editor, and touch no row or label.
_ABOUT_FEATURES = ("id", "free-text", "unspaced-text", "copies")
_SAME_OPTIONS = "Read the data with the options that the suspects were made with"


class _SheetLine(NamedTuple):
    row: str
    given: str
    suggested: str
    decision: str
    check: str


def with_decisions(
    earlier: Decisions, sheets: Sequence[SideTable], loaded: Loaded, checks: CheckCells
) -> Decisions:
    """``earlier``, and the decisions in these sheets, which replace earlier ones on their rows."""
    reader = _DecisionReader(earlier, loaded, checks)
    for sheet in sheets:
        reader.read(sheet)
    by_row = dict(earlier.by_row)
    for row, decision in reader.by_row.items():
        by_row[row] = _merged(by_row.get(row, decision), decision)
    _refuse_absent_rounds(reader.rounds, earlier.last_round, list(by_row.values()))
    size = max([earlier.sample.size, *(review.sample_size for review in reader.rounds)])
    last_round = max([earlier.last_round, *(review.number for review in reader.rounds)])
    sample = earlier.sample._replace(size=size)
    return replace(earlier, sample=sample, by_row=by_row, last_round=last_round)


def open_sheet(source: "Source | SideTable") -> SideTable:
    """A suspects file or frame, which must have the columns that decisions need."""
    if isinstance(source, SideTable):
        return source
    if isinstance(source, str | os.PathLike) and Path(source).suffix.lower() in PAGE_SUFFIXES:
        raise MlxError(
            f"{source} is the page, which holds no decision. Press Save there, and give the CSV "
            "file that your browser downloads."
        )
    sheet = SideTable.read(source)
    sheet.refuse_twins(NEEDED_COLUMNS)
    if absent := [name for name in NEEDED_COLUMNS if not sheet.has(name)]:
        raise MlxError(
            f"{sheet.path} is not a suspects file: it lacks the columns {listing(absent)}. List "
            "the suspects, and fill in their decision column."
        )
    return sheet


def as_first_read(options: Options, sheets: Sequence[SideTable]) -> Options:
    """The options that give the data the rows and labels that these sheets list.

    Before format 3, no concern changed or refused those, and a workbook's cells were taken raw.
    """
    versions = {version_of(cell.lower()) for s in sheets for cell in s.words("check") if cell}
    if min(versions, default=FORMAT_VERSION) >= _FIRST_WITH_CONCERNS:
        return options
    accepted = [name for name in concerns.NAMES if name not in _ABOUT_FEATURES]
    return replace(options, accept=(*as_names(options.accept), *accepted), raw_cells=True)


def _merged(old: Decision, new: Decision) -> Decision:
    """A row that is decided again still counts for the round in which it was first checked."""
    return new._replace(round=min(old.round, new.round), as_drawn=old.as_drawn or new.as_drawn)


def _refuse_absent_rounds(rounds: set[Round], n_known: int, decided: list[Decision]) -> None:
    numbers = {review.number for review in rounds}
    for review in sorted(rounds, key=lambda review: review.number):
        if review.n_earlier is None:
            if absent := set(range(n_known + 1, review.number)) - numbers:
                raise MlxError(
                    f"The suspects file of round {listing(sorted(absent))} is not given, so its "
                    "decisions would be lost. Give the files of all rounds."
                )
            continue
        n_given = sum(decision.round < review.number for decision in decided)
        if n_given < review.n_earlier:
            raise MlxError(
                f"Round {review.number} was listed after {review.n_earlier:,} decisions, and "
                f"{review.n_earlier - n_given:,} of them would be lost. Give the suspects files "
                "of all earlier rounds too, with every decision that they had."
            )


class _DecisionReader:
    """Gathers the decisions of several sheets, which must agree."""

    def __init__(self, earlier: Decisions, loaded: Loaded, checks: CheckCells) -> None:
        self._table = loaded.table
        self._dataset = loaded.dataset
        self._checks = checks
        self._lists = LabelLists(loaded.dataset, loaded.labels.spelt)
        self._labels_in = cache(self._with_ancestors)
        self._given = as_sets(earlier.unchanged.given)
        self._place_in_sample = np.argsort(earlier.sample.order)
        self._given_cells: set[str] = set()
        self._decided_at: dict[int, str] = {}
        self.by_row: dict[int, Decision] = {}
        self.rounds: set[Round] = set()

    def read(self, sheet: SideTable) -> None:
        columns = [sheet.words(name) for name in _SheetLine._fields]
        lines = list(map(_SheetLine._make, zip(*columns, strict=True)))
        self._given_cells = {line.given for line in lines}
        typed, idle, n_decided = [], [], 0
        for position, line in enumerate(lines):
            if not (line.decision or line.row or line.check):
                continue
            try:
                row, check = self._identify(line)
                if version_of(line.check.lower()) == 1:
                    self._confirm_place(sheet.take(np.array([position])), line, row)
                self.rounds.add(check.round)
                action = line.decision.lower() or self._implied(line, row, check)
                if not action:
                    continue
                decision = self._decision(action, line, row, check)
                self._add(row, decision, sheet.where(position))
            except MlxError as problem:
                raise sheet.error(position, str(problem)) from None
            n_decided += 1
            if not line.decision:
                typed.append(position)
            elif decision.action != action:
                idle.append(position)
        if typed:
            note(
                f"{sheet.where(typed[0])}: labels are typed under suggested with no decision, so "
                f"they count as relabel ({len(typed):,} such in all)."
            )
        if idle:
            note(
                f"{sheet.where(idle[0])}: relabel counts as keep, since suggested has the given "
                f"labels ({len(idle):,} such in all)."
            )
        if not n_decided:
            note(f"The decision column of {sheet.path} is blank, so it changes no row.")

    def _identify(self, line: _SheetLine) -> tuple[int, Check]:
        row = _whole_number(line.row) - 1
        cell = line.check.lower()
        if version_of(cell) > FORMAT_VERSION:
            raise MlxError("a newer mlx made this suspects file. Upgrade to read it.")
        check = self._checks.read(row, cell) if 0 <= row < len(self._dataset) else None
        if check is None:
            raise MlxError(
                f"these suspects were made from other data than {self._table.path} as it is now, "
                "or with other data options, or this row or check cell was changed. Apply them to "
                "the very data that they came from, with the same options, or list them anew."
            )
        return row, check

    def _confirm_place(self, cells: SideTable, line: _SheetLine, row: int) -> None:
        """Refuse a line whose number now means another row, which a check of version 1 misses."""
        dataset = self._dataset
        number = cells.words("line")[0] if cells.has("line") else ""
        if number:
            is_same = _whole_number(number) == self._table.lines[row]
        else:
            is_same = self._labels_in(line.given) == self._given[row] and all(
                loosely(cells.words(name)[0]) == loosely(dataset.aside[name][row])
                for name in dataset.aside.keys() - set(dataset.text)
                if cells.has(name) and name.lower() not in NEEDED_COLUMNS
            )
        if not is_same:
            raise MlxError(
                f"row {row + 1} is now {self._table.where(row)}, which is not the row that is "
                f"listed here. {_SAME_OPTIONS}, such as {option('blank_labels')} and "
                f"{option('header_row')}."
            )

    def _with_ancestors(self, cell: str) -> LabelSet:
        labels = self._lists.read(cell)
        if not self._dataset.hierarchy:
            return labels
        matrix = as_matrix([labels], len(self._dataset.label_names))
        return as_sets(self._dataset.hierarchy.lifted(matrix))[0]

    def _are_labels(self, cell: str) -> bool:
        try:
            self._labels_in(cell)
        except MlxError:
            return False
        return True

    def _is_typed_over(self, line: _SheetLine, check: Check) -> bool:
        if check.suggestion is None:
            return False
        if line.suggested in self._given_cells and not self._are_labels(line.suggested):
            return False  # A spreadsheet has rewritten the label everywhere, as 3-4 to a date.
        return self._checks.suggestion_digest(self._labels_in(line.suggested)) != check.suggestion

    def _implied(self, line: _SheetLine, row: int, check: Check) -> str:
        """What a line without a decision asks for by its other cells, if anything."""
        if check.suggestion is None:
            return ""
        if self._are_labels(line.given):
            self._refuse_other_given(line, row)
        if not line.suggested and check.suggestion != self._checks.suggestion_digest(()):
            raise MlxError(
                "suggested was emptied, but decision is blank. Write relabel if the row has no "
                "label, or delete the line if you did not check it."
            )
        return "relabel" if self._is_typed_over(line, check) else ""

    def _refuse_other_given(self, line: _SheetLine, row: int) -> None:
        if self._labels_in(line.given) != self._given[row]:
            raise MlxError(
                f"given is {quoted(line.given)}, but the data has "
                f"{quoted(self._lists.text(self._given[row]))}. {_SAME_OPTIONS}, and write new "
                "labels under suggested."
            )

    def _refuse_other_suggested(self, line: _SheetLine, row: int) -> None:
        if self._labels_in(line.suggested) != self._given[row]:
            raise MlxError(
                f"{quoted(line.suggested)} is typed under suggested, but the decision keep means "
                "the given labels. Write relabel, or empty suggested."
            )

    def _decision(self, action: str, line: _SheetLine, row: int, check: Check) -> Decision:
        if action not in ACTIONS:
            raise MlxError(
                f"the decision is {quoted(line.decision)}, but must be keep, remove, relabel or "
                f"blank.{suggestion(action, ACTIONS)}"
            )
        labels = self._given[row]
        if action != "remove":
            self._refuse_other_given(line, row)
        if action == "relabel":
            labels = self._labels_in(line.suggested)
            unknown = self._dataset.unknown
            if labels == self._given[row] and (unknown is None or not unknown[row].any()):
                action = "keep"
        elif action == "keep" and line.suggested and self._is_typed_over(line, check):
            self._refuse_other_suggested(line, row)
        in_order = row < len(self._place_in_sample)
        as_drawn = in_order and self._place_in_sample[row] < check.round.sample_size
        return Decision(action, labels, check.round.number, bool(as_drawn))

    def _add(self, row: int, decision: Decision, where: str) -> None:
        first = self.by_row.get(row, decision)
        first_at = self._decided_at.setdefault(row, where)
        if (first.action, first.labels) != (decision.action, decision.labels):
            raise MlxError(f"row {row + 1} has another decision in {first_at}. Leave one.")
        self.by_row[row] = _merged(first, decision)


def _whole_number(cell: str) -> int:
    """A number as a spreadsheet may show it: 12.0 and 12,00 are 12, but 12,000 is 12000."""
    if not cell.endswith((",000", ".000")):
        cell = plain_number(cell)
    return int("".join(filter(str.isdecimal, cell))[:_MOST_DIGITS] or 0)
