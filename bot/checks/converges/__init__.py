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
warning, and an error if the upgrade corrupts or empties it.

A finding always rests on a difference between renders. The templates' text only decides which further
renders are made, on both the base and the head:

- A chart that calls `now` is rendered again a second later, in a time zone one day ahead. That does not
  change the month, the year or the date in UTC, so a field that holds today's date is reported as not
  checked.
- A chart with unsorted `keys` or `values` is rendered 32 more times. Two keys, the hardest case, are then
  missed in at most 1.2% of runs. A chart with over 250,000 characters of templates and defaults gets 3 such
  renders, as does a scenario that renders four releases or more below its root. Since they prove little,
  map order is at most a warning there.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from bot import deployers
from bot.checks import Change, Check
from bot.checks.converges import causes, effects, growth
from bot.checks.converges.causes import Cause, Evidence
from bot.checks.converges.messages import MESSAGES
from bot.checks.converges.probes import wanted
from bot.checks.converges.variations import Variation, aligned, readable, variations
from bot.helm import hooks
from bot.kube import fields
from bot.kube.objects import Resource, is_secret
from bot.model import steps
from bot.model.deployer import Deployer
from bot.model.findings import Occurrence
from bot.model.policy import Policy
from bot.model.scenario import Scenario
from bot.model.snapshot import Rehearsal, Snapshot
from bot.model.steps import RECONCILE, Step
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
_MOST_FIELDS = 3  # a cause that reaches more is told once


def probes(scenario: Scenario, policy: Policy, mentions: Callable[[str], bool]) -> Iterator[Step]:
    deployer = deployers.of_root(scenario)
    yield from wanted(deployer, mentions)
    if deployer.compares == "dry run" and policy.params.get("dry_run") != "server":
        yield _DRY_RUN


def check(change: Change, policy: Policy) -> Iterator[Occurrence]:
    rehearsal = change.head
    releases = {
        snapshot.step.name: snapshot for snapshot in rehearsal.at(set(policy.steps) & set(effects.STEPS))
    }
    second = releases.pop("reconcile", None)
    if not second:
        return
    deployer = second.root.deployer
    probed = {name: snapshot for name, snapshot in rehearsal.snapshots.items() if not snapshot.failure}
    repeats = {
        name: snapshot
        for name, snapshot in probed.items()
        if snapshot.step.probes == "reconcile" and snapshot.step.sample
    }
    others = releases | repeats
    if fourth := "steady" in releases and steps.FOURTH.name in probed:
        others[steps.FOURTH.name] = probed[steps.FOURTH.name]
    if (
        deployer.compares == "dry run"
        and policy.params.get("dry_run") != "server"
        and _DRY_RUN.name in probed
    ):
        others[_DRY_RUN.name] = probed[_DRY_RUN.name]

    ours = _judged(second)
    theirs = {name: _judged(snapshot) for name, snapshot in others.items()}
    varying = list(
        variations(ours, theirs, rehearsal.names, raw_text=deployer.compares == "dry run", repeats=repeats)
    )
    evidence = Evidence(
        repeats=frozenset(repeats),
        later=frozenset(name for name, snapshot in repeats.items() if snapshot.step.later),
        fourth=fourth,
        dry_run=_DRY_RUN.name if _DRY_RUN.name in others else None,
        feedback=causes.feeds_back(varying, second.lookups, frozenset(repeats), fourth),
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
    yield from _told_together(found)
    if deployer.compares == "dry run":
        yield from _shuffled_documents(ours, theirs)
    if evidence.later:
        yield from _dated(ours, second, varying, rehearsal.mentions)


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
    """The one that rendered the object, or the values that it was built with."""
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
    again = rehearsal.get(steps.repeat("install").name)
    twins = [one for one in again.rendered if one.ref == variation.resource.ref] if again else []
    return any(fields.get(aligned(one, variation.resource), variation.path) != first for one in twins)


def _grown(
    second: Sequence[Resource], others: Mapping[str, Sequence[Resource]]
) -> Iterator[tuple[Resource, fields.FieldPath, list[int]]]:
    steps_in_order = [step for step in ("install", "steady", steps.FOURTH.name) if step in others]
    releases = [{one.ref: one for one in others[step]} for step in steps_in_order]
    for resource in second if steps_in_order[:2] == ["install", "steady"] else ():
        if all(resource.ref in release for release in releases):
            first, *later = (aligned(release[resource.ref], resource) for release in releases)
            bodies = [first, readable(resource.body), *later]
            for path in growth.growing(bodies[0], bodies[1], bodies[2]):
                sizes = [growth.size(fields.get(body, path)) for body in bodies]
                if sizes[-1] > sizes[-2]:
                    yield resource, path, sizes[:3]


def _told_together(occurrences: Sequence[Occurrence]) -> Iterator[Occurrence]:
    """One stamp can reach hundreds of fields. Each Secret's key is a fault of its own, though."""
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


def _dated(
    second: Sequence[Resource],
    snapshot: Snapshot,
    varying: Sequence[Variation],
    mentions: Callable[[str], bool],
) -> Iterator[Occurrence]:
    """Fields that hold the day of the render and yet stood still, as `now` does in UTC."""
    day = datetime.fromtimestamp(snapshot.release.time, UTC)
    spellings = [day.strftime(layout) for layout in ("%Y-%m-%d", "%Y%m%d", "%Y/%m/%d", "%Y.%m.%d")]
    # A date that the source spells out would be noted on that one day, and called fixed on the next.
    spellings = [spelling for spelling in spellings if not mentions(re.escape(spelling))]

    def holds_day(value: object) -> bool:
        return any(spelling in str(value) for spelling in spellings)

    told = {(variation.resource.ref, variation.path) for variation in varying}
    for resource in second:
        if holds_day(resource.text):
            for path, value in fields.leaves(resource.body, enter=holds_day):
                if holds_day(value) and not any(
                    (resource.ref, path[:end]) in told for end in range(len(path) + 1)
                ):
                    yield Occurrence("today", "info", RECONCILE, field=path, gap=True).on(resource)


CHECK = Check(
    "converges",
    __doc__,
    MESSAGES,
    steps=effects.STEPS,
    remedy="Make the template give the same text for the same values.",
    parameters=PARAMETERS,
    probes=probes,
    check=check,
)
