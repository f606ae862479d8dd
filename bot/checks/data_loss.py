"""Finds upgrades that succeed, and delete something that holds data.

**It is an error** to delete or rename a PersistentVolumeClaim, a Namespace, a CRD, a StatefulSet, or a Secret
whose values the chart generated and does not carry over. Other deletions are notes; objects whose names
change with every release come and go unremarked. An object is deleted when:

- it is renamed, moves to another namespace or is no longer rendered;
- it becomes a hook, or is a CRD that moves from `templates/` to `crds/`;
- it is rendered only while `lookup` does not find it;
- it is a hook that every upgrade recreates, or `force` recreates it;
- a Flux Kustomization prunes it, because it left the build or the unit itself is removed.

`helm.sh/resource-policy: keep` protects an object only if the release before already set it. The same holds
for `kustomize.toolkit.fluxcd.io/prune: disabled`; `prune` and `deletionPolicy` count as they do for Flux.

**It is a warning** when such an object, or a HelmRelease, moves between units and nothing makes the new
unit apply it before the old one prunes it. Nothing is concluded about a unit that was not seen into.
"""

from collections.abc import Iterator

from bot.findings import Location, Occurrence
from bot.kube.objects import Ref, is_helm_release, is_secret
from bot.policy.model import Policy
from bot.rehearsal.model import Rehearsal, Render
from bot.upgrade.deletions import Deletion, deletes_claims, deletions, loses_generated_values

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
STEPS = ("upgrade", "reconcile", "next-version")
REMEDY = "keep the object under its name, or waive this if it is meant to go"

_AT_STAKE = {
    ("", "PersistentVolumeClaim"): "with its data",
    ("", "Namespace"): "with everything in it",
    ("apiextensions.k8s.io", "CustomResourceDefinition"): "with every object of its kind",
}


def check(rehearsal: Rehearsal, policy: Policy) -> Iterator[Occurrence]:
    for render in rehearsal.at(policy.steps):
        for deletion in deletions(rehearsal, render):
            ref = deletion.ref
            short_lived = rehearsal.names.ref(ref) != ref
            if short_lived and ref[:2] not in _AT_STAKE:
                continue
            protected = any(map(ref.matches, policy.params.get("protect", ())))
            stake = _at_stake(deletion, render)
            if stake or protected:
                yield Occurrence(
                    "error" if deletion.certain and not short_lived else "warning",
                    f"a {ref.kind} is deleted{f' {stake}' if stake else ''}: {deletion.way}",
                    render.step.name,
                    ref,
                    details=deletion.details,
                    location=_location(ref, render),
                    remedy=deletion.remedy,
                )
            elif render.step.name.startswith("upgrade") and not deletion.returns:
                remedy = "nothing, if they are meant to go"
                yield Occurrence("info", "the upgrade deletes objects", render.step.name, ref, remedy=remedy)


def _at_stake(deletion: Deletion, render: Render) -> str | None:
    ref = deletion.ref
    live = render.before.objects[ref]
    if ref[:2] == ("apps", "StatefulSet"):
        if deletes_claims(live):
            return "with its claims"
        # Under the same name it finds its claims again.
        return None if deletion.returns else "and parted from what its pods stored"
    if is_secret(ref):
        return "with the values generated for it" if loses_generated_values(ref, render) else None
    if is_helm_release(ref) and deletion.returns:
        return "and its release uninstalled"
    return _AT_STAKE.get(ref[:2])


def _location(ref: Ref, render: Render) -> Location | None:
    """Where the object is now, else where it was."""
    for release in (render, render.previous):
        if release and (resource := release.by_ref.get(ref)) and resource.source:
            return Location(resource.source)
    return None
