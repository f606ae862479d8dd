"""Every changed file was read and checked, or deploys nothing, or is reported."""

import json

import pytest

from bot.model.findings import Share
from bot.report import markdown
from tests.fleets import (
    REMOTE_BASE,
    application,
    change,
    chart_repository,
    claim,
    deployment,
    flux,
    helm_release,
    kustomization,
    new,
    own_source,
    publish,
    renaming_claim,
    settings,
    text,
)
from tests.flux.manifests import bootstrap, thing

SECRET = "Zq8vT3xLw9Kp2Rm7"
PRIVATE = flux(apps=[chart_repository("https://charts.test"), helm_release()])
BUMP = {"apps/web.yaml": text(helm_release("2.0.0"))}
ECHO = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: env}\ndata: {{ toJson .Values.env }}"


def is_green(report):
    return "✅ daytwo" in markdown.render(report)


def test_a_bump_that_cannot_be_rendered_blocks_and_names_both_ways_out(repo):
    report = change(repo, PRIVATE, BUMP)
    [finding] = report.findings
    assert (new(report), str(finding.location)) == (["error[coverage]"], "apps/web.yaml:11")
    assert "Add charts.test to DAYTWO_DEPENDENCY_HOSTS" in finding.remedy
    assert report.coverage[:2] == (Share(1, 1), Share(1, 0))

    waiver = json.loads(finding.remedy.rpartition("yaml: ")[2])
    repo.write({".daytwo.yaml": text({"version": 1, "waivers": [waiver]})})
    report = repo.check(base="HEAD")
    assert (report.verdict, report.unchecked, is_green(report)) == ("pass", ("HelmRelease/web",), False)

    report = change(repo, {}, {"apps/a.yaml": text(settings())})
    assert (new(report), is_green(report)) == ([], True)


@pytest.mark.parametrize(
    ("policy", "found"), [("with: {unchecked: warning}", ["warning[coverage]"]), ("severity: off", [])]
)
def test_a_lenient_policy_does_not_earn_the_green(repo, policy, found):
    report = change(repo, PRIVATE | {".daytwo/policies/gaps.yaml": f"id: coverage\n{policy}"}, BUMP)
    assert (new(report), is_green(report)) == (found, False)


def test_when_a_release_is_applied_does_not_touch_it(repo):
    assert new(change(repo, PRIVATE, {"apps/web.yaml": text(helm_release(interval="1h"))})) == []


def test_a_build_that_cannot_be_run_knows_the_files_that_it_would_reach(repo):
    overlay = {"resources": ["../base"], "generators": ["secret.yaml"]}
    base = bootstrap("clusters/prod", kustomization("apps", "apps/prod")) | {
        "apps/prod/kustomization.yaml": text(overlay),
        "apps/prod/secret.yaml": text(
            {"apiVersion": "viaduct.ai/v1", "kind": "ksops", "files": ["../login.enc"]}
        ),
        "apps/login.enc": "a",
        "apps/base/kustomization.yaml": "resources: [claim.yaml]",
        "apps/base/claim.yaml": text(claim()),
    }
    assert new(change(repo, base, {"apps/base/claim.yaml": text(claim("store"))})) == ["error[coverage]"]
    assert new(change(repo, {}, {"apps/login.enc": "b"})) == ["error[coverage]"]
    assert new(change(repo, {}, {"apps/base/README.md": "words"})) == []


def test_what_is_in_sight_is_judged_beside_what_is_not(repo):
    variables = {"substituteFrom": [{"kind": "Secret", "name": "absent"}]}
    base = bootstrap(
        "clusters/prod", kustomization("remote"), kustomization("named", postBuild=variables)
    ) | {
        "remote/kustomization.yaml": text({"resources": [REMOTE_BASE, "claim.yaml"]}),
        "remote/claim.yaml": text(claim("one")),
        "named/all.yaml": text(claim("two"), settings("${NAME}")),
    }
    head = {"remote/claim.yaml": text(claim("new")), "named/all.yaml": text(settings("${NAME}"))}
    report = change(repo, base, head)
    assert new(report) == ["error[coverage]", "error[data-loss]", "error[data-loss]", "warning[coverage]"]


@pytest.mark.parametrize(
    ("path", "content", "is_reported"),
    [
        ("apps/left-out.yaml", text(settings()), True),
        ("apps/left-out.json", json.dumps(settings()), True),
        ("apps/broken.yaml", text(settings()) + "[", True),
        ("helmfile.yaml", "releases: []", True),
        ("helmfile.d/apps.yaml.gotmpl", "releases: []", True),
        ("docs/example.yaml", text(settings()), False),
        ("tests/data/a.yaml", text(settings()), False),
        (".gitlab-ci.yml", "lint: {script: [make]}", False),
        ("catalog-info.yaml", text(thing("Component", "a", api="backstage.io/v1alpha1")), False),
        ("tools/list.py", "print(1)", False),
    ],
)
def test_a_file_that_nothing_reads(repo, path, content, is_reported):
    base = flux(apps=[deployment()]) | {"apps/kustomization.yaml": "resources: [web.yaml]"}
    report = change(repo, base, {path: content})
    assert (new(report), report.coverage.files) == (
        ["warning[coverage]"] * is_reported,
        Share(is_reported, 0),
    )


def test_metadata_is_checked_without_a_crd(repo):
    disk = thing("Disk", "cache", "default", api="disks.test/v1", metadata={"labels": {"tier": "very fast!"}})
    assert new(change(repo, flux(apps=[settings()]), {"apps/disk.yaml": text(disk)})) == [
        "error[valid-objects]"
    ]


@pytest.mark.parametrize(
    ("spec", "beside", "severity"),
    [
        ({"suspend": True}, [], "error"),
        ({"valuesFrom": [{"kind": "Secret", "name": "more", "optional": True}]}, [], "error"),
        (
            {"valuesFrom": [{"kind": "Secret", "name": "more", "optional": True}]},
            [
                thing(
                    "ExternalSecret",
                    "more",
                    "default",
                    "external-secrets.io/v1",
                    spec={"target": {"name": "more"}},
                )
            ],
            "warning",
        ),
    ],
)
def test_only_values_that_something_provides_soften_a_bump(repo, server, spec, beside, severity):
    renaming_claim(server)
    base = flux(apps=[chart_repository(server.url), helm_release(**spec), *beside])
    assert new(change(repo, base, {"apps/web.yaml": text(helm_release("2.0.0", **spec))})) == [
        f"{severity}[data-loss]"
    ]


RESTRICTED = thing(
    "Namespace", "default", None, metadata={"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}
)
OLD_API = thing(
    "FlowSchema",
    "web",
    None,
    "flowcontrol.apiserver.k8s.io/v1beta3",
    spec={"priorityLevelConfiguration": {"name": "a"}},
)


@pytest.mark.parametrize(
    ("template", "head", "policy"),
    [
        (text(deployment()), {"apps/default.yaml": text(RESTRICTED)}, "valid-objects"),
        (
            text(OLD_API),
            {".daytwo.yaml": "{version: 1, clusters: [{path: clusters/prod, kube: '1.33'}]}"},
            "api-versions",
        ),
        (
            text(settings()).replace("a: b", "a: '{{ .Values.n | add1 }}{{ if eq .Values.n 1.0 }}{{ end }}'"),
            {"apps/web.yaml": text(helm_release(values={"n": True}))},
            "renders",
        ),
        (text(settings("shared")), {"apps/shared.yaml": text(settings("shared", a="other"))}, "ownership"),
    ],
)
def test_a_release_that_is_not_edited_is_rendered_when_the_change_bears_on_it(
    repo, server, template, head, policy
):
    publish(server, {"1.0.0": {"templates/a.yaml": template}})
    base = flux(
        apps=[
            chart_repository(server.url),
            helm_release(values={"n": 1}),
            thing("Namespace", "default", None),
        ]
    )
    base[".daytwo.yaml"] = "{version: 1, clusters: [{path: clusters/prod, kube: '1.30'}]}"
    assert f"error[{policy}]" in new(change(repo, base, head))


def test_prose_that_tpl_runs_is_an_input(repo):
    source = {"kind": "GitRepository", "name": "flux-system", "namespace": "flux-system"}
    release = helm_release()
    release["spec"]["chart"] = {"spec": {"chart": "./web", "sourceRef": source}}
    repo.chart(text(settings()) + '# {{ tpl (.Files.Get "README.md") . }}', path="web")
    base = flux(apps=[release]) | {"web/README.md": "a", ".daytwo.yaml": "{version: 1, charts: []}"}
    assert new(change(repo, base, {"web/README.md": '{{ fail "no" }}'})) == ["error[renders]"]


@pytest.mark.parametrize("deployer", ["flux", "argocd"])
@pytest.mark.parametrize("kind", ["tag", "branch"])
def test_a_promotion_is_rehearsed_from_the_old_ref_to_the_new(repo, deployer, kind):
    def following(ref):
        if deployer == "argocd":
            return {"argo/apps.yaml": text(application("apps", revision=ref))}
        return bootstrap(
            "clusters/prod", own_source("release", **{kind: ref}), kustomization("apps", source="release")
        )

    for ref, name in (("v1.0.0", "data"), ("v2.0.0", "store")):
        repo.write({"apps/claim.yaml": text(claim(name))})
        repo.commit()
        repo.git(kind, ref)
    assert new(change(repo, following("v1.0.0"), following("v2.0.0"))) == ["error[data-loss]"]

    report = change(repo, {}, following("v3.0.0"))
    assert new(report) == ["error[coverage]"]
    assert "it follows v3.0.0 of this repository" in markdown.render(report)


def test_a_branch_that_is_named_like_a_version_is_a_branch(repo):
    base = {"argo/apps.yaml": text(application("apps", revision="1.2.0")), "apps/a.yaml": text(claim())}
    assert new(change(repo, base, {"apps/a.yaml": text(claim("store"))})) == ["error[data-loss]"]


def test_a_build_that_fails_removes_nothing(repo, server):
    renaming_claim(server)
    base = flux(apps=[chart_repository(server.url), helm_release()])
    report = change(repo, base, {"apps/kustomization.yaml": "resources: [wbe.yaml]"})
    assert (new(report), report.changes) == (["error[renders]"], ())


def test_code_quality_lists_what_the_change_cannot_affect(repo, server):
    publish(server, {"1.0.0": {"templates/a.yaml": text(settings("Not_a_name"))}})
    change(repo, flux(apps=[chart_repository(server.url), helm_release()]), {"README.md": "words"})
    whole, against_base = (
        repo.daytwo("check", "--format", "codequality", *more) for more in ([], ["--base", "HEAD"])
    )
    [known], [still] = (json.loads(one.stdout) for one in (whole, against_base))
    assert known["fingerprint"] == still["fingerprint"]


def private(values):
    return thing("Secret", "private", "default", stringData={"values.yaml": text(values)})


@pytest.mark.parametrize(
    "head",
    [
        {"apps/private.yaml": text(private({"env": {"HOOK": f"https://chat.test/{SECRET}"}}))},
        {
            "apps/a.yaml": text(
                settings(url=f"postgres://app:{SECRET}@db/app", git=f"https://{SECRET}@git.test")
            )
        },
        {
            "apps/kustomization.yaml": text(
                {"secretGenerator": [{"name": "a", "literals": [f"a={SECRET}", "b"]}]}
            )
        },
        {"apps/kustomization.yaml": text({"secretGenerator": [{"name": "a", "literals": ["a=b", SECRET]}]})},
        {
            "apps/kustomization.yaml": "secretGenerator: [{name: a, envs: [a.env]}]",
            "apps/a.env": f"{SECRET}!=a\n\xff".encode("latin-1"),
        },
    ],
)
def test_a_secret_is_known_by_where_it_comes_from(repo, server, head):
    publish(server, {"1.0.0": {"templates/a.yaml": ECHO}})
    release = helm_release(valuesFrom=[{"kind": "Secret", "name": "private"}])
    report = change(repo, flux(apps=[chart_repository(server.url), release, private({"env": {}})]), head)
    assert report.changes or report.verdict == "fail"
    assert SECRET not in repr(report)


def test_the_faults_below_a_node_that_no_longer_builds_are_not_fixed(repo):
    report = change(
        repo, flux(apps=[settings("Not_a_name")]), {"apps/kustomization.yaml": "resources: [gone]"}
    )
    assert [(one.state, one.policy) for one in report.findings] == [("new", "renders")]


def test_many_files_that_nothing_reads_are_reported_as_one(repo):
    base = flux(apps=[settings()]) | {"apps/kustomization.yaml": "resources: [settings.yaml]"}
    report = change(repo, base, {f"apps/{name}.yaml": text(settings(name)) for name in "abc"})
    assert new(report) == ["warning[coverage]"] * 3
    assert len({one.cause for one in report.findings}) == 1
