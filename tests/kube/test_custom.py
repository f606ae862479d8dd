"""Custom resources, without a server. oracle/test_custom.py compares the same code with a real one."""

import random
from pathlib import Path

import pytest

from bot.kube import documents, fields, kinds, validation
from oracle.mutations import at, mutated, places
from oracle.rules import crd_of, sample
from tests.flux.manifests import thing

DEFINITIONS, OBJECTS = (
    documents.load_all((Path(__file__).parents[2] / "oracle" / f"custom_{name}.yaml").read_bytes())
    for name in ("crds", "objects")
)
CRDS = {crd["spec"]["names"]["kind"]: crd for crd in DEFINITIONS}
VALID = [body for body in OBJECTS if not body["metadata"]["name"].endswith("-legacy")]
RULES = "x-kubernetes-validations"


def refused(body, crd=None, old=None, kube=kinds.NEWEST):
    return {fields.spell(one.path): one.when for one in validation.refusals(body, kube, crd, old)}


def judged(schema, value, *old, kube=kinds.NEWEST):
    """Of `spec.a`, whose schema is YAML."""
    crd = crd_of({"type": "object", "properties": {"a": documents.load(schema)}})
    return refused(sample({"a": value}), crd, sample({"a": old[0]}) if old else None, kube)


@pytest.mark.parametrize(
    ("schema", "good", "bad", "path"),
    [
        ("{oneOf: [{required: [x]}, {required: [z]}]}", {"x": 1}, {"x": 1, "z": 1}, "spec.a"),
        ("{anyOf: [{format: ipv4}, {format: ipv6}]}", "::1", "here", "spec.a"),
        ("{allOf: [{minimum: 1}, {maximum: 9}]}", 9, 10, "spec.a"),
        ("{not: {enum: [x]}}", "z", "x", "spec.a"),
        ("{type: string, format: date-time}", "2026-02-28T10:00:00Z", "2026-02-30T10:00:00Z", "spec.a"),
        ("{type: array, x-kubernetes-list-type: set}", [1, 2], [1, 1], "spec.a[1]"),
        (
            "{x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [k],"
            " items: {properties: {k: {default: 1}}}}",
            [{}, {"k": 2}],
            [{}, {"k": 1}],
            "spec.a[1].k",
        ),
        (
            f"{{properties: {{k: {{default: 1}}, l: {{}}}},"
            f" {RULES}: [{{rule: self.k < self.l, fieldPath: .l}}]}}",
            {"l": 2},
            {"l": 1},
            "spec.a.l",
        ),
    ],
)
def test_keywords(schema, good, bad, path):
    assert (judged(schema, good), judged(schema, bad)) == ({}, {path: "always"})


def test_a_transition_rule_needs_an_old_value():
    schema = f"{{type: string, {RULES}: [{{rule: self == oldSelf}}]}}"
    assert [judged(schema, "x", *old) for old in ((), ("x",), ("<unknown>",))] == [{}, {}, {}]
    assert judged(schema, "x", "z") == {"spec.a": "always"}


def test_an_update_may_keep_what_the_schema_refuses_by_now():
    schema = f"{{type: integer, {RULES}: [{{rule: self < 5}}]}}"
    assert judged(schema, 7, 7) == {}
    assert judged(schema, 7, 6) == judged(schema, 7, 7, kube="1.29") == {"spec.a": "always"}


def test_a_server_side_apply_removes_the_set_that_it_empties():
    schema = f"{{type: array, x-kubernetes-list-type: TYPE, {RULES}: [{{rule: self == oldSelf}}]}}"
    assert judged(schema.replace("TYPE", "set"), [], [1]) == {"spec.a": "client-side"}
    assert judged(schema.replace("TYPE", "atomic"), [], [1]) == {"spec.a": "always"}


@pytest.mark.parametrize(
    "rule",
    ["self.novel()", "self ==", "self.absent == 1", "lists.range(999).all(a, lists.range(999) != [a])"],
)
def test_a_rule_that_cannot_be_evaluated_is_a_doubt(rule):
    assert list(judged(f"{{type: object, {RULES}: [{{rule: '{rule}'}}]}}", {}).values()) == ["unevaluated"]


def test_a_placeholder_hides_only_the_rules_that_rest_on_it():
    schema = f"{{{RULES}: [{{rule: \"self.x == 'a' && self.z == 'a'\"}}]}}"
    assert judged(schema, {"x": "<unknown>", "z": "a"}) == {}
    assert judged(schema, {"x": "<unknown>", "z": "b"}) == {"spec.a": "always"}


@pytest.mark.parametrize("body", VALID, ids=lambda body: body["metadata"]["name"])
def test_a_placeholder_anywhere_on_either_side_is_no_fault(body):
    crd, text = CRDS[body["kind"]], documents.dump(body)
    for *path, key in places(body):
        veiled = documents.load(text)
        at(veiled, path)[key] = "<unknown>"
        assert [refused(veiled, crd), refused(veiled, crd, body), refused(body, crd, veiled)] == [{}] * 3, key


def test_crds_and_updates_of_any_shape_get_an_answer():
    dice, seen = random.Random(1), set()
    for _ in range(300):
        old = dice.choice(OBJECTS)
        schema = CRDS[old["kind"]]["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]
        for _ in range(3):
            schema = mutated(schema, [schema], dice)[0]
        new, old = (sample(mutated(old["spec"], [old["spec"]], dice)[0]) for _ in range(2))
        seen.update(refused(new, crd_of(schema), old).values())
    assert seen >= {"always", "server-side", "unevaluated"}


def test_the_rules_of_flux_and_a_field_in_the_wrong_case():
    def release(**spec):
        return thing("HelmRelease", "a", api="helm.toolkit.fluxcd.io/v2", spec={"interval": "1h"} | spec)

    source = {"kind": "OCIRepository", "name": "a"}
    assert refused(release(chartRef=source)) == {}
    assert refused(release()) == {"spec": "always"}
    assert refused(release(chartRef=source, targetnamespace="a")) == {"spec.targetnamespace": "always"}


def test_argo_cd_needs_no_catalog():
    spec = {"project": "a", "destination": {}, "syncPolicy": {"automated": {"prun": True, "selfheal": True}}}
    assert refused(thing("Application", "a", api="argoproj.io/v1alpha1", spec=spec)) == {
        "spec.syncPolicy.automated.prun": "maybe",
        "spec.syncPolicy.automated.selfheal": "always",
    }


def test_which_kinds_have_a_schema():
    named = [("v1", "Pod"), *(("argoproj.io/v1alpha1", kind) for kind in ("AppProject", "Rollout"))]
    assert [validation.has_schema(*kind, kinds.NEWEST) for kind in named] == [True, True, False]


def test_the_fields_of_a_spec():
    found = validation.spec_fields("kustomize.toolkit.fluxcd.io/v1", "Kustomization")
    assert {("spec", "prune"), ("spec", "dependsOn"), ("spec", "dependsOn", "name")} <= set(found)
    assert ("spec", "sources", "helm", "valuesObject") in validation.spec_fields(
        "argoproj.io/v1alpha1", "Application"
    )
    assert validation.spec_fields("example.com/v1", "Other") == []


def test_a_bare_json_schema_is_open_unless_it_says_otherwise():
    schema = """
        type: object
        properties:
          open: {type: object}
          closed: {type: object, additionalProperties: false}
          port: {oneOf: [{type: string}, {type: integer}]}
          note: {type: [string, "null"]}
          linked: {$ref: "#/definitions/other"}
    """
    crd = validation.as_crd(
        "rules.example.com/v1", "Sample", {"properties": {"spec": documents.load(schema)}}
    )
    assert refused(sample({"open": {"a": 1}, "port": 80, "note": None, "linked": 1, "more": 1}), crd) == {}
    assert refused(sample({"closed": {"a": 1}, "port": [], "note": 1}), crd) == {
        "spec.closed.a": "server-side",
        "spec.port": "always",
        "spec.note": "always",
    }
