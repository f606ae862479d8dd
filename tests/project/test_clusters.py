"""Which folders are taken for clusters, and which files for environments."""

import pytest

from bot.git.tree import FolderTree
from bot.model.scenario import RootManifests, Sync
from bot.plumbing.errors import CannotCheck
from bot.project.config import find_config, load_project
from tests.flux.manifests import bootstrap, stream, thing, unit

MAP = stream(thing("ConfigMap", "a"))


def scenarios(repo, files):
    repo.write(files)
    tree = FolderTree(repo.path)
    return load_project(tree, find_config(tree)).scenarios


def application(name, path):
    spec = {"destination": {"namespace": "apps"}, "source": {"repoURL": "https://git.test/a/b", "path": path}}
    return stream(thing("Application", name, "argocd", "argoproj.io/v1alpha1", spec=spec))


def instance(path):
    spec = {"sync": {"kind": "GitRepository", "url": "u", "path": path}}
    return stream(thing("FluxInstance", "flux", "flux-system", "fluxcd.controlplane.io/v1", spec=spec))


SYNC = "east/flux-system/gotk-sync.yaml"
OWN = Sync("east", "all", "flux", ("GitRepository", "flux", "repo"), "east/all.yaml")


@pytest.mark.parametrize(
    ("files", "found"),
    [
        (bootstrap("east"), {"east": RootManifests(Sync("east", file=SYNC))}),
        (bootstrap("."), {".": RootManifests(Sync(".", file="flux-system/gotk-sync.yaml"))}),
        ({SYNC: "# to be written\n"}, {"east": RootManifests(Sync("east"))}),
        ({"start/flux.yaml": instance("./apps")}, {"apps": RootManifests(Sync("apps", url="u"))}),
        ({"east/all.yaml": stream(unit("all", "east"))}, {"east": RootManifests(OWN)}),
        (
            {"clusters/test/a/b.yaml": stream(unit("apps"))},
            {"clusters/test": RootManifests(Sync("clusters/test"))},
        ),
        (
            {"east/a.yaml": stream(unit("apps")), "east/b.yaml": MAP, "east/notes.yaml": "a: b"},
            {"east": RootManifests(files=("east/a.yaml", "east/b.yaml"))},
        ),
        (
            {
                "base/a.yaml": stream(unit("apps")),
                "base/kustomization.yaml": "resources: [a.yaml]",
                "east/kustomization.yaml": "resources: [../base]",
            },
            {"east": RootManifests()},
        ),
        (
            {"argo/root.yaml": application("root", "apps"), "apps/web.yaml": application("web", "web")},
            {"argo": RootManifests(files=("argo/root.yaml",))},
        ),
        (
            {"apps/root.yaml": application("root", "apps"), "apps/web.yaml": application("web", "web")},
            {"apps": RootManifests(files=("apps/root.yaml",))},
        ),
        (
            {
                "argo/core/self.yaml": application("argo", "argo"),
                "argo/core/web.yaml": application("web", "apps"),
                "argo/kustomization.yaml": "resources: [core/self.yaml, core/web.yaml]",
            },
            {"argo": RootManifests(files=("argo/core/self.yaml",))},
        ),
        (
            bootstrap("east", unit("apps")) | {"apps/off/a.yaml": stream(unit("off", "apps/off"))},
            {"east": RootManifests(Sync("east", file=SYNC))},
        ),
        (
            {
                "start/flux.yaml": instance("flux/cluster"),
                "flux/cluster/a.yaml": stream(unit("apps")),
                "flux/old/all.yaml": stream(unit("all", "flux")),
            },
            {"flux/cluster": RootManifests(Sync("flux/cluster", url="u"))},
        ),
        ({f"{one}/a.yaml": stream(unit("apps")) for one in ("docs", "a/examples", "tests/b", ".old")}, {}),
        ({"other/a.yaml": stream(unit("theirs"), unit("all", "./"))}, {}),
        ({"apps/b/a.yaml": stream(unit("c")), "c/a.yaml": MAP, "chart/values.yaml": "path: ./apps/b"}, {}),
        ({"chart/templates/a.yaml": stream(unit("apps"))}, {}),
    ],
)
def test_discovery(repo, files, found):
    repo.chart(MAP)
    if "flux-system/gotk-sync.yaml" in files:
        repo.write({"chart/Chart.yaml": None})
    listed = scenarios(repo, {"apps/map.yaml": MAP} | files)
    assert {one.chart: one.root_manifests for one in listed if one.root_manifests} == found


def test_a_source_may_be_pushed_from_the_folder_above_the_clusters(repo):
    spec = {"path": "parts/web", "sourceRef": {"kind": "OCIRepository", "name": "pushed"}}
    applier = thing("Kustomization", "web", "flux", "kustomize.toolkit.fluxcd.io/v1", spec=spec)
    repo.write({"k8s/clusters/east/web.yaml": stream(applier), "k8s/parts/web/map.yaml": MAP})
    assert "# Source: k8s/parts/web/map.yaml" in repo.daytwo("render").stdout


def test_the_config_says_what_discovery_cannot(repo):
    config = """
        version: 1
        clusters:
          - {path: fleet/*, kube: 1.31}
          - {path: "!fleet/old"}
          - {path: fleet/west, name: prod, steps: [install], cluster: [../../live.yaml]}
    """
    files = {f"fleet/{name}/a.yaml": MAP for name in ("east", "west", "old")}
    east, west = scenarios(repo, files | bootstrap("other") | {"live.yaml": MAP, ".daytwo.yaml": config})
    assert (east.name, east.kube, east.root_manifests) == ("east", "1.31", RootManifests(Sync("fleet/east")))
    assert (west.name, west.kube, west.steps, west.fixtures) == ("prod", None, ("install",), ("live.yaml",))
    with pytest.raises(CannotCheck, match='no folder at "othre"; did you mean "other"'):
        scenarios(repo, {".daytwo.yaml": "version: 1\nclusters: [{path: othre}]"})


def test_environments(repo):
    repo.chart(MAP, "size: 1\nimage: a", "charts/web", "web")
    repo.chart(MAP, "disk: 1\nimage: a", "charts/db", "db")
    files = ["$own/charts/web/values-eu.yaml", "$own/charts/web/values-us.yaml"]
    source = {"chart": "web", "helm": {"valueFiles": files}}
    layered = thing(
        "Application", "a", api="argoproj.io/v1alpha1", spec={"destination": {}, "source": source}
    )
    files = {
        "charts/web/values-common.yaml": "size: 2",
        "charts/web/values-prod.yaml": "size: [",
        "charts/web/values/staging.yaml": "size: 2",
        "envs/qa/values.yaml": "disk: 2",
        "envs/blue/db.yaml": "image: b",
        "values-web-dev.yaml": "image: b",
        # None of these is one.
        "values-uat.yaml": "image: b",
        "envs/blue/redis.yaml": "disk: 2",
        "charts/web/values.schema.yaml": "type: object",
        "charts/web/values-example.yaml": "size: 2",
        "charts/web/values-test.yaml": "suite: a\ntests: []",
        "charts/web/values/ingress.yaml": "size: 2",
        "charts/web/values-eu.yaml": "size: 2",
        "envs/lab/values.yaml": "size: 2",
        "envs/lab/kustomization.yaml": "",
        "argo/a.yaml": stream(layered),
    }
    common = "charts/web/values-common.yaml"
    assert [
        (one.chart, one.name, one.values) for one in scenarios(repo, files) if not one.root_manifests
    ] == [
        ("charts/db", "default", ()),
        ("charts/db", "blue", ("envs/blue/db.yaml",)),
        ("charts/db", "qa", ("envs/qa/values.yaml",)),
        ("charts/web", "default", ()),
        ("charts/web", "dev", (common, "values-web-dev.yaml")),
        ("charts/web", "prod", (common, "charts/web/values-prod.yaml")),
        ("charts/web", "staging", (common, "charts/web/values/staging.yaml")),
    ]
