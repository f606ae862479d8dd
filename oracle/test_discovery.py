"""The table of kinds says what real servers serve."""

import pytest

from bot.kube import kinds
from oracle.server import running


def discovered(server):
    groups = server.get("/apis")["groups"]
    found = {}
    for api_version in [
        "v1",
        *(version["groupVersion"] for group in groups for version in group["versions"]),
    ]:
        group, _, version = api_version.rpartition("/")
        if group.endswith("example.com"):
            continue
        for resource in server.get(f"/apis/{api_version}" if group else "/api/v1")["resources"]:
            if "/" not in resource["name"]:
                facts = resource["name"], resource["namespaced"], tuple(resource.get("shortNames", ()))
                found[group, version, resource["kind"]] = facts
    return found


def tabled(kube):
    return {
        (kind.group, version, kind.kind): (kind.plural, kind.namespaced, kind.short_names)
        for kind in kinds.served(kube)
        for version in kind.versions
    }


def test_the_newest_version(server):
    assert tabled(kinds.NEWEST) == discovered(server)


@pytest.mark.parametrize("kube", ["1.21", "1.25", "1.30"])
def test_an_older_version(kube, tmp_path):
    with running(tmp_path, kube) as server:
        assert tabled(kube) == discovered(server)
