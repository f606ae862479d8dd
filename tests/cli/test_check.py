import json
import os
import pty
import subprocess
from contextlib import suppress

import pytest

from tests.rehearsal.charts import config_map
from tests.repos import DAYTWO


def test_exit_status_and_several_outputs_from_one_run(repo):
    repo.chart(config_map())
    repo.commit()
    assert repo.daytwo("check").returncode == 0

    repo.chart('{{ fail "broken" }}')
    run = repo.daytwo(
        "check",
        "--base",
        "main",
        "--format",
        "json",
        "--output",
        "junit=out/a.xml",
        "--output",
        "codequality=b.json",
    )

    assert run.returncode == 1
    assert [(finding["policy"], finding["state"]) for finding in json.loads(run.stdout)["findings"]] == [
        ("renders", "new")
    ]
    assert "broken" in (repo.path / "out/a.xml").read_text()
    assert json.loads((repo.path / "b.json").read_text())[0]["location"]["path"] == "chart/templates/all.yaml"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--base", "absent"], "git knows no revision 'absent'"),
        (["--scenario", "typo"], "no scenario matches typo"),
        (["--config", "absent.yaml"], "absent.yaml cannot be read"),
        (["absent"], "absent is not a folder"),
    ],
)
def test_what_could_not_be_checked_exits_with_2(repo, arguments, cause):
    repo.chart(config_map())
    repo.commit()
    run = repo.daytwo("check", "--format", "json", *arguments)
    assert (run.returncode, json.loads(run.stdout)["verdict"]) == (2, "error")
    assert cause in run.stderr


def test_a_repository_without_charts_does_not_pass(repo):
    run = repo.daytwo("check")
    assert run.returncode == 2
    assert "no chart" in run.stderr


def test_a_folder_stands_for_its_charts(repo):
    repo.chart(config_map(), path="charts/good")
    repo.chart('{{ fail "broken" }}', path="charts/bad", name="bad")
    assert [repo.daytwo("check", folder).returncode for folder in ("charts/good", "charts")] == [0, 1]


def test_the_scripts_of_other_charts_are_left_out_too(repo):
    for name in "ab":
        repo.chart(config_map(), path=name, name=name)
    repo.write({"b/wait.sh": "kubectl wait machinedeployment --for=jsonpath='{.status.phase}'=Running"})
    assert [[finding.check for finding in repo.check(charts=(name,)).findings] for name in "ab"] == [
        [],
        ["api-pinning"],
    ]


def test_a_terminal_shows_progress(repo):
    repo.chart(config_map())
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(
        [DAYTWO, "check", "--no-cache"], cwd=repo.path, stdout=subprocess.PIPE, stderr=theirs, env=environment
    ) as process:
        os.close(theirs)
        shown = b""
        with suppress(OSError):
            while chunk := os.read(ours, 4096):
                shown += chunk
        assert b"chart: default" in shown
        assert process.stdout.read().startswith(b"pass")
    os.close(ours)
