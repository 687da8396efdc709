"""What a result folder records of how it came about: ``run.json``, and a copy of its sources."""

import os
import re
from pathlib import Path
from typing import Any

from mlx._runtime.files import check_outputs, write_file
from mlx._runtime.versions import installed_versions
from mlx.errors import listing, note, option
from mlx.study.config.spec import BASE, MethodSpec
from mlx.study.exchange.imported import holds_only_answers
from mlx.study.job import with_column_names
from mlx.study.plan import Study
from mlx.study.results.store import FORMAT_VERSION, Facts
from mlx.study.runner import Outcomes
from mlx.study.task import Task
from mlx.study.user_files import imported_files

Row = dict[str, Any]


def _job_warnings(study: Study, outcomes: Outcomes) -> list[Row]:
    """Each kind of warning once a dataset, though its figures differ from fold to fold."""
    heard = [
        (job.fold.dataset, with_column_names(message, study.tasks[job.fold.dataset].data))
        for job in study.jobs
        for message in outcomes.done.get(job.key, {}).get("warnings", ())
        # scikit-learn takes the many classes of a label powerset for a sign of regression.
        if "could represent a regression problem" not in message
    ]
    kinds: dict[tuple[str, str], Row] = {}
    for dataset, message in dict.fromkeys(heard):
        kind = re.sub(r"[\d.,]+", "", message)[:50]
        kinds.setdefault((dataset, kind), {"dataset": dataset, "message": message})
    return list(kinds.values())


def _notes(study: Study) -> list[Row]:
    """What was done about each dataset. A reader's notices may quote cells, so they stay out."""
    notes = []
    for name, task in study.tasks.items():
        messages = study.notes(task)
        for concern, columns in task.data.mended:
            where = f", in {listing(columns)}" if columns else ""
            messages.append(f"The concern `{concern}` was mended{where}.")
        if task.data.accepted:
            messages.append(
                f"The config accepts {listing(task.data.accepted)}, which is not mended."
            )
        if task.data.notices:
            messages.append("There are notes on how it was read, which `mlx stats` shows.")
        notes += [{"dataset": name, "message": message} for message in messages]
    return notes


def _versions(study: Study, done: list[Facts]) -> tuple[dict[str, str], list[Row]]:
    """The versions that computed the jobs, and a warning if they are not those installed."""
    now = installed_versions()
    used = [facts.get("versions", dict.fromkeys(now, "unrecorded")) for facts in done] or [now]
    versions = {name: ", ".join(sorted({one[name] for one in used})) for name in now}
    others = {f"{n} {one[n]}" for one in used for n in now if one[n] not in (now[n], "unrecorded")}
    message = (
        f"{sum(one != now for one in used)} of the stored jobs were computed with other versions "
        f"than those installed ({listing(sorted(others)) or 'not recorded'}). "
        f"{option('force', True)} redoes them."
    )
    return versions, [] if versions == now else [{"dataset": study.name, "message": message}]


def _method(spec: MethodSpec) -> Row:
    params = spec.user_params | spec.resolved()
    if spec.base:
        below = _method(spec.base)["params"].items()
        params |= {"base": spec.base.entry} | {BASE + name: value for name, value in below}
    about: Row = {
        "entry": spec.entry,
        "method": spec.method,
        "swept": spec.swept,
        "tune": spec.tune,
    }
    about |= {"tuned_from": spec.tuned_from, "rival": spec.rival, "ceiling": spec.is_ceiling}
    about["params"] = {name: value for name, value in params.items() if name not in spec.tune}
    return about | ({"threshold": spec.threshold} if spec.role == "classifier" else {})


def _dataset(task: Task) -> Row:
    validation = task.validation
    first = {masks.tobytes(): [repeat, fold] for repeat, fold, masks in reversed(task.parts)}
    return {
        "checksum": task.data.checksum,
        "multilabel": task.data.multilabel,
        "annotators": task.data.votes is not None,
        "gold": task.data.gold is not None,
        "validation": validation.kind,
        "folds": validation.parts_a_repeat,
        "holdout": validation.holdout,
        "repeats": validation.repeats,
        "distinct_folds": sorted(first.values()),
        "scale": task.scale,
        "distance": task.distance,
    }


def manifest(study: Study, outcomes: Outcomes, command: str, failures: list[Row]) -> Row:
    """The content of ``run.json``."""
    config = study.file.config
    versions, outdated = _versions(study, list(outcomes.done.values()))
    return {
        "format_version": FORMAT_VERSION,
        "name": study.name,
        "command": command,
        "config": config.model_dump(by_alias=True, exclude_none=True),
        "metric": config.tuning.metric,
        "own_metrics": {c.name: study.metrics[c.name].higher_is_better for c in study.metric_code},
        "conventions": config.conventions,
        "control": config.control,
        "versions": versions,
        "datasets": {name: _dataset(task) for name, task in study.tasks.items()},
        "noises": {
            noise.label: {"params": noise.parameters, "swept": noise.swept}
            for task in study.tasks.values()
            for noise in task.noises
        },
        "editors": {spec.label: _method(spec) for spec in study.editors},
        "classifiers": {spec.label: _method(spec) for spec in study.classifiers},
        "notes": _notes(study),
        "warnings": _job_warnings(study, outcomes) + outdated,
        "failures": failures,
        "published": [figure.model_dump() for figure in study.published],
    }


def _imported_answers(study: Study) -> dict[Path, bytes]:
    """The files of imported predictions that hold nothing else, such as the rows' text."""
    files = {}
    for path in imported_files(study.file, only_relative=True):
        if holds_only_answers(path):
            files[path.resolve()] = path.read_bytes()
        else:
            note(f"{path} holds more than predictions, so the result folder gets no copy of it.")
    return files


def copy_sources(study: Study, folder: Path) -> Path:
    """Put the config and the files beside it that it needs, data aside, in ``folder/source``.

    They keep their places relative to each other. Returns the config's place in the folder.
    """
    files = study.source_files | _imported_answers(study)
    root = os.path.commonpath([path.parent for path in files])
    places = {path: Path("source", path.relative_to(root)) for path in files}
    copies = {folder / places[path]: path for path in files}
    copies = {copy: path for copy, path in copies.items() if copy.resolve() != path}
    check_outputs(copies, study.files(), force=True)
    for copy, path in copies.items():
        write_file(copy, files[path])
    return next(iter(places.values()))
