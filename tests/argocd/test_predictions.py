"""What Argo CD does with a change that builds, and whose objects are valid."""

import pytest

from tests.fleets import OWN_URL, application, change, claim, deployment, new, settings, text
from tests.flux.manifests import thing

WAVE = "argocd.argoproj.io/sync-wave"
OWN_SERVER = "https://kubernetes.default.svc"


def argo(*bodies, **spec):
    app = application("web")
    app["spec"] |= spec
    return {"argo/web.yaml": text(app), "web/all.yaml": text(*bodies)}


def annotated(body, **annotations):
    body["metadata"]["annotations"] = annotations
    return body


def reading(name):
    return deployment(envFrom=[{"configMapRef": {"name": name}}])


@pytest.mark.parametrize(
    ("order", "found"),
    [
        ({WAVE: "1"}, ["error[missing-edge]"]),
        ({"argocd.argoproj.io/hook": "PostSync"}, ["error[missing-edge]"]),
        ({WAVE: "-1"}, []),
    ],
)
def test_a_workload_cannot_wait_for_a_later_wave(repo, order, found):
    head = argo(reading("late"), annotated(settings("late"), **order))
    assert new(change(repo, argo(deployment()), head)) == found


def test_a_later_wave_only_stops_a_new_cluster_if_the_object_exists(repo):
    head = argo(reading("late"), annotated(settings("late"), **{WAVE: "1"}))
    assert new(change(repo, argo(reading("late"), settings("late")), head)) == ["warning[missing-edge]"]


@pytest.mark.parametrize(
    ("rules", "added", "refusal"),
    [
        ({}, settings("more"), None),
        ({}, settings("more", "kube-system"), "the destination, namespace kube-system of that cluster"),
        ({}, {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "a"}}, "the kind Namespace"),
        (
            {"namespaceResourceBlacklist": [{"group": "", "kind": "Pers*"}]},
            claim(),
            "the kind PersistentVolumeClaim",
        ),
        ({"sourceRepos": ["*", "!ssh://git@git.test/*"]}, settings("more"), None),
        ({"sourceRepos": ["*", f"!{OWN_URL}.git"]}, settings("more"), "the repository of this Application"),
    ],
)
def test_an_application_keeps_to_its_project(repo, rules, added, refusal):
    def project(**more):
        spec = {
            "sourceRepos": [OWN_URL],
            "destinations": [{"server": OWN_SERVER, "namespace": "def*"}],
            **more,
        }
        return {
            "argo/team.yaml": text(thing("AppProject", "team", "argocd", "argoproj.io/v1alpha1", spec=spec))
        }

    base = argo(settings(), project="team") | project()
    report = change(repo, base, argo(settings(), added, project="team") | project(**rules))
    expected = [f"AppProject/team does not permit {refusal}"] if refusal else []
    assert [one.message for one in report.findings if one.blocks] == expected


def test_an_object_needs_a_namespace_if_the_destination_has_none(repo):
    nowhere, spec = settings("more"), {"destination": {"server": OWN_SERVER}}
    del nowhere["metadata"]["namespace"]
    assert new(change(repo, argo(settings(), **spec), argo(settings(), nowhere, **spec))) == [
        "error[renders]"
    ]


@pytest.mark.parametrize(("options", "found"), [("", ["error[renders]"]), ("LoadRestrictionsNone", [])])
def test_kustomize_reads_no_file_outside_its_folder(repo, options, found):
    config = settings("argocd-cm", "argocd", **{"kustomize.buildOptions": f"--load-restrictor {options}"})
    base = argo(settings()) | {
        "web/kustomization.yaml": "resources: [all.yaml]",
        "argo/cm.yaml": text(config),
    }
    head = {
        "web/kustomization.yaml": "resources: [all.yaml, ../more.yaml]",
        "more.yaml": text(settings("more")),
    }
    assert new(change(repo, base, head)) == found


@pytest.mark.parametrize(
    ("options", "found"), [([], ["error[valid-objects]"]), (["ServerSideApply=true"], [])]
)
def test_a_client_side_apply_has_less_room(repo, options, found):
    spec = {"syncPolicy": {"syncOptions": options}}
    assert new(change(repo, argo(settings(), **spec), argo(settings(a="x" * 270_000), **spec))) == found


@pytest.mark.parametrize(
    ("options", "found"), [([], ["error[immutable-fields]"]), (["RespectIgnoreDifferences=true"], [])]
)
def test_an_ignored_field_may_keep_its_live_value(repo, options, found):
    ignored = {"kind": "PersistentVolumeClaim", "jqPathExpressions": [".spec.accessModes[]?"]}
    spec, edited = {"syncPolicy": {"syncOptions": options}, "ignoreDifferences": [ignored]}, claim()
    edited["spec"]["accessModes"] = ["ReadWriteMany"]
    assert new(change(repo, argo(claim(), **spec), argo(edited, **spec))) == found


@pytest.mark.parametrize(("allows", "severity"), [(False, "warning"), (True, "error")])
def test_an_automated_sync_does_not_prune_everything(repo, allows, severity):
    spec = {"syncPolicy": {"automated": {"prune": True, "allowEmpty": allows}}}
    assert new(change(repo, argo(claim(), **spec), {"web/all.yaml": "# nothing"})) == [
        f"{severity}[data-loss]"
    ]


def test_a_path_may_not_begin_with_a_slash(repo):
    head = {"argo/web.yaml": text(application("web", "/web"))}
    assert "error[renders]" in new(change(repo, argo(settings()), head))


def test_the_build_environment_is_expanded_in_labels(repo):
    base = argo(settings()) | {"web/kustomization.yaml": "resources: [all.yaml]"}
    head = {
        "argo/web.yaml": text(application("web", kustomize={"commonLabels": {"app": "$ARGOCD_APP_NAME"}}))
    }
    assert new(change(repo, base, head)) == []


def test_a_global_project_may_permit_more(repo):
    project = thing("AppProject", "default", "argocd", "argoproj.io/v1alpha1", spec={"sourceRepos": ["*"]})
    config = settings("argocd-cm", "argocd", globalProjects="[{projectName: all}]")
    assert new(change(repo, argo(settings()), {"argo/project.yaml": text(project, config)})) == []
