from bot.kube.redaction import Redactor
from bot.model.findings import Occurrence
from bot.model.messages import Message, code_of, variant, worded
from bot.model.names import Names
from bot.review.judge import identified

REASONS = {"renamed": "it was renamed"}
MESSAGES = {
    "gone": lambda facts: Message(
        f"{facts['name']} is gone{facts['suffix']}: {REASONS[code_of(facts['reason'])]}",
        f"keep {facts['name']}",
        (facts["more"] and f"and {facts['more']} more", *(f"see {file}" for file in facts["files"])),
    ),
    "constant": Message("{name} [[stays]]"),
}


def gone(name, **evidence):
    return Occurrence("gone", "error", cause={"name": name, "reason": variant("renamed")}, evidence=evidence)


def test_absent_facts_read_as_empty_and_empty_details_are_left_out():
    assert worded(gone("a"), MESSAGES) == ("a is gone: it was renamed", "keep a", ())
    assert worded(gone("a", suffix=None, more=0, files=None), MESSAGES) == worded(gone("a"), MESSAGES)
    assert worded(gone("a", more=2, files=["b"]), MESSAGES).details == ("and 2 more", "see b")


def test_nothing_is_interpolated_into_a_constant_or_into_users_text():
    assert worded(Occurrence("constant", "error", cause={"name": "a"}), MESSAGES).text == "{name} [[stays]]"
    assert worded(gone("{reason}"), MESSAGES).text == "{reason} is gone: it was renamed"


def test_secrets_are_hidden_in_facts_but_codes_survive():
    found = identified(
        gone("hunter2-long", files=["renamed"]), Names(), Redactor(["hunter2-long", "renamed"])
    )
    message = worded(Occurrence.from_json(found.to_json()), MESSAGES)
    assert message == ("(hidden) is gone: it was renamed", "keep (hidden)", ("see (hidden)",))
