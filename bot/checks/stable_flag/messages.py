"""The wording of `stable-flag`."""

from bot.model.messages import Facts, Message, Messages

REMEDY = "record the value that the completed release used, and reuse it while the chart version is the same"
_RETRY_REMEDY = (
    "a retry is still the install, though .Release.IsUpgrade is true and lookup finds what was applied; "
    "decide from something that only a completed release leaves behind"
)


def _details(facts: Facts) -> tuple[str, ...]:
    more, read = facts["more"], facts["read"]
    return *facts["table"], more and f"  and {more} more", read and f"read by lookup: {read}"


MESSAGES: Messages = {
    "flips": lambda facts: Message(f"{facts['name']} flips during a fresh install", details=_details(facts)),
    "expect": lambda facts: Message(
        f"{facts['name']} must be {facts['wanted']} on {facts['step']}",
        f"fix how {facts['name']} is computed, or the policy's `expect`",
        _details(facts),
    ),
    "retry": lambda facts: Message(
        f"{facts['name']} flips when an unfinished install is retried", _RETRY_REMEDY, _details(facts)
    ),
    "reconcile-retry": lambda facts: Message(
        f"{facts['name']} flips when an unfinished release is retried",
        "record the flag where an interrupted release cannot overwrite it, such as a ConfigMap that the last "
        "Kustomization applies",
        _details(facts),
    ),
    "reconcile": lambda facts: Message(
        f"{facts['name']} flips on the release that follows a completed install",
        f"nothing, unless something starts that release during an install; then {REMEDY}",
        _details(facts),
    ),
    "objects": lambda facts: Message(
        "retrying an unfinished install adds or removes objects", _RETRY_REMEDY, _details(facts)
    ),
    "edges": lambda facts: Message(
        "retrying an unfinished install changes dependsOn", _RETRY_REMEDY, _details(facts)
    ),
}
