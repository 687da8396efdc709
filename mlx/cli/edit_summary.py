"""What ``mlx edit`` shows in the terminal."""

import math
from typing import Any

import click

from mlx.base.arrays import Array
from mlx.cleaning.decisions import Decisions
from mlx.cleaning.review import Changes, Findings
from mlx.cleaning.review_sheet import ReviewSheet, excerpt
from mlx.cleaning.sample import CONFIDENCE
from mlx.cli.terminal import notice, print_table
from mlx.datasets import Dataset
from mlx.datasets.columns.assemble import Loaded
from mlx.editing import DisambiguateEditor, LikelihoodEditor, ReviewEditor

_TOP_SUSPECTS = 5
_TOP_SHARE = 0.05
_ID_CHARACTERS = 20
_TEXT_CHARACTERS = 100
_MOST_LABELS = 15


def print_suspects(loaded: Loaded, sheet: ReviewSheet) -> None:
    """The most suspect of the rows that have no decision yet."""
    dataset, table, rows = loaded.dataset, loaded.table, sheet.suspects[:_TOP_SUSPECTS]
    ids = [name for name in dataset.aside if name not in dataset.text][:1]
    score = "suspicion" if sheet.findings.probability is None else "probability"
    by_row = table.parts or table.format in (None, "MATLAB")
    lines = [
        [
            entry["row" if by_row else "line"],
            *(dataset.aside[name][row][:_ID_CHARACTERS] for name in ids),
            *([excerpt(dataset, row, _TEXT_CHARACTERS)] if dataset.text else []),
            entry["given"].replace(";", "; ") or "(none)",
            entry["doubt"],
            f"{entry[score]:.3f}",
        ]
        for row, entry in zip(rows, sheet.entries(rows), strict=True)
    ]
    text = [", ".join(dataset.text)] if dataset.text else []
    header = ["row" if by_row else table.unit, *ids, *text, "given", "doubt", score]
    if lines:
        print_table(header, lines, left=len(header) - 1, title="Most suspect rows")
        click.echo()


def print_changes(dataset: Dataset, changes: Changes, done: bool) -> None:
    """Each label's rows before and after, and the totals."""
    counts, title = changes.label_counts(dataset), "Rows with each label"
    if len(counts) > 2 * _MOST_LABELS:
        title = f"Rows with the {_MOST_LABELS} of {len(counts):,} labels that change most"
        counts = sorted(counts, key=lambda count: -abs(count[1] - count[2]))[:_MOST_LABELS]
    print_table(
        ["label", "before", "after"],
        [[name, f"{before:,}", f"{after:,}"] for name, before, after in counts],
        title=title,
    )
    removed, relabelled = (~changes.keep).sum(), changes.relabelled(dataset).sum()
    remove, relabel = ("Removed", "relabelled") if done else ("The editor would remove", "relabel")
    click.echo(
        f"\n{remove} {removed:,} of {len(dataset):,} rows ({removed / len(dataset):.1%}) "
        f"and {relabel} {relabelled:,}."
    )
    if dataset.unknown is not None and changes.filled.any():
        unknown, filled = dataset.unknown[changes.keep], changes.filled[changes.keep]
        click.echo(
            f"{'Filled' if done else 'It would fill'} {filled.sum():,} of {unknown.sum():,} "
            f"unknown cells, {(changes.Y[changes.keep][filled] != 0).sum():,} of them as on."
        )


def print_verdict(dataset: Dataset, editor: Any, findings: Findings) -> None:
    """What an editor that had no checked rows makes of the data as a whole."""
    if dataset.gold is not None:
        _print_real_errors(dataset, dataset.gold, findings)
    if isinstance(editor, LikelihoodEditor):
        _print_estimate(editor, findings)
    elif isinstance(editor, DisambiguateEditor):
        click.echo(f"About {editor.errors_per_row_:.2f} labels a row look {editor.errors}.")
        if editor.held_back_:
            notice("Clean data may look so too, so the editor changes no label.")


def _print_real_errors(dataset: Dataset, gold: Array, findings: Findings) -> None:
    """How many of the suspects are wrong by the verified labels."""
    differs = gold != dataset.Y
    if dataset.unknown is not None:
        differs &= ~dataset.unknown
    wrong = differs.reshape(len(dataset), -1).any(axis=1)
    judged, changes = findings.ranking, findings.changes
    top = judged[: math.ceil(_TOP_SHARE * len(judged))]
    edited = ~changes.keep | changes.relabelled(dataset)
    click.echo(
        f"By the gold labels {wrong[judged].mean():.1%} of the rows are wrong: "
        f"{wrong[top].sum():,} of the {len(top):,} most suspect, and {wrong[edited].sum():,} of "
        f"the {edited.sum():,} that the editor picks."
    )


def _print_estimate(editor: LikelihoodEditor, findings: Findings) -> None:
    """The likelihood editor's estimate, and why it edits more rows than that, or fewer."""
    click.echo(
        f"To the editor, {editor.noise_share_:.1%} of the rows look wrong. Far more may be, since "
        "an error\nthat similar rows share looks right. Only rows that are drawn at random and\n"
        "checked, as those of --sample, can tell the share of wrong rows."
    )
    if editor.held_back_:
        notice(
            f"The features say little about the labels (they explain "
            f"{editor.explained_variance_:.0%} of their variance), so hard rows look like wrong "
            "ones, and the estimate may also be too high. The editor holds back, and "
            f"leaves {editor.held_back_:,} further doubtful rows as they are. Give it a better "
            "model's --scores, or overrule it with --set min_probability=P.",
            "Warning",
        )
    if spared := len(editor.protected_):
        rows = "1 row that is" if spared == 1 else f"{spared:,} rows that are"
        notice(
            f"The editor leaves {rows} probably wrong, so that no label loses too many of its "
            "rows. A rare label may be a misspelt one: review them with --suspects."
        )
    removed = editor.probability_[~findings.changes.keep[: len(editor.probability_)]]
    if editor.min_probability is None and (removed <= 0.5).any():
        notice(
            f"Of the {len(removed):,} rows to remove, {(removed > 0.5).sum():,} are probably "
            "wrong. The rest are doubtful, and go too because a wrong row harms a classifier more "
            "than a right one helps it. To remove only the probable errors, add "
            "--set min_probability=0.5."
        )


def print_learning(
    dataset: Dataset, decisions: Decisions, changes: Changes, editor: ReviewEditor
) -> None:
    """Which of the changes are the person's own, and which were learned from those."""
    decided, checked = decisions.changes, decisions.checked
    click.echo(
        f"Of the {checked.sum():,} rows that you checked, you removed {(~decided.keep).sum():,} "
        f"and relabelled {decided.relabelled(dataset).sum():,}."
    )
    if editor.learned_:
        learned = (changes.relabelled(dataset) & ~checked).sum()
        click.echo(f"What the editor has learned from them relabels {learned:,} more.")
    elif editor.learn and not checked.all():
        click.echo("They do not show that learning from them would help, so no other row changes.")


def print_wrong_share(decisions: Decisions) -> None:
    """What the rows that were drawn at random say about all rows."""
    share, skipped = decisions.wrong_share(), decisions.n_skipped
    if share.n_checked:
        click.echo(
            f"An estimated {share.n_wrong / share.n_checked:.1%} of all rows were wrong before "
            f"this review ({CONFIDENCE:.0%} interval {share.low:.1%} to {share.high:.1%}):\n"
            f"{share.n_wrong:,} of the {share.n_checked:,} checked rows that were drawn at random."
        )
    else:
        notice(
            "No row that was drawn at random is checked, and suspects cannot tell what share of "
            "all rows is wrong. For that, use --suspects with --sample 200."
        )
    if skipped:
        notice(
            f"Of the {decisions.sample.size:,} drawn rows, {skipped:,} "
            f"{'was' if skipped == 1 else 'were'} skipped. If hard rows were skipped, or only "
            "wrong ones were marked, the share is misleading. Mark a right row with keep. Skipped "
            "rows come first again in the next suspects file.",
            "Warning",
        )
