"""report.html: one file, with no script and nothing to fetch."""

import base64
import json
import math
import re
from collections import Counter
from collections.abc import Mapping
from typing import TYPE_CHECKING

import jinja2
from markupsafe import Markup, escape

from mlx.report.analysis.cautions import too_few_labels
from mlx.report.analysis.comparison import MIN_DATASETS, MIN_FOLDS
from mlx.report.analysis.study import Analysis
from mlx.report.analysis.wording import counted, joined, metric_name, shortened, visible
from mlx.report.findings import findings
from mlx.report.tables.main_table import main_table
from mlx.report.tables.score_tables import table_name
from mlx.report.tables.table import MARKS, Block, ReportTable
from mlx.study.results.manifest import NONE, Manifest, RunWarning
from mlx.study.results.reading import Pipeline

if TYPE_CHECKING:
    from mlx.report.figures.canvas import Picture

TUNED = "tuned_"  # Before the name of a table of scores, if the study added the tuned cuts.
_MOST_CELLS = 4000  # Of one table; its files have the rest.
_MOST_FOLDED_CELLS = 1000
_MOST_COLUMNS = 12
_MOST_MESSAGES = 50


def page(
    study: Analysis,
    tables: Mapping[str, ReportTable],
    pictures: Mapping[str, "Picture"],
    unmatched: str,
) -> str:
    """The HTML of the report. ``unmatched`` says which published figures match no run."""
    results, run = study.results, study.results.run
    return (
        _environment()
        .get_template("report.html")
        .render(
            run=run,
            scope=_scope(study),
            metric_name=metric_name(results.metric),
            metric_tables=[table_name(study, metric) for metric in study.metrics],
            caution=too_few_labels(study),
            cut=TUNED if study.own_cut else "",
            one_dataset=bool(study.only_dataset),
            findings=findings(study),
            first_figure=_first_figure(pictures),
            scoring=study.scoring,
            tables=tables,
            pictures=pictures,
            marks=MARKS,
            unmatched=unmatched,
            n_failed=len(run.failures),
            failures=_failures(run),
            warnings=_warnings(run.warnings),
            notes=_warnings(run.notes),
            most_messages=_MOST_MESSAGES,
            config=json.dumps(run.config, indent=2, ensure_ascii=False).split("\n"),
            min_folds=MIN_FOLDS,
            min_datasets=MIN_DATASETS,
        )
    )


def notebook_view(study: Analysis) -> str:
    """The headlines and the main table, as a piece of HTML."""
    template = _environment().get_template("notebook.html")
    return template.render(findings=findings(study), table=main_table(study), marks=MARKS)


def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("mlx.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: value if isinstance(value, Markup) else visible(value),
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "counted": counted,
        "first_blocks": _first_blocks,
        "column_groups": _column_groups,
        "with_code": _with_code,
        "with_joints": _with_joints,
        "data_uri": _data_uri,
    }
    environment.tests["starting"] = str.startswith
    return environment


def _first_figure(pictures: Mapping[str, "Picture"]) -> str:
    """A sweep says more as a curve than as a list of methods."""
    return next((name for name in pictures if name.startswith("sweep-")), "scores")


def _scope(study: Analysis) -> list[str]:
    results = study.results
    return [
        counted(len(results.datasets), "dataset"),
        counted(len(results.methods), "method"),
        *([counted(len(results.noises), "noise setting")] if len(results.noises) > 1 else []),
        " or ".join(dict.fromkeys(map(study.validation, results.datasets))),
    ]


def _failures(run: Manifest) -> list[tuple[str, str]]:
    """Where and why, with jobs that failed alike told once."""
    by_error: dict[str, Counter[str]] = {}
    for job in run.failures:
        where = f"{Pipeline(job.editor, job.classifier)} on {job.dataset}"
        if job.noise != NONE:
            where += f" with {run.noise(job.noise, job.noise_rate)}"
        by_error.setdefault(job.error, Counter())[where] += 1
    return [
        (f"{counted(places.total(), 'job')} of {joined(places)}", shortened(error, 1000))
        for error, places in by_error.items()
    ]


def _warnings(warnings: list[RunWarning]) -> list[tuple[str, str]]:
    by_message: dict[str, dict[str, None]] = {}
    for warning in warnings:
        by_message.setdefault(warning.message, {})[warning.dataset or ""] = None
    return [(joined(filter(None, names), 6), message) for message, names in by_message.items()]


def _first_blocks(table: ReportTable, folded: bool) -> list[Block]:
    blocks, room = [], max(1, (_MOST_FOLDED_CELLS if folded else _MOST_CELLS) // len(table.header))
    for block in table.blocks:
        if room > 0:
            blocks.append(Block(block.heading, block.rows[:room], block.totals))
        room -= len(block.rows)
    return blocks


def _column_groups(table: ReportTable) -> list[list[int]]:
    """A table that is too wide for the page is shown in even parts, one below the other."""
    return table.in_parts(math.ceil((len(table.header) - table.text_columns) / _MOST_COLUMNS))


def _with_code(sentence: str) -> Markup:
    return Markup(re.sub(r"`(threshold: \w+)`", r"<code>\1</code>", str(escape(visible(sentence)))))


def _with_joints(name: str) -> Markup:
    """A swept name wraps at its bracket and after a long parameter, and not inside a word."""
    return Markup("<wbr>").join(re.split(r"(?<=\S)(?=\()|(?<=\w{6}=)", visible(name)))


def _data_uri(svg: bytes) -> str:
    # As an image, an SVG can run no script and its ids cannot clash with another's.
    return f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"
