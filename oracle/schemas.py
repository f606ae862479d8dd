"""Rewrites the schemas in bot/kube/validation/.

python -m oracle.schemas kubernetes      from real API servers, which it starts one after another
python -m oracle.schemas flux FILE...    from the CRDs that Flux's controllers publish
python -m oracle.schemas argocd FILE...  from the CRDs that Argo CD publishes
"""

import json
import sys
import tempfile
from collections import Counter, defaultdict
from itertools import groupby
from pathlib import Path

from bot.kube import documents
from bot.kube.validation import schemas
from oracle.server import running

_SCALARS = {
    "resource.Quantity": {"format": "quantity"},
    "intstr.IntOrString": {"x-kubernetes-int-or-string": True},
    "v1.Time": {"type": "string"},
    "v1.MicroTime": {"type": "string"},
}
_KEYWORDS = (
    "type",
    "required",
    "enum",
    "pattern",
    "default",
    "nullable",
    "x-kubernetes-preserve-unknown-fields",
    "x-kubernetes-int-or-string",
)
_ORIGINS = {
    "flux": (schemas.FLUX, "Flux publishes in config/crd/bases/ of its controllers"),
    "argocd": (schemas.ARGOCD, "Argo CD publishes in manifests/crds/ of argoproj/argo-cd"),
}
_LEAST_SHARED = 150  # characters


def published(server):
    """The OpenAPI types of the built-in groups, by name."""
    types = {}
    for path in server.get("/openapi/v3")["paths"]:
        if path == "api/v1" or (path.startswith("apis/") and path.count("/") == 2):
            types |= server.get(f"/openapi/v3/{path}").get("components", {}).get("schemas", {})
    return {name: schema for name, schema in types.items() if name.startswith("io.k8s.")}


def trimmed(types):
    """The kinds, and the fields of each type that a kind leads to. A `status` may hold anything."""
    kinds, fields = {}, {}

    def reference(name):
        if scalar := _SCALARS.get(".".join(name.split(".")[-2:])):
            return scalar
        # A CRD's own schema can be megabytes, and is seldom templated.
        if "properties" not in types[name] or name.endswith(".JSONSchemaProps"):
            return {}
        short = ".".join(name.split(".")[-3:])
        if short not in fields:
            fields[short] = {}
            for key, schema in types[name]["properties"].items():
                fields[short][key] = (
                    {"type": "object"} if key == "status" and "$ref" in str(schema) else field(schema)
                )
        return {"$ref": short}

    def field(schema):
        if target := schema.get("allOf", [schema])[0].get("$ref"):
            return reference(target.rpartition("/")[2])
        kept = {key: schema[key] for key in ("type", "enum") if key in schema}
        kept |= {"format": "byte"} if schema.get("format") == "byte" else {}
        kept |= {"default": schema["default"]} if schema.get("default") else {}
        kept |= {key: field(schema[key]) for key in ("items", "additionalProperties") if key in schema}
        return kept | _list_keys(schema)

    for name, schema in types.items():
        served = schema.get("x-kubernetes-group-version-kind", ())
        if len(served) == 1 and "ObjectMeta" in str(schema.get("properties", {}).get("metadata")):
            api_version = "/".join(filter(None, (served[0]["group"], served[0]["version"])))
            kinds[reference(name)["$ref"]] = f"{api_version}/{served[0]['kind']}"
    return kinds, fields


def _list_keys(schema):
    """Where a list has no type of its own, server-side apply goes by its patch strategy."""
    merged = "merge" in schema.get("x-kubernetes-patch-strategy", "")
    key = schema.get("x-kubernetes-patch-merge-key")
    kind = schema.get("x-kubernetes-list-type", ("map" if key else "set") if merged else "atomic")
    if kind == "map":
        return {"x-kubernetes-list-map-keys": schema.get("x-kubernetes-list-map-keys", [key])}
    return {"x-kubernetes-list-type": "set"} if kind == "set" else {}


def write_kubernetes():
    kinds, history = {}, defaultdict(lambda: defaultdict(dict))
    for version in schemas.VERSIONS:
        with tempfile.TemporaryDirectory() as folder, running(Path(folder), version) as server:
            served, types = trimmed(published(server))
        kinds |= served
        for name, fields in types.items():
            for key, schema in fields.items():
                history[name][key][version] = _compact(schema)
    lines = [
        "# From the OpenAPI of real servers, by `python -m oracle.schemas kubernetes`. Under each type,"
        " a line is: a field, the first and the last version that has it so, and its schema."
    ]
    for name in sorted(history):
        lines.append(f"{name} {kinds.get(name, '')}".strip())
        for key, by_version in sorted(history[name].items()):
            for schema, run in groupby(schemas.VERSIONS, by_version.get):
                versions = list(run)
                lines += [f" {key} {versions[0]} {versions[-1]} {schema}"] if schema else []
    schemas.KUBERNETES.write_text("\n".join(lines) + "\n")


def structure(schema):
    kept = {key: schema[key] for key in _KEYWORDS if key in schema}
    kept |= {key: structure(schema[key]) for key in ("items", "additionalProperties") if key in schema}
    if "properties" in schema:
        kept["properties"] = {key: structure(inner) for key, inner in schema["properties"].items()}
    if rules := schema.get("x-kubernetes-validations"):
        kept["x-kubernetes-validations"] = [
            {key: rule[key] for key in ("rule", "message", "fieldPath", "optionalOldSelf") if key in rule}
            for rule in rules
        ]
    return kept


def write_shipped(project, files):
    kinds = {}
    for crd in (crd for file in files for crd in documents.load_all(Path(file).read_bytes())):
        for version in crd["spec"]["versions"] if crd["kind"] == "CustomResourceDefinition" else ():
            schema = structure(version["schema"]["openAPIV3Schema"])
            schema["properties"]["status"] = {}
            kinds[f"{crd['spec']['group']}/{version['name']}/{crd['spec']['names']['kind']}"] = schema
    file, origin = _ORIGINS[project]
    head = (
        f"# The structure and rules of the CRDs that {origin} (Apache-2.0), by `python -m oracle.schemas"
        f" {project} FILE...`. A `$ref` names a line that several schemas share."
    )
    file.write_text("\n".join([head, *_shared(dict(sorted(kinds.items())))]) + "\n")


def _shared(kinds):
    """The lines of the kinds, and of each large part used twice, such as an ApplicationSet's template."""
    uses, names, lines = Counter(), {}, []

    def mapped(schema, change):
        inner = {key: change(schema[key]) for key in ("items", "additionalProperties") if key in schema}
        if "properties" in schema:
            inner["properties"] = {key: change(field) for key, field in schema["properties"].items()}
        return schema | inner

    def count(schema):
        uses[text := _compact(schema)] += 1
        if uses[text] == 1:
            mapped(schema, count)

    def written(schema):
        text = _compact(schema)
        if uses[text] < 2 or len(text) < _LEAST_SHARED:
            return mapped(schema, written)
        if text not in names:
            names[text] = f"part{len(names) + 1}"
            lines.append(f"{names[text]} {_compact(mapped(schema, written))}")
        return {"$ref": names[text]}

    for schema in kinds.values():
        count(schema)
    return [f"{name} {_compact(mapped(schema, written))}" for name, schema in kinds.items()] + lines


def _compact(schema):
    return json.dumps(schema, sort_keys=True, separators=(",", ":"))


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["kubernetes"]:
            write_kubernetes()
        case ["flux" | "argocd" as project, *files] if files:
            write_shipped(project, files)
        case _:
            sys.exit(__doc__)
