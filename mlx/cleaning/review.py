"""The review of one dataset, from its first suspects to the cleaned data."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from mlx._runtime.files import all_or_none, write_file
from mlx.cleaning import outputs
from mlx.cleaning.changes import Changes
from mlx.cleaning.cleaned.frames import edited_frame, file_frame
from mlx.cleaning.cleaned.item_table import cleaned_items
from mlx.cleaning.cleaned.rewrite import edited_cells
from mlx.cleaning.decisions import Decisions
from mlx.cleaning.overview import RoundOverview, overview_of
from mlx.cleaning.progress import errors_left, forecast, round_counts
from mlx.cleaning.rounds import Findings, Judge
from mlx.cleaning.sample import Sample
from mlx.cleaning.suspects.checks import CheckCells
from mlx.cleaning.suspects.reviewed import open_sheet, with_decisions
from mlx.cleaning.suspects.sheet import NEEDED_COLUMNS, SuspectsSheet, change_log
from mlx.datasets.annotators.items import has_several_answers
from mlx.datasets.columns.assemble import Loaded
from mlx.datasets.load import Source
from mlx.datasets.options import FilePath
from mlx.datasets.side_tables import SideTable
from mlx.errors import MlxError, option

_PROGRESS_TYPES = {
    **dict.fromkeys(("round", "drawn", "drawn_wrong", "suspects", "suspects_wrong"), "int64"),
    **dict.fromkeys(("hit_rate", "left", "left_low", "left_high", "next_hit_rate"), "float64"),
    "worth_another_round": "boolean",
}


class Review:
    """What ``mlx.edit`` returns. The editor runs when it is first needed, and after ``decide``."""

    def __init__(
        self,
        loaded: Loaded,
        judge: Judge,
        *,
        frame: pd.DataFrame | None = None,
        inputs: Sequence[Path] = (),
        opinions: Sequence[str] = (),
        learn: bool = True,
    ) -> None:
        self._loaded = loaded
        self._judge = judge
        self._frame = frame
        self._inputs = list(inputs)
        self._opinions = opinions
        self._learn = learn
        self._checks = CheckCells(loaded)
        sample = Sample.of(self._checks.file_key, len(judge.rows))
        self._decisions = Decisions(Changes.none(loaded.dataset), sample, {})
        self._judged: Findings | None = None

    def suspects(self, sample: int = 0) -> pd.DataFrame:
        """The suspects file: the rows that have no decision yet, the most suspect first.

        Parameters
        ----------
        sample : int, default=0
            Put this many rows that are drawn at random in front. Only those can tell how many
            errors are left.
        """
        lines = list(self._sheet(sample).lines())
        sheet = pd.DataFrame(lines, columns=None if lines else list(NEEDED_COLUMNS))
        # Columns of objects take lists of labels, and classes that are numbers.
        types = {"suggested": object, "decision": object}
        types |= {name: float for name in ("suspicion", "probability") if name in sheet}
        return self._with_index(sheet.astype(types))

    def decide(self, *sheets: "Source | SideTable") -> "Review":
        """Take the decisions in these suspects, which are data frames or files.

        A decision replaces that of an earlier call on the same row. If a sheet is refused, the
        review stays as it was.
        """
        tables = list(map(open_sheet, sheets))
        self._decisions = with_decisions(self._decisions, tables, self._loaded, self._checks)
        self._inputs += [table.path for table in tables]
        self._judged = None
        return self

    def cleaned(self) -> pd.DataFrame:
        """A copy of your data frame, with its index and types, and with the changes made.

        For a path, it has the file's columns. Several annotators' answers become a row for
        each item.
        """
        loaded, changes = self._loaded, self._changes_to_make()
        if has_several_answers(loaded):
            return cleaned_items(loaded, changes, self._frame)
        frame = file_frame(loaded) if self._frame is None else self._frame
        keep, cells = edited_cells(loaded, changes.keep, changes.Y, changes.known)
        return edited_frame(frame, loaded.whole, keep, cells)

    def changes(self) -> pd.DataFrame:
        """A row for each change: the labels before and after, and who made it."""
        lines, columns = change_log(self._loaded, self._findings().changes, self._decisions.checked)
        return self._with_index(pd.DataFrame(lines, columns=columns))

    def progress(self) -> pd.DataFrame:
        """A row for each round. The last one also says what is left, and whether to go on."""
        rounds = [
            counts._asdict() | {"hit_rate": counts.hit_rate}
            for counts in round_counts(self._decisions)
        ]
        if rounds and (left := errors_left(self._decisions, self._findings())):
            rounds[-1] |= {"left": left.estimate, "left_low": left.low, "left_high": left.high}
        if rounds and (expected := forecast(self._decisions, self._findings())):
            rounds[-1]["next_hit_rate"] = expected.hit_rate
            rounds[-1]["worth_another_round"] = expected.is_worthwhile
        return pd.DataFrame(rounds, columns=list(_PROGRESS_TYPES)).astype(_PROGRESS_TYPES)

    def save(
        self,
        output: FilePath | None = None,
        *,
        suspects: FilePath | None = None,
        changes: FilePath | None = None,
        sample: int = 0,
        force: bool = False,
    ) -> list[Path]:
        """Write all of these files or none, and return their paths.

        Parameters
        ----------
        output : path, optional
            The cleaned data, in the format of the file that was read.
        suspects : path, optional
            The page for checking rows if it ends in ``.html``, and otherwise a CSV file.
        changes : path, optional
            The table of ``changes``, as CSV.
        sample : int, default=0
            As for ``suspects``.
        force : bool, default=False
            Replace files that exist. An input is never replaced.
        """
        if sample and not suspects:
            raise MlxError(f"{option('sample')} needs {option('suspects')}, to list the rows in.")
        data, sheet, log = (Path(path) if path else None for path in (output, suspects, changes))
        loaded = self._loaded
        outputs.check_paths(loaded, data, sheet, log, self._inputs, force)
        contents: dict[Path, bytes] = {}
        if data:
            contents |= outputs.data_files(loaded, self._changes_to_make(), data)
        if sheet:
            contents[sheet] = outputs.suspects_file(self._sheet(sample), sheet)
        if log:
            lines = change_log(loaded, self._findings().changes, self._decisions.checked)
            contents[log] = outputs.spreadsheet_file(*lines)
        with all_or_none():
            for path, content in contents.items():
                write_file(path, content)
        return list(contents)

    def overview(self, is_written: bool = False) -> RoundOverview:
        """The tables and sentences that the command prints."""
        findings = self._findings()
        sheet = self._sheet(0) if findings.verdict else None
        return overview_of(self._decisions, findings, sheet, is_written)

    def __repr__(self) -> str:
        data, decisions = self._loaded.dataset, self._decisions
        return f"<Review of {data.name!r}: {len(decisions.by_row):,} of {len(data):,} rows checked>"

    def _repr_html_(self) -> str:
        return self.overview().as_html()

    def _editors_findings(self) -> Findings:
        if self._judged is None:
            self._judged = self._judge.findings(self._decisions)
        return self._judged

    def _findings(self) -> Findings:
        return self._editors_findings() if self._learn else Findings(self._decisions.changes, None)

    def _changes_to_make(self) -> Changes:
        changes = self._findings().changes
        if not changes.keep[: len(self._judge.rows)].any():
            raise MlxError(f"No row of {changes.dataset.name} would be left.")
        return changes

    def _sheet(self, sample: int) -> SuspectsSheet:
        if sample < 0 or sample != int(sample):
            raise MlxError(f"{option('sample')} must be a number of rows, but is {sample}.")
        changes, verdict = self._editors_findings()
        if verdict is None:
            raise MlxError(
                f"{option('method', self._judge.method)} suspects no row. To check random rows, "
                f"use {option('sample', 100)}."
            )
        return SuspectsSheet(
            self._loaded,
            self._checks,
            self._decisions,
            changes,
            verdict,
            self._opinions,
            int(sample),
        )

    def _with_index(self, table: pd.DataFrame) -> pd.DataFrame:
        """With each row's label in the user's frame, unless those labels only count the rows."""
        frame = self._frame
        if frame is None or frame.index.equals(pd.RangeIndex(len(frame))) or "index" in table:
            return table
        positions = self._loaded.rows[table["row"].to_numpy(dtype=int) - 1]
        table.insert(1, "index", frame.index.to_flat_index()[positions])
        return table
