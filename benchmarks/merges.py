"""Review past changes of a real repository, each against its first parent, and count what is new.

    python -m benchmarks.merges CLONE [--config FILE] [--chart FOLDER] [--until REV] [--count 20]

The changes are the last commits of the first-parent history: merges, or what was squashed. With --chart,
only those that edit that chart's templates or values, and only that chart is checked. FILE is a .daytwo.yaml
for the clone, such as benchmarks/merges-sylva.yaml. Every new finding is printed whole: whether it
is true is for the reader to say.
"""

import argparse
import subprocess
import sys
import textwrap
from collections import Counter
from pathlib import Path

from bot.model.findings import SEVERITIES, Report
from bot.plumbing import programs
from bot.plumbing.cache import FolderStore
from bot.report import once, text
from bot.review.engine import review
from bot.review.request import Request


def changes(clone: Path, until: str, count: int, chart: str | None) -> list[list[str]]:
    """Each with its subject, the oldest first, so that one's head is the next one's base."""
    paths = [f"{chart}/templates", f"{chart}/values.yaml"] if chart else []
    log = [
        "git",
        "-C",
        str(clone),
        "log",
        "--first-parent",
        f"-{count}",
        "--format=%h %s",
        until,
        "--",
        *paths,
    ]
    lines = subprocess.run(log, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()
    return [line.split(" ", 1) for line in reversed(lines)]


def tell(change: str, report: Report) -> Counter[str]:
    """Print what is new in one change, and count it as the report does: once for each cause."""
    new = tuple(finding for finding in report.findings if finding.state == "new")
    print(f"{change}: {report.error or f'{len(new)} new of {len(report.findings)}'}", flush=True)
    if new:
        print(textwrap.indent(text.render(Report(new)), "    "), flush=True)
    severities = [finding.severity for finding in once.reported(Report(new)).findings]
    return Counter(["changes", *(["not checked"] if report.error else severities)])


def summarize(totals: Counter[str]) -> int:
    counts = (f"{totals[name]} {name}" for name in (*SEVERITIES, "not checked"))
    print(f"new in {totals['changes']} changes:", ", ".join(counts))
    return 2 if totals["not checked"] else 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("clone", type=Path)
    parser.add_argument("--config", type=Path)
    parser.add_argument("--chart")
    parser.add_argument("--until", default="HEAD", help="the last change, or a commit after it")
    parser.add_argument("--count", type=int, default=20)
    options = parser.parse_args()
    settings = {
        "config": options.config,
        "charts": (options.chart,) if options.chart else (),
        "store": FolderStore(programs.data_folder() / "cache"),
    }

    totals: Counter[str] = Counter()
    for commit, subject in changes(options.clone, options.until, options.count, options.chart):
        report = review(Request(options.clone, head=commit, base=f"{commit}^", **settings))
        totals += tell(f"{commit} {subject}", report)
    return summarize(totals)


if __name__ == "__main__":
    sys.exit(main())
