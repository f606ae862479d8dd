"""Clusters and environments, from discovery to the verdict."""

import json

from tests.fleets import claim, kustomization
from tests.flux.manifests import bootstrap, git_repository, stream, thing
from tests.repos import reported

FLUX = "flux-system"
CLAIM = claim()
MAP = thing("ConfigMap", "a", "default")
NEEDS_VALUE = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: '{{ required \"name it\" .Values.name }}'}\n"


def unit(name, path, source=FLUX, kind="GitRepository"):
    return kustomization(name, path.removeprefix("./"), sourceRef={"kind": kind, "name": source})


def codes(report):
    assert report.error is None, report.error
    return [(one.severity, one.policy, one.code) for one in report.findings if one.state == "new"]


def test_a_cluster_that_moves_is_upgraded_from_where_it_was(repo):
    apps = unit("apps", "./apps")
    repo.write(bootstrap("clusters/east", apps) | {"apps/a.yaml": stream(CLAIM, MAP)})
    base = repo.commit()
    assert reported(repo.check()) == []
    repo.git("mv", "clusters/east", "clusters/west")
    repo.write(bootstrap("clusters/west", apps) | {"apps/a.yaml": stream(MAP)})
    (found,) = repo.check(base=base).findings
    assert (found.severity, found.policy, found.chart) == ("error", "data-loss", "clusters/west")
    assert "(1 cluster)" in repo.daytwo("check", "apps", "--base", base).stdout
    assert repo.daytwo("init").stdout.startswith("wrote .daytwo.yaml: 1 cluster, 1 scenario")
    assert repo.daytwo("render").stdout.count("kind: Kustomization") == 2


def test_only_this_repositorys_source_has_its_paths_here(repo):
    theirs = git_repository("theirs", "https://git.test/other/shop"), unit("theirs", "./apps", "theirs")
    again = git_repository("again", "https://git.test/team/fleet.git"), unit("again", "./apps", "again")
    repo.write(bootstrap("east", *theirs, *again, unit("typo", "./aps")) | {"apps/a.yaml": stream(MAP)})
    assert [(one.code, *map(str, one.objects)) for one in repo.check().findings] == [
        ("build", "Kustomization/typo"),
        ("unbuilt", "Kustomization/theirs"),
    ]


def test_an_artifact_is_copied_from_this_repository(repo):
    copy = [
        {"from": "@repo/apps/**", "to": "@artifact/web/", "exclude": ["draft-*"]},
        {"from": "@repo/east.yaml", "to": "@artifact/web/a.yaml", "strategy": "Merge"},
    ]
    spec = {"sources": [{"alias": "repo", "kind": "GitRepository", "name": FLUX}]}
    spec["artifacts"] = [{"name": "web", "copy": copy}]
    generator = thing("ArtifactGenerator", "all", FLUX, "source.extensions.fluxcd.io/v1beta1", spec=spec)
    repo.write(bootstrap("east", unit("web", "./web", "web", "ExternalArtifact"), unit("late", "./late")))
    repo.write({"late/a.yaml": stream(generator), "east.yaml": "data: {zone: east}"})
    repo.write({"apps/a.yaml": stream(MAP), "apps/b.yaml": stream(CLAIM), "apps/draft-c.yaml": "["})
    base = repo.commit()
    rendered = repo.daytwo("render").stdout
    assert "zone: east" in rendered
    assert "# Source: apps/b.yaml" in rendered
    repo.write({"apps/b.yaml": None})
    assert [policy for _, policy, _ in codes(repo.check(base=base))] == ["data-loss"]


def test_a_cluster_cannot_slip_out_of_the_check(repo):
    repo.write({"east/a.yaml": stream(unit("apps", "./apps")), "apps/a.yaml": stream(CLAIM, MAP)})
    repo.write({".daytwo.yaml": "version: 1"})
    base = repo.commit()
    for files, code in (
        ({"east/a.yaml": stream(unit("apps", "./apps")) + "["}, "fails"),
        ({"east/a.yaml": "{{ ["}, "chart-dropped"),
        ({".daytwo.yaml": "version: 1\nclusters: []"}, "chart-dropped"),
    ):
        repo.write(files)
        assert [(severity, found) for severity, _, found in codes(repo.check(base=base))] == [("error", code)]
        repo.git("checkout", ".")


def test_a_config_that_lists_only_charts_still_checks_clusters(repo):
    repo.chart(stream(thing("ConfigMap", "a", None)))
    repo.write(
        bootstrap("east", unit("typo", "./aps")) | {".daytwo.yaml": "version: 1\ncharts: [{path: chart}]"}
    )
    assert codes(repo.check()) == [("error", "renders", "build")]
    assert "kind: ConfigMap" in repo.daytwo("render").stdout


def test_what_only_an_empty_cluster_lacks_is_told_once_for_each_provider(repo):
    users = {f"{name}/a.yaml": stream(thing("ConfigMap", name, "shop")) for name in ("web", "db")}
    repo.write(users | {"spaces/a.yaml": stream(thing("Namespace", "shop", None))})
    repo.write(bootstrap("east", *(unit(name, f"./{name}") for name in ("web", "db", "spaces"))))
    (found,) = repo.check().findings
    assert (found.severity, found.code, len(found.objects)) == ("warning", "missing-at-start", 2)


def test_an_edit_to_encrypted_values_is_only_said_to_be_unchecked(repo):
    def secret(text):
        data = {"ZONE": f"ENC[AES256_GCM,data:{text},type:str]"}
        return thing(
            "Secret", "vars", FLUX, data=data, immutable=True, sops={"mac": text, "version": "3.9.0"}
        )

    apps = unit("apps", "./apps")
    apps["spec"]["postBuild"] = {"substituteFrom": [{"kind": "Secret", "name": "vars"}]}
    repo.write(
        bootstrap("east", apps, secret("b25l")) | {"apps/a.yaml": stream(MAP | {"data": {"a": "${ZONE}"}})}
    )
    base = repo.commit()
    repo.write(bootstrap("east", apps, secret("dHdv")))
    assert [one for one in reported(repo.check(base=base)) if one[0] == "new"] == [
        ("new", "warning", "coverage", "not checked: encrypted values")
    ]


def test_the_defaults_are_dropped_only_if_other_values_render(repo):
    repo.chart(stream(MAP))
    repo.write({"chart/values-prod.yaml": "name: a"})
    base = repo.commit()
    repo.chart(NEEDS_VALUE)
    assert codes(repo.check(base=base)) == [("warning", "coverage", "defaults-fail")]
    base = repo.commit()
    report = repo.check()
    assert (codes(report), report.stats.scenarios) == ([], 1)
    repo.write({"chart/values-prod.yaml": "size: 1", "deploy/shop-values.yaml": "name: b"})
    assert set(codes(repo.check(base=base))) == {
        ("error", "renders", "fails"),
        ("warning", "coverage", "unread-values"),
    }


def test_a_chart_that_only_a_release_gives_values_to(repo):
    chart = {"chart": "./chart", "sourceRef": {"kind": "GitRepository", "name": FLUX}}
    chart["valuesFiles"] = ["deploy/shop-values.yaml"]
    spec = {"interval": "10m", "chart": {"spec": chart}}
    release = thing("HelmRelease", "shop", FLUX, "helm.toolkit.fluxcd.io/v2", spec=spec)
    repo.chart(NEEDS_VALUE)
    repo.write(bootstrap("east", release) | {"deploy/shop-values.yaml": json.dumps({"name": "a"})})
    base = repo.commit()
    repo.chart(NEEDS_VALUE + "data: {a: b}\n", version="1.0.1")
    repo.write({"deploy/shop-values.yaml": "name: a"})
    assert reported(repo.check(base=base)) == []
