"""Score real regressions three ways: daytwo with the case's values, daytwo unconfigured, and Helm alone.

    python -m benchmarks.regressions CASES.json CLONES [GLOB ...]

CASES.json and CLONES are as in benchmarks.incidents, and every case names `good`.
Helm catches a case if `helm lint --strict` or `helm template`, with the case's values, fails at `bad`
and passes at `good`. Findings and Helm's complaints are printed, to be read against the case's `what`.
"""

import argparse
import json
import re
import subprocess
import tempfile
import textwrap
from collections import Counter
from pathlib import Path

from benchmarks.clones import find_clone, git, review_unconfigured
from benchmarks.incidents import Case, Outcome, judge, parse_cases, replay, show
from bot.model.findings import Report
from bot.plumbing import programs

_REMOTE_REFERENCE = re.compile(rb'"\$ref"\s*:\s*"https?:')


def with_values(case: Case, clones: Path) -> Outcome:
    return replay(case, clones, whole_pack=True)


def unconfigured(case: Case, clones: Path) -> Outcome:
    def review(side: str) -> Report:
        return review_unconfigured(
            clones, case["repo"], head=case[side], base=case.get("base"), charts=(case["chart"],)
        )

    return judge(case, review)


def helm_alone(case: Case, clones: Path) -> Outcome:
    clone = find_clone(clones, case["repo"])
    if clone is None or "upstream" in case:
        return Outcome("not checked: its chart is in no clone")
    bad, good = (helm_complaints(case, clone, side) for side in ("bad", "good"))
    if bad is None or good is None:
        return Outcome("not checked: Helm would fetch a schema")
    if mended := [complaint for command, complaint in bad.items() if command not in good]:
        return Outcome("caught", detail=mended[-1])
    if bad:
        return Outcome("fails at the fix too", detail="\n".join(bad.values()))
    return Outcome("missed")


def helm_complaints(case: Case, clone: Path, side: str) -> dict[str, str] | None:
    """What each command that fails says. None if a schema refers to a remote one."""
    with tempfile.TemporaryDirectory() as folder:
        chart = export_chart(clone, case[side], case["chart"], Path(folder))
        if any(_REMOTE_REFERENCE.search(one.read_bytes()) for one in chart.rglob("values.schema.json")):
            return None
        inline = Path(folder, "values.json")
        inline.write_text(json.dumps(case.get("values_inline", {})))
        flags = [f"--values={name}" for name in (*case.get("values", ()), inline)]
        flags += [f"--set={value}" for value in case.get(f"set_{side}", case.get("set", ()))]
        flags += [f"--kube-version={case['kube']}"] if "kube" in case else []
        helm = programs.provide("helm", case["helm"]) if "helm" in case else programs.locate("helm")
        runs = {
            command[0]: subprocess.run(
                [helm, *command, ".", *flags], cwd=chart, capture_output=True, text=True, check=False
            )
            for command in (("lint", "--strict", "--quiet"), ("template", case.get("release", "release")))
        }
    return {name: (run.stdout + run.stderr).strip() for name, run in runs.items() if run.returncode}


def export_chart(clone: Path, commit: str, path: str, folder: Path) -> Path:
    archive, chart = folder / "chart.tar", folder / "chart"
    git(clone, "archive", f"--output={archive}", commit if path == "." else f"{commit}:{path}")
    chart.mkdir()
    subprocess.run(["tar", "-xf", archive, "-C", chart], check=True)
    return chart


WAYS = {"daytwo, with the values": with_values, "daytwo, unconfigured": unconfigured, "Helm": helm_alone}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    options, cases = parse_cases(parser)
    caught: Counter[str] = Counter()
    for case in cases:
        print(f"{case['id']}\n{textwrap.indent(case['what'], '  ')}")
        for way, score in WAYS.items():
            outcome = score(case, options.clones)
            caught[way] += outcome.verdict == "caught"
            show(f"  {way}", outcome)
    for way in WAYS:
        print(f"{way}: {caught[way]} of {len(cases)} caught")


if __name__ == "__main__":
    main()
