"""Hold `valid-objects` against a real API server, on mutations of objects from well-known charts.

    python -m benchmarks.refusals CLONES [--count N] [--seed N] [--kube VERSION]

CLONES is as for benchmarks.public_charts. Each chart is rendered with its default values and with each
of its first example values files. Every false refusal and every miss is printed, then the counts.
"""

import argparse
import io
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.clones import find_clone
from benchmarks.public_charts import CHARTS, REQUIRED
from bot.helm.manifests import bodies
from bot.kube import kinds
from bot.kube.objects import Body
from bot.plumbing import programs
from oracle.server import running
from oracle.verdicts import WAYS, Judge, Tally

_MOST_VALUES_FILES = 8


def rendered(clone: Path, name: str, path: str, kube: str) -> Iterator[Body]:
    tree = "HEAD" if path == "." else f"HEAD:{path}"
    archive = subprocess.run(["git", "-C", clone, "archive", tree], capture_output=True).stdout
    if not archive:
        return
    with tempfile.TemporaryDirectory() as folder:
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(folder, [file for file in files if file.isfile()])
        for schema in Path(folder).rglob("values.schema.json"):
            schema.unlink()  # Helm would fetch what it refers to
        command = [str(programs.provide("helm", "4")), "template", name, folder, "--include-crds"]
        command += ["--kube-version", kube, *(f"--set={value}" for value in REQUIRED.get(name, ()))]
        examples = sorted(Path(folder).glob("ci/*.yaml"))[:_MOST_VALUES_FILES]
        for values in ([], *(["--values", str(file)] for file in examples)):
            yield from bodies(subprocess.run(command + values, capture_output=True).stdout)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("clones", type=Path)
    parser.add_argument("--count", type=int, default=3000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--kube", default=kinds.NEWEST)
    options = parser.parse_args()

    distinct: dict[str, Body] = {}
    charts = set()
    for name, (repo, path) in CHARTS.items():
        clone = find_clone(options.clones, repo)
        for body in rendered(clone, name, path, options.kube) if clone else ():
            distinct[repr(body)] = body
            charts.add(name)

    with tempfile.TemporaryDirectory() as folder, running(Path(folder), options.kube) as server:
        judge, untouched = Judge(server, options.kube), Tally()
        crds = [body for body in distinct.values() if body["kind"] == "CustomResourceDefinition"]
        used = {body["kind"] for body in distinct.values()}
        for crd in crds:
            if crd["spec"]["names"]["kind"] in used:
                judge.define(crd)
        # The server takes seconds over a large CRD.
        objects = [body for body in distinct.values() if judge.kind_of(body) and len(repr(body)) < 30_000]
        # An apply to a CRD that is installed would be an update, in which a dropped field stays.
        installed = {crd["metadata"]["name"] for crd in judge.crds.values()}
        objects = [body for body in objects if body["metadata"].get("name") not in installed]
        for body in objects:
            judge.compare(body, "as rendered", untouched)
        tally = judge.mutate(objects, options.count, options.seed)

    started = time.process_time()
    for body in objects:
        judge.daytwo_says(body, WAYS[0])
    each = (time.process_time() - started) / len(objects)
    for one in (untouched, tally):
        print(
            *(f"missed: {line}" for line in one.missed), *(f"FALSE: {line}" for line in one.false), sep="\n"
        )
    kind_count = len({body["kind"] for body in objects})
    print(
        f"{len(objects)} objects of {kind_count} kinds from {len(charts)} charts; {each * 1000:.2f} ms each"
    )
    for way in WAYS:
        sent, refused, found = (tally.counts[way, key] for key in ("sent", "refused", "found"))
        print(f"{way}: {sent} mutations, {refused} refused, {found} of them found ({tally.share(way):.1%})")
    print(f"{len(untouched.false) + len(tally.false)} false refusals")
    return int(bool(untouched.false or tally.false) or min(map(tally.share, WAYS)) < 0.9)


if __name__ == "__main__":
    sys.exit(main())
