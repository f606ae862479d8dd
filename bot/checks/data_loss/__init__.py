"""Finds upgrades that succeed, and delete something that holds data.

**It is an error** to delete or rename a PersistentVolumeClaim, a Namespace, a CRD, a StatefulSet, a Secret
whose values the chart generated and does not carry over, or a database of a well-known operator, such as
CloudNativePG's Cluster; `protect` adds other kinds. Other deletions are notes; objects whose names change
with every release are ignored. An object is deleted when:

- it is renamed, moves to another namespace or is no longer rendered;
- it becomes a hook, or is a CRD that moves from `templates/` to `crds/`;
- it is rendered only while `lookup` does not find it;
- it is a hook that every upgrade recreates, or `force` recreates it;
- a Flux Kustomization prunes it, because it left the build or the unit itself is removed;
- [Argo CD deletes it](../argocd.md#what-argo-cd-deletes).

`helm.sh/resource-policy: keep` protects an object only if the release before already set it. The same holds
for `kustomize.toolkit.fluxcd.io/prune: disabled`; `prune` and `deletionPolicy` count as they do for Flux.

**It is a warning** when such an object, or a HelmRelease, moves between units and nothing makes the new
unit apply it before the old one prunes it; and when a Secret stays but loses a generated value, as it does
when a key is renamed. So it is when a Kustomization changes its path or source, and the old one no longer
holds the object: Flux may build the old spec at the new commit first. And so it is when a database's storage
changes under `force`: if its operator refuses, Flux recreates it empty.

What a unit applies [out of sight](../flux.md#what-is-not-seen) is not judged.
"""

from collections.abc import Iterator

from bot import deployers
from bot.checks import Change, Check
from bot.checks.data_loss.deletions import CONTENTS, Deletion, contents, deletions
from bot.checks.data_loss.generated import Generated
from bot.checks.data_loss.messages import MESSAGES
from bot.kube.objects import Ref, dig, is_application, is_application_set, is_helm_release, is_secret
from bot.model.findings import Location, Occurrence, Pointer, absent
from bot.model.messages import variant
from bot.model.policy import Policy
from bot.model.snapshot import Snapshot

PARAMETERS = {
    "type": "object",
    "additionalProperties": False,
    "properties": {
        "protect": {
            "description": "Further objects whose deletion is an error: `Kind`, `Kind/name` or "
            "`Kind/namespace/name`, each part a glob.",
            "type": "array",
            "items": {"type": "string", "minLength": 1},
        }
    },
}


def check(change: Change, policy: Policy) -> Iterator[Occurrence]:
    rehearsal = change.head
    for snapshot in rehearsal.at(policy.steps):
        step, generated = snapshot.step.id, Generated(snapshot)
        is_upgrade = bool(snapshot.step.from_base or snapshot.step.from_ref)
        for deletion in deletions(rehearsal, snapshot):
            ref = deletion.ref
            short_lived = rehearsal.names.ref(ref) != ref
            if short_lived and ref[:2] not in CONTENTS:
                continue
            loss = _loss(deletion, snapshot, generated)
            if loss or any(map(ref.matches, policy.params.get("protect", ()))):
                yield Occurrence(
                    "deleted",
                    "error" if deletion.certain and not short_lived and loss != "unseen" else "warning",
                    step,
                    ref,
                    cause={"kind": ref.kind, "loss": variant(loss), "reason": variant(deletion.reason)},
                    evidence=deletion.evidence,
                    subject=absent(ref.kind, ref.namespace, ref.name),
                    pointer=Pointer(drawn_by=() if is_upgrade else ("condition",)),
                    location=_location(ref, snapshot),
                )
            elif is_upgrade and not deletion.returns:
                yield Occurrence("harmless", "info", step, ref)
        if is_upgrade:
            for ref, path in generated.replaced(rehearsal.get("reconcile")):
                yield Occurrence("value-lost", "warning", step, ref, path, location=_location(ref, snapshot))


def _loss(deletion: Deletion, snapshot: Snapshot, generated: Generated) -> str | None:
    ref = deletion.ref
    live = snapshot.before.objects[ref]
    if held := contents(ref, live):
        return held
    # Under the same name, a StatefulSet finds its claims again.
    if ref[:2] == ("apps", "StatefulSet") and not deletion.returns:
        return "claims-left" if dig(live, "spec", "volumeClaimTemplates") else "pods"
    if is_secret(ref) and generated.lost(ref):
        return "generated"
    is_release = is_helm_release(ref) or is_application(ref) or is_application_set(ref)
    if not is_release or not deployers.OF_KIND[ref.kind].cascades(live):
        return None
    if is_helm_release(ref) and (deletion.returns or deletion.reason in ("renamed", "other-namespace")):
        return "uninstalled"
    # Removing a release is no fault in itself. What goes with it is reported, if its chart was seen.
    return "unseen" if snapshot.previous and ref in snapshot.previous.unseen else None


def _location(ref: Ref, snapshot: Snapshot) -> Location | None:
    """Where the object is now, else where it was."""
    for release in (snapshot, snapshot.previous):
        if release and (resource := release.by_ref.get(ref)) and resource.source:
            return Location(resource.source)
    return None


CHECK = Check(
    "data-loss",
    __doc__,
    MESSAGES,
    steps=("upgrade", "reconcile", "next-version"),
    remedy="keep the object under its name, or waive this if it is meant to go",
    parameters=PARAMETERS,
    rank=-3,
    check=check,
)
