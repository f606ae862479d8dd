"""What a release does with objects that exist, and how it applies them after the other Helm."""

import pytest

from tests.repos import reported
from tests.upgrade.changes import thing
from tests.upgrade.pairs import HELMS

OURS = {"app.kubernetes.io/managed-by": "Helm"}


def config(helm, namespace, more):
    chart = f"path: chart, helm: '{helm}', namespace: {namespace}, {more}"
    return {".daytwo.yaml": f"version: 1\ncharts: [{{{chart}}}]"}


@pytest.mark.parametrize("helm", HELMS)
@pytest.mark.parametrize(
    ("name", "labels", "release", "refused"),
    [("unlabelled", {}, "app", True), ("theirs", OURS, "other", True), ("ours", OURS, "app", False)],
)
def test_an_install_meets_an_object(repo, server, helm, name, labels, release, refused):
    namespace = server.namespace(f"meets-{name}-{helm}")
    annotations = {"meta.helm.sh/release-name": release, "meta.helm.sh/release-namespace": namespace}
    metadata = {"name": "settings", "labels": labels, "annotations": annotations}
    server.create(f"/api/v1/namespaces/{namespace}/configmaps", {"metadata": metadata})
    repo.chart(thing("v1", "ConfigMap", "settings"))
    repo.write({"there.yaml": thing("v1", "ConfigMap", "settings", metadata)})
    repo.write(config(HELMS[helm], namespace, "steps: [install], cluster: [../there.yaml]"))

    real = server.helm("install", "app", repo.path / "chart", "-n", namespace, version=HELMS[helm])

    assert (bool(real.returncode), "ownership metadata" in real.stderr) == (refused, refused), real.stderr
    assert bool(reported(repo.check(), "immutable-fields")) == refused


HOOK = {
    "annotations": {"helm.sh/hook": "pre-install,pre-upgrade", "helm.sh/hook-delete-policy": "hook-failed"}
}
PODS = {"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [{"name": "web", "image": "web:1"}]}}


def deployment(strategy):
    spec = {"selector": {"matchLabels": {"app": "web"}}, "template": PODS, "strategy": {"type": strategy}}
    return thing("apps/v1", "Deployment", "web", spec=spec)


# The first is refused under server-side apply alone, the second under client-side apply alone.
CHARTS = {
    "recreate": (deployment("RollingUpdate"), deployment("Recreate")),
    "hook": (thing("v1", "ConfigMap", "stays", HOOK),) * 2,
}


@pytest.mark.parametrize("helms", ["34", "43"])
@pytest.mark.parametrize("name", CHARTS)
def test_an_upgrade_with_the_other_helm_is_applied_client_side(repo, server, helms, name):
    namespace = server.namespace(f"across-{name}-{helms}")
    for command, helm, chart in zip(("install", "upgrade"), helms, CHARTS[name], strict=True):
        repo.chart(chart)
        repo.write(config(HELMS[helm], namespace, "steps: [upgrade]"))
        repo.commit()
        real = server.helm(command, "app", repo.path / "chart", "-n", namespace, version=HELMS[helm])
        assert command == "upgrade" or not real.returncode, real.stderr

    said = [state for state, *_ in reported(repo.check(base="HEAD~"), "immutable-fields") if state != "fixed"]
    assert (bool(real.returncode), bool(said)) == (name == "hook", name == "hook"), real.stderr
