"""A round in a few tables and sentences, for the terminal and for a notebook."""

import html
import math
import textwrap
from typing import NamedTuple

from mlx.cleaning.changes import Changes, has_any, sparse_labels
from mlx.cleaning.decisions import Decisions
from mlx.cleaning.progress import ErrorsLeft, errors_left, forecast, round_counts, wrong_share
from mlx.cleaning.rounds import Findings
from mlx.cleaning.sample import CONFIDENCE
from mlx.cleaning.suspects.sheet import SuspectsSheet, excerpt
from mlx.datasets.formats.table import FRAME
from mlx.editing.verdict import Verdict
from mlx.errors import option

_TOP_SUSPECTS = 5
_TOP_SHARE = 0.05
_ID_CHARACTERS = 20
_TEXT_CHARACTERS = 100
_LABEL_CHARACTERS = 80
_MOST_LABELS = 15


class OverviewTable(NamedTuple):
    """Its first ``n_text`` columns are text, and the others numbers."""

    title: str
    header: list[str]
    rows: list[list[str]]
    n_text: int = 1


class RoundOverview(NamedTuple):
    """What is shown of a round."""

    tables: list[OverviewTable]
    sentences: list[str]

    def as_html(self) -> str:
        parts = [f"<p>{'<br>'.join(map(html.escape, self.sentences))}</p>"]
        for table in self.tables:
            parts.append(f"<p><b>{html.escape(table.title)}</b></p><table>")
            parts.append(_html_row("th", table.header, table.n_text))
            parts += [_html_row("td", row, table.n_text) for row in table.rows]
            parts.append("</table>")
        # These classes keep a notebook from reading dollar signs as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _html_row(tag: str, cells: list[str], n_text: int) -> str:
    sides = ["left"] * n_text + ["right"] * (len(cells) - n_text)
    elements = (
        f'<{tag} style="text-align: {side}">{html.escape(cell)}</{tag}>'
        for side, cell in zip(sides, cells, strict=True)
    )
    return f"<tr>{''.join(elements)}</tr>"


def overview_of(
    decisions: Decisions, findings: Findings, sheet: SuspectsSheet | None, is_written: bool
) -> RoundOverview:
    """``sheet`` has no rows drawn anew. Without one, no editor has judged the rows."""
    changes, verdict = findings
    tables = [_label_table(changes)]
    if sheet and len(sheet.rows) > sheet.n_drawn:
        tables.insert(0, _suspects_table(sheet))
    sentences = _totals(changes, is_written)
    if verdict and not decisions.last_round:
        sentences += _against_gold(changes, verdict)
        sentences += _unchecked_estimate(changes, verdict)
    if decisions.last_round:
        sentences += _who_changed(decisions, findings)
    if verdict:
        sentences += verdict.remarks
    if decisions.last_round:
        sentences += [*_hit_rates(decisions), *_wrong_share(decisions, findings)]
        sentences += _outlook(decisions, findings)
    if is_written and (changes.corrected & ~decisions.checked).any():
        sentences.append(
            "Cross-validating the edited file flatters a classifier, since its test rows are "
            "edited too. Score on other rows, or let a study edit the training rows."
        )
    return RoundOverview(tables, sentences)


def _suspects_table(sheet: SuspectsSheet) -> OverviewTable:
    dataset, table = sheet.loaded.dataset, sheet.loaded.table
    ids = [name for name in dataset.aside if name not in dataset.text][:1]
    by_probability = sheet.verdict.probability is not None and dataset.votes is None
    score = "probability" if by_probability else "suspicion"
    by_row = table.parts or table.format in (None, "MATLAB", FRAME)
    rows = []
    for cells in list(sheet.lines(sheet.n_drawn + _TOP_SUSPECTS))[sheet.n_drawn :]:
        row = int(str(cells["row"])) - 1
        rows.append(
            [
                str(cells["row" if by_row else "line"]),
                *(dataset.aside[name][row][:_ID_CHARACTERS] for name in ids),
                *([excerpt(dataset, row, _TEXT_CHARACTERS)] if dataset.text else []),
                _shortened(str(cells["given"]).replace(";", "; ")) or "(none)",
                _shortened(str(cells["doubt"])),
                f"{cells[score]:.3f}",
            ]
        )
    text = [", ".join(dataset.text)] if dataset.text else []
    header = ["row" if by_row else table.unit, *ids, *text, "given", "doubt", score]
    title = "Most suspect rows" if dataset.votes is None else "Rows that most need one more answer"
    return OverviewTable(title, header, rows, len(header) - 1)


def _shortened(labels: str) -> str:
    return textwrap.shorten(labels, _LABEL_CHARACTERS, placeholder=" …")


def _label_table(changes: Changes) -> OverviewTable:
    counts = changes.label_counts()
    title = "Rows with each label"
    if len(counts) > 2 * _MOST_LABELS:
        title = f"Rows with the {_MOST_LABELS} of {len(counts):,} labels that change most"
        counts = sorted(counts, key=lambda count: -abs(count[1] - count[2]))[:_MOST_LABELS]
    rows = [[name, f"{before:,}", f"{after:,}"] for name, before, after in counts]
    return OverviewTable(title, ["label", "before", "after"], rows)


def _totals(changes: Changes, is_written: bool) -> list[str]:
    n_rows, n_removed = len(changes.keep), (~changes.keep).sum()
    remove, relabel, fill = "Cleaning would remove", "relabel", "It would fill"
    if is_written:
        remove, relabel, fill = "Removed", "relabelled", "Filled"
    sentences = [
        f"{remove} {n_removed:,} of {n_rows:,} rows ({n_removed / n_rows:.1%}) "
        f"and {relabel} {changes.relabelled.sum():,}."
    ]
    if changes.dataset.unknown is not None and changes.completed.any():
        filled = changes.filled[changes.keep]
        n_unknown = changes.dataset.unknown[changes.keep].sum()
        n_on = (changes.labels[changes.keep] * filled).sum()
        sentences.append(
            f"{fill} {filled.sum():,} of {n_unknown:,} unknown cells, {n_on:,} of them as on."
        )
    return sentences


def _against_gold(changes: Changes, verdict: Verdict) -> list[str]:
    dataset = changes.dataset
    if dataset.gold is None:
        return []
    differs = sparse_labels(dataset.gold, len(dataset.label_names)) != changes.given
    if dataset.unknown is not None:
        differs = differs > sparse_labels(dataset.unknown, len(dataset.label_names))
    wrong = has_any(differs)
    judged = (-verdict.suspicion).argsort(kind="stable")
    top = judged[: math.ceil(_TOP_SHARE * len(judged))]
    edited = changes.corrected
    return [
        f"By the gold labels {wrong[judged].mean():.1%} of the rows are wrong: "
        f"{wrong[top].sum():,} of the {len(top):,} most suspect, and {wrong[edited].sum():,} of "
        f"the {edited.sum():,} that the editor picks."
    ]


def _unchecked_estimate(changes: Changes, verdict: Verdict) -> list[str]:
    if verdict.probability is None:
        return []
    is_probable = verdict.probability > 0.5
    is_edited = changes.corrected[: len(is_probable)]
    sentences = [f"The editor takes {_rows(int(is_probable.sum()))} for probably wrong."]
    if n_spared := int((is_probable & ~is_edited).sum()):
        why = "for a person to check"
        if changes.dataset.votes is not None:
            why = "since it finds no better labels than the vote's"
        sentences.append(f"It leaves {n_spared:,} of them unchanged, {why}.")
    if n_further := int((is_edited & ~is_probable).sum()):
        sentences.append(f"It also changes {_rows(n_further)} that it doubts less.")
    return [
        " ".join([*sentences, "It cannot see an error that similar rows share."]),
        f"Only rows that are drawn at random ({option('sample')}) and checked can tell the share "
        "of wrong rows.",
    ]


def _who_changed(decisions: Decisions, findings: Findings) -> list[str]:
    decided, checked = decisions.changes, decisions.checked
    sentences = [
        f"You checked {_rows(int(checked.sum()))}, removed {(~decided.keep).sum():,} and "
        f"relabelled {decided.relabelled.sum():,}."
    ]
    if n_learned := int((findings.changes.relabelled & ~checked).sum()):
        sentences.append(f"The editor relabels {n_learned:,} more, in the light of your checks.")
    elif findings.verdict and findings.verdict.learned == "nothing" and not checked.all():
        sentences.append("Your checks do not show that the editor would mend other rows.")
    return sentences


def _hit_rates(decisions: Decisions) -> list[str]:
    return [
        f"Round {counts.round}: {counts.suspects_wrong:,} of the {counts.suspects:,} suspects "
        f"that you checked were wrong ({counts.hit_rate:.0%})."
        for counts in round_counts(decisions)
        if counts.suspects
    ]


def _wrong_share(decisions: Decisions, findings: Findings) -> list[str]:
    drawn, wrong = decisions.drawn, decisions.changes.corrected
    share = wrong_share(decisions, findings)
    if share is None:
        return [
            "Suspects cannot tell how many errors are left. For that, list the next ones with "
            f"{option('sample', 100)}, and check the drawn rows."
        ]
    interval = f"{CONFIDENCE:.0%} interval {share.low:.1%} to {share.high:.1%}"
    evidence = (
        f"you found {wrong.sum():,}, and {wrong[drawn.rows].sum():,} of the {len(drawn.rows):,} "
        "checked rows that were drawn at random were wrong"
    )
    if share.estimate is None:
        sentences = [f"The share of wrong rows is uncertain ({interval}): {evidence}."]
    else:
        sentences = [
            f"An estimated {share.estimate:.1%} of all rows were wrong before this review "
            f"({interval}): {evidence}."
        ]
    if n_skipped := int((~decisions.checked[decisions.sample.rows]).sum()):
        sentences.append(
            f"Of the {decisions.sample.size:,} drawn rows, {n_skipped:,} "
            f"{'was' if n_skipped == 1 else 'were'} skipped, which widens the interval. They come "
            "first in the next round. Mark a right row with keep."
        )
    return sentences


def _outlook(decisions: Decisions, findings: Findings) -> list[str]:
    if decisions.checked[decisions.sample.order].all():
        return ["Every row is checked."]
    sentences = []
    if left := errors_left(decisions, findings):
        sentences.append(_left_in_words(left))
        if left.estimate is not None and left.high > 3 * left.estimate:
            sentences.append(
                f"The drawn rows are too few to rule out {left.high:,}. Before you stop, check "
                f"more of them ({option('sample', 100)}) if that many would matter."
            )
    if expected := forecast(decisions, findings):
        worth = "is worth it" if expected.is_worthwhile else "would find little"
        sentences.append(
            f"Another round {worth}: about {expected.hit_rate * expected.n_suspects:.0f} of the "
            f"next {expected.n_suspects:,} suspects should prove wrong."
        )
        if expected.n_edited:
            sentences.append(
                f"The editor already changes {expected.n_edited:,} of those suspects. The ones "
                "that it mends do not count as left."
            )
    return sentences


def _left_in_words(left: ErrorsLeft) -> str:
    if left.estimate is None:
        return f"Wrong rows left in the cleaned data: between {left.low:,} and {left.high:,}."
    return (
        f"Wrong rows left in the cleaned data: about {left.estimate:,} "
        f"(between {left.low:,} and {left.high:,})."
    )


def _rows(count: int) -> str:
    return "1 row" if count == 1 else f"{count:,} rows"
