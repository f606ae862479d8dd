"""Each simulated step gives the manifest and the hooks that a real release gives."""

import json
import re
import shutil
from pathlib import Path

import pytest

from bot.kube import documents, fields
from bot.model.steps import STEPS
from bot.plumbing import programs
from bot.plumbing.cache import FolderStore
from bot.review.job import rehearse_both
from bot.review.plan import planned
from bot.review.request import Request
from tests.repos import Repo
from tests.upgrade.pairs import HELMS

WITNESS = Path(__file__).with_name("witness")
# Each step's real releases, in order: the chart, and whether the release completes.
RELEASES = {
    "install": ["head"],
    "retry": ["head, interrupted", "head"],
    "reconcile": ["head", "head"],
    "reconcile-retry": ["head", "head, interrupted", "head"],
    "steady": ["head", "head", "head"],
    "upgrade": ["base", "head"],
    "next-version": ["head", "next"],
    "twin": ["head"],
}
# What a server picks by chance.
PICKED = re.compile(r'10\.96\.\d+\.\d+|(?<=nodePort\\":)\d+|pvc-[\da-f-]{36}')


@pytest.fixture(scope="module")
def charts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("charts")
    for name, version in {"base": "0.9.0", "head": "1.0.0", "next": "1.0.1"}.items():
        chart = shutil.copytree(WITNESS, folder / name)
        (chart / "Chart.yaml").write_text((chart / "Chart.yaml").read_text().replace("1.0.0", version))
    (folder / "base" / "values.yaml").write_text("older: true\n")
    return folder


@pytest.fixture(scope="module", params=HELMS.values())
def helm(request):
    return request.param


@pytest.fixture(scope="module")
def simulated(helm, charts, tmp_path_factory):
    repo = Repo(tmp_path_factory.mktemp("witness") / "repo")
    repo.write({".daytwo.yaml": f"version: 1\ncharts: [{{path: chart, namespace: stage, helm: '{helm}'}}]"})
    for side in ("base", "head"):
        shutil.copytree(charts / side, repo.path / "chart", dirs_exist_ok=True)
        repo.commit()
    request = Request(repo.path, base="HEAD~", store=FolderStore(programs.data_folder() / "cache"))
    with planned(request) as plan:
        _, head = rehearse_both(plan, plan.jobs[0], STEPS)
    return head


def comparable(bodies, namespace):
    text = json.dumps({f"{body['kind']}/{body['metadata']['name']}": body for body in bodies})
    return json.loads(PICKED.sub("0", text.replace(namespace, "NAMESPACE")))


@pytest.mark.parametrize("step", STEPS)
def test_a_step_is_what_a_real_release_renders(server, charts, helm, simulated, step):
    namespace = server.namespace(f"stage-{step}-{helm[0]}")
    for number, release in enumerate(RELEASES[step]):
        chart, _, interrupted = release.partition(", ")
        # No controller makes the Deployment ready, so a release that waits for it fails.
        flags = ["--wait", "--timeout", "2s"] if interrupted else ["--output", "json"]
        command = "upgrade" if number else "install"
        done = server.helm(command, "witness", charts / chart, "-n", namespace, *flags, version=helm)
        assert bool(done.returncode) == bool(interrupted), done.stderr
        if not interrupted:
            server.bind_claims(namespace)

    real = json.loads(done.stdout)
    render = simulated.snapshots[step]
    assert render.failure is None
    assert render.release.revision == real["version"]
    texts = {"manifest": [real["manifest"]], "hook": [hook["manifest"] for hook in real["hooks"]]}
    for origin, documents_written in texts.items():
        theirs = comparable(
            [body for text in documents_written for body in documents.load_all(text)], namespace
        )
        bodies = [resource.body for resource in render.rendered if resource.role == origin]
        ours = comparable(bodies, render.release.namespace)
        assert [(fields.spell(path), *sides) for path, *sides in fields.differences(theirs, ours)] == []
