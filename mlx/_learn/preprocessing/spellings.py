"""Finding a known category again after another program has saved it in its own way."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import cached_property

_WHOLE_NUMBER = re.compile(r"(-?\d+)[.,]0+")
_TRUTHS = {"true": "1", "false": "0"}


def _resaved(name: str) -> str:
    """Saving a file again turns 3 into 3.0, and may part é in two."""
    whole = _WHOLE_NUMBER.fullmatch(name)
    return whole[1] if whole else unicodedata.normalize("NFC", name.strip())


def _in_any_case(name: str) -> str:
    """A single letter keeps its case, since codes such as a and A often differ."""
    name = _resaved(name)
    if len(name) == 1:
        return name
    return unicodedata.normalize("NFKC", name).casefold().removesuffix(".")


def _as_digit(name: str) -> str:
    name = _in_any_case(name)
    return _TRUTHS.get(name, name)


def _unpadded(name: str) -> str:
    name = _resaved(name)
    return (name.lstrip("0") or "0") if name.isdecimal() else name


def is_resaved(name: str, known: str) -> bool:
    """Whether two spellings differ only as programs do when they save, as with TRUE for true."""
    return _resaved(name) == _resaved(known) or {name.lower(), known.lower()} <= _TRUTHS.keys()


class Spellings:
    """The known categories of a column, under each spelling that can mean only one of them."""

    def __init__(self, known: Sequence[str]) -> None:
        self._known = known
        self._exact = {name: place for place, name in enumerate(known)}

    def place(self, name: str) -> int:
        """The place of the known category that this is, or -1 for a new one."""
        if name in self._exact:
            return self._exact[name]
        for simplified, places in self._looser:
            if (key := simplified(name)) in places:
                return places[key]
        return -1

    @cached_property
    def _looser(self) -> list[tuple[Callable[[str], str], dict[str, int]]]:
        rules = [_resaved, _in_any_case]
        if {_as_digit(name) for name in self._known} <= {"0", "1"}:
            rules.append(_as_digit)
        # A spreadsheet drops the zeros of 007. Where all codes have one width, 7 is no other code.
        if len({len(name) for name in self._known if name.isdecimal()}) == 1:
            rules.append(_unpadded)
        return [(rule, self._places_under(rule)) for rule in rules]

    def _places_under(self, simplified: Callable[[str], str]) -> dict[str, int]:
        """A spelling that several categories share has the place -1."""
        places: dict[str, int] = {}
        for place, name in enumerate(self._known):
            key = simplified(name)
            places[key] = -1 if key in places else place
        return places
