"""HelmReleases below a top chart: their charts are fetched, rendered and checked like the top one."""

import json

import pytest
import yaml

from bot.report import markdown, once
from tests.project.chart_servers import ChartServer, archive
from tests.rehearsal.charts import config, rehearse
from tests.repos import reported

pytestmark = pytest.mark.slow

STORE = """
apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ .Release.Name }} }
spec:
  selector: {matchLabels: {app: {{ .Values.app | quote }} }}
  template:
    metadata: {labels: {app: {{ .Values.app | quote }} }}
    spec: {containers: [{name: main, image: "store:{{ .Chart.Version }}"}]}
{{- if .Values.disk }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: disk}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
{{- end }}
"""
ECHO = """
apiVersion: v1
kind: ConfigMap
metadata: {name: echo}
data: {values: {{ toJson .Values | quote }}, release: "{{ .Release.Namespace }}/{{ .Release.Name }}"}
"""
LOGIN = """
apiVersion: v1
kind: Secret
metadata: {name: {{ .Release.Name }}-login}
stringData: {word: {{ .Values.word | default (randAlpha 12) | quote }} }
"""
GATED = """
apiVersion: v1
kind: ConfigMap
metadata: {name: gated}
data:
  title: "{{ .Values.%s }}"
  {{- if .Values.route.enabled }}
  route: "{{ .Values.route.tls }} {{ .Values.sso.enabled }}"
  {{- end }}
"""
CHARTS = {
    ("store", "1.0.0"): {"templates/a.yaml": STORE, "values.yaml": "app: store"},
    ("store", "1.1.0"): {"templates/a.yaml": STORE, "values.yaml": "app: store"},
    ("store", "2.0.0"): {"templates/a.yaml": STORE, "values.yaml": "app: renamed"},
    ("store", "3.0.0"): {"templates/a.yaml": '{{ required "give a size" .Values.size }}'},
    ("echo", "1.0.0"): {"templates/a.yaml": ECHO, "values.yaml": "own: 1", "small.yaml": "size: small"},
    ("gated", "1.0.0"): {"templates/a.yaml": GATED % "title", "values.yaml": "route: {enabled: false}"},
    ("gated", "2.0.0"): {
        "templates/a.yaml": GATED % "page.title",
        "values.yaml": "{route: {enabled: false}, page: {}}",
    },
    ("login", "1.0.0"): {"templates/a.yaml": LOGIN},
    ("picky", "1.0.0"): {
        "templates/a.yaml": '{{ if not (.Capabilities.APIVersions.Has "metrics.example.com/v1") }}'
        '{{ fail "install the CRDs" }}{{ end }}'
    },
}


@pytest.fixture(scope="module")
def charts():
    with ChartServer() as server:
        entries = {}
        for (name, version), files in CHARTS.items():
            server.routes[f"/{name}-{version}.tgz"] = archive(name, version, files)
            entries.setdefault(name, []).append({"version": version, "urls": [f"{name}-{version}.tgz"]})
        server.routes["/index.yaml"] = yaml.safe_dump({"entries": entries}).encode()
        yield server
        server.shutdown()


def release(name="store", chart="store", version="1.0.0", **spec):
    source = {"kind": "HelmRepository", "name": "charts"}
    return {
        "apiVersion": "helm.toolkit.fluxcd.io/v2",
        "kind": "HelmRelease",
        "metadata": {"name": name},
        "spec": {
            "interval": "1h",
            "chart": {"spec": {"chart": chart, "version": version, "sourceRef": source}},
        }
        | spec,
    }


def holder(kind, name, **rest):
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": name}, **rest}


@pytest.fixture
def deploy(repo, charts):
    def write(*bodies, steps="[install, upgrade]", text=""):
        source = {"apiVersion": "source.toolkit.fluxcd.io/v1", "kind": "HelmRepository"}
        source |= {"metadata": {"name": "charts"}, "spec": {"url": charts.url, "interval": "1h"}}
        repo.chart({"all.yaml": yaml.safe_dump_all([source, *bodies]), "more.yaml": text})
        repo.write(config(deployer="flux", steps=steps))

    return write


@pytest.fixture
def change(repo, deploy):
    def check(before, after, **request):
        deploy(*before)
        base = repo.commit()
        deploy(*after)
        return repo.check(base=base, **request)

    return check


def news(report):
    assert report.error is None, report.error
    return [
        (one.severity, one.check, " ".join(map(str, one.objects)))
        for one in report.findings
        if one.state == "new" and one.severity != "info"
    ]


def test_a_new_version_is_upgraded_to_from_the_old_one_and_no_other_chart_is_fetched(change, charts):
    other = release("other", "login")
    charts.requests.clear()
    report = change([release(), other], [release(version="2.0.0"), other], store=None)
    assert news(report) == [("error", "immutable-fields", "Deployment/store")]
    assert (report.findings[0].release.name, report.findings[0].location.path) == (
        "store",
        "chart/templates/all.yaml",
    )
    assert {path for path, _ in charts.requests} == {"/index.yaml", "/store-1.0.0.tgz", "/store-2.0.0.tgz"}


def test_a_harmless_version_shows_what_it_renders(change):
    report = change([release()], [release(version="1.x")])
    assert (news(report), report.unchecked) == ([], ())
    assert "image store:1.0.0 -> store:1.1.0" in markdown.render(report)


DISK = {"values": {"disk": True}}
LOST = ("error", "data-loss", "PersistentVolumeClaim/disk")


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        ([release(values={"disk": False})], [LOST]),
        ([release(values={"disk": False}, suspend=True)], [LOST]),
        ([], [LOST]),
        ([release("shop", releaseName="store", **DISK)], [("error", "data-loss", "HelmRelease/store"), LOST]),
        (
            [release(storageNamespace="kube-system", **DISK)],
            [LOST, ("error", "immutable-fields", "HelmRelease/store")],
        ),
        ([release(version="9.0.0", **DISK)], [("error", "renders", "HelmRelease/store")]),
        ([release(version="3.0.0", **DISK)], [("error", "renders", "HelmRelease/store")]),
    ],
)
def test_what_flux_would_do_to_the_release(change, after, expected):
    assert news(change([release(**DISK)], after)) == expected


def test_a_chart_out_of_reach_blocks_only_if_its_release_changes(change):
    untouched = change([release()], [release(interval="2h")], dependency_hosts=())
    assert (news(untouched), untouched.unchecked) == ([], ())
    bumped = change([release()], [release(version="2.0.0")], dependency_hosts=())
    assert (news(bumped), bumped.unchecked) == (
        [("error", "coverage", "HelmRelease/store")],
        ("HelmRelease/store",),
    )
    assert bumped.findings[0].excerpt.text.strip() == "version: 2.0.0"


def test_values_are_merged_and_objects_patched_as_helm_controller_does(repo, deploy):
    patch = "- {op: add, path: /data/patched, value: done}"
    body = release(
        "echo",
        "echo",
        targetNamespace="kube-public",
        values={"last": "inline", "list": [{"a": 1}]},
        valuesFrom=[
            {"kind": "ConfigMap", "name": "layer"},
            {"kind": "Secret", "name": "single", "valuesKey": "port", "targetPath": "db.port"},
            {"kind": "Secret", "name": "single", "valuesKey": "absent", "optional": True},
            {"kind": "Secret", "name": "made-later", "valuesKey": "word", "targetPath": "db.word"},
        ],
        postRenderers=[{"kustomize": {"patches": [{"target": {"kind": "ConfigMap"}, "patch": patch}]}}],
        commonMetadata={"labels": {"team": "shop"}},
    )
    body["spec"]["chart"]["spec"]["valuesFiles"] = ["small.yaml"]
    layer = holder("ConfigMap", "layer", data={"values.yaml": "{last: layer, db: {host: h}}"})
    deploy(body, layer, holder("Secret", "single", stringData={"port": "5432"}))

    install = rehearse(repo, ["install"]).get("install")

    assert install.unseen == {}
    [echo] = install.below
    db = {"host": "h", "port": 5432, "word": "${made-later.word}"}
    assert json.loads(echo.body["data"]["values"]) == {
        "size": "small",
        "last": "inline",
        "list": [{"a": 1}],
        "db": db,
    }
    assert (echo.body["data"]["release"], echo.body["data"]["patched"]) == (
        "kube-public/kube-public-echo",
        "done",
    )
    assert (echo.labels["team"], echo.labels["helm.toolkit.fluxcd.io/name"], echo.annotations) == (
        "shop",
        "echo",
        {},
    )


def test_no_error_rests_on_values_that_cannot_be_read(change):
    unread = {"valuesFrom": [{"kind": "Secret", "name": "made-later"}]}
    before = [release(**unread, **DISK)]
    assert news(change(before, [release(version="3.0.0", **unread)])) == [
        ("warning", "coverage", "HelmRelease/store")
    ]
    assert news(change(before, [release(version="2.0.0", **unread, **DISK)]))[0][:2] == (
        "warning",
        "immutable-fields",
    )
    assert news(change(before, [release(**unread, values={"disk": False})])) == [LOST]
    # The values may have moved into the Secret.
    moved = news(change([release(**DISK)], [release(**unread)]))
    assert ("warning", *LOST[1:]) in moved and LOST not in moved


def test_a_secret_that_each_release_draws_anew_is_found_unless_the_top_chart_reads_it_back(repo, deploy):
    steps = "[install, reconcile, steady]"
    deploy(release("db", "login"), steps=steps)
    assert news(repo.check()) == [("error", "converges", "Secret/db-login")]

    word = '{{ lookup "v1" "Secret" "default" "db-login" | dig "data" "word" "" | b64dec'
    word += " | default (randAlpha 9) }}"
    text = f"apiVersion: v1\nkind: Secret\nmetadata: {{name: given}}\nstringData:\n  word: {word}"
    given = [{"kind": "Secret", "name": "given", "valuesKey": "word", "targetPath": "word"}]
    deploy(release("db", "login", valuesFrom=given), steps=steps, text=text)
    assert news(repo.check()) == []

    # With a base, the release is rendered because the top chart looks its Secret up.
    base = repo.commit()
    repo.write({"chart/templates/other.yaml": yaml.safe_dump(holder("ConfigMap", "other"))})
    assert reported(repo.check(base=base)) == []


def test_a_chart_that_insists_on_crds_is_given_them(repo, deploy):
    deploy(release("picky", "picky"))
    assert news(repo.check()) == []


def inner_release():
    body = release()
    body["spec"]["chart"]["spec"] = {
        "chart": "./inner",
        "sourceRef": {"kind": "GitRepository", "name": "own"},
    }
    return body


def test_a_chart_in_this_repository_is_upgraded_from_its_files_at_the_base(repo, deploy):
    repo.chart(STORE, "app: one", path="inner", name="store")
    deploy(inner_release())
    base = repo.commit()
    assert reported(repo.check(base=base)) == []
    repo.write({"inner/values.yaml": "app: two"})
    assert news(repo.check(base=base)) == [("error", "immutable-fields", "Deployment/store")]


def test_a_fault_of_a_chart_that_is_also_checked_on_its_own_is_told_once(repo, deploy):
    repo.chart(STORE, "{app: one, disk: true}", path="inner", name="store")
    deploy(inner_release())
    repo.write({".daytwo.yaml": "version: 1\ncharts: [{path: chart}, {path: inner}]"})
    base = repo.commit()
    repo.chart(STORE.replace(".Values.disk", "false"), "{app: one, disk: true}", path="inner", name="store")
    report = repo.check(base=base)
    (lost,) = (one for one in once.reported(report).findings if one.blocks)
    assert (str(lost.release), [one.chart for one in lost.consequences]) == ("HelmRelease/store", ["inner"])
    assert "in inner\n" in markdown.render(report)


def test_another_repository_may_keep_its_chart_at_the_path_of_the_top_chart(repo, deploy):
    body = release()
    body["spec"]["chart"]["spec"] = {"chart": "chart", "sourceRef": {"kind": "GitRepository", "name": "far"}}
    deploy(body)
    assert news(repo.check()) == [("warning", "coverage", "HelmRelease/store")]


def test_a_resource_set_is_named_as_not_checked_only_if_it_changes(change):
    def resource_set(version):
        spec = {"inputs": [{"version": version}]}
        return holder("ResourceSet", "apps", apiVersion="fluxcd.controlplane.io/v1", spec=spec)

    named = [("error", "coverage", "ResourceSet/apps")]
    assert news(change([resource_set("1")], [resource_set("2")])) == named
    needy = release(valuesFrom=[{"kind": "ConfigMap", "name": "from-the-set"}])
    before = [resource_set("1"), needy]
    waiting = release("other", dependsOn=[{"name": "from-the-set"}], values={"app": "other"})
    assert news(change(before, [*before, waiting])) == []


def test_values_that_a_new_version_renames_or_another_switch_overrules(change):
    before = release("web", "gated", values={"title": "Shop"})
    given = {"title": "Shop", "sso": {"enabled": True}, "route": {"tls": True}}
    report = change([before], [release("web", "gated", "2.0.0", values=given)], only=("values",))
    assert [(one.message, one.details[0], one.release.name) for one in report.findings] == [
        (
            "sso.enabled is turned on, but has no effect",
            "the chart reads it only if route.enabled is true",
            "web",
        ),
        (
            "title is still set, but the chart no longer reads it",
            "the nearest key that it reads is page.title",
            "web",
        ),
    ]
    assert all(one.location.line for one in report.findings)


def test_a_secret_that_a_chart_out_of_reach_may_write_is_no_error(repo, deploy):
    body = release()
    body["spec"]["chart"]["spec"]["sourceRef"]["name"] = "elsewhere"
    kept = '(dig "data" "word" "" (lookup "v1" "Secret" .Release.Namespace "store-login") | b64dec)'
    deploy(body, steps="[install, reconcile, steady]", text=LOGIN.replace(".Values.word", kept))
    (finding,) = [one for one in repo.check().findings if one.check == "converges"]
    assert finding.severity == "warning"
    assert "unless HelmRelease/store provides it; daytwo cannot see all that this applies" in finding.details
