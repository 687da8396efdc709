"""Folds and predictions as CSV, for other programs."""

import re
from collections.abc import Container, Iterable, Iterator
from itertools import chain, compress
from pathlib import Path
from typing import Any

import numpy as np

from mlx._learn.base.arrays import Array, Matrix, is_sparse
from mlx._runtime import limits
from mlx._runtime.files import write_csv
from mlx.errors import MlxError
from mlx.model.prediction_table import best_columns, joined_names
from mlx.study.results.store import IndexedJob, Store


def _arrays(store: Store, job: IndexedJob) -> dict[str, Array]:
    if (record := store.read(job.key)) is None:
        raise MlxError(f"A stored job in {store.folder} is damaged. Run its study again.")
    return record.arrays


def _fold_rows(store: Store, jobs: list[IndexedJob]) -> Iterator[dict[str, Any]]:
    for (repeat, fold), job in sorted({(j.repeat, j.fold): j for j in jobs}.items()):
        train, test = np.unpackbits(_arrays(store, job)["masks"], axis=1)
        for row in np.flatnonzero(train | test).tolist():
            part = "train" if train[row] else "test"
            yield {"repeat": repeat, "fold": fold, "row": row + 1, "part": part}


def _by_name(prefix: str, labels: list[str], cells: Array) -> dict[str, Any]:
    return {prefix + label: cell for label, cell in zip(labels, cells.tolist(), strict=True)}


def _by_label(arrays: dict[str, Array], labels: list[str]) -> Iterator[dict[str, Any]]:
    for i in range(len(arrays["truth"])):
        cells = _by_name("true_", labels, arrays["truth"][i].astype(int))
        cells |= _by_name("predicted_", labels, arrays["predicted"][i].astype(int))
        if "unknown" in arrays:
            cells |= {f"true_{label}": None for label in compress(labels, arrays["unknown"][i])}
        scores = arrays["scores"][i] if "scores" in arrays else np.full(len(labels), np.nan)
        yield cells | _by_name("score_", labels, np.where(np.isfinite(scores), scores, np.nan))


def _listed(arrays: dict[str, Matrix], labels: list[str]) -> Iterator[dict[str, Any]]:
    sets = {"true": "truth", "predicted": "predicted", "unknown": "unknown"}
    lists = {name: joined_names(labels, arrays[key]) for name, key in sets.items() if key in arrays}
    columns = lists | best_columns(labels, arrays.get("scores", arrays["predicted"] * 1.0))
    for cells in zip(*(column.tolist() for column in columns.values()), strict=True):
        yield dict(zip(columns, cells, strict=True))


def _prediction_rows(
    store: Store, jobs: list[IndexedJob], labels: list[str]
) -> Iterator[dict[str, Any]]:
    as_lists = len(labels) > limits.FEW_LABELS and any(
        is_sparse(_arrays(store, job)["truth"]) for job in jobs
    )
    for job in jobs:
        arrays = _arrays(store, job)
        if arrays["truth"].shape[1] != len(labels):
            raise MlxError(f"The index of {store.folder} is damaged. Run its study again.")
        names = job.model_dump(exclude={"key"})
        rows = np.flatnonzero(np.unpackbits(arrays["masks"][1])).tolist()
        answers = (_listed if as_lists else _by_label)(arrays, labels)
        for row, cells in zip(rows, answers, strict=True):
            yield names | {"row": row + 1} | cells


def file_stems(datasets: Iterable[str]) -> dict[str, str]:
    """For each dataset a name that is safe for a file, and its own on any file system."""
    stems: dict[str, str] = {}
    for dataset in datasets:
        stem = re.sub(r"[^\w-]+", "_", dataset)[:60]
        while stem.lower() in map(str.lower, stems.values()):
            stem += "_"
        stems[dataset] = stem
    return stems


def export_predictions(folder: Path, out: Path, forms: Container[str]) -> list[Path]:
    """Write ``NAME-folds.csv`` and ``NAME-predictions.csv`` for each dataset, if in ``forms``."""
    store = Store(folder)
    index, written = store.read_index(), []
    for dataset, stem in file_stems(index.labels).items():
        jobs, labels = [job for job in index.jobs if job.dataset == dataset], index.labels[dataset]
        if not jobs:
            continue
        for kind, rows in (
            ("folds", _fold_rows(store, jobs)),
            ("predictions", _prediction_rows(store, jobs, labels)),
        ):
            if kind in forms:
                first = next(rows)
                written.append(out / f"{stem}-{kind}.csv")
                write_csv(written[-1], chain([first], rows), list(first))
    return written
