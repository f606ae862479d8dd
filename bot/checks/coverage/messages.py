"""The wording of `coverage`."""

import json
from functools import partial

from bot.checks import renders
from bot.model.messages import Facts, Message, Messages


def _node(what: str, facts: Facts) -> Message:
    waiver = json.dumps({"policy": facts["policy"], "object": facts["object"], "reason": "WHY"})
    remedy = facts["remedy"] or ("Compare the two versions by hand." if facts["at_base"] else renders.REMEDY)
    accept = f"To accept the gap for good, add to `waivers` in the target branch's .daytwo.yaml: {waiver}"
    return Message(f"not checked: {what}", f"{remedy} {accept}", tuple(facts["each"]))


MESSAGES: Messages = {
    "fails": Message(
        "not checked: [[{!step}the {root}]][[the step {step}]] does not render"
        "[[{!out_of_reach}, with or without this change]]: {error}",
        "{advice}",
    ),
    "no-start": Message(
        "the upgrade from {ref}[[{!ref}the base]] was not checked: the {root} does not render there",
        "[[{remedy}]][[{!remedy}Compare the two versions of the chart by hand.]]",
        ("{error}",),
    ),
    "unbuilt": partial(_node, "what these objects apply"),
    "unreleased": partial(_node, "what these releases deploy"),
    "encrypted": Message(
        "not checked: encrypted values", "Nothing to fix. daytwo cannot decrypt them, so review them by hand."
    ),
    "unread": Message(
        "not checked: nothing that daytwo follows reads {path}",
        "List it in a kustomization that is applied, or name its folder under `clusters` in .daytwo.yaml. "
        "If another tool deploys it, review it by hand.",
    ),
    "steps-dropped": Message(
        "no longer rehearsed: {steps}", details=("{?must_fail}the scenario is now one that must fail",)
    ),
    "ref-dropped": Message("the upgrade from {ref} is no longer rehearsed"),
    "setting": Message(
        "`{name}` {edit}, so the head is not checked as the base was",
        "If the edit is meant, merge it on its own first, or have this waived.",
    ),
    "changes": Message("changes from {old} to {new}"),
    "no-longer-lists": Message("no longer lists {dropped}"),
    "no-longer-covers": Message("no longer covers {dropped}"),
    "other-objects": Message("holds other objects"),
    "chart-dropped": Message("the {root} {chart} still exists, but is no longer checked"),
    "scenario-dropped": Message("the scenario {scenario} still exists, but is no longer checked"),
    "defaults-dropped": Message(
        "the chart's defaults are no longer checked",
        "If the chart is installed with its defaults, add an empty ci/default-values.yaml.",
    ),
    "unlisted": Message(
        "the [[{?is_new}new]][[{!is_new}changed]] chart {path} is in no scenario, so it is not checked",
        'List it under `charts` in .daytwo.yaml, or leave it out with `- path: "!{path}"`.',
    ),
    "unlisted-cluster": Message(
        "the changed cluster {path} is in no scenario, so it is not checked",
        'List it under `clusters` in .daytwo.yaml, or leave it out with `- path: "!{path}"`.',
    ),
    "unrendered": Message(
        "no scenario renders these changed template lines",
        "To have them checked, add a scenario whose values reach them.",
        ("{*lines}",),
    ),
    "unread-values": Message(
        "not checked: no scenario reads {path}",
        "List it in the `values` of one of its chart's `scenarios` in .daytwo.yaml.",
    ),
    "defaults-fail": Message(
        "the chart no longer renders with its defaults, so only its other scenarios are checked",
        "If it is installed with its defaults anywhere, give the new value a default.",
    ),
    "no-chart-file": Message(
        "not checked: {path} has templates, but no Chart.yaml",
        "Name the file Chart.yaml, as Helm demands. If the chart is to go, delete its templates too.",
    ),
    "submodule": Message(
        "not checked: {path} is a git submodule, and daytwo does not read submodules",
        "If it holds a chart, make that a dependency in Chart.yaml, or commit its files here.",
    ),
    "empty-policy": Message("{path} holds no policy", "Write a policy in it, or delete it."),
    "unread-policy": Message(
        "{path} is not read as a policy",
        "Give it a name that ends in .yaml and does not begin with a dot, or move it out of the folder.",
    ),
    "broken-policies": Message(
        "the policies, as this change leaves them, cannot be loaded",
        "Correct them; `daytwo policy list` shows the same mistakes.",
        ("{*lines}",),
    ),
    "broken-target": Message(
        "some of the target branch's policies cannot be loaded, so this merge request's own stood in",
        "Read the edited policies, and merge this soon: until then, nothing else can be checked.",
        ("{*lines}",),
    ),
}
