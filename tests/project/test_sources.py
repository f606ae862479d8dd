import hashlib
import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from bot.fetch import download, mirrors
from bot.helm.fetcher import Fetcher, GitRef
from bot.kube import documents
from bot.plumbing import limits
from bot.plumbing.cache import Cache, FolderStore, Memo
from bot.plumbing.errors import BadInput, HostFault, OutOfReach
from tests.project.chart_servers import LAYER, ChartServer, archive

pytestmark = pytest.mark.usefixtures("helm_home")


@pytest.fixture
def review(tmp_path):
    """Each call gives the fetcher of a new review. They share a cache."""
    cache = Cache(FolderStore(tmp_path / "cache"))
    return lambda hosts=("127.0.0.1",): Fetcher(hosts, cache, tmp_path, Memo())


def version(files):
    assert {file.path for file in files.values()} == {None}
    return documents.mapping(files["Chart.yaml"].read())["version"]


def failure(call, *arguments):
    with pytest.raises((BadInput, HostFault)) as raised:
        call(*arguments)
    kinds = {OutOfReach: "out of reach", HostFault: "host fault", BadInput: "error"}
    kind = next(name for one, name in kinds.items() if isinstance(raised.value, one))
    return kind, str(raised.value).partition(" (asked")[0]


def digest(content):
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


def test_one_index_serves_every_chart_and_thread_of_a_review(server, review):
    server.publish("db", "1.0.0", "1.0.0+b", "v1.1.0", "2.0.0-rc.1")
    fetcher = review()
    with ThreadPoolExecutor(4) as pool:
        charts = pool.map(lambda wanted: fetcher.chart(server.url, "db", wanted), ["1.0.0+b", "", "1.x"] * 2)
        assert list(map(version, charts)) == ["1.0.0+b", "v1.1.0", "v1.1.0"] * 2
    assert failure(fetcher.chart, server.url, "db", "3.0.0") == (
        "error",
        f"db at {server.url} has no version 3.0.0; its newest is v1.1.0",
    )
    assert failure(fetcher.chart, server.url, "bd", "1") == ("error", f"{server.url} has no chart named bd")
    assert sorted(path for path, _ in server.requests) == ["/db-1.0.0+b.tgz", "/db-v1.1.0.tgz", "/index.yaml"]


def test_a_registry_is_asked_by_tag_range_or_digest(server, review):
    server.push("db", "1.0.0", "v1.5.0", "4512873", "latest")
    fetcher, team = review(), f"oci://{server.host}/team"
    pinned = digest(server.routes["/v2/team/db/manifests/1.0.0"])
    server.routes[f"/v2/team/db/manifests/{pinned}"] = server.routes["/v2/team/db/manifests/1.0.0"]
    assert version(fetcher.chart(team, "db", "*")) == "1.0.0"
    tags = {"*": "v1.5.0", "4512873": 4512873, "latest": "latest", f"latest@{pinned}": "1.0.0"}
    assert {tag: version(fetcher.chart(f"{team}/db", "", tag)) for tag in tags} == tags
    assert version(fetcher.chart(f"{team}/db", "", "latest", pinned)) == "1.0.0"
    assert failure(fetcher.chart, team, "db", "2.0.0") == (
        "error",
        f"{team}/db has no version 2.0.0; its newest is 1.0.0",
    )
    assert failure(fetcher.chart, team, "db", "../../x")[0] == "error"
    assert len(server.requests) == len(set(server.requests)) + 1  # one blob, by tag and by digest
    server.guarded["/v2/"] = "a login"
    assert failure(fetcher.chart, team, "private", "1.0.0")[0] == "out of reach"


@pytest.mark.parametrize(("stored", "selected"), [(LAYER, ""), ("a/b.tar+gzip", ""), ("a/b", "a/b")])
def test_the_chart_is_found_among_the_layers(server, review, stored, selected):
    blob = server.push("db", "1.0.0").rpartition("/")[2]
    provenance = {"mediaType": "application/vnd.cncf.helm.chart.provenance.v1.prov", "digest": digest(b"")}
    layers = [provenance, {"mediaType": stored, "digest": blob}]
    server.routes["/v2/team/db/manifests/1.0.0"] = json.dumps({"layers": layers}).encode()
    url = f"oci://{server.host}/team/db"
    assert version(review().chart(url, "", "1.0.0", layer=selected)) == "1.0.0"
    assert "has no layer of type x/y" in failure(review().chart, url, "", "1.0.0", "", "x/y")[1]


def test_a_fetched_chart_is_unpacked_within_the_limits(server, review, monkeypatch):
    server.publish("db", "1.0.0")
    monkeypatch.setattr(limits, "CHART_SIZE", 2 * len(archive("db", "1.0.0")))
    assert "unpacks to more than" in failure(review().chart, server.url, "db", "1.0.0")[1]


def test_a_host_that_is_down_is_tried_for_one_chart_only(server, review):
    server.routes["/a/index.yaml"] = 200, {"Content-Length": "9"}, b"cut"
    fetcher = review()
    failures = {failure(fetcher.chart, f"{server.url}/{path}", "db", "1") for path in "aab"}
    failures.add(failure(fetcher.repositories.tree, f"{server.url}/c", GitRef()))
    assert failures == {("host fault", "127.0.0.1 cannot be reached, or stopped answering")}
    assert len(server.requests) == 4


def test_mirrors_apply_to_what_an_index_or_a_redirect_names(server, other, review, monkeypatch):
    server.publish("db", "1.0.0", at="https://files.example.com/")
    server.routes["/db-1.0.0.tgz"] = 302, {"Location": "https://cdn.example.com/db-1.0.0.tgz"}, b""
    server.routes["/oci/index.yaml"] = (
        b"entries: {db: [{version: 2.0.0, urls: ['oci://r.example/db:2.0.0']}]}"
    )
    other.publish("db", "1.0.0")
    other.push("db", "2.0.0")
    charts = "https://user:hunter2@charts.example.com"
    assert failure(review().chart, charts, "db", "1.0.0")[0] == "out of reach"
    pairs = f"https://charts.example.com/={server.url} https://files.example.com={server.url}/"
    pairs += f" https://cdn.example.com={other.url}\noci://r.example=oci://{other.host}/team"
    monkeypatch.setenv("DAYTWO_MIRRORS", pairs)
    assert version(review().chart(charts, "db", "1.0.0")) == "1.0.0"
    assert version(review().chart("oci://r.example", "db", "*")) == "2.0.0"
    assert version(review().chart(f"{charts}/oci", "db", "*")) == "2.0.0"
    assert {login for _, login in server.requests} == {None}
    assert "127.0.0.1 is not in" in failure(review(()).chart, charts, "db", "1.0.0")[1]


def test_the_longest_prefix_of_whole_names_decides():
    table = mirrors.parse("https://=http://m/all https://h/a=https://h/a/copy git@h:=https://h/git")
    expected = {
        "https://h/a.git": "https://h/a/copy.git",
        "https://h/a/copy/x": "https://h/a/copy/x",
        "https://h/ab": "http://m/all/h/ab",
        "git@h:a/b": "https://h/git/a/b",
        "oci://h/a": "oci://h/a",
    }
    assert {url: mirrors.mirrored(url, table) for url in expected} == expected


@pytest.mark.parametrize(
    "text",
    ["a.io=b.io", "oci://a", "oci://a=ssh://b", "oci://a=oci://b,oci://c=oci://d", "oci://a=oci://u:pw@b"],
)
def test_a_malformed_mirror_is_refused(text):
    with pytest.raises(ValueError, match=r"^pair 2 "):
        mirrors.parse(f"oci://x=oci://y {text}")


@pytest.fixture
def upstream(repo, server):
    """The commits of chart versions 1 to 4. The second has no ref, and the last is on a branch."""
    commits = []
    for number in range(1, 5):
        if number == 4:
            repo.git("switch", "--quiet", "--create", "next")
        repo.chart({}, version=f"{number}.0.0")
        commits.append(repo.commit())
    repo.git("tag", "--annotate", "--message", "first", "v1.0.0", commits[0])
    repo.git("tag", "20240101", commits[2])
    repo.git("switch", "--quiet", "main")
    server.clones["up"] = repo.path
    return commits


def test_another_repository_is_fetched_at_a_ref(server, review, upstream, monkeypatch):
    fetcher, url = review(), f"{server.url}/up"
    refs = {
        GitRef(): 2,
        GitRef(branch="next"): 3,
        GitRef(branch="next", tag="v1.0.0"): 0,
        GitRef(tag="20240101", semver="*"): 0,
        GitRef(name="refs/heads/next"): 3,
        GitRef(name="1.x"): 0,
        GitRef(name=upstream[3][:8]): 3,
        GitRef(branch="main", commit=upstream[1]): 1,
    }
    assert {ref: upstream.index(fetcher.repositories.tree(url, ref).commit) for ref in refs} == refs
    tree = fetcher.repositories.tree(url, GitRef(tag="v1.0.0"))
    assert tree is fetcher.repositories.tree(url, GitRef(commit=upstream[0]))
    assert version(fetcher.git_chart(tree, "./chart/", flux=True)) == "1.0.0"
    assert failure(fetcher.git_chart, tree, "charts", False) == ("error", "there is no chart at charts")
    missing = {
        GitRef(branch="--upload-pack=x"): "branch --upload-pack=x",
        GitRef(tag="v2.0.0"): "version v2.0.0; its newest is v1.0.0",
        GitRef(commit="1" * 40): f"commit {'1' * 40}",
    }
    for ref, what in missing.items():
        assert failure(fetcher.repositories.tree, url, ref) == ("error", f"{url} has no {what}")

    assert failure(fetcher.repositories.tree, "ssh://git@example.com/up", GitRef())[0] == "out of reach"
    monkeypatch.setenv("DAYTWO_MIRRORS", f"ssh://git@example.com={server.url}")
    assert review().repositories.tree("ssh://git@example.com/up", GitRef()).commit == upstream[2]


def test_a_git_fetch_stays_on_its_host_and_within_its_limits(repo, server, other, review, monkeypatch):
    repo.write({"large": os.urandom(limits.MB + 1)})
    commit = repo.commit()
    server.clones["up"] = repo.path
    moved = 301, {"Location": f"{server.url}/up/info/refs?service=git-upload-pack"}, b""
    server.routes["/old/info/refs"] = other.routes["/old/info/refs"] = moved
    assert "redirects to another host" in failure(review().repositories.tree, f"{other.url}/old", GitRef())[1]
    assert (
        "is not in DAYTWO_DEPENDENCY_HOSTS"
        in failure(review(()).repositories.tree, f"{server.url}/up", GitRef())[1]
    )
    assert server.requests == []
    assert review().repositories.tree(f"http://user:hunter2@{server.host}/old", GitRef()).commit == commit
    assert {login for _, login in server.requests} == {None}
    assert failure(review().repositories.tree, f"{server.url}/private", GitRef())[0] == "out of reach"

    monkeypatch.setattr(limits, "FETCHED_REPOSITORY_SIZE", limits.MB)
    fetcher, url = review(), f"{server.url}/up"
    assert failure(fetcher.repositories.tree, url, GitRef()) == (
        "out of reach",
        f"the commit at {url} is larger than 1 MB",
    )
    fetcher = review()
    failure(fetcher.repositories.tree, url, GitRef(branch="absent"))  # lists the refs while there is time
    monkeypatch.setattr(download, "SECONDS", 0)
    assert failure(fetcher.repositories.tree, url, GitRef()) == (
        "host fault",
        f"fetching {url} takes too long",
    )


def test_fetching_works_over_tls_and_through_a_proxy(repo, other, review, certificate, monkeypatch):
    commit = repo.commit()
    with ChartServer(certificate) as server:
        server.publish("db", "1.0.0", "2.0.0")
        server.push("db", "3.0.0")
        server.clones["up"] = repo.path
        assert "certificate that is not trusted" in failure(review().chart, server.url, "db", "1.0.0")[1]
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(certificate))
        assert version(review().chart(server.url, "db", "1.0.0")) == "1.0.0"

        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.setenv(name, "")
        monkeypatch.setenv("https_proxy", other.url)
        monkeypatch.setenv("DAYTWO_MIRRORS", f"oci://r.example={server.url}")
        server.requests.clear()
        assert version(review().chart(server.url, "db", "2.0.0")) == "2.0.0"
        assert version(review().chart("oci://r.example/team", "db", "3.0.0")) == "3.0.0"
        assert review().repositories.tree(f"{server.url}/up", GitRef()).commit == commit
        assert other.requests == [(server.host, None)] * len(server.requests)
        server.shutdown()
