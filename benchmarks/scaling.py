"""How time and memory grow with ten times the input.

    python -m benchmarks.scaling [SHAPE ...]

Each shape in SHAPES is a whole `daytwo check` with an empty cache. For releases, clusters, applications and
generated folders, it reviews a change to one of them. `one-cluster` compares a change that reaches one of 16
clusters with that cluster alone in its repository.
"""

import json
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from benchmarks.measuring import Measured, check, commit, empty_data, write
from benchmarks.speed import ABOUT, DEPLOYMENTS, UNITS
from benchmarks.speed_releases import flux

Files = dict[str, str]

TEMPLATE = "chart/templates/all.yaml"
FEW = ABOUT | {TEMPLATE: DEPLOYMENTS.replace("COUNT", "3")}
CALL = "kubectl get machinedeployment md-{} -o jsonpath='{{.status.replicas}}'\n"
SOURCE = {"kind": "GitRepository", "name": "flux-system"}
SETTINGS = """apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }} }
data: {level: {{ .Values.level | quote }} }
"""


def objects(count: int) -> Files:
    return ABOUT | {TEMPLATE: DEPLOYMENTS.replace("COUNT", str(count))}


def edges(count: int) -> Files:
    return ABOUT | {TEMPLATE: UNITS.replace("COUNT", str(count // 10)).replace("EDGES", "10")}


def scenarios(count: int) -> Files:
    return FEW | {f"chart/ci/{number}-values.yaml": f"a: {number}" for number in range(count)}


def script_lines(count: int) -> Files:
    return FEW | {"wait.sh": "".join(map(CALL.format, range(count)))}


def release(number: int, level: str = "info") -> Files:
    """Each waits for another, so that the releases are applied in several rounds."""
    spec = {"chart": {"spec": {"chart": "./chart", "sourceRef": SOURCE}}, "values": {"level": level}}
    after = [{"name": f"app-{(number - 1) // 2}"}] if number else []
    text = flux("helm", "HelmRelease", f"app-{number}", dependsOn=after, **spec)
    return {f"apps/app-{number}/release.yaml": text}


def fleet(cluster_count: int, release_count: int) -> Files:
    files = ABOUT | {TEMPLATE: SETTINGS, "chart/values.yaml": "level: info\n"}
    for number in range(release_count):
        name = f"app-{number}"
        unit = flux("kustomize", "Kustomization", name, path=f"./apps/{name}", prune=True, sourceRef=SOURCE)
        files |= release(number) | {f"clusters/site-{at}/{name}.yaml": unit for at in range(cluster_count)}
    return files


def findings(count: int) -> Files:
    """Each Kustomization waits for a missing one of its own, so no two faults are told together."""
    units = (
        flux("kustomize", "Kustomization", f"unit-{n}", dependsOn=[{"name": f"gone-{n}"}], **ELSEWHERE)
        for n in range(count)
    )
    return ABOUT | {TEMPLATE: "---\n".join(units)}


def site(number: int, level: str = "info") -> Files:
    text = SETTINGS.replace("{{ .Release.Name }}", f"site-{number}").replace(
        "{{ .Values.level | quote }}", level
    )
    return {f"sites/site-{number}/settings.yaml": text}


def argo(kind: str, name: str, spec: object) -> str:
    metadata = {"name": name, "namespace": "argocd"}
    return json.dumps(
        {"apiVersion": "argoproj.io/v1alpha1", "kind": kind, "metadata": metadata, "spec": spec}
    )


def application_spec(path: str) -> dict[str, object]:
    destination = {"name": "in-cluster", "namespace": "default"}
    return {"project": "default", "destination": destination, "source": {"repoURL": OWN, "path": path}}


def applications(count: int) -> Files:
    files = {}
    for number in range(count):
        text = argo("Application", f"site-{number}", application_spec(f"sites/site-{number}"))
        files |= site(number) | {f"argo/site-{number}.yaml": text}
    return files


def generated_folders(count: int) -> Files:
    generator = {"git": {"repoURL": OWN, "revision": "HEAD", "directories": [{"path": "sites/*"}]}}
    template = {"metadata": {"name": "{{ .path.basename }}"}, "spec": application_spec("{{ .path.path }}")}
    files = {
        "argo/set.yaml": argo(
            "ApplicationSet", "sites", {"goTemplate": True, "generators": [generator], "template": template}
        )
    }
    for number in range(count):
        files |= site(number)
    return files


def guarded_lines(count: int) -> Files:
    lines = (
        f"  {{{{- with .Values.key{n} }}}}\n  key{n}: {{{{ . | quote }}}}\n  {{{{- end }}}}\n"
        for n in range(count)
    )
    return {
        TEMPLATE: "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  a: b\n" + "".join(lines)
    }


def separate_clusters(count: int) -> Files:
    """Each has 20 folders of its own."""
    files = {}
    for number in range(20 * count):
        name = f"site-{number}"
        spec = {"path": f"./sites/{name}", "prune": True, "sourceRef": SOURCE, "targetNamespace": "default"}
        files |= site(number) | {
            f"clusters/{number // 20}/{name}.yaml": flux("kustomize", "Kustomization", name, **spec)
        }
    return files


OWN = "https://git.invalid/team/fleet"
ELSEWHERE = {"path": "./elsewhere", "prune": True, "sourceRef": {"kind": "GitRepository", "name": "other"}}


class Shape(NamedTuple):
    size: int
    files: Callable[[int], Files]
    change: Callable[[int], Files] | None = None


SHAPES = {
    "objects": Shape(500, objects),
    "edges": Shape(2500, edges),
    "scenarios": Shape(5, scenarios),
    "script-lines": Shape(2000, script_lines),
    "releases": Shape(150, lambda count: fleet(1, count), lambda _: release(0, "debug")),
    "clusters": Shape(10, lambda count: fleet(count, 10), lambda _: release(0, "debug")),
    "applications": Shape(100, applications, lambda _: site(0, "debug")),
    "generated-folders": Shape(100, generated_folders, lambda _: site(0, "debug")),
    "changed-lines": Shape(20, lambda _: ABOUT | guarded_lines(0), guarded_lines),
    "findings": Shape(300, findings),
}


def run(shape: Shape, count: int) -> Measured:
    with tempfile.TemporaryDirectory() as folder:
        repo, data = Path(folder, "repo"), empty_data(Path(folder))
        write(repo, shape.files(count))
        if not shape.change:
            return check(repo, data)
        commit(repo)
        write(repo, shape.change(count))
        return check(repo, data, "--base", "HEAD")


def show(name: str, shape: Shape) -> None:
    one, ten = run(shape, shape.size), run(shape, 10 * shape.size)
    print(
        f"{shape.size:,} to {10 * shape.size:,} {name}: "
        f"{one.seconds:.1f} to {ten.seconds:.1f} s ({ten.seconds / one.seconds:.1f} times), "
        f"{one.megabytes:.0f} to {ten.megabytes:.0f} MB ({ten.megabytes / one.megabytes:.1f} times); "
        f"{ten.report['stats']['renders']:,} renders, {len(ten.report['findings']):,} findings"
    )


def one_cluster() -> None:
    shape = Shape(1, separate_clusters, lambda _: site(0, "debug"))
    alone, among = run(shape, 1).seconds, run(shape, 16).seconds
    print(f"one of 16 clusters: {among:.1f} s; that cluster alone: {alone:.1f} s ({among / alone:.1f} times)")


if __name__ == "__main__":
    if not set(sys.argv[1:]) <= {*SHAPES, "one-cluster"}:
        raise SystemExit(__doc__)
    for chosen in sys.argv[1:] or [*SHAPES, "one-cluster"]:
        show(chosen, SHAPES[chosen]) if chosen in SHAPES else one_cluster()
