import itertools
import json
import subprocess

import pytest
import yaml

from bot.fetch import download, logins, versions
from bot.git.tree import FolderTree
from bot.helm.dependencies.declared import turned_off
from bot.helm.fetcher import Fetcher
from bot.model.scenario import Scenario
from bot.plumbing import limits
from bot.plumbing.cache import Cache, FolderStore, Memo
from bot.plumbing.errors import BadInput, HostFault, OutOfReach
from tests.project.chart_servers import archive
from tests.repos import reported

pytestmark = pytest.mark.usefixtures("helm_home")

LOGIN = logins.basic("user", "hunter2")


@pytest.fixture
def build(repo, tmp_path):
    def names(hosts=None, **how):
        return sorted(name for name in built(repo, tmp_path, hosts, **how) if name.startswith("charts/"))

    return names


def built(repo, tmp_path, hosts=None, flux=False, **how):
    fetcher = Fetcher(hosts, Cache(FolderStore(tmp_path / "cache")), tmp_path, Memo())
    return fetcher.git_chart(FolderTree(repo.path), "chart", flux, **how)


def depend(repo, repository, version="1.0.0", name="db", path="chart", **more):
    about = {"apiVersion": "v2", "name": path.rpartition("/")[2], "version": "1.0.0"}
    listed = [{"name": name, "version": version, "repository": repository, **more}]
    repo.write({f"{path}/Chart.yaml": yaml.safe_dump(about | {"dependencies": listed})})


def log_in(tmp_path, url):
    entry = {"name": "team", "url": url, "username": "user", "password": "hunter2"}
    (tmp_path / "repositories.yaml").write_text(yaml.safe_dump({"repositories": [entry]}))


def refusal(build, **options):
    with pytest.raises((BadInput, HostFault)) as raised:
        build(**options)
    assert "hunter2" not in str(raised.value)
    return f"{raised.value}. {getattr(raised.value, 'remedy', '')}"


def test_helm_renders_local_http_and_oci_dependencies_under_their_aliases(repo, server):
    server.publish("db", "1.0.0", "2.0.0")
    server.push("queue", "3.0.0")
    repo.chart({}, path="shared/part", name="part")
    repo.write({"shared/part/charts/inner-1.0.0.tgz": archive("inner", "1.0.0")})
    about = f"""
        apiVersion: v2
        name: app
        version: 1.0.0
        dependencies:
        - {{name: part, version: 1.x, repository: file://../shared/part}}
        - {{name: queue, version: 3.0.0, repository: oci://{server.host}/team}}
        - {{name: db, version: 1.0.0, repository: {server.url}, alias: old}}
        - {{name: db, version: ^2, repository: {server.url}/, alias: new}}
    """
    policy = "{id: seen, check: cel, with: {match: ConfigMap/*, assert: 'false', message: here}}"
    config = "version: 1\ncharts: [{path: chart, steps: [install]}]"
    repo.write({"chart/Chart.yaml": about, ".daytwo.yaml": config, ".daytwo/policies/seen.yaml": policy})
    report = repo.check()
    assert {policy for _, _, policy, _ in reported(report)} == {"seen"}
    names = sorted(ref.name for finding in report.findings for ref in finding.objects)
    assert names == ["inner-1.0.0", "new-2.0.0", "old-1.0.0", "queue-3.0.0"]


def test_the_lock_decides_and_is_fetched_once(repo, server, build):
    server.publish("db", "1.0.0", "1.1.0", "1.2.0-rc.1", "2.0.0")
    depend(repo, "@unknown", "1.x")
    assert "no repository is named unknown here" in refusal(build)
    repo.write(
        {"chart/Chart.lock": f"dependencies: [{{name: db, version: 1.0.0, repository: {server.url}}}]"}
    )
    assert build() == build() == ["charts/db-1.0.0.tgz"]
    assert [path for path, _ in server.requests] == ["/index.yaml", "/db-1.0.0.tgz"]

    depend(repo, server.url, "~1.1")
    assert "out of sync" in refusal(build)
    repo.write({"chart/Chart.lock": None})
    assert build() == build() == ["charts/db-1.1.0.tgz"]
    assert len(server.requests) == 4


def test_an_old_chart_lists_its_dependencies_in_requirements(repo, server, build):
    server.publish("db", "1.1.0", "1.10.3")
    listed = f"dependencies:\n- name: db\n  version: 1.10\n  repository: {server.url}\n"
    repo.write(
        {"chart/Chart.yaml": "apiVersion: v1\nname: a\nversion: 1.0.0", "chart/requirements.yaml": listed}
    )
    assert build() == ["charts/db-1.10.3.tgz"]


def test_flux_goes_by_the_lock_and_by_the_names_of_vendored_charts(repo, server, build):
    server.publish("db", "1.0.0", "2.0.0")
    depend(repo, server.url, "2.x")
    lock = f"dependencies: [{{name: db, version: 1.0.0, repository: {server.url}}}]"
    repo.write({"chart/Chart.lock": lock, "chart/.helmignore": "/charts/db-*.tgz"})
    assert build(flux=True) == ["charts/db-1.0.0.tgz"]
    repo.write({"chart/charts/renamed.tgz": archive("db", "0.1.0")})
    assert build(flux=True, hosts=()) == ["charts/renamed.tgz"]
    depend(repo, server.url, name="unlocked")
    assert build(flux=True, hosts=()) == ["charts/renamed.tgz", "charts/unlocked/Chart.yaml"]


def test_a_chart_from_flux_lacks_what_its_artifact_lacks(repo, tmp_path):
    def files(**how):
        return set(built(repo, tmp_path, **how)) - {"Chart.yaml"}

    repo.chart({})
    repo.write({"chart/logo.png": "", "chart/docs/a.md": "", "chart/docs/b.md": ""})
    assert files() == {"logo.png", "docs/a.md", "docs/b.md"}
    assert files(flux=True) == {"docs/a.md", "docs/b.md"}
    assert files(flux=True, ignore="/*\n!/chart") == files()
    repo.write({"chart/.sourceignore": "docs/\n!/docs/b.md\n.*"})
    assert files(flux=True) == {"logo.png", "docs/b.md"}
    with pytest.raises(BadInput, match="Flux leaves chart out of the repository's artifact"):
        files(flux=True, ignore="/chart/")


def test_a_leftover_archive_does_not_hide_a_local_chart(repo, build):
    repo.chart({}, path="db", name="db")
    repo.write({".gitignore": "*.tgz", "chart/charts/db-1.0.0.tgz": archive("db", "1.0.0")})
    depend(repo, "file://../db")
    assert build() == ["charts/db/Chart.yaml"]


@pytest.mark.parametrize(
    ("repository", "version", "complaint"),
    [
        ("file://../../db", "1.0.0", "leads out of the repository"),
        ("file://../absent", "1.0.0", "there is no chart at absent"),
        ("file://.", "1.0.0", "depends on itself"),
        ("file://../db", "2.x", "db is at version 1.0.0, not 2.x"),
        ("s3://user:hunter2@bucket", "1.0.0", "Vendor the chart under charts/"),
        ("http://user:hunter2@HOST", "5.0.0", "has no version 5.0.0; its newest is 1.0.0"),
        ("http://user:hunter2@HOST/absent", "1.0.0", "/absent/index.yaml answers 404"),
        ("http://HOST", "latest", "latest is not a version or a range"),
        ("oci://HOST/team", "1.0.0", "/team/db has no version 1.0.0"),
    ],
)
def test_a_failure_says_what_is_wrong(repo, server, build, repository, version, complaint):
    server.publish("db", "1.0.0")
    repo.chart({}, path="db", name="db")
    depend(repo, repository.replace("HOST", server.host), version)
    assert complaint in refusal(build)


@pytest.mark.parametrize("way", ["redirect", "index"])
def test_another_host_gets_no_credentials_and_must_be_allowed(repo, server, other, build, tmp_path, way):
    other.publish("db", "1.0.0")
    server.publish("db", "1.0.0", at=f"{other.url}/" if way == "index" else "")
    server.routes["/db-1.0.0.tgz"] = 302, {"Location": f"{other.url}/db-1.0.0.tgz"}, b""
    server.guarded["/"] = LOGIN
    (tmp_path / ".netrc").write_text("default login user password hunter2")
    depend(repo, server.url)
    assert "answers 401. Log in" in refusal(build)

    log_in(tmp_path, server.url)
    depend(repo, "alias:team")
    assert "DAYTWO_DEPENDENCY_HOSTS" in refusal(build, hosts=(server.host,))
    assert other.requests == []
    assert build(hosts=(server.host, other.host)) == ["charts/db-1.0.0.tgz"]
    assert other.requests == [("/db-1.0.0.tgz", None)]
    assert "DAYTWO_DEPENDENCY_HOSTS" in refusal(build, hosts=())


def test_a_registry_is_logged_in_to_and_its_blobs_are_verified(repo, server, other, build, tmp_path):
    blob = server.push("db", "1.0.0", "latest", "1.1.0+build")
    content, server.routes[blob] = server.routes[blob], (307, {"Location": f"{other.url}/blob"}, b"")
    server.routes["/token"] = b'{"token": "granted"}'
    server.guarded = {"/token": LOGIN, "/v2/": "Bearer granted"}
    server.challenge = f'Bearer realm="{server.url}/token",service="registry"'
    (tmp_path / "config.json").write_text(
        json.dumps({"auths": {server.host: {"auth": LOGIN[6:]}}}, indent="\t")
    )
    depend(repo, f"oci://{server.host}/team", "^1")
    other.routes["/blob"] = content[:-1]
    assert "does not match its digest" in refusal(build)
    other.routes["/blob"] = content
    assert build() == ["charts/db-1.1.0+build.tgz"]
    assert set(other.requests) == {("/blob", None)}


def test_a_token_service_elsewhere_gets_no_password_in_the_clear(repo, server, other, build):
    server.push("db", "1.0.0")
    server.guarded["/v2/"] = "Bearer public"
    server.challenge = f'Bearer realm="{other.url}/token"'
    other.routes["/token"] = b'{"access_token": "public"}'
    depend(repo, f"oci://user:hunter2@{server.host}/team")
    assert "DAYTWO_DEPENDENCY_HOSTS" in refusal(build, hosts=(server.host,))
    assert build() == ["charts/db-1.0.0.tgz"]
    assert other.requests == [("/token", None)]


def test_downloads_are_bounded(repo, server, build, monkeypatch):
    depend(repo, server.url)
    server.routes["/index.yaml"] = 302, {"Location": "/index.yaml"}, b""
    assert "redirects more than 5 times" in refusal(build)
    monkeypatch.setattr(limits, "CHART_SIZE", limits.MB)
    server.routes["/index.yaml"] = 200, {}, itertools.repeat(b"#" * 65536)
    assert "is larger than 1 MB" in refusal(build)
    monkeypatch.setattr(download, "SECONDS", 0)
    assert "took longer than 0 s" in refusal(build)


def test_constraints_are_read_as_helm_reads_them(repo):
    numbers = [
        "*",
        "0",
        "1",
        "1.x",
        "0.2",
        "1.2",
        "1.2.x",
        "0.0.3",
        "0.2.3",
        "v1.2.3",
        "1.2.3-0",
        "1.2.3-rc.2",
    ]
    constraints = [sign + each for sign in ["", ">", ">= ", "<", "<=", "~", "^"] for each in numbers[1:]]
    constraints += ["*", "!=1.2.3", "1.x.x", ">=1.2, <2", ">1 <3 || 0.2.x", "1.2 - 1.3", ">=0.0.0-0"]
    known = [
        "0.0.3",
        "0.0.4",
        "0.2.5",
        "0.3.0",
        "1.2.0",
        "v1.2.3",
        "1.2.3-rc.10",
        "1.2.4+a",
        "1.3.0",
        "2.0.0",
    ]
    pairs = list(itertools.product(constraints, known))
    template = "a: [{{ range .Values.pairs }}{{ semverCompare (first .) (last .) }}, {{ end }}]"
    repo.chart(template, json.dumps({"pairs": pairs}))
    rendered = subprocess.run(["helm", "template", repo.path / "chart"], capture_output=True, check=True)
    answers = zip(pairs, yaml.safe_load(rendered.stdout)["a"], strict=True)
    assert [(pair, fits) for pair, fits in answers if versions.satisfies(pair[1], pair[0]) != fits] == []


@pytest.mark.parametrize(
    ("condition", "defaults", "file", "assigned", "is_off"),
    [
        ("db.enabled", "db: {enabled: false}", "", (), True),
        ("db.enabled", "db: {enabled: true}", "db: {enabled: false}", (), True),
        ("db.enabled,other", "", "", ("db.enabled=false",), True),
        ("db.enabled", "db: {enabled: false}", "", ("db.enabled=true",), False),
        ("db.enabled", "db: {enabled: false}", "db: {enabled: null}", (), False),
        ("db.enabled", "db: {enabled: 'false'}", "", (), False),
        ("db.enabled,other", "other: false", "", (), False),
        ("", "db: {enabled: false}", "", (), False),
    ],
)
def test_a_dependency_is_off_only_where_its_own_defaults_cannot_matter(
    repo, condition, defaults, file, assigned, is_off
):
    depend(repo, "https://charts.example.com", condition=condition)
    repo.write({"chart/values.yaml": defaults, "v.yaml": file})
    scenario = Scenario("chart", "a", "a", values=("v.yaml",), set=assigned)
    assert turned_off(FolderTree(repo.path), scenario) == ({"db"} if is_off else set())


@pytest.mark.parametrize(("version", "alias"), [("1.0.0", "db"), ("1.x.x", "other"), (">0.1", "other")])
def test_helm_renders_the_same_without_a_dependency_that_is_off(repo, server, tmp_path, version, alias):
    server.publish("db", "1.0.0")
    repo.chart("kind: ConfigMap\napiVersion: v1\ndata: {{ toJson .Values }}", f"{alias}: {{enabled: false}}")
    depend(repo, server.url, version, condition=f"{alias}.enabled", alias=alias)

    def rendered(hosts, off):
        folder = tmp_path / str(len(off))
        files = built(repo, tmp_path, hosts, off=off)
        for name, file in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(file.read())
        return subprocess.run(["helm", "template", folder], capture_output=True, check=True).stdout

    with pytest.raises(OutOfReach):
        rendered((), ())
    assert rendered((), {"db"}) == rendered(None, ())


def test_a_scenario_is_checked_without_a_dependency_that_it_switches_off(repo, server):
    repo.chart("{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}")
    depend(repo, server.url, condition="db.enabled")
    repo.write({"chart/ci/with-values.yaml": "db: {enabled: true}"})
    repo.write({"chart/ci/without-values.yaml": "db: {enabled: false}"})
    [finding] = repo.check(dependency_hosts=()).findings
    assert (finding.policy, finding.scenarios) == ("coverage", ("with",))
    assert finding.severity == "warning" and "DAYTWO_DEPENDENCY_HOSTS" in finding.remedy


@pytest.mark.parametrize(("hosts", "asked"), [(None, True), ("", False), ("localhost:1, 127.0.0.1:*", True)])
def test_the_command_line_asks_only_the_allowed_hosts(repo, server, monkeypatch, hosts, asked):
    server.publish("db", "1.0.0")
    repo.chart("{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}")
    depend(repo, server.url)
    if hosts is not None:
        monkeypatch.setenv("DAYTWO_DEPENDENCY_HOSTS", hosts)
    done = repo.daytwo("render", "--no-cache")
    assert (done.returncode, bool(server.requests)) == (0 if asked else 2, asked)


def test_a_malformed_mirror_stops_the_command(repo, monkeypatch):
    repo.chart({})
    monkeypatch.setenv("DAYTWO_MIRRORS", "ghcr.io=127.0.0.1")
    done = repo.daytwo("check")
    assert done.returncode == 2 and "DAYTWO_MIRRORS: pair 1 must look like" in done.stdout + done.stderr
