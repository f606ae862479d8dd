import json
from dataclasses import replace

import pytest

from bot.deployers.flux import model
from bot.git.tree import FolderTree
from bot.model.scenario import Scenario
from bot.plumbing import programs
from bot.plumbing.cache import Cache, FolderStore
from tests.flux.manifests import thing, unit, walked


@pytest.fixture
def expand(repo, tmp_path):
    def run(files, *bodies, before=(), sources=None, tree=None):
        repo.write(
            {name: body if isinstance(body, str) else json.dumps(body) for name, body in files.items()}
        )
        scenario = replace(Scenario("chart", "default", "app"), sources=sources)
        cache = Cache(FolderStore(tmp_path / "cache"))
        return walked(bodies, scenario, tree or FolderTree(repo.path), cache, before)

    return run


def names(result):
    return sorted(f"{r.ref.kind}/{r.ref.namespace}/{r.ref.name}" for r in result.below)


def unseen(result):
    return [(id.name, failure.message, failure.is_certain) for id, failure in result.unseen.items()]


def test_a_folder_without_a_kustomization_is_listed_as_flux_lists_it(expand):
    files = {
        "a/one.yaml": thing("ConfigMap", "one"),
        "a/deep/two.yml": thing("ConfigMap", "two"),
        "a/notes.json": thing("ConfigMap", "not-yaml"),
        "a/own/kustomization.yaml": {"resources": ["in.yaml"]},
        "a/own/in.yaml": thing("ConfigMap", "in"),
        "a/own/out.yaml": thing("ConfigMap", "out"),
        "a/deep/values.yaml": "replicas: 1",
        ".sourceignore": "# no manifests\nvalues.yaml\n",
        "empty/README": "",
    }
    result = expand(files, unit("a"), unit("empty"))
    assert unseen(result) == []
    assert {r.ref.name: r.source for r in result.below} == {
        "one": "a/one.yaml",
        "two": "a/deep/two.yml",
        "in": "a/own/in.yaml",
    }


def test_what_the_artifact_lacks_is_missing_even_where_a_kustomization_names_it(expand):
    files = {
        "a/kustomization.yaml": {"configMapGenerator": [{"name": "logo", "files": ["logo.png"]}]},
        "a/logo.png": "image",
        "b/.sops.yaml": thing("ConfigMap", "hidden"),
        "c/kustomization.yaml": {"resources": ["one.yaml"]},
        "c/one.yaml": thing("ConfigMap", "one"),
    }
    result = expand(files, *map(unit, "abc"))
    assert [resource.ref.name for resource in result.below] == ["one"]
    [(name, message, is_certain)] = unseen(result)
    assert (name, is_certain) == ("a", True) and "Flux leaves a/logo.png out" in message

    ignoring = thing("GitRepository", "repo", "flux", "source.toolkit.fluxcd.io/v1", spec={"ignore": "one.*"})
    for more, sources in [({}, [ignoring]), ({"c/.sourceignore": "one.yaml"}, [])]:
        result = expand(more, *sources, *map(unit, "abc"))  # either rule switches the defaults off
        assert sorted(resource.ref.name.partition("-")[0] for resource in result.below) == ["hidden", "logo"]
        [(name, message, is_certain)] = unseen(result)
        assert (name, is_certain) == ("c", True) and "Flux leaves c/one.yaml out" in message


def test_the_units_settings_join_the_folders_own(expand):
    containers = [{"name": "web", "image": "web:1"}, {"name": "side", "image": "side:1"}]
    files = {
        "a/kustomization.yaml": "resources: [../base/pod.yaml]\nimages: [{name: web, newTag: 2}]",
        "base/pod.yaml": thing("Pod", "web", spec={"containers": containers}),
        "extra/kustomization.yaml": {
            "kind": "Component",
            "configMapGenerator": [{"name": "x", "files": ["f"]}],
        },
        "extra/f": "text",
    }
    patch = json.dumps(thing("Pod", "any", spec={"containers": [{"name": "side", "args": ["-v"]}]}))
    settings = {
        "components": ["../extra", "../absent"],
        "ignoreMissingComponents": True,
        "patches": [{"patch": patch, "target": {"kind": "Pod"}}],
        "images": [{"name": "web", "newName": "mirror/web"}],
        "targetNamespace": "moved",
        "namePrefix": "p-",
        "commonMetadata": {"labels": {"team": "a"}},
        "kubeConfig": {"secretRef": {"name": "far"}},
    }
    result = expand(files, unit("a", **settings))
    config, pod = result.below
    assert (config.body["data"], config.labels) == ({"f": "text"}, {"team": "a"})
    assert pod.ref == ("", "Pod", "moved", "p-web", "flux/far")
    assert {c["name"]: (c["image"], c.get("args")) for c in pod.body["spec"]["containers"]} == {
        "web": ("mirror/web:2", None),
        "side": ("side:1", ["-v"]),
    }
    assert list(model.overridden(result)) == [(pod, "apps")]


def test_variables_come_from_the_cluster_the_release_other_units_and_the_unit(expand):
    data = {name: f"${{{name}}}" for name in ("OLD", "RELEASE", "OTHER", "OWN", "NUMBER", "NONE")}
    opt_out = {"annotations": {"kustomize.toolkit.fluxcd.io/substitute": "disabled"}}
    files = {
        "a/cm.yaml": thing("ConfigMap", "cm", data=data),
        "a/script.yaml": thing("ConfigMap", "script", data={"run": "${OWN}"}, metadata=opt_out),
        "b/vars.yaml": thing("Secret", "other", "flux", data={"OTHER": "Yg==", "OWN": "Yg=="}),
    }
    sources = [{"kind": kind, "name": name} for kind, name in (("ConfigMap", "old"), ("Secret", "release"))]
    sources.append({"kind": "Secret", "name": "other"})
    result = expand(
        files,
        unit("a", postBuild={"substituteFrom": sources, "substitute": {"OWN": "o\nwn", "NUMBER": "3"}}),
        unit("b"),
        thing("Secret", "release", "flux", stringData={"RELEASE": "r"}),
        before=[thing("ConfigMap", "old", "flux", data={"OLD": "old", "RELEASE": "old"})],
    )
    assert {r.ref.name: r.body["data"] for r in result.below if r.applier.name == "a"} == {
        "cm": {"OLD": "old", "RELEASE": "r", "OTHER": "b", "OWN": "own", "NUMBER": 3, "NONE": None},
        "script": {"run": "${OWN}"},
    }
    assert [(entry.variable, entry.emptied) for _, entry in model.undefined(result)] == [("NONE", True)]


def test_nothing_rests_on_a_source_of_variables_that_is_unknown(expand):
    files = {"a/1.yaml": thing("ConfigMap", "cm", data={"a": "${A}"}), "a/2.yaml": thing("Secret", "${B}")}
    result = expand(files, unit("a", postBuild={"substituteFrom": [{"kind": "Secret", "name": "elsewhere"}]}))
    assert ([r.body["data"] for r in result.below], model.undefined(result)) == ([{"a": "${A}"}], [])
    assert unseen(result) == [("a", "the variables in the name of Secret/${B} are not known", False)]


def test_with_no_variables_flux_substitutes_nothing_unless_told_to(expand):
    files = {"a/1.yaml": thing("ConfigMap", "cm", data={"a": "${A:=x}"})}
    units = unit("a", postBuild={}), unit("b", "a", postBuild={"substituteStrategy": "Always"})
    assert [r.body["data"]["a"] for r in expand(files, *units).below] == ["${A:=x}", "x"]


def test_applied_units_are_expanded_in_their_own_cluster_and_only_once(expand):
    crd = thing("CustomResourceDefinition", "zones.dns.test", None, "apiextensions.k8s.io/v1")
    crd["spec"] = {"group": "dns.test", "scope": "Cluster", "names": {"kind": "Zone", "plural": "zones"}}
    files = {
        "a/b.yaml": unit("b"),
        "b/self.yaml": unit("b"),
        "b/zone.yaml": thing("Zone", "z", api="dns.test/v1"),
    }
    result = expand(files, unit("a", kubeConfig={"secretRef": {"name": "far"}}), crd)
    assert names(result) == ["Kustomization/flux/b", "Kustomization/flux/b", "Zone//z"]
    assert {r.ref.cluster for r in result.below} == {"flux/far"}


def test_units_that_breed_are_stopped(expand):
    child = unit("${N}x", "a", postBuild={"substitute": {"N": "${N}x"}})
    result = expand({"a/child.yaml": child}, unit("a", postBuild={"substitute": {"N": "a"}}))
    assert unseen(result) == [("a" + "x" * 10, "Kustomizations apply one another more than 10 deep", False)]


def test_which_sources_are_this_repository(expand):
    files = {"a/cm.yaml": thing("ConfigMap", "cm")}
    units = unit("a"), unit("typo"), unit("root", "./", source="other")
    other = ("root", "its source, GitRepository/other, is not this repository", False)
    assert unseen(expand(files, *units)) == [("typo", "its path, typo, is no folder here", False), other]
    assert unseen(expand(files, *units, sources=("re*",)))[0][2]
    assert expand(files, *units, sources=()).below == ()


def references(path):
    plugin = {"apiVersion": "builtin", "kind": "PatchTransformer", "metadata": {"name": "p"}, "path": path}
    plain = ("resources", "bases", "components", "crds", "configurations", "patchesStrategicMerge")
    return [
        *({name: [path]} for name in (*plain, "generators", "transformers", "validators", "RESOURCES")),
        *({name: [{"Path": path}]} for name in ("patches", "patchesJson6902", "replacements")),
        *({"secretGenerator": [{"name": "s", name: [path]}]} for name in ("files", "envs")),
        {"configMapGenerator": [{"name": "s", "env": path}]},
        {"openapi": {"path": path}},
        {"transformers": [json.dumps(plugin)]},
    ]


@pytest.mark.parametrize("place", range(len(references(""))))
def test_no_field_leads_out_of_the_repository(expand, repo, tmp_path, monkeypatch, place):
    def run(command, folder, *_):
        assert not any(b"git.invalid" in one.read_bytes() for one in folder.rglob("*") if one.is_file())
        return programs.Finished(0, b"", "")

    monkeypatch.setattr(programs, "run", run)
    outside = tmp_path / "outside.yaml"
    outside.write_text(json.dumps(thing("ConfigMap", "outside")))
    (repo.path / "link.yaml").symlink_to(outside)
    for path in ("https://user:token@git.invalid/x?ref=1", "git@git.invalid:x/y"):
        [(_, reason, broken)] = unseen(expand({"a/kustomization.yaml": references(path)[place]}, unit("a")))
        assert not broken
        assert "token" not in reason
    for path, reason, broken in [
        ("../../outside.yaml", "../outside.yaml leads out of the repository", True),
        (str(outside), f"{outside} is outside the repository", True),
        ("../link.yaml", "link.yaml is a link that leads out of the repository", True),
    ]:
        result = expand({"a/kustomization.yaml": references(path)[place]}, unit("a"))
        assert unseen(result) == [("a", reason, broken)]


def test_the_local_part_of_a_unit_with_a_remote_base_is_built(expand):
    kustomization = {"resources": ["https://git.invalid/base", "cm.yaml"]}
    files = {"a/kustomization.yaml": kustomization, "a/cm.yaml": thing("ConfigMap", "cm")}
    patches = [{"patch": json.dumps(thing("Secret", "remote"))}]
    result = expand(files, unit("a"), unit("b", "a", patches=patches))
    assert [(r.applier.name, r.ref.name) for r in result.below] == [("a", "cm"), ("b", "cm")]
    assert {id.name: failure.is_partial for id, failure in result.unseen.items()} == {"a": True, "b": True}
    assert not any(failure.is_certain for failure in result.unseen.values())


def test_built_in_plugins_work_within_the_repository(expand, repo):
    plugin = thing("PatchTransformer", "p", None, "builtin", path="patch.yaml", target={"kind": "ConfigMap"})
    repo.write({"shared/cm.yaml": json.dumps(thing("ConfigMap", "cm")), "a/plugin.yaml": json.dumps(plugin)})
    files = {
        "a/kustomization.yaml": {"resources": ["../shared/cm.yaml"], "transformers": ["plugin.yaml"]},
        "a/patch.yaml": [{"op": "add", "path": "/data", "value": {"a": "b"}}],
    }
    assert [(r.source, r.body["data"]) for r in expand(files, unit("a")).below] == [
        ("shared/cm.yaml", {"a": "b"})
    ]


@pytest.mark.parametrize(
    ("kustomization", "reason", "broken"),
    [
        ({"helmCharts": [{"name": "x"}]}, "a has `helmCharts`, which Flux does not run", True),
        ({"generators": ["cm.yaml"]}, "a uses the plugin ConfigMap, and Flux runs no plugins", True),
        ({"resources": ["gone.yaml"]}, "a/gone.yaml does not exist", True),
        ({"resources": ["."]}, "the kustomization in a includes itself", True),
        ({"resources": "cm.yaml"}, "`resources` of a kustomization is not a list", True),
        ({"resources": ["cm.yaml", "./cm.yaml"]}, "already registered id: ConfigMap", True),
        ({"resources": ["cm.yaml"], "patches": [{"patch": "password: hunter2"}]}, "kustomize: ", True),
    ],
)
def test_a_build_that_cannot_be_made_says_why(expand, kustomization, reason, broken):
    files = {"a/kustomization.yaml": kustomization, "a/cm.yaml": thing("ConfigMap", "cm")}
    [(_, told, is_broken)] = unseen(expand(files, unit("a")))
    assert reason in told
    assert is_broken == broken
    assert "hunter2" not in told


def test_a_build_is_made_once_for_each_content(expand, repo, monkeypatch):
    files = {"a/cm.yaml": thing("ConfigMap", "cm", data={"a": "${A}"})}
    expand(files, unit("a"))
    runs = []
    monkeypatch.setattr(programs, "run", lambda *given, run=programs.run: runs.append(1) or run(*given))
    tree = FolderTree(repo.path)
    first, second = (expand({}, unit(n, "a", postBuild={"substitute": {"A": "x"}}), tree=tree) for n in "ab")
    assert (first.below[0].body is second.below[0].body, runs) == (True, [])
    assert names(expand({"a/cm.yaml": thing("ConfigMap", "new")}, unit("a"))) == ["ConfigMap/apps/new"]
