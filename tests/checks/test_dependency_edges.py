import json

import pytest

from tests.repos import reported
from tests.units import from_repository, unit, units


def policy(repo, steps=("install",), **params):
    params["from"] = params.pop("of")
    rule = {"id": "order", "check": "dependency-edges", "steps": steps, "with": params}
    repo.write({".daytwo/policies/order.yaml": json.dumps(rule)})


def found(repo):
    report = repo.check(only=("order",))
    assert report.error is None, report.error
    return sorted(
        (finding.severity, finding.message, *finding.details)
        for finding in report.findings
        if finding.check == "dependency-edges" or finding.blocks
    )


RULES = {
    "require": (
        {"of": "web*", "require": ["db", "cache*"]},
        [
            (
                "error",
                "web must depend on cache*",
                "depends on: api",
                "no Kustomization or HelmRelease matches cache* at this step",
            ),
            ("error", "web must depend on db", "depends on: api"),
        ],
    ),
    "forbid": ({"of": "*", "forbid": "d?"}, [("error", "api must not depend on db", "depends on: db")]),
    "reach": (
        {"of": ["*", "!batch"], "reach": "api"},
        [("error", "db must wait for api, and no path leads there", "depends on: nothing")],
    ),
    "never_reach": (
        {"of": ["Kustomization/web", "batch"], "never_reach": "db"},
        [("error", "web must never wait for db", "path: web -> api -> db")],
    ),
    "all kept": ({"of": "web", "require": "api", "forbid": "db", "reach": "db", "never_reach": "batch"}, []),
}


@pytest.mark.parametrize("name", RULES)
def test_rule(repo, name):
    params, expected = RULES[name]
    repo.chart(units(db="", api="db", web="api", batch=""))
    policy(repo, **params)
    assert found(repo) == expected


def test_a_from_that_matches_nothing_is_a_warning(repo):
    repo.chart(units(db=""))
    policy(repo, of="wbe", require="db")
    assert [finding[:3] for finding in reported(repo.check(only=("order",)), "dependency-edges")] == [
        ("new", "warning", "order")
    ]


@pytest.mark.parametrize(
    ("params", "cause"),
    [
        ({}, "there is no rule"),
        ({"to": "a", "require": "b"}, "`to` only narrows `same_in`"),
        ({"require": "a", "forbid": "a"}, "a is under `require` too"),
    ],
)
def test_a_policy_that_cannot_work_is_refused(repo, params, cause):
    repo.chart(units(db=""))
    policy(repo, of="db", **params)
    assert cause in repo.check().error


def test_a_unit_waits_for_what_its_kustomization_waits_for(repo):
    repo.write({"web/release.yaml": unit("web", kind="HelmRelease", namespace="default")})
    repo.chart(units(db="") + unit("web", "db", spec=from_repository("web")))
    policy(repo, of="web", require="db")
    assert found(repo) == []
    policy(repo, of="HelmRelease/web", reach="db")
    assert found(repo) == []


def test_a_path_into_an_unseen_unit_is_no_verdict(repo):
    repo.write({"infra/kustomization.yaml": "resources: [https://example.com/base]"})
    repo.chart(unit("infra", spec=from_repository("infra")) + unit("web", "ingress", kind="HelmRelease"))
    policy(repo, of="web", reach="certificates")
    assert [finding[:2] for finding in found(repo)] == [
        ("info", "cannot tell whether it waits for certificates")
    ]


PLATFORM = units(calico="", calico_ready="calico") + unit(
    "cluster", "{{ .Release.IsUpgrade | ternary GATES }}"
)
WRONG = '(.Values.management | ternary "calico-ready" "calico") "calico"'
RIGHT = '"calico-ready" "calico"'
NETWORK = ("cluster-waits-for-network", "same-gate")
TWO_CLUSTERS = {
    ".daytwo.yaml": """
        version: 1
        charts:
          - path: chart
            scenarios:
              - {name: management, namespace: system, set: [management=true]}
              - {name: workload, namespace: wc1, set: [management=false]}
        """,
    ".daytwo/policies/network.yaml": """
        id: cluster-waits-for-network
        check: dependency-edges
        steps: [upgrade]
        remedy: Depend on the readiness unit.
        with: {from: cluster, require: [calico-ready], forbid: [calico]}
        ---
        id: same-gate
        check: dependency-edges
        steps: [upgrade]
        with: {from: "*", to: "calico*", same_in: [management, workload]}
        """,
}


def test_a_wrong_edge_in_one_scenario_from_bug_to_fix(repo):
    repo.chart(PLATFORM.replace("GATES", WRONG))
    repo.write(TWO_CLUSTERS)
    report = repo.check(only=NETWORK)
    edges = [finding for finding in report.findings if finding.check == "dependency-edges"]
    assert sorted((one.policy, one.message, one.scenarios, one.steps) for one in edges) == [
        ("cluster-waits-for-network", "cluster must depend on calico-ready", ("workload",), ("upgrade",)),
        ("cluster-waits-for-network", "cluster must not depend on calico", ("workload",), ("upgrade",)),
        (
            "same-gate",
            "scenarios disagree on the edges to calico, calico-ready",
            ("management", "workload"),
            ("upgrade",),
        ),
    ]
    (disagreement,) = [one for one in report.findings if one.policy == "same-gate"]
    assert disagreement.details == (
        "cluster depends on:",
        "  management  calico-ready",
        "  workload    calico",
    )

    bug = repo.commit()
    repo.chart(PLATFORM.replace("GATES", RIGHT))
    report = repo.check(base=bug, only=NETWORK)
    assert [state for state, *_ in reported(report, "dependency-edges")] == ["fixed"] * 3
    assert report.verdict == "pass"
