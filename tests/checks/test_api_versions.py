import pytest

from bot.kube.kinds import NEWEST
from tests.upgrade import changes
from tests.upgrade.changes import thing, unit

KUBERNETES = "".join(
    thing(api_version, kind, "web")
    for api_version, kind in [
        ("apps/v1", "Deployment"),
        ("autoscaling/v1", "HorizontalPodAutoscaler"),
        ("autoscaling/v2", "HorizontalPodAutoscaler"),
        ("batch/v1beta1", "CronJob"),
        ("extensions/v1beta1", "Ingress"),
        ("example.com/v1alpha1", "Deployment"),
    ]
)
ADD_ONS = thing("helm.toolkit.fluxcd.io/v2beta2", "HelmRelease", "web")
ADD_ONS += thing("notification.toolkit.fluxcd.io/v1beta3", "Alert", "web")
ADD_ONS += thing("cluster.x-k8s.io/v1beta1", "Cluster", "web")


@pytest.fixture
def review(repo):
    def reported(chart, settings="", **more):
        found = changes.review(repo, "api-versions", None, chart, f"steps: [install], {settings}", **more)
        return {(finding.severity, finding.message, finding.remedy) for finding in found}

    return reported


def test_the_newest_kubernetes(review):
    kube = f"if the cluster is not Kubernetes {NEWEST}, set `kube` in .daytwo.yaml"
    assert review(KUBERNETES) == {
        ("error", "CronJob batch/v1beta1 was removed in Kubernetes 1.25", f"use batch/v1; {kube}"),
        (
            "error",
            "Ingress extensions/v1beta1 was removed in Kubernetes 1.22",
            f"use networking.k8s.io/v1; {kube}",
        ),
    }


def test_an_older_kubernetes(review):
    assert review(KUBERNETES, "kube: '1.20'") == {
        (
            "error",
            "HorizontalPodAutoscaler autoscaling/v2 needs Kubernetes 1.23, and the cluster has 1.20",
            "use autoscaling/v1",
        ),
        (
            "warning",
            "Ingress extensions/v1beta1 is deprecated since Kubernetes 1.14 and is removed in 1.22",
            "use networking.k8s.io/v1",
        ),
    }


def test_versions_that_never_were_or_are_off(review):
    chart = thing("v1", "Deployment", "web") + thing("policy/v1", "PodSecurityPolicy", "web")
    chart += thing("networking.k8s.io/v1beta1", "ServiceCIDR", "web") + thing("v1", "Endpoints", "web")
    assert {found[:2] for found in review(chart)} == {
        ("error", "Deployment v1 does not exist in Kubernetes 1.34"),
        ("error", "PodSecurityPolicy policy/v1 does not exist in Kubernetes 1.34"),
        ("warning", "ServiceCIDR networking.k8s.io/v1beta1 is not served unless Kubernetes is set up for it"),
        ("info", "Endpoints v1 is deprecated since Kubernetes 1.33"),
    }


@pytest.mark.parametrize(("settings", "severity"), [("", "warning"), ("kube: '1.33'", "error")])
def test_a_newer_version_is_an_error_only_on_a_known_kubernetes(review, settings, severity):
    assert [found[0] for found in review(thing("batch/v3", "CronJob", "web"), settings)] == [severity]


def test_flux_and_cluster_api_of_unknown_releases(review):
    assert {found[:2] for found in review(ADD_ONS)} == {
        ("warning", "HelmRelease helm.toolkit.fluxcd.io/v2beta2 was removed in Flux 2.8"),
        ("info", "Cluster cluster.x-k8s.io/v1beta1 is deprecated since Cluster API 1.11"),
    }


def test_flux_and_cluster_api_of_known_releases(review):
    found = review(ADD_ONS, params={"releases": {"flux": "2.8", "cluster-api": "1.10"}})
    assert [severity for severity, *_ in found] == ["error"]


def test_references_test_hooks_and_what_flux_applies(repo):
    checks = [{"apiVersion": "apps/v1beta2", "kind": "Deployment", "name": "web"}]
    checks.append({"apiVersion": "cluster.x-k8s.io/v1beta1", "kind": "Cluster", "name": "web"})
    chart = unit("web", healthChecks=checks)
    chart += thing("batch/v1beta1", "CronJob", "probe", {"annotations": {"helm.sh/hook": "test"}})
    files = {"chart": chart, "web/all.yaml": thing("policy/v1beta1", "PodDisruptionBudget", "budget")}
    found = changes.review(repo, "api-versions", None, files, "steps: [install]")
    assert {(finding.severity, str(finding.objects[0]), finding.field) for finding in found} == {
        ("warning", "Kustomization/web", "spec.healthChecks[0].apiVersion"),
        ("warning", "CronJob/probe", "apiVersion"),
        ("error", "PodDisruptionBudget/budget", "apiVersion"),
    }


def test_a_crd_at_hand_decides(review):
    versions = [
        {"name": "v1alpha1", "served": False},
        {"name": "v1beta1", "served": True, "deprecated": True},
        {"name": "v1", "served": True},
    ]
    spec = {"group": "example.com", "names": {"kind": "Widget", "plural": "widgets"}, "versions": versions}
    chart = thing("apiextensions.k8s.io/v1", "CustomResourceDefinition", "widgets.example.com", spec=spec)
    chart += "".join(
        thing(f"example.com/{version['name']}", "Widget", version["name"]) for version in versions
    )
    assert review(chart) == {
        ("error", "Widget example.com/v1alpha1 is not served by its CRD", "use example.com/v1"),
        ("warning", "Widget example.com/v1beta1 is deprecated by its CRD", "use example.com/v1"),
    }


@pytest.mark.parametrize(
    ("deployer", "expected"),
    [
        ("helm", {"raised": "error", "added": "error", "ahead": "warning"}),
        ("flux, apply: client", {"raised": "warning"}),
        ("flux, apply: server", {}),
        ("argocd", {}),
    ],
)
def test_what_an_upgrade_applies_of_crds(repo, deployer, expected):
    def side(**versions):
        files = {
            "chart": "".join(
                thing(f"example.com/{names[-1]}", kind, kind.lower()) for kind, names in versions.items()
            )
        }
        for kind, names in versions.items():
            spec = {"group": "example.com", "names": {"kind": kind, "plural": f"{kind.lower()}s"}}
            spec["versions"] = [{"name": name, "served": True} for name in names]
            files[f"chart/crds/{kind}.yaml"] = thing(
                "apiextensions.k8s.io/v1", "CustomResourceDefinition", kind, spec=spec
            )
        return files

    base = side(Same=["v1"], Raised=["v1"])
    # These two have their CRDs from elsewhere, until the head ships them.
    base["chart"] += thing("example.com/v1", "Used", "used") + thing("example.com/v1", "Ahead", "ahead")
    head = side(Same=["v1"], Raised=["v1", "v2"], Added=["v1"], Used=["v1"], Ahead=["v1", "v2"])
    found = changes.review(
        repo, "api-versions", base, head, f"steps: [install, upgrade], deployer: {deployer}"
    )
    assert changes.graded(found) == expected
    assert all(finding.steps == ("upgrade",) for finding in found)
