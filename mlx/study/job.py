"""From a job to its record: split, corrupt, fit a model, and predict the test rows."""

import re
from dataclasses import replace
from itertools import count
from time import perf_counter

import numpy as np

from mlx._learn.base.abilities import abilities_of
from mlx._learn.base.arrays import Array, is_sparse
from mlx._learn.base.folds import generator
from mlx._learn.base.many_labels import NEEDS_EVERY_SCORE, as_sparse
from mlx._learn.base.unknown import split_unknown, with_nan
from mlx._learn.base.votes import Votes
from mlx._learn.neighbors.neighborhood import searching_up_to
from mlx._runtime.cache import counting_work, shared
from mlx._runtime.fingerprint import fingerprint
from mlx._runtime.notices import collecting
from mlx._runtime.versions import installed_versions
from mlx.datasets import Dataset
from mlx.errors import MlxError, options_as
from mlx.metrics.table import TABLE
from mlx.model.privacy import has_contact
from mlx.study.config.spec import MethodSpec
from mlx.study.config.user_code import describe_failure
from mlx.study.noise import ANSWER_KINDS, corrupt
from mlx.study.noise_spec import NoiseSpec
from mlx.study.results.store import Record, encode
from mlx.study.task import Fold, Job, Task, truth_of, unknown_truth

_COLUMN = re.compile(r"⟨(\d+)⟩")
_SHARING_TEXTS = 10


def with_column_names(message: str, data: Dataset) -> str:
    """A job's message, with the data's present names in place of its column numbers."""
    return _COLUMN.sub(lambda match: data.features[int(match[1])].name, message)


def _split(task: Task, fold: Fold) -> list[Dataset]:
    # Column names are no part of a job's key, so they must not get into its record.
    features = (replace(f, name=f"⟨{number}⟩") for number, f in enumerate(task.data.features))
    data = replace(task.data, features=tuple(features))
    return [data.take(rows) for rows in fold.rows()]


def with_noise(task: Task, fold: Fold, train: Dataset) -> tuple[Dataset, Array]:
    """The training part under the fold's noise, and which of its rows that changed."""
    if fold.noise == "none":
        return train, np.zeros(len(train), bool)
    noise, n_labels = fold.noise_spec, len(train.label_names)
    rng = generator(task.seed, train.label_matrix, noise.kind, fold.repeat, fold.number)
    if train.votes is not None and noise.kind in ANSWER_KINDS:
        return _with_noisy_answers(train, train.votes, noise, rng)
    kind = noise.code.load() if noise.code else noise.kind
    X, Y, corrupted = corrupt(train.X, train.Y, n_labels, kind, noise.rate, rng, noise.parameters)
    Y, unknown = split_unknown(Y)
    if train.unknown is not None:
        # No noise makes a cell known.
        unknown = train.unknown if unknown is None else unknown | train.unknown
        Y = np.where(unknown, 0, Y)
        if X is train.X:
            corrupted = ((Y != train.Y) | (unknown != train.unknown)).any(axis=1)
    return replace(train, X=X, Y=Y.astype(train.Y.dtype), unknown=unknown), corrupted


def _with_noisy_answers(
    train: Dataset, votes: Votes, noise: NoiseSpec, rng: np.random.Generator
) -> tuple[Dataset, Array]:
    """Each answer is corrupted as a row would be, and the vote is taken again."""
    n_labels = len(train.label_names)
    given = votes.labels if train.multilabel else votes.labels.argmax(axis=1)
    X = train.X[votes.rows]
    _, noisy, _ = corrupt(X, given, n_labels, noise.kind, noise.rate, rng, noise.parameters)
    labels = noisy if train.multilabel else noisy[:, None] == np.arange(n_labels)
    votes = replace(votes, labels=labels)
    vote = votes.majority(train.multilabel)
    Y = vote if train.multilabel else vote.argmax(axis=1)
    corrupted = (vote != train.label_matrix).any(axis=1)
    return replace(train, Y=Y.astype(train.Y.dtype), votes=votes), corrupted


def _without_private_words(names: list[str], train: Dataset) -> list[str]:
    """Features' names for a result folder. A word that few texts have could identify a row."""
    if not train.text:
        return names
    texts = np.array(
        [fingerprint(*cells) for cells in zip(*map(train.aside.get, train.text), strict=True)]
    )
    distinct = np.unique(texts, return_index=True)[1]
    n_texts = dict(zip(train.feature_names, (train.X[distinct] != 0).sum(axis=0), strict=True))
    numbers = count(1)
    public = []
    for name in names:
        column = next((column for column in train.text if name.startswith(f"{column}:")), None)
        is_rare = n_texts.get(name, 0) < _SHARING_TEXTS
        if column is not None and (is_rare or has_contact(name.removeprefix(f"{column}:"))):
            name = f"{column}:(unnamed word {next(numbers)})"
        public.append(name)
    return public


def _detection(wrong: Array, suspicion: Array | None) -> dict[str, float]:
    if suspicion is None or wrong.all() or not wrong.any():
        return {}
    from sklearn.metrics import average_precision_score, roc_auc_score

    return {
        "detection_auc": float(roc_auc_score(wrong, suspicion)),
        "detection_ap": float(average_precision_score(wrong, suspicion)),
    }


def _wrong_rows(train: Dataset, noisy: Dataset, corrupted: Array) -> Array:
    """The rows that an editor should find: by the gold labels if there are any, else by noise."""
    if train.gold is None:
        return corrupted
    features_changed = corrupted & ((noisy.label_matrix != train.label_matrix).sum(axis=1) == 0)
    return features_changed | ((noisy.label_matrix != truth_of(train)).sum(axis=1) > 0)


def _errors_found(train: Dataset, noisy: Dataset, corrected: Array) -> dict[str, float]:
    """The share of the rows with wrong labels whose labels are now right."""
    truth = truth_of(train)
    wrong = (noisy.label_matrix != truth).any(axis=1)
    right_now = (replace(noisy, Y=corrected).label_matrix == truth).all(axis=1)
    return {"errors_found": float(right_now[wrong].mean())} if wrong.any() else {}


def _fit_and_predict(task: Task, job: Job, train: Dataset, test: Dataset) -> Record:
    fold, model = job.fold, task.model(job.editor, job.classifier)
    values = {"removed": 0.0, "added": 0.0, "edit_seconds": 0.0}
    with searching_up_to(fold.largest_k), collecting() as heard, counting_work() as work:
        start = perf_counter()
        clean = model.learn_features(replace(train, gold=None))
        noisy, corrupted = shared(lambda: with_noise(task, fold, clean), "noise", fold.key)
        # The model shows the truth to the editor `review`, and to nothing else.
        truth = with_nan(train.Y, train.unknown) if train.gold is None else train.gold
        model.fit_features(replace(noisy, gold=truth))
        fitted = perf_counter()
        spared_in_fit = work.seconds_spared
        predicted, scores = model.predict_and_score(replace(test, gold=None, votes=None))
    diagnostics = model.diagnostics()
    if "features" in diagnostics:
        diagnostics["features"] = _without_private_words(diagnostics["features"], clean)
    numbers = [name for name, value in diagnostics.items() if isinstance(value, float)]
    values |= {"corrupted": float(corrupted.mean())} | {n: diagnostics.pop(n) for n in numbers}
    spent = fitted - start - values["edit_seconds"] - values["tune_seconds"]
    values |= {"fit_seconds": max(spent, 0.0), "score_seconds": perf_counter() - fitted}
    values["shared_seconds"] = work.seconds_spared
    values["shared_fit_seconds"] = spared_in_fit
    values["shared_score_seconds"] = work.seconds_spared - spared_in_fit
    wrong = _wrong_rows(train, noisy, corrupted)
    values |= _detection(wrong, getattr(model.editor_, "suspicion_", None))
    if model.editor_ is not None and abilities_of(model.editor_).reads_truth:
        values |= _errors_found(train, noisy, model.editor_.suggested_)
    facts = diagnostics | job.chosen(model.best_params_) | {"values": values, "warnings": heard}
    return Record(facts, {"predicted": predicted, "scores": scores})


def _kind(classifier: MethodSpec) -> str:
    """Not its name in the config, which is no part of a job's key."""
    return classifier.user_class.name if classifier.user_class else classifier.method


def run_job(task: Task, job: Job) -> Record:
    """Run one job. It reads nothing but its arguments, and writes nothing."""
    train, test = shared(lambda: _split(task, job.fold), "split", job.fold.key)
    if job.answers is None:
        facts, answers = _fit_and_predict(task, job, train, test)
    else:
        facts, answers = {"values": {}, "warnings": []}, job.answers
    facts["values"] |= {"n_train": len(train), "n_test": len(test)}
    truth = truth_of(test)
    if truth.sum() and not answers["predicted"].sum():
        message = f"{_kind(job.classifier)} predicted no label for any row of some test part."
        facts["warnings"].append(message)
    if is_sparse(answers["predicted"]):
        truth = as_sparse(truth)
        lacking = [name for name, metric in TABLE.items() if metric.every_score]
        facts["warnings"].append(NEEDS_EVERY_SCORE.format(f"{', '.join(lacking)}: these are blank"))
    arrays = {"masks": job.fold.masks, "truth": truth} | answers
    if (unknown := unknown_truth(test)) is not None:
        arrays["unknown"] = unknown
    return Record(facts | {"versions": installed_versions()}, arrays)


def attempt(task: Task, job: Job) -> bytes | str:
    """The job's record as it is stored, or why it failed."""
    try:
        with options_as("key"):
            return encode(job.key, run_job(task, job))
    except MlxError as error:
        return with_column_names(str(error), task.data)
    except (Exception, SystemExit) as error:
        codes = [*job.editor.user_code, *job.classifier.user_code, job.fold.noise_spec.code]
        return describe_failure(error, [code for code in codes if code])
