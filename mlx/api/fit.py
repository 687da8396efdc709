"""``mlx.fit``."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mlx._runtime.file_kinds import is_config, is_model
from mlx.classifiers import AutoClassifier
from mlx.datasets import Dataset
from mlx.datasets import load as load_dataset
from mlx.datasets.load import Source, input_files
from mlx.datasets.options import FilePath, Options
from mlx.errors import MlxError, listing, note, option, options_as, suggestion
from mlx.metrics.table import TABLE
from mlx.model import Model
from mlx.model import load as load_model
from mlx.model.estimate import estimate_quality
from mlx.model.features import with_usual_text_features, with_vectors
from mlx.model.rows import own_classes

if TYPE_CHECKING:
    from mlx.study.runner import Progress

_FEWEST_ROWS = 4


def fit(
    source: "Source | Dataset | Model | Mapping[str, Any]",
    *,
    metric: str | None = None,
    precision: float | None = None,
    keep_rows: bool = False,
    estimate: bool = False,
    dataset: str | None = None,
    editor: str | None = None,
    classifier: str | None = None,
    out: FilePath = "results",
    jobs: int | None = None,
    trust_code: bool = False,
    progress: "Progress | None" = None,
    **options: Any,
) -> Model:
    """Fit a model on all labelled rows, as ``mlx fit`` does. Its ``save`` writes the file.

    Parameters
    ----------
    source : DataFrame, Dataset, path, dict or Model
        Data, or a name in the catalogue, gets the classifier ``auto``. A config, as a file or a
        dict, gets its winner. A model, or its file, is brought up to date.
    metric : str, default="accuracy"
        What the label sets of ``auto`` aim for.
    precision : float, optional
        Predict only as many tags as keeps this share of them right.
    keep_rows : bool, default=False
        Let the model hold the training rows, which some methods need.
    estimate : bool, default=False
        Also cross-validate ``auto``, and leave the result in the model's ``estimate_``.
    dataset, editor, classifier : str, optional
        Choose within a config.
    out, jobs, progress
        As for :func:`mlx.run`, which a config's winner may need.
    trust_code : bool, default=False
        As for :func:`mlx.model.load`.
    **options
        Keywords of :func:`mlx.datasets.load`, such as ``tags`` and ``text``.

    Raises
    ------
    MlxError
        Also if ``precision`` cannot be reached, or the method needs ``keep_rows``.

    Examples
    --------
    >>> from mlx.datasets import load
    >>> gardens = load("synthetic-gardens-clean")
    >>> fit(gardens).predict(gardens.frame()[:2]).shape
    (2, 5)
    """
    changes: dict[str, Any] = {"keep_rows": keep_rows}
    if precision is not None:
        _check_precision(precision, metric)
        changes["threshold"] = {"precision": precision}
    choice = {"dataset": dataset, "editor": editor, "classifier": classifier}
    options = Options.of(**options).given
    path = Path(source) if isinstance(source, str | PathLike) else None
    with warnings.catch_warnings():
        # It is an error here.
        warnings.filterwarnings("ignore", "A precision of .* cannot be reached")
        if isinstance(source, Mapping) or (path and is_config(path)):
            _refuse(options, "describes a data file. With a config, put it in the config.")
            _refuse({"metric": metric}, "is the config's `tuning: {metric: NAME}`.")
            model = _fit_config(path or source, choice, Path(out), jobs, progress, changes)
        elif isinstance(source, Model) or (path and is_model(path)):
            _refuse(choice | options | {"metric": metric}, "cannot change a saved model.")
            model = _fit_again(load_model(path, trust_code=trust_code) if path else source, changes)
        else:
            _refuse(choice, "chooses within a config. `mlx init --from DATA` writes one.")
            model = _fit_auto(source, options, metric or "accuracy", changes, estimate)
    model.classifier_.check_precision()
    return model


def files_read_by_fit(source: Path, **options: Any) -> list[Path]:
    """All inputs of ``fit``, which no output may replace."""
    if is_config(source):
        from mlx.study.plan import open_study

        return open_study(source).files()
    return [source] if is_model(source) else input_files(source, Options.of(**options))


def _refuse(given: Mapping[str, Any], reason: str) -> None:
    """Refuse any of these that was given, since it would have no effect."""
    for name, value in given.items():
        if value is not None:
            raise MlxError(f"{option(name)} {reason}")


def _check_precision(precision: float, metric: str | None) -> None:
    if not 0 < precision < 1:
        raise MlxError(
            f"{option('precision')} is a share above 0 and below 1, as 0.9; got {precision}."
        )
    _refuse({"metric": metric}, f"and {option('precision')} both choose the tags. Give only one.")


def _check_for_tags(data: Dataset, changes: Mapping[str, Any]) -> None:
    """Refuse a precision for classes, of which each row gets exactly one."""
    if "threshold" in changes and not data.multilabel:
        raise MlxError(
            f"{option('precision')} leaves unsure rows without a tag, but each row of {data.name} "
            f"has one class. Name that column with {option('tags')} instead of {option('target')}."
        )


def _fit_config(
    config: Any,
    choice: dict[str, str | None],
    out: Path,
    workers: int | None,
    progress: "Progress | None",
    changes: dict[str, Any],
) -> Model:
    from mlx.study.plan import open_study
    from mlx.study.winner import contenders, fit_winner

    with options_as("key"):
        study = open_study(config)
        study.load()
    combinations = contenders(study, **choice)
    _check_for_tags(study.tasks[combinations[0][0].fold.dataset].data, changes)
    return fit_winner(study, combinations, out, workers, progress, **changes)


def _fit_again(model: Any, changes: dict[str, Any]) -> Model:
    """A fitted model, or a new fit on its rows if these ``changes`` alter its parameters."""
    state = model.to_state()
    if state.params | changes == state.params:
        return model
    if not len(state.data):
        wanted = "keep" if changes["keep_rows"] else "choose a cut on"
        raise MlxError(f"This model holds no rows to {wanted}. Fit it from the data.")
    _check_for_tags(state.data, changes)
    refitted = Model.from_state(replace(state, params=state.params | changes, fitted=None))
    refitted.description_ = f"Fitted again on the {len(state.data):,} rows of {state.data.name}."
    return refitted


def _read(source: Any, options: dict[str, Any]) -> Dataset:
    if isinstance(source, Dataset):
        _refuse(options, "describes a file or a frame, and a Dataset has been read already.")
    data = source if isinstance(source, Dataset) else load_dataset(source, **options)
    for message in data.notices:
        note(message)
    if len(data) < _FEWEST_ROWS:
        raise MlxError(f"{data.name} has too few labelled rows to learn from: {len(data)}.")
    return data


def _fit_auto(
    source: Any, options: dict[str, Any], metric: str, changes: dict[str, Any], estimate: bool
) -> Model:
    if metric not in TABLE:
        hint = suggestion(metric, TABLE) or f" There are {listing(TABLE, len(TABLE))}."
        raise MlxError(f"{option('metric')}: there is no metric {metric!r}.{hint}")
    data = _read(source, options)
    _check_for_tags(data, changes)
    if metric != "accuracy" and (TABLE[metric].ranking or not data.multilabel):
        note(f"{option('metric', metric)} changes nothing here: it only chooses sets of tags.")
    if data.unknown is not None:
        note(f"The {data.unknown.sum():,} unknown label cells are filled as by the editor impute.")
    # The folds of the estimate then share both.
    data = with_vectors(with_usual_text_features(data))
    model = Model(AutoClassifier(metric), metric=metric, **changes)
    model.fit(data).with_classes(own_classes(source, data))
    model.classifier_.check_precision()
    model.description_ = f"Fitted auto on the {len(data):,} rows of {data.name}."
    if estimate:
        aims = ["micro_precision", "micro_recall"] if "threshold" in changes else [metric]
        model.estimate_ = estimate_quality(model, data, aims)
    return model
