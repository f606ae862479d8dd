"""What oracle/test_validation.py cannot show: placeholders, other versions, and input of any shape."""

import random
from pathlib import Path

import pytest

from bot.kube import documents, fields, kinds, validation
from bot.kube.formats import FORMATS
from bot.kube.validation import constraints, pod_security, schemas
from bot.kube.validation.built_in import RULES
from bot.kube.validation.repeated_keys import repeated_keys
from oracle.mutations import at, mutated, places
from tests.flux.manifests import pod, thing

*OBJECTS, CRD = documents.load_all((Path(__file__).parents[2] / "oracle" / "objects.yaml").read_bytes())


def refused(body, kube=kinds.NEWEST, crd=None):
    return {fields.spell(one.path): one.when for one in validation.refusals(body, kube, crd)}


@pytest.mark.parametrize("kube", ["1.21", "1.27", *schemas.VERSIONS, "1.40.1-gke.5"])
def test_valid_objects_pass_on_every_version(kube):
    assert [found for body in OBJECTS if (found := refused(body, kube, CRD))] == []


@pytest.mark.parametrize("placeholder", ["<unknown>", "ENC[AES256_GCM,data:eA==]"])
def test_nothing_rests_on_a_placeholder(placeholder):
    for body in OBJECTS:
        for *path, key in list(places(body)):
            holder = at(body, path)
            kept, holder[key] = holder[key], placeholder
            found = refused(body, crd=CRD)
            holder[key] = kept
            assert found == {}, (body["kind"], path, key)


def test_a_variable_in_a_script_hides_no_fault():
    body = pod(container={"args": ["echo ${HOME}"], "volumeMounts": [{"name": "a", "mountPath": "/a"}]})
    assert refused(body) == {"spec.containers[0].volumeMounts[0].name": "always"}
    assert refused(body | {"sops": {"version": "3"}}) == {}


@pytest.mark.parametrize(
    ("kube", "when"), [("1.25", "server-side"), ("1.24", "maybe"), ("1.27", None), ("1.30.2+k3s1", None)]
)
def test_a_field_is_known_from_the_version_that_brought_it(kube, when):
    assert refused(pod(schedulingGates=[]), kube).get("spec.schedulingGates") == when


def test_a_later_kubernetes_or_flux_may_know_more():
    assert refused(pod(novelty=1, dnsPolicy="Novel", hostPID="yes"), "1.40") == {
        "spec.novelty": "maybe",
        "spec.dnsPolicy": "maybe",
        "spec.hostPID": "always",
    }
    spec = {"url": "https://example.com", "interval": 5, "novelty": True}
    source = thing("GitRepository", "a", api="source.toolkit.fluxcd.io/v1", spec=spec)
    assert refused(source) == {"spec.interval": "always", "spec.novelty": "maybe"}
    spec = {"providerRef": {"name": "a"}, "eventSources": [{"kind": "FluxInstance", "name": "*"}]}
    assert refused(thing("Alert", "a", api="notification.toolkit.fluxcd.io/v1beta3", spec=spec)) == {}


def test_a_misspelt_required_field_is_one_refusal():
    body = pod(container={"ports": [{"containerport": 80}]})
    assert refused(body) == {"spec.containers[0].ports[0].containerport": "always"}


def test_objects_and_crds_of_any_shape_get_an_answer():
    dice, refusals = random.Random(1), 0
    for _ in range(1500):
        body, crd = dice.choice(OBJECTS), CRD
        for _ in range(3):
            body = mutated(body, OBJECTS, dice)[0] if len(body) > 2 else body
        if body["kind"] == "Queue":
            crd = documents.load(documents.dump(CRD))
            holder = crd["spec"]["versions"][0]["schema"]
            holder["openAPIV3Schema"] = mutated(holder["openAPIV3Schema"], [CRD], dice)[0]
        refusals += len(refused(body, crd=crd))
        pod_security.violations(
            fields.get(body, ("spec", "template", "spec")) if _has_pod(body) else {}, "restricted"
        )
    assert refusals > 1000


def _has_pod(body):
    return isinstance(fields.get(body, ("spec", "template", "spec")), dict)


def test_a_pattern_that_backtracks_is_answered():
    crd = documents.load(documents.dump(CRD).replace(r"^\d+[smh]$", "^(a+)+$"))
    queue = thing("Queue", "a", api="validation.example.com/v1", spec={"size": 1, "ttl": "a" * 80 + "!"})
    assert refused(queue, crd=crd) == {"spec.ttl": "always"}


def test_every_rule_names_a_type_and_fields_that_exist():
    assert all(schemas.fields_of(name, kinds.NEWEST) for name in RULES)
    for name in (f"{group}.{type}" for group, types in constraints.table().items() for type in types):
        demands = constraints.of_type(name)
        assert {*demands.fields, *demands.one_of, *demands.not_both} <= schemas.fields_of(
            name, kinds.NEWEST
        ).keys()


@pytest.mark.parametrize(
    ("schedule", "fits"),
    [
        ("0 0 * * 7", False),
        ("0 0 0 * * *", False),
        ("5-1 * * * *", False),
        ("*/0 * * * *", False),
        ("@every 1h30m", True),
        ("0 1,2 ? JAN-mar/2 Sun", True),
        ("@weekly", True),
    ],
)
def test_schedules(schedule, fits):
    assert FORMATS["schedule"].fits(schedule) == fits


def test_repeated_keys_are_found_in_any_style_but_not_within_text():
    text = "a: 1\nb:\n  - x\n  - {c: 1, 'c': 2, d: {c: 3}}\ne: |\n  f: 1\n  f: 2\na: 2\n"
    assert repeated_keys(text) == [(("b", 1, "c"), 4, 4, True), (("a",), 8, 1, True)]


def test_the_server_warns_of_a_port_name_that_two_containers_share():
    containers = [
        {"name": f"c{port}", "image": "a", "ports": [{"name": "http", "containerPort": port}]}
        for port in (80, 81)
    ]
    body = thing("Pod", "a", spec={"containers": containers})
    warned = {fields.spell(one.path): one.when for one in validation.warnings(body, kinds.NEWEST)}
    assert (warned, refused(body)) == ({"spec.containers[1].ports[0].name": "warning"}, {})
    containers[1]["ports"][0]["name"] = containers[0]["ports"][0]["name"] = "<unknown>"
    assert validation.warnings(body, kinds.NEWEST) == []


def test_objects_of_any_shape_get_their_warnings():
    mistaken = documents.load_all((Path(__file__).parents[2] / "oracle" / "mistaken.yaml").read_bytes())
    dice = random.Random(1)
    changed = (mutated(dice.choice(mistaken), mistaken, dice)[0] for _ in range(1000))
    assert sum(bool(validation.warnings(body, kinds.NEWEST)) for body in changed) > 500


def test_the_schema_of_a_field():
    def schema(*path):
        return validation.schema_at("v1", "Pod", kinds.NEWEST, ("spec", *path))

    assert schema("containers", 0, "ports", 0)["required"] == ["containerPort"]
    assert "IfNotPresent" in schema("containers", 0, "imagePullPolicy")["enum"]
    assert schema("nodeSelector", "any")["type"] == "string"
    assert schema("novelty") is schema("novelty", "deeper") is None
