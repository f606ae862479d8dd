"""Comments, indentation and flow style in a chart change neither its findings nor the number of renders."""

import random
import re

import pytest
import yaml

from bot.plumbing.cache import FolderStore
from tests.repos import Repo

REMARKS = [
    "shuffle sharding",
    "randAlphaNum",
    "randInt 0 2, genCA, uuidv4",
    "lookup",
    "now and then, the keys or values differ",
    "tpl .Values.unread .",
    ".Release.Revision .Release.Namespace",
    ".Files.Get .Capabilities.KubeVersion",
    "echo ${HOME}",
]
# Each name stands for an action, which YAML must not quote or fold.
ACTIONS = {
    "THE_APP": "{{ .Values.app }}",
    "THE_PORT": "{{ .Values.service.port }}",
    "THE_CLAIM": "{{ .Values.storage.claim }}",
    "THE_PASSWORD": "{{ randAlphaNum 16 | quote }}",
}
LABELS = {"app": "THE_APP"}
POD = {"metadata": {"labels": LABELS}, "spec": {"containers": [{"name": "web", "image": "web:1"}]}}
BASE = {"app": "web", "service": {"port": 80}, "storage": {"claim": "data"}}
HEAD = {"app": "site", "service": {"port": 0}, "storage": {"claim": "files"}}
EXAMPLE = {"service": {"prot": 81}}


def thing(kind, name, api="v1", **rest):
    return {"apiVersion": api, "kind": kind, "metadata": {"name": name}, **rest}


STEADY = [
    thing("Deployment", "web", "apps/v1", spec={"selector": {"matchLabels": dict(LABELS)}, "template": POD}),
    thing("Service", "web", spec={"selector": LABELS, "ports": [{"port": "THE_PORT"}]}),
    thing(
        "PersistentVolumeClaim",
        "THE_CLAIM",
        spec={"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}},
    ),
]
CHARTS = {
    "steady": STEADY,
    "random": [*STEADY, thing("Secret", "login", stringData={"password": "THE_PASSWORD"})],
}
NEW = {"immutable-fields", "valid-objects", "data-loss", "values"}


def laid_out(document, dice, is_template=False):
    """With no dice, in block style with two spaces and no comment."""
    style, indent = (dice.choice([False, None, True]), dice.randint(2, 6)) if dice else (False, 2)
    text = yaml.safe_dump(document, default_flow_style=style, indent=indent, width=1000, sort_keys=False)
    forms = ["{line}", "# {remark}\n{line}", "{line}  # {remark}", "\n{line}"]
    if is_template:
        forms.append("{{{{/* {remark} */}}}}\n{line}")
    lines = [
        dice.choice(forms).format(line=line, remark=dice.choice(REMARKS)) if dice else line
        for line in text.splitlines()
    ]
    return re.sub(r"THE_[A-Z]+", lambda name: f"{ACTIONS[name[0]]} ", "\n".join(lines)) + "\n"


def outcome(folder, objects, dice=None):
    """The findings of one change, and the renders that it takes with an empty cache."""
    repo = Repo(folder / "repo")
    repo.chart({f"{one['kind']}.yaml": laid_out(one, dice, is_template=True) for one in objects})
    repo.write({"chart/values.yaml": laid_out(BASE, dice), "chart/ci/small-values.yaml": "{}"})
    base = repo.commit()
    repo.write(
        {"chart/values.yaml": laid_out(HEAD, dice), "chart/ci/small-values.yaml": laid_out(EXAMPLE, dice)}
    )
    report = repo.check(base=base, store=FolderStore(folder / "cache"))
    assert report.error is None, report.error
    findings = sorted(
        (one.policy, one.state, one.severity, one.fingerprint, one.message) for one in report.findings
    )
    return findings, report.stats.renders


@pytest.fixture(scope="module", params=CHARTS)
def plain(request, tmp_path_factory):
    objects = CHARTS[request.param]
    findings, renders = outcome(tmp_path_factory.mktemp("plain"), objects)
    assert {policy for policy, state, *_ in findings if state == "new"} == NEW
    return objects, (findings, renders)


@pytest.mark.parametrize("seed", range(3))
def test_layout_changes_neither_findings_nor_renders(plain, seed, tmp_path):
    objects, expected = plain
    assert outcome(tmp_path, objects, random.Random(seed)) == expected


def test_a_comment_that_names_the_upgrade_flag_costs_no_render(repo, tmp_path):
    renders = []
    for comment in ("# the same at each release", "# no need for .Release.IsUpgrade"):
        repo.chart(f"{comment}\n{yaml.safe_dump(thing('ConfigMap', 'settings'))}")
        renders.append(repo.check(store=FolderStore(tmp_path / str(len(renders)))).stats.renders)
    assert renders[0] == renders[1]
