"""The wording of `missing-edge`."""

from bot.model.messages import Facts, Message, Messages
from bot.plumbing.phrases import article


def _needs(facts: Facts) -> str:
    provides = "seems to provide" if facts["guessed"] else "provides"
    return f"{facts['name']} needs {facts['needs']}, which {facts['provider']} {provides}"


def _details(facts: Facts) -> tuple[str, ...]:
    cycle = facts["cycle"] and f"an edge would close the cycle {facts['cycle']}"
    return f"used by {facts['user']} at {facts['at']}", cycle


def _not_waiting(facts: Facts, text: str, remedy: str, detail: str = "") -> Message:
    if facts["group"]:
        remedy += (
            "; if these CRDs are installed before Flux starts, say so in .daytwo/policies/missing-edge.yaml: "
            "`{id: missing-edge, with: {provides: { " + facts["group"] + ": bootstrap }}}`"
        )
    return Message(text, remedy, (detail, *_details(facts)))


def _missing(facts: Facts) -> Message:
    remedy = f"add {facts['provider']} to the dependsOn of {facts['name']}"
    if facts["kind"]:
        ours, theirs = (f"{article(kind)} {kind}" for kind in (facts["kind"], facts["other_kind"]))
        remedy += f", once both are of one kind: {ours} cannot depend on {theirs}"
    return _not_waiting(facts, f"{_needs(facts)}, and does not wait for it", remedy)


MESSAGES: Messages = {
    "missing": _missing,
    "wave": lambda facts: Message(
        f"an object of {facts['own']} needs {facts['needs']}, which Argo CD applies only in {facts['other']}",
        f"move {facts['needs']} to the same phase and wave or an earlier one, or move this object after it",
    ),
    "deadlock": lambda facts: _not_waiting(
        facts,
        f"deadlock: {_needs(facts)} only after {facts['name']}",
        f"move {facts['needs']} to a Kustomization that {facts['name']} can wait for, or move what needs it "
        f"to one that waits for {facts['provider']}",
    ),
    "missing-at-start": lambda facts: _not_waiting(
        facts,
        f"on an empty cluster, these need {facts['provider']}, and do not wait for it",
        f"add {facts['provider']} to their dependsOn; until then, Flux fails and retries",
        _needs(facts),
    ),
    "deadlock-at-start": lambda facts: _not_waiting(
        facts,
        f"on an empty cluster, these need {facts['provider']}, which is ready only after them",
        "move what they need to a Kustomization that they can wait for",
        _needs(facts),
    ),
    "provider-off": lambda facts: Message(
        f"{facts['name']} needs {facts['needs']}, but its provider {facts['provider']} is not rendered",
        f"render {facts['name']} only together with {facts['provider']}, or correct this policy's `provides`",
        _details(facts),
    ),
    "no-namespace": lambda facts: Message(
        f"nothing provides {facts['needs']}"
        + (facts["cluster"] and f" in the cluster of {facts['cluster']}"),
        "create it in a Kustomization that this one waits for; if it comes from elsewhere, name that unit, "
        f"or `bootstrap`, as the provider of {facts['needs']} under this policy's `provides`",
        _details(facts),
    ),
}
