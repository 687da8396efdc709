"""What a user can say about a data file.

The fields of ``Options`` are the one declaration of the data options. The keywords of ``load``,
the flags and the keys of a config's dataset are all made from them.
"""

# ruff: noqa: RUF009 (`_option` makes a field)

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from enum import Enum, auto
from os import PathLike
from os.path import expanduser
from pathlib import Path
from typing import Any, Self, TypeAlias

from mlx.errors import MlxError, option, suggestion

FilePath: TypeAlias = str | PathLike[str]
Names: TypeAlias = str | Sequence[str]

SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
# The value of `annotator` that gives each annotator a column.
BY_COLUMNS = "columns"


class Shape(Enum):
    """What an option's value looks like, which decides how a flag and a config write it."""

    WORD = auto()
    TEXT = auto()  # a word that may be empty
    MARK = auto()  # a word or a number
    CHOICE = auto()
    CHOICES = auto()
    COUNT = auto()
    ROWS = auto()  # a row's number, or several
    NAMES = auto()
    WORD_OR_NAMES = auto()
    # Names in which a comma may be part of a name, as only the file can show.
    NAMES_AS_TYPED = auto()
    FILE_OR_NAMES = auto()
    FILE_OR_SWITCH = auto()


class Topic(Enum):
    """What an option is about, which decides what other files it also holds for."""

    ROLE = auto()  # which columns have the labels
    LABELS = auto()  # how the labels are written
    LEARNING = auto()  # what is learned from, and how
    FORM = auto()  # how the file is laid out


@dataclass(frozen=True)
class Declaration:
    """All that the flags and the config need to know about an option."""

    topic: Topic
    shape: Shape
    metavar: str | None
    help: str
    choices: tuple[str, ...] = ()
    # Whether a word or path that it is given names a file or a folder.
    is_file: Callable[[Path], bool] | None = None


def _option(
    topic: Topic,
    shape: Shape,
    metavar: str | None,
    text: str,
    choices: tuple[str, ...] = (),
    is_file: Callable[[Path], bool] | None = None,
) -> Any:
    declaration = Declaration(topic, shape, metavar, text, choices, is_file)
    default = () if shape is Shape.NAMES else None
    return field(default=default, metadata={"declaration": declaration})


def _always(_: Path) -> bool:
    return True


def _is_xml(path: Path) -> bool:
    return path.suffix.lower() == ".xml"


@dataclass(frozen=True, kw_only=True)
class Options:
    """The keywords of ``load`` that say how to read a file, and what its columns are for.

    The last few are not the user's. ``unlabelled`` rows need no labels, so a blank one is a row
    and one column is a table. A further file is to have the ``expected_columns`` or, without a
    header, one of the ``column_orders``. ``spellings`` gives labels the names that they count as,
    and ``annotator_spellings`` does so for people. With ``raw_cells``, a workbook's merged cells
    stay blank and its escapes stay as they are.
    """

    labels: FilePath | Sequence[str] | None = _option(
        Topic.ROLE,
        Shape.WORD_OR_NAMES,
        "WHICH",
        "The label columns: FILE.xml, first:N, last:N, or names.",
        is_file=_is_xml,
    )
    target: Names | None = _option(
        Topic.ROLE, Shape.NAMES_AS_TYPED, "COLUMN", "The class column of single-label data."
    )
    tags: Names | None = _option(
        Topic.ROLE,
        Shape.NAMES_AS_TYPED,
        "COLUMNS",
        "The column that lists the labels, as in a;b;c, or several.",
    )
    item: str | None = _option(
        Topic.LABELS, Shape.WORD, "COLUMN", "Rows that agree in this column are one item."
    )
    annotator: str | None = _option(
        Topic.LABELS,
        Shape.WORD,
        "COLUMN",
        "The column that says who answered, or `columns` if each annotator has a column.",
    )
    question: Names | None = _option(
        Topic.LABELS, Shape.NAMES_AS_TYPED, "NAMES", "Which questions of an export hold the tags."
    )
    gold: Names | None = _option(
        Topic.LEARNING,
        Shape.WORD_OR_NAMES,
        "COLUMNS",
        "Verified labels to score against, in the form of the given ones.",
    )
    label_names: FilePath | Sequence[str] | None = _option(
        Topic.LABELS,
        Shape.FILE_OR_NAMES,
        "FILE",
        "One name a line, for labels given as numbers from 0.",
        is_file=_always,
    )
    label_text: FilePath | None = _option(
        Topic.LEARNING,
        Shape.WORD,
        "FILE",
        "What each label means: a file with the columns label and text.",
        is_file=_always,
    )
    hierarchy: FilePath | bool | None = _option(
        Topic.LEARNING,
        Shape.FILE_OR_SWITCH,
        "FILE",
        "A file of labels and their parents, or true or false for the XML file's nesting.",
        is_file=_always,
    )
    blank_labels: str | None = _option(
        Topic.LABELS,
        Shape.CHOICE,
        None,
        "What a blank label means: no, not known, or a row not labelled yet.",
        choices=("off", "unknown", "unlabelled"),
    )
    unknown_mark: str | None = _option(
        Topic.LABELS, Shape.MARK, "TEXT", "What stands for an unknown label, such as -1."
    )
    drop: Names = _option(
        Topic.LEARNING, Shape.NAMES, "COLUMNS", "Columns that are not features, such as IDs: a,b,c."
    )
    nominal: Names | None = _option(
        Topic.LEARNING,
        Shape.WORD_OR_NAMES,
        "COLUMNS",
        "Columns whose numbers are categories, or all.",
    )
    text: Names = _option(Topic.LEARNING, Shape.NAMES, "COLUMNS", "Columns of free text.")
    text_features: Names | None = _option(
        Topic.LEARNING,
        Shape.CHOICES,
        "KINDS",
        "What to count in the text: words, chars, both, or none.",
        choices=("words", "chars"),
    )
    embedding: FilePath | None = _option(
        Topic.LEARNING,
        Shape.WORD,
        "MODEL",
        "A sentence-transformers model for the text: its name or folder.",
        is_file=Path.is_dir,
    )
    embedding_prefix: str | None = _option(
        Topic.LEARNING, Shape.TEXT, "TEXT", "What that model needs before each text."
    )
    min_label_count: int | None = _option(
        Topic.LABELS, Shape.COUNT, "N", "Leave out labels that fewer than N rows have."
    )
    accept: Names = _option(
        Topic.LEARNING,
        Shape.NAMES,
        "NAME",
        "Let a concern through as it is, such as copies. `mlx stats` names them.",
    )
    tag_separator: str | None = _option(
        Topic.LABELS, Shape.WORD, "TEXT", "What stands between two tags, space, or none."
    )
    whole_tags: Names | None = _option(
        Topic.LABELS,
        Shape.NAMES_AS_TYPED,
        "TAG",
        "A tag or class to take as written, though it holds the separator or looks like a blank.",
    )
    separator: str | None = _option(
        Topic.FORM, Shape.WORD, "MARK", "What stands between cells: one character, or tab."
    )
    quoting: str | None = _option(
        Topic.FORM,
        Shape.CHOICE,
        None,
        "With none, a quote is an ordinary character.",
        choices=("none", "standard"),
    )
    decimal: str | None = _option(
        Topic.FORM, Shape.WORD, "MARK", "The decimal mark: a point or a comma.", choices=(".", ",")
    )
    encoding: str | None = _option(
        Topic.FORM, Shape.WORD, "NAME", "The text encoding, such as cp1250."
    )
    sheet: str | int | None = _option(
        Topic.FORM, Shape.WORD, "NAME", "A workbook's sheet, by name or number."
    )
    header_row: int | Sequence[int] | None = _option(
        Topic.FORM,
        Shape.ROWS,
        "N",
        "The row with the column names, or several, as in 1,2; 0 if there is none.",
    )
    unlabelled: bool = False
    expected_columns: frozenset[str] = frozenset()
    column_orders: tuple[tuple[str, ...], ...] = ()
    spellings: Mapping[str, str] = field(default_factory=dict)
    annotator_spellings: Mapping[str, str] = field(default_factory=dict)
    raw_cells: bool = False

    @classmethod
    def of(cls, **keywords: Any) -> Self:
        """The options for a user's keywords. One that is None counts as not given."""
        for key in keywords:
            if key not in DECLARATIONS:
                raise TypeError(f"There is no option {key!r}.{suggestion(key, DECLARATIONS)}")
        return cls(**{key: value for key, value in keywords.items() if value is not None})

    def __post_init__(self) -> None:
        for key, value in self._plain_spellings().items():
            object.__setattr__(self, key, value)
        self._check_choices()
        self._check_labels()
        self._check_text()

    def _plain_spellings(self) -> dict[str, Any]:
        """One spelling for each value that can be given in several ways."""
        plain: dict[str, Any] = {}
        if self.blank_labels is False:  # as YAML reads `off`
            plain["blank_labels"] = "off"
        if self.unknown_mark is not None:
            plain["unknown_mark"] = str(self.unknown_mark)
        if isinstance(self.header_row, Sequence):
            plain["header_row"] = _header_rows(self.header_row)
        for key in ("target", "question"):
            if isinstance(names := getattr(self, key), list | tuple):
                distinct = tuple(dict.fromkeys(as_names(names)))
                plain[key] = distinct[0] if len(distinct) == 1 else distinct or None
        if self.annotator == BY_COLUMNS and isinstance(self.target, str):
            plain["target"] = tuple(name.strip() for name in self.target.split(","))
        return plain

    def _check_choices(self) -> None:
        for key, declaration in DECLARATIONS.items():
            choices = declaration.choices
            value = getattr(self, key)
            for word in value if isinstance(value, list | tuple) else [value]:
                if choices and word is not None and word not in choices:
                    allowed = f"{', '.join(choices[:-1])} or {choices[-1]}"
                    raise MlxError(f"{option(key)} must be {allowed} but is {word!r}.")

    def _check_labels(self) -> None:
        if self.unknown_mark is not None and self.unknown_mark.strip() in ("", "1"):
            raise MlxError(
                f"{option('unknown_mark')} cannot be {self.unknown_mark!r}. Give a mark such as "
                f"-1; for blank cells, use {option('blank_labels', 'unknown')}."
            )
        if isinstance(self.target, tuple) and self.annotator != BY_COLUMNS:
            raise MlxError(
                f"{option('target')} takes one column. For several, use {option('labels')} or "
                f"{option('tags')}; if each is an annotator's, {option('annotator', BY_COLUMNS)}."
            )
        for key in ("question", "item"):
            if getattr(self, key) is not None and self.tags is None and self.annotator is None:
                raise MlxError(
                    f"{option(key)} is for tags. Name their column with {option('tags')}, or who "
                    f"gave each answer with {option('annotator')}."
                )

    def _check_text(self) -> None:
        counted = self.counted_in_text
        if not self.text and (self.embedding is not None or counted != ("words",)):
            key = "text_features" if self.embedding is None else "embedding"
            raise MlxError(
                f"{option(key)} is for free text. Name its columns with {option('text')}."
            )
        embedding = option("embedding")
        if self.embedding_prefix and self.embedding is None:
            raise MlxError(f"{option('embedding_prefix')} needs a model. Name it with {embedding}.")
        if self.embedding == "":
            raise MlxError(f"{embedding} is empty. Give a model's name or folder, or leave it out.")
        if not counted and self.embedding is None:
            raise MlxError(
                f"{option('text_features')} is empty, which needs an {embedding} to learn from."
            )

    def named_files(self, locate: Callable[[str], Path] = Path) -> dict[str, Path]:
        """The options that name a file or a folder, each with the path that ``locate`` gives."""
        found = {}
        for key, declaration in DECLARATIONS.items():
            value = getattr(self, key)
            if declaration.is_file and isinstance(value, str | PathLike):
                path = locate(expanduser(value))  # noqa: PTH111 (this one never raises)
                if declaration.is_file(path):
                    found[key] = path
        return found

    @property
    def files(self) -> tuple[Path, ...]:
        """Every input that these options name."""
        return tuple(self.named_files().values())

    def located(self, locate: Callable[[str], Path]) -> Self:
        """With each file where ``locate`` says that it is, as for the paths of a config."""
        paths: dict[str, Any] = self.named_files(locate)
        if "embedding" in paths:  # A saved model must find it from any folder.
            paths["embedding"] = paths["embedding"].resolve()
        return replace(self, **paths)

    @property
    def given(self) -> dict[str, Any]:
        """The options that are set, as keywords."""
        values = {key: getattr(self, key) for key in DECLARATIONS}
        return {
            key: value
            for key, value in values.items()
            if value is not None and (value or DECLARATIONS[key].shape is not Shape.NAMES)
        }

    @property
    def header_rows(self) -> tuple[int, ...]:
        """The rows that ``header_row`` names, in order. Empty if it is 0 or not given."""
        if isinstance(self.header_row, Sequence):
            return tuple(self.header_row)
        return (self.header_row,) if self.header_row else ()

    def accepts(self, concern: str) -> bool:
        """Whether the option ``accept`` lets this concern through."""
        return concern in as_names(self.accept)

    @property
    def role_keys(self) -> list[str]:
        """Which of the options that name the labels are set."""
        return [key for key in ROLE_KEYS if getattr(self, key) is not None]

    @property
    def counted_in_text(self) -> tuple[str, ...]:
        """The ``text_features``, in a fixed order."""
        chosen = ("words",) if self.text_features is None else as_names(self.text_features)
        return tuple(name for name in DECLARATIONS["text_features"].choices if name in chosen)

    @property
    def tag_columns(self) -> tuple[str, ...]:
        """The names in ``tags``. One with commas may be a column's, or a list as in a flag."""
        names = as_names(self.tags)
        return (*names, *(part.strip() for n in names if "," in n for part in n.split(",")))

    @property
    def word_columns(self) -> set[str]:
        """The columns whose cells are taken as they are written, never as numbers."""
        gold = self.gold if self.tags else None
        annotator = None if self.annotator == BY_COLUMNS else self.annotator
        options = (self.text, self.drop, self.tag_columns, self.item, annotator, gold)
        return {name for option in options for name in as_names(option)}

    @property
    def named_columns(self) -> set[str]:
        """Whatever these options give as the name of a column."""
        options = (self.target, self.gold, self.nominal, tuple(self.word_columns))
        listed = self.labels if isinstance(self.labels, list | tuple) else ()
        return {name for option in (*options, listed) for name in as_names(option)} - {"all"}


DECLARATIONS: dict[str, Declaration] = {
    one.name: one.metadata["declaration"] for one in fields(Options) if one.metadata
}


def keys_about(topic: Topic) -> tuple[str, ...]:
    """The options of one topic."""
    return tuple(key for key, declaration in DECLARATIONS.items() if declaration.topic is topic)


ROLE_KEYS = keys_about(Topic.ROLE)
FORM_KEYS = keys_about(Topic.FORM)
LABEL_KEYS = keys_about(Topic.LABELS)


def _header_rows(rows: Sequence[int]) -> int | tuple[int, ...]:
    """One row as its number, and several as a tuple in the file's order."""
    least = 0 if len(rows) == 1 else 1
    if not rows or not all(isinstance(row, int) and row >= least for row in rows):
        raise MlxError(f"{option('header_row')} is {rows!r}. Give rows from 1, or 0 alone.")
    distinct = tuple(sorted(set(rows)))
    return distinct[0] if len(distinct) == 1 else distinct


def as_names(names: Names | None) -> tuple[str, ...]:
    """One name, several or none, as a tuple."""
    if names is None:
        return ()
    return (str(names),) if isinstance(names, str | int) else tuple(map(str, names))
