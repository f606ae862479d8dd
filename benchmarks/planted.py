"""Plant a label that no server accepts in manifests of a real repository, one at a time, and review each.

    python -m benchmarks.planted CLONE [--count 10] [--seed 1] [--files GLOB]

The manifests are drawn at random from the YAML files that look deployable, or else match GLOB, and whose
first object has a `metadata:` block with a name. The clone is only read, and no configuration is given.
"""

import argparse
import random
import re
import subprocess
import tempfile
from collections import Counter
from fnmatch import fnmatchcase
from pathlib import Path

from bot.git.tree import FolderTree
from bot.model.findings import Location, Report
from bot.plumbing import programs
from bot.plumbing.cache import FolderStore
from bot.project.deployable import looks_deployable
from bot.review.engine import review
from bot.review.request import Request

_METADATA = re.compile(r"(?m)^metadata:\n(?:(?:  .*\n)*?  labels:\n(?=    [\w{]))?")


def planted(text: str) -> tuple[str, int] | None:
    """The text with the label, and the label's line."""
    found = _METADATA.search(text)
    if not found or "kustomize.config.k8s.io" in text or re.search(r"(?m)^sops:", text):
        return None
    has_labels = found[0].endswith("labels:\n")
    if not has_labels and re.match(r"(?:  .*\n)*?  labels:", text[found.end() :]):
        return None
    start = text[: found.end()] + ("" if has_labels else "  labels:\n")
    return f"{start}    planted: not a label\n{text[found.end() :]}", start.count("\n") + 1


def result(report: Report, at: Location) -> str:
    named = [
        one for one in report.findings if one.state == "new" and "planted" in f"{one.field} {one.message}"
    ]
    if report.error:
        return "no verdict"
    if named:
        return "named at its line" if any(one.location == at for one in named) else "named"
    return "not checked" if report.unchecked else "blocked" if report.verdict == "fail" else "silent"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("clone", type=Path)
    parser.add_argument("--count", type=int, default=10)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--files")
    options = parser.parse_args()
    store, totals = FolderStore(programs.data_folder() / "cache"), Counter[str]()
    with tempfile.TemporaryDirectory() as scratch:
        repo = Path(scratch, "repo")
        subprocess.run(
            ["git", "clone", "-q", "--shared", options.clone, repo], check=True, capture_output=True
        )
        tree = FolderTree(repo)
        paths = [
            one for one in tree.paths() if one.endswith((".yaml", ".yml")) and tree.kind_at(one) == "file"
        ]
        random.Random(options.seed).shuffle(paths)
        for path in paths:
            text = tree.text(path)
            is_wanted = fnmatchcase(path, options.files) if options.files else looks_deployable(tree, path)
            if totals.total() < options.count and is_wanted and (edit := planted(text)):
                (repo / path).write_text(edit[0])
                report = review(Request(repo, base="HEAD", store=store, dependency_hosts=("127.0.0.1:*",)))
                (repo / path).write_text(text)
                totals[outcome := result(report, Location(path, edit[1]))] += 1
                print(f"{outcome}: {path} {report.error or ''} {' '.join(report.unchecked[:2])}", flush=True)
    print(", ".join(f"{number} {outcome}" for outcome, number in totals.most_common()))


if __name__ == "__main__":
    main()
