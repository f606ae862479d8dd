"""What an API server would refuse of an object. Pure: it needs the object, a version and the kind's CRD."""

from bot.kube import fields
from bot.kube.objects import Body
from bot.kube.validation import custom, mistakes, names, schemas
from bot.kube.validation.built_in import BuiltIn
from bot.kube.validation.refusal import UNKNOWN, Refusal, most_severe
from bot.kube.validation.schemas import as_crd, has_schema, schema_at, spec_fields
from bot.kube.validation.schemas import shipped as shipped_schema
from bot.kube.validation.walk import is_placeholder

__all__ = [
    "UNKNOWN",
    "Refusal",
    "as_crd",
    "has_schema",
    "refusals",
    "schema_at",
    "shipped_schema",
    "spec_fields",
    "warnings",
]


def refusals(body: Body, kube: str, crd: Body | None = None, old: Body | None = None) -> list[Refusal]:
    """At most one for each field, and one for each rule of a CRD. `old` is the live object, on an update.

    Only the metadata is judged if the kind has no schema, or if SOPS encrypted the object.
    """
    api_version, kind = body.get("apiVersion"), body.get("kind")
    if not isinstance(api_version, str) or not isinstance(kind, str):
        return []
    walk, of_schema = BuiltIn(kube), list[Refusal]()
    is_encrypted = isinstance(body.get("sops"), dict)
    if not is_encrypted and (name := schemas.built_in(api_version, kind, kube)):
        walk.record(body, name, ())
    else:
        walk.record(body.get("metadata") or {}, "meta.v1.ObjectMeta", ("metadata",))
        schema = (
            schemas.of_crd(crd, api_version.rpartition("/")[2]) if crd else shipped_schema(api_version, kind)
        )
        if schema and not is_encrypted:
            of_schema = custom.refusals(body, old, schema, crd, kube)
    return list(dict.fromkeys((*most_severe((*walk.found, *names.refusals(body, kube))), *of_schema)))


def warnings(body: Body, kube: str) -> list[Refusal]:
    """The likely mistakes in pods, claims and Services that the server warns of."""
    name = schemas.built_in(str(body.get("apiVersion")), str(body.get("kind")), kube)
    if not name or "sops" in body:
        return []
    walk = BuiltIn(kube, mistakes.RULES)
    walk.record(body, name, ())
    return [
        one for one in walk.found if one.when == "warning" and not is_placeholder(fields.get(body, one.path))
    ]
