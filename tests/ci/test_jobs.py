"""The GitLab CI job's script and the pre-commit hook's command, run as their hosts would run them."""

import json
import os
import re
import shlex
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml

from bot.gitlab.client import STATUS_NAME
from tests.repos import DAYTWO, Repo

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
(HOOK,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
PATH = {"PATH": f"{DAYTWO.parent}{os.pathsep}{os.environ['PATH']}"}
PINS = {
    ".daytwo.yaml": "version: 1\ncharts: [{path: chart, steps: [install]}]\n",
    ".daytwo/policies/pins.yaml": "{id: pins, check: api-pinning, with: {pins: {cluster.x-k8s.io: v1beta1}}}",
}
FAULT = "kubectl get machinedeployments\n"


def component(**given):
    """Its job by name, with the inputs filled in."""
    header, body = (ROOT / "templates/check.yml").read_text().split("\n---\n")
    inputs = {
        name: spec["default"] for name, spec in yaml.safe_load(header)["spec"]["inputs"].items()
    } | given
    return yaml.safe_load(re.sub(r"\$\[\[ inputs\.(\w+) \]\]", lambda used: str(inputs[used[1]]), body))


JOB = component()["daytwo-check"]


def run(repo, variables):
    environment = os.environ | PATH | variables | {"CI_DEFAULT_BRANCH": "main"}
    command = ["sh", "-ec", "\n".join(JOB["script"])]
    return subprocess.run(command, cwd=repo.path, env=environment, capture_output=True, text=True)


@pytest.fixture(scope="module")
def origin(tmp_path_factory):
    """Three faults: before the topic branched off, on the topic, and on main since."""
    repo = Repo(tmp_path_factory.mktemp("gitlab") / "origin")
    repo.chart("")
    repo.write(PINS | {"old.sh": FAULT})
    repo.commit()
    repo.git("switch", "--create", "topic")
    repo.write({"topic.sh": FAULT})
    for _ in range(3):
        repo.commit()
    repo.git("switch", "main")
    repo.write({"main.sh": FAULT})
    repo.commit()
    repo.git("switch", "--detach")
    repo.git("merge", "--no-ff", "topic")
    repo.git("update-ref", "refs/merge-requests/1/merge", "HEAD")
    return repo


@pytest.mark.parametrize(
    ("ref", "variables"),
    [
        ("topic", {"CI_MERGE_REQUEST_DIFF_BASE_SHA": "main~", "CI_MERGE_REQUEST_TARGET_BRANCH_SHA": ""}),
        (
            "refs/merge-requests/1/merge",
            {"CI_MERGE_REQUEST_DIFF_BASE_SHA": "main~", "CI_MERGE_REQUEST_TARGET_BRANCH_SHA": "main"},
        ),
        ("topic", {"CI_COMMIT_BRANCH": "topic"}),
    ],
    ids=["merge request", "merged result", "branch"],
)
def test_the_job_finds_its_base_in_a_shallow_clone(origin, repo, ref, variables):
    repo.git("remote", "add", "origin", origin.path.as_uri())
    repo.git("fetch", "--depth=1", "origin", ref)
    repo.git("checkout", "--detach", "FETCH_HEAD")
    commits = {
        name: at and origin.git("rev-parse", at) for name, at in (variables | {"CI_COMMIT_SHA": ref}).items()
    }
    ran = run(repo, commits)
    assert (ran.returncode, ran.stderr) == (1, "")

    reports = {name: (repo.path / file).read_text() for name, file in JOB["artifacts"]["reports"].items()}
    assert {"topic.sh", "old.sh"} <= {
        issue["location"]["path"] for issue in json.loads(reports["codequality"])
    }
    (failure,) = ElementTree.fromstring(reports["junit"]).iter("failure")
    assert "topic.sh" in failure.text


def test_the_default_branch_gets_a_report_and_fails_only_if_it_cannot_be_checked(repo):
    repo.chart("")
    repo.write(PINS | {"old.sh": FAULT})
    assert run(repo, {"CI_COMMIT_BRANCH": "main"}).returncode == 0
    assert "old.sh" in (repo.path / JOB["artifacts"]["reports"]["codequality"]).read_text()
    repo.write({".daytwo.yaml": "version: ["})
    assert run(repo, {"CI_COMMIT_BRANCH": "main"}).returncode == 2


def test_no_job_takes_the_name_of_the_status_and_the_component_makes_no_pipeline_of_its_own():
    assert STATUS_NAME not in component()
    assert (JOB["stage"], JOB["needs"], JOB["allow_failure"]) == (".post", [], False)
    assert component(name="charts", stage="lint")["charts"]["stage"] == "lint"


def test_the_hook_refuses_only_what_the_commit_brings(repo):
    def hook():
        command = shlex.split(HOOK["entry"])
        return subprocess.run(command, cwd=repo.path, env=os.environ | PATH, capture_output=True).returncode

    repo.chart("")
    repo.write(PINS | {"old.sh": FAULT})
    assert hook() == 1
    repo.commit()
    assert hook() == 0
