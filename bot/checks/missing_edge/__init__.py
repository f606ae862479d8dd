"""Finds a Flux unit that uses what another unit provides, and does not wait for that unit.

A unit uses the Namespaces and CRDs of its objects, and the Secrets, ConfigMaps, ServiceAccounts,
StorageClasses, issuers, secret stores and Flux sources that they name. It provides its objects and
what controllers make of them, such as the Secret of a Certificate or of an ExternalSecret. What Helm
renders, the `cluster` fixtures and what an earlier release left are there from the start. So is the CRD of
a kind that the base renders without providing it.

- **A missing edge** is a warning, since Flux retries. The finding names the edge to add.
- **A deadlock** is found when the provider itself waits for the unit, so that no edge can help. It is
  an error when the unit cannot do without the object and nothing unseen may provide it.
- **A Namespace that nothing provides** is a warning, unless a Kustomization that is not seen may hold it.

Under Argo CD, **an object that needs something of a later sync wave or hook phase** of its Application is an
error: its Namespace, its CRD, or what the pods of a workload mount and read. Its wave never gets healthy, so
the later one never starts. It is a warning if the base has made that object: only a new cluster is stuck.

For a cluster's folder, a fault that shows only on an empty cluster is a warning, one for each provider.

A HelmRelease whose chart is not rendered and is named like an API group (`cert-manager` for
`cert-manager.io`) or a StorageClass is guessed to provide it; list others under `provides`. What is
installed before Flux starts, as CRDs often are, has the provider `bootstrap`.

A scenario whose values force a flag such as `is_upgrade` does not stand for an empty cluster. Its install
is not judged; its upgrade is.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial

from bot.analysis.opaque import Opaque
from bot.analysis.units import Units, units_at
from bot.checks import Change, Check
from bot.checks.missing_edge import waves
from bot.checks.missing_edge.messages import MESSAGES
from bot.checks.missing_edge.needs import Need, Provider, Providers, needs
from bot.checks.missing_edge.order import Moment, Order
from bot.deployers.named import Name
from bot.kube import fields, flags
from bot.kube.kinds import CRD
from bot.kube.objects import Ref
from bot.model.findings import Occurrence
from bot.model.policy import Policy
from bot.model.snapshot import Rehearsal, Snapshot

PARAMETERS = {
    "type": "object",
    "properties": {
        "provides": {
            "description": "What units provide out of sight: from an API group, `Kind/name` or "
            "`Kind/namespace/name` to the name of a unit, or to `bootstrap`. All are globs.",
            "type": "object",
            "additionalProperties": {"type": "string", "minLength": 1},
            "examples": [{"monitoring.coreos.com": "monitoring-crds", "Namespace/fleet-*": "rancher"}],
        },
        "upgrade_flags": {
            "description": "Keys or environment variables that are true only in an upgrade. By default, "
            "`is_upgrade` and its usual spellings.",
            "type": "array",
            "items": {"type": "string", "minLength": 1},
            "examples": [["already_installed"]],
        },
    },
    "additionalProperties": False,
}


def check(change: Change, policy: Policy) -> Iterator[Occurrence]:
    rehearsal = change.head
    stable = rehearsal.names.stable
    from_elsewhere = cache(partial(_crds_from_elsewhere, rehearsal, policy))
    yield from waves.too_early(change, policy.steps)
    for snapshot in rehearsal.at(policy.steps):
        units = units_at(rehearsal, snapshot)
        unmet = list(_unmet(snapshot, units, policy)) if units.own else []
        unmet = [(need, found) for need, found in unmet if need.name not in from_elsewhere()]
        if unmet and _skips_a_release(snapshot, policy):
            continue
        for need, found in unmet:
            if rehearsal.scenario.root_manifests and not snapshot.previous:
                found = _of_empty_cluster(found)
            # All units that fail to wait for one provider are reported together.
            rule = f"{found.code} {found.cause.get('provider') or found.cause['needs']}"
            found = replace(found, rule=rule).with_evidence(group=_group(need))
            found = found.on(need.resource).with_evidence(
                user=str(need.resource.ref), at=fields.spell(need.path)
            )
            found = found.pointing(need.path, object=need.resource.ref)
            yield replace(
                found, step=snapshot.step.id, object=need.moment[1], key=stable("/".join(need.name))
            )


def _skips_a_release(snapshot: Snapshot, policy: Policy) -> bool:
    """Whether values meant for an upgrade meet an empty cluster, which only a rehearsal brings about."""
    names = policy.params.get("upgrade_flags")
    return not snapshot.previous and flags.claim_an_upgrade(snapshot.root.objects, names)


def _of_empty_cluster(found: Occurrence) -> Occurrence:
    """One warning for each provider, and no error: the real cluster did start, often by Flux's retries."""
    if found.code not in ("missing", "deadlock"):
        return found
    cause, evidence = {"provider": found.cause["provider"]}, {**found.evidence, **found.cause}
    return replace(found, code=f"{found.code}-at-start", severity="warning", cause=cause, evidence=evidence)


def _crds_from_elsewhere(rehearsal: Rehearsal, policy: Policy) -> set[Name]:
    """The CRDs that the base uses although none of its units provides them."""
    upgrade = rehearsal.get("upgrade")
    base = upgrade.previous if upgrade else None
    if not base or base is rehearsal.get("install"):
        return set()
    providers = Providers(base, units_at(rehearsal, base), policy.params.get("provides", {}))
    used = {need.name for resource in base.objects for need in needs(resource) if need.name.kind == CRD}
    return {name for name in used if not providers.of(name) and not providers.declared(name)}


def _unmet(snapshot: Snapshot, units: Units, policy: Policy) -> Iterator[tuple[Need, Occurrence]]:
    providers = Providers(snapshot, units, policy.params.get("provides", {}))
    wanted: dict[tuple[Moment, Name], Need] = {}
    for resource in snapshot.objects:
        for need in needs(resource):
            key = need.moment, need.name
            if (
                not providers.is_present(need.name)
                and not snapshot.is_unknown(need.name)
                and (need.stops or key not in wanted)
            ):
                wanted[key] = need
    if not wanted:
        return
    order, opaque = Order(units), Opaque(snapshot)
    for need in wanted.values():
        known = providers.of(need.name)
        if any(order.follows(need.moment, provider.moment) for provider in known):
            continue
        # A unit that starts only after this one cannot help it.
        unseen = [u for u in opaque.may_provide(need.name) if not order.follows(("starts", u), need.moment)]
        likely = opaque.seems_to_provide(need.name)
        doubt = next((u for u in unseen if u in likely or order.follows(need.moment, ("starts", u))), None)
        declared = providers.declared(need.name)
        if known:
            yield need, _unreached(need, known, units, order, doubt)
        elif declared and not providers.units_called(declared):
            cause = {"name": need.moment[1].name, "needs": _what(need), "provider": declared}
            yield need, Occurrence("provider-off", "warning", cause=cause)
        elif need.name.kind == "Namespace" and not unseen:
            cause = {"needs": _what(need), "cluster": need.name.cluster}
            yield need, Occurrence("no-namespace", "warning", cause=cause)


def _group(need: Need) -> str | None:
    return need.name.name.partition(".")[2] if need.name.kind == CRD else None


def _what(need: Need) -> str:
    return f"the CRDs of {group}" if (group := _group(need)) else str(need.name)


def _unreached(
    need: Need, known: list[Provider], units: Units, order: Order, doubt: Ref | None
) -> Occurrence:
    free = [p for p in known if not order.follows(p.moment, need.moment)]
    provider = (free or known)[0]
    unit, target = _edge(need.moment[1], provider.moment[1], units)
    cause = {"name": unit.name, "needs": _what(need), "provider": target.name, "guessed": provider.guessed}
    if free:
        kinds = {"kind": unit.kind, "other_kind": target.kind} if unit.kind != target.kind else {}
        return Occurrence("missing", "warning", cause=cause, evidence=kinds)
    certain = need.stops and not provider.guessed and not doubt
    evidence = {"cycle": " -> ".join([unit.name, *order.chain(provider.moment, need.moment)])}
    return Occurrence("deadlock", "error" if certain else "warning", cause=cause, evidence=evidence)


def _edge(user: Ref, provider: Ref, units: Units) -> tuple[Ref, Ref]:
    """The outermost units that differ and are of one kind: `dependsOn` does not cross kinds."""
    users, providers = ([unit, *units.appliers(unit)][::-1] for unit in (user, provider))
    pairs = (
        (one, other)
        for one in users
        for other in providers
        if one.kind == other.kind and one not in providers and other not in users
    )
    return next(pairs, (user, provider))


CHECK = Check(
    "missing-edge",
    __doc__,
    MESSAGES,
    steps=("install", "upgrade"),
    remedy="make the Kustomization or HelmRelease depend on the one that provides what it uses",
    parameters=PARAMETERS,
    check=check,
)
