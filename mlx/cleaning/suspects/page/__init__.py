"""The page for checking rows: one file that needs no server, and saves a suspects file."""

import base64
import hashlib
import json
from importlib.resources import files
from string import Template

import numpy as np

from mlx._learn.base.arrays import is_sparse
from mlx.cleaning.suspects.sheet import SuspectsSheet, excerpt
from mlx.datasets import Dataset
from mlx.datasets.formats.words import number_text

# Far more than a person checks in one round, and few enough for the page to open at once.
MOST_SUSPECTS = 5000
_MOST_FEATURES = 40
_SIMILAR_CHARACTERS = 300
_SIMILAR_FEATURES = 8


def page_text(sheet: SuspectsSheet, name: str) -> str:
    """The HTML. It offers to save the decisions as ``name``.csv."""
    parts = files(__package__)
    script = (parts / "page.js").read_text("utf-8")
    # With no < in the data, no text of the user's can end its element.
    data = json.dumps(_page_data(sheet, name), ensure_ascii=False, separators=(",", ":"))
    return Template((parts / "page.html").read_text("utf-8")).substitute(
        style=(parts / "page.css").read_text("utf-8"),
        data=data.replace("<", "\\u003c"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _page_data(sheet: SuspectsSheet, name: str) -> dict[str, object]:
    dataset = sheet.loaded.dataset
    most = sheet.n_drawn + MOST_SUSPECTS
    rows = sheet.rows[:most].tolist()
    listed = zip(rows, sheet.lines(most), sheet.suggestions(most), sheet.doubts(most), strict=True)
    entries, similar = [], set()
    for position, (row, cells, suggested, doubted) in enumerate(listed):
        is_drawn = position < sheet.n_drawn
        shown = {name: cells[heading] for name, heading in sheet.headings.items()}
        entry = {
            "row": row + 1,
            "line": cells["line"],
            "check": cells["check"],
            "drawn": is_drawn,
            "texts": [[name, shown[name]] for name in dataset.text],
            "fields": [[n, cell] for n, cell in shown.items() if cell and n not in dataset.text],
            "features": _features(dataset, row, _MOST_FEATURES),
            "answers": sheet.answers(row),
            "given": sheet.labels_so_far[row],
            "unknown": []
            if dataset.unknown is None
            else dataset.unknown[row].nonzero()[0].tolist(),
            "suggested": suggested,
            "doubted": [] if is_drawn else doubted,
            "similar": [] if is_drawn else [other + 1 for other in sheet.similar(row)],
        }
        entries.append(entry)
        similar.update(sheet.similar(row))
    identity = repr((sheet.round, len(dataset), dataset.label_names)).encode()
    return {
        "name": name,
        "dataset": dataset.name,
        "round": sheet.round.number,
        "storageKey": hashlib.sha256(sheet.checks.file_key + identity).hexdigest()[:16],
        "labels": dataset.label_names,
        "labelTexts": dataset.label_texts,
        "multilabel": dataset.multilabel,
        "separator": sheet.lists.separator,
        "nFeatures": len(dataset.features),
        "nUnlisted": len(sheet.rows) - len(rows),
        "rows": entries,
        "similar": {
            row + 1: {"labels": sheet.labels_so_far[row], "text": _summary(dataset, row)}
            for row in sorted(similar)
        },
    }


def _features(dataset: Dataset, row: int, most: int) -> list[tuple[str, str]]:
    """The names and values of a row's first features. Of sparse ones, those that are not 0."""
    X = dataset.X
    if is_sparse(X):
        stored = slice(X.indptr[row], X.indptr[row + 1])
        columns, values = X.indices[stored], X.data[stored]
    else:
        columns, values = np.arange(X.shape[1]), X[row]
    pairs = []
    for column, value in zip(columns[:most].tolist(), values[:most].tolist(), strict=True):
        feature = dataset.features[column]
        if np.isnan(value):
            pairs.append((feature.name, "?"))
        elif (dataset.notation.units or {}).get(feature.name) == "date":
            moment = np.datetime64(round(value), "s")
            pairs.append((feature.name, str(np.datetime_as_string(moment, "auto"))))
        elif feature.categories is None:
            pairs.append((feature.name, number_text(value) if value % 1 == 0 else f"{value:.6g}"))
        else:
            pairs.append((feature.name, feature.categories[int(value)]))
    return pairs


def _summary(dataset: Dataset, row: int) -> str:
    if dataset.text:
        return excerpt(dataset, row, _SIMILAR_CHARACTERS)
    return ", ".join(map(" ".join, _features(dataset, row, _SIMILAR_FEATURES)))
