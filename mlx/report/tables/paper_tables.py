"""What papers print beside their scores: Friedman's statistics, times and grids."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import product

from mlx.report.analysis.comparison import MIN_DATASETS
from mlx.report.analysis.rank_tests import iman_davenport
from mlx.report.analysis.study import Analysis
from mlx.report.analysis.wording import MISSING, metric_title, number, p_number
from mlx.report.tables.score_tables import noise_heading
from mlx.report.tables.table import Block, Cell, ReportTable
from mlx.study.config.values import shown
from mlx.study.results.columns import SECONDS
from mlx.study.results.reading import CLEAN, Noise, Pipeline, Results

_FEWEST_RANKED = 3  # Methods, and datasets.
_FIT_SECONDS = ("edit_seconds", "tune_seconds", "fit_seconds", "shared_fit_seconds")
_TEST_SECONDS = ("score_seconds", "shared_score_seconds")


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
    what = "tune, edit, fit and predict"
    return _times(study, "run_times", "Run times", what, {"": SECONDS})


def fit_and_test_times(study: Analysis) -> ReportTable | None:
    """The time to learn, apart from the time to label the test rows."""
    columns = {", fit": _FIT_SECONDS, ", test": _TEST_SECONDS}
    what = "tune, edit and fit, and to predict the test rows"
    return _times(study, "fit_and_test_times", "Fit and test times", what, columns)


def _times(
    study: Analysis, name: str, title: str, what: str, sums: Mapping[str, Sequence[str]]
) -> ReportTable | None:
    """For each dataset a column for each of these sums of a job's times."""
    results = study.results

    def cell(dataset: str, method: Pipeline, columns: Sequence[str]) -> Cell:
        jobs = results.jobs_of(dataset, results.first_noise(dataset), method)
        typical = jobs[list(columns)].sum(axis=1, skipna=False).median(skipna=False)
        return Cell(number(typical, 3 if typical < 10 else 1))

    places = list(product(results.datasets, sums))
    rows = [
        [Cell(str(method)), *(cell(dataset, method, sums[part]) for dataset, part in places)]
        for method in results.methods
    ]
    known = [time.text != MISSING for row in rows for time in row[1:]]
    if not any(known):
        return None
    note = (
        f"Seconds to {what}: the median over folds. Work that methods share, such as a search "
        "for neighbours, counts in full for each of them."
    )
    if not all(known):
        note += " A dash means imported predictions, failed jobs, or jobs of an earlier mlx."
    if any(results.first_noise(dataset) != CLEAN for dataset in results.datasets):
        note += " Each dataset has its first noise setting."
    header = ["Method", *(dataset + part for dataset, part in places)]
    return ReportTable(name, title, header, [Block("", rows)], note)


def grids(study: Analysis) -> ReportTable:
    """The values that each tuned parameter could take, and those that the folds chose."""
    results = study.results
    rows = []
    for method in results.methods:
        of_classifier = results.run.classifiers[method.classifier].tune
        tuned = {f"tuned_{name}": (name, grid) for name, grid in of_classifier.items()}
        for name, grid in results.run.editor(method.editor).tune.items():
            column = f"tuned_editor.{name}"
            tuned[column if column in results.jobs else f"tuned_{name}"] = (f"editor {name}", grid)
        for column, (name, grid) in tuned.items():
            chosen = [_chosen(results, dataset, method, column) for dataset in results.datasets]
            rows.append(list(map(Cell, (str(method), name, ", ".join(map(shown, grid)), *chosen))))
    return ReportTable(
        "grids",
        "Grids and chosen values",
        ["Method", "Parameter", "Grid", *results.datasets],
        [Block("", rows)],
        "The value that tuning chose most often, with the number of training parts that chose it, "
        "under each dataset's first noise setting. Every choice is in folds.csv.",
        text_columns=3,
    )


def _chosen(results: Results, dataset: str, method: Pipeline, column: str) -> str:
    jobs = results.jobs_of(dataset, results.first_noise(dataset), method)
    if jobs.empty or column not in jobs:
        return MISSING
    ((value, count),) = Counter(jobs[column]).most_common(1)
    return value if len(jobs) == 1 else f"{value} ({count} of {len(jobs)})"
