"""The data options as the keys of a config's dataset."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, create_model

from mlx.datasets.options import DECLARATIONS, Declaration, Options, Shape


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


Listed = BeforeValidator(_listed)
Name = Annotated[str, Field(min_length=1)]
Names = Annotated[list[Name], Listed]
_Row = Annotated[int, Field(ge=0)]

_TYPES: dict[Shape, Any] = {
    Shape.WORD: Name,
    Shape.TEXT: str,
    Shape.MARK: Name | float,
    Shape.COUNT: Annotated[int, Field(ge=1)],
    Shape.ROWS: _Row | list[_Row],
    Shape.WORD_OR_NAMES: Name | list[Name],
    Shape.NAMES_AS_TYPED: Name | list[Name],
    Shape.FILE_OR_NAMES: Name | list[Name],
    Shape.FILE_OR_SWITCH: Name | bool,
}
# For the shapes with several forms, of which pydantic would name only the first.
_EXPECTED = {
    Shape.ROWS: "a row's number, or a list of them",
    Shape.WORD_OR_NAMES: "a word or a list of names",
    Shape.NAMES_AS_TYPED: "a word or a list of names",
    Shape.FILE_OR_NAMES: "a word or a list of names",
    Shape.FILE_OR_SWITCH: "a file, true or false",
}
# The keys whose values stay as they are written, so that a column may be called 1 or no.
WORD_KEYS = frozenset(
    key
    for key, declaration in DECLARATIONS.items()
    if declaration.shape not in (Shape.COUNT, Shape.ROWS, Shape.FILE_OR_SWITCH, Shape.TEXT)
)


class Section(BaseModel):
    """A part of a config whose keys are fixed."""

    model_config = ConfigDict(extra="forbid", strict=True, defer_build=True)


class _WithOptions(Section):
    def options(self, locate: Callable[[str], Path]) -> Options:
        """Its data options, with each file where ``locate`` says that it is."""
        return Options.of(**self.model_dump(include=set(DECLARATIONS))).located(locate)


def _field(declaration: Declaration) -> tuple[Any, Any]:
    shape = declaration.shape
    if shape is Shape.NAMES:
        return Names, Field(default=[], description=declaration.help)
    kind = _TYPES.get(shape) or Literal[declaration.choices]
    if shape is Shape.CHOICES:
        kind = Annotated[list[kind], Listed]  # type: ignore[valid-type]
    return kind | None, Field(default=None, description=declaration.help)


if TYPE_CHECKING:
    OptionKeys = _WithOptions
else:
    OptionKeys = create_model(
        "OptionKeys",
        __base__=_WithOptions,
        **{key: _field(declaration) for key, declaration in DECLARATIONS.items()},
    )


def expected_of(key: str) -> str | None:
    """What to say that a data option takes, if it has several forms."""
    return _EXPECTED.get(DECLARATIONS[key].shape) if key in DECLARATIONS else None
