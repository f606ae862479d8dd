"""What Flux does with a change that builds, and whose objects are valid."""

import json

import pytest

from bot.deployers import modelled
from bot.kube import validation
from tests.fleets import (
    SOURCES,
    change,
    chart_repository,
    claim,
    deployment,
    flux,
    helm_release,
    kustomization,
    new,
    publish,
    settings,
    text,
)
from tests.flux.manifests import bootstrap, thing

ECHO = "{apiVersion: v1, kind: ConfigMap, metadata: {name: echo}, data: {size: '{{ .Values.db.size }}'}}"


def cluster(*units):
    return bootstrap("clusters/prod", *units)


def messages(report):
    return [one.message for one in report.findings if one.state == "new"]


def disk(size, **more):
    return thing("Disk", "cache", "default", "example.com/v1", spec={"size": size, **more})


def disk_crd(size):
    schema = {"type": "object", "properties": {"spec": {"type": "object", "properties": {"size": size}}}}
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}
    names = {"kind": "Disk", "plural": "disks"}
    spec = {"group": "example.com", "scope": "Namespaced", "names": names, "versions": [version]}
    body = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "spec": spec}
    return body | {"metadata": {"name": "disks.example.com"}}


def test_a_link_is_not_in_the_artifact(repo):
    repo.write(flux(apps=[claim(), settings()]))
    base = repo.commit()
    (repo.path / "apps/data.yaml").rename(repo.path / "kept.txt")
    (repo.path / "apps/data.yaml").symlink_to("../kept.txt")
    assert new(repo.check(base=base)) == ["error[data-loss]", "warning[coverage]"]


def test_a_sparse_checkout_leaves_the_other_folders_out(repo):
    base = flux(apps=[settings()])
    source = {"interval": "1m", "url": "ssh://git@git.test/team/fleet", "sparseCheckout": ["clusters"]}
    head = {
        "clusters/prod/part.yaml": text(thing("GitRepository", "part", "flux-system", SOURCES, spec=source))
    }
    head["clusters/prod/more.yaml"] = text(kustomization("more", "apps", source="part"))
    head[".daytwo.yaml"] = "{version: 1, clusters: [{path: clusters/prod, sources: [flux-system, part]}]}"
    report = change(repo, base | {".daytwo.yaml": head[".daytwo.yaml"]}, head)
    assert messages(report) == ["Kustomization/more cannot be built"]


@pytest.mark.parametrize(
    ("decryption", "found"),
    [({}, ["error[renders]"]), ({"decryption": {"provider": "sops"}}, ["warning[coverage]"])],
)
def test_an_encrypted_secret_needs_decryption(repo, decryption, found):
    secret = thing(
        "Secret", "login", "default", stringData={"a": "ENC[AES256_GCM,data:x]"}, sops={"mac": "x"}
    )
    base = cluster(kustomization("apps", **decryption)) | {"apps/a.yaml": text(settings())}
    assert new(change(repo, base, {"apps/login.yaml": text(secret)})) == found


def test_a_repository_has_the_type_of_its_address(repo):
    head = {"apps/charts.yaml": text(chart_repository("oci://registry.test/charts"))}
    assert messages(change(repo, flux(apps=[settings()]), head)) == [
        "Flux refuses a HelmRepository with an oci:// address and no `type: oci`"
    ]


def test_a_kustomization_drops_an_unknown_field_of_a_built_in_kind(repo):
    report = change(repo, flux(apps=[deployment()]), {"apps/web.yaml": text(deployment(imagePolicy="Never"))})
    assert new(report) == ["warning[valid-objects]"]
    assert messages(report)[0].startswith("Flux drops a field of this Deployment")


@pytest.mark.parametrize(
    ("spec", "given", "found"),
    [
        ({"values": {"db": {"size": "big"}}}, "2", []),  # the path wins over the inline value
        ({}, "big", ["error[renders]"]),
        ({"upgrade": {"disableSchemaValidation": True}}, "big", []),
        ({"upgrade": {"disableSchemaValidation": True}}, "a,b", ["error[renders]"]),
    ],
)
def test_a_target_path_and_the_schema(repo, server, spec, given, found):
    schema = {"properties": {"db": {"properties": {"size": {"type": "integer"}}}}}
    chart = {
        "templates/a.yaml": ECHO,
        "values.yaml": "db: {size: 1}",
        "values.schema.json": json.dumps(schema),
    }
    publish(server, {"1.0.0": chart})
    source = {"kind": "ConfigMap", "name": "settings", "valuesKey": "size", "targetPath": "db.size"}
    base = flux(apps=[chart_repository(server.url), helm_release(), settings(size=given)])
    assert (
        new(change(repo, base, {"apps/web.yaml": text(helm_release(valuesFrom=[source], **spec))})) == found
    )


@pytest.mark.parametrize(
    ("login", "found"), [({}, "renders"), ({"secretRef": {"name": "login"}}, "coverage")]
)
def test_a_stranger_may_get_404_where_flux_logs_in(repo, server, login, found):
    source = chart_repository(f"{server.url}/private")
    source["spec"] |= login
    base = flux(apps=[source, thing("Secret", "login", "default")])
    assert new(change(repo, base, {"apps/web.yaml": text(helm_release())})) == [f"error[{found}]"]


@pytest.mark.parametrize(("stays", "found"), [(False, ["warning[data-loss]"]), (True, [])])
def test_the_old_path_is_built_at_the_new_commit(repo, stays, found):
    base = cluster(kustomization("apps", "old")) | {
        "old/a.yaml": text(settings()),
        "old/b.yaml": text(claim()),
    }
    head = cluster(kustomization("apps", "new")) | {"new/a.yaml": text(settings(), claim())}
    assert new(change(repo, base, head if stays else head | {"old/b.yaml": None})) == found


@pytest.mark.parametrize(("size", "found"), [("1Gi", ["warning[data-loss]"]), ("8Gi", [])])
def test_force_may_recreate_a_database_whose_storage_changes(repo, size, found):
    def database(size):
        return text(
            thing("Cluster", "db", "default", "postgresql.cnpg.io/v1", spec={"storage": {"size": size}})
        )

    base = cluster(kustomization("apps", force=True)) | {"apps/db.yaml": database("4Gi")}
    assert new(change(repo, base, {"apps/db.yaml": database(size)})) == found


def test_a_claim_of_a_volume_made_by_hand_does_not_grow(repo):
    old, grown = claim(), claim()
    old["spec"]["volumeName"] = grown["spec"]["volumeName"] = "disk"
    grown["spec"]["resources"]["requests"]["storage"] = "2Gi"
    assert new(change(repo, flux(apps=[old]), {"apps/data.yaml": text(grown)})) == [
        "warning[immutable-fields]"
    ]


@pytest.mark.parametrize(("name", "found"), [("wbe", ["warning[references]"]), ("web", [])])
def test_a_new_autoscaler_names_something_that_exists(repo, name, found):
    spec = {"scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": name}, "maxReplicas": 2}
    scaler = thing("HorizontalPodAutoscaler", "scaler", "default", "autoscaling/v2", spec=spec)
    assert new(change(repo, flux(apps=[deployment()]), {"apps/scaler.yaml": text(scaler)})) == found


@pytest.mark.parametrize(("spelt", "found"), [("${MODE}", ["warning[references]"]), ("$${MODE}", [])])
def test_a_containers_own_variable_is_not_for_flux(repo, spelt, found):
    unit = kustomization("apps", postBuild={"substituteFrom": [{"kind": "Secret", "name": "elsewhere"}]})
    edited = deployment(env=[{"name": "MODE", "value": "a"}], args=[f"echo {spelt}"])
    base = cluster(unit) | {"apps/web.yaml": text(deployment())}
    assert new(change(repo, base, {"apps/web.yaml": text(edited)})) == found


@pytest.mark.parametrize(
    ("rule", "size", "found"),
    [
        ("self < 10", 11, ["error[valid-objects]"]),
        ("self >= oldSelf", 3, ["error[immutable-fields]"]),
        ("self >= oldSelf", 5, []),
    ],
)
def test_the_rules_of_a_crd(repo, rule, size, found):
    crd = disk_crd({"type": "integer", "x-kubernetes-validations": [{"rule": rule}]})
    assert new(change(repo, flux(apps=[crd, disk(4)]), {"apps/cache.yaml": text(disk(size))})) == found


def test_an_edited_crd_only_warns_of_the_objects_that_are_stored(repo):
    head = {"apps/disks.example.com.yaml": text(disk_crd({"type": "integer", "maximum": 2}))}
    report = change(repo, flux(apps=[disk_crd({"type": "integer"}), disk(4)]), head)
    assert new(report) == ["warning[valid-objects]"]
    assert messages(report)[0].startswith("the edited CRD no longer takes this Disk")


def test_a_catalog_stands_in_for_a_crd_and_kinds_with_no_schema_are_named(repo, server):
    schema = {"properties": {"spec": {"properties": {"size": {"type": "integer"}}}}}
    server.routes["/example.com/disk_v1.json"] = json.dumps(schema).encode()
    base = flux(apps=[disk(4)]) | {".daytwo.yaml": f"{{version: 1, schemas: [apps, '{server.url}']}}"}
    tape = thing("Tape", "old", "default", "example.com/v1")
    report = change(repo, base, {"apps/cache.yaml": text(disk("big"), tape)})
    assert new(report) == ["error[valid-objects]"]
    assert [one.details for one in report.findings if one.code == "no-schema"] == [
        ("Tape of example.com/v1",)
    ]


def test_a_change_to_a_field_that_is_not_modelled_is_not_a_pass(repo):
    base = cluster(kustomization("apps")) | {"apps/a.yaml": text(settings())}
    report = change(repo, base, cluster(kustomization("apps", timeout="1m", ignore=[{"paths": ["/data"]}])))
    assert messages(report) == ["not checked: daytwo does not model spec.ignore"]
    assert report.unchecked == ("spec.ignore of Kustomization/apps",)


@pytest.mark.parametrize(
    ("api_version", "kind"),
    [
        ("helm.toolkit.fluxcd.io/v2", "HelmRelease"),
        ("kustomize.toolkit.fluxcd.io/v1", "Kustomization"),
        *(
            (SOURCES, kind)
            for kind in ("GitRepository", "OCIRepository", "HelmRepository", "HelmChart", "Bucket")
        ),
        *(("argoproj.io/v1alpha1", kind) for kind in ("Application", "ApplicationSet")),
    ],
)
def test_every_field_of_a_deployers_kind_is_listed(api_version, kind):
    lists = modelled.listed(api_version.partition("/")[0], kind)
    known = set().union(*lists.values())
    names = {modelled.name_of(path[1:]) for path in validation.spec_fields(api_version, kind)}
    assert [name for name in names if not any(name[: len(one)] == one[: len(name)] for one in known)] == []
    assert lists["modelled"] | lists["unmodelled"] <= names


def test_another_rule_of_one_field_is_another_fault(repo):
    crd = disk_crd(
        {"type": "integer", "x-kubernetes-validations": [{"rule": "self < 9"}, {"rule": "self > 3"}]}
    )
    assert new(change(repo, flux(apps=[crd, disk(10)]), {"apps/cache.yaml": text(disk(1))})) == [
        "error[valid-objects]"
    ]


def test_an_autoscaler_need_not_wait_for_the_release_beside_it(repo, server):
    publish(server, {"1.0.0": {"templates/a.yaml": text(deployment())}})
    spec = {
        "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"},
        "maxReplicas": 2,
    }
    scaler = thing("HorizontalPodAutoscaler", "scaler", "default", "autoscaling/v2", spec=spec)
    base = flux(apps=[chart_repository(server.url), helm_release()])
    assert new(change(repo, base, {"apps/scaler.yaml": text(scaler)})) == []


def test_a_release_that_nothing_else_selects_may_apply_the_changed_files(repo, server):
    publish(server, {"1.0.0": {"templates/a.yaml": text(kustomization("inner", "shared"))}})
    base = flux(apps=[chart_repository(server.url), helm_release()])
    base |= {"shared/a.yaml": text(settings()), "shared/b.yaml": text(claim())}
    assert new(change(repo, base, {"shared/b.yaml": None})) == ["error[data-loss]"]


def test_a_changed_schema_reaches_every_cluster(repo):
    def schema(of):
        return {
            "kinds/example.com/disk_v1.json": json.dumps(
                {"properties": {"spec": {"properties": {"size": {"type": of}}}}}
            )
        }

    base = (
        flux(apps=[disk(4)]) | bootstrap("clusters/dev") | {".daytwo.yaml": "{version: 1, schemas: [kinds]}"}
    )
    assert new(change(repo, base | schema("integer"), schema("string"))) == ["error[valid-objects]"]


@pytest.mark.parametrize(
    ("tags", "found"), [(["latest", "latest"], 1), (["1", "latest"], 1), (["latest", "2"], 0)]
)
def test_a_further_violation_of_a_policy_is_new(repo, tags, found):
    def pods(tags):
        body = deployment()
        containers = [{"name": name, "image": f"web:{tag}"} for name, tag in zip("ab", tags, strict=True)]
        body["spec"]["template"]["spec"]["containers"] = containers
        return {"apps/web.yaml": text(body)}

    rule = {
        "match": ["Deployment"],
        "assert": "object.spec.template.spec.containers.all(c, c.image != 'web:latest')",
    }
    base = flux(apps=[]) | {".daytwo/policies/a.yaml": text({"id": "pinned", "check": "cel", "with": rule})}
    assert new(change(repo, base | pods(["latest", "1"]), pods(tags))) == ["error[pinned]"] * found
