"""Accounts for every changed file: it was read and checked, or it deploys nothing, or it is reported.

Each release, Kustomization, Application and generator knows its inputs, even if it could not be built: its
spec, its source's ref, and the files that its build would reach. A change to any of these touches it.

| what the change touches | severity |
|---|---|
| one that could not be rendered whole: its host is not allowed, or it needs a login or a plugin | error |
| a chart none of whose scenarios renders, with or without the change | error |
| templates whose `Chart.yaml` is gone or misspelt; a chart that is partly in a git submodule | error |
| encrypted values, or something that cannot be rendered without them | warning |
| a field of a release, Kustomization, source or Application that daytwo does not model | warning |
| a base or an `upgrade_from` ref that does not render, so that there is no upgrade to rehearse | warning |
| one scenario of several that never rendered, or a step after the install | warning |
| a chart's defaults, if they stop rendering while its environments or releases do | warning |
| a manifest, kustomization, helmfile or values file that nothing reads; a submodule that moved | warning |
| a chart or cluster that the config neither lists nor leaves out | warning |
| template lines that no scenario renders, or that require a value which only a derived one gives | note |

A gap that the change leaves alone counts as existing. With no base, each gap is a warning. A host that is
down is no gap: the run [gives no verdict](../dependencies.md#when-a-host-fails).

Code, prose and the settings of other tools deploy nothing. Neither does a file in a hidden folder, or in one
with a name such as `docs`, `examples`, `tests` or `vendor`, unless a node reads it.

Each side is rehearsed by its own `charts` and `clusters`, so a merge request could pass by loosening them:

| edit to `.daytwo.yaml` | severity |
|---|---|
| a chart, cluster, scenario, step or `cluster` fixture still exists, but is no longer listed | error |
| an `upgrade_from` ref is dropped | error; warning if another takes its place |
| a `deployer` other than `helm` is changed; `kube` is lowered or dropped | error |
| `sources` no longer names the source of a Kustomization that was built | error |
| other edits to how a changed chart is rehearsed, such as `kube`, `helm`, `apply` or `explore` | warning |

Policies that could not be loaded once merged are an error too, and a file in `.daytwo/policies/` that gives
no policy is a warning. Waive these findings like any other. A waiver of a gap is never reported as unused by
a change that leaves the gap alone.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from bot.checks import Change, Check, Overview
from bot.checks.coverage import files, nodes, roots, settings
from bot.checks.coverage.lines import Lines
from bot.checks.coverage.messages import MESSAGES
from bot.checks.coverage.roots import Found
from bot.model.findings import Coverage, Occurrence, Share
from bot.model.policy import Policy
from bot.model.scenario import Scenario
from bot.plumbing.globs import selects_scenario

PARAMETERS: dict[str, Any] = {
    "type": "object",
    "additionalProperties": False,
    "properties": {
        "unchecked": {
            "description": "With `warning`, no gap blocks; with `error`, each does. Default: see the table.",
            "enum": ["warning", "error"],
        }
    },
}


def check(change: Change, policy: Policy) -> Iterator[Occurrence]:
    scenario = change.head.scenario
    if not (scenario.origin or scenario.must_fail) and selects_scenario(scenario.name, policy.scenarios):
        yield from (_as_asked(found, policy) for found in nodes.gaps(change))


def across(overview: Overview, policy: Policy) -> Found:
    in_files, in_lines = _accounts(overview)
    found = [
        *roots.gaps(overview),
        *((_root(folder), gap) for folder, gap in (*in_files.gaps, *in_lines.gaps)),
    ]
    for scenario, gap in [
        *((at, _as_asked(gap, policy)) for at, gap in found),
        *_of_config(overview, policy),
    ]:
        if not (scenario and scenario.name) or selects_scenario(scenario.name, policy.scenarios):
            yield scenario, gap


def coverage(overview: Overview, policy: Policy) -> Coverage:
    in_files, in_lines = _accounts(overview)
    releases: dict[tuple[str, str], bool] = {}
    if overview.base:
        for pair in overview.pairs:
            if pair.head and (note := overview.head.notes.get(pair.head)):
                is_release = not (pair.head.root_manifests or pair.head.must_fail) and roots.is_touched(
                    overview, pair
                )
                for name, is_checked in [*note["releases"], *[("", "install" in note["steps"])] * is_release]:
                    releases[pair.head.chart, name] = is_checked and releases.get(
                        (pair.head.chart, name), True
                    )
    return Coverage(in_files.share(), Share(len(releases), sum(releases.values())), in_lines.share)


def _accounts(overview: Overview) -> tuple[files.Files, Lines]:
    name = "accounts", overview.head.tree, bool(overview.base)
    return overview.memo(name, lambda: (files.Files(overview), Lines(overview)))


def _root(folder: str | None) -> Scenario | None:
    return Scenario(folder, "", "") if folder else None


def _of_config(overview: Overview, policy: Policy) -> Found:
    """`unchecked: warning` accepts what daytwo cannot see, and not a change that turns checks off."""
    is_strict = policy.params.get("unchecked") == "error"
    for scenario, gap in (*settings.gaps(overview), *files.of_policies(overview.policy_files)):
        yield scenario, _as_asked(gap, policy) if is_strict and gap.unchecked else gap


def _as_asked(gap: Occurrence, policy: Policy) -> Occurrence:
    asked = policy.params.get("unchecked") if gap.severity != "info" and not gap.is_old else None
    return replace(gap, severity=asked or gap.severity).with_evidence(policy=policy.id)


CHECK = Check(
    "coverage",
    __doc__,
    MESSAGES,
    steps=(),
    remedy="Keep it in .daytwo.yaml, or have this waived if it really needs no checking.",
    parameters=PARAMETERS,
    reports="gaps",
    rank=4,
    check=check,
    note=lambda change, _: roots.note(change),
    across=across,
    coverage=coverage,
)
