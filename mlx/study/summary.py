"""A study's finished jobs as the files of its result folder."""

import json
import os
from itertools import filterfalse, groupby
from pathlib import Path
from typing import Any

import pandas as pd

from mlx._runtime.files import all_or_none, write_csv, write_file, writing
from mlx.datasets.describe import describe
from mlx.study.config.values import shown
from mlx.study.diagnostics import DIAGNOSTICS, diagnostic_rows
from mlx.study.plan import Study
from mlx.study.provenance import copy_sources, manifest
from mlx.study.results.columns import (
    COMBINATION,
    EDITING,
    LABEL_SCORES,
    PREDICTIONS,
    SECONDS,
    SHARED_PARTS,
    TRAINING,
)
from mlx.study.results.manifest import NOT_RUN
from mlx.study.results.store import Facts, Store
from mlx.study.runner import Outcomes
from mlx.study.task import Job

Row = dict[str, Any]


def _tuned_columns(study: Study) -> dict[tuple[str, str], str]:
    """The column of each tuned parameter, by the fact that holds it and its name there."""
    columns = {("tuned", name): f"tuned_{name}" for spec in study.classifiers for name in spec.tune}
    for name in (name for spec in study.editors for name in spec.tune):
        prefix = "tuned_editor." if ("tuned", name) in columns else "tuned_"
        columns["editor_tuned", name] = prefix + name
    return columns


def _swept_cells(job: Job) -> Row:
    """Each swept parameter, under a column such as ``classifier.keep``."""
    stages = {
        "noise": job.fold.noise_spec.swept,
        "editor": job.editor.swept,
        "classifier": job.classifier.swept,
    }
    return {
        f"{role}.{name}": shown(value)
        for role, swept in stages.items()
        for name, value in swept.items()
    }


def _fold_row(job: Job, outcomes: Outcomes, tuned: dict[tuple[str, str], str]) -> Row:
    if (facts := outcomes.done.get(job.key)) is None:
        return job.names | {"error": outcomes.failed.get(job.key, NOT_RUN)}
    row = job.names | facts["values"]
    for (fact, name), column in tuned.items():
        if name in facts.get(fact, {}):
            row[column] = shown(facts[fact][name])
    return row


def _summary(study: Study, folds: list[Row]) -> pd.DataFrame:
    """Each combination's means over its folds, and the metrics' deviations."""
    measures = [*study.metrics, *EDITING, *TRAINING, *PREDICTIONS]
    jobs = pd.DataFrame(folds, columns=[*COMBINATION, *measures, "error"])
    groups = jobs.astype(dict.fromkeys(measures, float)).groupby(list(COMBINATION), sort=False)
    failed = groups["error"].count()
    means, deviations = groups[measures].mean(), groups[measures].std()
    columns = {"folds": groups.size() - failed, "failed": failed}
    for name in measures:
        columns[name] = means[name]
        if name in study.metrics:
            columns[f"{name}_std"] = deviations[name]
    return pd.DataFrame(columns).reset_index()


def _label_scores(done: list[Facts], labels: tuple[str, ...]) -> pd.DataFrame:
    """Counts are summed over the folds. Areas are averaged, since folds' scores differ in scale."""
    by_label = pd.concat([pd.DataFrame(facts["labels"]) for facts in done]).groupby(level=0)
    counts = by_label[["hits", "true", "predicted"]].sum()
    scores = by_label.mean().filter(["roc_auc", "pr_auc"])
    return scores.assign(
        label=labels,
        precision=counts["hits"] / counts["predicted"],
        recall=counts["hits"] / counts["true"],
        f1=2 * counts["hits"] / (counts["true"] + counts["predicted"]),
        support=counts["true"],
    )


def _relative_path(path: Path, folder: Path) -> str:
    """A path that still holds when the whole project moves. Across drives it is absolute."""
    path, folder = path.resolve(), folder.resolve()
    return Path(os.path.relpath(path, folder) if path.drive == folder.drive else path).as_posix()


def write_results(study: Study, outcomes: Outcomes, store: Store, command: str) -> None:
    """Write the result files.

    A combination of which nothing has been tried (after ``--only``) is left out.
    """
    data = {name: task.data for name, task in study.tasks.items()}
    descriptions = {name: describe(dataset) for name, dataset in data.items()}
    tuned = _tuned_columns(study)
    folds: list[Row] = []
    labels: list[Row] = []
    last_cells: list[Row] = []
    swept_columns: Row = {}
    for combination, group in groupby(study.jobs, key=lambda job: job.combination):
        jobs, dataset = list(group), combination[0]
        done = [outcomes.done[job.key] for job in jobs if job.key in outcomes.done]
        if done or any(job.key in outcomes.failed for job in jobs):
            swept = _swept_cells(jobs[0])
            swept_columns |= swept
            folds += [_fold_row(job, outcomes, tuned) | swept for job in jobs]
            statistics = {name: descriptions[dataset][name] for name in ("lcard", "lden", "dl")}
            last_cells.append(statistics | swept)
        if done:
            names = dict(zip(COMBINATION, combination, strict=True))
            scores = _label_scores(done, data[dataset].label_names)
            labels += [names | row for row in scores.to_dict("records")]
    means = _summary(study, folds).to_dict("records")
    summary = [row | cells for row, cells in zip(means, last_cells, strict=True)]
    run = manifest(study, outcomes, command, [row for row in folds if "error" in row])

    columns = (*COMBINATION, "repeat", "fold", *study.metrics, *EDITING, *TRAINING, *PREDICTIONS)
    columns += (
        "n_train",
        "n_test",
        *tuned.values(),
        *SECONDS,
        "error",
        *SHARED_PARTS,
        *swept_columns,
    )
    finished = [job for job in study.jobs if job.key in outcomes.done]
    facts = [(job.names, outcomes.done[job.key]) for job in finished]
    diagnostics = {name: diagnostic_rows(name, facts, data) for name in DIAGNOSTICS}
    folder = store.folder
    with all_or_none():
        write_csv(folder / "datasets.csv", descriptions.values())
        write_csv(folder / "folds.csv", folds, columns)
        write_csv(folder / "summary.csv", summary)
        write_csv(folder / "labels.csv", labels, (*COMBINATION, "label", *LABEL_SCORES))
        for name in filter(diagnostics.get, diagnostics):
            write_csv(folder / f"{name}.csv", diagnostics[name])
        store.write_index(
            {
                "labels": {name: dataset.label_names for name, dataset in data.items()},
                "jobs": [job.names | {"key": job.key} for job in finished],
                "config": _relative_path(study.file.document.path, folder),
                "config_copy": copy_sources(study, folder).as_posix(),
                "inputs": [_relative_path(path, folder) for path in study.files()],
            }
        )
        write_file(folder / "run.json", json.dumps(run, indent=1, ensure_ascii=False) + "\n")
    with writing(folder):
        for name in filterfalse(diagnostics.get, diagnostics):
            (folder / f"{name}.csv").unlink(missing_ok=True)
