"""The schemas that daytwo ships, and those of CRDs. `python -m oracle.schemas` rewrites the data files."""

import json
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from bot.kube.fields import FieldPath
from bot.kube.objects import Body, dig, group_of, mapping_at, mappings_at
from bot.kube.validation import constraints
from bot.plumbing import limits

VERSIONS = ("1.25", "1.29", "1.30", "1.31", "1.32", "1.33", "1.34")
KUBERNETES = Path(__file__).with_name("kubernetes.txt")
FLUX = Path(__file__).with_name("flux.txt")
ARGOCD = Path(__file__).with_name("argocd.txt")
# Installations add kinds to this list of Alerts and Receivers, as the Flux Operator does.
_EVENT_SOURCES = re.compile(r'"enum":\[[^\]]*"Kustomization","HelmRelease"[^\]]*\]')
# Keywords that are passed over in a JSON schema. A `oneOf` or `not` that holds one would match too much.
_BEYOND_CRDS = re.compile(
    r"'(?:\$ref|const|if|\w+Properties|propertyNames|contains|dependen\w+|uniqueItems)':|'type': \["
)


@cache
def nearest(kube: str) -> tuple[str, ...]:
    """The shipped version that is `kube`, else those on either side of it."""
    below = [version for version in VERSIONS if _minor(version) <= _minor(kube)]
    above = [version for version in VERSIONS if _minor(version) >= _minor(kube)]
    return tuple(dict.fromkeys(below[-1:] + above[:1]))


def is_shipped(kube: str) -> bool:
    return _minor(nearest(kube)[0]) == _minor(kube)


def is_at_least(kube: str, version: str) -> bool:
    return _minor(kube) >= _minor(version)


def has_schema(api_version: str, kind: str, kube: str) -> bool:
    """Whether objects of that kind can be judged without a CRD."""
    return bool(built_in(api_version, kind, kube) or shipped(api_version, kind))


def built_in(api_version: str, kind: str, kube: str) -> str | None:
    """The name of a kind's type, such as `apps.v1.Deployment`."""
    name = _kubernetes()[0].get(f"{api_version}/{kind}")
    return name if name and fields_of(name, kube) else None


@cache
def fields_of(name: str, kube: str) -> dict[str, Body]:
    """Between two shipped versions: the fields of either, each with what both say of it."""
    minors = [_minor(version) for version in nearest(kube)]
    found: dict[str, Body] = {}
    for line in _kubernetes()[1][name].splitlines():
        field, first, last, text = line.split(maxsplit=3)
        if any(_minor(first) <= minor <= _minor(last) for minor in minors):
            schema = json.loads(text)
            other = found.get(field, schema)
            found[field] = {key: value for key, value in schema.items() if other.get(key) == value}
    return found


def schema_at(api_version: str, kind: str, kube: str, path: FieldPath) -> Body | None:
    """The JSON schema of a field of a built-in kind; None if there is no such field, and empty if it is free.

    Of an object below that field, it says only the type: ask again with a longer path.
    """
    name = built_in(api_version, kind, kube)
    schema: Any = name and {"$ref": name}
    for part in path:
        if schema and "$ref" in schema:
            schema = _described_fields(schema["$ref"], kube).get(str(part))
        elif schema:
            schema = schema.get("items" if isinstance(part, int) else "additionalProperties")
    if not schema or "$ref" not in schema:
        return schema and _outline(schema)
    properties = {key: _outline(field) for key, field in _described_fields(schema["$ref"], kube).items()}
    required = [key for key in constraints.of_type(schema["$ref"]).required if key in properties]
    return {"type": "object", "properties": properties, "required": required}


def _described_fields(name: str, kube: str) -> dict[str, Body]:
    """With the choices that only constraints.yaml knows."""
    rows = mapping_at(constraints.table(), *name.rsplit(".", 1))
    choices = {key: word for key, row in rows.items() for word in row.split() if "|" in word}
    fields = dict(fields_of(name, kube))
    for key in choices.keys() & fields.keys():
        enum, field = {"enum": list(filter(None, choices[key].split("|")))}, fields[key]
        fields[key] = field | ({"items": field["items"] | enum} if "items" in field else enum)
    return fields


def _outline(schema: Body) -> Body:
    if "$ref" in schema:
        return {"type": "object"}
    inner = {key: _outline(schema[key]) for key in ("items", "additionalProperties") if key in schema}
    if schema.get("x-kubernetes-int-or-string"):
        return {"type": "string", "format": "int-or-string"} | schema
    return ({"type": "string"} if "format" in schema else {}) | schema | inner


def shipped(api_version: str, kind: str) -> Body | None:
    """The schema of a kind of Flux or Argo CD, as a CRD would hold it. It is shared: never change it."""
    file = (
        FLUX if ".fluxcd.io/" in api_version else ARGOCD if group_of(api_version) == "argoproj.io" else None
    )
    name = f"{api_version}/{kind}"
    return _shipped(file, name) if file and name in _lines(file) else None


def spec_fields(api_version: str, kind: str) -> list[FieldPath]:
    """Every field below `spec` of a kind of Flux or Argo CD. A path skips items and keys of maps."""

    def below(schema: Any, path: FieldPath) -> Iterator[FieldPath]:
        for inner in filter(None, (mapping_at(schema, "items"), mapping_at(schema, "additionalProperties"))):
            yield from below(inner, path)
        for key, field in mapping_at(schema, "properties").items():
            yield *path, key
            yield from below(field, (*path, key))

    return list(below(dig(shipped(api_version, kind), "properties", "spec"), ("spec",)))


def as_crd(api_version: str, kind: str, schema: Body) -> Body:
    """A CRD to pass to `refusals` for a bare JSON schema, such as one of a kubeconform catalog."""
    group, _, name = api_version.rpartition("/")
    version = {"name": name, "served": True, "subresources": {"status": {}}}
    version["schema"] = {"openAPIV3Schema": _structural(schema, limits.YAML_NESTING // 2)}
    names = {"kind": kind, "plural": f"{kind.lower()}s"}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{names['plural']}.{group}"},
        "spec": {"group": group, "names": names, "versions": [version]},
    }


def _structural(schema: Any, depth: int) -> Body:
    """Unlike a CRD, a JSON schema takes unknown fields unless it says otherwise, and null is a type."""
    if not isinstance(schema, dict) or not depth or "$ref" in schema:
        return {}
    kept = {
        key: item
        for key, item in schema.items()
        if key not in ("oneOf", "not") or not _BEYOND_CRDS.search(repr(item))
    }
    if "patternProperties" in schema:
        kept.pop("additionalProperties", None)
    if isinstance(types := schema.get("type"), list):
        others = [name for name in types if name != "null"]
        kept |= {"type": others[0] if len(others) == 1 else None, "nullable": "null" in types}
    if kept.get("type") == "object" and kept.get("additionalProperties") is not False:
        kept["x-kubernetes-preserve-unknown-fields"] = True
    for key in filter(lambda key: isinstance(kept.get(key), dict), ("items", "additionalProperties")):
        kept[key] = _structural(kept[key], depth - 1)
    if "properties" in schema:
        kept["properties"] = {
            key: _structural(item, depth - 1) for key, item in mapping_at(schema, "properties").items()
        }
    return kept


def of_crd(crd: Body, version: str) -> Body | None:
    served = (one for one in mappings_at(crd, "spec", "versions") if one.get("name") == version)
    found = next(served, {})
    schema = mapping_at(found, "schema", "openAPIV3Schema")
    if not schema or dig(crd, "spec", "preserveUnknownFields"):
        return None
    if dig(found, "subresources", "status") is None:
        return schema
    # The server discards the status that such an object is sent with.
    return schema | {"properties": mapping_at(schema, "properties") | {"status": {}}}


@cache
def _minor(version: str) -> int:
    return int(re.findall(r"\d+", version)[1])


@cache
def _kubernetes() -> tuple[dict[str, str], dict[str, str]]:
    """The type of each kind, and the lines of each type, which are parsed when it is first met."""
    kinds, types = {}, {}
    for block in re.split(r"\n(?=\S)", KUBERNETES.read_text(encoding="utf-8"))[1:]:
        head, _, lines = block.partition("\n")
        name, _, kind = head.partition(" ")
        kinds[kind], types[name] = name, lines
    return kinds, types


@cache
def _lines(file: Path) -> dict[str, str]:
    lines = (line.partition(" ") for line in file.read_text(encoding="utf-8").splitlines()[1:])
    return {name: text for name, _, text in lines}


@cache
def _shipped(file: Path, name: str) -> Body:
    """What several schemas have in common stands on a line of its own."""
    text = _EVENT_SOURCES.sub(r'"minLength":1', _lines(file)[name])
    return dict(
        json.loads(text, object_hook=lambda part: _shipped(file, part["$ref"]) if "$ref" in part else part)
    )
