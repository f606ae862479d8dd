"""Finds objects that change when the same chart is released again with the same values.

daytwo compares the first three releases (four, if the chart uses `lookup`), field by field and into
embedded YAML and JSON, and judges as the chart's `deployer` would:

| what changes | `helm`, `flux` | `operator` | `argocd` |
|---|---|---|---|
| a random value, such as `randAlphaNum`, `genCA` or `htpasswd` | warning; error in a Secret | error | error |
| the clock (`now`), or map order (unsorted `keys`, `values`) | warning | error | error |
| `.Release.Revision` | info; warning if pods restart | error | constant |
| a one-time flip, such as `.Release.IsUpgrade` | info; warning if pods restart | warning | constant |
| `lookup`, else a random value | stable | error | error |
| `lookup` does not give back what it stored | warning; error in a Secret | error | constant |
| an object grows | error | error | constant |
| only a comment, or the order of documents | harmless | error | harmless |

Hooks are exempt, except a Secret that each upgrade rewrites while the release's objects use it. That is a
warning, and an error if the upgrade corrupts or empties it. It is also a warning if an upgrade's hook has
another name in each release and lacks the policy `hook-succeeded`, since nothing deletes the earlier ones. A
Job that expires within an hour is exempt.

A finding always rests on a difference between renders. Each release is rendered under
[another seed](../simulation.md#random-values-and-the-clock), which gives it other random values, a later time
and the opposite map order. Only if two releases differ is one rendered again, to tell chance from the rest. A
`randInt` with at most 32 values is rendered until it has taken each.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from bot.checks import Change, Check
from bot.checks.converges import causes, effects, growth
from bot.checks.converges.causes import Cause, Evidence
from bot.checks.converges.leftovers import piling_up
from bot.checks.converges.messages import MESSAGES
from bot.checks.converges.variations import Variation, aligned, readable, variations
from bot.helm import hooks
from bot.kube import fields
from bot.kube.objects import Resource, is_secret
from bot.model import steps
from bot.model.deployer import Deployer
from bot.model.findings import Occurrence
from bot.model.policy import Policy
from bot.model.snapshot import Rehearsal, Snapshot
from bot.model.steps import Step
from bot.plumbing.cache import key

PARAMETERS = {
    "type": "object",
    "additionalProperties": False,
    "properties": {
        "dry_run": {
            "enum": ["client", "server"],
            "description": "For `deployer: operator`: its `dryRunOption`. With `server`, `lookup` works "
            "in the dry run. Default: `client`.",
        }
    },
}

_DRY_RUN = steps.blind("steady")
_MOST_OUTCOMES = 32
_MOST_FIELDS = 3  # a cause that affects more fields is reported as one finding


def check(change: Change, policy: Policy) -> Iterator[Occurrence]:
    rehearsal = change.head
    releases = {
        snapshot.step.name: snapshot for snapshot in rehearsal.at(set(policy.steps) & set(effects.STEPS))
    }
    second = releases.pop("reconcile", None)
    if not second:
        return
    yield from piling_up(second, rehearsal.names)
    deployer = second.root.deployer
    ours, theirs = _judged(second), {name: _judged(snapshot) for name, snapshot in releases.items()}

    def varying_with(further: Sequence[Step]) -> list[Variation]:
        made = rehearsal.further(*further)
        theirs.update({row.name: _judged(one) for row in further if (one := made.get(row.name))})
        drawn = [row.name for row in repeats]
        return list(variations(ours, theirs, rehearsal.names, deployer.compares == "dry run", drawn))

    outcomes = max((draw.outcomes for draw in second.draws if draw.outcomes <= _MOST_OUTCOMES), default=0)
    repeats = [steps.repeat("reconcile", sample) for sample in range(1, max(outcomes, 2)) if second.draws]
    is_blind = deployer.compares == "dry run" and policy.params.get("dry_run") != "server"
    varying = varying_with([_DRY_RUN] * is_blind + repeats * (outcomes > 2 or not releases))
    if varying:
        # What `lookup` feeds back may take three releases to settle.
        settles = second.lookups and any("steady" in variation.changes for variation in varying)
        varying = varying_with(repeats + [steps.FOURTH] * bool(settles))
    repeated, fourth = frozenset(row.name for row in repeats) & theirs.keys(), steps.FOURTH.name in theirs
    evidence = Evidence(
        repeats=repeated,
        draws=frozenset(draw.kind for draw in second.draws),
        fourth=fourth,
        dry_run=_DRY_RUN.name if _DRY_RUN.name in theirs else None,
        feedback=causes.feeds_back(varying, second.lookups, repeated, fourth),
        shuffled=any(change.reordered for variation in varying for change in variation.changes.values()),
    )
    grown = list(_grown(ours, theirs))
    yield from (effects.grows(*found) for found in grown)
    places = {(resource.ref, path) for resource, path, _ in grown}
    found = []
    for variation in varying:
        ref, path = variation.resource.ref, variation.path
        if not any((ref, path[:end]) in places for end in range(len(path) + 1)):
            cause = _refined(variation, causes.cause(variation, evidence), rehearsal, second)
            found.append(
                effects.varies(
                    variation,
                    cause,
                    _deployer(variation.resource, second),
                    evidence,
                    second.lookups,
                    rehearsal,
                )
            )
    yield from _grouped_by_cause(found)
    if deployer.compares == "dry run":
        yield from _shuffled_documents(ours, theirs)


def _judged(snapshot: Snapshot) -> list[Resource]:
    """What each deployer compares or applies at each release."""
    found = []
    for node in snapshot.releases:
        found += [one for one in node.manifest if not node.deployer.overlooks(node.spec, one)]
        lasting = [one for one in node.objects if _is_lasting_secret(one, node.deployer)]
        found += [hook for hook in lasting if any(hook.ref.name in one.text for one in node.manifest)]
    others = snapshot.children.values() if snapshot.root.deployer.compares == "nothing" else ()
    return found + [one for node in others if not node.release for one in node.objects]


def _deployer(resource: Resource, snapshot: Snapshot) -> Deployer:
    """The deployer of the object's Helm release, or the root's if the object is in no release."""
    node = snapshot.children.get(resource.applier) if resource.applier else None
    return node.deployer if node and node.release else snapshot.root.deployer


def _is_lasting_secret(resource: Resource, deployer: Deployer) -> bool:
    """A hook that every upgrade writes and leaves. Argo CD runs the install hooks at every sync."""
    if resource.role != "hook" or not is_secret(resource.ref) or deployer.compares == "dry run":
        return False
    synced = deployer.compares == "live objects" and not hooks.events(resource).isdisjoint(
        ("pre-install", "post-install")
    )
    return (synced or hooks.runs_on_upgrade(resource)) and not hooks.is_deleted(resource, "hook-succeeded")


def _refined(variation: Variation, cause: Cause, rehearsal: Rehearsal, second: Snapshot) -> Cause:
    ref, changes = variation.resource.ref, variation.changes
    if cause == "flip" and "install" in changes and effects.is_secret_data(variation):
        if causes.is_recoded(changes["install"]):
            return "lookup"
        if _loses_drawn_value(variation, rehearsal):
            return "lost"
        if _mangles_given_value(variation, second):
            return "lookup"
    if (
        cause == "flip"
        and changes.keys() == {"install"}
        and "steady" not in rehearsal.snapshots
        and causes.is_stamp(changes["install"])
    ):
        return "revision"
    if cause == "chance" and _deployer(variation.resource, second).compares == "live objects":
        return "blind" if any(causes.reads(lookup, ref) for lookup in second.lookups) else cause
    return cause


def _mangles_given_value(variation: Variation, second: Snapshot) -> bool:
    """A credential turns into another once `lookup` finds its Secret."""
    now, first, _ = variation.changes["install"]
    return (
        causes.is_credential(variation)
        and all(isinstance(value, str) for value in (now, first))
        and bool(first)
        and any(lookup.found and causes.reads(lookup, variation.resource.ref) for lookup in second.lookups)
    )


def _loses_drawn_value(variation: Variation, rehearsal: Rehearsal) -> bool:
    now, first, _ = variation.changes["install"]
    # The server moved a key of `stringData` into `data`, where leaving it out does not reach it.
    # A hook, though, is created anew.
    left_out = (
        variation.path[0] == "stringData" and len(variation.path) <= 2 and now in (None, fields.MISSING)
    )
    if first is fields.MISSING or (left_out and variation.resource.role != "hook"):
        return False
    install = rehearsal.get("install")
    again = install.again() if install and install.draws else None
    twins = [one for one in again.rendered if one.ref == variation.resource.ref] if again else []
    return any(fields.get(aligned(one, variation.resource), variation.path) != first for one in twins)


def _grown(
    second: Sequence[Resource], others: Mapping[str, Sequence[Resource]]
) -> Iterator[tuple[Resource, fields.FieldPath, list[int]]]:
    steps_in_order = [step for step in ("install", "steady", steps.FOURTH.name) if step in others]
    releases = [{one.ref: one for one in others[step]} for step in steps_in_order]
    if steps_in_order[:2] == ["install", "steady"]:
        for resource in second:
            if all(resource.ref in release for release in releases):
                first, *later = (aligned(release[resource.ref], resource) for release in releases)
                bodies = [first, readable(resource.body), *later]
                for path in growth.growing(bodies[0], bodies[1], bodies[2]):
                    sizes = [growth.size(fields.get(body, path)) for body in bodies]
                    if sizes[-1] > sizes[-2]:
                        yield resource, path, sizes[:3]


def _grouped_by_cause(occurrences: Sequence[Occurrence]) -> Iterator[Occurrence]:
    """One unstable value can affect hundreds of fields. Each key of a Secret stays a finding of its own."""
    places: dict[str, set[fields.FieldPath]] = defaultdict(set)
    for occurrence in occurrences:
        places[key(occurrence.code, occurrence.cause)].add(occurrence.field)
    for occurrence in occurrences:
        count = len(places[key(occurrence.code, occurrence.cause)])
        harms_secret = occurrence.severity == "error" and occurrence.code in ("corrupts", "regenerates")
        if count > _MOST_FIELDS and not harms_secret:
            yield replace(occurrence.with_evidence(fields=count), together=True)
        else:
            yield occurrence


def _shuffled_documents(
    second: Sequence[Resource], others: Mapping[str, Sequence[Resource]]
) -> Iterator[Occurrence]:
    shuffled: dict[str | None, None] = {}
    for resources in others.values():
        if sorted(one.ref for one in resources) == sorted(one.ref for one in second):
            pairs = zip(second, resources, strict=True)
            shuffled |= {ours.source: None for ours, theirs in pairs if ours.ref != theirs.ref}
    yield from map(effects.shuffles, shuffled)


CHECK = Check(
    "converges",
    __doc__,
    MESSAGES,
    steps=effects.STEPS,
    remedy="Make the template give the same text for the same values.",
    parameters=PARAMETERS,
    rank=2,
    check=check,
)
