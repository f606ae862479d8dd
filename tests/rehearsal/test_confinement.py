"""What an ill-meant chart cannot do."""

import gzip
import io
import json
import shutil
import sys
import tarfile

import pytest

from bot.plumbing import limits, programs
from tests.rehearsal.charts import config, config_map, rehearse, seen


@pytest.fixture
def outside(tmp_path):
    path = tmp_path / "outside.yaml"
    path.write_text("private: words")
    return path


def failure(repo, **request):
    return rehearse(repo, ["install"], **request).snapshots["install"].failure.message


def archive(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as tar:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(text)
            tar.addfile(member, io.BytesIO(text.encode()))
    return buffer.getvalue()


@pytest.mark.parametrize("committed", [False, True])
def test_links_work_within_the_checkout_and_lead_nowhere_else(repo, outside, committed):
    repo.chart(config_map(text='{{ .Files.Get "linked/text" | quote }}'))
    repo.write({"shared/text": "inside"})
    link = repo.path / "chart/linked"

    def linked(target):
        link.unlink(missing_ok=True)
        link.symlink_to(target)
        return {"head": repo.commit()} if committed else {}

    assert seen(rehearse(repo, ["install"], **linked("../shared")), "text") == {"install": "inside"}
    assert failure(repo, **linked(outside)) == "chart/linked is a link that leads out of the repository"
    assert failure(repo, **linked("../../outside.yaml")) == "chart/linked leads out of the repository"
    assert failure(repo, **linked(".")) == "chart/linked is a link to a folder that holds it"
    assert failure(repo, **linked("linked")) == "chart/linked is a loop of links"
    assert "does not exist" in failure(repo, **linked("../.git/config"))


def test_a_values_file_cannot_be_outside(repo, outside):
    repo.chart(config_map())
    (repo.path / "chart/ci").mkdir()
    (repo.path / "chart/ci/linked-values.yaml").symlink_to(outside)
    assert "leads out of the repository" in failure(repo)
    repo.write(config(scenarios="[{name: a, values: [../../outside.yaml]}]"))
    assert "outside the repository" in repo.check().error


@pytest.mark.parametrize("packed", [False, True])
def test_a_schema_reference_is_not_followed_and_that_is_told(repo, tmp_path, packed):
    (tmp_path / "refuses.json").write_text('{"required": ["absent"]}')
    target = (tmp_path / "refuses.json").as_uri()
    schema = json.dumps({"allOf": [{"$ref": target}]})
    sub = {"sub/Chart.yaml": "{apiVersion: v2, name: sub, version: 1.0.0}", "sub/values.schema.json": schema}
    repo.chart(config_map())
    repo.write({"chart/charts/sub.tgz": archive(sub)} if packed else {"chart/values.schema.json": schema})

    rehearsal = rehearse(repo, ["install"])

    assert rehearsal.get("install")
    assert [target in why for _, why in rehearsal.gaps] == [True]


def test_archives_are_bounded_and_stay_in_their_folder(repo, monkeypatch):
    monkeypatch.setattr(limits, "CHART_SIZE", limits.MB)
    repo.chart(config_map())
    repo.write({"chart/charts/sub.tgz": gzip.compress(bytes(2 * limits.MB))})
    assert failure(repo) == "charts/sub.tgz unpacks to more than 1 MB"
    repo.write({"chart/charts/sub.tgz": archive({"sub/../../escape": "x"})})
    assert failure(repo) == "charts/sub.tgz holds a path that leads out of it"


def test_helm_gets_none_of_our_environment(repo, tmp_path, monkeypatch):
    wrapper = tmp_path / "bin/helm"
    wrapper.parent.mkdir()
    wrapper.write_text(f'#!/bin/sh\nenv >> {tmp_path}/seen\nexec {shutil.which("helm")} "$@"\n')
    wrapper.chmod(0o755)
    monkeypatch.setenv("PATH", str(wrapper.parent), prepend=":")
    for name in ("DAYTWO_GITLAB_TOKEN", "KUBECONFIG", "HELM_PLUGINS"):
        monkeypatch.setenv(name, "very-private")
    repo.chart(config_map())
    repo.write(config(steps="[install]"))

    assert repo.check(store=None).verdict == "pass"
    assert "HELM_DRIVER=memory" in (tmp_path / "seen").read_text()
    assert "very-private" not in (tmp_path / "seen").read_text()


ENDLESS = "{{ range until 99999 }}{{ range until 99999 }}{{ end }}{{ end }}"


def test_a_render_is_stopped_at_its_time_limit_and_that_is_not_cached(repo, monkeypatch):
    monkeypatch.setenv("DAYTWO_RENDER_SECONDS", "1")
    repo.chart(ENDLESS)
    for _ in range(2):
        report = repo.check()
        assert [finding.message for finding in report.findings] == [
            "the chart does not render: helm was stopped at its time limit of 1 s"
        ]
        assert report.stats.cache_hits == 0


def test_the_time_limit_is_recognised_when_a_busy_kernel_applies_it_early(tmp_path, monkeypatch):
    monkeypatch.setenv("DAYTWO_RENDER_SECONDS", "1")
    script = "import os, time\nwhile time.process_time() < 0.55: pass\nos.kill(os.getpid(), 9)"
    with pytest.raises(programs.OverLimit, match="time limit of 1 s"):
        programs.run([sys.executable, "-c", script], tmp_path)


def test_a_render_is_stopped_at_its_memory_and_output_limits(repo, monkeypatch):
    repo.chart('{{ repeat 4000000000 "x" | len }}')
    assert failure(repo) == "helm was stopped at its memory limit of 2048 MB"
    monkeypatch.setattr(limits, "PROGRAM_OUTPUT", limits.MB)
    repo.chart(config_map(a='{{ repeat 3000000 "x" }}'))
    assert failure(repo) == "helm wrote more than its limit of 1 MB"
