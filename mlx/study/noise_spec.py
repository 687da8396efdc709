"""Checking a config's noise entries, and spelling out their sweeps."""

import inspect
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

from mlx._learn.base.parameters import takes_any_keyword
from mlx._runtime import limits
from mlx.errors import MlxError, listing, suggestion
from mlx.study.config.sections import ConfigFile, NoiseEntry, unknown_key
from mlx.study.config.sweeps import sweep_values
from mlx.study.config.user_code import UserCode
from mlx.study.config.values import labelled
from mlx.study.config.yaml_reader import Location
from mlx.study.noise import KINDS, function_arguments, parameter_rules
from mlx.study.user_files import find_function


@dataclass(frozen=True, eq=False)
class NoiseSpec:
    """A noise at one point of its sweep. ``swept`` holds the parameters that its label names."""

    kind: str
    rate: float | None = None
    parameters: dict[str, Any] = field(default_factory=dict)
    code: UserCode | None = None
    swept: dict[str, Any] = field(default_factory=dict)

    @property
    def label(self) -> str:
        """Its name in the column ``noise``. The rate has a column of its own."""
        return labelled(self.kind, self.swept)

    @property
    def file_stem(self) -> str:
        """Such as ``swap-0.2``. It has every parameter, so that a rival's stale files show."""
        stem = re.sub(r"[^\w.=+-]+", "-", labelled(self.kind, self.parameters)).rstrip("-")
        return stem if self.rate is None else f"{stem}-{self.rate:g}"

    @property
    def identity(self) -> tuple[Any, ...]:
        """All but its kind and rate that decides what it does. Stored jobs are found by this."""
        parts = (self.code, sorted(self.parameters.items()))
        return tuple(part for part in parts if part)

    @property
    def severity(self) -> tuple[Any, ...]:
        """Orders settings from none to the heaviest, as far as their numbers tell."""
        numbers = [value for value in self.parameters.values() if isinstance(value, int | float)]
        return self.kind != "none", self.rate or 0, *numbers


NO_NOISE = NoiseSpec("none")


def list_noises(file: ConfigFile) -> list[list[NoiseSpec]]:
    """The noise settings of each of the config's datasets."""
    functions: dict[str, UserCode] = {}

    def expand(entries: list[NoiseEntry], here: Location) -> list[NoiseSpec]:
        return [
            spec
            for position, entry in enumerate(entries)
            for kind in entry.kind
            for spec in _expand(file, entry, kind, (*here, position), functions)
        ]

    common = expand(file.config.noise, ("noise",))
    by_dataset = [
        common if entry.noise is None else expand(entry.noise, ("datasets", position, "noise"))
        for position, entry in enumerate(file.config.datasets)
    ]
    # A parameter that differs between entries must be in the label too, to tell them apart.
    every = [spec for specs in by_dataset for spec in specs]
    swept = {(spec.kind, name) for spec in every for name in spec.swept}
    first: dict[str, dict[str, Any]] = {}
    for spec in every:
        usual = first.setdefault(spec.kind, spec.parameters)
        for name in usual | spec.parameters:
            if repr(usual.get(name, ...)) != repr(spec.parameters.get(name, ...)):
                swept.add((spec.kind, name))

    def told_apart(spec: NoiseSpec) -> NoiseSpec:
        named = {name: v for name, v in spec.parameters.items() if (spec.kind, name) in swept}
        return replace(spec, swept=named)

    return [
        list({(spec.label, spec.rate): spec for spec in map(told_apart, specs)}.values())
        for specs in by_dataset
    ]


def _expand(
    file: ConfigFile, entry: NoiseEntry, kind: str, here: Location, functions: dict[str, UserCode]
) -> Iterator[NoiseSpec]:
    given = dict(sorted((entry.model_extra or {}).items()))
    values = {name: sweep_values(file, (*here, name), value) for name, value in given.items()}
    if kind == "none":
        if given and entry.kind == ["none"]:
            raise file.document.error(here, "`none` takes no parameters.")
        yield NO_NOISE
        return
    code = None
    if kind in KINDS:
        _check_built_in(file, kind, values | ({"rate": entry.rate} if entry.rate else {}), here)
    else:
        code = _function(file, kind, (*here, "kind"), functions)
        with file.blaming(here):
            _check_call(code, bool(entry.rate), given)
    rates: list[float | None] = [float(rate) for rate in entry.rate] or [None]
    if math.prod(map(len, (rates, *values.values()))) > limits.JOBS:
        raise file.document.error(here, f"this sweep is over the limit of {limits.JOBS:,} jobs.")
    for rate, *point in product(rates, *values.values()):
        parameters = dict(zip(values, point, strict=True))
        swept = {name: parameters[name] for name in given if isinstance(given[name], list)}
        spec = NoiseSpec(code.name if code else kind, rate, parameters, code, swept)
        yield NO_NOISE if rate == 0 else spec


def _function(
    file: ConfigFile, written: str, place: Location, functions: dict[str, UserCode]
) -> UserCode:
    if written not in functions:
        taken = ["none", *KINDS, *(code.name for code in functions.values())]
        if "." not in written:
            hint = suggestion(written, taken) or f" There are {listing(taken, 12)}."
            raise file.document.error(place, f"there is no noise {written!r}.{hint}")
        functions[written] = find_function(file, written, place, taken)
    return functions[written]


def _check_built_in(
    file: ConfigFile, kind: str, values: dict[str, list[Any]], here: Location
) -> None:
    rules = parameter_rules(kind)
    for name in values:
        if name not in rules:
            raise file.document.error((*here, name), unknown_key(name, ["kind", *rules]))
        with file.blaming((*here, name)):
            for value in values[name]:
                rules[name].check("it", value)
    for name, rule in rules.items():
        if name not in values:
            needed = "a rate" if name == "rate" else f"`{name}`"
            raise file.document.error(here, f"`{kind}` noise needs {needed}: {rule.allowed}.")


def _check_call(code: UserCode, has_rate: bool, given: dict[str, Any]) -> None:
    """Refuse a function that could not be called with what the entry gives."""
    function = code.load()
    signature = inspect.signature(function)
    known = list(signature.parameters)[2:]
    for name in given:
        if name == "rng" or not (name in known or takes_any_keyword(function)):
            raise MlxError(f"{code.name} has no parameter {name!r}.{suggestion(name, known)}")
    rate = signature.parameters.get("rate")
    if not (has_rate or given) and rate and rate.default is rate.empty:
        raise MlxError(f"this noise needs a rate, as in {{kind: {code.written}, rate: 0.2}}.")
    named = function_arguments(function, 0.5 if has_rate else None, None, given)
    try:
        signature.bind("X", "Y", **named)
    except TypeError as error:
        raise MlxError(
            f"cannot call {code.name}: {error}. A noise function takes X and Y, then `rate`, "
            "`rng` and the entry's other keys."
        ) from error
