"""What is wrong with a file that a user wrote, in the user's terms."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from bot.kube.fields import FieldPath
from bot.model.findings import Location
from bot.plumbing.errors import CannotCheck
from bot.plumbing.phrases import hint, nearest, quoted

Schema = Mapping[str, Any]

MOST_PROBLEMS = 100
# Keys that people expect, and what daytwo has in their place.
_EXCLUDING = 'to leave a chart out, put `- path: "!charts/old"` under `charts` in .daytwo.yaml'
_INSTEAD = {
    "policies": "policies go in .daytwo/policies/",
    "rules": "policies go in .daytwo/policies/",
    "checks": "policies go in .daytwo/policies/",
    "waivers": "waivers go at the top level of .daytwo.yaml",
    "description": "write it as a comment",
    "exclude": _EXCLUDING,
    "skip": _EXCLUDING,
    "ignore": "to accept a finding, list it under `waivers` in .daytwo.yaml",
}
_TYPES = {
    "object": "a mapping (key: value)",
    "array": "a list",
    "string": "text",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "null": "nothing",
}


class Problem(NamedTuple):
    location: Location
    cause: str


def refuse(problems: Iterable[Problem]) -> None:
    """Raise all of them at once, in the order of the files."""
    ordered = sorted(dict.fromkeys(problems), key=lambda one: (one.location.path, one.location.line or 0))
    lines = [f"{location}: {cause}" for location, cause in ordered]
    if len(lines) > MOST_PROBLEMS:
        lines[MOST_PROBLEMS:] = ["and more errors"]
    if lines:
        raise CannotCheck("\n".join(lines))


def types_of(schema: Schema) -> list[str]:
    named = schema.get("type", [])
    return [named] if isinstance(named, str) else list(named)


def against(schema: Schema, value: Any) -> Iterator[tuple[FieldPath, str]]:
    """Where and how a value breaks a JSON Schema."""
    from jsonschema import Draft202012Validator, FormatChecker

    for error in Draft202012Validator(schema, format_checker=FormatChecker(["date"])).iter_errors(value):
        yield from _reworded(error)


def _reworded(error: Any) -> Iterator[tuple[FieldPath, str]]:
    path, value, rule = tuple(error.absolute_path), error.instance, error.validator_value
    keys = error.schema.get("properties", {}) if isinstance(error.schema, dict) else {}
    if error.validator == "additionalProperties" and "patternProperties" not in error.schema:
        yield from (((*path, key), _unknown(key, value[key], keys)) for key in value if key not in keys)
    elif error.validator == "required":
        misspelt = {nearest(key, keys) for key in value if key not in keys}
        for key in (key for key in rule if key not in value and key not in misspelt):
            about = keys.get(key, {}).get("description")
            yield path, f"{quoted(key)} is missing" + (f". {about}" if about else "")
    elif any(one.validator != "required" for one in error.context):  # anyOf or oneOf
        yield from _reworded(max(error.context, key=lambda one: (len(one.path), one.validator != "type")))
    else:
        yield path, _cause(error, keys, is_item=bool(path) and isinstance(path[-1], int))


def _cause(error: Any, keys: Mapping[str, Schema], is_item: bool) -> str:
    value, rule = error.instance, error.validator_value
    match error.validator:
        case "type":
            wanted = " or ".join(_TYPES[name] for name in types_of(error.schema))
            found = {dict: "a mapping", list: "a list", type(None): "nothing"}.get(type(value))
            advice = '; quote text that holds ": "' if wanted == "text" and isinstance(value, dict) else ""
            if "examples" in error.schema:
                advice = f"; write it like {quoted(error.schema['examples'][0])}"
            elif keys and isinstance(value, str) and is_item:
                advice = f"; write it like `- {next(iter(keys))}: {quoted(value)}`"
            return f"expected {wanted}, found {found or quoted(value)}{advice}"
        case "enum" | "const":
            return f"{quoted(value)} is not valid{hint(value, error.schema.get('enum', [rule]))}"
        case "pattern" | "format" if "examples" in error.schema:
            return f"{quoted(value)} is not valid; write it like {quoted(error.schema['examples'][0])}"
        case "minLength" | "minItems" | "minProperties" if rule == 1:
            return "must not be empty"
        case "anyOf" | "oneOf" if error.context:
            needed = dict.fromkeys(key for one in error.context for key in one.validator_value)
            return f"needs one of: {', '.join(needed)}"
    return str(error.message[:300])


def _unknown(key: str, value: Any, keys: Mapping[str, Schema]) -> str:
    if " " in key and value is None:
        return "unknown key; between { and }, quote text that holds a comma"
    for name, inner in keys.items():
        if key in inner.get("items", inner).get("properties", ()):  # it is indented too little
            return f"unknown key; it belongs under `{name}`"
    if key in _INSTEAD and not nearest(key, keys):
        return f"unknown key; {_INSTEAD[key]}"
    return f"unknown key{hint(key, keys)}"
