"""Generated Flux, Argo CD and overlay repositories, parts of which cannot be built."""

import copy
import random

import pytest

from bot.report import markdown
from tests.fleets import (
    REMOTE_BASE,
    application,
    change,
    chart_repository,
    claim,
    deployment,
    helm_release,
    kustomization,
    publish,
    settings,
    text,
)
from tests.flux.manifests import bootstrap, thing

PLUGIN = {"apiVersion": "plugins.test/v1", "kind": "Decrypt", "metadata": {"name": "a"}}
UNBUILDABLE = [
    {},
    {},
    {"resources": [REMOTE_BASE]},
    {"resources": [REMOTE_BASE], "patches": [{"patch": text(deployment("remote"))}]},
    {"helmCharts": [{"name": "db", "repo": "https://charts.test", "version": "1.0.0"}]},
    {"generators": [text(PLUGIN)]},
]
CHART = {
    "values.yaml": "port: 80",
    "templates/web.yaml": text(
        deployment("NAME", envFrom=[{"configMapRef": {"name": "app0-settings"}}])
    ).replace("NAME", "'{{ .Release.Name }}'"),
    "templates/service.yaml": "apiVersion: v1\nkind: Service\nmetadata: {name: {{ .Release.Name }} }\n"
    "spec: {ports: [{port: {{ .Values.port }} }]}",
}


def generated(dice, url):
    """The files that hold one object each, and the others."""
    objects, others, units = {}, {}, []
    for name in (f"app{number}" for number in range(4)):
        deployer = dice.choice(["flux", "flux", "argocd", "nothing"]) if units else "flux"
        bodies = [settings(f"{name}-settings"), dice.choice([claim, deployment])(f"{name}-main")]
        bodies += [helm_release(name=f"{name}-web", chart=dice.choice(["web", "web", "absent"]))] * (
            deployer == "flux"
        )
        bodies += [] if units else [chart_repository(url), thing("Namespace", "default", None)]
        home = dice.choice([f"overlays/{name}", f"bases/{name}"])
        objects |= {f"{home}/{body['metadata']['name']}.yaml": body for body in bodies}
        listed = [
            f"{body['metadata']['name']}.yaml" for body in bodies[: None if dice.random() < 0.8 else -1]
        ]
        if home.startswith("bases"):
            others[f"{home}/kustomization.yaml"], listed = text({"resources": listed}), [f"../../{home}"]
        odd = dice.choice(UNBUILDABLE) if units else {}
        others[f"overlays/{name}/kustomization.yaml"] = text(
            odd | {"resources": [*listed, *odd.get("resources", [])]}
        )
        if deployer == "flux":
            hidden = {"postBuild": {"substituteFrom": [{"kind": "Secret", "name": "absent"}]}}
            units.append(kustomization(name, f"overlays/{name}", **dice.choice([{}, hidden])))
        elif deployer == "argocd":
            tool = dice.choice([{}, {}, {"plugin": {"name": "own"}}])
            objects[f"argo/{name}.yaml"] = application(name, f"overlays/{name}", **tool)
    objects |= {f"clusters/prod/{unit['metadata']['name']}.yaml": unit for unit in units}
    return objects, others | bootstrap("clusters/prod")


def labelled(body, labels):
    return body | {"metadata": body["metadata"] | {"labels": labels}}


@pytest.fixture
def fleet(repo, server, seed):
    publish(server, {"1.0.0": CHART})
    dice = random.Random(seed)
    objects, others = generated(dice, server.url)
    repo.write(others | {path: text(body) for path, body in objects.items()})
    return dice, objects


@pytest.mark.parametrize("seed", range(5))
def test_a_certain_fault_never_gets_the_green(repo, fleet):
    dice, objects = fleet
    for path in dice.sample(sorted(objects), 4):
        report = change(repo, {}, {path: text(labelled(objects[path], {"tier": "very fast!"}))})
        assert report.error is None
        assert "✅ daytwo" not in markdown.render(report), path
        repo.git("checkout", ".")


def edited(dice, body):
    body = copy.deepcopy(body)
    if body["kind"] == "Namespace":
        return labelled(body, {"pod-security.kubernetes.io/enforce": "restricted"})
    if body["kind"] == "HelmRelease":
        body["spec"] |= dice.choice([{"values": {"port": 0}}, {"values": {"port": True}, "suspend": True}])
    elif body["kind"] in ("ConfigMap", "Deployment"):
        body["metadata"]["name"] = dice.choice(["app0-web", "Not_a_name"])
    else:
        return labelled(body, {"tier": "very fast!"})
    return body


def errors(report):
    assert report.error is None
    return {
        (one.policy, ref) for one in report.findings if one.blocks and not one.is_gap for ref in one.objects
    }


@pytest.mark.parametrize("seed", range(4))
def test_a_base_hides_no_error_that_whole_runs_differ_by(repo, fleet):
    dice, objects = fleet
    repo.commit()
    before, shown = errors(repo.check()), set()
    for path in [path for path in objects if path.endswith("/default.yaml")] + dice.sample(
        sorted(objects), 2
    ):
        against_base = errors(change(repo, {}, {path: text(edited(dice, objects[path]))}))
        shown |= against_base
        assert errors(repo.check()) - before <= against_base, path
        repo.git("checkout", ".")
    assert shown
