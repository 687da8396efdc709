"""A result folder, read back and checked."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple, TypeVar

from mlx.errors import MlxError, listing, suggestion
from mlx.results.columns import EDITING, PREDICTIONS, SECONDS, TRAINING
from mlx.results.control import find_controls, names_a_sweep
from mlx.results.manifest import CLEAN, NONE, Manifest, Noise, damaged, read_manifest
from mlx.results.sweeps import label_without
from mlx.runtime.files import read_csv

_Parsed = TypeVar("_Parsed")
_CsvRow = dict[str, str]
_DESCRIBED = ("instances", "features", "numeric", "nominal", "labels", "lcard", "lden", "dl")


class Pipeline(NamedTuple):
    """An editor followed by a classifier: what a study compares."""

    editor: str
    classifier: str

    @property
    def edited(self) -> bool:
        return self.editor != NONE

    @property
    def unedited(self) -> "Pipeline":
        return Pipeline(NONE, self.classifier)

    def __str__(self) -> str:
        return f"{self.editor} + {self.classifier}" if self.edited else self.classifier


class Combination(NamedTuple):
    """What a row of summary.csv is about."""

    dataset: str
    noise: Noise
    method: Pipeline


class FoldScores(NamedTuple):
    """What one job reached."""

    scores: dict[str, float]
    n_train: float
    n_test: float
    fit_seconds: str  # As written. In format 1 it tells a repeated job from a new one.
    seconds_alone: float  # Including the work that it took from other jobs.


class LabelScore(NamedTuple):
    """A row of labels.csv."""

    label: str
    precision: float
    recall: float
    f1: float
    support: float
    roc_auc: float
    pr_auc: float


@dataclass
class Summary:
    """What one combination reached. A value that it lacks is NaN."""

    means: dict[str, float]
    stds: dict[str, float]
    failed: int
    folds: dict[tuple[int, int], FoldScores] = field(default_factory=dict)


@dataclass
class Results:
    """A study's outcomes. Lists keep the config's order; files that are large load on demand."""

    folder: Path
    run: Manifest
    outcomes: dict[Combination, Summary]
    # If these are means over sweeps: the results before averaging, whose names the files use.
    points: "Results | None" = None

    @cached_property
    def datasets(self) -> list[str]:
        return list(dict.fromkeys(key.dataset for key in self.outcomes))

    @cached_property
    def noises(self) -> list[Noise]:
        """Clean labels first."""
        noises = dict.fromkeys(key.noise for key in self.outcomes)
        return sorted(noises, key=lambda noise: noise != CLEAN)

    @property
    def has_noise(self) -> bool:
        return self.noises != [CLEAN]

    def first_noise(self, dataset: str) -> Noise:
        return next(noise for noise in self.noises if dataset in self.datasets_under(noise))

    def datasets_under(self, noise: Noise) -> list[str]:
        """The datasets that ran with this noise. Each may have its own."""
        return list(dict.fromkeys(key.dataset for key in self.outcomes if key.noise == noise))

    @cached_property
    def methods(self) -> list[Pipeline]:
        """Each classifier unedited, then after each editor."""
        methods = dict.fromkeys(key.method for key in self.outcomes)
        order = list(dict.fromkeys(method.classifier for method in methods))
        return sorted(methods, key=lambda method: (order.index(method.classifier), method.edited))

    @cached_property
    def metrics(self) -> list[str]:
        """The metrics that have a value somewhere."""
        return [name for name in self.run.higher_is_better if self.has(name)]

    @cached_property
    def metric(self) -> str:
        """The metric to lead with: the one asked for, unless no job has it."""
        wanted = self.run.metric
        return wanted if wanted in self.metrics or not self.metrics else self.metrics[0]

    @cached_property
    def controls(self) -> dict[Pipeline, Pipeline]:
        """The control of each method that has one; empty for a study without ``control``."""
        if not self.run.control:
            return {}
        planned = find_controls(self.run.control, self.run.editors, self.run.classifiers)

        def as_run(editor: str, classifier: str) -> Pipeline:
            imported = self.run.classifiers[classifier].method == "imported"
            return Pipeline(NONE if imported else editor, classifier)

        pairs = {as_run(*method): as_run(*control) for method, control in planned.items()}
        ran = set(self.methods)
        return {
            method: control
            for method, control in pairs.items()
            if method != control and method in ran and control in ran
        }

    @property
    def control_is_swept(self) -> bool:
        """Whether the control is a whole sweep, to be judged by its mean."""
        run = self.run
        return bool(run.control and names_a_sweep(run.control, run.editors, run.classifiers))

    def direction(self, metric: str) -> int:
        """The factor that makes a higher value the better one."""
        return 1 if self.run.higher_is_better[metric] else -1

    def has(self, column: str) -> bool:
        """Whether a column of summary.csv has a value somewhere."""
        return any(not math.isnan(outcome.means[column]) for outcome in self.outcomes.values())

    @cached_property
    def has_folds(self) -> bool:
        """Whether any mean is of more than one job."""
        return any(len(outcome.folds) > 1 for outcome in self.outcomes.values())

    def is_two_class(self, dataset: str) -> bool:
        """Whether each row has one of two classes, or there is one label."""
        multilabel = self.run.datasets[dataset].multilabel
        return self.descriptions[dataset]["labels"] == (1 if multilabel else 2)

    @cached_property
    def distinct_folds(self) -> dict[str, list[tuple[int, int]]]:
        """By dataset, each (repeat, fold) whose rows are not split as in an earlier one."""
        return {
            name: self.run.datasets[name].distinct_folds or self._unrepeated_jobs(name)
            for name in self.datasets
        }

    def _unrepeated_jobs(self, dataset: str) -> list[tuple[int, int]]:
        # In format 1, equal splits without noise share one job, down to the time that it took.
        outcomes = [outcome for key, outcome in self.outcomes.items() if key.dataset == dataset]
        clean = self.outcomes_on(dataset, CLEAN).values()
        first_repeat: dict[str, int] = {}
        distinct = []
        for repeat, fold in sorted({key for outcome in outcomes for key in outcome.folds}):
            jobs = [outcome.folds.get((repeat, fold)) for outcome in clean]
            if not any(jobs) or first_repeat.setdefault(repr(jobs), repeat) == repeat:
                distinct.append((repeat, fold))
        return distinct

    def outcome(self, dataset: str, noise: Noise, method: Pipeline) -> Summary | None:
        return self.outcomes.get(Combination(dataset, noise, method))

    def outcomes_on(self, dataset: str, noise: Noise) -> dict[Pipeline, Summary]:
        """The outcome of each method that ran on this dataset with this noise."""
        outcomes = {method: self.outcome(dataset, noise, method) for method in self.methods}
        return {method: outcome for method, outcome in outcomes.items() if outcome}

    def score(self, dataset: str, noise: Noise, method: Pipeline, column: str) -> float:
        """The mean over all folds; NaN if any failed, because such a mean is not comparable."""
        outcome = self.outcome(dataset, noise, method)
        return math.nan if outcome is None or outcome.failed else outcome.means[column]

    def mean_score(self, datasets: Iterable[str], noise: Noise, method: Pipeline) -> float:
        """The mean of the leading metric over these datasets."""
        return fmean(self.score(dataset, noise, method, self.metric) for dataset in datasets)

    def before_and_after(
        self, dataset: str, noise: Noise, method: Pipeline, column: str
    ) -> tuple[float, float]:
        """The score of a method's classifier without its editor, and with it."""
        before = self.score(dataset, noise, method.unedited, column)
        return before, self.score(dataset, noise, method, column)

    @cached_property
    def descriptions(self) -> dict[str, dict[str, float]]:
        """The rows of datasets.csv."""
        path = self.folder / "datasets.csv"
        rows = dict(
            _read(path, lambda row: (row["dataset"], {n: _number(row[n]) for n in _DESCRIBED}))
        )
        if not set(self.datasets) <= set(rows):
            raise damaged(path, "it lacks a dataset")
        return rows

    @cached_property
    def labels(self) -> dict[Combination, list[LabelScore]]:
        """The rows of labels.csv. Older folders lack the two areas."""

        def parse(row: _CsvRow) -> tuple[Combination, LabelScore]:
            cells = {"roc_auc": "", "pr_auc": ""} | row
            numbers = (_number(cells[name]) for name in LabelScore._fields[1:])
            return _combination(row, self.run), LabelScore(row["label"], *numbers)

        return self._grouped("labels.csv", parse)

    @cached_property
    def rounds(self) -> dict[tuple[str, Noise, str], list[tuple[float, float]]]:
        """(round, loss) by dataset, noise and editor."""
        return self._grouped(
            "rounds.csv",
            lambda row: (
                (row["dataset"], _noise(row, self.run), row["editor"]),
                (_number(row["round"]), _number(row["loss"])),
            ),
        )

    def true_lcard(self, dataset: str) -> float:
        """The mean number of labels that a test row is scored against: its gold ones, if any."""
        if self.points:
            return self.points.true_lcard(dataset)
        if self.run.datasets[dataset].gold:
            for key, labels in self.labels.items():
                if key.dataset == dataset and (folds := self.outcomes[key].folds.values()):
                    n_labels = sum(label.support for label in labels)
                    return n_labels / sum(fold.n_test for fold in folds)
        return self.descriptions[dataset]["lcard"]

    @cached_property
    def convergence(self) -> dict[tuple[str, str], list[tuple[float, float]]]:
        """(iteration, loss) by dataset and classifier."""
        return self._by_classifier("convergence.csv", "iteration", "loss", _number)

    @cached_property
    def bandwidths(self) -> dict[tuple[str, str], list[tuple[str, float]]]:
        """(attribute, λ) by dataset and classifier."""
        return self._by_classifier("bandwidths.csv", "attribute", "lambda")

    @cached_property
    def members(self) -> dict[tuple[str, str], dict[str, float]]:
        """An ensemble's weights by dataset and classifier. All its thresholds share one fit."""
        classifiers = (self.points or self).run.classifiers
        written = self._by_classifier("members.csv", "member", "weight")
        return {
            (dataset, label_without(classifiers[label], ["threshold"])): dict(weights)
            for (dataset, label), weights in written.items()
            if label in classifiers
        }

    def _by_classifier(
        self, file: str, x: str, y: str, parse_x: Callable[[str], Any] = str
    ) -> dict[Any, list[Any]]:
        return self._grouped(
            file,
            lambda row: ((row["dataset"], row["classifier"]), (parse_x(row[x]), _number(row[y]))),
        )

    def _grouped(self, name: str, parse: Callable[[_CsvRow], Any]) -> dict[Any, list[Any]]:
        """An optional file's values by key. ``parse`` makes a (key, value) of each row."""
        groups: dict[Any, list[Any]] = {}
        if (self.folder / name).exists():
            for key, value in _read(self.folder / name, parse):
                groups.setdefault(key, []).append(value)
        return groups


def read_results(folder: Path, metric: str | None = None, control: str | None = None) -> Results:
    """Read what ``mlx run`` wrote; raise MlxError if it is absent, damaged or too new.

    ``metric`` and ``control`` replace the config's. An empty ``control`` means none.
    """
    run = read_manifest(folder)
    outcomes = _read_outcomes(folder, run)
    asked = {"metric": metric or run.metric, "control": run.control if control is None else control}
    results = Results(folder, run.model_copy(update=asked), outcomes)
    if metric and metric not in results.metrics:
        hint = "" if metric in run.higher_is_better else suggestion(metric, results.metrics)
        hint = hint or f" It has {listing(results.metrics, 30) or 'no scores'}."
        raise MlxError(f"{folder} has no scores for the metric {metric!r}.{hint}")
    if control and not (results.controls or results.control_is_swept):
        raise MlxError(f"{folder} has no results for {control!r} beside another method's.")
    return results


def _read_outcomes(folder: Path, run: Manifest) -> dict[Combination, Summary]:
    metrics = list(run.higher_is_better)
    outcomes: dict[Combination, Summary] = {}
    n_folds: dict[Combination, int] = {}

    def add_summary(row: _CsvRow) -> None:
        columns = (*metrics, *EDITING, *PREDICTIONS, *TRAINING)
        means = {name: _number(row.get(name, "")) for name in columns}
        stds = {name: _number(row.get(f"{name}_std", "")) for name in columns}
        key = _combination(row, run)
        n_folds[key] = int(row["folds"])
        outcomes[key] = Summary(means, stds, int(row["failed"] or 0))

    _read(folder / "summary.csv", add_summary)
    if not outcomes:
        raise damaged(folder / "summary.csv", "it has no rows")
    for dataset, _, method in outcomes:
        if dataset not in run.datasets or method.classifier not in run.classifiers:
            raise damaged(folder / "summary.csv", "it names what run.json does not have")

    def add_fold(row: _CsvRow) -> None:
        outcome = outcomes.get(_combination(row, run))
        if outcome is None:
            raise ValueError("a job that summary.csv does not have")
        if not row["error"]:
            outcome.folds[int(row["repeat"]), int(row["fold"])] = FoldScores(
                {name: _number(row.get(name, "")) for name in metrics},
                _size(row["n_train"]),
                _size(row["n_test"]),
                row.get("fit_seconds", ""),
                sum(_number(row.get(name, "")) for name in SECONDS),
            )

    _read(folder / "folds.csv", add_fold)
    if any(len(outcomes[key].folds) != count for key, count in n_folds.items()):
        raise damaged(folder / "folds.csv", "its jobs are not those that summary.csv counts")
    return outcomes


def _read(path: Path, parse: Callable[[_CsvRow], _Parsed]) -> list[_Parsed]:
    parsed = []
    for line, row in enumerate(read_csv(path), start=2):
        try:
            parsed.append(parse(row))
        except KeyError as error:
            raise damaged(path, f"it has no column {error}") from error
        except ValueError as error:
            raise damaged(path, f"row {line}: {error}") from error
    return parsed


def _number(cell: str) -> float:
    value = float(cell) if cell else math.nan
    if math.isinf(value):
        raise ValueError(f"{cell!r} is not a finite number")
    return value


def _size(cell: str) -> float:
    if not _number(cell) > 0:
        raise ValueError(f"{cell!r} is not a number of rows")
    return float(cell)


def _noise(row: _CsvRow, run: Manifest) -> Noise:
    return run.noise(row["noise"], _number(row["noise_rate"] or "0"))


def _combination(row: _CsvRow, run: Manifest) -> Combination:
    method = Pipeline(row["editor"], row["classifier"])
    return Combination(row["dataset"], _noise(row, run), method)
