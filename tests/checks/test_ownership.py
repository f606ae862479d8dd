import json

import pytest

TWIN = "releases in two namespaces both own"
OVERLAP = "a selector also matches another workload's pods"
NEIGHBOURS = "a selector also matches the pods of another release in the namespace"
HOOK = "an object is both a hook and part of the release"

API_VERSIONS = {
    "ClusterRole": "rbac.authorization.k8s.io/v1",
    "CustomResourceDefinition": "apiextensions.k8s.io/v1",
    "Deployment": "apps/v1",
    "HorizontalPodAutoscaler": "autoscaling/v2",
    "Job": "batch/v1",
    "Kustomization": "kustomize.toolkit.fluxcd.io/v1",
    "PodDisruptionBudget": "policy/v1",
    "ScaledObject": "keda.sh/v1alpha1",
}


def thing(kind, name, metadata=None, **rest):
    body = {
        "apiVersion": API_VERSIONS.get(kind, "v1"),
        "kind": kind,
        "metadata": {"name": name, **(metadata or {})},
    }
    return f"---\n{json.dumps(body | rest, indent=1)}\n"


def hook(kind, name, events, deleted="before-hook-creation", **rest):
    annotations = {"helm.sh/hook": events, "helm.sh/hook-delete-policy": deleted}
    return thing(kind, name, {"annotations": annotations}, **rest)


def pods(labels, *ports, image="app:1"):
    containers = [{"name": "app", "image": image, "ports": [{"containerPort": port} for port in ports]}]
    return {"template": {"metadata": {"labels": labels}, "spec": {"containers": containers}}}


def deployment(name, labels, *ports, selector=None, **spec):
    return thing(
        "Deployment",
        name,
        spec={"selector": selector or {"matchLabels": labels}, **pods(labels, *ports), **spec},
    )


def unit(name, path, **spec):
    source = {"kind": "GitRepository", "name": "repo"}
    spec = {"interval": "10m", "path": path, "prune": True, "sourceRef": source, **spec}
    return thing("Kustomization", name, spec=spec)


def found(repo, **request):
    report = repo.check(only=("ownership*",), **request)
    assert report.error is None, report.error
    return sorted(
        (str(ref), finding.severity, finding.message)
        for finding in report.findings
        for ref in finding.objects
    )


def amend(repo, params, id="ownership"):
    repo.write({".daytwo/policies/own.yaml": json.dumps({"id": id, "check": "ownership", "with": params})})


def test_an_object_rendered_twice(repo):
    crd = thing("CustomResourceDefinition", "things.example.com")
    repo.chart(
        {
            "a.yaml": thing("ConfigMap", "twice") + thing("Secret", "twice") + crd,
            "b.yaml": thing("ConfigMap", "twice", {"namespace": "{{ .Release.Namespace }}"}),
            "hooks.yaml": hook("ConfigMap", "phases", "pre-install", data={"a": "1"})
            + hook("ConfigMap", "phases", "post-delete", data={"a": "2"})
            + hook("ConfigMap", "clash", "pre-install", data={"a": "1"})
            + hook("ConfigMap", "clash", "pre-install", data={"a": "2"}),
        }
    )
    repo.write({"chart/crds/things.yaml": crd})
    amend(repo, {"installed_once": ["chart"]})
    assert found(repo) == [
        ("ConfigMap/clash", "warning", "an object is rendered twice, and one copy is lost"),
        ("ConfigMap/twice", "error", "an object is rendered twice"),
        (
            "CustomResourceDefinition/things.example.com",
            "error",
            "an object is both in crds/ and in a template, so Helm refuses the install",
        ),
    ]


def test_hook_and_regular_at_once(repo):
    repo.chart(
        "".join(thing("ServiceAccount", name) for name in ("stays", "passes", "deletes"))
        + hook("ServiceAccount", "stays", "pre-install")
        + hook("ServiceAccount", "passes", "pre-install", "hook-succeeded")
        + hook("ServiceAccount", "deletes", "post-install", "hook-succeeded")
    )
    assert found(repo) == [
        ("ServiceAccount/deletes", "error", HOOK),
        ("ServiceAccount/passes", "warning", HOOK),
        ("ServiceAccount/stays", "error", HOOK),
    ]


def test_two_releases_in_different_namespaces(repo):
    guard = '{{ if not (lookup "rbac.authorization.k8s.io/v1" "ClusterRole" "" "guarded") }}\n'
    repo.chart(
        thing("ClusterRole", "{{ .Release.Name }}")
        + thing("ClusterRole", "own-{{ .Release.Namespace }}")
        + thing("ConfigMap", "fixed", {"namespace": "kube-system"})
        + thing("ConfigMap", "local")
        + hook("ClusterRole", "hook", "pre-install")
        + f"{guard}{thing('ClusterRole', 'guarded')}{{{{ end }}}}"
    )
    repo.write({"chart/crds/things.yaml": thing("CustomResourceDefinition", "things.example.com")})
    assert found(repo) == [
        ("ClusterRole/app", "info", f"{TWIN} a cluster-scoped object"),
        ("ConfigMap/fixed", "info", f"{TWIN} an object in a fixed namespace"),
    ]
    advice = repo.check(only=("ownership",)).findings[0].remedy.split("`")[1]
    repo.write({".daytwo/policies/ownership.yaml": advice})
    assert found(repo) == []


def test_it_is_news_only_when_a_second_release_was_possible_before(repo):
    def states(base):
        report = repo.check(base=base, only=("ownership",))
        return [(one.state, one.severity, one.objects[0].name) for one in report.findings]

    local, first = thing("ConfigMap", "local"), thing("ClusterRole", "first")
    repo.chart(local)
    twice = repo.commit()
    repo.chart(local + first)
    assert states(twice) == [("new", "warning", "first")]
    once = repo.commit()
    repo.chart(local + first + thing("Role", "second", {"namespace": "kube-system"}))
    assert states(once) == [("existing", "info", "first"), ("existing", "info", "second")]


def test_a_chart_may_refuse_a_second_namespace(repo):
    repo.chart(
        '{{ if ne .Release.Namespace "default" }}{{ fail "no" }}{{ end }}\n' + thing("ClusterRole", "one")
    )
    assert repo.check(only=("ownership", "renders")).findings == ()


def test_a_chart_that_sets_up_a_whole_cluster_is_only_noted(repo):
    repo.chart(thing("ConfigMap", "local"))
    base = repo.commit()
    repo.chart("{{ range until 50 }}\n" + thing("ClusterRole", "role-{{ . }}") + "{{ end }}")
    assert {told[1:] for told in found(repo, base=base)} == {("info", f"{TWIN} a cluster-scoped object")}


def test_two_charts_are_a_guess_until_a_policy_says_that_they_meet(repo):
    repo.chart(thing("ConfigMap", "shared") + thing("ConfigMap", "ours"), path="a", name="a")
    repo.write({"a/ci/one-values.yaml": "{}", "a/ci/two-values.yaml": "x: 1"})
    repo.chart(thing("ConfigMap", "shared"), path="b", name="b")
    repo.chart(thing("ConfigMap", "ours"), path="older-a", name="a")
    assert found(repo) == [("ConfigMap/shared", "warning", "the chart a renders the same object")]
    amend(repo, {"installed_together": ["a", "b"]})
    assert found(repo) == [("ConfigMap/shared", "error", "the chart a renders the same object")]


def test_selectors_that_reach_other_workloads(repo):
    web, worker = {"app": "shop"}, {"app": "shop", "part": "worker"}
    apart = {
        "matchLabels": {"app": "blog"},
        "matchExpressions": [{"key": "part", "operator": "DoesNotExist"}],
    }
    repo.chart(
        deployment("web", web, 80)
        + deployment("worker", worker)
        + deployment("blog", {"app": "blog"}, 80, selector=apart)
        + deployment("blog-canary", {"app": "blog", "part": "canary"}, 80)
        + thing("Deployment", "elsewhere", {"namespace": "{{ .Release.Namespace }}-2"}, spec=pods(web))
        + hook("Pod", "test", "test", spec={})
        + hook("Job", "migrate", "pre-upgrade", spec=pods(worker))
        + thing("Service", "web", spec={"selector": web, "ports": [{"port": 80}]})
        + thing("Service", "named", spec={"selector": web, "ports": [{"port": 80, "targetPort": "http"}]})
        + thing("Service", "blog", spec={"selector": {"app": "blog"}, "ports": [{"port": 80}]})
    )
    assert found(repo) == [("Deployment/web", "warning", OVERLAP), ("Service/web", "warning", OVERLAP)]


@pytest.mark.parametrize(
    ("image", "expected"), [("app:2", []), ("exporter:1", ["PodDisruptionBudget", "Service"])]
)
def test_a_service_or_budget_may_span_versions_but_not_programs(repo, image, expected):
    repo.chart(
        deployment("web", {"app": "shop", "part": "web"}, 80)
        + thing("Deployment", "other", spec=pods({"app": "shop", "part": "other"}, 80, image=image))
        + thing("Service", "web", spec={"selector": {"app": "shop"}, "ports": [{"port": 80}]})
        + thing("PodDisruptionBudget", "web", spec={"selector": {"matchLabels": {"app": "shop"}}})
    )
    assert found(repo) == [(f"{kind}/web", "warning", OVERLAP) for kind in expected]


@pytest.mark.parametrize(
    ("name", "labels", "expected"),
    [
        ("{{ .Release.Name }}", "{app: app}", [("Deployment/app", "warning", NEIGHBOURS)]),
        ("{{ .Release.Name }}", "{app: app, of: {{ .Release.Name }} }", []),
        ("only-one", "{app: app}", []),
    ],
)
def test_a_selector_that_reaches_another_release(repo, name, labels, expected):
    repo.chart(f"""
        apiVersion: apps/v1
        kind: Deployment
        metadata:
          name: {name}
        spec:
          selector:
            matchLabels: {labels}
          template:
            metadata:
              labels: {labels}
    """)
    assert found(repo) == expected


def test_fields_that_belong_to_a_controller(repo):
    def scaler(kind, name):
        return thing(kind, name, spec={"scaleTargetRef": {"kind": "Deployment", "name": name}})

    repo.chart(
        "".join(deployment(name, {"app": name}, replicas=2) for name in ("hpa", "keda", "fixed"))
        + deployment("free", {"app": "free"})
        + scaler("HorizontalPodAutoscaler", "hpa")
        + scaler("HorizontalPodAutoscaler", "free")
        + scaler("ScaledObject", "keda")
        + thing("Service", "generated", status={"loadBalancer": {}, "conditions": [], "name": ""})
        + thing("Service", "exported", status={"loadBalancer": {"ingress": [{"ip": "192.0.2.1"}]}})
    )
    resets = "`replicas` is rendered under an autoscaler, so each release resets the count"
    assert found(repo) == [
        ("Deployment/hpa", "warning", resets),
        ("Deployment/keda", "warning", resets),
        ("Service/exported", "warning", "`status` is rendered, but belongs to a controller"),
    ]


def test_a_required_owner_or_marker(repo):
    repo.chart(
        thing("Secret", "labelled", {"labels": {"team": "blue"}})
        + thing("Secret", "owned", {"ownerReferences": [{"kind": "Cluster", "name": "one"}]})
        + thing("Secret", "stray", {"labels": {"team": "red"}})
        + thing("ClusterRole", "other")
    )
    amend(
        repo,
        {"require": {"objects": ["Secret"], "owner": "Cluster", "label": "team=b*"}},
        id="ownership-marked",
    )
    assert found(repo) == [
        ("ClusterRole/other", "info", f"{TWIN} a cluster-scoped object"),
        ("Secret/stray", "error", "an object lacks the owner reference Cluster or the label team=b*"),
    ]
    amend(repo, {"require": {"objects": ["Secret"]}})
    assert "name an `owner`, a `label` or an `annotation`" in repo.check().error


def test_any_type_anywhere(repo):
    odd = {"selector": {"matchLabels": [1], "matchExpressions": [{"values": 3}, 4]}, "ports": [{"port": [1]}]}
    repo.chart(
        thing("Deployment", "a", spec=odd | pods({"a": [1], "b": None}, {}))
        + thing("Service", "a", spec=odd)
        + thing("Service", "b", {"annotations": "text"}, spec="text", status=[])
        + thing("HorizontalPodAutoscaler", "a", spec={"scaleTargetRef": {"name": [], "kind": {}}})
    )
    assert found(repo) == []


def test_units_that_apply_one_object(repo):
    spared = {"annotations": {"kustomize.toolkit.fluxcd.io/prune": "disabled"}}
    here = {"targetNamespace": "{{ .Release.Namespace }}"}
    for name in "ab":
        both = thing("ConfigMap", "same") + thing("ConfigMap", "spared", spared)
        repo.write({f"units/{name}/all.yaml": both + thing("ConfigMap", "disputed", data={"by": name})})
    repo.write({"units/role/all.yaml": thing("ClusterRole", "reader")})
    remote = {"kubeConfig": {"secretRef": {"name": "workload"}}}
    repo.chart(
        unit("a", "units/a", **here)
        + unit("b", "units/b", **here)
        + unit("role", "units/role")
        + unit("remote-role", "units/role", **remote)
    )
    assert found(repo) == [
        ("ClusterRole/reader", "info", f"{TWIN} a cluster-scoped object"),
        ("ConfigMap/disputed", "error", "two owners apply one object, and overwrite each other"),
        (
            "ConfigMap/same",
            "warning",
            "two owners apply one object, and one may prune it from under the other",
        ),
    ]


@pytest.mark.parametrize(
    ("old", "safe"), [({}, False), ({"dependsOn": [{"name": "new"}]}, True), ({"prune": False}, True)]
)
def test_an_object_that_moves_between_units(repo, old, safe):
    here = {"targetNamespace": "{{ .Release.Namespace }}"}
    repo.write({f"units/{name}/own.yaml": thing("ConfigMap", name) for name in ("old", "new")})
    repo.write({"units/old/moved.yaml": thing("ConfigMap", "moved")})
    repo.chart(unit("old", "units/old", **here, **old) + unit("new", "units/new", **here))
    base = repo.commit()
    repo.git("mv", "units/old/moved.yaml", "units/new")
    message = "objects move from the Kustomization old to new, and may be pruned on the way"
    assert found(repo, base=base) == ([] if safe else [("ConfigMap/moved", "warning", message)])
