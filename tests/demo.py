"""`make demo`: the real service reviews examples/demo, as a merge request on the GitLab stand-in."""

import sys
import tempfile
from pathlib import Path

from tests.gitlab.standin import StandIn
from tests.service.fleet import Fleet, until

DEMO = Path(__file__).parents[1] / "examples" / "demo"
OPENED = """Opened a merge request on a stand-in for GitLab. It changes three files of a small chart, and each
brings a bug that no single render shows (see examples/demo/README.md). Waiting for the verdict."""
CLOSING = """
The three errors are those bugs, and the failed status holds the merge.
To check charts of your own, with no GitLab: .venv/bin/daytwo check PATH/TO/REPOSITORY"""


def files(side):
    paths = (path for path in (DEMO / side).rglob("*") if path.is_file())
    return {str(path.relative_to(DEMO / side)): path.read_bytes() for path in paths}


def main():
    with (
        tempfile.TemporaryDirectory() as folder,
        StandIn(Path(folder, "gitlab")) as gitlab,
        Fleet(Path(folder, "daytwo"), gitlab, timing=None) as fleet,
    ):
        print("Starting daytwo serve. The first time, it may download Redis and Helm.", file=sys.stderr)
        service = fleet.serve()
        request = gitlab.project(files("main")).open(files("change"))
        fleet.send(request.event("open"))
        print(OPENED, file=sys.stderr)
        until(lambda: request.status in ("success", "failed"), seconds=600)
        service.terminate()
        service.wait()

    print("\n--- The comment, in Markdown ---\n", request.comment.partition("\n\n")[2], sep="\n")
    for thread in request.bot_notes("thread"):
        place = "{new_path}:{new_line}".format(**thread["position"])
        print(f"\n--- A thread on {place} ---\n", thread["body"].partition("\n\n")[2], sep="\n")
    print(f"\n--- The commit status ---\n\n{request.status}: {request.project.statuses[-1]['description']}")
    if "could not check" in request.comment:
        return "The review itself failed."
    print(CLOSING, file=sys.stderr)
    return 0


if __name__ == "__main__":
    sys.exit(main())
