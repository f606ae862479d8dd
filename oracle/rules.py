"""A CRD of one schema, and the rules of true_rules.txt with the value that they read."""

from pathlib import Path

TRUE_RULES = [
    line
    for line in Path(__file__).with_name("true_rules.txt").read_text(encoding="utf-8").splitlines()
    if line and not line.startswith("#")
]
_TEXT, _NUMBER = {"type": "string", "maxLength": 30}, {"type": "integer"}
_LIST = {"type": "array", "maxItems": 4}
_KEYED = {"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"]}
# Each field's schema, and its value unless it is absent.
_FIELDS = {
    "zero": (_NUMBER, 0),
    "absent": (_TEXT,),
    "nothing": (_TEXT | {"nullable": True}, None),
    "defaulted": (_TEXT | {"default": "default"},),
    "ratio": ({"type": "number"}, 2),
    "either": ({"x-kubernetes-int-or-string": True}, "1"),
    "a-b.c/d__e": (_NUMBER, 1),
    "if": (_NUMBER, 2),
    "set": (_LIST | {"items": _TEXT, "x-kubernetes-list-type": "set"}, ["a", "b"]),
    "keyed": (
        _LIST | _KEYED | {"items": {"type": "object", "required": ["name"], "properties": {"name": _TEXT}}},
        [{"name": "a"}, {"name": "b"}],
    ),
    "wait": (_TEXT | {"format": "duration"}, "2 days 1h"),
    "day": (_TEXT | {"format": "date"}, "2026-03-01"),
    "time": (_TEXT | {"format": "date-time"}, "2026-03-01T08:30:15Z"),
    "data": (_TEXT | {"format": "byte"}, "aGk="),
}
SELF = {name: field[1] for name, field in _FIELDS.items() if field[1:]}


def ruled(*rules):
    """The schema of SELF."""
    properties = {name: field[0] for name, field in _FIELDS.items()}
    return {"type": "object", "properties": properties, "x-kubernetes-validations": list(rules)}


def crd_of(spec, kind="Sample"):
    schema = {"type": "object", "properties": {"spec": spec}}
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}
    names = {"kind": kind, "plural": f"{kind.lower()}s"}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{names['plural']}.rules.example.com"},
        "spec": {"group": "rules.example.com", "scope": "Namespaced", "names": names, "versions": [version]},
    }


def sample(spec, kind="Sample"):
    return {"apiVersion": "rules.example.com/v1", "kind": kind, "metadata": {"name": "a"}, "spec": spec}
