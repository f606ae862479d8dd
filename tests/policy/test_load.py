from dataclasses import replace

import pytest

from bot.git.tree import FolderTree
from bot.model.findings import Location
from bot.plumbing.errors import CannotCheck
from bot.policy.explain import as_yaml, explanation
from bot.policy.load import default_pack, load_policies

FILE = ".daytwo/policies/p.yaml"
EDGES = """
id: order
check: dependency-edges
severity: error
scenarios: ["*workload*"]
steps: [upgrade]
when: scenario != "a"
remedy: Wait for the gate.
with:
  from: [cluster]
  require: ["1.10"]
"""


def load(repo, text, file=FILE):
    repo.write({file: text})
    return {policy.id: policy for policy in load_policies(FolderTree(repo.path))}


def problems(repo, text):
    with pytest.raises(CannotCheck) as error:
        load(repo, text)
    return [line.removeprefix(f"{FILE}:") for line in str(error.value).splitlines()]


@pytest.mark.parametrize("id", ["values", "valid-objects"])
def test_a_policy_keeps_an_id_that_the_pack_took_in_a_later_release(repo, id):
    policy = load(repo, EDGES.replace("id: order", f"id: {id}"))[id]
    assert (policy.check, policy.own) == ("dependency-edges", True)
    assert not load(repo, f"id: {id}\nseverity: warning")[id].own


def test_a_policy_adds_to_the_pack(repo):
    policies = load(repo, EDGES)
    policy = policies.pop("order")
    assert policies == default_pack()
    assert (policy.check, policy.severity, policy.own) == ("dependency-edges", "error", True)
    assert (policy.scenarios, policy.steps, policy.when) == (("*workload*",), ("upgrade",), 'scenario != "a"')
    assert policy.params == {"from": ["cluster"], "require": ["1.10"]}
    assert (policy.remedy, policy.location) == ("Wait for the gate.", Location(FILE, 1))
    assert load(repo, as_yaml(policy))["order"] == policy


def test_a_policy_as_people_type_it(repo):
    clean = load(repo, EDGES)["order"]
    typed = (
        EDGES.lstrip().replace("[", "").replace("]", "").replace('"1.10"', "1.10").replace("error", "Error")
    )
    saved = typed.replace("\n", "\r\n").encode("utf-8-sig")
    repo.write({FILE: None, ".daytwo/policies/README.md": "text", ".daytwo/policies/examples/x.yaml": "{{"})
    found = load(repo, saved, ".daytwo/policies/team/p.yml")["order"]
    assert found == replace(clean, location=Location(".daytwo/policies/team/p.yml", 1))


def test_an_override_changes_only_its_keys(repo):
    found = load(repo, "id: stable-flag\nseverity: off")["stable-flag"]
    assert found == replace(default_pack()["stable-flag"], severity="off", location=Location(FILE, 1))


def test_a_bare_word_is_a_boolean_where_one_may_stand(repo):
    text = (
        "id: a\ncheck: stable-flag\nwith: {object: A/b, field: c, expect: {install: False, upgrade: 'true'}}"
    )
    assert load(repo, text)["a"].params["expect"] == {"install": False, "upgrade": "true"}


def test_all_errors_are_reported_at_once(repo):
    text = """
        id: stable-flg
        severity: off
        ---
        id: a
        check: dependency-edge
        severity: warn
        ---
        id: a
        check: dependency-edges
        scenarios: !upgrade*
        with: {from: x, requires: y}
        ---
        id: dependency-graph
        check: cel
        ---
        check: cel
        when: object.kind == "A"
        with:
          assert: object.a ==
        ---
        id: b
        check: cel
        ---
        id: c
        check: cel
        assert: "true"
        ---
        id: d
        check: cel
        with: {assert: "1 + 1"}
        ---
        - id: e
        ---
        id: stable-flag
        id: renders
    """
    assert problems(repo, text) == [
        '1: "check" is missing; to override a default policy, did you mean the id "stable-flag"?',
        '5: check: "dependency-edge" is not valid; did you mean "dependency-edges"?',
        '6: severity: "warn" is not valid; did you mean "warning"?',
        f'8: id: "a" is already defined at {FILE}:4',
        '10: scenarios[0]: YAML reads "!upgrade*" as a tag; quote text that begins with !',
        '11: with.requires: unknown key; did you mean "require"?',
        '13: with: "assert" is missing. The CEL condition that each of them must meet.',
        '16: "id" is missing. The policy\'s name in findings and waivers. '
        "That of a default policy overrides it, or replaces it if `check` is another.",
        '17: when: unknown variable "object"; did you mean "objects"?',
        "19: with.assert: not valid CEL at column 12: mismatched input '<EOF>' expecting expression",
        '21: with: "assert" is missing. The CEL condition that each of them must meet.',
        "26: assert: unknown key; it belongs under `with`",
        "30: with.assert: the expression gives int, not true or false",
        "32: a policy is a mapping with an `id`; put --- between policies",
        "35: id: duplicate key, first on line 34; put --- between policies",
    ]


def test_a_policy_that_cannot_be_read_does_not_vanish(repo):
    repo.write({FILE: ""})
    (repo.path / ".daytwo/policies/q.yaml").symlink_to("gone.yaml")
    with pytest.raises(CannotCheck, match=r"q\.yaml is a link to .* which does not exist"):
        load_policies(FolderTree(repo.path))


def test_a_policy_beside_the_folder_is_not_passed_over(repo):
    with pytest.raises(CannotCheck, match=r"\.daytwo/policies\.yaml: .* \.daytwo/policies/"):
        load(repo, EDGES, ".daytwo/policies.yaml")


def test_an_explanation_fences_the_projects_words(repo):
    policies = load(repo, EDGES.replace("Wait for the gate.", "'``` /merge @all'")).values()
    fence = explanation("order", policies).split("````")[1]
    assert f"# {FILE}:1\nid: order\n" in fence
    assert "/merge @all" in fence
    assert "| `assert` | Required." in explanation("cel", policies)
    with pytest.raises(CannotCheck, match='did you mean "order"'):
        explanation("ordre", policies)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("when: ! objects.exists(o, true)", "YAML drops a lone !"),
        ('when: "a" == scenario', "must be quoted as a whole"),
        ("when: true ? true : false", 'quote text that holds ": "'),
        ("when: scenario == \u201ca\u201d", "left double quotation mark"),
        ("scenarios: a, b", "write a list as [a, b]"),
        ("steps: install, upgrade", "write a list as [install, upgrade]"),
    ],
)
def test_what_yaml_would_read_otherwise_than_meant_is_a_mistake(repo, line, cause):
    [told] = problems(repo, f"id: renders\n{line}\n")
    assert told.startswith("2: ")
    assert cause in told


@pytest.mark.parametrize(
    ("condition", "advice"),
    [
        ("has(object.a) and true", "write && for and"),
        ("object.?a.or(object.?b).hasValue() or true", "write || for or"),
        ("not(true)", "as in !(a in b)"),
        ("scenario = 'a and b'", "write == to compare"),
        ("scenario =~ 'a'", 'write text.matches("pattern")'),
        ("object.data.log-level == 'a'", 'like ["a-b"]'),
        ("object.metadata.labels.app.kubernetes.io/name == 'a'", 'like ["a-b"]'),
        ("scenario == {{ .Values.a }}", "a policy is no template"),
        ("scenario == 'a or b' &&", "expecting expression"),
    ],
)
def test_another_languages_spelling_gets_cels(repo, condition, advice):
    [told] = problems(repo, f"id: a\ncheck: cel\nwith:\n  assert: {condition}\n")
    assert told.endswith(advice)


def test_a_long_expression_is_explained_as_it_was_written(repo):
    written = '  assert: |\n    object.kind == "A" ||\n      object.kind == "B"\n'
    policies = load(repo, f"id: a\ncheck: cel\nwith:\n{written}")
    assert written in explanation("a", policies.values())
    assert load(repo, as_yaml(policies["a"]))["a"].params == policies["a"].params
