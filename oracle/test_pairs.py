"""immutable-fields and data-loss agree with real upgrades, on every pair of tests/upgrade/pairs.yaml."""

import re

import pytest

from bot.kube import documents
from tests.repos import Repo
from tests.upgrade.pairs import HELMS, PAIRS, VERSIONS, rehearsed

# A pair whose head is merely invalid would be refused too, and prove nothing.
REFUSAL = re.compile(
    r"immutable|Forbidden|forbidden|may not|cannot change|only allowed for|storedVersions|ipFamilies"
    r"|is fixed|failed rule|ownership metadata|already (exists|allocated)|does not match|conflict"
)


@pytest.fixture(scope="module", params=HELMS)
def helm(request):
    return request.param


@pytest.fixture(scope="module")
def said(helm, tmp_path_factory):
    return rehearsed(Repo(tmp_path_factory.mktemp("pairs") / "repo"), helm)


def really(server, pair, helm, folder):
    """What a real install of the base and upgrade to the head come to: refused, deletes or harmless."""
    namespace = server.namespace(f"in-{pair.name}-{helm}")

    def release(command, side):
        about = {"Chart.yaml": f"apiVersion: v2\nname: app\nversion: {VERSIONS[side]}\n"}
        for name, text in (pair.files(side, helm) | about).items():
            (folder / side / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / side / name).write_text(text)
        # The server validates too, and Helm spends most of its time on reading the schemas.
        flags = ["--namespace", namespace, "--output", "json", "--disable-openapi-validation"]
        return server.helm(command, "app", folder / side, *flags, version=HELMS[helm])

    installed = release("install", "base")
    assert installed.returncode == 0, installed.stderr
    server.bind_claims(namespace)
    made = documents.load(installed.stdout)
    texts = [made.get("manifest", ""), *(hook["manifest"] for hook in made.get("hooks", ()))]
    paths = [server.path_of(body, namespace) for text in texts for body in documents.load_all(text)]
    before = {path: live["metadata"]["uid"] for path in paths if (live := server.get(path))}

    upgraded = release("upgrade", "head")
    if upgraded.returncode:
        assert REFUSAL.search(upgraded.stderr), upgraded.stderr
        return "refused"
    for path, uid in before.items():
        live = server.get(path)
        if not live or "deletionTimestamp" in live["metadata"]:
            return "deletes"
        if live["metadata"]["uid"] != uid and live["kind"] == "PersistentVolumeClaim":
            return "deletes"
    return "harmless"


@pytest.mark.parametrize("pair", PAIRS, ids=lambda pair: pair.name)
def test_daytwo_agrees_with_the_server(server, helm, said, pair, tmp_path):
    findings = said[pair.name]
    refused = any(finding[:2] == ("immutable-fields", "error") for finding in findings)
    deletes = any(check == "data-loss" for check, *_ in findings)
    verdict = "refused" if refused else "deletes" if deletes else "harmless"

    assert verdict == really(server, pair, helm, tmp_path)
    assert findings == pair.findings(helm)
