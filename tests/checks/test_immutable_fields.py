"""What the pairs in tests/upgrade leave out: other steps, deployers and Kubernetes versions, and Flux."""

from functools import partial

import pytest

from bot.kube import documents, fields
from tests.upgrade import changes
from tests.upgrade.changes import claim, graded, job, thing, unit
from tests.upgrade.pairs import PAIRS

FLUX = "kustomize.toolkit.fluxcd.io"


@pytest.fixture
def review(repo):
    return partial(changes.review, repo, "immutable-fields")


def test_a_chart_version_breaks_only_the_next_version_and_chance_every_release(review):
    chart = job("versioned", "app:{{ .Chart.AppVersion }}") + job("random", "app:{{ randAlpha 9 }}")
    chart += job("each-{{ .Release.Revision }}", "app:{{ .Release.Revision }}")
    [finding] = review(None, chart, settings="steps: [reconcile, next-version]")
    assert graded([finding]) == {"random": "error", "versioned": "error"}
    assert (finding.field, finding.steps) == ("spec.template", ("reconcile", "next-version"))


def test_a_finding_shows_both_ends(review):
    [finding] = review(job("migrate"), job("migrate", "app:2"))
    assert finding.message == "Job's spec.template cannot change once the object exists"
    assert finding.details == ('spec.template.spec.containers[0].image: "app:1" -> "app:2"',)
    assert (finding.state, str(finding.location)) == ("new", "chart/templates/all.yaml:16")


def test_a_job_that_removes_itself_is_not_certain_to_be_there(review):
    def jobs(image):
        return job("brief", image, ttlSecondsAfterFinished=60) + job(
            "day", image, ttlSecondsAfterFinished=86400
        )

    assert graded(review(jobs("app:1"), jobs("app:2"))) == {"brief": "info", "day": "warning"}


def test_a_sealed_secret_is_named_by_its_key_alone(review):
    def secret(value):
        return thing("v1", "Secret", "login", immutable=True, stringData={"pin": value})

    [finding] = review(secret("123"), secret("456"))
    assert finding.details == ("data.pin: (hidden) -> (hidden)",)


def test_an_older_kubernetes_refuses_more(review):
    def chart(limit):
        service = thing("v1", "Service", "empty", spec={"clusterIP": "", "ports": [{"port": 80}]})
        return service + thing("apps/v1", "StatefulSet", "history", spec={"revisionHistoryLimit": limit})

    found = review(chart(3), chart(5), settings="steps: [upgrade], kube: '1.21', helm: '3.17'")
    assert graded(found) == {"empty": "error", "history": "error"}


def test_argo_cd_recreates_hooks_and_what_it_replaces_by_force(review):
    def jobs(image):
        marks = {
            "hook": {"hook": "PreSync"},
            "forced": {"sync-options": "Force=true, Replace=true"},
            "plain": {},
        }
        return "".join(
            job(
                name,
                image,
                {"annotations": {f"argocd.argoproj.io/{key}": value for key, value in mark.items()}},
            )
            for name, mark in marks.items()
        )

    bound = claim("bound", metadata={"annotations": {"argocd.argoproj.io/sync-options": "Replace=true"}})
    found = review(
        jobs("app:1") + bound, jobs("app:2") + bound, settings="steps: [upgrade], deployer: argocd"
    )
    assert graded(found) == {"plain": "error", "bound": "error"}


def test_flux_takes_over_what_helm_would_not(review):
    hook = thing("v1", "ConfigMap", "settings", {"annotations": {"helm.sh/hook": "pre-install"}})
    assert (
        review(hook, thing("v1", "ConfigMap", "settings"), settings="steps: [upgrade], deployer: flux") == []
    )


def test_a_project_freezes_fields_of_its_own_and_a_webhook_is_a_guess(review):
    def chart(size):
        template = {"template": {"spec": {"flavor": size}}}
        machine = thing(
            "infrastructure.cluster.x-k8s.io/v1beta1", "OpenStackMachineTemplate", "nodes", spec=template
        )
        return machine + thing("example.com/v1", "Database", "orders", spec={"engine": size, "size": size})

    found = review(chart("a"), chart("b"), params={"fields": {"Database": ["spec.engine"]}})
    assert graded(found) == {"nodes": "warning", "orders": "error"}


def test_what_flux_recreates_or_leaves_alone_is_exempt(review):
    def jobs(image):
        marked = job("forced-object", image, {"annotations": {f"{FLUX}/force": "Enabled"}})
        marked += job("created-once", image, {"annotations": {f"{FLUX}/ssa": "IfNotPresent"}})
        marked += job("ignored", image, {"labels": {f"{FLUX}/reconcile": "disabled"}})
        return {
            "plain/jobs.yaml": job("refused", image) + marked,
            "forced/job.yaml": job("forced-unit", image),
        }

    chart = unit("plain") + unit("forced", force=True)
    [finding] = review(jobs("app:1") | {"chart": chart}, jobs("app:2"))
    assert graded([finding]) == {"refused": "error"}
    assert (str(finding.location), finding.details[-1]) == (
        "plain/jobs.yaml:16",
        "applied by Kustomization/plain",
    )


def test_a_helm_release_that_becomes_another_release(review):
    def releases(**specs):
        return "".join(
            thing("helm.toolkit.fluxcd.io/v2", "HelmRelease", name, spec=spec) for name, spec in specs.items()
        )

    def chart(name):
        return {"chart": {"spec": {"chart": name, "sourceRef": {"kind": "HelmRepository", "name": "charts"}}}}

    base = releases(named={}, moved={}, stored={}, swapped=chart("one"), spelled={})
    base += releases(paused={}, in_place=chart("one"))
    head = releases(
        named={"releaseName": "other"},
        moved={"targetNamespace": "apps"},
        stored={"storageNamespace": "apps"},
        swapped=chart("two"),
        paused={"releaseName": "other", "suspend": True},
        in_place=chart("two") | {"upgrade": {"chartNameChangeStrategy": "InPlaceUpdate"}},
        spelled={"releaseName": "spelled", "targetNamespace": "default", "storageNamespace": "default"},
    )
    assert {(finding.objects[0].name, finding.field, finding.severity) for finding in review(base, head)} == {
        ("named", "spec.releaseName", "error"),
        ("moved", "spec.targetNamespace", "error"),
        ("stored", "spec.storageNamespace", "error"),
        ("swapped", "spec.chart.spec.chart", "error"),
    }


def test_any_type_in_any_field_is_survived(review):
    """Each field of the pairs' objects is given a wrong type, before or after the change."""
    texts = {text for pair in PAIRS for text in pair.files("base", "4").values() if "{{" not in text}
    places = {
        (body["kind"], path[:depth]): text
        for text in sorted(texts)
        for body in documents.load_all(text)
        for path, _ in fields.leaves(body)
        for depth in range(1, len(path) + 1)
        if path[0] not in ("apiVersion", "kind", "metadata")
    }
    wrong = ["text", 7, [["x"]], {"a": {"b": 1}}, True, None, [None]]

    def chart(shift):
        written = ""
        for number, ((_, path), text) in enumerate(places.items()):
            body = documents.load(text)
            if choice := (number + shift) % (len(wrong) + 1):
                fields.get(body, path[:-1])[path[-1]] = wrong[choice - 1]
            written += thing(
                body.pop("apiVersion"), body.pop("kind"), f"n{number}", **body | {"metadata": None}
            )
        return written

    found = review(chart(0) + claim("data"), chart(3) + claim("data", "1Mi"))
    assert graded(found)["data"] == "error"


def test_a_null_class_erases_the_default_class(review):
    chart = claim("null", storageClassName=None) + claim("none", storageClassName="") + claim("absent")
    [finding] = review(None, chart, settings="steps: [reconcile]")
    assert (graded([finding]), finding.field) == ({"null": "warning"}, "spec.storageClassName")


@pytest.mark.parametrize(("deployer", "refused"), [("helm", ["bare", "theirs"]), ("flux", [])])
def test_an_install_meets_objects_that_exist(repo, review, deployer, refused):
    def owned(release):
        annotations = {"meta.helm.sh/release-name": release, "meta.helm.sh/release-namespace": "default"}
        return {"labels": {"app.kubernetes.io/managed-by": "Helm"}, "annotations": annotations}

    there = {"bare": None, "theirs": owned("other"), "ours": owned("app")}
    repo.write({"there.yaml": "".join(thing("v1", "ConfigMap", *entry) for entry in there.items())})
    chart = "".join(thing("v1", "ConfigMap", name) for name in there) + thing("v1", "Namespace", "default")
    found = review(None, chart, settings=f"steps: [install], cluster: [../there.yaml], deployer: {deployer}")
    assert graded(found) == dict.fromkeys(refused, "error")


@pytest.mark.parametrize(
    ("before", "after", "is_refused"),
    [
        ("helm: '3.17'", "helm: '4'", False),
        ("helm: '4'", "helm: '4', apply: client", False),
        ("helm: '4'", "helm: '4'", True),
    ],
)
def test_an_upgrade_is_applied_as_the_release_before_was(repo, before, after, is_refused):
    for settings, strategy in ((before, "RollingUpdate"), (after, "Recreate")):
        repo.write({".daytwo.yaml": f"version: 1\ncharts: [{{path: chart, steps: [upgrade], {settings}}}]"})
        repo.chart(thing("apps/v1", "Deployment", "web", spec={"strategy": {"type": strategy}}))
        repo.commit()
    report = repo.check(base="HEAD~", only=("immutable-fields", "coverage"))
    [finding] = report.findings
    expected = ("immutable-fields", "error") if is_refused else ("coverage", "warning")
    assert (finding.check, finding.severity) == expected


def test_a_stamped_version_keeps_the_fingerprint_that_waivers_hold(review):
    chart = job("a-{{ .Chart.Version | replace `+` `-` }}", "app:{{ .Release.Revision }}")
    chart += job("b", "app:{{ .Chart.Version | replace `+` `_` }}")
    [finding] = review(None, chart, settings="steps: [reconcile, upgrade], deployer: flux")
    assert finding.fingerprint == "16fdeb1bbc8b"
