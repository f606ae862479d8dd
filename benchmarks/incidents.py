"""Replay real bugs from their repositories' history, and say which ones daytwo catches.

    python -m benchmarks.incidents CASES.json CLONES [GLOB ...]

CASES.json is a list of cases. Each names a `repo` (`owner/name`), a `chart`, the commit `bad`, and
either `base` (the finding must be new from `base` to `bad`) or `good` (it must be there at `bad` and
gone at `good`, in the scenarios that showed it).
The finding contains every word of `mentions`. It comes from one of `checks`;
with no `checks`, it is an error or a warning of any default policy.
`release`, `namespace`, `helm`, `kube`, `deployer`, `values` and `set` are as in .daytwo.yaml.
`values_inline` is the content of one more values file. `set_base` and `set_bad` replace `set` at that commit.
CLONES holds each repository, bare or not, as `owner/name`, `owner+name` or `owner+name/repo`.
"""

import argparse
import json
import posixpath
import sys
import textwrap
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.clones import review_chart, review_with_files
from bot.model.findings import Finding, Report
from bot.plumbing import globs
from bot.report import text

Case = dict[str, Any]

INLINE = "daytwo-values.yaml"


class Outcome(NamedTuple):
    verdict: str
    findings: tuple[Finding, ...] = ()  # those to read, to see that the verdict is right
    detail: str = ""


def review_case(case: Case, clones: Path, side: str, whole_pack: bool) -> Report:
    """The commit `bad` or `good`, against `base` if there is one."""
    only = () if whole_pack else tuple(f"{check}*" for check in case.get("checks", ()))
    if case.keys().isdisjoint(("values_inline", "set_base", "set_bad")):
        chart = chart_entry(case, side)
        return review_chart(clones, case["repo"], chart, head=case[side], base=case.get("base"), only=only)
    inline = {INLINE: case["values_inline"]} if "values_inline" in case else {}
    sides = [
        (case[name], {".daytwo.yaml": {"version": 1, "charts": [chart_entry(case, name)]}} | inline)
        for name in ("base", side)
        if name in case
    ]
    return review_with_files(clones, case["repo"], sides, only=only)


def chart_entry(case: Case, side: str) -> dict[str, Any]:
    chart = {key: case[key] for key in ("release", "namespace", "helm", "kube", "deployer") if key in case}
    inline = [posixpath.relpath(INLINE, case["chart"])] if "values_inline" in case else []
    given = {"values": [*case.get("values", ()), *inline], "set": case.get(f"set_{side}", case.get("set"))}
    scenario = {"name": "case"} | {key: value for key, value in given.items() if value}
    return chart | {"path": case["chart"], "scenarios": [scenario]}


def counts(case: Case, finding: Finding) -> bool:
    return finding.check in case["checks"] if "checks" in case else finding.severity != "info"


def matching(case: Case, report: Report) -> tuple[Finding, ...]:
    """A remedy is general advice, so a word in it does not count."""
    return tuple(
        finding
        for finding in report.findings
        if counts(case, finding) and finding.state == "new"
        if all(word in repr(replace(finding, remedy="")) for word in case["mentions"])
    )


def within(report: Report, scenarios: set[str]) -> Report:
    """At the fix daytwo may derive other scenarios, whose faults say nothing of this bug."""
    kept = (one for one in report.findings if not one.scenarios or scenarios.intersection(one.scenarios))
    return replace(report, findings=tuple(kept))


def replay(case: Case, clones: Path, whole_pack: bool) -> Outcome:
    return judge(case, lambda side: review_case(case, clones, side, whole_pack))


def judge(case: Case, review: Callable[[str], Report]) -> Outcome:
    """`review` gives the report on the commit `bad` or `good`."""
    if "upstream" in case:
        return Outcome("not checked: its chart comes from another repository")
    bad = review("bad")
    if bad.error:
        return Outcome(f"not checked: {bad.error}")
    found = matching(case, bad)
    if not found:
        near = (finding for finding in bad.findings if finding.check == "renders" or counts(case, finding))
        return Outcome("not checked: it does not render" if bad.stats.unchecked else "missed", tuple(near))
    if "good" in case:
        good = review("good")
        if good.error:
            return Outcome(f"not checked at the fix: {good.error}")
        good = within(good, {scenario for finding in found for scenario in finding.scenarios})
        if left := matching(case, good):
            return Outcome("still reported at the fix", left)
        if failed := tuple(one for one in good.findings if one.check == "renders" and one.blocks):
            return Outcome("the fix does not render", failed)
    return Outcome("caught", found)


def parse_cases(parser: argparse.ArgumentParser) -> tuple[argparse.Namespace, list[Case]]:
    parser.add_argument("cases", type=Path)
    parser.add_argument("clones", type=Path)
    parser.add_argument("globs", nargs="*", help="ids of the cases to replay; default: all")
    options = parser.parse_args()
    cases = [
        case for case in json.loads(options.cases.read_bytes()) if globs.selected(case["id"], options.globs)
    ]
    if not cases:
        parser.error("no case matches")
    return options, cases


def show(title: str, outcome: Outcome) -> None:
    print(f"{title}: {outcome.verdict}", flush=True)
    if detail := text.render(Report(outcome.findings)) if outcome.findings else outcome.detail:
        print(textwrap.indent(detail, "    "), flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "--whole-pack", action="store_true", help="run every default policy, not just `checks`"
    )
    options, cases = parse_cases(parser)

    caught = 0
    for case in cases:
        outcome = replay(case, options.clones, options.whole_pack)
        caught += outcome.verdict == "caught"
        show(case["id"], outcome)
    print(f"{caught} of {len(cases)} caught")
    return 0 if caught == len(cases) else 1


if __name__ == "__main__":
    sys.exit(main())
