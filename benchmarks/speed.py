"""Speed on generated charts, each figure beside its baseline.

python -m benchmarks.speed [small] [monorepo] [policies]
"""

import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

import yaml

from benchmarks.measuring import check, commit, empty_data, measure, write
from bot.plumbing import programs
from bot.policy.load import default_pack

ROUNDS = 7
ABOUT = {"chart/Chart.yaml": "apiVersion: v2\nname: app\nversion: 1.0.0\n"}
DEPLOYMENTS = """{{- range until COUNT }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web-{{ . }}, labels: {team: a}}
spec:
  replicas: {{ mod . 1000 }}
  selector: {matchLabels: {app: web-{{ . }}}}
  template:
    metadata: {labels: {app: web-{{ . }}}}
    spec: {containers: [{name: web, image: "example.com/web:1"}]}
{{- end }}
""".replace("}}}", "}} }")
UNITS = """{{- range $unit := until COUNT }}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: unit-{{ $unit }} }
spec:
  path: ./elsewhere
  sourceRef: {kind: GitRepository, name: other}
  dependsOn:
  {{- range until (min $unit EDGES | int) }}
    - name: unit-{{ sub $unit . | add -1 }}
  {{- end }}
{{- end }}
"""


def small(scratch: Path) -> None:
    helm = programs.locate("helm")
    subprocess.run([helm, "create", "chart"], cwd=scratch, check=True, capture_output=True)
    commit(scratch)
    plain, cold, warm = [], [], []
    with tempfile.TemporaryDirectory() as caches:
        for _ in range(ROUNDS):
            data = empty_data(Path(caches))
            plain.append(measure([helm, "template", "chart"], scratch).seconds)
            cold.append(check(scratch, data).seconds)
            warm.append(check(scratch, data).seconds)
    baseline = median(plain)
    print(f"helm create chart: helm template {baseline:.3f} s")
    for name, seconds in (("cold", median(cold)), ("warm", median(warm))):
        print(f"  {name} {seconds:.2f} s, {seconds / baseline:.1f} times")


def monorepo(scratch: Path) -> None:
    helm = programs.locate("helm")
    repos = {"alone": scratch / "alone", "among 200": scratch / "many"}
    for repo, count in zip(repos.values(), (1, 200), strict=True):
        repo.mkdir()
        for number in range(count):
            subprocess.run([helm, "create", f"chart-{number}"], cwd=repo, check=True, capture_output=True)
        commit(repo)
    data = {name: empty_data(scratch) for name in repos}
    first = {name: check(repo, data[name], "--base", "HEAD").seconds for name, repo in repos.items()}
    times: dict[str, list[float]] = {name: [] for name in repos}
    for change in range(ROUNDS):
        for name, repo in repos.items():
            charts = sorted(repo.glob("chart-*"))
            with (charts[len(charts) // 2] / "values.yaml").open("a") as values:
                values.write(f"change{change}: true\n")
            times[name].append(check(repo, data[name], "--base", "HEAD").seconds)
    alone, among = (median(times[name]) for name in repos)
    print(f"one changed chart: alone {alone:.2f} s, among 200 {among:.2f} s, {among / alone:.2f} times")
    print(f"  the first run over all 200, which fills the cache: {first['among 200']:.0f} s")


def policies(scratch: Path) -> None:
    """Ten rules on Deployments in CEL and ten on edges, against the same twenty in Rego. Neither renders."""
    own = [{"id": name, "severity": "off"} for name in default_pack() if name != "renders"]
    rego = ["package main"]
    for n in range(10):
        rule = {"match": "Deployment/*", "assert": f"object.spec.replicas != {n + 1}"}
        own.append({"id": f"cel-{n}", "check": "cel", "with": rule})
        rego.append(
            f'deny contains "cel-{n}" if {{ input.kind == "Deployment"; input.spec.replicas == {n + 1} }}'
        )
        rule = {"from": "*", "forbid": f"unit-{n}"}
        own.append({"id": f"edges-{n}", "check": "dependency-edges", "with": rule})
        edge = f'input.kind == "Kustomization"; input.spec.dependsOn[_].name == "unit-{n}"'
        rego.append(f'deny contains "edges-{n}" if {{ {edge} }}')
    repo, data = scratch / "repo", empty_data(scratch)
    template = (DEPLOYMENTS + UNITS).replace("COUNT", "2500").replace("EDGES", "2")
    write(repo, ABOUT | {"chart/templates/all.yaml": template})
    write(repo, {".daytwo.yaml": "version: 1\ncharts: [{path: chart, steps: [install]}]"})
    rendered = measure([programs.locate("helm"), "template", "chart"], repo).output
    write(scratch, {"policy/main.rego": "\n".join(rego), "all.yaml": rendered})
    conftest = programs.locate("conftest")
    ours, theirs = [], []
    for attempt in range(4):
        own[-1]["remedy"] = f"a policy that was not run before: {attempt}"
        write(repo, {".daytwo/policies/all.yaml": yaml.safe_dump_all(own)})
        ours.append(check(repo, data))
        theirs.append(measure([conftest, "test", "--no-color", "all.yaml"], scratch))
    found = sum(len(one["objects"]) for one in ours[-1].report["findings"] if one["severity"] == "error")
    mine, other = (median(run.seconds for run in runs[1:]) for runs in (ours, theirs))
    print(
        f"20 policies, 5,000 objects: daytwo {mine:.2f} s, conftest {other:.2f} s ({other / mine:.1f} times)"
    )
    print(f"  violations: daytwo {found}, conftest {theirs[-1].output.count('FAIL - ')}")


if __name__ == "__main__":
    benchmarks = {benchmark.__name__: benchmark for benchmark in (small, monorepo, policies)}
    if not set(sys.argv[1:]) <= benchmarks.keys():
        raise SystemExit(__doc__)
    for chosen in sys.argv[1:] or benchmarks:
        with tempfile.TemporaryDirectory() as folder:
            benchmarks[chosen](Path(folder))
