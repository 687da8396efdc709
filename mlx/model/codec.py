"""Objects as JSON and plain arrays, and back, without running code that a file chooses.

A file can name only the classes of ``is_safe``, and no function but NumPy's and Cython's own
constructors. skops does the like, but importing it loads all of scikit-learn, and PyTorch where
that is installed, which takes longer than labelling thousands of rows.
"""

import copyreg
import inspect
from functools import cached_property
from importlib import import_module
from types import BuiltinFunctionType, FunctionType
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator

from mlx._learn.base.arrays import Array
from mlx._learn.base.estimator import Estimator
from mlx.model.recipe import changed_params
from mlx.model.stored import class_once_called, stored_class, stored_fields, stored_name

_SAFE_PACKAGES = (
    *("scipy.sparse", "numpy.random", "sklearn.tree", "sklearn._loss"),
    *("sklearn.ensemble", "sklearn.neighbors", "sklearn.metrics._dist_metrics"),
)
_CONSTRUCTORS = (
    "__pyx_unpickle_",
    "__bit_generator_ctor",
    "__generator_ctor",
    "__randomstate_ctor",
)
_COLLECTIONS = {"tuple": tuple, "set": set, "frozenset": frozenset, "bytes": bytes}
# With these parameters, a logistic regression is its documented attributes, in any scikit-learn.
_REGRESSIONS = ("LogisticRegression", "CentredRegression")
_REGRESSION_PARAMS = {"C", "alpha", "max_iter", "random_state"}
_REGRESSION_ATTRIBUTES = ("classes_", "coef_", "intercept_", "n_features_in_", "n_iter_")


class Outdated(Exception):
    """What was stored does not fit the installed code. The text says why."""


def _is_in(module: str, packages: tuple[str, ...]) -> bool:
    return f"{module}.".startswith(tuple(f"{package}." for package in packages))


def _module_of(named: Any) -> str:
    # Before scikit-learn 1.9, `__module__` of its compiled losses lacks their package.
    module = inspect.getmodule(named)
    return module.__name__ if module else getattr(named, "__module__", None) or ""


def is_safe(named: Any) -> bool:
    """Whether a file may name this class or function without the user's leave."""
    module = _module_of(named)
    if _is_in(module, ("mlx",)):
        return stored_name(named) is not None
    if not isinstance(named, type):
        is_constructor = getattr(named, "__name__", "").startswith(_CONSTRUCTORS)
        return is_constructor and _is_in(module, _SAFE_PACKAGES)
    if issubclass(named, BaseEstimator) and _is_in(module, ("sklearn",)):
        return True
    return _is_in(module, _SAFE_PACKAGES) or issubclass(named, np.number | np.bool_)


def _state_version(cls: Any) -> int:
    return getattr(cls, "state_version", 1)


def _is_plain_regression(value: Any) -> bool:
    cls = type(value)
    if cls.__name__ not in _REGRESSIONS or not _is_in(_module_of(cls), ("mlx", "sklearn")):
        return False
    changed = changed_params(value)
    return changed.pop("solver", "lbfgs") == "lbfgs" and changed.keys() <= _REGRESSION_PARAMS


def _usual_params(cls: Any) -> dict[str, Any]:
    """A parameter that is newer than the file takes its default."""
    if not issubclass(cls, Estimator):
        return {}
    parameters = inspect.signature(cls).parameters.values()
    return {p.name: p.default for p in parameters if p.default is not p.empty}


class Encoder:
    """Stores an object as its attributes, less those that it can work out again.

    Unless ``keep_rows``, it stores only an object's parameters and its ``stored_fields``, which it
    takes from what ``without_rows`` gives if the object has that method.

    Attributes
    ----------
    arrays : list of ndarray
    foreign : set of str
        The modules of what it met that is not safe.
    packages : set of str
        The packages whose own classes it met.
    """

    def __init__(self, keep_rows: bool = True) -> None:
        self.arrays: list[Array] = []
        self.foreign: set[str] = set()
        self.packages: set[str] = set()
        self._keep_rows = keep_rows
        # By id. It holds on to each object, so that no other can take its id.
        self._seen: dict[int, tuple[int, Any]] = {}

    def encode(self, value: Any) -> Any:
        """A value for JSON. Raises TypeError for one that cannot be taken apart."""
        kind = type(value)
        if value is None or kind in (bool, int, float, str):
            return value
        if kind is list:
            return list(map(self.encode, value))
        if kind is dict:
            return {"dict": [list(map(self.encode, item)) for item in value.items()]}
        if kind in _COLLECTIONS.values():
            return {kind.__name__: self.encode(list(value))}
        if kind is slice:
            return {"slice": self.encode([value.start, value.stop, value.step])}
        if isinstance(value, np.generic):
            return {"scalar": self.encode(np.asarray(value))}
        if isinstance(value, np.dtype):
            return {"dtype": self.encode(np.empty(0, value))}
        if isinstance(value, type | FunctionType | BuiltinFunctionType) or _is_cython(value):
            return self._name(value)
        if id(value) in self._seen:
            return {"again": self._seen[id(value)][0]}
        number = len(self._seen)
        self._seen[id(value)] = (number, value)
        return self._taken_apart(value) | {"number": number}

    def _name(self, named: Any) -> Any:
        if name := stored_name(named):
            return {"ours": name}
        module, name = _module_of(named), named.__qualname__
        if not self._keep_rows or _is_in(module, ("mlx",)):
            raise TypeError(f"it holds a {name}")
        if not name.isidentifier() or module == "__main__":
            raise TypeError(f"{name} cannot be imported by its name")
        # scikit-learn moves its classes between private modules.
        public = module.partition("._")[0]
        if getattr(import_module(public), name, None) is named:
            module = public
        if not is_safe(named):
            self.foreign.add(module)
        self.packages.add(module.partition(".")[0])
        return {"named": [module, name]}

    def _taken_apart(self, value: Any) -> dict[str, Any]:
        if type(value) is np.ndarray:
            if value.dtype.hasobject:
                return {"objects": self.encode(value.ravel().tolist()), "shape": value.shape}
            self.arrays.append(value)
            return {"array": len(self.arrays) - 1}
        if sparse.issparse(value) and value.format == "csr":
            return {"csr": self.encode([(value.data, value.indices, value.indptr), value.shape])}
        if _is_plain_regression(value):
            learned = {k: getattr(value, k) for k in _REGRESSION_ATTRIBUTES if hasattr(value, k)}
            return {"regression": self.encode([changed_params(value), learned])}
        if not self._keep_rows:
            return self._as_stated(value)
        if stored_name(type(value)) == "edited":
            # Predicting needs no editor, and one may know more of a row than its labels.
            value = value.without_rows()
        reduced: Any = (*value.__reduce_ex__(2), None, None, None)
        factory, arguments, state, items, entries = reduced[:5]
        if items is not None:
            raise TypeError(f"{type(value).__name__} is a kind of list")
        is_new = factory is copyreg.__newobj__  # type: ignore[attr-defined]
        call = arguments if is_new else (factory, *arguments)
        if _is_in(_module_of(type(value)), ("mlx",)) and isinstance(state, dict):
            state = {
                name: attribute
                for name, attribute in state.items()
                if not isinstance(getattr(type(value), name, None), cached_property)
            }
        parts = self.encode([list(call), state, dict(entries or ())])
        return {"new" if is_new else "call": parts, "version": _state_version(type(value))}

    def _as_stated(self, value: Any) -> dict[str, Any]:
        name = stored_name(type(value))
        if (stated := stored_fields(name)) is None:
            raise TypeError(f"it holds a {type(value).__name__}")
        if hasattr(value, "without_rows"):
            value = value.without_rows()
        params = value.get_params(deep=False) if isinstance(value, Estimator) else {}
        held = vars(value)
        fields = {
            field: held[attribute] for field, attribute in stated.items() if attribute in held
        }
        return {
            "part": name,
            "params": {key: self.encode(param) for key, param in params.items()},
            "fields": {key: self.encode(field) for key, field in fields.items()},
        }


def _is_cython(value: Any) -> bool:
    return type(value).__name__ == "cython_function_or_method"


def _present(cls: Any, name: str) -> Any:
    if cls is None:
        raise Outdated(f"this release of mlx has no {name!r}")
    return cls


def _restored(name: str, params: dict[str, Any], fields: dict[str, Any]) -> Any:
    """An object of a model without rows."""
    cls, stated = _present(stored_class(name), name), stored_fields(name) or {}
    if unknown := sorted(fields.keys() - stated.keys()):
        raise Outdated(f"this release of mlx does not know the {unknown[0]!r} of its {name!r}")
    restored: Any = object.__new__(cls)
    vars(restored).update(_usual_params(cls) | params)
    vars(restored).update({stated[field]: value for field, value in fields.items()})
    return restored


def _migrated(cls: Any, attributes: dict[str, Any]) -> Any:
    """The same from format 2, which has all the attributes that the object had then."""
    name = stored_name(cls)
    if name is None or (stated := stored_fields(name)) is None:
        raise ValueError(f"it has no rows, but a {cls.__name__}")
    parameters = inspect.signature(cls).parameters if issubclass(cls, Estimator) else {}
    params = {key: value for key, value in attributes.items() if key in parameters}
    fields = {key.lstrip("_"): value for key, value in attributes.items()}
    return _restored(name, params, {key: fields[key] for key in stated if key in fields})


class Decoder:
    """The reverse of an ``Encoder``. Unless ``trusted``, a foreign name is a ValueError.

    A state of another version than its class's is ``Outdated``. Without ``keep_rows``, format 2
    has all of an object's attributes, of which the stated ones are taken.
    """

    def __init__(self, arrays: list[Array], trusted: bool, keep_rows: bool = True) -> None:
        self._arrays, self._trusted, self._keep_rows = arrays, trusted, keep_rows
        self._decoded: dict[int, Any] = {}

    def decode(self, node: Any) -> Any:
        if isinstance(node, list):
            return list(map(self.decode, node))
        if not isinstance(node, dict):
            return node
        (kind, content), *_ = node.items()
        if kind in _COLLECTIONS:
            return _COLLECTIONS[kind](self.decode(content))
        match kind:
            case "dict":
                return dict(self.decode(content))
            case "slice":
                return slice(*self.decode(content))
            case "scalar":
                return self.decode(content)[()]
            case "dtype":
                return self.decode(content).dtype
            case "named":
                return self._named(*content)
            case "ours":
                return _present(stored_class(content), content)
            case "part":
                params = {key: self.decode(param) for key, param in node["params"].items()}
                fields = {key: self.decode(field) for key, field in node["fields"].items()}
                decoded = _restored(content, params, fields)
            case "new" if not self._keep_rows:
                (cls,), attributes, _ = self.decode(content)
                decoded = _migrated(cls, attributes)
            case "csr":
                decoded = sparse.csr_array(*self.decode(content))
                decoded.check_format()  # Compiled loops trust the indices.
            case "regression":
                from sklearn.linear_model import LogisticRegression

                from mlx.classifiers.regression import as_installed

                params, learned = self.decode(content)
                decoded = LogisticRegression(**as_installed(params))
                vars(decoded).update(learned)
            case "again":
                return self._decoded[content]
            case "array":
                decoded = self._arrays[content]
            case "objects":
                decoded = np.fromiter(self.decode(content), object).reshape(node["shape"])
            case _:
                return self._object(kind, node, *content)
        self._decoded[node["number"]] = decoded
        return decoded

    def _named(self, module: str, name: str) -> Any:
        if _is_in(module, ("mlx",)):
            return _present(class_once_called(name), name)
        # Importing a module runs it, so the name is checked first.
        known = _is_in(module, (*_SAFE_PACKAGES, "sklearn")) or module == "numpy"
        if self._trusted or (known and not any(p in module for p in ("test", "__main__"))):
            try:
                named = getattr(import_module(module), name)
            except (ImportError, AttributeError) as error:
                if not known:
                    raise
                raise Outdated(f"{module} no longer has {name}") from error
            if self._trusted or is_safe(named):
                return named
        raise ValueError(f"it names {module}.{name}")

    def _object(self, kind: str, node: Any, call: Any, state: Any, entries: Any) -> Any:
        factory, *arguments = self.decode(call)
        if not (self._trusted or is_safe(factory)):
            raise ValueError("it calls an object")
        decoded = factory.__new__(factory, *arguments) if kind == "new" else factory(*arguments)
        if node.get("version", 1) != _state_version(type(decoded)):
            raise Outdated(
                f"another release of mlx stored the state of its {type(decoded).__name__}"
            )
        if isinstance(decoded, Estimator):
            decoded.__dict__.update(_usual_params(type(decoded)))
        # Before its state, which may lead back to it.
        self._decoded[node["number"]] = decoded
        if (state := self.decode(state)) is not None:
            (getattr(decoded, "__setstate__", None) or vars(decoded).update)(state)
        for key, value in self.decode(entries).items():
            decoded[key] = value
        return decoded
