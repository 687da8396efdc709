"""Building every file of the report, and clearing away those of an earlier one."""

import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from mlx._runtime.files import check_outputs, csv_text, write_file, writing
from mlx.report.analysis.published import match_published, rank_among_published
from mlx.report.analysis.study import Analysis
from mlx.report.figures.overview import draw_figures
from mlx.report.page import TUNED, page
from mlx.report.tables import (
    detail_tables,
    editing_tables,
    paper_tables,
    published_tables,
    score_tables,
)
from mlx.report.tables.latex import latex_forms
from mlx.report.tables.main_table import main_table
from mlx.report.tables.table import ReportTable, markdown
from mlx.study.results.store import Store

_PAGE = "report.html"
# Lists the tables and figures that mlx wrote, which are the only files it may remove.
_LEDGER = ".report-files"
_OWN_FILE = re.compile(r"tables/(compact/|turned/)?\w+\.(md|tex|csv)|figures/[\w-]+\.(svg|pdf)")


def write_report(study: Analysis) -> Path:
    """Write ``tables/``, ``figures/`` and the page into the result folder, and return the page."""
    folder = study.results.folder
    stated = study.own_cut or study
    matches, others, unmatched = match_published(stated.results)
    every = [
        *_tables(study),
        published_tables.beside_ours(stated, matches, unmatched),
        published_tables.of_other_methods(study, others),
        published_tables.ranks(study, rank_among_published(study.results)),
    ]
    tables = {table.name: table for table in every if table and table.n_rows}
    pictures = draw_figures(study)

    files: dict[str, str | bytes] = {}
    for name, table in tables.items():
        files[f"tables/{name}.md"] = markdown(table)
        files |= {f"tables/{stem}.tex": text for stem, text in latex_forms(table).items()}
    if study.results.run.published:
        rows = map(published_tables.csv_row, matches)
        files["tables/published.csv"] = csv_text(rows, published_tables.COLUMNS)
    for name, picture in pictures.items():
        files[f"figures/{name}.svg"], files[f"figures/{name}.pdf"] = picture.svg, picture.pdf
    html = page(study, tables, pictures, published_tables.unmatched_note(unmatched))

    outputs = [folder / name for name in (*files, _PAGE)]
    check_outputs(outputs, Store(folder).inputs(), force=True)
    _replace_files(folder, files)
    write_file(folder / _PAGE, html)
    return folder / _PAGE


def _tables(study: Analysis) -> list[ReportTable | None]:
    tables: list[ReportTable | None] = [detail_tables.datasets(study)]
    if not study.metrics:
        return tables
    tables += _with_means(study, _verdict_tables)
    if study.own_cut:
        # The plain names are for the classifiers as the config states them.
        tables += _with_means(study.own_cut, _score_tables)
        for table in _with_means(study, _score_tables):
            table.name, table.title = TUNED + table.name, f"{table.title}, with tuned cuts"
            tables.append(table)
    else:
        tables += _with_means(study, _score_tables)
    return [
        *tables,
        main_table(study),
        paper_tables.run_times(study.own_cut or study),
        paper_tables.fit_and_test_times(study.own_cut or study),
        paper_tables.grids(study),
        editing_tables.editing_overall(study),
        editing_tables.before_and_after(study),
        editing_tables.editing_changes(study),
        editing_tables.by_noise(study),
        editing_tables.detection(study),
        detail_tables.label_counts(study),
        detail_tables.weakest_labels(study),
        detail_tables.members(study),
    ]


def _with_means(
    study: Analysis, make: Callable[[Analysis], list[ReportTable | None]]
) -> list[ReportTable]:
    """Some tables, and the same for the means over sweeps."""
    tables = list(filter(None, make(study)))
    if study.means and study.means.metrics:
        for table in filter(None, make(study.means)):
            table.name, table.title = f"mean_{table.name}", f"{table.title}, {study.mean_over}"
            tables.append(table)
    return tables


def _verdict_tables(study: Analysis) -> list[ReportTable | None]:
    return [score_tables.standings(study), paper_tables.friedman(study)]


def _score_tables(study: Analysis) -> list[ReportTable | None]:
    by_metric = (score_tables.metric_table(study, metric) for metric in study.metrics)
    return [score_tables.overview(study), *by_metric]


def _replace_files(folder: Path, files: Mapping[str, str | bytes]) -> None:
    ledger = folder / _LEDGER

    def record(names: Iterable[str]) -> None:
        write_file(ledger, "".join(f"{name}\n" for name in sorted(names)))

    with writing(ledger):
        listed = ledger.read_text("utf-8", "replace").split() if ledger.exists() else []
    earlier = set(filter(_OWN_FILE.fullmatch, listed))
    # Listed before they are written, so that an interrupted build leaves none unaccounted for.
    record(earlier | set(files))
    for name, content in files.items():
        write_file(folder / name, content)
    for name in earlier - set(files):
        with writing(folder / name):
            (folder / name).unlink(missing_ok=True)
    record(files)
