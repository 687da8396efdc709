"""Two tables that papers print beside their scores: Friedman's statistics, and run times."""

import math
from statistics import median

from mlx.analysis.comparison import MIN_DATASETS
from mlx.analysis.inference import iman_davenport
from mlx.analysis.study import Analysis
from mlx.analysis.wording import MISSING, metric_title, number, p_number
from mlx.report.score_tables import noise_heading
from mlx.report.table import Block, Cell, ReportTable
from mlx.results.reading import CLEAN, Pipeline

_FEWEST_RANKED = 3  # Methods, and datasets.


def friedman(study: Analysis) -> ReportTable:
    """For each metric, whether the methods differ in average rank."""
    blocks, sizes = [], []
    for noise in study.results.noises:
        rows = []
        for metric in study.metrics:
            ranks = study.ranking(noise, metric).ranks
            if min(ranks.shape) >= _FEWEST_RANKED:
                test = iman_davenport(ranks)
                sizes.append(len(ranks))
                cells = (
                    metric_title(metric),
                    *map(str, ranks.shape),
                    number(test.chi_square),
                    "∞" if math.isinf(test.f) else number(test.f),
                    number(test.critical_f),
                    p_number(test.p_value),
                )
                rows.append(list(map(Cell, cells)))
        blocks.append(Block(noise_heading(study, noise), rows))
    note = (
        "Friedman's statistic from the average ranks, without a correction for ties, and Iman and "
        "Davenport's F, as in Demšar (2006). The methods differ at the 5% level where F is above "
        "the critical value."
    )
    if min(sizes, default=MIN_DATASETS) < MIN_DATASETS:
        note += f" With under {MIN_DATASETS} datasets the test is rough."
    header = ["Metric", "Datasets", "Methods", "Friedman's χ²", "F", "Critical F", "p"]
    return ReportTable("friedman", "Friedman's test on each metric", header, blocks, note)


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
