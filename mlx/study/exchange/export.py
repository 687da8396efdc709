"""A study's training and test parts as files for other programs, made again from its data."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from mlx._learn.base.arrays import Array, is_sparse
from mlx._learn.base.many_labels import are_many
from mlx._runtime.files import all_or_none, check_outputs, write_csv, write_file
from mlx.datasets import Dataset
from mlx.datasets.concerns.table import NAMES as CONCERN_NAMES
from mlx.datasets.formats.arff.writer import arff_text, labels_xml
from mlx.datasets.formats.parents import parents_text
from mlx.errors import MlxError, option, warn
from mlx.model.features import TextFeatures
from mlx.study.config.mapping import is_frame
from mlx.study.config.sections import ConfigFile, NoiseEntry, Tuning, read_config
from mlx.study.exchange.imported import NOISE_SETTING, fold_stem
from mlx.study.exchange.matlab import fold_content
from mlx.study.job import with_noise
from mlx.study.noise import KINDS
from mlx.study.noise_spec import list_noises
from mlx.study.plan import Study
from mlx.study.results.export import export_predictions, file_stems
from mlx.study.results.manifest import read_manifest
from mlx.study.results.store import Store
from mlx.study.task import Fold, Task

_FORMS_WITH_FEATURES = {"arff", "mat"}
# What each form writes, after a dataset's name.
_FILES = {
    "folds": ["-folds.csv", "-noisy-labels.csv"],
    "predictions": ["-predictions.csv"],
    "arff": ["/*repeat*-fold*.arff", "/labels.xml", "/hierarchy.csv"],
    "mat": ["/*repeat*-fold*.mat", "/hierarchy.csv"],
}


def _stored_config(folder: Path) -> ConfigFile:
    """The folder's copy of its config, with its paths relative to where the config was."""
    index = Store(folder).read_index()
    if not (index.config and index.config_copy):
        raise MlxError("the folder does not hold its config. Run its study again first.")
    file = read_config(folder / index.config_copy)
    file.document.path = (folder.resolve() / index.config).resolve()
    return file


def _stored_parts(folder: Path, dataset: str) -> list[tuple[int, int, Array]]:
    """The folds that its jobs really had. A later mlx may divide the rows otherwise."""
    store = Store(folder)
    keys = {(j.repeat, j.fold): j.key for j in store.read_index().jobs if j.dataset == dataset}
    records = ((part, store.read(key)) for part, key in sorted(keys.items()))
    return [(*part, record.arrays["masks"]) for part, record in records if record]


def _reopen(folder: Path, trust_code: bool) -> Study:
    """The study without its methods, so that none of their code runs."""
    file = _stored_config(folder)
    if any(is_frame(entry.path or entry.train or "") for entry in file.config.datasets):
        raise MlxError("the study ran on a data frame, which the folder does not hold.")

    def runnable(entries: list[NoiseEntry] | None) -> list[NoiseEntry] | None:
        kept = []
        for entry in entries or []:
            kinds = [kind for kind in entry.kind if trust_code or kind in ("none", *KINDS)]
            kept.append(entry.model_copy(update={"kind": kinds}))
            if kinds != entry.kind:
                warn(f"Your own noise is exported only with {option('trust_code', True)}.")
        return kept or None

    manifest = read_manifest(folder)
    # Before format 4, a study took its data as it was.
    as_it_was = {"accept": list(CONCERN_NAMES)} if manifest.format_version < 4 else {}
    datasets = [
        dataset.model_copy(update={"noise": runnable(dataset.noise)} | as_it_was)
        for dataset in file.config.datasets
    ]
    changes = {"datasets": datasets, "noise": runnable(file.config.noise), "tuning": Tuning()}
    config = file.config.model_copy(update=changes)
    file = replace(file, config=config)
    study = Study(folder.name, file, [], [], list_noises(file))
    for position in range(len(config.datasets)):
        study.add_dataset(position)
    for name, facts in manifest.datasets.items():
        if name not in study.tasks or study.tasks[name].data.checksum != facts.checksum:
            raise MlxError(f"{name} has changed since the run. Run the study again first.")
        parts = _stored_parts(folder, name)
        if len(parts) == facts.folds * facts.repeats:
            study.tasks[name] = replace(study.tasks[name], stored_parts=parts)
    return study


def _parts(task: Task, fold: Fold) -> tuple[Dataset, Dataset, Array]:
    """The training and the test part as methods get them, and which rows the noise changed."""
    train, test = (task.data.take(part) for part in fold.rows())
    if train.text:
        features = TextFeatures(train, task.scale)
        train, test = (
            replace(features.transform(part), text=(), aside={}) for part in (train, test)
        )
    train, corrupted = with_noise(task, fold, train)
    return train, test if test.gold is None else replace(test, Y=test.gold, unknown=None), corrupted


def _noisy_lines(fold: Fold, train: Dataset, corrupted: Array) -> list[dict[str, Any]]:
    place = {"noise": fold.noise, "noise_rate": fold.noise_rate}
    place |= {"repeat": fold.repeat, "fold": fold.number}
    columns = [f"given_{name}" for name in train.label_names]
    labels = train.label_matrix.astype(int).astype(object)
    if train.unknown is not None:
        labels[train.unknown] = None
    lines = []
    for row, is_changed, cells in zip(fold.rows()[0], corrupted, labels.tolist(), strict=True):
        line = place | {"row": int(row) + 1, "corrupted": int(is_changed)}
        line |= dict(zip(columns, cells, strict=True))
        lines.append(line | {NOISE_SETTING: fold.noise_spec.file_stem})
    return lines


def _export_folds(task: Task, folds: list[Fold], out: Path, forms: set[str]) -> list[Path]:
    """Write each fold into the folder ``out``, and the noisy labels beside that."""
    if "mat" in forms and are_many(len(task.data.label_names), len(task.data)):
        warn(f"{task.data.name} has too many labels for MATLAB's dense targets, so it got no .mat.")
        forms = forms - {"mat"}
    noisy = []
    for fold in folds:
        train, test, corrupted = _parts(task, fold)
        if "arff" in forms:
            write_file(out / f"{fold_stem(fold)}-train.arff", arff_text(train))
            write_file(out / f"{fold_stem(fold)}-test.arff", arff_text(test))
        if "mat" in forms:
            write_file(out / f"{fold_stem(fold)}.mat", fold_content(train, test, fold.rows()))
        if "folds" in forms and fold.noise != "none":
            noisy += _noisy_lines(fold, train, corrupted)
    if "arff" in forms and task.data.multilabel:
        write_file(out / "labels.xml", labels_xml(task.data))
    if task.data.parents and forms & _FORMS_WITH_FEATURES:
        write_file(out / "hierarchy.csv", parents_text(task.data.parents))
    written = [out] if forms & _FORMS_WITH_FEATURES else []
    if noisy:
        written.append(out.with_name(f"{out.name}-noisy-labels.csv"))
        write_csv(written[-1], noisy)
    return written


def export_study(folder: Path, out: Path, forms: set[str], trust_code: bool = False) -> list[Path]:
    """Write those of "folds", "predictions", "arff" and "mat" that are in ``forms``."""
    _check_outputs(folder, out, forms)
    with all_or_none():
        return _export(folder, out, forms, trust_code)


def _check_outputs(folder: Path, out: Path, forms: set[str]) -> None:
    """An earlier export is replaced, but not the study's data, nor a rival's answers."""
    store = Store(folder)
    inputs = store.inputs()
    with suppress(MlxError):  # Older folders record no inputs, and some not their config.
        inputs = inputs or Study(folder.name, _stored_config(folder), [], [], []).files()
    patterns = [pattern for form in forms for pattern in _FILES[form]]
    stems = file_stems(store.read_index().labels).values()
    home = out.resolve()
    outputs = {path for stem in stems for end in patterns for path in home.glob(stem + end)}
    check_outputs(outputs, inputs, force=True)


def _export(folder: Path, out: Path, forms: set[str], trust_code: bool) -> list[Path]:
    written = export_predictions(folder, out, forms)
    if forms == {"predictions"}:
        return written
    try:
        study = _reopen(folder, trust_code)
    except MlxError as error:
        if not written:
            raise MlxError(f"Cannot export the folds: {error}") from error
        warn(f"The ARFF and MATLAB files and the noisy labels were not exported: {error}")
        return written
    for name, stem in file_stems(study.tasks).items():
        task = study.tasks[name]
        if is_sparse(task.data.Y):
            if forms & _FORMS_WITH_FEATURES:
                warn(f"{name} has too many labels for ARFF or MATLAB files, so it got none.")
            continue
        folds = [fold for noise in task.noises for fold in task.folds(noise)]
        written += _export_folds(task, folds, out / stem, forms)
    return written
