"""Why the API server would refuse each object. The severity depends on how the object is applied."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from bot.analysis.definitions import KindInCluster, kind_of
from bot.analysis.updates import is_applied_server_side
from bot.checks import Change
from bot.deployers.argocd.rules import ARGOCD, is_skipped
from bot.deployers.flux.rules import KUSTOMIZE_CONTROLLER
from bot.kube import fields, kinds, validation
from bot.kube.fields import FieldPath
from bot.kube.objects import Body, Resource, dig, mappings_at
from bot.kube.validation import Refusal
from bot.kube.validation.walk import is_placeholder
from bot.model import unknown
from bot.model.findings import Occurrence, Severity
from bot.model.messages import variant
from bot.model.snapshot import Node, Snapshot
from bot.plumbing.cache import Memo
from bot.plumbing.errors import BadInput
from bot.plumbing.memoize import by_content

_MOST_OF_ONE_OBJECT = 50
_SENT_AS_WRITTEN = ("Role", "ClusterRole", "CustomResourceDefinition", "APIService")


@by_content
def _by_known_schema(body: Body, kube: str) -> list[Refusal]:
    refusals = validation.refusals(body, kube)
    refused = {one.path for one in refusals}
    return [*refusals, *(one for one in validation.warnings(body, kube) if one.path not in refused)]


class Refused:
    def __init__(self, change: Change) -> None:
        self._change, self._rehearsal = change, change.head
        self._base = change.base.get("install") if change.base else None
        install = change.head.get("install")
        self._installed = install.by_ref if install else {}
        self._memo = Memo()

    def at(self, snapshot: Snapshot) -> Iterator[tuple[Resource, Occurrence]]:
        crds = _crds(snapshot)
        for resource in snapshot.objects:
            if snapshot.node_of(resource).deployer is ARGOCD and is_skipped(resource.body):
                continue
            try:
                crd = crds.get(kind_of(resource)) or self._from_catalog(resource)
            except BadInput as error:
                crd = None
                yield (
                    resource,
                    Occurrence("no-catalog", "warning", cause={"why": str(error)}, key="catalog", gap=True),
                )
            refusals = self._refusals(resource.body, crd, snapshot.unknown)
            for refusal in sorted(refusals, key=lambda one: one.when != "always")[:_MOST_OF_ONE_OBJECT]:
                found = self._occurrence(snapshot, resource, refusal, crd)
                found = replace(found, key=refusal.cause) if refusal.is_rule else found
                if (
                    found.severity == "error"
                    and not found.doubts
                    and crd
                    and self._is_only_redefined(resource, crd)
                ):
                    found = replace(found, code="redefined", severity="warning")
                # Nothing is lost where a client-side apply drops a null.
                if found.code != "tolerated" or fields.get(resource.body, refusal.path) is not None:
                    yield resource, found
            if not crd and self._is_unjudged(resource):
                each = f"{resource.ref.kind} of {resource.api_version}"
                yield (
                    resource,
                    Occurrence(
                        "no-schema", "info", evidence={"each": each}, key="no schema", gap=True, together=True
                    ),
                )

    def _from_catalog(self, resource: Resource) -> Body | None:
        is_custom = self._rehearsal.scenario.schemas and not self._has_schema(resource)
        return self._change.definition(resource.api_version, resource.ref.kind) if is_custom else None

    def _has_schema(self, resource: Resource) -> bool:
        is_built_in = kinds.is_built_in(resource.ref.group)
        return is_built_in or validation.has_schema(
            resource.api_version, resource.ref.kind, self._rehearsal.kube
        )

    def _is_unchanged(self, resource: Resource) -> bool:
        old = self._base.by_ref.get(resource.ref) if self._base else None
        new = self._installed.get(resource.ref)
        return bool(old and new and fields.is_same(old.body, new.body))

    def _is_unjudged(self, resource: Resource) -> bool:
        """Whether the change edits an object of a kind that has no schema."""
        is_new = self._base and resource.ref in self._installed
        return bool(is_new and not self._has_schema(resource) and not self._is_unchanged(resource))

    def _is_only_redefined(self, resource: Resource, crd: Body) -> bool:
        """The change edits its CRD and not the object, which stays stored as it is."""
        if not self._base or not self._is_unchanged(resource):
            return False
        old = self._memo("base's CRDs", partial(_crds, self._base)).get(kind_of(resource))
        return bool(old and old.get("spec") != crd.get("spec"))

    def _refusals(self, body: Body, crd: Body | None, names: frozenset[str]) -> list[Refusal]:
        """A CRD is too large to be part of a key. The rehearsal keeps the bodies, and so their ids."""
        known, kube = unknown.marked(body, names), self._rehearsal.kube
        if not crd:
            return _by_known_schema(known, kube)
        return self._memo((id(body), id(crd), names), partial(validation.refusals, known, kube, crd))

    def _occurrence(
        self, snapshot: Snapshot, resource: Resource, refusal: Refusal, crd: Body | None
    ) -> Occurrence:
        ref, rehearsal = resource.ref, self._rehearsal
        is_unknown = refusal.cause.startswith(validation.UNKNOWN)
        doubt = _doubt(snapshot, resource, refusal, crd)
        cause = {"kind": ref.kind, "name": name_of(refusal.path), "cause": refusal.cause}
        if refusal.when == "warning":
            found = Occurrence("warned", "warning", field=refusal.path, cause=cause, key="warned")
            return found.with_evidence(value=self._shown(resource, refusal))
        if refusal.when == "unevaluated":
            found = Occurrence("doubted", "error", field=refusal.path, cause=cause)
            return found.doubted("not-evaluated", "that rule of its CRD")
        if is_unknown and _is_normalised(snapshot, resource):
            code = "dropped"
        elif doubt or refusal.when == "always":
            code = "doubted" if doubt else "refused"
        else:
            code = "refused-by-apply" if is_applied_server_side(snapshot, resource) else "tolerated"
        severity: Severity = "error" if code.startswith("refused") else "warning"
        return Occurrence(code, severity, field=refusal.path, cause=cause).with_evidence(
            value=None if is_unknown else self._shown(resource, refusal),
            doubt=variant(doubt),
            kube=rehearsal.kube,
            assumed=rehearsal.kube if is_unknown and not (rehearsal.scenario.kube or crd) else None,
        )

    def _shown(self, resource: Resource, refusal: Refusal) -> str | None:
        """The value to show. None for a Secret, where a mistake may put a password in any field."""
        value = fields.get(resource.body, refusal.path)
        is_plain = value is not fields.MISSING and value is not None and not isinstance(value, dict | list)
        if not is_plain or resource.ref.kind == "Secret":
            return None
        return self._rehearsal.redactor.field(resource.ref, [resource.body], refusal.path, value, width=80)


def name_of(path: FieldPath) -> str:
    """The last two keys, which say enough in a sentence; the finding has the whole path beside it."""
    keys = [index for index, part in enumerate(path) if isinstance(part, str)]
    return (
        fields.spell(tuple(part for part in path[keys[-2:][0] :] if isinstance(part, str))) if keys else "it"
    )


def _crds(snapshot: Snapshot) -> dict[KindInCluster, Body]:
    """Those of the cluster, unless this step brings its own."""
    present = (*snapshot.before.objects.items(), *((one.ref, one.body) for one in snapshot.objects))
    return {
        (ref.cluster, kind.group, kind.kind): body
        for ref, body in present
        if ref.kind == "CustomResourceDefinition" and (kind := kinds.of_crd(body))
    }


def _is_normalised(snapshot: Snapshot, resource: Resource) -> bool:
    """kustomize-controller passes these through their Go types first (fluxcd/pkg, ssa/normalize)."""
    is_typed = kinds.is_built_in(resource.ref.group) and resource.ref.kind not in _SENT_AS_WRITTEN
    return is_typed and snapshot.node_of(resource).deployer is KUSTOMIZE_CONTROLLER


def _doubt(snapshot: Snapshot, resource: Resource, refusal: Refusal, crd: Body | None) -> str | None:
    if refusal.when == "maybe":
        is_shipped = not crd and validation.shipped_schema(resource.api_version, resource.ref.kind)
        return "other-release" if is_shipped else "other-kubernetes"
    node, value = snapshot.node_of(resource), fields.get(resource.body, refusal.path)
    is_missing = value is None or value is fields.MISSING
    # A template turns a variable into 0 with `int`, and into nothing with a condition.
    if lacks_values(node) or (
        (is_missing or not value or isinstance(value, dict)) and _has_variables(node, snapshot)
    ):
        return "unread-values"
    may_be_filled = is_missing and refusal.when == "always" and refusal.path[0] != "metadata"
    return "webhook" if crd and may_be_filled and _may_be_mutated(snapshot, resource, crd) else None


def lacks_values(node: Node) -> bool:
    return bool(node.request and node.request.unknown)


def _has_variables(node: Node, snapshot: Snapshot) -> bool:
    given = repr((node.request.values, node.request.assignments)) if node.request else ""
    return snapshot.is_unknown(given) or is_placeholder(given)


def _may_be_mutated(snapshot: Snapshot, resource: Resource, crd: Body) -> bool:
    """By a webhook that is in sight, or by one that came with a CRD from elsewhere."""
    if all(one.body is not crd for one in snapshot.objects):
        return True
    groups = (
        dig(rule, "apiGroups")
        for one in snapshot.objects
        if one.ref.kind == "MutatingWebhookConfiguration"
        for webhook in mappings_at(one.body, "webhooks")
        for rule in mappings_at(webhook, "rules")
    )
    return any(
        isinstance(listed, list) and (resource.ref.group in listed or "*" in listed) for listed in groups
    )
