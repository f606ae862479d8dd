"""A dry run runs no hook, so what a real release does with one is compared here."""

import pytest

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
