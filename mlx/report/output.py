"""Building every file of the report, and clearing away those of an earlier one."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from mlx.analysis.published import match_published
from mlx.analysis.study import Analysis
from mlx.report import detail_tables, editing_tables, paper_tables, score_tables
from mlx.report.figures import draw_figures
from mlx.report.latex import latex_forms
from mlx.report.page import page
from mlx.report.table import ReportTable, markdown
from mlx.runtime.files import csv_text, write_file, writing

_PAGE = "report.html"
# Lists the tables and figures that mlx wrote, which are the only files it may remove.
_LEDGER = ".report-files"
_OWN_FILE = re.compile(r"tables/(compact/|turned/)?\w+\.(md|tex|csv)|figures/[\w-]+\.(svg|pdf)")


def write_report(study: Analysis) -> Path:
    """Write ``tables/``, ``figures/`` and the page into the result folder, and return the page."""
    folder = study.results.folder
    matches, others, unmatched = match_published(study.results)
    every = [
        *_tables(study),
        detail_tables.published(study, matches, unmatched),
        detail_tables.published_others(study, others),
    ]
    tables = {table.name: table for table in every if table and table.n_rows}
    pictures = draw_figures(study)

    files: dict[str, str | bytes] = {}
    for name, table in tables.items():
        files[f"tables/{name}.md"] = markdown(table)
        files |= {f"tables/{stem}.tex": text for stem, text in latex_forms(table).items()}
    if study.results.run.published:
        rows = map(detail_tables.published_row, matches)
        files["tables/published.csv"] = csv_text(rows, detail_tables.PUBLISHED_COLUMNS)
    for name, picture in pictures.items():
        files[f"figures/{name}.svg"], files[f"figures/{name}.pdf"] = picture.svg, picture.pdf
    html = page(study, tables, pictures, detail_tables.unmatched_note(unmatched))

    _replace_files(folder, files)
    write_file(folder / _PAGE, html)
    return folder / _PAGE


def _tables(study: Analysis) -> list[ReportTable | None]:
    tables = [detail_tables.datasets(study), *_comparing_methods(study)]
    if study.metrics:
        tables += [
            paper_tables.run_times(study),
            editing_tables.editing_overall(study),
            editing_tables.before_and_after(study),
            editing_tables.editing_changes(study),
            editing_tables.by_noise(study),
            editing_tables.detection(study),
            detail_tables.label_counts(study),
            detail_tables.weakest_labels(study),
            detail_tables.members(study),
        ]
    if study.means:
        for table in filter(None, _comparing_methods(study.means)):
            table.name, table.title = f"mean_{table.name}", f"{table.title}, {study.mean_over}"
            tables.append(table)
    return tables


def _comparing_methods(study: Analysis) -> list[ReportTable | None]:
    if not study.metrics:
        return []
    return [
        score_tables.overview(study),
        score_tables.standings(study),
        paper_tables.friedman(study),
        *(score_tables.metric_table(study, metric) for metric in study.metrics),
    ]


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
