"""Two tables that papers print beside their scores: Friedman's statistics, and run times."""

import math
from statistics import median

from mlx.analysis.comparison import MIN_DATASETS
from mlx.analysis.rank_tests import iman_davenport
from mlx.analysis.study import Analysis
from mlx.analysis.wording import MISSING, metric_title, number, p_number
from mlx.report.score_tables import noise_heading
from mlx.report.table import Block, Cell, ReportTable
from mlx.results.reading import CLEAN, Noise, Pipeline

_FEWEST_RANKED = 3  # Methods, and datasets.


def friedman(study: Analysis) -> ReportTable:
    """For each metric, whether the methods differ in average rank."""
    blocks = []
    for noise in study.results.noises:
        rows = [_friedman_row(study, noise, metric) for metric in study.metrics]
        blocks.append(Block(noise_heading(study, noise), [row for row in rows if row]))
    note = (
        "Friedman's statistic from the average ranks, without a correction for ties, and Iman and "
        "Davenport's F with its critical value, as in Demšar (2006). The p-value is that of a "
        f"permutation test of the ranks, and decides. It needs {MIN_DATASETS} datasets."
    )
    header = ["Metric", "Datasets", "Methods", "Friedman's χ²", "F", "Critical F", "p"]
    return ReportTable("friedman", "Friedman's test on each metric", header, blocks, note)


def _friedman_row(study: Analysis, noise: Noise, metric: str) -> list[Cell]:
    ranks = study.ranking(noise, metric).ranks
    test = study.friedman(noise, metric)
    if test is None or min(ranks.shape) < _FEWEST_RANKED:
        return []
    statistics = iman_davenport(ranks)
    is_tested = not math.isnan(test.p_value)
    cells = (
        metric_title(metric),
        *map(str, ranks.shape),
        number(statistics.chi_square),
        "∞" if math.isinf(statistics.f) else number(statistics.f),
        number(statistics.critical_f) if is_tested else MISSING,
        p_number(test.p_value),
    )
    return list(map(Cell, cells))


def run_times(study: Analysis) -> ReportTable | None:
    """What each method would take if it ran alone."""
    results = study.results

    def cell(dataset: str, method: Pipeline) -> Cell:
        outcome = results.outcome(dataset, results.first_noise(dataset), method)
        seconds = [fold.seconds_alone for fold in outcome.folds.values()] if outcome else []
        if not seconds or math.isnan(sum(seconds)):
            return Cell(MISSING)
        typical = median(seconds)
        return Cell(number(typical, 3 if typical < 10 else 1))

    datasets = results.datasets
    cells = {method: [cell(name, method) for name in datasets] for method in results.methods}
    rows = [[Cell(str(method)), *row] for method, row in cells.items()]
    known = [time.text != MISSING for row in cells.values() for time in row]
    if not any(known):
        return None
    note = (
        "Seconds to tune, edit, fit and predict: the median over folds. Work that methods share, "
        "such as a search for neighbours, counts in full for each of them."
    )
    if not all(known):
        note += " A dash means imported predictions, failed jobs, or jobs of mlx 0.2 or earlier."
    if any(results.first_noise(name) != CLEAN for name in datasets):
        note += " Each dataset has its first noise setting."
    return ReportTable("run_times", "Run times", ["Method", *datasets], [Block("", rows)], note)
