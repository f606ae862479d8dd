"""The default pack and the sample policies, held to what a project's own are."""

from dataclasses import replace
from pathlib import Path

import pytest
import yaml
from jsonschema import Draft202012Validator

from bot import checks
from bot.cli.options import local_store
from bot.git.tree import FolderTree
from bot.policy.load import PACK, default_pack, load_policies
from bot.review import policy_test
from bot.review.engine import review
from bot.review.policy_test import run_test
from tests.manual import sample_policies, shipped_examples

SHIPPED = shipped_examples()
FINGERPRINTS = yaml.safe_load(Path(__file__).with_name("fingerprints.yaml").read_text())


def test_the_pack_is_valid_and_reads_the_same_when_validated(repo):
    repo.write({f".daytwo/policies/{file.name}": file.read_bytes() for file in PACK.glob("*.yaml")})
    validated = load_policies(FolderTree(repo.path))
    assert [replace(one, location=None, remedy=None) for one in validated] == list(default_pack().values())
    assert all(one.id == one.check and one.default_remedy for one in validated)


@pytest.mark.parametrize("name", checks.names())
def test_a_check_is_complete(name):
    record = checks.named(name)
    Draft202012Validator.check_schema(record.parameters)
    assert record.name == name and record.page and record.remedy
    assert record.parameters["additionalProperties"] is False
    assert all("description" in about for about in record.parameters.get("properties", {}).values())
    assert {example.must_fail for check, example, _, _ in SHIPPED if check == name} == {False, True}


def test_every_sample_policy_has_both_kinds_of_example():
    covered = {(example.policy, example.must_fail) for _, example, _, text in SHIPPED if text}
    assert covered == {(id, must_fail) for id in sample_policies() for must_fail in (False, True)}


@pytest.mark.parametrize(
    ("example", "policy"), [pytest.param(one, policy, id=one.path) for _, one, policy, _ in SHIPPED]
)
def test_an_example_passes_or_fails_as_it_should(example, policy):
    tested = run_test(example, policy, local_store())
    assert (tested.problem, tested.idle, bool(tested.findings)) == (None, False, example.must_fail), (
        tested.findings
    )
    if released := FINGERPRINTS.get(example.path.removeprefix("examples/")):
        assert sorted(finding.fingerprint for finding in tested.findings) == sorted(released)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("example", "policy"),
    [pytest.param(one, policy, id=one.path) for _, one, policy, _ in SHIPPED if not one.must_fail],
)
def test_no_default_policy_blocks_a_passing_example(example, policy, monkeypatch):
    reports = []

    def with_all_policies(request):
        reports.append(review(replace(request, only=())))
        return reports[0]

    monkeypatch.setattr(policy_test, "review", with_all_policies)
    run_test(example, policy, local_store())
    # An example may name a chart that is not there to be fetched.
    assert [one.message for one in reports[0].findings if one.blocks and not one.is_gap] == []


def test_every_released_fingerprint_still_has_its_example():
    assert FINGERPRINTS.keys() <= {example.path.removeprefix("examples/") for _, example, _, _ in SHIPPED}
