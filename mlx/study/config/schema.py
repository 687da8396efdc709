"""The config's JSON Schema, for completion and checking in a text editor."""

from typing import Any

from mlx.classifiers.thresholds import THRESHOLD
from mlx.metrics import METRICS
from mlx.model.methods import METHODS
from mlx.model.parameters import defaults, estimator_class, takes_base
from mlx.study.config.sections import Config
from mlx.study.config.values import shown


def _any_of(*choices: Any) -> dict[str, Any]:
    return {"anyOf": list(choices)}


def _one_or_many(item: Any) -> dict[str, Any]:
    return _any_of(item, {"type": "array", "items": item, "minItems": 1})


_PRECISION = {
    "type": "object",
    "properties": {"precision": {"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1}},
    "required": ["precision"],
    "additionalProperties": False,
}
_THRESHOLD = _one_or_many(_any_of({"enum": list(THRESHOLD.words)}, {"type": "number"}, _PRECISION))
_IMPORTED = {"properties": {"method": {"const": "imported"}}, "required": ["method", "path"]}


def _method(role: str, method: str) -> dict[str, Any]:
    rules = estimator_class(role, method).rules
    keys: dict[str, Any] = {"method": {"const": method}, "name": {"type": ["string", "number"]}}
    for name, default in defaults(role, method).items():
        value = _any_of({"type": ["number", "boolean", "null"]})
        if rules[name].words:
            value["anyOf"].append({"enum": list(rules[name].words)})
        if name == "by":
            value["anyOf"].append({"type": "object", "required": ["class"]})
        about = f"{rules[name].allowed}; by default {shown(default)}"
        keys[name] = _one_or_many(value) | {"description": about}
    if role == "classifier":
        keys["threshold"] = _THRESHOLD
    else:
        keys["rival"] = {"type": "string", "description": "The editor to test this one against."}
        keys["ceiling"] = {"type": "boolean", "description": "Show it, but do not rank or test it."}
    keys["tune"] = {"type": "object"}
    if wraps := takes_base(role, method):
        keys["base"] = _one_or_many({"$ref": "#/$defs/classifier"})
    if method == "sklearn":
        keys |= {"class": {"type": "string"}, "params": {"type": "object"}}
    return {
        "description": METHODS[role][method][1],
        "type": "object",
        "properties": keys,
        "required": ["class" if method == "sklearn" else "method"],
        "patternProperties": {"^(base|by)[.]": {}} if wraps else {},
        "additionalProperties": method == "sklearn",
    }


def _loosen(schema: Any) -> Any:
    """Let a single value stand for a list, as the reader does, and drop generated titles."""
    if isinstance(schema, list):
        return [_loosen(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    schema = {key: _loosen(value) for key, value in schema.items() if key != "title"}
    if schema.get("type") == "string" and "enum" not in schema:
        # A name such as `1` or `no` needs no quotes.
        schema["type"] = ["string", "number", "boolean"]
    return _any_of(schema["items"], schema) if schema.get("type") == "array" else schema


def config_schema() -> dict[str, Any]:
    """The schema that ``configs/config.schema.json`` holds."""
    schema = _loosen(Config.model_json_schema())
    parts = schema["$defs"]
    del parts["MethodEntry"], parts["EditorEntry"]
    parts["DatasetEntry"] = _any_of({"type": "string"}, parts["DatasetEntry"])
    parts["PublishedEntry"] = _any_of({"type": "string"}, parts["PublishedEntry"])
    parts["NoiseEntry"] = _any_of({"const": "none"}, parts["NoiseEntry"])
    parts["Validation"] = _any_of({"enum": ["split", "folds"]}, parts["Validation"])
    for role, methods in METHODS.items():
        words = [name for name in methods if name != "sklearn"]
        if role == "editor":
            words.append("none")
        parts[role] = _any_of({"enum": words}, *(_method(role, name) for name in methods))
        schema["properties"][f"{role}s"] = _one_or_many({"$ref": f"#/$defs/{role}"})
    parts["editor"]["anyOf"].append({"const": {"method": "none"}})
    parts["classifier"]["anyOf"].append({"type": "object"} | _IMPORTED)
    schema["properties"]["threshold"] |= _THRESHOLD
    parts["Tuning"]["properties"]["metric"]["examples"] = list(METRICS)
    return {"$schema": "https://json-schema.org/draft/2020-12/schema"} | schema
