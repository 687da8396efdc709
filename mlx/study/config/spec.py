"""One editor or classifier of a study, and making its estimator."""

import inspect
from dataclasses import dataclass, field
from typing import Any

from sklearn.base import BaseEstimator, clone, is_regressor

from mlx._learn.base.parameters import takes_any_keyword
from mlx.classifiers.thresholds import Thresholded
from mlx.errors import MlxError, suggestion
from mlx.model.parameters import defaults, estimator_class, signature
from mlx.study.config.user_code import UserCode, describe_failure
from mlx.study.config.values import class_params, labelled, names_class

BASE = "base."
_NEEDED_METHODS = {
    "editor": ("fit_resample",),
    "classifier": ("fit", "predict"),
    "selector": ("fit",),
}


@dataclass(frozen=True, eq=False)
class MethodSpec:
    """An entry of the config, at one point of its sweep. A wrapper's ``base`` is another spec.

    ``swept`` and ``tune`` name the parameters of bases too, as in ``base.C``. ``value_classes``
    are those that parameters take as values, as in ``by: {class: ...}``.
    """

    role: str
    method: str
    entry: str
    given: dict[str, Any] = field(default_factory=dict)
    swept: dict[str, Any] = field(default_factory=dict)
    tune: dict[str, list[Any]] = field(default_factory=dict)
    user_class: UserCode | None = None
    user_params: dict[str, Any] = field(default_factory=dict)
    base: "MethodSpec | None" = None
    threshold: str | float = "own"
    value_classes: tuple[UserCode, ...] = ()
    # Of a classifier that the study adds: the label of the one that has its own cut.
    tuned_from: str | None = None
    # Of an editor: the label of the one that it is tested against, and whether it is only shown.
    rival: str | None = None
    is_ceiling: bool = False

    @property
    def is_fitted_here(self) -> bool:
        """False for no editing, and for the predictions of another program."""
        return self.method not in ("none", "imported")

    @property
    def label(self) -> str:
        """Its name in the results."""
        return labelled(self.entry, self.swept)

    @property
    def names(self) -> tuple[str, str, str]:
        """What the command line may call it, from the most to the least exact."""
        return self.label, self.entry, self.method

    @property
    def user_code(self) -> list[UserCode]:
        """The users' classes in it, at any depth."""
        own = [self.user_class] if self.user_class else []
        return [*own, *self.value_classes] + (self.base.user_code if self.base else [])

    @property
    def reads_unknown(self) -> bool:
        """Whether it deals with unknown label cells itself."""
        return self.method == "impute" or self.given.get("unknown_as") == "nan"

    def takes(self, name: str) -> bool:
        """Whether its class, or that of a base, has this parameter."""
        below = bool(self.base and self.base.takes(name))
        return below or (self.is_fitted_here and name in signature(self.role, self.method))

    def resolved(self, distance: str | None = None) -> dict[str, Any]:
        """Every parameter's value. ``distance`` serves if the entry states none."""
        if not self.is_fitted_here:
            return self.given
        values = defaults(self.role, self.method)
        if distance and "distance" in values:
            values["distance"] = distance
        return values | self.given

    def identity(self, distance: str | None) -> str:
        """All that decides its scores, and not its name. Stored jobs are found by this text."""
        code = self.user_class and self.user_class.content_key
        values = self.resolved(distance)
        text = repr((self.method, sorted(values.items()), self.tune, code, self.user_params))
        if self.is_fitted_here and (revision := estimator_class(self.role, self.method).revision):
            text += f" revision {revision}"
        for value_class in self.value_classes:
            text += f" with {value_class.content_key}"
        if self.base:
            text += f" of {self.base.identity(distance)} cut by {self.base.threshold}"
        return text

    def path(self, name: str) -> str:
        """A name of ``tune`` as ``set_params`` of the estimator spells it."""
        prefix = "estimator__" if self.user_class else ""
        if self.base and name.startswith(BASE):
            prefix += "estimator__" if self.base.threshold == "own" else "estimator__classifier__"
            return f"{prefix}{self.base.path(name.removeprefix(BASE))}"
        return prefix + name.replace(".", "__")

    def build(self, tuned: dict[str, Any] | None = None, **supplied: Any) -> Any:
        """An unfitted estimator, at the first values of ``tune`` unless ``tuned`` has others.

        It and its bases take those of the ``supplied`` values that they have a parameter for.
        """
        if not self.is_fitted_here:
            return None
        tuned = {name: values[0] for name, values in self.tune.items()} | (tuned or {})
        own = {name: value for name, value in tuned.items() if not name.startswith(BASE)}
        if self.base:
            below = {k.removeprefix(BASE): v for k, v in tuned.items() if k not in own}
            # A user's wrapper is given features that are scaled already.
            scaled = {"scale": "none"} if self.user_class else {}
            own["estimator"] = self.base.build(below, **supplied | scaled)
            if self.base.threshold != "own":
                own["estimator"] = Thresholded(own["estimator"], self.base.threshold)
        if self.user_class:
            own = {"estimator": _construct(self.user_class, self.role, self.user_params | own)}
        accepted = signature(self.role, self.method)
        values = {name: v for name, v in supplied.items() if name in accepted and v is not None}
        values |= {name: v for name, v in (self.given | own).items() if name in accepted}
        for name in [name for name, value in values.items() if names_class(value)]:
            values[name] = self._value_class(name, values[name], self.user_params | own)
        estimator = estimator_class(self.role, self.method)(**values)
        estimator.check_parameters()
        return estimator

    def _value_class(self, name: str, value: dict[str, Any], settings: dict[str, Any]) -> Any:
        """The object for ``by: {class: ...}``, with the settings that are called ``by.NAME``."""
        code = next(code for code in self.value_classes if code.written == value["class"])
        dotted = {
            key.removeprefix(f"{name}."): setting
            for key, setting in settings.items()
            if key.startswith(f"{name}.")
        }
        return _construct(code, "selector", class_params(value) | dotted)


NO_EDITOR = MethodSpec("editor", "none", "none")


def _construct(code: UserCode, role: str, params: dict[str, Any]) -> Any:
    cls = code.load()
    if not (isinstance(cls, type) and issubclass(cls, BaseEstimator)):
        raise MlxError(
            f"{code.written} is not an estimator class: it must inherit from "
            "sklearn.base.BaseEstimator."
        )
    for needed in _NEEDED_METHODS[role]:
        if not hasattr(cls, needed):
            raise MlxError(f"{code.name} is no {role}: it has no {needed} method.")
    known = inspect.signature(cls).parameters
    for name in params:
        if name not in known and not takes_any_keyword(cls):
            raise MlxError(f"{code.name} has no parameter {name!r}.{suggestion(name, known)}")
    try:
        estimator = clone(cls(**params))
    except Exception as error:
        advice = ""
        if isinstance(error, AttributeError | RuntimeError):
            advice = " `__init__` must keep each parameter, unchanged, under its own name."
        raise MlxError(
            f"cannot make a {code.name}: {describe_failure(error, [code])}.{advice}"
        ) from error
    if is_regressor(estimator) and role != "selector":
        raise MlxError(f"{code.name} is a regressor, not a {role}.")
    if cls.__module__.startswith("sklearn."):
        # These check their parameters before their data, with an error of both kinds.
        try:
            clone(estimator).fit(None, None)
        except Exception as error:
            if isinstance(error, ValueError) and isinstance(error, TypeError):
                raise MlxError(f"cannot make a {code.name}: {error}") from error
    return estimator
