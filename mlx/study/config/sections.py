"""The shape of a config. Methods' parameters are checked when the study is planned."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from mlx.datasets.formats.registry import SUFFIXES
from mlx.errors import MlxError, listing, suggestion
from mlx.study.config.data_options import (
    WORD_KEYS,
    Listed,
    Name,
    Names,
    OptionKeys,
    Section,
    expected_of,
)
from mlx.study.config.yaml_reader import Document, Location, read_small_text, scalar

if TYPE_CHECKING:
    import pandas as pd

CONFIG_VERSION = 1
_NAME_KEYS = frozenset(
    {"datasets", "path", "train", "test", "name", "published", "class", "group", "time"}
    | {"metrics", "tables", "control", "rival", "source", "protocol"}
    | WORD_KEYS
)


def _short_for(key: str) -> Any:
    """Let a bare word stand for a mapping of this one key."""

    def expand(value: Any) -> Any:
        value = "none" if value == "None" else value
        return {key: value} if isinstance(value, str) else value

    return BeforeValidator(expand)


Scale = Literal["minmax", "standard", "none"]


class Validation(Section):
    """How rows are divided into training and test parts."""

    split: bool = Field(default=False, description="Use the data's own train/test split.")
    folds: int = Field(default=10, ge=2)
    holdout: float | None = Field(
        default=None, gt=0, lt=1, description="Random splits, with this share as test rows."
    )
    repeats: int = Field(default=1, ge=1)
    stratify: bool = True
    group: Name | None = Field(
        default=None, description="Rows that agree in this column stay together."
    )
    time: Name | None = Field(default=None, description="Train on the past, by this column.")

    @model_validator(mode="before")
    @classmethod
    def _from_word(cls, value: Any) -> Any:
        if isinstance(value, dict):
            return value
        if value not in ("split", "folds"):
            raise ValueError(f"expected 'split' or a mapping such as {{folds: 10}}; got {value!r}")
        return {"split": value == "split"}

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if self.split and (self.folds, self.repeats, self.group, self.time) != (10, 1, None, None):
            raise ValueError("the data's own split takes no folds, repeats, group or time")
        if self.holdout and self.split:
            raise ValueError("the data's own split takes no holdout")
        if self.holdout and "folds" in self.model_fields_set:
            raise ValueError("give holdout or folds, not both")
        if self.group and self.time:
            raise ValueError("give group or time, not both")
        if self.time and self.repeats > 1:
            raise ValueError("folds in time are the same every time, so leave out repeats")
        return self

    @property
    def parts_a_repeat(self) -> int:
        return 1 if self.split or self.holdout else self.folds

    @property
    def n_parts(self) -> int:
        """How many test parts it makes in all."""
        return self.parts_a_repeat * self.repeats

    @property
    def kind(self) -> str:
        return next((kind for kind in ("split", "group", "time") if getattr(self, kind)), "folds")


class NoiseEntry(BaseModel):
    """Errors put into the training rows. Other keys are its parameters; a list is a sweep."""

    model_config = ConfigDict(extra="allow", strict=True, defer_build=True)

    kind: Annotated[list[Name], Listed, Field(min_length=1)] = Field(
        description="swap, flip, drop, miss, add, confuse, features, hide, candidates, "
        "or ./file.py:function."
    )
    rate: Annotated[list[Annotated[float, Field(ge=0, le=1)]], Listed] = []


Noises = Annotated[list[Annotated[NoiseEntry, _short_for("kind")]], Listed, Field(min_length=1)]


class DatasetEntry(OptionKeys):
    """A dataset, and how to read it."""

    path: Name | None = Field(default=None, description="A file, or a catalogue name.")
    train: Name | None = None
    test: Name | None = None
    name: Name | None = None
    validation: Validation | None = None
    noise: Noises | None = None
    scale: Scale | None = None
    distance: Literal["euclidean", "cosine"] | None = None

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        given = (bool(self.path), bool(self.train), bool(self.test))
        if given not in ((True, False, False), (False, True, True)):
            raise ValueError("give either path, or both train and test")
        return self


class MethodEntry(BaseModel):
    """An editor or a classifier. Other keys are the method's parameters; a list is a sweep."""

    model_config = ConfigDict(extra="allow", strict=True, defer_build=True)

    method: Name | None = None
    name: Name | None = None
    class_: Name | None = Field(default=None, alias="class")
    params: dict[str, Any] = {}
    tune: dict[str, Annotated[list[Any], Listed, Field(min_length=1)]] = {}
    base: Annotated[list[Annotated["MethodEntry", _short_for("method")]], Listed] = []


class EditorEntry(MethodEntry):
    """An editor, and how the report judges it."""

    rival: Name | None = None
    ceiling: bool = False


class PublishedEntry(Section):
    """A paper's figures, to show beside ours: a table as it is printed, or a row for each."""

    path: Name
    metric: str = Field(default="", description="What a table of datasets by methods holds.")
    dataset: str = Field(default="", description="The one that the whole table is about.")
    sheet: str | int | None = Field(default=None, description="Of a workbook.")
    source: str = ""
    protocol: str = Field(default="", description="How the paper got them. It is shown.")
    validation: str = Field(default="", description="split, holdout or such as 10-fold.")
    names: dict[str, Name] = Field(default={}, description="Our names for the paper's.")
    percent: bool | None = None
    tolerance: float | None = Field(
        default=None, ge=0, description="A difference that counts as reproduced, on our scale."
    )


class Tuning(Section):
    """How `tune` chooses, inside each training part."""

    folds: int = Field(default=3, ge=2)
    metric: Name = "accuracy"


Methods = Annotated[list[Annotated[MethodEntry, _short_for("method")]], Listed, Field(min_length=1)]

Editors = Annotated[list[Annotated[EditorEntry, _short_for("method")]], Listed, Field(min_length=1)]


class Config(Section):
    """A study for `mlx run`."""

    version: Literal[1] = 1
    seed: int = Field(default=0, ge=0, lt=2**32)
    datasets: Annotated[
        list[Annotated[DatasetEntry, _short_for("path")]], Listed, Field(min_length=1)
    ]
    validation: Validation = Field(default_factory=Validation)
    scale: Scale | None = None
    noise: Noises = Field(default_factory=lambda: [NoiseEntry(kind=["none"])])
    editors: Editors = Field(
        default_factory=lambda: [EditorEntry.model_validate({"method": "none"})]
    )
    classifiers: Methods
    threshold: Any = Field(
        default=None,
        description="own, tuned, per-label, cardinality, {precision: 0.9}, a number, or a list.",
    )
    tuning: Tuning = Field(default_factory=Tuning)
    conventions: Literal["mlx", "mulan", "sklearn"] = "mlx"
    metrics: Names = Field(
        default=[], description="Your own, as ./file.py:function, or ours to draw too."
    )
    tables: Names = Field(default=[], description="The metrics that get tables; by default all.")
    control: Name | None = Field(default=None, description="Test every method against this one.")
    published: Annotated[list[Annotated[PublishedEntry, _short_for("path")]], Listed] = Field(
        default=[]
    )


_SECTIONS: dict[str | int, type[BaseModel]] = {
    "datasets": DatasetEntry,
    "validation": Validation,
    "tuning": Tuning,
    "published": PublishedEntry,
}


@dataclass(frozen=True)
class ConfigFile:
    """A config, with the YAML that it came from, and the data frames that stand for its paths."""

    config: Config
    document: Document
    frames: Mapping[str, "pd.DataFrame"] = field(default_factory=dict)

    def locate(self, written: str) -> Path:
        """A path of the config, which is relative to the config's folder."""
        path = self.document.path.parent / Path(written).expanduser()
        if "\\" in written and not path.exists():
            return self.locate(written.replace("\\", "/"))
        return path

    @contextmanager
    def blaming(self, location: Location) -> Iterator[None]:
        """Give an error raised inside the place in the config that caused it."""
        try:
            yield
        except MlxError as error:
            raise self.document.error(location, str(error)) from error


def unknown_key(key: str, known: list[str]) -> str:
    """What to say of a key that is not among these."""
    if key in ("scores", "second_opinion"):
        return (
            "a study takes no outside scores, since they have seen its test rows. They serve "
            "`mlx edit`. To compare with another program, use `method: imported`."
        )
    if ":" in key:
        return "unknown key. Put a space after the colon."
    if "\xa0" in key:
        return "unknown key. It holds a no-break space: type an ordinary one."
    if key.isdecimal():
        return "unknown key. Decimals take a point, and a list takes [brackets]."
    return "unknown key." + (suggestion(key, known) or f" The keys are {listing(known, 30)}.")


def _explain(problem: Any) -> tuple[Location, str]:
    location, given, kind = problem["loc"], problem["input"], problem["type"]
    if kind == "extra_forbidden":
        sections = (_SECTIONS[part] for part in reversed(location[:-1]) if part in _SECTIONS)
        return location, unknown_key(location[-1], list(next(sections, Config).model_fields))
    if kind == "missing":
        return location, "this key is required."
    if kind == "value_error":
        return location, f"{problem['ctx']['error']}."
    if location[0] == "datasets" and len(location) > 2 and (shape := expected_of(location[2])):
        return location[:3], f"expected {shape}."
    if kind in ("model_type", "dict_type"):
        expected = "expected `key: value` pairs"
    elif kind == "too_short":
        expected = "expected at least one entry"
    else:
        expected = problem["msg"].replace("Input should be", "expected")
        expected = expected.replace("valid integer", "whole number").replace("valid ", "")
    hint = ""
    if kind in ("int_type", "float_type", "bool_type") and isinstance(given, str):
        hint = "" if isinstance(scalar(given), str) else " Write it without quotes."
    if kind == "literal_error" and isinstance(given, str):
        hint = suggestion(given, problem["ctx"]["expected"].split("'")[1::2])
    return location, f"{expected}; got {'nothing' if given is None else repr(given)[:80]}.{hint}"


def read_config(path: Path) -> ConfigFile:
    """Read a config and check its shape. An error names the line and the key."""
    # JSON is also a way to write a config.
    if path.suffix.lower() in SUFFIXES.keys() - {".json"}:
        raise MlxError(f"{path} is data, not a config. `mlx init` writes a config to list it in.")
    return parse_config(path, read_small_text(path))


def parse_config(path: Path, text: str, is_file: bool = True) -> ConfigFile:
    """The config that this YAML spells. Its paths are relative to the folder of ``path``."""
    document = Document(path, text, _NAME_KEYS, is_file)
    if not isinstance(document.value, dict):
        raise document.error((), "a config needs the keys `datasets` and `classifiers`.")
    version = document.value.get("version")
    if isinstance(version, int) and version > CONFIG_VERSION:
        raise document.error(("version",), "this config is for a newer mlx. Upgrade mlx.")
    try:
        return ConfigFile(Config.model_validate(document.value), document)
    except ValidationError as error:
        # A misspelt key also shows as a missing one, which would say less.
        problem = min(error.errors(), key=lambda item: item["type"] != "extra_forbidden")
        raise document.error(*_explain(problem)) from error
