"""A job's outcome: recalled if nothing that it read has changed, else worked out and recorded."""

import time
from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

from bot.fetch import mirrors
from bot.git import traced
from bot.model import steps
from bot.model.scenario import Scenario
from bot.model.snapshot import Rehearsal
from bot.model.steps import Step
from bot.plumbing.cache import code_version, key
from bot.plumbing.errors import BadInput, HostFault
from bot.plumbing.programs import OverLimit
from bot.review.outcome import Outcome
from bot.review.pairing import before_added
from bot.review.plan import Job, Plan, timing_key
from bot.review.side import Side, Sides
from bot.review.unread import may_be_values

if TYPE_CHECKING:
    from bot.review.run import ScenarioRun

# An outcome, and the questions that were put to the trees on the way.
_Entry = tuple[Outcome, list[Any]]


def cached_outcome(plan: Plan, job: Job) -> Outcome | None:
    """The outcome, if that takes no render and no check."""
    try:
        return _outcome(plan, job, work=False)
    except HostFault:  # of a chart's dependency: whoever runs the job deals with it
        return None


def run_job(plan: Plan, job: Job) -> Outcome:
    outcome = _outcome(plan, job, work=True)
    assert outcome
    return outcome


def rehearse_both(
    plan: Plan, job: Job, names: Iterable[str | Step]
) -> tuple[Rehearsal | None, Rehearsal | None]:
    """The base and the head through those steps, whatever the policies read."""
    run = run_of(plan, job, _sides(plan, job), whole=True)
    rows = [
        row
        for name in names
        for row in ([name] if isinstance(name, Step) else steps.rows(job.scenario, name))
    ]
    rehearsals = run.rehearse(dict.fromkeys(run.judged_sides, rows))
    return rehearsals.get("base"), rehearsals.get("head")


def run_of(plan: Plan, job: Job, sides: Sides, whole: bool = False) -> "ScenarioRun":
    from bot.review.run import ScenarioRun

    return ScenarioRun(plan, job, sides, whole)


def _sides(plan: Plan, job: Job) -> Sides:
    sides: dict[str, tuple[Side, Scenario]] = {}
    if plan.base and job.base:
        sides["base"] = plan.base, job.base
    if job.head:
        sides["head"] = plan.head, job.head
        for ref in job.head.upgrade_from if "upgrade" in steps.allowed(job.head) else ():
            if older := plan.older(ref, job.head):
                sides[f"ref {ref}"] = older
    return sides


def sides_of(plan: Plan, job: Job) -> Sides:
    """As they are judged: a scenario that the change adds is rehearsed on the base's chart too."""
    sides = _sides(plan, job)
    if plan.base and not job.base and (before := before_added(plan.base, plan.head, job.scenario)):
        return {"base": before, **sides}
    return sides


def _outcome(plan: Plan, job: Job, work: bool) -> Outcome | None:
    sides = sides_of(plan, job)
    spent = 0
    is_chart_on_both = job.base and job.head and not job.head.seeds
    if is_chart_on_both and digest_of(*sides["base"]) == digest_of(*sides["head"]):
        # Helm is given the same on both sides, so the base alone may tell all: if Flux reads the same too.
        alone = {name: side for name, side in sides.items() if name != "base"} | {"head": sides["base"]}
        if entry := _entry(plan, job, alone, False, work):
            outcome, asked = entry
            if answers_of(sides["base"][0], asked) == answers_of(sides["head"][0], asked):
                outcome["base"] = outcome["head"]
                return outcome
            spent = outcome["renders"]
    entry = _entry(plan, job, sides, bool(plan.base) and not plan.request.only, work)
    if entry is None:
        return None
    outcome = entry[0].copy()
    outcome["renders"] += spent
    return outcome


def _entry(plan: Plan, job: Job, sides: Sides, with_changes: bool, work: bool) -> _Entry | None:
    cache = plan.workspace.cache
    policies = plan.workspace.memo("policies", lambda: key(list(plan.policies.items())))
    digests = {name: digest_of(*side) for name, side in sides.items()}
    reach = plan.workspace.dependency_hosts, mirrors.configured()
    stem = key("outcome", code_version(), policies, digests, with_changes, bool(job.base), reach)

    def answers(asked: list[Any]) -> list[Any]:
        return [asked, [answers_of(side, asked) for _, (side, _) in sorted(sides.items())]]

    if recalled := cache.recall(stem, lambda then: answers(then[0]) == then):
        outcome, asked = recalled
        return outcome | {"renders": 0, "hits": outcome["renders"] + outcome["hits"]}, asked
    if not work:
        return None
    started, run = time.monotonic(), run_of(plan, job, sides)
    outcome, asked = run.outcome(with_changes), run.questions()
    outcome["read"] = [path for about, path in asked if about == "content" and may_be_values(path)]
    if run.is_settled and OverLimit.last < started:
        cache.record(stem, answers(asked), [outcome, asked])
    if outcome["renders"]:
        cache.save(timing_key(job.scenario), (time.monotonic() - started) / outcome["renders"])
    return outcome, asked


def answers_of(side: Side, asked: list[Any]) -> str:
    return side.workspace.memo((side, key(asked)), partial(traced.answers, side.tree, asked))


def digest_of(side: Side, scenario: Scenario) -> str:
    def compute() -> str:
        if scenario.seeds:  # all that it reads is traced
            return key(scenario)
        try:
            inputs = side.inputs(scenario)
        except BadInput as error:
            return key(scenario, str(error), vars(error))
        paths = [file.path for file in inputs.files.values()]
        return key(scenario, inputs.digest, paths, [file.digest for file in side.fixtures(scenario)])

    return side.workspace.memo(("digest", side, scenario), compute)
