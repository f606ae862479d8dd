"""Speed on a generated Flux repository, beside building every unit and templating every release.

    python -m benchmarks.speed_releases [COUNT]

Each of COUNT (100) HelmReleases has a Kustomization and a `helm create` chart of its own, served on loopback.
The baseline is given the archives on disk, and runs on every core.
"""

import os
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import yaml

from benchmarks.measuring import Measured, check, commit, empty_data, measure, write
from bot.plumbing import programs

FETCHED: set[str] = set()


class Handler(SimpleHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        FETCHED.add(self.path)


def flux(group: str, kind: str, name: str, **spec: object) -> str:
    version = "v2" if group == "helm" else "v1"
    about = {"apiVersion": f"{group}.toolkit.fluxcd.io/{version}", "kind": kind}
    metadata = {"name": name, "namespace": "flux-system"}
    return yaml.safe_dump(about | {"metadata": metadata, "spec": {"interval": "1h", **spec}})


def release(name: str, version: str) -> dict[str, str]:
    chart = {"chart": name, "version": version, "sourceRef": {"kind": "HelmRepository", "name": "charts"}}
    return {f"apps/{name}/release.yaml": flux("helm", "HelmRelease", name, chart={"spec": chart})}


def generate(repo: Path, charts: Path, url: str, names: list[str]) -> None:
    helm = programs.locate("helm")
    run = partial(subprocess.run, cwd=charts, check=True, capture_output=True)
    source = {"kind": "GitRepository", "name": "flux-system"}
    for name in names:
        run([helm, "create", name])
        run([helm, "package", name])
        unit = flux("kustomize", "Kustomization", name, path=f"./apps/{name}", prune=True, sourceRef=source)
        write(repo, {f"clusters/prod/{name}.yaml": unit, **release(name, "0.1.0")})
        write(repo, {f"apps/{name}/kustomization.yaml": "resources: [release.yaml]\n"})
    run([helm, "package", names[0], "--version", "0.2.0"])
    run([helm, "repo", "index", "."])
    write(repo, {"clusters/prod/charts.yaml": flux("source", "HelmRepository", "charts", url=url)})
    commit(repo)


def one_side(repo: Path, charts: Path, names: list[str]) -> float:
    helm, kustomize = programs.locate("helm"), programs.locate("kustomize")

    def one(name: str) -> None:
        measure([kustomize, "build", f"apps/{name}"], repo)
        measure([helm, "template", name, charts / f"{name}-0.1.0.tgz"], repo)

    started = time.perf_counter()
    with ThreadPoolExecutor(programs.cores()) as pool:
        list(pool.map(one, names))
    return time.perf_counter() - started


def show(what: str, ours: Measured, baseline: float) -> None:
    archives = sum(path.endswith(".tgz") for path in FETCHED)
    print(
        f"{what}: {ours.seconds:.1f} s, baseline {baseline:.1f} s ({ours.seconds / baseline:.2f} times); "
        f"{ours.report['stats']['renders']} renders, {archives} archives fetched, {ours.megabytes:.0f} MB"
    )
    FETCHED.clear()


def main(scratch: Path, count: int) -> None:
    repo, charts, names = scratch / "repo", scratch / "charts", [f"app-{number}" for number in range(count)]
    charts.mkdir()
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=str(charts))) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        os.environ["DAYTWO_DEPENDENCY_HOSTS"] = f"127.0.0.1:{server.server_port}"
        generate(repo, charts, f"http://127.0.0.1:{server.server_port}", names)
        first, second = one_side(repo, charts, names), one_side(repo, charts, names)
        show(f"{count} releases, no base", check(repo, empty_data(scratch)), first)
        write(repo, release(names[0], "0.2.0"))
        show("one of them bumped", check(repo, empty_data(scratch), "--base", "HEAD"), first + second)
        server.shutdown()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder), int(sys.argv[1]) if sys.argv[1:] else 100)
