"""The objects that a release deletes, and in which way."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from bot.flux.units import target_cluster
from bot.kube import edges, fields
from bot.kube.objects import Ref, Resource, dig, is_helm_release, is_secret, mapping_at
from bot.rehearsal import hooks, pruning
from bot.rehearsal.model import Rehearsal, Render
from bot.upgrade import releases
from bot.upgrade.refusals import refusals, surroundings
from bot.upgrade.updates import sync_options, updates

_KEEP = (
    "first release it with the annotation `helm.sh/resource-policy: keep`, and take it out in a later release"
)
_NO_PRUNE = (
    "first release it with the annotation `kustomize.toolkit.fluxcd.io/prune: disabled`, and then move on"
)


class Deletion(NamedTuple):
    ref: Ref
    way: str  # follows "is deleted:"
    remedy: str
    details: tuple[str, ...] = ()
    certain: bool = True
    returns: bool = False  # it is created again, empty


def deletions(rehearsal: Rehearsal, render: Render) -> Iterator[Deletion]:
    if not render.previous:
        return
    arrivals = defaultdict(list)
    for new in render.objects:
        if new.ref not in render.previous.by_ref:
            arrivals[new.ref[:2], new.ref.cluster].append(new)
    argocd = rehearsal.scenario.deployer == "argocd"
    left = pruning.by_helm(render)
    for ref in left:
        if not argocd or not (
            ref in render.by_ref or "Prune=false" in sync_options(render.before.objects[ref])
        ):
            yield _by_helm(ref, render, arrivals[ref[:2], ref.cluster])
    graph = edges.graph(render.objects if render.before.applied else ())
    for pruned in pruning.by_flux(render):
        if deletion := _by_flux(pruned, render, graph, arrivals[pruned.ref[:2], pruned.ref.cluster]):
            yield deletion
    yield from _recreated(rehearsal, render, set(left))


def _by_helm(ref: Ref, render: Render, arrivals: list[Resource]) -> Deletion:
    now = render.by_ref.get(ref)
    if now and now.origin == "hook":
        return Deletion(ref, "it became a hook, which takes it out of the release", _KEEP)
    if now and now.origin == "crds":
        return Deletion(ref, "it moved from templates/ to crds/, which takes it out of the release", _KEEP)
    if now:
        return Deletion(
            ref, "it moved from the release to a Flux unit", _KEEP, (f"now in {now.unit}",), returns=True
        )
    for lookup in render.lookups:
        if (
            lookup.found
            and (lookup.kind, lookup.name) == (ref.kind, ref.name)
            and not _successor(ref, render, arrivals)
        ):
            remedy = "render it whether or not it exists, or also when the one found belongs to this release"
            return Deletion(ref, "it is no longer rendered once `lookup` finds it", remedy)
    return _gone(ref, render, arrivals, "it is no longer rendered", _KEEP)


def _gone(ref: Ref, render: Render, arrivals: list[Resource], way: str, remedy: str) -> Deletion:
    successor = _successor(ref, render, arrivals)
    if not successor:
        return Deletion(ref, way, remedy)
    new = successor.ref
    if new.name == ref.name:
        way, detail = "it moved to another namespace", f"{ref.namespace} -> {new.namespace}"
    else:
        way, detail = "it was renamed", f"{ref.name} -> {new.name}"
    again = is_helm_release(ref) and releases.identity(new, successor.body) == releases.identity(
        ref, render.before.objects[ref]
    )
    return Deletion(
        ref, way, "keep its name and namespace: the new object starts empty", (detail,), returns=again
    )


def _successor(ref: Ref, render: Render, arrivals: list[Resource]) -> Resource | None:
    """The one new object of that kind with the same name, or else from the same file and unit."""
    old = render.previous.by_ref.get(ref) if render.previous else None
    namesakes = [new for new in arrivals if new.ref.name == ref.name]
    alike = namesakes or [new for new in arrivals if old and (new.source, new.unit) == (old.source, old.unit)]
    return alike[0] if len(alike) == 1 else None


def _by_flux(
    pruned: pruning.Pruned, render: Render, graph: edges.Graph, arrivals: list[Resource]
) -> Deletion | None:
    ref, unit, with_unit = pruned
    pruner = f"pruned by {unit}" + (", which is deleted itself" if with_unit else "")
    if now := render.by_ref.get(ref):
        # Flux spares what another unit has applied since, so the order of the two decides.
        if now.unit and not with_unit and now.unit in graph.reachable(unit):
            return None
        certain = not now.unit or (not with_unit and unit in graph.reachable(now.unit))
        way = "it moved, and its old unit prunes it" + ("" if certain else " unless the new one comes first")
        details = pruner, f"now in {now.unit or 'the release itself'}"
        return Deletion(ref, way, _NO_PRUNE, details, certain, returns=True)
    way = "its Flux unit is removed" if with_unit else "its Flux unit no longer applies it"
    deletion = _gone(ref, render, arrivals, way, _NO_PRUNE)
    heir = _unseen_heir(ref, render)
    doubt = (f"unless {heir}, which is new and was not seen into, applies it first",) if heir else ()
    return deletion._replace(details=(*deletion.details, pruner, *doubt), certain=not heir)


def _unseen_heir(ref: Ref, render: Render) -> Ref | None:
    known = {gap.unit for gap in render.previous.expansion.unseen} if render.previous else set()
    new = (render.by_ref[gap.unit] for gap in render.expansion.unseen if gap.unit not in known)
    return next((unit.ref for unit in new if target_cluster(unit) == ref.cluster), None)


def _recreated(rehearsal: Rehearsal, render: Render, left: set[Ref]) -> Iterator[Deletion]:
    """Hooks that run again, and what is replaced by force."""
    for hook in render.rendered:
        if hook.origin == "hook" and hook.ref in render.before.objects and hook.ref not in left:
            deleted = hooks.is_deleted(hook, "before-hook-creation") and hooks.runs_on_upgrade(hook)
            if deleted and _takes_data_along(hook.ref, render):
                way = "it is a hook, which Helm deletes before each upgrade creates it again"
                yield Deletion(
                    hook.ref, way, "make it a regular object, or a hook of the install alone", returns=True
                )
    forced = [
        update
        for update in updates(rehearsal, render)
        if update.forced and _takes_data_along(update.new.ref, render)
    ]
    around = surroundings(render) if forced else None
    for update in forced:
        for refusal in refusals(update, around) if around else ():
            if refusal.severity == "error":
                details = (f"{fields.spell(refusal.field)} {refusal.cause}",)
                way = "a change is refused, and force recreates it"
                yield Deletion(update.new.ref, way, "leave that field as it is", details, returns=True)


def _takes_data_along(ref: Ref, render: Render) -> bool:
    """Whether anything is lost even though the object is created again at once."""
    if ref[:2] == ("apps", "StatefulSet"):
        return deletes_claims(render.before.objects[ref])
    return (
        ref[:2] in (("", "PersistentVolumeClaim"), ("", "Namespace"))
        or ref.kind == "CustomResourceDefinition"
    )


def deletes_claims(stateful_set: dict[str, object]) -> bool:
    spec = mapping_at(stateful_set, "spec")
    return (
        "volumeClaimTemplates" in spec
        and dig(spec, "persistentVolumeClaimRetentionPolicy", "whenDeleted") == "Delete"
    )


def loses_generated_values(ref: Ref, render: Render) -> bool:
    """Whether the chart made up values of this Secret that no Secret holds afterwards."""
    first = render
    while first.previous:
        first = first.previous
    made = next((resource for resource in first.rendered if resource.ref == ref), None)
    again = first.again() if made else None
    remade = next((resource for resource in again.rendered if resource.ref == ref), None) if again else None
    if not made or not remade:
        return False
    differences = fields.differences(fields.readable(made.body), fields.readable(remade.body))
    generated = {repr(old) for path, old, _ in differences if path[0] in ("data", "stringData")}
    remaining = {
        repr(value)
        for new in render.rendered
        if is_secret(new.ref) and (new.ref != ref or "post-upgrade" in hooks.events(new))
        for _, value in fields.leaves(fields.readable(new.body))
    }
    return not generated <= remaining
