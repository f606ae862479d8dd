"""Finds scripts that read whichever API version the server prefers.

`kubectl wait machinedeployment` gets the server's preferred version. After a cluster upgrade that may be a
version whose status has other fields, and the script then waits for ever.
`machinedeployment.v1beta1.cluster.x-k8s.io` always gets the same version.

daytwo parses the kubectl calls in shell files, in scripts within YAML values and patches, in container
commands and in ConfigMaps. It follows variables, loops, wrapper functions, `xargs` and the environment
that a container is rendered with. It knows the kinds of Kubernetes, Cluster API and its common providers,
Flux and cert-manager, and the CRDs in the repository.

| policy | finding |
|---|---|
| no `pins` | warning: a custom resource's status is read with no version |
| `pins` | error: a call for a pinned group has no version, or another version |
| `pins` | error: a manifest, an object reference or a `lookup` uses another version of that group |
| `missing_fields` | error: a call reads a field that is listed as missing from its version |
| any | a call reads a field that its version's CRD lacks: an error if the group is pinned, else a warning |
| any | info: the resource cannot be resolved, where that could hide one of the above |

A policy without `pins` leaves alone the groups and kinds that any policy names, and a script that is
ready for either version: one that reads `apiVersion`, or both names of a field that Cluster API renamed.
It also skips hidden files and the folders `ci`, `e2e`, `hack`, `test`, `tests`, `testdata`, `test-values`
and `tools`. No policy reads `docs`, `examples`, `samples`, `vendor`, `third_party` or `node_modules`.

A comment waives the next call, or the one on its own line. It needs a reason and may expire. One that
waives nothing is a warning.

    # daytwo: allow cluster-api-is-pinned probes the fields of both versions, expires: 2027-03-01
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from bot.checks import Change, Check, Overview
from bot.checks.api_pinning import files, occurrences, rendered
from bot.checks.api_pinning.catalog import VERSION, Catalog
from bot.checks.api_pinning.join import Joined, join
from bot.checks.api_pinning.messages import MESSAGES
from bot.checks.api_pinning.rules import PinRules
from bot.checks.api_pinning.scan import Scan
from bot.git.tree import Tree
from bot.kube import fields, kinds
from bot.kube.kinds import CRD
from bot.model.findings import Location, Occurrence, in_file
from bot.model.messages import MATCHES_NOTHING
from bot.model.policy import Policy
from bot.model.scenario import Scenario
from bot.plumbing import globs

PARAMETERS = {
    "type": "object",
    "additionalProperties": False,
    "properties": {
        "pins": {
            "description": "The version to use for each API group: that exact group, not those below it.",
            "type": "object",
            "additionalProperties": {"type": "string"},
        },
        "missing_fields": {
            "description": "For a `resource.version.group`, the fields that this version does not serve.",
            "type": "object",
            "additionalProperties": {"type": "array", "items": {"type": "string"}},
        },
        "paths": {
            "description": "Globs of the files to check, from the repository's root; `!` excludes.",
            "type": "array",
            "items": {"type": "string"},
        },
    },
}

_Words = Mapping[str, list[str]]  # for each file, which of the words that were sought it holds
_Rendered = Mapping[Scenario, rendered.RenderedCalls]


def validate(params: Mapping[str, Any]) -> Iterator[tuple[fields.FieldPath, str]]:
    for group, version in params.get("pins", {}).items():
        if not re.fullmatch(r"[a-z0-9.-]+", group):
            yield ("pins", group), f"{group} is not an API group; write it like cluster.x-k8s.io"
        if not re.fullmatch(VERSION, version):
            yield ("pins", group), f"{version} is not an API version; write it like v1beta1"
    for name, paths in params.get("missing_fields", {}).items():
        if not re.fullmatch(rf"[A-Za-z0-9-]+\.{VERSION}\.[a-z0-9.-]+", name):
            yield ("missing_fields", name), f"write {name} as resource.version.group"
        for index, path in enumerate(paths):
            try:
                fields.parse(path)
            except ValueError as error:
                yield ("missing_fields", name, index), str(error)


def note(change: Change, policy: Policy) -> rendered.RenderedCalls:
    return rendered.seen_in(change.head.at(policy.steps), policy.params.get("pins", {}))


def across(overview: Overview, policy: Policy) -> Iterator[tuple[Scenario | None, Occurrence]]:
    tree, cache, notes, peers = overview.head.tree, overview.cache, overview.head.notes, overview.peers
    groups = {group for peer in peers for group in peer.params.get("pins", {})}
    held = files.mentioning(tree, {"kubectl", "KUBECTL", "daytwo:", CRD} | groups, cache)
    seen = {scenario: rendered.RenderedCalls.load(stored) for scenario, stored in notes.items()}
    # Files that `paths` leaves out are read all the same, or their calls would come back as rendered.
    scans = {
        path: files.scanned(tree, path, cache)
        for path, words in held.items()
        if words not in ([CRD], [files.UNREADABLE]) and _is_read(tree, policy, path)
    }
    yield from ((None, gap) for gap in _gaps(tree, policy, held, seen))
    if not any(any(each) for each in (*scans.values(), *seen.values())):
        return
    rules = PinRules.of(policy, peers, _catalog(overview, policy, held, scans, seen))
    joined = join(((path, placed) for path, scan in scans.items() for placed in scan.calls), seen)
    for path in (path for path in scans if _is_reported(tree, policy, path)):
        read = partial(files.text_of, tree, path)
        found = [*occurrences.in_file(path, scans[path], joined.targets, rules, policy.id, read)]
        found += occurrences.for_no_policy(path, scans[path], peers) if policy.id == peers[0].id else ()
        yield from ((None, occurrence) for occurrence in found)
    for scenario, where, occurrence in _only_rendered(scans, seen, joined, rules):
        if not where.source or _is_reported(tree, policy, where.source):
            location = in_file(where.source)
            yield scenario, replace(occurrence, step=where.step, object=where.object, location=location)


def _is_read(tree: Tree, policy: Policy, path: str) -> bool:
    return files.is_checked(tree, path, tooling=bool(policy.params.keys() - {"paths"}))


def _is_reported(tree: Tree, policy: Policy, path: str) -> bool:
    return _is_read(tree, policy, path) and globs.selected(path, policy.params.get("paths", ()))


def _gaps(tree: Tree, policy: Policy, held: _Words, seen: _Rendered) -> Iterator[Occurrence]:
    for path, words in held.items():
        if words == [files.UNREADABLE] and _is_reported(tree, policy, path):
            yield Occurrence(
                "unread", "info", cause={"path": path}, key=path, location=Location(path), gap=True
            )
    if why := _misses(policy, tree, held, seen):
        yield Occurrence(MATCHES_NOTHING, "warning", evidence=why, location=policy.location, gap=True)


def _catalog(
    overview: Overview, policy: Policy, held: _Words, scans: Mapping[str, Scan], seen: _Rendered
) -> Catalog:
    calls = [placed.call for scan in scans.values() for placed in scan.calls]
    calls += [call for each in seen.values() for _, call in each.calls]
    definitions = [definition for each in seen.values() for definition in each.definitions]
    # CRDs are slow to parse, and most calls name built-in kinds or read nothing.
    if Catalog(()).wants_crds({t.name for call in calls for t in call.targets if t.reads or policy.params}):
        for path, words in held.items():
            if CRD in words and not path.startswith(".daytwo"):
                definitions += files.defined(overview.head.tree, path, overview.cache)
    return Catalog(definitions)


def _misses(policy: Policy, tree: Tree, held: _Words, notes: _Rendered) -> dict[str, Any] | None:
    """Why the policy can find nothing. A known group that no script uses yet is a guard, not a mistake."""
    paths, pins = policy.params.get("paths"), policy.params.get("pins")
    if paths and not any(globs.selected(path, paths) for path in tree.paths()):
        return {"paths": paths}
    if not pins or any(seen.references for seen in notes.values()):
        return None
    groups = {kind.group for kind in kinds.known()}
    groups |= {word for path, words in held.items() if not path.startswith(".daytwo") for word in words}
    groups |= {definition.group for seen in notes.values() for definition in seen.definitions}
    return None if groups & pins.keys() else {"groups": list(pins)}


def _only_rendered(
    scans: Mapping[str, Scan], notes: _Rendered, joined: Joined, rules: PinRules
) -> Iterator[tuple[Scenario, rendered.Where, Occurrence]]:
    """What no line of the repository spells out: a dependency's scripts, or a computed API version."""
    probed = rules.probed(target for _, _, call in joined.strays for target in call.targets)
    for scenario, where, call in joined.strays:
        for _, (occurrence, _) in rules.of_call(call.verb, call.targets, probed):
            yield scenario, where, replace(occurrence, key=f"{call.verb} {occurrence.key}")
    written = {reference[:2] for scan in scans.values() for reference in scan.references}
    for scenario, seen in notes.items():
        for where, api_version, kind in seen.references:
            if not written & {(api_version, kind), (api_version, "")}:
                for occurrence, _ in rules.of_reference(api_version, kind, lookup=not where.object):
                    yield scenario, where, occurrence.pointing(_own_version(where, kind))


def _own_version(where: rendered.Where, kind: str) -> tuple[str, ...]:
    return ("apiVersion",) if where.object and where.object.kind == kind else ()


CHECK = Check(
    "api-pinning",
    __doc__,
    MESSAGES,
    steps=("install", "upgrade"),
    remedy="Name the version in the call: `resource.version.group`.",
    parameters=PARAMETERS,
    validate=validate,
    note=note,
    across=across,
    quotes_source=True,
)
