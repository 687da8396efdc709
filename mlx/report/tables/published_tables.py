"""Published figures beside ours: those that were run here too, the others, and the ranks of all."""

import math
from collections import Counter
from dataclasses import replace

from mlx.report.analysis.published import Match, Standing, reproduction
from mlx.report.analysis.ranking import best_methods
from mlx.report.analysis.study import Analysis
from mlx.report.analysis.wording import MISSING, metric_name, metric_title, number, p_phrase, signed
from mlx.report.tables.score_tables import against, score_cell, tests_note
from mlx.report.tables.table import Block, Cell, ReportTable
from mlx.study.config.published import PublishedFigure
from mlx.study.results.reading import CLEAN

COLUMNS = (
    *("source", "dataset", "validation", "editor", "classifier", "setting", "metric"),
    *("published", "published_std", "ours", "ours_std", "difference", "failed", "protocol"),
    "reproduced",
)
_VERDICTS = {True: "yes", False: "no", None: MISSING}


def beside_ours(study: Analysis, matches: list[Match], unmatched: Counter[str]) -> ReportTable:
    """The figures of methods that the study ran too, by source."""
    blocks: dict[str, list[list[Cell]]] = {}
    for match in matches:
        row, digits = match.row, _printed_digits(match.row)
        blocks.setdefault(_source(row), []).append(
            [
                Cell(row.dataset),
                Cell(str(match.method)),
                Cell(study.heading(row.metric)),
                _published_cell(row, digits),
                score_cell(match.outcome, row.metric, digits=digits),
                Cell(signed(match.difference, digits)),
                Cell(_VERDICTS[match.is_reproduced]),
            ]
        )
    return ReportTable(
        "published",
        "Published figures beside ours",
        ["Dataset", "Method", "Metric", "Published", "Ours", "Difference", "Reproduced"],
        [Block(source, rows) for source, rows in blocks.items()],
        f"{reproduction(matches)} The difference is ours minus the published figure. Folds and "
        f"unstated settings may differ, so it is not tested. {study.scoring} "
        f"{unmatched_note(unmatched)}",
        text_columns=3,
    )


def of_other_methods(study: Analysis, figures: list[PublishedFigure]) -> ReportTable:
    """The figures of methods that were not run, under their protocol, beside our best."""
    metrics = list(dict.fromkeys(figure.metric for figure in figures))
    grouped: dict[tuple[str, str], list[PublishedFigure]] = {}
    for figure in figures:
        grouped.setdefault((_source(figure), figure.dataset), []).append(figure)
    blocks: dict[str, list[list[Cell]]] = {}
    for (source, dataset), group in grouped.items():
        blocks.setdefault(source, []).extend(_dataset_rows(study, dataset, group, metrics))
    protocols = " or ".join(dict.fromkeys(study.validation(name) for _, name in grouped))
    return ReportTable(
        "published_others",
        "Published figures of other methods",
        ["Dataset", "Method", *map(study.heading, metrics)],
        [Block(source, rows) for source, rows in blocks.items()],
        "The best figure on a dataset is in bold. This study is shown by its method with the best "
        f"{metric_name(study.results.metric)} there. Figures compare only where the published "
        f"protocol is this study's ({protocols}). {study.scoring}",
        text_columns=2,
    )


def _dataset_rows(
    study: Analysis, dataset: str, figures: list[PublishedFigure], metrics: list[str]
) -> list[list[Cell]]:
    results = study.results
    digits = max(map(_printed_digits, figures))
    scored: dict[tuple[str, str], tuple[float, Cell]] = {
        (figure.method, figure.metric): (figure.value, _published_cell(figure, digits))
        for figure in figures
    }
    for method in best_methods(results, dataset, CLEAN, results.metric)[:1]:
        outcome = results.outcome(dataset, CLEAN, method)
        for metric in {figure.metric for figure in figures}:
            score = results.score(dataset, CLEAN, method, metric)
            scored[f"This study: {method}", metric] = (
                score,
                score_cell(outcome, metric, digits=digits),
            )

    def cell(name: str, metric: str) -> Cell:
        if (name, metric) not in scored:
            return Cell("")
        direction = results.direction(metric)
        score, plain = scored[name, metric]
        others = (other for key, (other, _) in scored.items() if key[1] == metric)
        is_beaten = any(direction * other > direction * score for other in others)
        return plain if is_beaten or math.isnan(score) else replace(plain, bold=True)

    names = dict.fromkeys(name for name, _ in scored)
    return [[Cell(dataset), Cell(name), *(cell(name, m) for m in metrics)] for name in names]


def ranks(study: Analysis, standings: list[Standing]) -> ReportTable:
    """Our methods ranked and tested among those of each published table."""
    used = {name for standing in standings for name in standing.scores.columns}
    datasets = [name for name in study.results.datasets if name in used]
    pairs = [pair for standing in standings for pair in standing.tests.values()]
    return ReportTable(
        "published_ranks",
        "Our methods among the published ones",
        ["Method", "Average rank", "Wins/ties/losses", "p", *datasets],
        [_ranks_block(study, standing, datasets) for standing in standings],
        "The best is in bold. Ranks cover the methods that have a figure on most of the datasets, "
        "over the datasets where all of those have one. Each method is held against the one "
        "whose cells are empty, which is this study's control or else its best. The p-value is of "
        "Wilcoxon's test, Holm-adjusted. Where protocols differ, a difference may come from that."
        f"{tests_note(list(pairs))} {study.scoring}",
    )


def _ranks_block(study: Analysis, standing: Standing, datasets: list[str]) -> Block:
    figure, scores = standing.figures[0], standing.scores.reindex(columns=datasets)
    direction = study.results.direction(figure.metric)
    digits = max(map(_printed_digits, standing.figures))
    best = (direction * scores).max() * direction
    rows = []
    for method, rank in standing.ranks.items():
        tests = [Cell(""), Cell("")]
        if method in standing.tests:
            change, record, p_value = against(standing.tests[method], 3)
            tests = [record, replace(p_value, mark=change.mark)]
        figures = [
            Cell(number(score, digits), bold=score == best[name])
            for name, score in scores.loc[method].items()
        ]
        average = Cell(number(rank, 2), bold=rank == standing.ranks.min())
        rows.append([Cell(method), average, *tests, *figures])
    ours = " or ".join(dict.fromkeys(map(study.validation, standing.scores.columns)))
    heading = f"{metric_title(figure.metric)}. {_source(figure)}. This study's: {ours}"
    if not math.isnan(standing.friedman_p):
        heading += f". Friedman's {p_phrase(standing.friedman_p)}"
    return Block(heading, rows)


def _source(row: PublishedFigure) -> str:
    protocol = row.protocol or row.validation
    return f"{row.source or 'No source given'}. Protocol: {protocol or 'not given'}"


def _published_cell(row: PublishedFigure, digits: int) -> Cell:
    return Cell(number(row.value, digits), "" if row.std is None else number(row.std, digits))


def _printed_digits(row: PublishedFigure) -> int:
    """Four decimals if the source gives more than three."""
    return 4 if abs(round(row.value, 3) - row.value) > 1e-9 else 3


def unmatched_note(unmatched: Counter[str]) -> str:
    """How many published figures match no run, and why."""
    if not unmatched:
        return ""
    reasons = ", ".join(f"{count} with another {fact}" for fact, count in unmatched.most_common())
    return f"Published figures that match no run of this study: {reasons}."


def csv_row(match: Match) -> dict[str, object]:
    """A row of tables/published.csv."""
    return {
        **match.row.model_dump(),
        **match.method._asdict(),
        "published": match.row.value,
        "published_std": match.row.std,
        "ours": match.ours,
        "ours_std": match.outcome.stds[match.row.metric],
        "difference": match.difference,
        "failed": match.outcome.failed,
        "reproduced": None if match.is_reproduced is None else int(match.is_reproduced),
    }
