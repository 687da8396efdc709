"""A model's file: its recipe and training rows, which last, and its fitted state, which is quick.

The state serves as long as each class in it has the ``state_version`` that wrote it, and any
library whose own objects it holds is unchanged. Otherwise the recipe is fitted again on the rows.
A model without rows holds only the fields of ``mlx.model.stored``, and its state always serves.
"""

import warnings
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.exceptions import InconsistentVersionWarning

from mlx._learn.base.arrays import Array
from mlx._learn.base.folds import Splitter
from mlx._runtime.sources import Source, import_from, sources_of
from mlx._runtime.versions import LIBRARIES, installed_versions
from mlx.classifiers.thresholds import Thresholded
from mlx.datasets import Dataset, Feature
from mlx.datasets.notation import Notation
from mlx.errors import MlxError, listing, option, warn
from mlx.model.archive import Archive, Encoded, damaged, write_archive
from mlx.model.codec import Decoder, Encoder, Outdated
from mlx.model.features import TextFeatures
from mlx.model.overlap import RowFilter
from mlx.model.recipe import built, recipe_of
from mlx.model.stored import NeedsRows

# All that a file has of its ``Dataset``, beside the features' names, its notation, text and folds.
_DATA_FIELDS = (
    *("name", "X", "Y", "unknown", "label_names", "label_texts", "label_columns", "parents"),
    *("text", "text_features", "embedding", "embedding_prefix"),
)
# What reading a part that is not as we wrote it may raise.
_UNREADABLE = (ValueError, TypeError, LookupError, AttributeError, EOFError, MemoryError)


class Fitted(NamedTuple):
    """What a ``Model`` has learned. A model with rows needs no ``row_filter``."""

    classifier: Thresholded
    text_features: TextFeatures | None
    row_filter: RowFilter | None


@dataclass(frozen=True)
class ModelState:
    """All that a ``Model`` is.

    Attributes
    ----------
    params : dict
        What it was made with.
    chosen : dict
        What tuning chose.
    data : Dataset
        The training rows. Without rows, it still says how new ones are read.
    classes : ndarray
        As predictions name them.
    fitted : Fitted or None
        What it has learned. None if that has to be learned again.
    """

    params: dict[str, Any]
    chosen: dict[str, Any]
    data: Dataset
    classes: Array
    fitted: Fitted | None


def _plain_rows(data: Dataset) -> dict[str, Any]:
    """What fitting needs of the data: no dropped column, gold label or annotator's answer."""
    splitter, column = data.splitter, data.splitter.column
    if column is not None:
        # Folds depend only on the order of the times, and on which rows share a group.
        column = np.unique(column, return_inverse=True)[1]
    return {name: getattr(data, name) for name in _DATA_FIELDS} | {
        "features": [(feature.name, feature.categories) for feature in data.features],
        "reading": data.notation.to_plain(),
        "aside": {name: data.aside[name] for name in data.text},
        "splitter": {"kind": splitter.kind, "stratify": splitter.stratify, "column": column},
    }


def _dataset(rows: dict[str, Any]) -> Dataset:
    """The reverse of ``_plain_rows``. A field that an earlier format lacks takes its default."""
    given = {name: rows[name] for name in _DATA_FIELDS if name in rows}
    if isinstance(given["X"], tuple):  # as format 1 has sparse features
        given["X"] = sparse.csr_array(*given["X"])
    return Dataset(
        **given,
        features=tuple(Feature(*feature) for feature in rows["features"]),
        notation=Notation.from_plain(rows.get("reading", {})),
        aside=rows["aside"],
        splitter=Splitter(**rows["splitter"]),
    )


def _encoded(value: Any, encoder: Encoder) -> Encoded:
    return Encoded(encoder.encode(value), encoder.arrays)


def write_model(state: ModelState, path: Path, own_metric: str | None) -> None:
    """Write the file in one step. ``own_metric`` names a user's metric that it does without."""
    assert state.fitted is not None
    keeps_rows = state.params["keep_rows"]
    recipe, fitted = Encoder(), Encoder(keeps_rows)
    try:
        parts = {"recipe": _encoded(recipe_of((state.params, state.chosen)), recipe)}
    except TypeError as error:
        raise MlxError(f"This model cannot be saved: {error}. Put it in a module.") from error
    parts["rows"] = _encoded(_plain_rows(state.data) | {"classes": state.classes}, Encoder())
    try:
        part = _encoded(state.fitted._asdict(), fitted)
        if fitted.foreign and not recipe.foreign:
            raise TypeError(f"it holds objects of {listing(sorted(fitted.foreign))}")
        parts["state"] = part
    except (TypeError, RecursionError) as error:
        if not keeps_rows:
            raise NeedsRows(f"This model cannot be saved without its rows: {error}.") from error
        warn(f"The fitted state cannot be saved ({error}), so each load will fit the model again.")
    about = {
        "versions": installed_versions(),
        "keeps_rows": keeps_rows,
        "state_needs": sorted(
            name
            for package, name in LIBRARIES.items()
            if package in fitted.packages or fitted.foreign
        ),
        "own_metric": own_metric,
        "own_code": {
            module: {name: vars(source) for name, source in sources_of(module).items()}
            for module in sorted(recipe.foreign)
        },
    }
    write_archive(path, about, parts)


def _fitted(archive: Archive, trust_code: bool) -> Fitted:
    """Raises Outdated, with the reason, if the state does not serve this installation."""
    about, installed = archive.about, installed_versions()
    if archive.version == 1:
        raise Outdated("it was written by mlx 0.2")
    if "state" not in archive:
        raise Outdated("it has no fitted state")
    for name in about["state_needs"]:
        if about["versions"][name] != installed[name]:
            raise Outdated(
                f"its state needs {name} {about['versions'][name]}, not {installed[name]}"
            )
    node, arrays = archive.part("state")
    fitted = Decoder(arrays, trust_code, about["keeps_rows"]).decode(node)
    if archive.version == 2:
        return Fitted(fitted["classifier_"], fitted["_text"], None)
    return Fitted(**fitted)


def _read(path: Path, trust_code: bool) -> ModelState:
    archive = Archive(path)
    about = archive.about
    if about["own_code"] and not trust_code:
        raise MlxError(
            f"{path} has a class of its author's own, and using it runs that code. If you "
            f"trust it, add {option('trust_code', True)}."
        )
    for module, files in about["own_code"].items():
        import_from({name: Source(**file) for name, file in files.items()}, module)
    node, arrays = archive.part("rows")
    rows = Decoder(arrays, trusted=False).decode(node)
    node, arrays = archive.part("recipe")
    with warnings.catch_warnings(action="ignore", category=InconsistentVersionWarning):
        recipe, chosen = Decoder(arrays, trust_code).decode(node)
    params = built(recipe["params"] if archive.version == 1 else recipe)
    params.setdefault("keep_rows", True)  # as every model of format 1 does
    data, fitted = _dataset(rows), None
    try:
        fitted = _fitted(archive, trust_code)
    except Outdated as reason:
        if not len(data):
            raise
        aim = ""
        if about["own_metric"]:
            aim = f" Any cuts are now tuned for accuracy, not {about['own_metric']}."
        warn(
            f"{path} is fitted again on the {len(data):,} rows that it holds, since {reason}. A "
            f"few predictions may differ.{aim} `mlx fit {path} --keep-rows -o NEW.mlx` saves the "
            "result."
        )
    return ModelState(params, built(chosen), data, rows["classes"], fitted)


def read_model(path: Path, trust_code: bool) -> ModelState:
    """The content of a model's file of any format."""
    try:
        return _read(path, trust_code)
    except MlxError:
        raise
    except Outdated as reason:
        raise MlxError(
            f"{path} cannot be opened, since {reason}. Install the versions of mlx and its "
            "libraries that wrote it, or fit the model anew."
        ) from reason
    except ImportError as error:
        raise MlxError(f"{path} needs {error.name}, which is not installed.") from error
    except RecursionError as error:
        raise damaged(path, "its JSON nests deeper than any model's") from error
    except (*_UNREADABLE, zipfile.BadZipFile, zlib.error, NotImplementedError) as error:
        raise damaged(path, error) from error
