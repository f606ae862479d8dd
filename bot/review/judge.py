"""Running the policies over one rehearsal."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace

from bot import checks
from bot.errors import BadInput
from bot.findings import Occurrence
from bot.globs import selected
from bot.kube import secrets
from bot.policy.model import Policy
from bot.policy.when import holds
from bot.project import values
from bot.project.model import Scenario
from bot.rehearsal import steps
from bot.rehearsal.model import Failure, Rehearsal
from bot.rehearsal.rehearser import Rehearser
from bot.rehearsal.steps import STEPS, Step
from bot.review.outcome import Judged, pack


def applicable(policies: Mapping[str, Policy], scenario: Scenario) -> dict[str, Policy]:
    """The policies that speak of this scenario, each with only the steps that the scenario has."""
    allowed = steps.allowed(scenario)
    found = {}
    for digest, policy in policies.items():
        shared = tuple(step for step in policy.steps if step in allowed)
        concerned = not scenario.must_fail or policy.check == "renders"
        if shared and concerned and selected(scenario.name, policy.scenarios):
            found[digest] = replace(policy, steps=shared)
    return found


def steps_read(policies: Collection[Policy], scenario: Scenario) -> dict[str, Step]:
    names = {step for policy in policies for step in policy.steps}
    names |= {"install" for policy in policies if policy.when}
    return {row.name: row for name in STEPS if name in names for row in steps.rows(scenario, name)}


def probes(policies: Iterable[Policy], rehearser: Rehearser) -> Iterator[Step]:
    for policy in policies:
        if ask := getattr(checks.module(policy.check), "probes", None):
            yield from ask(rehearser.scenario, policy, rehearser.mentions)


def judge(policies: Mapping[str, Policy], rehearsal: Rehearsal, hidden: list[str]) -> Judged:
    renders = {
        name: replace(render, failure=discreet(render.failure, hidden)) if render.failure else render
        for name, render in rehearsal.renders.items()
    }
    rehearsal = replace(rehearsal, renders=renders)
    judged = Judged(
        found={},
        notes={},
        selected=[],
        steps=[name for name in rehearsal.renders if rehearsal.get(name)],
        failed=any(
            render.failure and not render.step.probes and not render.step.twin
            for render in rehearsal.renders.values()
        ),
    )
    for digest, policy in policies.items():
        module = checks.module(policy.check)
        found: list[Occurrence] = []
        try:
            if policy.when and not (rehearsal.get("install") and holds(policy, rehearsal)):
                judged["selected"].append(digest)  # a condition that is false has done its work
                continue
            if hasattr(module, "check"):
                found.extend(module.check(rehearsal, policy))
            if hasattr(module, "note"):
                judged["notes"][digest] = module.note(rehearsal, policy)
            if (
                not policy.has_own_selectors
                or not hasattr(module, "selects")
                or module.selects(rehearsal, policy)
            ):
                judged["selected"].append(digest)
        except BadInput as error:
            judged["selected"].append(digest)
            details = tuple(str(error).splitlines())
            found.append(
                Occurrence(
                    "error",
                    "the policy could not be checked",
                    details=details,
                    location=policy.location,
                    gap=True,
                )
            )
        judged["found"][digest] = [pack(occurrence, rehearsal.names, hidden) for occurrence in found]
    return judged


def discreet(failure: Failure, hidden: list[str]) -> Failure:
    """Scrubbed while it is whole: once it is cut or rewrapped, a value in it could not be recognised."""
    return failure._replace(message=secrets.scrub(failure.message, hidden))


def secret_values(sides: Iterable[tuple[Rehearser, Rehearsal]]) -> list[str]:
    """What must not be printed, longest first. A value that also names an object is no secret."""
    found: set[str] = set()
    public = {"true", "false", "null", *STEPS}
    for rehearser, rehearsal in sides:
        renders = rehearsal.renders.values()
        stored = {value for render in renders for value in secrets.values_of(render.rendered)}
        with suppress(BadInput):
            stored.update(secrets.values_of(rehearser.fixtures()))
            if any(render.failure for render in renders):  # then the chart's own words get printed
                defaults = rehearser.inputs().files.get("values.yaml")
                found.update(secrets.passwords(values.of_file(defaults.read()) if defaults else {}))
                found.update(secrets.passwords(rehearser.given_values()))
                found.update(part for value in stored for part in secrets.parts(value))
        found |= stored
        public.update(part for render in renders for resource in render.rendered for part in resource.ref)
    return sorted(found - public, key=lambda value: (-len(value), value))
