import pytest

from tests.repos import reported
from tests.units import from_repository, unit, units


def found(repo, **request):
    """Each finding as its severity, message, objects and details."""
    report = repo.check(only=("dependency-graph",), **request)
    assert report.error is None, report.error
    return [
        (finding.severity, finding.message, [ref.name for ref in finding.objects], list(finding.details))
        for finding in report.findings
        if finding.check == "dependency-graph" or finding.blocks
    ]


def test_cycles_that_share_units_are_one_finding(repo):
    repo.chart(units(a="b", b="c a", c="a", lone="lone", bystander="a"))
    assert found(repo) == [
        ("error", "dependsOn forms a cycle: a -> b -> a", ["a", "b", "c"], ["also: a -> b -> c -> a"]),
        ("error", "dependsOn forms a cycle: lone -> lone", ["lone"], []),
    ]


def test_a_further_cycle_among_the_same_units_is_new(repo):
    repo.chart(units(a="b", b="a", c="a"))
    base = repo.commit()
    repo.chart(units(a="b", b="a c", c="a"))
    assert [
        state for state, *_ in reported(repo.check(base=base, only=("dependency-graph",)), "dependency-graph")
    ] == ["new", "existing"]


def test_an_edge_to_nothing_says_what_may_be_meant(repo):
    repo.chart(
        units(database="", a="databse", b="cache", c="queue", d="unheard-of")
        + unit("cache", kind="HelmRelease")
        + unit("queue", namespace="infra")
        + unit("fine", "infra/queue")
    )
    missing = "dependsOn names Kustomization/{}, which is not rendered".format
    other_kind = "HelmRelease/cache exists, but a Kustomization can only depend on a Kustomization"
    assert sorted(found(repo)) == [
        ("warning", missing("cache"), ["b"], [other_kind]),
        ("warning", missing("databse"), ["a"], ["nearest name: database"]),
        (
            "warning",
            missing("queue"),
            ["c"],
            ["there is one in namespace infra, but the edge points into default"],
        ),
        ("warning", missing("unheard-of"), ["d"], []),
    ]


def test_deleting_a_unit_that_is_still_awaited_is_an_error(repo):
    repo.chart(units(database="", web="database"))
    base = repo.commit()
    repo.chart(units(web="database"))
    message = "dependsOn names Kustomization/database, which is not rendered"
    assert found(repo, base=base) == [
        ("error", message, ["web"], ["the release before had it, and this one deletes it"])
    ]


def test_breaking_an_edge_that_worked_is_an_error(repo):
    repo.chart(units(db="", typo="db", extra="db", outward="db", known="platform"))
    base = repo.commit()
    repo.chart(units(db="", typo="bd", extra="db queue", outward="platform", known="platform", fresh="cache"))
    assert sorted((objects, severity) for severity, _, objects, _ in found(repo, base=base)) == [
        (["extra"], "warning"),
        (["fresh"], "warning"),
        (["known"], "warning"),
        (["outward"], "warning"),
        (["typo"], "error"),
    ]


def test_but_not_if_something_unseen_may_provide_its_target(repo):
    remote = unit("remote", spec=("path: ./x", "prune: true", "sourceRef: {kind: OCIRepository, name: far}"))
    repo.chart(remote + unit("db", kind="HelmRelease") + unit("web", "db", kind="HelmRelease"))
    base = repo.commit()
    repo.chart(remote + unit("db", kind="HelmRelease") + unit("web", "store", kind="HelmRelease"))
    assert [severity for severity, *_ in found(repo, base=base)] == ["info"]


def test_fixtures_provide_units_and_can_close_a_cycle(repo):
    repo.chart(units(web="platform", agent="monitoring"))
    config = "version: 1\ncharts: [{path: chart, cluster: [there.yaml]}]\n"
    repo.write({".daytwo.yaml": config, "chart/there.yaml": units(platform="elsewhere", monitoring="agent")})
    assert found(repo) == [("error", "dependsOn forms a cycle: agent -> monitoring -> agent", ["agent"], [])]


def test_units_that_flux_applies_count(repo):
    releases = unit("db", kind="HelmRelease", namespace="default")
    releases += unit("api", "db", "web", kind="HelmRelease", namespace="default")
    repo.write({"apps/releases.yaml": releases})
    repo.chart(unit("apps", spec=from_repository("apps")) + unit("web", "api", kind="HelmRelease"))
    assert found(repo) == [("error", "dependsOn forms a cycle: api -> web -> api", ["api", "web"], [])]


def test_what_an_unseen_unit_may_apply_is_only_a_note(repo):
    repo.write({"infra/kustomization.yaml": "resources: [https://example.com/base]"})
    repo.chart(unit("infra", spec=from_repository("infra")) + unit("web", "ingress", kind="HelmRelease"))
    message = "dependsOn names HelmRelease/ingress, which is not rendered"
    assert found(repo) == [
        (
            "info",
            message,
            ["web"],
            ["Kustomization/infra may apply it, but daytwo cannot see what it applies"],
        )
    ]


def test_a_gate_is_bypassed_only_by_units_that_could_wait_for_it(repo):
    repo.chart(
        units(
            cni="",
            probe="cni",
            cni_ready="probe",
            dns="cni-ready",
            web="cni dns",
            lb="cni",
            vip="cni",
            app="lb",
        )
    )
    assert found(repo) == [("warning", "depends on cni without waiting for cni-ready", ["lb", "vip"], [])]


def test_a_policy_says_what_a_gate_is_called_and_how_many_make_a_custom(repo):
    repo.chart(units(cni="", cni_up="cni", cni_ready="", lb="cni"))
    policy = "{id: dependency-graph, check: dependency-graph, with: {gate_suffix: -up, bypass_threshold: 1}}"
    repo.write({".daytwo/policies/gates.yaml": policy})
    assert [finding[:2] for finding in found(repo)] == [("info", "depends on cni without waiting for cni-up")]


def test_a_name_with_the_revision_in_it_is_one_finding(repo):
    repo.chart(unit("root-{{ .Release.Revision }}", "web") + unit("web", "root-{{ .Release.Revision }}"))
    assert [message for _, message, *_ in found(repo)] == [
        "dependsOn forms a cycle: root-<revision> -> web -> root-<revision>"
    ]


def test_any_shape_of_depends_on_is_survived(repo):
    shapes = ["text", "{name: a}", "[a, 1, null, [b], {namespace: x}]"]
    repo.chart("".join(unit(f"u{n}").rstrip() + f" {shape}\n" for n, shape in enumerate(shapes)))
    assert found(repo) == []


@pytest.mark.parametrize(
    ("passing", "gated", "severity"), [(19, 1, "warning"), (20, 1, "info"), (20, 30, "warning")]
)
def test_a_gate_that_most_units_pass_by_is_the_charts_custom(repo, passing, gated, severity):
    edges = {f"a{n}": "cni" for n in range(passing)} | {f"b{n}": "cni-ready" for n in range(gated)}
    repo.chart(units(cni="", cni_ready="cni", **edges))
    assert [finding[:2] for finding in found(repo)] == [
        (severity, "depends on cni without waiting for cni-ready")
    ]
