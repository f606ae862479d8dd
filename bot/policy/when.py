"""A policy's `when`."""

from bot.analysis.cel import expressions
from bot.model.policy import Policy
from bot.model.snapshot import Rehearsal
from bot.plumbing.errors import BadInput


def holds(policy: Policy, rehearsal: Rehearsal) -> bool:
    """With no install to ask, the policy applies: it must not hide the failure."""
    install = rehearsal.get("install")
    if policy.when is None or install is None:
        return True
    read = expressions.mentioned(policy.when)
    objects = [one.body for one in install.objects] if "objects" in read else []
    given = expressions.inputs(read, [(None, None)], objects, scenario=rehearsal.scenario.name)
    try:
        [outcome] = expressions.evaluate(policy.when, given)
    except BadInput as error:
        outcome = str(error)
    if isinstance(outcome, str):
        raise BadInput(f"`when` {outcome}")
    return outcome
