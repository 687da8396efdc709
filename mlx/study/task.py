"""A dataset's jobs, and the keys under which they are stored."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from mlx._learn.base.abilities import abilities_of
from mlx._learn.base.arrays import Array, is_sparse
from mlx._learn.base.estimator import Estimator, our_estimators
from mlx._learn.base.folds import generator
from mlx._learn.base.many_labels import NEEDS_EVERY_SCORE, are_many, too_many_labels
from mlx._learn.validation.cuts import is_learned
from mlx._learn.validation.holdout import holdout
from mlx._runtime.fingerprint import fingerprint
from mlx.classifiers.edited import UNTUNABLE
from mlx.datasets import Dataset
from mlx.errors import MlxError, listing
from mlx.metrics.table import TABLE, Metric
from mlx.model.model import Model
from mlx.study.config.sections import Validation
from mlx.study.config.spec import MethodSpec
from mlx.study.noise import ANSWER_KINDS
from mlx.study.noise_spec import NoiseSpec
from mlx.study.results.columns import COMBINATION

# Raise this with a change that alters every job's results. One method has its own `revision`.
RESULTS_VERSION = 2


@dataclass(frozen=True, eq=False)
class Fold:
    """One training part, with its noise, and its test part. ``key`` stands for their content."""

    dataset: str
    repeat: int
    number: int
    noise_spec: NoiseSpec
    key: str
    # Bit masks, since a study may hold thousands of folds.
    masks: Array
    largest_k: int = 0

    @property
    def noise(self) -> str:
        return self.noise_spec.label

    @property
    def noise_rate(self) -> float:
        return self.noise_spec.rate or 0.0

    def rows(self) -> tuple[Array, Array]:
        train, test = (np.flatnonzero(np.unpackbits(mask)) for mask in self.masks)
        return train, test


def truth_of(data: Dataset) -> Array:
    """The boolean (rows, labels) matrix to score against: the verified labels, if there are any."""
    return (data if data.gold is None else replace(data, Y=data.gold)).label_matrix


def unknown_truth(data: Dataset) -> Array | None:
    """The cells of ``truth_of`` that are unknown. Verified labels have none."""
    return data.unknown if data.gold is None else None


def _takes_sparse_labels(estimator: Estimator) -> bool:
    as_classifier = getattr(estimator, "takes_sparse_labels", False)
    return as_classifier or abilities_of(estimator).takes_sparse_labels


def _parameter(spec: MethodSpec, name: str) -> str:
    return f"{spec.role}__{spec.path(name)}"


@dataclass(frozen=True, eq=False)
class Job:
    """One editor and classifier on one fold."""

    fold: Fold
    editor: MethodSpec
    classifier: MethodSpec
    key: str
    # Equal for the jobs that differ only in their threshold, which share one fit.
    fit_key: str
    # Another program's predictions, which take the place of a fit.
    answers: dict[str, Array] | None = None

    @property
    def combination(self) -> tuple[str, str, float, str, str]:
        fold = self.fold
        return fold.dataset, fold.noise, fold.noise_rate, self.editor.label, self.classifier.label

    @property
    def names(self) -> dict[str, Any]:
        """The columns that identify this job."""
        names = dict(zip(COMBINATION, self.combination, strict=True))
        return names | {"repeat": self.fold.repeat, "fold": self.fold.number}

    def chosen(self, best_params: dict[str, Any]) -> dict[str, dict[str, Any]]:
        """What its model's tuning chose, by the config's names."""
        return {
            fact: {name: best_params[_parameter(spec, name)] for name in spec.tune}
            for fact, spec in (("tuned", self.classifier), ("editor_tuned", self.editor))
        }


@dataclass(frozen=True, eq=False)
class Task:
    """A dataset with the study's settings for it: all that its jobs have in common."""

    data: Dataset
    validation: Validation
    scale: str
    distance: str | None
    seed: int
    tuning_folds: int
    metric: Metric
    noises: list[NoiseSpec]
    # Whether the study asks what filling unknown cells gains, with no editing as the baseline.
    compares_filling: bool = False
    # Those of a finished run, which take the place of new ones.
    stored_parts: list[tuple[int, int, Array]] | None = None

    @property
    def may_have_unknown(self) -> bool:
        """Whether a training part can have unknown cells, by the data or by a noise."""
        hides = any(noise.kind == "hide" or noise.code for noise in self.noises)
        return hides or self.data.unknown is not None

    def _is_baseline(self, editor: MethodSpec) -> bool:
        """Whether unknown cells are learned as off, and not guessed."""
        return self.compares_filling and not editor.is_fitted_here

    def model(self, editor: MethodSpec, classifier: MethodSpec) -> Model:
        """The unfitted model of a combination."""
        specs = (editor, classifier)
        return Model(
            self._build(classifier),
            self._build(editor),
            classifier.threshold,
            tune={_parameter(s, name): values for s in specs for name, values in s.tune.items()},
            metric=self.metric.name if self.metric.name in TABLE else self.metric,
            folds=self.tuning_folds,
            scale=self.scale,
            random_state=self.seed,
            keep_rows=True,
            unknown_as_off=self._is_baseline(editor),
        )

    def _build(self, spec: MethodSpec, tuned: dict[str, Any] | None = None) -> Any:
        supplied = {"distance": self.distance, "random_state": self.seed, "metric": self._aim}
        return spec.build(tuned, **supplied)

    @property
    def _aim(self) -> str:
        """The lead metric, for methods that know only ours."""
        return self.metric.name if self.metric.name in TABLE else "accuracy"

    def _estimators(self, spec: MethodSpec) -> Iterator[Estimator]:
        """Ours in a spec, under each value that it may be tuned to."""
        for tuned in [{}, *({name: v} for name, values in spec.tune.items() for v in values)]:
            yield from our_estimators(self._build(spec, tuned))

    @cached_property
    def parts(self) -> list[tuple[int, int, Array]]:
        """(repeat, fold, the bit masks of the training and the test rows)."""
        if self.stored_parts:
            return self.stored_parts
        masked = []
        labels, rows = self.data.label_matrix, np.arange(len(self.data))
        for repeat in range(1, self.validation.repeats + 1):
            rng = generator(self.seed, labels, "folds", repeat)
            if self.validation.split:
                parts = [self.data.split_rows()]
            elif self.validation.holdout:
                parts = [holdout(self.data.splitter, labels, self.validation.holdout, rng)]
            else:
                parts = self.data.splitter.split(labels, self.validation.folds, rng)
            for number, (train, test) in enumerate(parts, 1):
                masks = np.zeros((2, len(rows)), bool)
                masks[0, train] = masks[1, test] = True
                masked.append((repeat, number, np.packbits(masks, axis=1)))
        return masked

    @cached_property
    def _data_key(self) -> str:
        """The checksum, with whatever else about the data can change a record."""
        data = self.data
        text: list[object] = []
        if data.text:
            # Some methods look for the labels' names in the text.
            text = [data.text, data.text_features, data.label_names, data.label_texts]
            text += data.vectors.values()
        return fingerprint(data.checksum, data.gold, data.votes, data.splitter, *text)

    def folds(self, noise: NoiseSpec, largest_k: int = 0) -> list[Fold]:
        """Its folds under one setting of the noise."""
        folds = []
        for repeat, number, masks in self.parts:
            key = fingerprint(self._data_key, self.scale, self.seed, masks)
            draw = None if noise.kind == "none" else (repeat, number)
            key = fingerprint(key, noise.kind, noise.rate or 0.0, draw, *noise.identity)
            folds.append(Fold(self.data.name, repeat, number, noise, key, masks, largest_k))
        return folds

    def check(self, specs: list[MethodSpec]) -> int:
        """Refuse a method that cannot learn the data. Returns the most neighbours needed."""
        labels, largest_k = self.data.label_matrix, 0
        if self.data.multilabel:
            self._check_many_labels(specs)
        if self.data.votes is not None:
            self._check_noise_of_answers()
        for spec in specs:
            if (
                spec.role == "editor"
                and spec.tune
                and abilities_of(self._build(spec)).repairs_labels
            ):
                raise MlxError(UNTUNABLE.format(spec.method))
        has_truth = self.data.gold is not None or any(n.kind != "none" for n in self.noises)
        for estimator in (estimator for spec in specs for estimator in self._estimators(spec)):
            if abilities_of(estimator).reads_truth and not has_truth:
                raise MlxError(
                    "review needs the true labels of the rows that it checks. Give the dataset a "
                    "`gold`, or add `noise`. To check rows yourself, use `mlx edit --sample`."
                )
            if abilities_of(estimator).reads_votes and self.data.votes is None:
                raise MlxError(
                    f"{self.data.name} has no annotators, whose answers an editor of this study "
                    "needs. Name them with `annotator`."
                )
            estimator.check_labels(labels, self.data.multilabel)
            if self.data.unknown is not None:
                estimator.check_unknown(labels, self.data.unknown)
            largest_k = max(largest_k, estimator.neighbors_needed())
        return largest_k

    def _check_noise_of_answers(self) -> None:
        for noise in self.noises:
            if noise.kind not in ("none", "features", *ANSWER_KINDS):
                raise MlxError(
                    f"`{noise.kind}` noise would change the vote of {self.data.name} but not the "
                    f"answers behind it. These act on answers: {listing(ANSWER_KINDS, 9)}."
                )

    def _check_many_labels(self, specs: list[MethodSpec]) -> None:
        labels, copes = self.data.Y, {}
        for spec in (spec for spec in specs if spec.method != "none"):
            taken = [_takes_sparse_labels(estimator) for estimator in self._estimators(spec)]
            copes[f"the {spec.role} {spec.label}"] = bool(taken) and all(taken)
        copes |= {f"`{noise.kind}` noise": False for noise in self.noises if noise.kind != "none"}
        if is_sparse(labels) and not all(copes.values()):
            raise too_many_labels(listing(who for who in copes if not copes[who]), labels.shape)
        if self.metric.every_score and any(copes.values()):
            n_train = max(np.bitwise_count(masks[0]).sum() for *_, masks in self.parts)
            if are_many(labels.shape[1], int(n_train), len(self.data.features)):
                reason = NEEDS_EVERY_SCORE.format(self.metric.name)
                raise MlxError(f"{reason} Lead with another `tuning.metric`, such as p_at_5.")

    def jobs(self, editor: MethodSpec, classifier: MethodSpec, folds: list[Fold]) -> list[Job]:
        """The jobs of one combination. A key leaves out whatever cannot change the record."""
        rule = classifier.threshold if self.data.multilabel else "own"
        metric = getattr(self.metric.function, "code", self.metric.name)
        fit: list[object] = [spec.identity(self.distance) for spec in (editor, classifier)]
        if self._is_baseline(editor) and self.may_have_unknown:
            fit.append("unknown as off")
        if editor.tune or classifier.tune:
            fit += [self.tuning_folds, metric]
        if classifier.takes("metric"):
            fit.append(self._aim)
        cut: list[object] = [rule]
        if is_learned(rule):
            cut.append(self.tuning_folds)
        if rule in ("tuned", "per-label"):
            cut.append(metric)
        fit_key = fingerprint(*fit)
        jobs = []
        for fold in folds:
            key = fingerprint(RESULTS_VERSION, fold.key, fit_key, *cut)
            jobs.append(Job(fold, editor, classifier, key, fit_key))
        return jobs
