"""A finished study on the terminal, within 80 columns."""

import math
import re
import textwrap
from collections import Counter
from collections.abc import Iterable
from itertools import groupby, zip_longest
from typing import Any

import click
from rich.text import Text

from mlx.analysis.cautions import too_few_labels
from mlx.analysis.comparison import Comparison, count_significant
from mlx.analysis.study import Analysis
from mlx.analysis.wording import counted, joined, shortened
from mlx.cli.terminal import notice, plain, print_table
from mlx.metrics.table import TABLE
from mlx.results.reading import CLEAN, Noise, Pipeline, Results, Summary

Row = dict[str, Any]
_WIDTH = 80
_MOST_FAILURES = 12
_MOST_RANKED = 12
_MOST_ROWS = 20  # Of one table. With more methods, sweeps are shown by their means.
_MOST_MEMBERS = 3
_ROOM_FOR_NAMES = 30
_OTHER_COLUMNS = 3  # Beside the names and the leading metric.
_VISIBLE_WEIGHT = 0.005
# What an editor did, by its column in summary.csv. Each is shown if any editor did it.
_SHARES = {"removed": "removed", "added": "added", "errors_found": "found"}


def print_overview(study: Analysis) -> None:
    """Print the scores on each dataset and noise setting, then the ranking across datasets."""
    if study.means and (study.results.control_is_swept or len(study.results.methods) > _MOST_ROWS):
        _say(f"Each sweep is shown as its {study.mean_over}; summary.csv has every setting.")
        click.echo()
        study = study.means
    results = study.results
    for dataset, noise in dict.fromkeys(key[:2] for key in results.outcomes):
        _print_scores(study, dataset, noise)
    _print_tally(study)
    if any(outcome.means["errors_found"] > 0 for outcome in results.outcomes.values()):
        click.echo("`found` is the share of the wrong training rows that editing put right.")
    if any(outcome.failed and outcome.folds for outcome in results.outcomes.values()):
        click.echo("! marks a mean that lacks some folds.")
    if results.run.conventions != "mlx":
        _say(study.scoring)
    for noise in study.main_noises:
        _print_ranking(study, noise)
    for sentence in too_few_labels(study):
        notice(sentence)


def _say(text: str) -> None:
    click.echo(textwrap.fill(plain(text), _WIDTH, break_on_hyphens=False))


def _heading(metric: str) -> str:
    return TABLE[metric].heading if metric in TABLE else shortened(metric, 14)


def _mean_cell(outcome: Summary, metric: str) -> str:
    mean = outcome.means[metric]
    return "-" if math.isnan(mean) else f"{mean:.3f}"


def _leading_cell(outcome: Summary, metric: str) -> str:
    """The mean with its deviation, marked if jobs failed."""
    mean, deviation = outcome.means[metric], outcome.stds[metric]
    if math.isnan(mean):
        return "failed" if outcome.failed else "-"
    text = f"{mean:.3f}" if math.isnan(deviation) else f"{mean:.3f}±{deviation:.3f}"
    return f"{text}!" if outcome.failed else text


def _pair(
    study: Analysis, dataset: str | None, noise: Noise, method: Pipeline
) -> Comparison | None:
    """The test of a method against the control, or else against itself unedited."""
    if study.results.controls:
        pair = study.with_control(dataset, noise, method)
    else:
        pair = study.pair(dataset, noise, method, method.unedited)
    return pair if pair and pair.n else None


def _effect(pair: Comparison | None) -> Text:
    """The lead of ``pair.a``. It is called better or worse only if the test says so."""
    if pair is None:
        return Text("")
    if pair.winner is None:
        return Text(f"{pair.difference:+z.3f}", justify="left")
    word, colour = ("better*", "green") if pair.is_better else ("worse*", "red")
    return Text(f"{pair.difference:+.3f} {word}", style=f"bold {colour}", justify="left")


def _name_cells(methods: list[Pipeline]) -> list[list[str]]:
    """A classifier is named once, and a long name goes on beside its next editor."""
    # Where names must fold, a blank lets them do so before the bracket.
    must_fold = sum(max(map(len, names)) for names in zip(*methods, strict=True)) > _ROOM_FOR_NAMES
    bracket = " (" if must_fold else "("
    cells: list[list[str]] = []
    for classifier, group in groupby(methods, lambda method: method.classifier):
        editors = [method.editor.replace("(", bracket, 1) for method in group]
        lines = [classifier.replace("(", bracket, 1)]
        if must_fold and len(editors) > 1:
            lines = re.split(r"(?=\()", classifier, maxsplit=1)
        cells += map(list, zip_longest(lines, editors, fillvalue=""))
    return cells


def _other_metrics(results: Results, dataset: str, outcomes: Iterable[Summary]) -> list[str]:
    """The metrics to show beside the leading one, the most telling first."""
    # Average precision ranks a row's labels, which with two classes only repeats accuracy.
    ranking = "macro_auc" if results.is_two_class(dataset) else "average_precision"
    wanted = (ranking, "macro_f1", "hamming_loss")
    # With many labels only each row's best scores are kept.
    if any(math.isnan(o.means[ranking]) and not math.isnan(o.means["p_at_1"]) for o in outcomes):
        wanted = ("p_at_1", "p_at_5", "psp_at_5")
    return [name for name in wanted if name != results.metric and name in results.metrics]


def _print_scores(study: Analysis, dataset: str, noise: Noise) -> None:
    results, metric = study.results, study.results.metric
    outcomes = results.outcomes_on(dataset, noise)
    names, effect = ["classifier"], []
    if any(method.edited for method in results.methods):
        names, effect = ["classifier", "editor"], ["by editing"]
    if results.controls:
        effect = ["vs control"]
    shares = [name for name in _SHARES if any(o.means[name] > 0 for o in outcomes.values())]
    room = max(_OTHER_COLUMNS - len(shares) - len(effect), 0)
    others = _other_metrics(results, dataset, outcomes.values())[:room]

    rows = []
    for cells, (method, outcome) in zip(_name_cells(list(outcomes)), outcomes.items(), strict=True):
        edits = [outcome.means[name] if method.edited else math.nan for name in shares]
        row: list[str | Text] = [*cells[: len(names)]]
        row += ["" if math.isnan(share) else f"{share:.0%}" for share in edits]
        row.append(_leading_cell(outcome, metric))
        if effect:
            row.append(_effect(_pair(study, dataset, noise, method)))
        rows.append(row + [_mean_cell(outcome, other) for other in others])
    header = [*names, *(_SHARES[name] for name in shares), _heading(metric), *effect]
    title = f"{dataset}: {study.protocol(dataset)}"
    if noise != CLEAN:
        title += f", {study.noise_title(noise, dataset)}"
    print_table([*header, *map(_heading, others)], rows, len(names), title)
    if results.run.datasets[dataset].gold:
        _print_detection(study, outcomes)
    if noise == results.first_noise(dataset):
        _print_members(study, dataset)
    click.echo()


def _print_detection(study: Analysis, outcomes: dict[Pipeline, Summary]) -> None:
    scores = {
        study.editor_name(method): outcome.means["detection_ap"]
        for method, outcome in outcomes.items()
        if not (outcome.failed or math.isnan(outcome.means["detection_ap"]))
    }
    if scores:
        parts = "; ".join(f"{score:.3f} by {editor}" for editor, score in scores.items())
        _say(f"Finding the wrong rows (detection_ap): {parts}.")


def _print_members(study: Analysis, dataset: str) -> None:
    for (name, classifier), weights in study.results.members.items():
        heaviest = sorted(weights, key=weights.__getitem__, reverse=True)
        used = [f"{m} {weights[m]:.2f}" for m in heaviest if abs(weights[m]) >= _VISIBLE_WEIGHT]
        if name == dataset and used:
            _say(f"{classifier} used {joined(used, _MOST_MEMBERS)}.")


def _print_tally(study: Analysis) -> None:
    results = study.results
    pairs = [pair for key in results.outcomes if (pair := _pair(study, *key))]
    if not pairs:
        return
    tested = [pair for pair in pairs if pair.is_tested]
    baseline = f"the control {results.run.control}" if results.controls else "no editing"
    if not tested:
        reason = pairs[0].note.removeprefix("not tested: ")
        _say(f"No difference from {baseline} is tested on a single dataset ({reason}).")
        return
    n_untested = len(pairs) - len(tested)
    untested = f", and {n_untested} could not be tested" if n_untested else ""
    counts = dict(zip(("gain", "loss"), count_significant(tested), strict=True))
    changes = " and ".join(f"a significant {kind} in {n}" for kind, n in counts.items() if n)
    key = "* marks adjusted p < 0.05; the other differences" if changes else "The differences"
    whose = "the other methods' " if results.controls else ""
    _say(
        f"Against {baseline}, {whose}{_heading(results.metric)} has "
        f"{changes or 'no significant change in any'} of {len(tested)} tested "
        f"comparisons{untested}. {key} could be chance."
    )


def _print_ranking(study: Analysis, noise: Noise) -> None:
    results, ranking = study.results, study.ranking(noise)
    if len(ranking.datasets) < 2 or len(ranking.methods) < 2:
        return
    pairs = {m: study.pair(None, noise, m, other) for m, other in study.rivals(noise).items()}
    rows = []
    for position, (method, rank) in enumerate(ranking.average.items()):
        if position < _MOST_RANKED or method in results.controls.values():
            mean = results.mean_score(ranking.datasets, noise, method)
            rows.append([method, f"{rank:.2f}", f"{mean:.3f}", _effect(pairs.get(method))])
    title = f"Ranking on {_heading(results.metric)} over {len(ranking.datasets)} datasets"
    title += study.with_noise(noise)
    if len(rows) < len(ranking.methods):
        title += f" ({len(rows)} of {len(ranking.methods)} methods)"
    rival = "control" if results.controls else "first"
    click.echo()
    print_table(["method", "mean rank", "mean score", f"vs {rival}"], rows, title=title)
    tests = [pair for method in ranking.methods if (pair := pairs.get(method))]
    if any(pair.winner for pair in tests):
        _say("* marks adjusted p < 0.05 in Wilcoxon's test across datasets.")
        return
    if needed := max((pair.datasets_needed for pair in tests), default=0):
        _say(f"The datasets are too few for Wilcoxon's test; that takes at least {needed}.")
    else:
        _say(
            f"Wilcoxon's test, Holm-adjusted, finds no significant difference from the {rival} "
            "across datasets."
        )
    if ranking.leader and (behind := study.outranked(noise, ranking.leader)):
        _say(f"Nemenyi's test of the ranks puts {ranking.leader} ahead of {joined(behind)}.")


def print_warning(warning: dict[str, str]) -> None:
    """Show a warning about a dataset."""
    notice(f"{warning['dataset']}: {warning['message']}", "Warning")


def print_problems(run: Row, told: list[Row]) -> None:
    """Print the failed jobs, and the warnings that are not among those already ``told``."""
    for warning in run["warnings"]:
        if warning not in told:
            print_warning(warning)
    causes = Counter(
        (f"{job['dataset']}, {job['editor']}, {job['classifier']}", job["error"])
        for job in run["failures"]
    )
    if not causes:
        return
    lines = [f"Jobs without a result: {causes.total()}. The next run tries them again."]
    for (where, cause), count in list(causes.items())[:_MOST_FAILURES]:
        lines.append(f"  {where} ({counted(count, 'job')}): {plain(cause)}")
    if len(causes) > _MOST_FAILURES:
        lines.append("  The others are in the error column of folds.csv.")
    notice("\n".join(lines), "Error")
