"""A result folder, read back and checked."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from mlx._learn.base.arrays import Array
from mlx._runtime.files import read_csv
from mlx.errors import MlxError, listing, suggestion
from mlx.study.results.columns import (
    COMBINATION,
    EDITING,
    LABEL_SCORES,
    PREDICTIONS,
    SECONDS,
    SHARED_PARTS,
    TRAINING,
)
from mlx.study.results.control import find_controls, names_a_sweep
from mlx.study.results.manifest import CLEAN, NONE, Manifest, Noise, damaged, read_manifest
from mlx.study.results.sweeps import label_without

_DESCRIBED = ("instances", "features", "numeric", "nominal", "labels", "lcard", "lden", "dl")
_PART = ["repeat", "fold"]
_SIZES = ["n_train", "n_test"]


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


class Summary(NamedTuple):
    """What one combination reached, and in how many jobs. A value that it lacks is NaN."""

    means: dict[str, float]
    stds: dict[str, float]
    folds: int
    failed: int


@dataclass(eq=False)
class Results:
    """A study's outcomes. Lists keep the config's order; files that are large load on demand.

    ``summary`` and ``jobs`` are summary.csv and the finished jobs of folds.csv.
    """

    folder: Path
    run: Manifest
    summary: pd.DataFrame
    jobs: pd.DataFrame
    # If these are means over sweeps: the results before averaging, whose names the files use.
    points: "Results | None" = None

    def without(self, classifiers: Iterable[str]) -> Self:
        """The study as if these classifiers had not run."""
        left_out = set(classifiers)
        kept = {name: c for name, c in self.run.classifiers.items() if name not in left_out}
        return replace(
            self,
            run=self.run.model_copy(update={"classifiers": kept}),
            summary=self.summary[self.summary["classifier"].isin(kept)],
            jobs=self.jobs[self.jobs["classifier"].isin(kept)],
        )

    def _key(self, dataset: str, noise: str, rate: float, *method: str) -> Combination:
        return Combination(dataset, self.run.noise(noise, rate), Pipeline(*method))

    @cached_property
    def _summaries(self) -> dict[Combination, Summary]:
        names = measures(self.run)
        return {
            self._key(*(row[column] for column in COMBINATION)): Summary(
                {name: row[name] for name in names},
                {name: row[f"{name}_std"] for name in self.run.higher_is_better},
                int(row["folds"]),
                int(row["failed"]),
            )
            for row in self.summary.to_dict("records")
        }

    @cached_property
    def ceilings(self) -> dict[Combination, Summary]:
        """The outcomes that only show what could be reached. They are not ranked or tested."""
        editors = {label for label, about in self.run.editors.items() if about.ceiling}
        if self.summary["editor"].isin(editors).all():
            return {}
        return {key: one for key, one in self._summaries.items() if key.method.editor in editors}

    @cached_property
    def outcomes(self) -> dict[Combination, Summary]:
        """The outcomes of the methods that compete."""
        return {key: one for key, one in self._summaries.items() if key not in self.ceilings}

    @cached_property
    def _job_positions(self) -> dict[Combination, Array]:
        groups = self.jobs.groupby(list(COMBINATION), sort=False).indices
        return {self._key(*names): positions for names, positions in groups.items()}

    def jobs_of(self, dataset: str, noise: Noise, method: Pipeline) -> pd.DataFrame:
        """A combination's finished jobs."""
        return self.jobs.iloc[self._job_positions.get(Combination(dataset, noise, method), [])]

    def by_fold(self, dataset: str, noise: Noise, columns: list[str]) -> Array:
        """Of shape (methods that ran, distinct folds, columns), with NaN where a job failed."""
        jobs = self.jobs[self.jobs["dataset"] == dataset]
        jobs = jobs[(jobs["noise"] == noise.label) & (jobs["noise_rate"] == noise.rate)]
        methods, folds = self.outcomes_on(dataset, noise), self.distinct_folds[dataset]
        wanted = [(*method, *fold) for method in methods for fold in folds]
        values = jobs.set_index(["editor", "classifier", *_PART])[columns].reindex(wanted)
        return values.to_numpy(copy=True).reshape(len(methods), len(folds), len(columns))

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

    def rival(self, method: Pipeline) -> Pipeline:
        """What an edited method is tested against: its classifier unedited, or after a rival."""
        about = self.run.editors.get(method.editor)
        return (
            Pipeline(about.rival, method.classifier) if about and about.rival else method.unedited
        )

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
        return any(outcome.folds > 1 for outcome in self.outcomes.values())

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
        jobs = self.jobs[self.jobs["dataset"] == dataset]
        digests = pd.util.hash_pandas_object(jobs.drop(columns=_PART), index=False)
        first_repeat: dict[bytes, int] = {}
        distinct = []
        for (repeat, fold), of_part in jobs.groupby(_PART):
            clean = digests[of_part.index].to_numpy()[of_part["noise"].to_numpy() == NONE].tobytes()
            if not clean or first_repeat.setdefault(clean, repeat) == repeat:
                distinct.append((int(repeat), int(fold)))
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
        """The score of an edited method's rival, and its own."""
        before = self.score(dataset, noise, self.rival(method), column)
        return before, self.score(dataset, noise, method, column)

    @cached_property
    def descriptions(self) -> dict[str, dict[str, float]]:
        """The rows of datasets.csv."""
        path = self.folder / "datasets.csv"
        table = _read_table(path, ["dataset"], _DESCRIBED)
        if table["dataset"].duplicated().any() or not set(self.datasets) <= set(table["dataset"]):
            raise damaged(path, "it lacks a dataset")
        return table.set_index("dataset").to_dict("index")

    @cached_property
    def labels(self) -> dict[Combination, pd.DataFrame]:
        """The rows of labels.csv. Older folders lack the two areas."""
        groups = self._grouped("labels.csv", COMBINATION, ["label"], optional=LABEL_SCORES)
        return {self._key(*names): rows for names, rows in groups.items()}

    @cached_property
    def rounds(self) -> dict[tuple[str, Noise, str], list[tuple[float, float]]]:
        """(round, loss) by dataset, noise and editor."""
        groups = self._grouped("rounds.csv", COMBINATION[:-1], numbers=["round", "loss"])
        return {
            (dataset, self.run.noise(noise, rate), editor): _pairs(rows, "round", "loss")
            for (dataset, noise, rate, editor), rows in groups.items()
        }

    def true_lcard(self, dataset: str) -> float:
        """The mean number of labels that a test row is scored against: its gold ones, if any."""
        if self.points:
            return self.points.true_lcard(dataset)
        if self.run.datasets[dataset].gold:
            for key, labels in self.labels.items():
                if key.dataset == dataset and len(jobs := self.jobs_of(*key)):
                    return float(labels["support"].sum() / jobs["n_test"].sum())
        return self.descriptions[dataset]["lcard"]

    @cached_property
    def convergence(self) -> dict[tuple[str, str], list[tuple[float, float]]]:
        """(iteration, loss) by dataset and classifier."""
        groups = self._by_classifier("convergence.csv", [], ["iteration", "loss"])
        return {key: _pairs(rows, "iteration", "loss") for key, rows in groups.items()}

    @cached_property
    def bandwidths(self) -> dict[tuple[str, str], list[tuple[str, float]]]:
        """(attribute, λ) by dataset and classifier."""
        groups = self._grouped(
            "bandwidths.csv", ["dataset", "classifier"], ["attribute"], ["lambda"]
        )
        return {key: _pairs(rows, "attribute", "lambda") for key, rows in groups.items()}

    @cached_property
    def members(self) -> dict[tuple[str, str], dict[str, float]]:
        """An ensemble's weights by dataset and classifier. All its thresholds share one fit."""
        classifiers = (self.points or self).run.classifiers
        groups = self._by_classifier("members.csv", ["member"], ["weight"])
        return {
            (dataset, label_without(classifiers[label], ["threshold"])): dict(
                _pairs(rows, "member", "weight")
            )
            for (dataset, label), rows in groups.items()
        }

    def _by_classifier(
        self, file: str, words: Sequence[str], numbers: Sequence[str]
    ) -> dict[tuple, pd.DataFrame]:
        groups = self._grouped(file, ["dataset", "classifier"], words, numbers)
        classifiers = (self.points or self).run.classifiers
        return {key: rows for key, rows in groups.items() if key[1] in classifiers}

    def _grouped(
        self,
        file: str,
        keys: Sequence[str],
        words: Sequence[str] = (),
        numbers: Sequence[str] = (),
        optional: Sequence[str] = (),
    ) -> dict[tuple, pd.DataFrame]:
        """The rows of a file that may be absent, by their keys."""
        if not (self.folder / file).exists():
            return {}
        table = _read_table(self.folder / file, [*keys, *words], numbers, optional)
        return dict(iter(table.groupby(list(keys), sort=False)))


def _pairs(table: pd.DataFrame, x: str, y: str) -> list[tuple]:
    return list(zip(table[x].tolist(), table[y].tolist(), strict=True))


def measures(run: Manifest) -> list[str]:
    """The columns of which summary.csv has a mean."""
    return [*run.higher_is_better, *EDITING, *PREDICTIONS, *TRAINING]


def read_results(folder: Path, metric: str | None = None, control: str | None = None) -> Results:
    """Read what ``mlx run`` wrote; raise MlxError if it is absent, damaged or too new.

    ``metric`` and ``control`` replace the config's. An empty ``control`` means none.
    """
    run = read_manifest(folder)
    summary = _read_summary(folder / "summary.csv", run)
    jobs = _read_jobs(folder / "folds.csv", run, summary)
    asked = {"metric": metric or run.metric, "control": run.control if control is None else control}
    results = Results(folder, run.model_copy(update=asked), summary, jobs)
    if metric and metric not in results.metrics:
        hint = "" if metric in run.higher_is_better else suggestion(metric, results.metrics)
        hint = hint or f" It has {listing(results.metrics, 30) or 'no scores'}."
        raise MlxError(f"{folder} has no scores for the metric {metric!r}.{hint}")
    if control and not (results.controls or results.control_is_swept):
        raise MlxError(f"{folder} has no results for {control!r} beside another method's.")
    return results


def _read_summary(path: Path, run: Manifest) -> pd.DataFrame:
    deviations = [f"{name}_std" for name in run.higher_is_better]
    summary = _read_table(path, COMBINATION, ["folds", "failed"], [*measures(run), *deviations])
    if summary.empty:
        raise damaged(path, "it has no rows")
    is_known = summary["dataset"].isin(run.datasets) & summary["classifier"].isin(run.classifiers)
    if not is_known.all():
        raise damaged(path, "it names what run.json does not have")
    return summary.fillna({"folds": 0, "failed": 0})


def _read_jobs(path: Path, run: Manifest, summary: pd.DataFrame) -> pd.DataFrame:
    keys = list(COMBINATION)
    optional = [*run.higher_is_better, *SECONDS, *SHARED_PARTS]
    every = _read_table(path, [*keys, "error"], [*_PART, *_SIZES], optional)
    counts = summary.set_index(keys)["folds"]
    if not every.set_index(keys).index.isin(counts.index).all():
        raise damaged(path, "it has a job that summary.csv does not have")
    jobs = every[every["error"] == ""]
    if not (jobs[_SIZES] > 0).all(axis=None):
        raise damaged(path, "a job has no number of rows")
    found = jobs.dropna(subset=_PART).drop_duplicates([*keys, *_PART]).value_counts(keys)
    if len(jobs) != counts.sum() or found.sub(counts, fill_value=0).any():
        raise damaged(path, "its jobs are not those that summary.csv counts")
    return jobs.astype(dict.fromkeys(_PART, int))


def _read_table(
    path: Path, words: Sequence[str], numbers: Sequence[str] = (), optional: Sequence[str] = ()
) -> pd.DataFrame:
    """A result file, with ``numbers`` and the ``optional`` ones as floats and the rest as text."""
    rows = read_csv(path)
    table = pd.DataFrame(rows, columns=None if rows else [*words, *numbers], dtype=object)
    for name in (*words, *numbers):
        if name not in table:
            raise damaged(path, f"it has no column {name!r}")
    wanted = [*numbers, *optional, *({"noise_rate"} & set(words))]
    cells = table.reindex(columns=wanted, fill_value="")
    values = cells.apply(pd.to_numeric, errors="coerce").astype(float)
    for row, column in np.argwhere(~np.isfinite(values.to_numpy()) & (cells.to_numpy() != "")):
        raise damaged(path, f"row {row + 2}: {cells.iat[row, column]!r} is not a finite number")
    texts = table.drop(columns=wanted, errors="ignore")
    return pd.concat([texts, values.fillna({"noise_rate": 0.0})], axis=1)
