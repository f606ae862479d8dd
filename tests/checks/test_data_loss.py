"""What the pairs in tests/upgrade leave out: wording, routine deletions, other deployers, and Flux."""

from functools import partial

import pytest

from tests.upgrade import changes
from tests.upgrade.changes import claim, graded, job, thing, unit

SETTINGS = thing("v1", "ConfigMap", "settings")
NO_PRUNE = {"annotations": {"kustomize.toolkit.fluxcd.io/prune": "disabled"}}


@pytest.fixture
def review(repo):
    return partial(changes.review, repo, "data-loss")


def test_a_rename_is_told_as_one(review):
    [finding] = review(claim("data"), claim("uploads"))
    assert finding.message == "a PersistentVolumeClaim is deleted with its data: it was renamed"
    assert (finding.state, finding.severity, finding.details) == ("new", "error", ("data -> uploads",))


def test_names_that_change_with_each_release_come_and_go_unremarked(review):
    chart = job("migrate-{{ .Release.Revision }}") + job("seed-{{ randAlpha 6 | lower }}")
    chart += thing(
        "v1", "Secret", "token-{{ .Release.Revision }}", stringData={"token": "{{ randAlpha 20 }}"}
    )
    assert review(None, chart, settings="steps: [upgrade, reconcile, next-version]") == []


def test_a_claim_that_is_new_with_each_release_is_a_warning(review):
    assert graded(review(None, claim("data-{{ .Release.Revision }}"))) == {"data-1": "warning"}


def test_a_renamed_key_is_generated_anew(review):
    def secret(name, key, read):
        live = f"(lookup `v1` `Secret` .Release.Namespace `{name}`)"
        return thing(
            "v1", "Secret", name, data={key: f"{{{{ dig `data` `{read}` (randAlpha 20 | b64enc) {live} }}}}"}
        )

    unstable = thing("v1", "Secret", "unstable", stringData={"token": "{{ randAlpha 20 }}"})
    base = secret("lost", "old", "old") + secret("same", "old", "old") + unstable
    head = secret("lost", "new", "new") + secret("same", "old", "old") + unstable
    [finding] = review(base, head, settings="steps: [upgrade, reconcile]")
    assert (graded([finding]), finding.field) == ({"lost": "warning"}, "data.old")


def test_well_known_databases_are_protected_and_a_project_protects_more(review):
    base = (
        SETTINGS + thing("example.com/v1", "Database", "orders") + thing("example.com/v1", "Cache", "pages")
    )
    base += thing("acid.zalan.do/v1", "postgresql", "known")
    found = review(base, SETTINGS, params={"protect": ["Database"]})
    assert graded(found) == {"orders": "error", "known": "error", "pages": "info"}


def test_argo_cd_deletes_by_its_own_marks(review):
    def marked(name, key, value, size="2Gi"):
        return claim(name, size, {"annotations": {key: value}})

    options = "argocd.argoproj.io/sync-options"
    staying = (
        marked("installed", "helm.sh/hook", "pre-install")
        + marked("synced", "argocd.argoproj.io/hook", "PreSync")
        + marked("replaced", options, "Force=true,Replace=true")
        + marked("forced", options, "Force=true")
    )
    leaving = (
        marked("spared", options, "Prune=false")
        + marked("confirmed", options, "Prune=confirm")
        + marked("kept", "helm.sh/resource-policy", "keep")
        + thing("apiextensions.k8s.io/v1", "CustomResourceDefinition", "pages.example.com")
    )
    base = staying + leaving + marked("shrunk", options, "Force=true")
    head = staying + marked("shrunk", options, "Force=true", "1Gi")
    found = review(base, head, settings="steps: [upgrade], deployer: argocd")
    lost = dict.fromkeys(("installed", "synced", "replaced", "kept", "shrunk"), "error")
    assert graded(found) == lost | {"confirmed": "warning"}
    [kept] = (finding for finding in found if "kept" in graded([finding]))
    assert "sync-options: Prune=false`" in kept.remedy


def test_flux_prunes_what_leaves_a_build(review):
    base = {
        "chart": unit("pruning") + unit("keeping", prune=False) + unit("paused", suspend=True),
        "pruning/all.yaml": SETTINGS + claim("lost") + claim("marked", metadata=NO_PRUNE) + job("done"),
        "keeping/all.yaml": claim("left"),
        "paused/all.yaml": claim("waiting"),
    }
    head = {"pruning/all.yaml": SETTINGS, "keeping/all.yaml": job("one"), "paused/all.yaml": job("two")}
    assert graded(review(base, head)) == {"lost": "error", "waiting": "error", "done": "info"}


def test_a_removed_unit_takes_its_objects_along_as_its_policy_says(review):
    units = {
        "mirror": {},
        "unpruned": {"prune": False},
        "orphan": {"deletionPolicy": "Orphan"},
        "delete": {"prune": False, "deletionPolicy": "Delete"},
    }
    base = {f"{name}/all.yaml": claim(f"in-{name}") for name in [*units, "inner"]} | {
        "outer/all.yaml": unit("inner")
    }
    base["chart"] = SETTINGS + unit("outer") + "".join(unit(name, **spec) for name, spec in units.items())
    errors = [finding for finding in review(base, SETTINGS) if finding.severity != "info"]
    assert graded(errors) == dict.fromkeys(["in-mirror", "in-delete", "in-inner"], "error")


def test_an_object_that_moves_between_units_survives_only_if_the_new_one_comes_first(review):
    chart = unit("early") + unit("old", after=["early"]) + unit("late", after=["old"]) + unit("apart")
    release = thing("helm.toolkit.fluxcd.io/v2", "HelmRelease", "db")
    moving = {"early": claim("safe"), "late": claim("lost"), "apart": claim("raced") + release + SETTINGS}
    base = {f"{name}/own.yaml": job(name) for name in [*moving, "old"]}
    base |= {"chart": chart, "old/moving.yaml": "".join(moving.values())}
    head = {f"{name}/moving.yaml": text for name, text in moving.items()} | {"old/moving.yaml": None}
    assert graded(review(base, head)) == {"lost": "error", "raced": "warning", "db": "warning"}


def test_an_object_may_have_moved_into_a_new_remote_base(review):
    base = {"chart": unit("db"), "db/claim.yaml": claim("data")}
    found = review(base, {"db/kustomization.yaml": "resources: ['https://example.invalid/db.yaml']"})
    assert graded(found) == {"data": "warning"}


def test_a_new_unit_that_is_not_seen_into_may_have_taken_the_object(review):
    base = {"chart": unit("db"), "db/claim.yaml": claim("data"), "db/own.yaml": SETTINGS}
    elsewhere = unit("storage", sourceRef={"kind": "OCIRepository", "name": "other"})
    assert graded(review(base, {"chart": unit("db") + elsewhere, "db/claim.yaml": None})) == {
        "data": "warning"
    }


def test_force_recreates_a_claim_empty(review):
    base = {"chart": unit("db", force=True), "db/all.yaml": claim("data") + claim("grows") + job("migrate")}
    head = claim("data", accessModes=["ReadWriteMany"]) + claim("grows", "2Gi") + job("migrate", "app:2")
    assert graded(review(base, {"db/all.yaml": head})) == {"data": "error"}
