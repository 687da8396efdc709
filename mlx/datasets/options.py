"""What a user can say about a data file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any, TypeAlias

from mlx.errors import MlxError

FilePath: TypeAlias = str | PathLike[str]
Names: TypeAlias = str | Sequence[str]

ROLE_KEYS = ("labels", "target", "tags")
FORM_KEYS = ("separator", "quoting", "decimal", "encoding", "sheet", "header_row")
# How a column of labels is written, which holds for other files of the same rows too.
LABEL_KEYS = (
    *("question", "item", "label_names", "blank_labels", "unknown_mark"),
    *("tag_separator", "min_label_count"),
)
SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_CHOICES = {
    "blank_labels": ("off", "unknown", "unlabelled"),
    "quoting": ("none", "standard"),
    "text_features": ("words", "chars"),
    "decimal": (".", ","),
}


@dataclass(frozen=True)
class Options:
    """The keywords of ``load`` that say how to read a file, and what its columns are for.

    ``training`` is set for new rows, which need no labels: it is the ``Dataset.reading`` of the
    data that a model was fitted on.
    """

    labels: FilePath | Sequence[str] | None = None
    target: str | None = None
    tags: Names | None = None
    question: str | None = None
    item: str | None = None
    gold: Names | None = None
    label_names: FilePath | Sequence[str] | None = None
    hierarchy: FilePath | bool | None = None
    blank_labels: str | None = None
    unknown_mark: str | None = None
    drop: Names = ()
    nominal: Names | None = None
    text: Names = ()
    text_features: Names | None = None
    embedding: FilePath | None = None
    embedding_prefix: str | None = None
    min_label_count: int | None = None
    tag_separator: str | None = None
    separator: str | None = None
    quoting: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | int | None = None
    header_row: int | None = None
    training: Mapping[str, Any] | None = None

    def __post_init__(self) -> None:
        for key, choices in _CHOICES.items():
            value = getattr(self, key)
            for word in value if isinstance(value, list | tuple) else [value]:
                if word is not None and word not in choices:
                    allowed = f"{', '.join(choices[:-1])} or {choices[-1]}"
                    raise MlxError(f"`{key}` must be {allowed} but is {word!r}.")
        if self.unknown_mark is not None and self.unknown_mark.strip() in ("", "1"):
            raise MlxError(
                f"`unknown_mark` cannot be {self.unknown_mark!r}. Give a mark such as -1; for "
                "blank cells, set `blank_labels` (--blank-labels) to unknown."
            )
        if self.tags is None and (self.question, self.item) != (None, None):
            key = "item" if self.question is None else "question"
            raise MlxError(f"`{key}` is for tags. Name their column with `tags` (--tags).")
        counted = self.counted_in_text
        if not self.text and (self.embedding is not None or counted != ("words",)):
            key = "text_features" if self.embedding is None else "embedding"
            raise MlxError(f"`{key}` is for free text. Name its columns with `text` (--text).")
        if self.embedding_prefix and self.embedding is None:
            raise MlxError("`embedding_prefix` needs a model. Name it with `embedding`.")
        if self.embedding == "":
            raise MlxError("`embedding` is empty. Give a model's name or folder, or leave it out.")
        if not counted and self.embedding is None:
            raise MlxError("`text_features` is empty, which needs an `embedding` to learn from.")

    @property
    def role_keys(self) -> list[str]:
        """Which of the options that name the labels are set."""
        return [key for key in ROLE_KEYS if getattr(self, key) is not None]

    @property
    def counted_in_text(self) -> tuple[str, ...]:
        """The ``text_features``, in a fixed order."""
        chosen = ("words",) if self.text_features is None else as_names(self.text_features)
        return tuple(name for name in _CHOICES["text_features"] if name in chosen)

    @property
    def tag_columns(self) -> tuple[str, ...]:
        """The names in ``tags``. One with commas may be a column's, or a list as in a flag."""
        names = as_names(self.tags)
        return (*names, *(part.strip() for n in names if "," in n for part in n.split(",")))

    @property
    def word_columns(self) -> set[str]:
        """The columns whose cells are taken as they are written, never as numbers."""
        gold = self.gold if self.tags else None
        options = (self.text, self.drop, self.tag_columns, self.item, gold)
        return {name for option in options for name in as_names(option)}

    @property
    def named_columns(self) -> set[str]:
        """Whatever these options give as the name of a column."""
        options = (self.target, self.gold, self.nominal, tuple(self.word_columns))
        listed = self.labels if isinstance(self.labels, list | tuple) else ()
        return {name for option in (*options, listed) for name in as_names(option)} - {"all"}

    def remembered(self, key: str, default: Any = None) -> Any:
        """What was learned about this from the training file, if these are new rows."""
        return (self.training or {}).get(key, default)


def as_names(names: Names | None) -> tuple[str, ...]:
    """One name, several or none, as a tuple."""
    if names is None:
        return ()
    return (str(names),) if isinstance(names, str | int) else tuple(map(str, names))
