"""A real git repository to write charts into and check."""

import subprocess
import sys
import textwrap
from pathlib import Path

from bot.plumbing import programs
from bot.plumbing.cache import FolderStore
from bot.review.request import Request

DAYTWO = Path(sys.executable).with_name("daytwo")


class Repo:
    def __init__(self, path):
        self.path = path
        path.mkdir(parents=True)
        self.git("init", "--quiet", "--initial-branch", "main")

    def git(self, *arguments):
        settings = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
        command = ["git", "-C", self.path, *settings, *arguments]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()

    def write(self, files):
        """Text is dedented, bytes are written as they are, and None deletes."""
        for name, content in files.items():
            path = self.path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                path.unlink()
            elif isinstance(content, bytes):
                path.write_bytes(content)
            else:
                path.write_text(textwrap.dedent(content).removeprefix("\n"))

    def chart(self, templates, values=None, path="chart", name="app", version="1.0.0"):
        """A chart with these templates; one text alone becomes templates/all.yaml."""
        templates = {"all.yaml": templates} if isinstance(templates, str) else templates
        about = f"apiVersion: v2\nname: {name}\nversion: {version}\nappVersion: '{version}'\n"
        self.write({f"{path}/Chart.yaml": about})
        self.write({f"{path}/templates/{file}": text for file, text in templates.items()})
        if values is not None:
            self.write({f"{path}/values.yaml": values})

    def commit(self, message="change"):
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", message)
        return self.git("rev-parse", "HEAD")

    def check(self, **request):
        """The report of a review in this process; the arguments are Request's."""
        from bot.review.engine import review

        request.setdefault("store", FolderStore(programs.data_folder() / "cache"))
        return review(Request(self.path, **request))

    def daytwo(self, *arguments, **options):
        """The real command, run in the repository."""
        return subprocess.run([DAYTWO, *arguments], cwd=self.path, capture_output=True, text=True, **options)


def reported(report, check=None):
    """Every finding as (state, severity, policy, message), for a test to state them all."""
    assert report.error is None, report.error
    return [
        (finding.state, finding.severity, finding.policy, finding.message)
        for finding in report.findings
        if check in (None, finding.check)
    ]
