"""The tables that compare methods: the standings, each metric, and all metrics at once."""

import math
import re
from dataclasses import replace
from itertools import product

from mlx.report.analysis.comparison import Comparison
from mlx.report.analysis.ranking import best_methods
from mlx.report.analysis.study import Analysis
from mlx.report.analysis.wording import (
    MISSING,
    capitalized,
    decimals_for,
    metric_name,
    metric_title,
    number,
    p_number,
    signed,
)
from mlx.report.tables.table import (
    BETTER,
    CONTROL_LOSES,
    CONTROL_WINS,
    INCOMPLETE,
    WITH_DEVIATIONS,
    WITH_RANKS,
    WORSE,
    Block,
    Cell,
    ReportTable,
)
from mlx.study.results.reading import Noise, Summary

_MOST_METHOD_COLUMNS = 6
_MOST_COLUMNS_WITH_CONTROL = 12
_SMALL_SCORE = 0.03
_WILCOXON_ROW = "Wilcoxon's p"


def score_cell(outcome: Summary | None, metric: str, best: bool = False, digits: int = 3) -> Cell:
    """A mean with its deviation, marked if jobs failed."""
    if outcome is None:
        return Cell(MISSING)
    mean, std = outcome.means[metric], outcome.stds[metric]
    if math.isnan(mean):
        return Cell("failed" if outcome.failed else MISSING)
    spread = "" if math.isnan(std) else number(std, digits)
    return Cell(number(mean, digits), spread, best, INCOMPLETE if outcome.failed else "")


def noise_heading(study: Analysis, noise: Noise) -> str:
    """The heading of a noise setting's block; none if the study adds no noise."""
    return capitalized(study.noise_title(noise)) if study.results.has_noise else ""


def decimals(study: Analysis, metric: str) -> int:
    """How many decimals a metric gets: three, or more for small scores, as with many labels."""
    outcomes = study.results.outcomes.values()
    means = [outcome.means[metric] for outcome in outcomes if outcome.means[metric] > 0]
    is_small = min(means, default=1) < _SMALL_SCORE
    return max(4, decimals_for(max(means))) if is_small else 3


def spread_note(study: Analysis) -> str:
    """What the figures of a score cell are."""
    return WITH_DEVIATIONS if study.results.has_folds else "Scores on the test rows"


def score_cells(
    study: Analysis, dataset: str, noise: Noise, metric: str, digits: int
) -> list[Cell]:
    """A cell for each method."""
    results = study.results
    best = best_methods(results, dataset, noise, metric) if len(results.methods) > 1 else []
    cells = []
    for method in results.methods:
        cell = score_cell(results.outcome(dataset, noise, method), metric, method in best, digits)
        pair = study.with_control(dataset, noise, method, metric)
        cells.append(replace(cell, mark=cell.mark or _mark(pair, CONTROL_LOSES, CONTROL_WINS)))
    return cells


def _mark(pair: Comparison | None, if_better: str, if_worse: str) -> str:
    """The mark for a significant difference, by how ``pair.a`` fares."""
    if pair is None or pair.winner is None:
        return ""
    return if_better if pair.is_better else if_worse


def _rank_cells(study: Analysis, noise: Noise, metric: str) -> list[Cell]:
    """A cell for each method."""
    average = study.ranking(noise, metric).average
    best = min(average.values(), default=0)
    ranks = (average.get(method, math.nan) for method in study.results.methods)
    return [Cell(number(rank, 2), bold=rank == best) for rank in ranks]


def _overall_cells(study: Analysis, noise: Noise, metric: str) -> list[Cell]:
    """For each method its score on the only dataset, or else its average rank."""
    if study.only_dataset:
        return score_cells(study, study.only_dataset, noise, metric, decimals(study, metric))
    return _rank_cells(study, noise, metric)


def _by_method(study: Analysis, noise: Noise, columns: list[list[Cell]]) -> Block:
    """A block with a row for each method."""
    names = [Cell(str(method)) for method in study.results.methods]
    rows = [list(row) for row in zip(names, *columns, strict=True)]
    return Block(noise_heading(study, noise), rows)


def _named_rows(cells: dict[str, list[Cell]]) -> list[list[Cell]]:
    return [[Cell(name), *row] for name, row in cells.items()]


def metric_table(study: Analysis, metric: str) -> ReportTable:
    """Datasets down and methods across, unless the other way round is much narrower."""
    results, digits, methods = study.results, decimals(study, metric), study.results.methods
    datasets = _defined_on(study, metric)
    ranked = len(datasets) > 1 and len(methods) > 1
    most = _MOST_COLUMNS_WITH_CONTROL if results.controls else _MOST_METHOD_COLUMNS
    transposed = len(methods) > max(most if len(datasets) > 1 else 0, len(datasets))
    blocks, totals = [], {}
    for noise in results.noises:
        names = [name for name in datasets if transposed or name in results.datasets_under(noise)]
        scores = {name: score_cells(study, name, noise, metric, digits) for name in names}
        if ranked:
            totals = {"Average rank": _rank_cells(study, noise, metric)}
        if ranked and results.controls:
            scores = {
                name: _with_ranks(study, name, noise, metric, scores[name]) for name in scores
            }
            totals |= _control_totals(study, noise, metric)
        if transposed:
            blocks.append(_by_method(study, noise, [*scores.values(), *totals.values()]))
        else:
            heading = noise_heading(study, noise)
            blocks.append(Block(heading, _named_rows(scores), _named_rows(totals)))
    header = ["Method", *datasets, *totals] if transposed else ["Dataset", *map(str, methods)]
    note = f"{spread_note(study)}{'; the best is in bold' if len(methods) > 1 else ''}."
    if ranked:
        note += _ranked_over(study, metric)
    note += control_note(study, ranked)
    if _WILCOXON_ROW in totals:
        pairs = [(noise, method) for noise in results.noises for method in results.controls]
        note += " Wilcoxon's p is Holm-adjusted."
        note += tests_note([study.with_control(None, *pair, metric) for pair in pairs])
    if metric == "average_precision" and any(map(results.is_two_class, datasets)):
        note += " This ranks each row's labels, and is not the area under a precision-recall curve."
    return ReportTable(
        table_name(study, metric), study.heading(metric), header, blocks, f"{note} {study.scoring}"
    )


def table_name(study: Analysis, metric: str) -> str:
    """The name of a metric's files. A user's metric must not name another table, or a path."""
    if metric not in study.results.run.own_metrics:
        return metric
    return "own_" + re.sub(r"\W", "_", metric)


def _defined_on(study: Analysis, metric: str) -> list[str]:
    """The datasets that have the metric, or might have had it if their jobs had not failed."""
    outcomes = study.results.outcomes.items()
    known = {key.dataset for key, outcome in outcomes if not math.isnan(outcome.means[metric])}
    scored = {key.dataset for key, outcome in outcomes if outcome.folds}
    return [name for name in study.results.datasets if name in known or name not in scored]


def _with_ranks(
    study: Analysis, dataset: str, noise: Noise, metric: str, cells: list[Cell]
) -> list[Cell]:
    ranking = study.ranking(noise, metric)
    if dataset not in ranking.datasets:
        return cells
    ranks = dict(zip(ranking.methods, ranking.ranks[ranking.datasets.index(dataset)], strict=True))
    return [
        replace(cell, rank=f"{ranks[method]:g}") if method in ranks else cell
        for method, cell in zip(study.results.methods, cells, strict=True)
    ]


def _control_totals(study: Analysis, noise: Noise, metric: str) -> dict[str, list[Cell]]:
    """The control's record against each method, and the test across datasets."""
    results = study.results
    records, p_values = [], []
    for method in results.methods:
        pair = study.with_control(None, noise, method, metric)
        record = p_value = Cell("")
        if pair:
            _, record, p_value = against(pair.swapped(), 3)
        records.append(record)
        p_values.append(replace(p_value, mark=_mark(pair, CONTROL_LOSES, CONTROL_WINS)))
    totals = {"Control's win/tie/loss": records}
    # The same rows in every block, since they may be the columns of one table.
    if "wilcoxon" in study.tests_made:
        totals[_WILCOXON_ROW] = p_values
    return totals


def control_note(study: Analysis, ranked: bool = False) -> str:
    """What a caption says of the control, if the study has one."""
    if not study.results.controls:
        return ""
    note = f" The control is {study.results.run.control}."
    if ranked:
        note += f"{WITH_RANKS} Wins, ties and losses count datasets."
    if "corrected-t" in study.tests_made:
        note += " Marks on scores are from the corrected t-test, Holm-adjusted, at the 5% level."
    return note


def _ranked_over(study: Analysis, *metrics: str) -> str:
    """A note, if a ranking leaves out a dataset that has its metric."""
    for metric, noise in product(metrics, study.results.noises):
        expected = set(_defined_on(study, metric)) & set(study.results.datasets_under(noise))
        if not expected <= set(study.ranking(noise, metric).datasets):
            return " Ranks leave out datasets on which a ranked method has no complete score."
    return ""


def overview(study: Analysis) -> ReportTable:
    """Every metric at once: scores for one dataset or one method, otherwise average ranks."""
    results, metrics = study.results, study.metrics
    if len(results.methods) == 1:
        return _overview_of_one_method(study)
    if study.only_dataset:
        title = f"All metrics on {study.only_dataset}"
        header = [study.heading(metric) for metric in metrics]
        note = f"{spread_note(study)}; the best is in bold.{control_note(study)}"
    else:
        title = "Average rank on each metric"
        header = [metric_title(metric) for metric in metrics]
        note = f"1 is best; the best is in bold.{_ranked_over(study, *metrics)}"
    blocks = [
        _by_method(study, noise, [_overall_cells(study, noise, metric) for metric in metrics])
        for noise in results.noises
    ]
    return ReportTable("overview", title, ["Method", *header], blocks, f"{note} {study.scoring}")


def _overview_of_one_method(study: Analysis) -> ReportTable:
    results, (method,) = study.results, study.results.methods
    digits = {metric: decimals(study, metric) for metric in study.metrics}
    blocks = []
    for noise in results.noises:
        rows = []
        for dataset in results.datasets_under(noise):
            outcome = results.outcome(dataset, noise, method)
            rows.append(
                [Cell(dataset), *(score_cell(outcome, m, digits=digits[m]) for m in digits)]
            )
        blocks.append(Block(noise_heading(study, noise), rows))
    header = ["Dataset", *map(study.heading, study.metrics)]
    note = f"{spread_note(study)}. {study.scoring}"
    return ReportTable("overview", f"All metrics of {method}", header, blocks, note)


def standings(study: Analysis) -> ReportTable | None:
    """The methods in order on the leading metric, each tested against the control or the first."""
    results, dataset = study.results, study.only_dataset
    if len(results.methods) < 2:
        return None
    digits = decimals(study, results.metric)
    blocks, pairs = [], []
    for noise in results.noises:
        ranked, rivals = study.ranking(noise).average, study.rivals(noise)
        if not ranked:
            continue
        scores = dict(
            zip(results.methods, _overall_cells(study, noise, results.metric), strict=True)
        )
        rows = []
        for method in dict.fromkeys([*ranked, *results.methods]):
            # The columns that follow say what the control's marks would.
            score = replace(scores[method], mark="") if method in ranked else scores[method]
            test_cells = [Cell("")] * 3
            if method in rivals:
                pair = (
                    study.pair(dataset, noise, method, rivals[method]) if method in ranked else None
                )
                pairs.append(pair)
                test_cells = against(pair, digits)
            rows.append([Cell(str(method)), score, *test_cells])
        blocks.append(Block(noise_heading(study, noise), rows))

    unit, test = ("folds", "the corrected t-test") if dataset else ("datasets", "Wilcoxon's test")
    whom, family = "the first", "all pairs of methods"
    if results.controls:
        whom, family = f"the control, {results.run.control}", "these comparisons"
    elif study.edited:
        family += "; a classifier with and without editing keeps the p-value of the editing tables"
    return ReportTable(
        "standings",
        f"Standings on {metric_name(results.metric)}",
        [
            "Method",
            *([study.heading(), "Difference"] if dataset else ["Average rank", "Mean difference"]),
            "Wins/ties/losses",
            "p",
        ],
        blocks,
        f"Each method against {whom}: the mean difference in {metric_name(results.metric)}, the "
        f"{unit} that it won, tied and lost, and the p-value of {test}, Holm-adjusted for "
        f"{family}.{tests_note(pairs)} {study.scoring}",
    )


def tests_note(pairs: list[Comparison | None]) -> str:
    """Why some of a table's pairs have no p-value, or none that could be significant."""
    tested = [pair for pair in pairs if pair and pair.is_tested]
    note = ""
    if len(tested) < len(pairs):
        note = " A dash means no test: too few folds or datasets, failed jobs, or no variation."
    if needed := max((pair.datasets_needed for pair in tested), default=0):
        note += f" For this many comparisons, Wilcoxon's test needs {needed} datasets."
    return note


def against(pair: Comparison | None, digits: int) -> list[Cell]:
    """Three cells on how ``pair.a`` fares: its difference, its record and the p-value."""
    if pair is None or not pair.n:
        return [Cell(MISSING)] * 3
    return [
        Cell(signed(pair.difference, digits), mark=_mark(pair, BETTER, WORSE)),
        Cell(f"{pair.wins}/{pair.ties}/{pair.losses}"),
        Cell(p_number(pair.p_adjusted)),
    ]
