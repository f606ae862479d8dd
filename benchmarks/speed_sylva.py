"""Speed on Sylva with examples/sylva, each figure beside Sylva's own loop of `helm template`.

    python -m benchmarks.speed_sylva PATH/TO/sylva-core

It runs the loop, a check with an empty cache, and then a merge request that raises cert-manager's version by
one line. No host is asked, and the clone is only read.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.measuring import Measured, check, commit, empty_data, measure
from bot.helm import program
from bot.review.plan import planned
from bot.review.request import Request

CONFIG = Path(__file__).resolve().parents[1] / "examples/sylva/.daytwo.yaml"
CHART = "charts/sylva-units"


def template_loop(repo: Path) -> float:
    with planned(Request(repo, config=CONFIG)) as plan:
        helm = program.find(plan.jobs[0].scenario.helm, plan.workspace.cache).path
        scenarios = [job.scenario for job in plan.jobs]
    seconds = 0.0
    for one in scenarios:
        values = [f"--values={path}" for path in one.values]
        seconds += measure([helm, "template", one.release, CHART, "-n", one.namespace, *values], repo).seconds
    print(f"{len(scenarios)} helm template calls, in turn: {seconds:.0f} s", flush=True)
    return seconds


def show(what: str, run: Measured, loop: float) -> None:
    print(
        f"{what}: {run.seconds:.0f} s ({run.seconds / loop:.2f} times the loop), "
        f"{run.report['stats']['renders']} renders, {run.megabytes:.0f} MB in the largest process",
        flush=True,
    )


def main(repo: Path, data: Path) -> None:
    loop = template_loop(repo)
    show("cold", check(repo, data, "--config", CONFIG), loop)
    values = repo / CHART / "values.yaml"
    values.write_text(
        re.sub(r"(?s)(\n  cert-manager:\n.*?\n +version: \S+)", r"\g<1>0", values.read_text(), count=1)
    )
    commit(repo)
    bump = check(repo, data, "--config", CONFIG, "--base", "HEAD~", "--head", "HEAD")
    show("the bump, base cached", bump, loop)
    for finding in (one for one in bump.report["findings"] if one["state"] == "new"):
        print(f"  {finding['severity']}[{finding['policy']}] {finding['location']}")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        raise SystemExit(__doc__)
    os.environ["DAYTWO_DEPENDENCY_HOSTS"] = "127.0.0.1:*"
    with tempfile.TemporaryDirectory() as scratch:
        clone = Path(scratch, "sylva")
        subprocess.run(
            ["git", "clone", "-q", "--shared", sys.argv[1], clone], check=True, capture_output=True
        )
        main(clone, empty_data(Path(scratch)))
