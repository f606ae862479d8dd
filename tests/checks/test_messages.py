from bot.kube.redaction import Redactor
from bot.model.findings import Occurrence
from bot.model.messages import Message, variant, worded
from bot.model.names import Names
from bot.review.judge import identified

MESSAGES = {
    "gone": Message(
        "{name} is gone[[ from {place}]]: {way}", "{way.remedy}", ("see {*files}", "{!files}no file")
    ),
    "renamed": Message("it was renamed", "keep {name}"),
}


def gone(name, **evidence):
    return Occurrence("gone", "error", cause={"name": name, "way": variant("renamed")}, evidence=evidence)


def test_absent_facts_drop_their_part_and_users_text_stays_text():
    name = "{way} [[x]]"
    assert worded(gone(name), MESSAGES) == (f"{name} is gone: it was renamed", f"keep {name}", ("no file",))
    assert worded(gone("a", files=["b", "c"]), MESSAGES).details == ("see b", "see c")


def test_secrets_are_hidden_in_facts_but_codes_survive():
    found = identified(
        gone("hunter2-long", files=["renamed"]), Names(), Redactor(["hunter2-long", "renamed"])
    )
    message = worded(Occurrence.from_json(found.to_json()), MESSAGES)
    assert message == ("(hidden) is gone: it was renamed", "keep (hidden)", ("see (hidden)",))
