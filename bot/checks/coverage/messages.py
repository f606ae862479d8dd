"""The wording of `coverage`."""

import json
from functools import partial

from bot.checks import renders
from bot.model.messages import Facts, Message, Messages, code_of


def _node(what: str, mend: str, facts: Facts) -> Message:
    waiver = json.dumps({"policy": facts["policy"], "object": facts["object"], "reason": "WHY"})
    remedy = facts["remedy"] or ("Compare the two versions by hand." if facts["at_base"] else mend)
    accept = f"To accept the gap for good, add to `waivers` in the target branch's .daytwo.yaml: {waiver}"
    return Message(f"not checked: {what}", f"{remedy} {accept}", tuple(facts["each"]))


def _fails(facts: Facts) -> Message:
    if facts["is_partial"]:
        return Message(f"not checked: a part of the {facts['root']}: {facts['error']}", facts["advice"])
    what = f"step {facts['step']}" if facts["step"] else facts["root"]
    when = "" if facts["out_of_reach"] else ", with or without this change"
    return Message(f"not checked: the {what} does not render{when}: {facts['error']}", facts["advice"])


def _setting(facts: Facts) -> Message:
    dropped = facts["dropped"] if isinstance(facts["dropped"], str) else ", ".join(facts["dropped"])
    edit = {
        "changes": f"changes from {facts['old']} to {facts['new']}",
        "no-longer-lists": f"no longer lists {dropped}",
        "no-longer-covers": f"no longer covers {dropped}",
        "other-objects": "holds other objects",
    }[code_of(facts["edit"])]
    remedy = "If the edit is meant, merge it on its own first, or have this waived."
    return Message(f"`{facts['name']}` {edit}, so the head is not checked as the base was", remedy)


def _unlisted(root: str, age: str, path: str) -> Message:
    remedy = f'List it under `{root}s` in .daytwo.yaml, or leave it out with `- path: "!{path}"`.'
    return Message(f"the {age} {root} {path} is in no scenario, so it is not checked", remedy)


MESSAGES: Messages = {
    "fails": _fails,
    "no-start": lambda facts: Message(
        f"the upgrade from {facts['ref'] or 'the base'} was not checked: the {facts['root']} does not render "
        "there",
        facts["remedy"] or "Compare the two versions of the chart by hand.",
        (facts["error"],),
    ),
    "unbuilt": partial(_node, "what these objects apply", "Mend what its error names."),
    "unreleased": partial(_node, "what these releases deploy", renders.REMEDY),
    "encrypted": Message(
        "not checked: encrypted values", "Nothing to fix. daytwo cannot decrypt them, so review them by hand."
    ),
    "unmodelled": lambda facts: Message(
        f"not checked: daytwo does not model {facts['field']}", "Review what that field does by hand."
    ),
    "unread": lambda facts: Message(
        f"not checked: nothing that daytwo follows reads {facts['path']}",
        "List it in a kustomization that is applied, or name its folder under `clusters` in .daytwo.yaml. "
        "If it is deployed from a tag, it is checked when that is promoted; if another tool deploys it, "
        "review it by hand.",
    ),
    "steps-dropped": lambda facts: Message(
        f"no longer rehearsed: {', '.join(facts['steps'])}",
        details=(facts["must_fail"] and "the scenario is now one that must fail",),
    ),
    "ref-dropped": lambda facts: Message(f"the upgrade from {facts['ref']} is no longer rehearsed"),
    "setting": _setting,
    "chart-dropped": lambda facts: Message(
        f"the {facts['root']} {facts['chart']} still exists, but is no longer checked"
    ),
    "scenario-dropped": lambda facts: Message(
        f"the scenario {facts['scenario']} still exists, but is no longer checked"
    ),
    "defaults-dropped": Message(
        "the chart's defaults are no longer checked",
        "If the chart is installed with its defaults, add an empty ci/default-values.yaml.",
    ),
    "unlisted": lambda facts: _unlisted("chart", "new" if facts["is_new"] else "changed", facts["path"]),
    "unlisted-cluster": lambda facts: _unlisted("cluster", "changed", facts["path"]),
    "required": lambda facts: Message(
        "changed lines require a value that no scenario gives, so daytwo made one up",
        "To have them checked with a real value, add a scenario that sets it.",
        facts["lines"],
    ),
    "unrendered": lambda facts: Message(
        "no scenario renders these changed template lines",
        "To have them checked, add a scenario whose values reach them.",
        facts["lines"],
    ),
    "unread-values": lambda facts: Message(
        f"not checked: no scenario reads {facts['path']}",
        "List it in the `values` of one of its chart's `scenarios` in .daytwo.yaml.",
    ),
    "defaults-fail": Message(
        "the chart no longer renders with its defaults, so only its other scenarios are checked",
        "If it is installed with its defaults anywhere, give the new value a default.",
    ),
    "no-chart-file": lambda facts: Message(
        f"not checked: {facts['path']} has templates, but no Chart.yaml",
        "Name the file Chart.yaml, as Helm demands. If the chart is to go, delete its templates too.",
    ),
    "submodule": lambda facts: Message(
        f"not checked: {facts['path']} is a git submodule, and daytwo does not read submodules",
        "If it holds a chart, make that a dependency in Chart.yaml, or commit its files here.",
    ),
    "empty-policy": lambda facts: Message(
        f"{facts['path']} holds no policy", "Write a policy in it, or delete it."
    ),
    "unread-policy": lambda facts: Message(
        f"{facts['path']} is not read as a policy",
        "Give it a name that ends in .yaml and does not begin with a dot, or move it out of the folder.",
    ),
    "broken-policies": lambda facts: Message(
        "the policies, as this change leaves them, cannot be loaded",
        "Correct them; `daytwo policy list` shows the same mistakes.",
        facts["lines"],
    ),
    "broken-target": lambda facts: Message(
        "some of the target branch's policies cannot be loaded, so this merge request's own stood in",
        "Read the edited policies, and merge this soon: until then, nothing else can be checked.",
        facts["lines"],
    ),
}
