"""Checking a config's editors and classifiers, and spelling out their sweeps."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import filterfalse, product
from typing import Any

from mlx._learn.validation.cuts import as_rule
from mlx._runtime import limits
from mlx.classifiers.thresholds import THRESHOLD
from mlx.errors import MlxError, listing
from mlx.model.parameters import DEFAULT_BASE, defaults, estimator_class, signature, takes_base
from mlx.study.config.sections import ConfigFile, MethodEntry, unknown_key
from mlx.study.config.spec import BASE, NO_EDITOR, MethodSpec
from mlx.study.config.user_code import UserCode
from mlx.study.config.values import names_class, shown
from mlx.study.config.yaml_reader import Location

_DEFAULT_ENTRY = MethodEntry.model_validate({"method": DEFAULT_BASE})


def _sweep(given: dict[str, Any]) -> dict[str, list[Any]]:
    return {name: values for name, values in given.items() if isinstance(values, list)}


def count_methods(entries: Sequence[MethodEntry], threshold: Any = "own") -> int:
    """How many specs the entries stand for, without making them."""
    return sum(
        math.prod(map(len, _sweep({"threshold": threshold} | (entry.model_extra or {})).values()))
        * max(count_methods(entry.base), 1)
        for entry in entries
    )


def expand_methods(file: ConfigFile, role: str) -> list[MethodSpec]:
    """The config's editors or classifiers, one spec for each point of each sweep."""
    error, specs = file.document.error, dict[str, MethodSpec]()
    for position, entry in enumerate(getattr(file.config, f"{role}s")):
        here = (f"{role}s", position)
        if role == "editor":
            expanded = [
                replace(spec, rival=entry.rival, is_ceiling=entry.ceiling)
                for spec in _expand(file, role, entry, here)
            ]
        elif entry.method == "imported":
            expanded = [_imported(file, entry, here)]
        else:
            expanded = _with_thresholds(file, entry, here, file.config.threshold)
            if _needs_tuned_cut(file, entry):
                expanded = _beside_tuned_cuts(expanded)
        for number, spec in enumerate(expanded):
            if spec.label in specs:
                raise error(here, f"two {role}s are called {spec.label!r}. Give one a `name`.")
            specs[spec.label] = spec
            if (size := math.prod(map(len, spec.tune.values()))) > limits.TUNING_SETTINGS:
                most = limits.TUNING_SETTINGS
                raise error((*here, "tune"), f"{size:,} settings are over the limit of {most:,}.")
            with file.blaming(here):
                spec.build()
            if number == 0 or spec.base:
                for key, values in spec.tune.items():
                    with file.blaming((*here, "tune", key)):
                        for value in values:
                            spec.build({key: value})
    with file.blaming((f"{role}s",)):
        return [replace(s, rival=_rival(s, specs)) if s.rival else s for s in specs.values()]


def _rival(spec: MethodSpec, editors: dict[str, MethodSpec]) -> str:
    """The label of an editor's ``rival``. Of a sweep, that is the point with its own values."""
    named = [other for other in editors.values() if spec.rival in (other.label, other.entry)]
    if len(named) > 1:
        named = [other for other in named if other.swept.items() <= spec.swept.items()]
    if len(named) != 1 or named[0] is spec or named[0].is_ceiling:
        raise MlxError(
            f"the `rival` of {spec.label} must be one other editor, and {spec.rival!r} is not. "
            f"There are {listing(editors, 12)}."
        )
    return named[0].label


def _needs_tuned_cut(file: ConfigFile, entry: MethodEntry) -> bool:
    """Under a fixed cut, an editor gains by merely making a classifier predict more labels."""
    is_stated = file.config.threshold is not None or "threshold" in (entry.model_extra or {})
    return not is_stated and any(map(_may_raise_scores, file.config.editors))


def _may_raise_scores(editor: MethodEntry) -> bool:
    """Not so among candidate labels, where a tuned cut learns their surplus and is no rival."""
    errors = (editor.model_extra or {}).get("errors", "surplus")
    return editor.method != "none" and (editor.method, errors) != ("disambiguate", "surplus")


def _beside_tuned_cuts(specs: list[MethodSpec]) -> list[MethodSpec]:
    both = []
    for spec in specs:
        both.append(spec)
        # A classifier that is told the metric chooses its own cut for it.
        if "metric" not in signature(spec.role, spec.method):
            swept = spec.swept | {"threshold": "tuned"}
            both.append(replace(spec, threshold="tuned", swept=swept, tuned_from=spec.label))
    return both


def _imported(file: ConfigFile, entry: MethodEntry, here: Location) -> MethodSpec:
    given = entry.model_dump(exclude_defaults=True, exclude={"method", "name"})
    if given.keys() != {"path"} or not isinstance(given["path"], str):
        raise file.document.error(
            here, "`imported` takes the `path` of a file or folder, and a `name`."
        )
    return MethodSpec("classifier", "imported", entry.name or "imported", given)


def _with_thresholds(
    file: ConfigFile, entry: MethodEntry, here: Location, default: Any
) -> list[MethodSpec]:
    """A classifier's specs. Those that differ only in their threshold follow one another."""
    entry = entry.model_copy(deep=True)
    given = entry.model_extra or {}
    place = (*here, "threshold") if "threshold" in given else ("threshold",)
    threshold = given.pop("threshold", "own" if default is None else default)
    rules = sweep_values(file, place, threshold)
    with file.blaming(place):
        for rule in rules:
            THRESHOLD.check("it", rule)
    rules, is_swept = list(map(as_rule, rules)), isinstance(threshold, list)
    return [
        replace(spec, threshold=rule, swept=spec.swept | ({"threshold": rule} if is_swept else {}))
        for spec in _expand(file, "classifier", entry, here)
        for rule in rules
    ]


def sweep_values(file: ConfigFile, place: Location, value: Any) -> list[Any]:
    """The values of a key that may be a sweep."""
    values = value if isinstance(value, list) else [value]
    if not values or len(set(map(repr, values))) < len(values):
        raise file.document.error(place, "list at least one value, and each only once.")
    return values


def _expand(file: ConfigFile, role: str, entry: MethodEntry, here: Location) -> list[MethodSpec]:
    error = file.document.error
    method = entry.method or ("sklearn" if entry.class_ else None)
    if method is None:
        raise error(here, "this entry needs a `method`. `mlx methods` lists them.")
    if "." in method:
        raise error(here, f"a class of your own goes under `class`, as in {{class: {method}}}.")
    if role == "editor" and method == "none":
        if entry.model_dump(exclude_defaults=True).keys() - {"method"}:
            raise error(here, "`none` takes no name and no parameters.")
        return [NO_EDITOR]
    if role == "editor" and entry.name == "none":
        raise error((*here, "name"), "`none` stands for no editing. Choose another name.")
    with file.blaming(here):
        known = defaults(role, method)

    user_class = None
    if method == "sklearn":
        if entry.class_ is None:
            raise error(here, "`sklearn` needs a `class`, such as sklearn.svm.LinearSVC.")
        with file.blaming((*here, "class")):
            user_class = UserCode.find(entry.class_, file)
    elif entry.class_ or entry.params:
        key = "class" if entry.class_ else "params"
        raise error((*here, key), f"this goes with `method: sklearn`, not with {method}.")

    bases = _bases(file, role, method, entry, here)
    given = {k: v for k, v in (entry.model_extra or {}).items() if not k.startswith(BASE)}
    _check_parameters(file, role, method, entry, given, here)
    value_classes = _value_classes(file, given, known, here)
    name = entry.name or entry.method or (user_class.name if user_class else method)
    tune, sweep, specs = _own(entry.tune), _sweep(given), []
    for base, *point in product(bases, *sweep.values()):
        swept = dict(zip(sweep, point, strict=True))
        ours = {key: value for key, value in (given | swept).items() if key in known}
        theirs = entry.params | {
            k: None if v == "None" else v for k, v in (given | swept).items() if k not in known
        }
        swept = {key: shown(v) if names_class(v) else v for key, v in swept.items()}
        spec = MethodSpec(role, method, name, ours, swept, tune, user_class, theirs, base)
        written = [value["class"] for value in ours.values() if names_class(value)]
        spec = replace(spec, value_classes=tuple(value_classes[path] for path in written))
        if base:
            which = {"base": base.entry} if len(entry.base) > 1 else {}
            spec = replace(
                spec, swept=which | swept | _lifted(base.swept), tune=tune | _lifted(base.tune)
            )
        specs.append(spec)
    return specs


def _value_classes(
    file: ConfigFile, given: dict[str, Any], known: dict[str, Any], here: Location
) -> dict[str, UserCode]:
    """The classes among its parameters' values, by how they are written."""
    classes = {}
    for key in given.keys() & known.keys():
        for value in filter(names_class, sweep_values(file, (*here, key), given[key])):
            with file.blaming((*here, key)):
                classes[value["class"]] = UserCode.find(value["class"], file)
    return classes


def _own(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if not name.startswith(BASE)}


def _lowered(values: dict[str, Any]) -> dict[str, Any]:
    return {k.removeprefix(BASE): v for k, v in values.items() if k.startswith(BASE)}


def _lifted(values: dict[str, Any]) -> dict[str, Any]:
    return {BASE + name: value for name, value in values.items()}


def _bases(
    file: ConfigFile, role: str, method: str, entry: MethodEntry, here: Location
) -> list[MethodSpec] | list[None]:
    """The specs of what it wraps, into which its dotted names have been moved."""
    given, tune = _lowered(entry.model_extra or {}), _lowered(entry.tune)
    wraps = bool(entry.base) if entry.class_ else takes_base(role, method)
    if not wraps:
        if entry.base or given or tune:
            raise file.document.error((*here, "base"), f"{method} wraps no other classifier.")
        return [None]
    specs = []
    for position, base in enumerate(entry.base or [_DEFAULT_ENTRY]):
        place = (*here, "base", position) if len(entry.base) > 1 else (*here, "base")
        if twice := (given.keys() & (base.model_extra or {}).keys()) | (tune.keys() & base.tune):
            key = min(twice)
            raise file.document.error((*place, key), f"{BASE}{key} is given too. Keep one.")
        merged = base.model_copy(update=given | {"tune": base.tune | tune})
        specs += _with_thresholds(file, merged, place, "own")
    return specs


def _check_parameters(
    file: ConfigFile,
    role: str,
    method: str,
    entry: MethodEntry,
    given: dict[str, Any],
    here: Location,
) -> None:
    error, known = file.document.error, list(defaults(role, method))
    places = {(*here, key): value for key, value in given.items()}
    if not entry.class_:
        places |= {(*here, "tune", key): values for key, values in _own(entry.tune).items()}
    for place, value in places.items():
        key, values = str(place[-1]), sweep_values(file, place, value)
        if key in ("scale", "nominal", "random_state"):
            raise error(place, "set `scale` and `nominal` on the dataset, and `seed` at the top.")
        owner = key.partition(".")[0]
        if key in known:
            if key in entry.tune and any(map(names_class, values)):
                raise error(place, f"a class can be swept, but not tuned. List it under `{key}`.")
            with file.blaming(place):
                for item in filterfalse(names_class, values):
                    estimator_class(role, method).rules[key].check("it", item)
        elif owner in known:
            if not all(map(names_class, sweep_values(file, place, given.get(owner)))):
                raise error(
                    place, f"this is for a class, as in {owner}: {{class: ./mine.py:Name}}."
                )
        elif key == "threshold" and role == "classifier":
            raise error(place, "write `threshold: tuned` beside `method`, outside `tune`.")
        elif not entry.class_ and takes_base(role, method):
            advice = f" For a parameter of its `base`, write {BASE}{key}."
            raise error(
                place, unknown_key(key, [*known, "base", "name", "tune", "threshold"]) + advice
            )
        elif not entry.class_:
            raise error(place, unknown_key(key, [*known, "name", "tune", "threshold"]))
        elif key in entry.params:
            raise error(place, "this parameter is also in `params`. Keep one of them.")
    if twice := entry.tune.keys() & (given.keys() | entry.params.keys()):
        place = (*here, "tune", min(twice))
        raise error(place, "this parameter is also given a value. Keep one of them.")
