"""How refusals are weighed and worded, and the warnings. The rules are tested in tests/kube and oracle/."""

import base64

import pytest

from tests.flux.manifests import platform, pod, release, stream, thing, unit
from tests.repos import reported

SAFE = {
    "allowPrivilegeEscalation": False,
    "runAsNonRoot": True,
    "capabilities": {"drop": ["ALL"]},
    "seccompProfile": {"type": "RuntimeDefault"},
}
UNKNOWN = "refuse this Pod: containers.imagePullpolicy is not a known field; did you mean imagePullPolicy?"


def review(repo, settings="steps: [install]", **request):
    repo.write({".daytwo.yaml": f"version: 1\ncharts: [{{path: chart, {settings}}}]"})
    return repo.check(only=("valid-objects",), **request)


def new(report):
    return [(severity, message) for state, severity, _, message in reported(report) if state == "new"]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ("deployer: helm", ("error", f"server-side apply will {UNKNOWN}")),
        ("deployer: argocd", ("warning", f"server-side apply would {UNKNOWN}")),
        ("kube: 1.39.0+k3s1", ("warning", f"the API server may {UNKNOWN}")),
    ],
)
def test_an_unknown_field_is_an_error_only_where_it_is_refused(repo, settings, expected):
    platform(repo, [pod(container={"imagePullpolicy": "Always"})])
    assert new(review(repo, f"steps: [install], {settings}")) == [expected]


def test_what_flux_applies_is_checked_less_what_is_not_known(repo):
    variables = {"substituteFrom": [{"kind": "Secret", "name": "elsewhere"}]}
    objects = [
        pod("known", container={"resources": {"limits": {"memory": "1GB"}}}),
        pod("unknown", container={"resources": {"limits": {"memory": "${MEMORY}"}}}),
    ]
    platform(repo, [unit("apps", postBuild=variables)], apps=objects)
    [finding] = review(repo).findings
    assert (finding.severity, finding.objects[0].name, finding.details) == (
        "error",
        "known",
        ('it is "1GB"',),
    )


def test_no_value_of_a_secret_is_printed(repo):
    nil = base64.b64encode(b"postgres://app:tr0ub4dor@%!s(<nil>)").decode()
    platform(
        repo, [thing("Secret", "db", data={"a": "not-base64!", "b": nil}, stringData={"c": 31337}, d="xyzzy")]
    )
    report = review(repo)
    assert [finding.field for finding in report.findings] == ["data.a", "stringData.c", "d", "data.b"]
    assert not any(value in repr(report) for value in ("not-base64", "31337", "xyzzy", "tr0ub4dor"))


def test_slips_in_templates(repo):
    repo.chart(
        stream(*(thing("ServiceAccount", name) for name in "ab"))
        + """---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data:
  level: info
  level: debug
  password: {{ .Values.password | toString | quote }}
  script: test "$x" = "<nil>"
"""
    )
    assert [message for _, message in new(review(repo))] == [
        "the key data.level is rendered twice, and only the last one counts",
        "data.password holds <nil>, which a template prints for a value that does not exist",
        "this ConfigMap names no namespace, while the chart's other objects do",
    ]


def test_an_object_that_named_no_namespace_at_the_base_is_not_new(repo):
    def chart(*unnamed):
        named = [thing("ServiceAccount", name) for name in "abcd"]
        repo.chart(stream(*named, *(thing("ConfigMap", name, None) for name in unnamed)))

    chart("old", "going", "going-too")
    base = repo.commit()
    chart("old", "added")
    found = [(one.state, *(ref.name for ref in one.objects)) for one in review(repo, base=base).findings]
    assert found == [("new", "added"), ("existing", "old")]


def test_pod_security(repo):
    def pods(context):
        enforcing = thing(
            "Namespace",
            "strict",
            None,
            metadata={"labels": {"pod-security.kubernetes.io/enforce": "baseline"}},
        )
        return [
            enforcing,
            pod("was-restricted", container={"securityContext": SAFE | context}),
            pod("was-privileged", hostPID=True, container={"securityContext": context}),
            pod("enforced", "strict", hostPID=bool(context)),
        ]

    platform(repo, pods({}))
    base = repo.commit()
    platform(repo, pods({"runAsUser": 0}))
    assert new(review(repo, "steps: [upgrade]", base=base)) == [
        (
            "error",
            "namespace strict will refuse a pod at its Pod Security level baseline: the pod sets hostPID",
        ),
        ("warning", "a pod no longer meets the Pod Security level restricted: container main runs as user 0"),
    ]


def test_a_template_sees_the_version_as_a_vendor_spells_it(repo):
    repo.chart("{{ fail .Capabilities.KubeVersion.Version }}")
    [(_, message)] = new(review(repo, "steps: [install], kube: v1.30.4-gke.1348000"))
    assert "v1.30.4-gke.1348000" in message


@pytest.mark.parametrize(
    ("hidden", "severity"), [([], "error"), ([{"kind": "Secret", "name": "s"}], "warning")]
)
def test_a_variable_is_unknown_only_where_a_substitution_failed(repo, hidden, severity):
    source = {"kind": "GitRepository", "name": "repo"}
    web = release(
        "web",
        chart={"spec": {"chart": "web", "sourceRef": source}},
        values={"port": "${PORT}"},
    )
    platform(repo, [unit("apps", postBuild={"substituteFrom": hidden})], apps=[web])
    repo.chart(
        "apiVersion: v1\nkind: Service\nmetadata: {name: web}\n"
        "spec:\n  ports:\n  - port: {{ int .Values.port }}",
        path="web",
    )
    found = review(repo, "steps: [install], sources: [repo]").findings
    assert [(one.severity, one.field) for one in found] == [(severity, "spec.ports[0].port")]
