"""One edited template line in a real chart with many `ci/` files, once its base is cached.

    python -m benchmarks.speed_scenarios CLONE CHART TEMPLATE

The edit adds a label to the first object of TEMPLATE, a path within the chart. Then a parse error is added.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.measuring import check, commit, empty_data, measure
from bot.plumbing import programs


def main(scratch: Path, clone: Path, chart: str, template: str) -> None:
    repo, data, helm = scratch / "repo", empty_data(scratch), programs.locate("helm")
    packed = scratch / "chart.tar"
    subprocess.run(["git", "-C", clone, "archive", "--output", packed, "HEAD", chart], check=True)
    shutil.unpack_archive(packed, repo)
    commit(repo)
    check(repo, data)
    files = sorted((repo / chart).glob("ci/*-values.yaml"))
    baseline = sum(measure([helm, "template", chart, "--values", file], repo).seconds for file in files)
    print(f"helm template for each of {len(files)} files: {baseline:.1f} s")
    path = repo / chart / template
    text = path.read_text()
    edits = {
        "an edited line": text.replace("\n  labels:\n", "\n  labels:\n    edited: here\n", 1),
        "a parse error": text + "{{ if }}\n",
    }
    for what, edited in edits.items():
        path.write_text(edited)
        ours = check(repo, data, "--base", "HEAD")
        renders = ours.report["stats"]["renders"]
        print(f"  {what}: {ours.seconds:.1f} s ({ours.seconds / baseline:.1f} times), {renders} renders")


if __name__ == "__main__":
    if len(sys.argv) != 4:
        raise SystemExit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder), Path(sys.argv[1]), *sys.argv[2:])
