"""A real git repository to write charts into and check."""

import subprocess
import sys
import textwrap
from dataclasses import replace
from pathlib import Path
from unittest import mock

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

    def check(self, validate=False, **request):
        """The report of a review in this process; the other arguments are Request's.

        Most tests write only the fields that they are about, which a server would refuse. So the policy
        `valid-objects` is off, unless `validate` or `only` asks for it.
        """
        from bot.policy import load
        from bot.review.engine import review

        pack = dict(load.default_pack())
        if not validate and "valid-objects" not in request.get("only", ()):
            pack["valid-objects"] = replace(pack["valid-objects"], severity="off")
        request.setdefault("store", FolderStore(programs.data_folder() / "cache"))
        with mock.patch.object(load, "default_pack", lambda: pack):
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
