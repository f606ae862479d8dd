"""A policy's `when`."""

from bot.errors import BadInput
from bot.policy import expressions
from bot.policy.model import Policy
from bot.rehearsal.model import Rehearsal


def holds(policy: Policy, rehearsal: Rehearsal) -> bool:
    install = rehearsal.get("install")
    if policy.when is None or install is None:
        return True
    data = {"objects": [resource.body for resource in install.objects], "scenario": rehearsal.scenario.name}
    result = expressions.compiled(policy.when, expressions.WHEN).eval(data=data).value()
    if not isinstance(result, bool):
        raise BadInput(f"`when` gave no true or false: {result}")
    return result
