"""What an API server would refuse of an object. Pure: it needs the object, a version and the kind's CRD."""

from bot.kube.objects import Body
from bot.kube.validation import names, schemas
from bot.kube.validation.built_in import BuiltIn
from bot.kube.validation.custom import Custom
from bot.kube.validation.refusal import UNKNOWN, Refusal

__all__ = ["UNKNOWN", "Refusal", "refusals"]


def refusals(body: Body, kube: str, crd: Body | None = None) -> list[Refusal]:
    """At most one for each field. Only the metadata, if the kind has no schema or SOPS encrypted it."""
    api_version, kind = body.get("apiVersion"), body.get("kind")
    if not isinstance(api_version, str) or not isinstance(kind, str):
        return []
    walk = BuiltIn(kube)
    if isinstance(body.get("sops"), dict):
        walk.record(body.get("metadata") or {}, "meta.v1.ObjectMeta", ("metadata",))
    elif name := schemas.built_in(api_version, kind, kube):
        walk.record(body, name, ())
    elif schema := (
        schemas.of_crd(crd, api_version.rpartition("/")[2]) if crd else schemas.of_flux(api_version, kind)
    ):
        walk.record(body.get("metadata") or {}, "meta.v1.ObjectMeta", ("metadata",))
        custom = Custom(exact=bool(crd))
        custom.value(body, schema, ())
        walk.found += custom.found
    else:
        walk.record(body.get("metadata") or {}, "meta.v1.ObjectMeta", ("metadata",))
    gravest: dict[object, Refusal] = {}
    for refusal in (*walk.found, *names.refusals(body, kube)):
        if refusal.path not in gravest or (refusal.when == "always" != gravest[refusal.path].when):
            gravest[refusal.path] = refusal
    return list(gravest.values())
