"""A host's fault may withhold a verdict, and never changes one."""

import time

import pytest

from bot.plumbing.cache import FolderStore
from tests.fleets import change, chart_repository, flux, helm_release, new, renaming_claim, text

FAULTS = {
    "503": lambda content: (503, {}, b""),
    "429": lambda content: (429, {}, b""),
    "cut": lambda content: content[: len(content) // 2 - 3],
    "cut with a length": lambda content: (200, {"Content-Length": str(len(content))}, content[:9]),
    "a page": lambda content: b"<html>Back soon</html>\n",
}


def bump(repo, server, **request):
    base = flux(apps=[chart_repository(server.url), helm_release()])
    return change(repo, base, {"apps/web.yaml": text(helm_release("2.0.0"))}, **request)


@pytest.mark.parametrize("path", ["/index.yaml", "/web-2.0.0.tgz"])
@pytest.mark.parametrize("fault", FAULTS)
def test_no_verdict_while_it_lasts_and_the_right_one_after(repo, server, tmp_path, path, fault):
    renaming_claim(server)
    whole, store = server.routes[path], FolderStore(tmp_path / "cache")
    server.routes[path] = FAULTS[fault](whole)
    assert "(asked 4 times)" in bump(repo, server, store=store).error

    server.routes[path] = [FAULTS[fault](whole), whole]
    assert new(bump(repo, server, store=store)) == ["error[data-loss]"]


def test_retry_after_is_heeded_unless_it_is_too_long(repo, server, monkeypatch):
    renaming_claim(server)
    pauses, index = [], server.routes["/index.yaml"]
    monkeypatch.setattr("bot.plumbing.faults.sleep", pauses.append)
    server.routes["/index.yaml"] = [(429, {"Retry-After": "3600"}, b""), index]
    assert "answers 429 (asked 1 time)" in bump(repo, server).error

    date = time.strftime("%a, %d %b %Y %H:%M:%S GMT", time.gmtime(time.time() + 50))
    server.routes["/index.yaml"] = [(429, {"Retry-After": wait}, b"") for wait in ("7", date)] + [index]
    assert new(bump(repo, server)) == ["error[data-loss]"]
    assert pauses[0] == 7 < pauses[1] <= 50


def test_a_dependency_whose_host_is_down_gives_no_verdict(repo, server):
    server.routes["/index.yaml"] = 502, {}, b""
    dependency = {"name": "db", "version": "1.0.0", "repository": server.url}
    about = {"apiVersion": "v2", "name": "app", "version": "1.0.0", "dependencies": [dependency]}
    report = change(repo, {"chart/Chart.yaml": text(about)}, {"chart/values.yaml": "a: 1"})
    assert (report.verdict, "answers 502" in report.error) == ("error", True)
