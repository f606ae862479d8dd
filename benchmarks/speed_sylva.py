"""Speed on Sylva with examples/sylva, each figure beside its baseline. The clone is only read.

python -m benchmarks.speed_sylva PATH/TO/sylva-core
"""

import gc
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any
from unittest.mock import patch

from benchmarks.measuring import check, commit, empty_data, measure
from bot.cluster.server import serving
from bot.helm import program, renderer
from bot.plumbing import programs
from bot.plumbing.cache import FolderStore
from bot.report import text
from bot.review.conclude import conclude
from bot.review.engine import outcomes
from bot.review.plan import Plan, planned
from bot.review.request import Request

CONFIG = Path(__file__).resolve().parents[1] / "examples/sylva/.daytwo.yaml"
CHART = "charts/sylva-units"


def processor_seconds(who: int) -> float:
    return sum(resource.getrusage(who)[:2])


def cold(repo: Path, data: Path) -> float:
    """Prints the report and the figures; returns the seconds of Sylva's own loop."""
    calls: list[tuple[Any, ...]] = []
    run = renderer.Renderer._run

    def recording(self: Any, inputs: Any, staged: Any, release: Any, api: Any, tomorrow: bool) -> Any:
        result = run(self, inputs, staged, release, api, tomorrow)
        calls.append((inputs, staged.folder, release, {path: api.answer(path) for path in result["asked"]}))
        return result

    gc.set_threshold(50_000, 20, 20)  # as the command has it
    started = time.perf_counter()
    with planned(Request(repo, config=CONFIG, store=FolderStore(data / "cache"))) as plan:
        with patch.object(renderer.Renderer, "_run", recording):
            print(text.render(conclude(plan, outcomes(plan))), flush=True)
        seconds = time.perf_counter() - started
        own, children = map(processor_seconds, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(f"cold: {len(calls)} renders in {seconds:.0f} s; daytwo's process peaks at {peak:.0f} MB")
        print(f"  processor: daytwo {own:.1f} s, Helm and kustomize {children:.0f} s ({own / children:.1%})")
        plain = one_after_another(calls)
        print(f"  the same renders by plain Helm, in turn: {plain:.0f} s ({plain / seconds:.2f} times)")
        return template_loop(plan)


def one_after_another(calls: list[tuple[Any, ...]]) -> float:
    started = time.perf_counter()
    with patch.object(programs, "_GO_TUNING", {}):
        for inputs, folder, release, answers in calls:
            with serving(answers.get) as server:
                values = [file.read() for file in inputs.values]
                program.release(inputs.helm, folder, release, values, inputs.assignments, server, False, {})
    return time.perf_counter() - started


def template_loop(plan: Plan) -> float:
    helm = program.find(plan.jobs[0].scenario.helm, plan.workspace.cache).path
    seconds = 0.0
    for job in plan.jobs:
        values = [f"--values={path}" for path in job.scenario.values]
        command = [helm, "template", job.scenario.release, CHART, "-n", job.scenario.namespace, *values]
        seconds += measure(command, plan.request.repo).seconds
    print(f"{len(plan.jobs)} helm template calls: {seconds:.0f} s")
    return seconds


def pushes(repo: Path, data: Path, loop: float) -> None:
    first = check(repo, data, "--config", CONFIG, "--base", "HEAD", "--head", "HEAD")
    print(f"the first run with a base: {first.report['stats']['renders']} renders, {first.seconds:.1f} s")
    edits = {
        "a file that .helmignore lists": f"{CHART}/units-description.md",
        "the chart's README": f"{CHART}/README.md",
        "one scenario's values": f"{CHART}/test-values/k8s-1.30/values.yaml",
    }
    for what, path in edits.items():
        with (repo / path).open("a") as file:
            file.write("\nnameOverride: changed\n")
        commit(repo)
        run = check(repo, data, "--config", CONFIG, "--base", "HEAD~", "--head", "HEAD")
        new = sum(finding["state"] == "new" for finding in run.report["findings"])
        print(
            f"a push to {what}: {run.report['stats']['renders']} renders, {new} new findings, "
            f"{run.seconds:.2f} s ({loop / run.seconds:.0f} times faster than the loop)"
        )


if __name__ == "__main__":
    if len(sys.argv) != 2:
        raise SystemExit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        clone, folder = Path(scratch, "sylva"), empty_data(Path(scratch))
        subprocess.run(
            ["git", "clone", "-q", "--shared", sys.argv[1], clone], check=True, capture_output=True
        )
        pushes(clone, folder, cold(clone, folder))
