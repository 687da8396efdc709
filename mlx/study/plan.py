"""Listing a study's jobs. Everything that can be checked without fitting is checked here."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import chain, product
from pathlib import Path

import numpy as np

from mlx._learn.base.arrays import dense
from mlx._learn.base.folds import Splitter, count_small_classes
from mlx._runtime import limits
from mlx._runtime.fingerprint import fingerprint
from mlx.datasets import Dataset, load
from mlx.datasets.catalog import entries as catalog
from mlx.datasets.load import Source, input_files
from mlx.errors import MlxError, listing, note, option, options_as, suggestion
from mlx.metrics.table import TABLE, Metric, Predictions
from mlx.model.features import with_vectors
from mlx.model.parameters import catalogue_scale
from mlx.study.config.mapping import config_of
from mlx.study.config.own_metrics import own_metric
from mlx.study.config.published import (
    PublishedFigure,
    check_readable,
    read_published,
    with_normalised_coverage,
)
from mlx.study.config.sections import ConfigFile, DatasetEntry, Validation, read_config
from mlx.study.config.spec import NO_EDITOR, MethodSpec
from mlx.study.config.sweeps import count_methods, expand_methods
from mlx.study.config.user_code import UserCode
from mlx.study.exchange.imported import read_imported
from mlx.study.fold_columns import read_groups, read_times
from mlx.study.noise import MULTILABEL_KINDS
from mlx.study.noise_spec import NoiseSpec, list_noises
from mlx.study.results.control import find_controls
from mlx.study.task import Fold, Job, Task, truth_of
from mlx.study.user_files import find_metrics, imported_files, source_files

_TRIAL_ROWS, _TRIAL_CELLS = 2000, 4_000_000


@dataclass(eq=False)
class Study:
    """A checked config. ``tasks`` and ``jobs`` fill up as its datasets are added."""

    name: str
    file: ConfigFile
    editors: list[MethodSpec]
    classifiers: list[MethodSpec]
    noises: list[list[NoiseSpec]]  # For each of the config's datasets.
    published: list[PublishedFigure] = field(default_factory=list)
    metric_code: list[UserCode] = field(default_factory=list)
    # The config first, then the user's other files but for data, as they were when it was read.
    source_files: dict[Path, bytes] = field(default_factory=dict)
    metrics: dict[str, Metric] = field(default_factory=lambda: dict(TABLE))
    tasks: dict[str, Task] = field(default_factory=dict)
    jobs: list[Job] = field(default_factory=list)

    def names(self) -> list[str]:
        """What its datasets and methods may be called on the command line."""
        methods = [*self.editors, *self.classifiers]
        return [*self.tasks, *(name for method in methods for name in method.names)]

    def load(self, download: bool = True) -> None:
        """Load the datasets and list their jobs. Without ``download``, only those at hand."""
        for position, entry in enumerate(self.file.config.datasets):
            if download or not self.downloads(entry):
                self.add_dataset(position)
        if self.tasks and not any(task.data.multilabel for task in self.tasks.values()):
            # A row's one class depends on no cut.
            self.classifiers = [spec for spec in self.classifiers if not spec.tuned_from]
            self.jobs = [job for job in self.jobs if not job.classifier.tuned_from]
        if len(self.tasks) == len(self.file.config.datasets):
            self._read_published()
        for name, task in self.tasks.items():
            for message in (*task.data.notices, *self.notes(task)):
                note(f"{name}: {message.removeprefix(f'{name}: ')}")

    def _read_published(self) -> None:
        cardinalities = {
            name: task.data.Y.sum() / len(task.data)
            for name, task in self.tasks.items()
            if task.data.multilabel
        }
        for position, entry in enumerate(self.file.config.published):
            with self.file.blaming(("published", position)):
                figures = read_published(self.file.locate(entry.path), entry, self.tasks)
                self.published += with_normalised_coverage(figures, cardinalities)

    def notes(self, task: Task) -> list[str]:
        """What the study does about a dataset. Unlike its reader's notices, these quote no cell."""
        data, validation = task.data, task.validation
        notes = []
        has_baseline = task.compares_filling and NO_EDITOR in self.editors
        if has_baseline and task.may_have_unknown:
            notes.append("As the baseline for filling them, none learns unknown cells as off.")
        elif data.unknown is not None:
            notes.append(
                "Unknown label cells are guessed in training, as impute would, and not scored."
            )
        if validation.kind == "time" and data.splitter.copies is not None:
            notes.append("A copy of a row from an earlier period is not tested.")
        small = count_small_classes(data.label_matrix, validation.parts_a_repeat)
        if small and validation.kind == "folds" and not data.multilabel:
            count = "1 class has" if small == 1 else f"{small} classes have"
            notes.append(f"{count} under {validation.folds} rows, so some folds lack them.")
        return notes

    def validation(self, entry: DatasetEntry) -> Validation:
        return entry.validation or self.file.config.validation

    def count_jobs(self, entry: DatasetEntry) -> int:
        methods = len(self.editors) * len(self.classifiers)
        noises = self.noises[self.file.config.datasets.index(entry)]
        return self.validation(entry).n_parts * len(noises) * methods

    def source(self, entry: DatasetEntry) -> Source:
        """A catalogue name as text, a path, or a data frame."""
        written = entry.path or entry.train or ""
        if catalog.lookup(written) and not self.file.locate(written).is_file():
            return written
        return self._located(written)

    def _located(self, written: str) -> Source:
        frames = self.file.frames
        return frames[written] if written in frames else self.file.locate(written)

    def files(self) -> list[Path]:
        """Every file that it reads, and that nothing may write over."""
        paths = [*self.source_files, *imported_files(self.file)]
        if not self.file.document.is_file:
            paths.remove(self.file.document.path.resolve())
        paths += [self.file.locate(entry.path) for entry in self.file.config.published]
        for entry in self.file.config.datasets:
            test = self._located(entry.test) if entry.test else None
            paths += input_files(self.source(entry), entry.options(self.file.locate), test)
        return paths

    def downloads(self, entry: DatasetEntry) -> list[str]:
        source = self.source(entry)
        split = self.validation(entry).split
        return catalog.missing_files(source, split) if isinstance(source, str) else []

    def add_dataset(self, position: int) -> None:
        """Load one of the config's datasets and list its jobs."""
        config, entry = self.file.config, self.file.config.datasets[position]
        validation, source = self.validation(entry), self.source(entry)
        with self.file.blaming(("datasets", position)), options_as("key"):
            data = self._load(entry)
            if data.name in self.tasks:
                raise MlxError(f"two datasets are called {data.name!r}. Give one of them a `name`.")
            unfit = [spec.kind for spec in self.noises[position] if spec.kind in MULTILABEL_KINDS]
            if unfit and not data.multilabel:
                raise MlxError(
                    f"`{unfit[0]}` noise needs multi-label data; {data.name} is single-label."
                )
            data = with_vectors(replace(data, splitter=_splitter(data, validation)))
        scale = entry.scale or config.scale
        task = Task(
            data,
            validation,
            scale or catalogue_scale(source if isinstance(source, str) else ""),
            entry.distance,
            config.seed,
            config.tuning.folds,
            self._lead_metric(data),
            self.noises[position],
            any(spec.reads_unknown for spec in self.editors),
        )
        with self.file.blaming(("datasets", position)), options_as("key"):
            largest_k = task.check([*self.editors, *self.classifiers])
            folds = [task.folds(noise, largest_k) for noise in task.noises]
        self.jobs += self._jobs(task, folds)
        self.tasks[data.name] = task

    def _lead_metric(self, data: Dataset) -> Metric:
        """It and the user's own are tried on the data first, so that no run is wasted."""
        n_tried = min(_TRIAL_ROWS, _TRIAL_CELLS // len(data.label_names))
        truth = dense(truth_of(data)[:: 1 + len(data) // n_tried])
        for position, code in enumerate(self.metric_code):
            with self.file.blaming(("metrics", position)):
                self.metrics.setdefault(code.name, own_metric(code, truth))
        metric = self.metrics[self.file.config.tuning.metric]
        perfect = Predictions(
            truth, truth, 0.1 + 0.8 * truth, multilabel=data.multilabel, hierarchy=data.hierarchy
        )
        if not metric.ranking and math.isnan(metric.function(perfect)):
            message = f"{metric.name} is not defined on {data.name}. Lead with another metric."
            raise self.file.document.error(("tuning", "metric"), message)
        return metric

    def _jobs(self, task: Task, by_noise: list[list[Fold]]) -> list[Job]:
        """Combination by combination. Imported predictions come once, after no editor."""
        fitted = [spec for spec in self.classifiers if spec.is_fitted_here]
        imported: dict[Fold, list[Job]] = defaultdict(list)
        every_fold = [fold for folds in by_noise for fold in folds]
        for spec in (spec for spec in self.classifiers if not spec.is_fitted_here):
            path = self.file.locate(spec.given["path"].replace("{dataset}", task.data.name))
            with self.file.blaming(("classifiers",)):
                answers = read_imported(path, task.data, every_fold)
            for fold, answer in zip(every_fold, answers, strict=True):
                key = fingerprint(fold.key, "imported", *answer.values())
                imported[fold].append(Job(fold, NO_EDITOR, spec, key, key, answer))
        jobs = []
        for folds in by_noise:
            for pair in product(self.editors, fitted):
                jobs += task.jobs(*pair, folds)
            jobs += chain(*zip(*(imported[fold] for fold in folds), strict=True))
        return jobs

    def _load(self, entry: DatasetEntry) -> Dataset:
        validation, source = self.validation(entry), self.source(entry)
        options = entry.options(self.file.locate).given
        dropped = options.get("drop", ())
        if (column := validation.group or validation.time) and column not in dropped:
            options["drop"] = [*dropped, column]
        test = self._located(entry.test) if entry.test else None
        split = validation.split and (isinstance(source, str) or test is not None)
        data = load(source, test=test, split=split, name=entry.name, **options)
        if not (data.features or data.text):
            raise MlxError(f"{data.name} has no column to learn from.")
        if validation.split and data.n_train is None:
            raise MlxError(
                f"{data.name} has no split of its own. Give `train` and `test`, or use folds."
            )
        return data


def _splitter(data: Dataset, validation: Validation) -> Splitter:
    name = validation.group or validation.time
    if name is None:
        return replace(data.splitter, stratify=validation.stratify)
    cells = data.aside[name]
    if len(blank := np.flatnonzero(cells == "")):
        raise MlxError(
            f"data row {blank[0] + 1} of {data.name} has nothing in the {validation.kind} column "
            f"{name!r}. Fill it in, or leave the row out."
        )
    column = read_times(cells) if validation.time else read_groups(cells)
    return replace(data.splitter, kind=validation.kind, column=column)


def open_study(source: Path | Mapping[str, object], name: str | None = None) -> Study:
    """Read and check a config, without loading its data."""
    file = (
        config_of(source, name or "study") if isinstance(source, Mapping) else read_config(source)
    )
    config, noises = file.config, list_noises(file)
    folds = sum(
        (entry.validation or config.validation).n_parts * len(settings)
        for entry, settings in zip(config.datasets, noises, strict=True)
    )
    jobs = folds * max(count_methods(config.editors), 1)
    jobs *= max(count_methods(config.classifiers, config.threshold), 1)
    if jobs > limits.JOBS:
        raise file.document.error(
            (),
            f"this makes {jobs:,} jobs, over the limit of {limits.JOBS:,}. "
            "Shorten the sweeps, or divide the study into several configs.",
        )
    for position, table in enumerate(config.published):
        with file.blaming(("published", position)):
            check_readable(file.locate(table.path), table)
    editors, classifiers = expand_methods(file, "editor"), expand_methods(file, "classifier")
    if config.control is not None:
        stated = [spec for spec in classifiers if not spec.tuned_from]
        with file.blaming(("control",)):
            by_label = ({spec.label: spec for spec in specs} for specs in (editors, stated))
            find_controls(config.control, *by_label)
    name = name or file.document.path.stem
    study = Study(name, file, editors, classifiers, noises, metric_code=find_metrics(file))
    codes = [code for spec in (*editors, *classifiers) for code in spec.user_code]
    codes += [noise.code for settings in noises for noise in settings if noise.code]
    study.source_files = source_files(file, [*codes, *study.metric_code])
    # Before any dataset is downloaded or read, which can take a while.
    for position, entry in enumerate(config.datasets):
        path = study.source(entry)
        if isinstance(path, Path) and not path.exists():
            nearby = [p.name for p in path.parent.glob("*")] + list(catalog.entries())
            raise file.document.error(
                ("datasets", position),
                f"{path} is neither a file nor a catalogue name." + suggestion(path.name, nearby),
            )
    return study


def _narrow(study: Study, names: tuple[str, ...]) -> list[Job]:
    """The jobs that ``--only`` selects. Names of one kind add up; different kinds must all hold."""
    if names and not set(names) & set(study.names()):
        return []
    datasets = set(names) & study.tasks.keys() or study.tasks.keys()
    editors, classifiers = (
        {method for method in methods if set(names) & set(method.names)} or set(methods)
        for methods in (study.editors, study.classifiers)
    )
    labels = {spec.label for spec in classifiers}
    classifiers |= {spec for spec in study.classifiers if spec.tuned_from in labels}
    return [
        job
        for job in study.jobs
        if job.fold.dataset in datasets
        and (job.editor in editors or bool(job.answers))
        and job.classifier in classifiers
    ]


def select_jobs(studies: list[Study], only: tuple[str, ...]) -> list[list[Job]]:
    """The jobs of each study that these names leave. Each must name something."""
    known = [name for study in studies for name in study.names()]
    for name in set(only).difference(known):
        hint = suggestion(name, known) or f" There are {listing(dict.fromkeys(known), 12)}."
        raise MlxError(
            f"{option('only', name)}: no dataset, editor or classifier has this name.{hint}"
        )
    return [_narrow(study, only) for study in studies]
