"""ApplicationSets, helmCharts, remote bases and plain overlays, with no configuration."""

import pytest

from bot.git.tree import FolderTree
from bot.project.clusters import clusters, names_of
from tests.fleets import (
    OWN_URL,
    application,
    change,
    claim,
    deployment,
    flux,
    new,
    renaming_claim,
    settings,
    text,
)
from tests.flux.manifests import thing
from tests.repos import Repo

DIRECTORIES = {"git": {"repoURL": OWN_URL, "revision": "main", "directories": [{"path": "sites/*"}]}}
INVALID = text(settings("Not_a_name"))


def application_set(generator, name, path, **spec):
    template = {"metadata": {"name": name}, "spec": application("a", path)["spec"]}
    spec |= {"generators": [generator], "template": template}
    return text(thing("ApplicationSet", "sites", "argocd", "argoproj.io/v1alpha1", spec=spec))


def cluster_secret(name, **labels):
    body = thing("Secret", name, "argocd", stringData={"name": name, "server": f"https://{name}.test"})
    body["metadata"]["labels"] = {"argocd.argoproj.io/secret-type": "cluster", **labels}
    return body


def deployed(repo, files):
    """The Applications that a fault in each site shows up in."""
    repo.write(files | {f"sites/{site}/a.yaml": text(settings(f"{site}_")) for site in ("north", "south")})
    repo.commit()
    return sorted({one.release.name for one in repo.check().findings if one.check == "valid-objects"})


@pytest.mark.parametrize(
    ("generator", "name", "path", "go", "names"),
    [
        (DIRECTORIES, "{{path.basename}}", "{{path}}", False, ["north", "south"]),
        (
            {
                "git": DIRECTORIES["git"]
                | {"directories": [{"path": "sites/*"}, {"path": "*/s*", "exclude": True}]}
            },
            "{{ .path.basename | trunc 2 }}",
            "{{ .path.path }}",
            True,
            ["no"],
        ),
        (
            {
                "matrix": {
                    "generators": [{"clusters": {"selector": {"matchLabels": {"tier": "a"}}}}, DIRECTORIES]
                }
            },
            "{{name}}-{{path.basename}}",
            "{{path}}",
            False,
            ["one-north", "one-south"],
        ),
        (
            {
                "merge": {
                    "mergeKeys": ["name"],
                    "generators": [
                        {
                            "clusters": {
                                "selector": {"matchLabels": {"tier": "a"}},
                                "values": {"site": "north"},
                            }
                        },
                        {"list": {"elements": [{"name": "one", "values.site": "south"}]}},
                    ],
                }
            },
            "{{name}}-{{values.site}}",
            "sites/{{values.site}}",
            False,
            ["one-south"],
        ),
    ],
)
def test_generators(repo, generator, name, path, go, names):
    files = {"argo/set.yaml": application_set(generator, name, path, goTemplate=go)}
    files["argo/clusters.yaml"] = text(cluster_secret("one", tier="a"), cluster_secret("two", tier="b"))
    assert deployed(repo, files) == names


@pytest.mark.parametrize(
    ("policy", "found"),
    [
        ({}, ["error[data-loss]"]),
        ({"preserveResourcesOnDeletion": True}, []),
        ({"applicationsSync": "create-update"}, []),
    ],
)
def test_an_application_that_is_no_longer_generated_is_deleted(repo, policy, found):
    base = {"argo/set.yaml": application_set(DIRECTORIES, "{{path.basename}}", "{{path}}", syncPolicy=policy)}
    base |= {"sites/north/a.yaml": text(claim()), "sites/south/a.yaml": text(settings())}
    assert new(change(repo, base, {"sites/north/a.yaml": None})) == found


def test_a_set_that_an_application_applies_is_no_root(repo):
    repo.write({"argo/sites.yaml": text(application("sites")), "sites/north/a.yaml": text(settings())})
    repo.write({"sites/set.yaml": application_set(DIRECTORIES, "{{path.basename}}", "{{path}}")})
    assert list(clusters(FolderTree(repo.path))) == ["argo"]


def test_clusters_get_names_that_tell_them_apart():
    assert names_of(["a/prod/00", "a/dev/00", "b/lab"]) == {
        "a/prod/00": "prod/00",
        "a/dev/00": "dev/00",
        "b/lab": "lab",
    }


@pytest.mark.parametrize("as_plugin", [False, True])
def test_the_charts_of_a_kustomization_are_rendered(repo, server, as_plugin):
    def files(version):
        chart = {"name": "web", "repo": server.url, "version": version, "releaseName": "web"}
        if not as_plugin:
            return {"web/kustomization.yaml": text({"helmCharts": [chart]})}
        plugin = {"apiVersion": "builtin", "kind": "HelmChartInflationGenerator", "metadata": {"name": "a"}}
        return {"web/kustomization.yaml": "generators: [chart.yaml]", "web/chart.yaml": text(plugin | chart)}

    renaming_claim(server)
    base = {"argo/web.yaml": text(application("web"))} | files("1.0.0")
    assert new(change(repo, base, files("2.0.0"))) == ["error[data-loss]"]


def test_a_remote_base_is_fetched_at_its_ref(repo, server, tmp_path):
    vendor = Repo(tmp_path / "vendor")
    for tag, name in (("v1", "data"), ("v2", "store")):
        vendor.write({"deploy/kustomization.yaml": "resources: [a.yaml]", "deploy/a.yaml": text(claim(name))})
        vendor.commit()
        vendor.git("tag", tag)
    server.clones["vendor.git"] = vendor.path
    base, head = (
        {"apps/kustomization.yaml": f"resources: ['{server.url}/vendor.git//deploy?ref={tag}']"}
        for tag in ("v1", "v2")
    )
    assert new(change(repo, flux(apps=[]) | base, head)) == ["error[data-loss]"]


def test_a_fault_in_a_patch_of_a_remote_base_has_its_line(repo, server, tmp_path):
    vendor = Repo(tmp_path / "vendor")
    vendor.write(
        {"kustomization.yaml": "{resources: [a.yaml], namePrefix: vendor-}", "a.yaml": text(deployment())}
    )
    vendor.commit()
    server.clones["vendor.git"] = vendor.path
    overlay = {"resources": [f"{server.url}/vendor.git"], "patches": [{"path": "patch.yaml"}]}
    base = {"app/kustomization.yaml": text(overlay)}
    patch = text(deployment(env=[{"name": "DEBUG", "value": True}]))
    report = change(repo, base | {"app/patch.yaml": text(deployment())}, {"app/patch.yaml": patch})
    line = patch.splitlines().index("          value: true") + 1
    assert [str(one.location) for one in report.findings if one.blocks] == [f"app/patch.yaml:{line}"]


def test_a_change_to_a_base_of_overlays_is_told_once_and_prunes_nothing(repo):
    base = {"base/kustomization.yaml": "resources: [a.yaml]", "base/a.yaml": text(deployment(), claim())}
    base |= {f"overlays/{name}/kustomization.yaml": "resources: [../../base]" for name in ("dev", "prod")}
    base |= {"other/kustomization.yaml": "resources: [a.yaml]", "other/a.yaml": text(settings())}
    moved = deployment()
    moved["spec"]["selector"]["matchLabels"] = moved["spec"]["template"]["metadata"]["labels"] = {"app": "b"}
    report = change(repo, base, {"base/a.yaml": text(moved)})
    assert new(report) == ["error[immutable-fields]"] * 2
    assert len({one.cause for one in report.findings if one.blocks}) == 1
    assert not any("Flux" in one.remedy for one in report.findings)
    assert (report.stats.clusters, report.stats.unreached) == (2, 1)


def test_a_chart_of_applications_is_rehearsed_only_where_the_change_lands(repo):
    app = text(application("web", "sites/SITE")).replace("SITE", "{{ .Values.site }}")
    repo.chart(app, "site: ''", "apps")
    base = {f"apps/values-{site}.yaml": f"site: {site}" for site in ("north", "south")}
    base |= {f"sites/{site}/a.yaml": text(settings()) for site in ("north", "south")}
    report = change(repo, base, {"sites/north/a.yaml": INVALID})
    assert [one.scenarios for one in report.findings if one.blocks] == [("north",)]
    assert report.stats.unreached >= 1
    repo.write({"sites/north/a.yaml": text(settings()), "apps/templates/more.yaml": text(settings("more"))})
    assert new(repo.check(base="HEAD")) == []


@pytest.mark.parametrize(
    ("generator", "name", "go", "cause"),
    [
        (DIRECTORIES, '{{ required "a name" .path.basename }}', True, "Argo CD has no function required"),
        (DIRECTORIES, "same", False, "two Applications that are named same"),
        (
            {"matrix": {"generators": [DIRECTORIES, DIRECTORIES]}},
            "{{path.basename}}",
            False,
            "both generators",
        ),
        ({"list": {"elements": [{"path": 1}]}}, "a", False, "must be text"),
    ],
)
def test_what_fails_a_set(repo, generator, name, go, cause):
    base = {"argo/set.yaml": application_set(DIRECTORIES, "{{path.basename}}", "{{path}}")}
    base |= {f"sites/{site}/a.yaml": text(settings(site)) for site in ("north", "south")}
    report = change(
        repo, base, {"argo/set.yaml": application_set(generator, name, "sites/north", goTemplate=go)}
    )
    [failure] = [one for one in report.findings if one.blocks and one.policy == "renders"]
    assert cause in failure.details[0]
