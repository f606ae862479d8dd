"""Applications and ApplicationSets in a folder that is found as a cluster."""

import json

import pytest
import yaml

from tests.project.chart_servers import ChartServer, archive
from tests.rehearsal.charts import rehearse
from tests.upgrade.changes import claim, job, thing

HERE = "https://127.0.0.1:1/team/deploy.git"
CHART = "apiVersion: v2\nname: own\nversion: 1.0.0\n"
ECHO = """
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }} }
data: {values: {{ toJson .Values | quote }}, namespace: {{ .Release.Namespace }} }
"""
FINALIZER = {"finalizers": ["resources-finalizer.argocd.argoproj.io"]}


@pytest.fixture(scope="module")
def charts():
    with ChartServer() as server:
        crd = thing("apiextensions.k8s.io/v1", "CustomResourceDefinition", "pages.example.com")
        files = {
            "templates/a.yaml": ECHO,
            "values.yaml": "a: chart",
            "small.yaml": "b: small",
            "crds/a.yaml": crd,
        }
        server.routes["/echo-1.0.0.tgz"] = archive("echo", "1.0.0", files)
        entries = {"echo": [{"version": "1.0.0", "urls": ["echo-1.0.0.tgz"]}]}
        server.routes["/index.yaml"] = yaml.safe_dump({"entries": entries}).encode()
        yield server
        server.shutdown()


def spec_of(*sources, **spec):
    return {
        "destination": {"server": "https://kubernetes.default.svc", "namespace": "apps"},
        "syncPolicy": {"automated": {"prune": True}},
        "sources": [{"repoURL": HERE} | source for source in sources],
    } | spec


def application(name, *sources, metadata=None, **spec):
    metadata = {"namespace": "argocd"} | (metadata or {})
    return thing("argoproj.io/v1alpha1", "Application", name, metadata, spec=spec_of(*sources, **spec))


def application_set(name, generator, blank, **spec):
    template = {"metadata": {"name": f"{name}-{blank}"}, "spec": spec_of({"path": f"sites/{blank}"})}
    spec |= {"generators": [generator], "template": template}
    return thing("argoproj.io/v1alpha1", "ApplicationSet", name, {"namespace": "argocd"}, spec=spec)


def settings(name):
    return thing("v1", "ConfigMap", name)


def installed(repo, files):
    repo.write(files)
    return {
        id.name: node
        for id, node in rehearse(repo, ["install"], charts=("apps",)).snapshots["install"].children.items()
    }


def changed(repo, before, after):
    repo.write({".daytwo.yaml": "version: 1\nclusters: [{path: apps, steps: [install, upgrade]}]"} | before)
    base = repo.commit()
    repo.write(after)
    report = repo.check(base=base, charts=("apps",))
    assert report.error is None, report.error
    return [one for one in report.findings if one.state == "new" and one.severity != "info"]


def graded(findings):
    return {(ref.name, one.check, one.severity) for one in findings for ref in one.objects}


def test_values_are_merged_in_argo_cds_order(repo, charts):
    helm = {
        "releaseName": "shop",
        "namespace": "seen",
        "skipCrds": True,
        "ignoreMissingValueFiles": True,
        "valueFiles": ["small.yaml", "$own/values/last.yaml", "$own/values/**/*.yaml", "$own/absent.yaml"],
        "values": "unread: true",
        "valuesObject": {"e": "inline", "f": "inline"},
        "parameters": [
            {"name": "f", "value": "$ARGOCD_APP_NAME,$$1"},
            {"name": "number", "value": "7"},
            {"name": "text", "value": "7", "forceString": True},
        ],
        "fileParameters": [{"name": "note", "path": "$own/values/note.txt"}],
    }
    chart = {"repoURL": charts.url, "chart": "echo", "targetRevision": "1.x", "helm": helm}
    files = {
        "apps/a.yaml": application("echo", chart, {"ref": "own"}),
        "values/last.yaml": "{c: named, d: named}",
        "values/deep/more.yaml": "{d: glob, e: glob}",
        "values/note.txt": "hello",
    }
    node = installed(repo, files)["echo"]
    [echo] = node.objects
    assert (echo.ref.namespace, echo.ref.name, echo.body["data"]["namespace"]) == ("apps", "shop", "seen")
    assert json.loads(echo.body["data"]["values"]) == {
        **{"a": "chart", "b": "small", "c": "named", "d": "glob", "e": "inline", "f": "echo,$1"},
        **{"number": 7, "text": "7", "note": "hello"},
    }
    assert [one.file for one in node.request.layers if one.file] == [
        "values/last.yaml",
        "values/deep/more.yaml",
    ]


def test_kustomize_and_directories_follow_their_options(repo):
    options = {"namePrefix": "a-", "images": ["app=host:5000/app:2"], "commonLabels": {"team": "x"}}
    directory = {"recurse": True, "exclude": "{old/*,*.json}"}
    files = {
        "apps/a.yaml": application("built", {"path": "built", "kustomize": options})
        + application("listed", {"path": "listed", "directory": directory}, destination={"name": "edge"})
        + application("pinned", {"path": "listed", "targetRevision": "refs/tags/v1.2.0"})
        + application("own", {"path": "own", "repoURL": "git@127.0.0.1:team/deploy"}),
        ".sourceignore": "built/",
        "built/kustomization.yaml": "resources: [job.yaml]",
        "built/job.yaml": job("work"),
        "listed/deep/a.yaml": settings("taken"),
        "listed/old/a.yaml": settings("old"),
        "listed/notes.yaml": "not: an object",
        "own/Chart.yaml": CHART,
        "own/templates/a.yaml": ECHO,
        "own/.argocd-source-own.yaml": "helm: {releaseName: overridden}",
    }
    nodes = installed(repo, files)
    [work], [taken], [own] = (nodes[name].objects for name in ("built", "listed", "own"))
    assert (work.ref.name, work.labels, work.source) == ("a-work", {"team": "x"}, "built/job.yaml")
    assert work.body["spec"]["template"]["spec"]["containers"][0]["image"] == "host:5000/app:2"
    assert (taken.ref.name, taken.ref.cluster, own.ref.name) == ("taken", "edge", "overridden")
    assert not nodes["pinned"].objects and not nodes["pinned"].failure.is_certain


def test_a_list_generates_applications(repo):
    elements = {"list": {"elements": [{"site": "north"}], "elementsYaml": "- site: south"}}
    files = {
        "apps/a.yaml": application_set("plain", elements, "{{ site }}")
        + application_set("go", elements, '{{ .other | default "NORTH" | lower }}', goTemplate=True)
        + application_set("hard", elements, "{{ if .site }}north{{ end }}", goTemplate=True),
        "sites/north/a.yaml": settings("north"),
        "sites/south/a.yaml": settings("south"),
    }
    nodes = installed(repo, files)
    assert nodes.keys() == {"plain", "plain-north", "plain-south", "go", "go-north", "hard", "hard-north"}
    assert [one.ref.name for one in nodes["plain-south"].objects] == ["south"]
    assert nodes["hard"].failure.message == "it generates two Applications that are named hard-north"


def test_a_change_is_found_through_an_unchanged_chart_of_applications(repo, charts):
    chart = {"repoURL": charts.url, "chart": "echo", "targetRevision": "1.0.0"}
    before = {
        "apps/root.yaml": application("root", {"path": "parent"}) + application("other", chart),
        "parent/Chart.yaml": CHART,
        "parent/templates/a.yaml": application("work", {"path": "work"}),
        "work/a.yaml": job("once"),
    }
    charts.requests.clear()
    [finding] = changed(repo, before, {"work/a.yaml": job("once", "app:2")})
    assert graded([finding]) == {("once", "immutable-fields", "error")}
    assert (finding.release.name, finding.location.path, charts.requests) == ("work", "work/a.yaml", [])


def test_what_goes_with_an_application_or_is_pruned_by_it(repo):
    def marked(name, key, value):
        return claim(name, metadata={"annotations": {key: value}})

    staying = application("auto", {"path": "auto"}) + application("manual", {"path": "manual"}, syncPolicy={})
    leaving = application("final", {"path": "final"}, metadata=FINALIZER) + application(
        "loose", {"path": "loose"}
    )
    before = {
        "apps/root.yaml": application("root", {"path": "children"}),
        "children/all.yaml": staying + leaving,
        "final/a.yaml": marked("cascaded", "argocd.argoproj.io/sync-options", "Prune=false")
        + marked("kept", "helm.sh/resource-policy", "keep"),
    } | {f"{name}/a.yaml": claim(name) for name in ("auto", "manual", "loose")}
    after = {"children/all.yaml": staying, "auto/a.yaml": settings("a"), "manual/a.yaml": settings("b")}
    found = changed(repo, before, after)
    assert graded(found) == {
        ("auto", "data-loss", "error"),
        ("cascaded", "data-loss", "error"),
        ("manual", "data-loss", "warning"),
    }
    assert ["Delete=false" in one.remedy for one in found if one.objects[0].name == "cascaded"] == [True]


def test_what_is_not_followed_blocks_only_if_the_change_alters_it(repo):
    before = {
        "apps/a.yaml": application("edited", {"path": "edited"})
        + application("untouched", {"path": "untouched", "plugin": {}})
        + application("lost", {"path": "lost"})
        + application("inflating", {"path": "inflating"})
        + application_set("sites", {"scmProvider": {"gitlab": {"group": "sites"}}}, "{{repository}}"),
        "edited/main.jsonnet": "{}",
        "untouched/a.txt": "",
        "inflating/kustomization.yaml": "helmCharts: [{name: a, repo: https://charts.invalid}]\n"
        "resources: [../shared]",
        "shared/a.yaml": application("hidden", {"path": "sites/north"}),
        "lost/a.yaml": settings("lost"),
        "sites/north/a.yaml": settings("north"),
    }
    after = {"edited/main.jsonnet": "[]", "sites/north/a.yaml": settings("n"), "lost/a.yaml": None}
    after["shared/a.yaml"] = settings("shown")
    found = graded(changed(repo, before, after))
    assert found == {
        ("edited", "coverage", "error"),
        ("inflating", "coverage", "error"),
        ("sites", "coverage", "error"),
        ("lost", "renders", "error"),
    }
