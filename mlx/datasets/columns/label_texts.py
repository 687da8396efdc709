"""What each label means, from a table with the columns ``label`` and ``text``."""

from mlx.datasets.columns.assemble import Loaded
from mlx.datasets.formats.registry import read_table
from mlx.datasets.formats.storage import user_path
from mlx.datasets.formats.table import Table
from mlx.datasets.formats.words import quoted
from mlx.datasets.options import Options
from mlx.errors import MlxError, listing


def _cells(table: Table, heading: str) -> list[str]:
    index = table.position_in_any_case(heading)
    if index is None:
        raise MlxError(
            f"{table.path} has the columns {listing(table.positions)}. "
            "The labels' texts need `label` and `text`."
        )
    return [cell.strip() for cell in table.text(index)]


def _texts_by_label(table: Table) -> dict[str, str]:
    """A label with several lines, as for its synonyms, has all of their texts."""
    lines: dict[str, list[str]] = {}
    for label, text in zip(_cells(table, "label"), _cells(table, "text"), strict=True):
        if text:
            lines.setdefault(label, []).append(text)
    return {label: "; ".join(dict.fromkeys(texts)) for label, texts in lines.items()}


def with_label_texts(loaded: Loaded) -> Loaded:
    """The dataset with the texts of the option ``label_text``, if that is set."""
    if loaded.options.label_text is None:
        return loaded
    path = user_path(loaded.options.label_text)
    # Codes such as 007 must stay as they are written.
    by_label = _texts_by_label(read_table(path, Options(drop=("label", "Label", "LABEL"))))
    names = loaded.dataset.label_names
    spelling = dict(zip(loaded.labels.names, loaded.labels.spelt, strict=True))
    texts = tuple(by_label.get(name) or by_label.get(spelling.get(name, ""), "") for name in names)
    if not any(texts):
        raise MlxError(
            f"{path} gives no label of {loaded.table.path} a text. It has "
            f"{listing(map(quoted, by_label), 3)}, and they are {listing(map(quoted, names), 3)}."
        )
    notices = loaded.dataset.notices
    if missing := [name for name, text in zip(names, texts, strict=True) if not text]:
        notices += (f"{path} has no text for {listing(missing)}, so only the name is read.",)
    return loaded.changed(label_texts=texts, notices=notices)
