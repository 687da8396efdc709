"""A study's finished jobs as the files of its result folder."""

import json
import math
import os
from collections.abc import Iterable
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from mlx.config.values import shown
from mlx.datasets.describe import describe
from mlx.experiment.diagnostics import DIAGNOSTICS, diagnostic_rows
from mlx.experiment.plan import Study
from mlx.experiment.provenance import copy_sources, manifest
from mlx.experiment.runner import Outcomes
from mlx.experiment.task import Job
from mlx.results.columns import COMBINATION, EDITING, LABEL_SCORES, PREDICTIONS, SECONDS, TRAINING
from mlx.results.store import Facts, Store
from mlx.runtime.files import write_csv, write_file, writing

Row = dict[str, Any]


def _defined(values: Iterable[float]) -> list[float]:
    return [value for value in values if not math.isnan(value)]


def _mean(values: list[float]) -> float | None:
    return math.fsum(values) / len(values) if values else None


def _deviation(values: list[float]) -> float | None:
    return float(np.std(values, ddof=1)) if len(values) > 1 else None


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
        return job.names | {"error": outcomes.failed.get(job.key, "Not run yet.")}
    row = job.names | facts["values"]
    for (fact, name), column in tuned.items():
        if name in facts.get(fact, {}):
            row[column] = shown(facts[fact][name])
    return row


def _summary_row(study: Study, jobs: list[Job], done: list[Facts]) -> Row:
    row: Row = dict(zip(COMBINATION, jobs[0].combination, strict=True))
    row |= {"folds": len(done), "failed": len(jobs) - len(done)}
    for name in (*study.metrics, *EDITING, *TRAINING, *PREDICTIONS):
        values = _defined(facts["values"].get(name, math.nan) for facts in done)
        row[name] = _mean(values)
        if name in study.metrics:
            row[f"{name}_std"] = _deviation(values)
    return row


def _label_rows(job: Job, done: list[Facts], labels: tuple[str, ...]) -> list[Row]:
    """Counts are summed over the folds. Areas are averaged, since folds' scores differ in scale."""
    by_fold = {
        name: np.array([facts["labels"][name] for facts in done]) for name in done[0]["labels"]
    }
    counts = zip(
        *(by_fold[c].sum(axis=0).tolist() for c in ("hits", "true", "predicted")), strict=True
    )
    return [
        dict(zip(COMBINATION, job.combination, strict=True))
        | {
            "label": labels[label],
            "precision": hits / guessed if guessed else None,
            "recall": hits / true if true else None,
            "f1": 2 * hits / (true + guessed) if true + guessed else None,
            "support": true,
        }
        | {
            area: _mean(_defined(by_fold[area][:, label].tolist()))
            for area in by_fold.keys() & {"roc_auc", "pr_auc"}
        }
        for label, (hits, true, guessed) in enumerate(counts)
    ]


def _relative_path(path: Path, folder: Path) -> str:
    """A path that still holds when the whole project moves. Across drives it is absolute."""
    path, folder = path.resolve(), folder.resolve()
    return Path(os.path.relpath(path, folder) if path.drive == folder.drive else path).as_posix()


def write_results(study: Study, outcomes: Outcomes, store: Store, command: str) -> Row:
    """Write the result files, and return the content of ``run.json``.

    A combination of which nothing has been tried (after ``--only``) is left out.
    """
    data = {name: task.data for name, task in study.tasks.items()}
    descriptions = {name: describe(dataset) for name, dataset in data.items()}
    folds, summary, labels, tuned = [], [], [], _tuned_columns(study)
    swept_columns: Row = {}
    for (dataset, *_), group in groupby(study.jobs, key=lambda job: job.combination):
        jobs = list(group)
        done = [outcomes.done[job.key] for job in jobs if job.key in outcomes.done]
        if done or any(job.key in outcomes.failed for job in jobs):
            swept = _swept_cells(jobs[0])
            swept_columns |= swept
            folds += [_fold_row(job, outcomes, tuned) | swept for job in jobs]
            statistics = {name: descriptions[dataset][name] for name in ("lcard", "lden", "dl")}
            summary.append(_summary_row(study, jobs, done) | statistics | swept)
        if done:
            labels += _label_rows(jobs[0], done, data[dataset].label_names)
    run = manifest(study, outcomes, command, [row for row in folds if "error" in row])

    folder = store.folder
    columns = (*COMBINATION, "repeat", "fold", *study.metrics, *EDITING, *TRAINING, *PREDICTIONS)
    columns += ("n_train", "n_test", *tuned.values(), *SECONDS, "error", *swept_columns)
    write_csv(folder / "datasets.csv", descriptions.values())
    write_csv(folder / "folds.csv", folds, columns)
    write_csv(folder / "summary.csv", summary)
    write_csv(folder / "labels.csv", labels, (*COMBINATION, "label", *LABEL_SCORES))
    finished = [job for job in study.jobs if job.key in outcomes.done]
    facts = [(job.names, outcomes.done[job.key]) for job in finished]
    for name in DIAGNOSTICS:
        if rows := diagnostic_rows(name, facts, data):
            write_csv(folder / f"{name}.csv", rows)
        else:
            with writing(folder):
                (folder / f"{name}.csv").unlink(missing_ok=True)
    store.write_index(
        {
            "labels": {name: dataset.label_names for name, dataset in data.items()},
            "jobs": [job.names | {"key": job.key} for job in finished],
            "config": _relative_path(study.file.document.path, folder),
            "config_copy": copy_sources(study, folder).as_posix(),
        }
    )
    write_file(folder / "run.json", json.dumps(run, indent=1, ensure_ascii=False) + "\n")
    return run
