"""A fault of the machine is tried again, is never cached, and otherwise ends as "could not check"."""

import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from bot.git.repository import Repository
from bot.git.tree import FolderTree
from bot.helm import program
from bot.kustomize import build, inputs
from bot.plumbing.cache import Cache, FolderStore
from bot.plumbing.errors import MachineFault
from tests.rehearsal.charts import config, config_map
from tests.repos import DAYTWO, reported

pytestmark = pytest.mark.slow

KILLED = "kill -KILL $$"
SILENT = "exit 1"
NO_SPACE = "echo 'Error: write /tmp/x: no space left on device' >&2; exit 1"


@pytest.fixture
def spoil(tmp_path, monkeypatch):
    """Puts a wrapper on PATH that runs `fault` for the next `times` calls whose arguments match."""
    folder, search = tmp_path / "bin", os.environ["PATH"]
    folder.mkdir()
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{search}")

    def spoil(name, fault, times, matching):
        (folder / "fault").write_text(f'case "$*" in {matching}) echo $((left - 1)) >$count; {fault};; esac')
        (folder / "left").write_text(f"{times}\n")
        if not (folder / name).exists():
            (folder / name).write_text(
                f"#!/bin/sh\nreal={shutil.which(name, path=search)}; count={folder}/left; read left <$count\n"
                f'if [ "$left" -gt 0 ]; then . {folder}/fault; fi\nexec $real "$@"\n'
            )
            (folder / name).chmod(0o755)

    return spoil


@pytest.fixture
def chart(repo):
    repo.chart(config_map())
    repo.write(config(steps="[install]"))
    repo.commit()
    return repo


@pytest.fixture
def store(tmp_path):
    return FolderStore(tmp_path / "cache")


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (KILLED, "helm was ended by signal 9 (tried 3 times)"),
        (SILENT, "helm ended with status 1 and gave no reason"),
        (NO_SPACE, "helm failed: no space left on device"),
        ('$real "$@" | head -c 50; exit 0', "helm's output was cut short"),
        (
            "echo Release app has been cancelled.; echo Error: context canceled >&2; exit 1",
            "helm was ended by a signal",
        ),
        ("for last; do :; done; rm $last/templates/all.yaml", "files vanished"),
    ],
)
def test_a_helm_that_fails_says_nothing_about_the_chart(chart, spoil, store, fault, cause):
    spoil("helm", fault, 1 if "rm " in fault else 3, "install*")
    assert cause in chart.check(base="HEAD", store=store).error

    spoil("helm", KILLED, 1, "install*")
    report = chart.check(base="HEAD", store=store)
    assert (reported(report), report.stats.renders) == ([], 1)


def test_a_helm_that_gave_no_version_is_asked_again(spoil, store):
    spoil("helm", SILENT, 3, "version*")
    with pytest.raises(MachineFault, match="printed nothing"):
        program.find(None, Cache(store))
    spoil("helm", "echo no version is set >&2; exit 1", 1, "version*")
    wrapper = Path(shutil.which("helm"))
    assert program.find(None, Cache(store)).path != wrapper
    assert program.find(None, Cache(store)).path == wrapper


@pytest.mark.parametrize("fault", [KILLED, SILENT])
def test_a_kustomize_that_fails_says_nothing_about_the_folder(repo, spoil, store, fault):
    repo.write({"app/map.yaml": config_map()})
    tree = FolderTree(repo.path)
    spoil("kustomize", fault, 4, "build*")
    with pytest.raises(MachineFault):
        build.build(tree, inputs.gather(tree, "app", [], None, flux=True), {}, Cache(store))
    (built,) = build.build(tree, inputs.gather(tree, "app", [], None, flux=True), {}, Cache(store))
    assert built.body["kind"] == "ConfigMap"


def test_a_build_that_reached_a_limit_is_not_remembered(repo, spoil, store):
    repo.chart(
        """
        apiVersion: kustomize.toolkit.fluxcd.io/v1
        kind: Kustomization
        metadata: {name: app}
        spec: {path: ./app, interval: 1m, prune: true, sourceRef: {kind: GitRepository, name: here}}
        """
    )
    repo.write(config(steps="[install]", sources="[here]") | {"app/map.yaml": config_map()})
    spoil("kustomize", "echo 'fatal error: out of memory' >&2; exit 2", 1, "build*")
    assert "memory limit" in repr(repo.check(store=store))
    assert "memory limit" not in repr(repo.check(store=store))


def test_a_killed_git_gives_no_half_file_and_no_wrong_advice(chart, spoil):
    blob = chart.git("rev-parse", "HEAD:chart/Chart.yaml")
    repository = Repository(chart.path)
    spoil("git", f"read id; echo $id blob 60; printf api; {KILLED}", 1, "*cat-file*")
    assert repository.blob(blob) == (chart.path / "chart/Chart.yaml").read_bytes()
    repository.close()
    spoil("git", KILLED, 3, "*merge-base*")
    assert chart.check(base="HEAD").error == "git was ended by signal 9 (tried 3 times)"


def test_a_cache_that_is_deleted_only_costs_time(chart, store, tmp_path):
    shutil.rmtree(tmp_path / "cache")
    assert reported(chart.check(store=store)) == []


@pytest.mark.parametrize("room", [0, 200])
def test_a_full_disk_is_a_message_and_status_2(chart, tmp_path, room):
    result = chart.daytwo(
        "check",
        env=os.environ | {"DAYTWO_DATA_DIR": str(tmp_path / "data"), "PYTHONDONTWRITEBYTECODE": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    )
    assert result.returncode == 2
    assert ("too large" if room else "temporary directory") in result.stderr
    assert "Traceback" not in result.stderr


def test_neither_a_crash_nor_a_closed_pipe_is_status_1():
    crash = "import bot.cli.app as app; app.application = None; app.main()"
    result = subprocess.run([sys.executable, "-c", crash], capture_output=True, text=True)
    assert (result.returncode, "daytwo crashed" in result.stderr) == (2, True)

    reading, writing = os.pipe()
    os.close(reading)
    result = subprocess.run([DAYTWO, "schema", "config"], stdout=writing, stderr=subprocess.PIPE, text=True)
    os.close(writing)
    assert (result.returncode, "Broken pipe" in result.stderr) == (2, True)


def test_ctrl_c_ends_helm_too(chart, spoil, tmp_path):
    mark, temporary = tmp_path / "pid", tmp_path / "tmp"
    temporary.mkdir()
    spoil("helm", f"echo $$ >{mark}; exec sleep 100", 9, "install*")
    process = subprocess.Popen(
        [DAYTWO, "check", "--no-cache"],
        cwd=chart.path,
        env=os.environ | {"TMPDIR": str(temporary)},
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while process.poll() is None and not (mark.exists() and mark.read_text()):
        time.sleep(0.05)
    process.send_signal(signal.SIGINT)
    assert (process.communicate(timeout=30)[1], process.returncode) == (b"", 130)
    with pytest.raises(ProcessLookupError):
        os.kill(int(mark.read_text()), 0)
    assert list(temporary.iterdir()) == []
