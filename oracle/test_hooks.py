"""A dry run runs no hook, so what a real release does with one is compared here."""

import pytest

from tests.rehearsal.charts import config
from tests.repos import reported
from tests.upgrade.pairs import HELMS


@pytest.mark.parametrize("helm", HELMS.values())
@pytest.mark.parametrize(("event", "fails"), [("pre-install", True), ("test", False)])
def test_a_hook_with_only_a_generated_name(repo, server, helm, event, fails):
    metadata = f"{{generateName: setup-, annotations: {{helm.sh/hook: {event}}}}}"
    repo.chart(f"apiVersion: v1\nkind: ConfigMap\nmetadata: {metadata}")
    repo.write({".daytwo.yaml": f"version: 1\ncharts: [{{path: chart, helm: '{helm}', steps: [install]}}]"})
    real = server.helm("install", f"unnamed-{event}-{helm}", repo.path / "chart", version=helm)
    said = [real.stderr, str(reported(repo.check(), "renders"))]
    assert ["resource name may not be empty" in text for text in said] == [fails, fails]


@pytest.mark.parametrize("helm", HELMS.values())
def test_an_object_that_turns_into_a_pre_upgrade_hook_is_deleted(repo, server, helm):
    """The hook makes it anew, and then the upgrade removes it for having left the manifest."""
    namespace = server.namespace(f"turns-hook-{helm[0]}")
    repo.write(config(helm=f"'{helm}'", namespace=namespace))
    exists = []
    for command, annotations in (("install", "{}"), ("upgrade", "{helm.sh/hook: pre-upgrade}")):
        repo.chart(f"apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: a, annotations: {annotations}}}")
        repo.commit()
        real = server.helm(command, "app", repo.path / "chart", "--namespace", namespace, version=helm)
        assert not real.returncode, real.stderr
        exists.append(bool(server.get(f"/api/v1/namespaces/{namespace}/configmaps/a")))
    assert exists == [True, False]
    assert reported(repo.check(base="HEAD~", only=("data-loss",)), "data-loss")
