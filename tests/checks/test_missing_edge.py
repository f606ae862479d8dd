import pytest

from tests.flux.manifests import platform, pod, release, stream, thing, unit
from tests.repos import reported

NAMESPACE = thing("Namespace", "apps", None)
CRD = thing("CustomResourceDefinition", "zones.dns.test", None, "apiextensions.k8s.io/v1")
CRD["spec"] = {"group": "dns.test", "names": {"kind": "Zone", "plural": "zones"}}
ZONE = thing("Zone", "z", "default", "dns.test/v1")
MOUNTS_SECRET = pod("web", "default", volumes=[{"name": "v", "secret": {"secretName": "tls"}}])


def found(repo):
    report = repo.check(only=("missing-edge",))
    return [(severity, message) for _, severity, _, message in reported(report, "missing-edge")]


@pytest.mark.parametrize(
    ("what", "provided", "user"),
    [
        ("Namespace/apps", NAMESPACE, pod()),
        ("Namespace/apps", release("x", targetNamespace="apps", install={"createNamespace": True}), pod()),
        ("the CRDs of dns.test", CRD, ZONE),
        ("Secret/tls", thing("Secret", "tls", "default"), MOUNTS_SECRET),
        (
            "Secret/tls",
            thing("Certificate", "c", "default", "cert-manager.io/v1", spec={"secretName": "tls"}),
            release("web", targetNamespace="default", values={"auth": {"existingSecret": "tls"}}),
        ),
        (
            "ConfigMap/env",
            thing("ConfigMap", "env", "default"),
            pod("web", "default", {"envFrom": [{"configMapRef": {"name": "env"}}]}),
        ),
        (
            "ServiceAccount/sa",
            thing("ServiceAccount", "sa", "default"),
            pod("w", "default", serviceAccountName="sa"),
        ),
        (
            "StorageClass/fast",
            thing("StorageClass", "fast", None, "storage.k8s.io/v1"),
            thing("PersistentVolumeClaim", "data", "default", spec={"storageClassName": "fast"}),
        ),
    ],
)
def test_a_unit_must_reach_what_provides_for_it(repo, what, provided, user):
    folders = {"base": [provided], "web": [user], "between": []}
    platform(repo, [unit("base"), unit("web")], **folders)
    [finding] = repo.check(only=("missing-edge",)).findings
    assert (finding.severity, finding.message, finding.remedy.partition(";")[0]) == (
        "warning",
        f"web needs {what}, which base provides, and does not wait for it",
        "add base to the dependsOn of web",
    )
    platform(repo, [unit("base"), unit("between", after=["base"]), unit("web", after=["between"])])
    assert found(repo) == []


def test_a_deadlock_is_an_error_unless_something_unseen_may_end_it(repo):
    units = [unit("base", after=["web"]), unit("web")]
    platform(repo, units, base=[NAMESPACE], web=[thing("ConfigMap", "c")])
    message = "deadlock: web needs Namespace/apps, which base provides only after web"
    [finding] = repo.check(only=("missing-edge",)).findings
    assert (finding.severity, finding.message) == ("error", message)
    assert finding.details[1] == "an edge would close the cycle web -> base -> web"
    platform(repo, [*units, unit("far", source="other")])
    assert found(repo) == [("error", message)]
    platform(repo, [*units, unit("apps", path="./far", source="other")])
    assert found(repo) == [("warning", message)]


def test_variables_from_a_later_unit_are_a_deadlock(repo):
    web = unit("web", postBuild={"substituteFrom": [{"kind": "ConfigMap", "name": "vars"}]})
    platform(repo, [web, unit("base", after=["web"])], web=[], base=[thing("ConfigMap", "vars", "flux")])
    assert found(repo) == [
        ("error", "deadlock: web needs ConfigMap/vars, which base provides only after web")
    ]


@pytest.mark.parametrize(
    ("other", "is_told"),
    [
        (thing("ConfigMap", "unrelated", "default"), True),
        (unit("far", source="other", after=["web"]), True),
        (unit("far", source="other", targetNamespace="elsewhere"), True),
        (unit("far", source="other", kubeConfig={"secretRef": {"name": "k"}}), True),
        (unit("far", source="other"), False),
        (NAMESPACE, False),
    ],
)
def test_a_namespace_that_nothing_provides(repo, other, is_told):
    platform(repo, [unit("web"), other], web=[pod()])
    assert found(repo) == [("warning", "nothing provides Namespace/apps")] * is_told


def test_fixtures_optional_references_and_other_clusters_need_no_edge(repo):
    optional = pod(container={"envFrom": [{"secretRef": {"name": "s", "optional": True}}]})
    far = unit("far", kubeConfig={"secretRef": {"name": "k"}})
    folders = {"web": [optional, MOUNTS_SECRET], "far": [thing("Secret", "tls", "default")]}
    platform(repo, [unit("web"), unit("base"), far], base=[thing("Secret", "s")], **folders)
    config = "{version: 1, charts: [{path: chart, cluster: [ns.yaml]}]}"
    repo.write({".daytwo.yaml": config, "chart/ns.yaml": stream(NAMESPACE)})
    assert found(repo) == []


def test_what_an_unseen_chart_provides_is_guessed_or_declared(repo):
    platform(repo, [unit("base"), unit("web")], base=[release("dns-operator")], web=[ZONE])
    cause = "web needs the CRDs of dns.test"
    assert found(repo) == [("warning", f"{cause}, which base seems to provide, and does not wait for it")]
    repo.write({".daytwo/policies/p.yaml": "{id: missing-edge, with: {provides: {'*.test': ba*}}}"})
    assert found(repo) == [("warning", f"{cause}, which base provides, and does not wait for it")]
    platform(repo, [unit("web")])
    assert found(repo) == [("warning", f"{cause}, but its provider ba* is not rendered")]


def test_helm_releases_of_one_unit_are_ordered_among_themselves(repo):
    first = release("first", targetNamespace="apps", install={"createNamespace": True})
    platform(repo, [unit("all")], all=[first, release("second", targetNamespace="apps")])
    message = "second needs Namespace/apps, which first provides, and does not wait for it"
    assert found(repo) == [("warning", message)]
    platform(
        repo,
        [unit("all")],
        all=[first, release("second", targetNamespace="apps", dependsOn=[{"name": "first"}])],
    )
    assert found(repo) == []


DEADLOCK = [("error", "deadlock: web needs Namespace/apps, which base provides only after web")]


@pytest.mark.parametrize(
    ("flag", "params", "expected"),
    [
        ({"is_upgrade": "false"}, {}, DEADLOCK),
        ({"isInstall": "true"}, {}, DEADLOCK),
        ({"again": "true"}, {"upgrade_flags": ["again"]}, []),
        ({"is_upgrade": "true"}, {"upgrade_flags": ["again"]}, DEADLOCK),
    ],
)
def test_which_flags_force_an_upgrade(repo, flag, params, expected):
    rendered = [unit("base", after=["web"]), unit("web"), thing("ConfigMap", "state", "flux", data=flag)]
    platform(repo, rendered, base=[NAMESPACE], web=[thing("ConfigMap", "c")])
    repo.write({".daytwo/policies/edges.yaml": f"{{id: missing-edge, with: {params}}}"})
    assert found(repo) == expected


def test_values_that_force_an_upgrade_are_judged_at_the_upgrade_alone(repo):
    state = thing("ConfigMap", "state", "flux", data={"is_upgrade": "true"})
    rendered = [unit("base", after=["web"]), unit("web"), state]
    platform(repo, rendered, base=[NAMESPACE], web=[thing("ConfigMap", "c"), thing("Role", "r", "left")])
    assert found(repo) == []
    base = repo.commit()
    platform(repo, rendered, base=[NAMESPACE, CRD], web=[thing("ConfigMap", "c"), ZONE])
    (finding,) = repo.check(base=base, only=("missing-edge",)).findings
    assert (finding.steps, finding.message) == (
        ("upgrade",),
        "deadlock: web needs the CRDs of dns.test, which base provides only after web",
    )


def test_the_remedy_for_crds_that_bootstrap_installs_works(repo):
    platform(repo, [unit("base"), unit("web")], base=[CRD], web=[ZONE])
    (finding,) = repo.check(only=("missing-edge",)).findings
    repo.write({".daytwo/policies/missing-edge.yaml": finding.remedy.split("`")[1]})
    assert found(repo) == []


def test_a_kind_that_the_base_renders_without_providing_it_has_its_crd(repo):
    def news(base):
        return [
            message
            for state, _, _, message in reported(repo.check(base=base), "missing-edge")
            if state == "new"
        ]

    platform(repo, [unit("zones")], zones=[ZONE])
    from_elsewhere = repo.commit()
    platform(repo, [unit("zones", after=["crds"]), unit("crds")], crds=[CRD])
    with_edge = repo.commit()
    platform(repo, [unit("zones"), unit("crds")])
    assert news(from_elsewhere) == []
    assert news(with_edge) == [
        "zones needs the CRDs of dns.test, which crds provides, and does not wait for it"
    ]
