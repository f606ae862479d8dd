"""A job's outcome: recalled if nothing that it read has changed, else worked out and recorded."""

import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from bot.fetch import mirrors
from bot.git import traced
from bot.model import steps
from bot.model.scenario import Scenario
from bot.model.snapshot import Rehearsal
from bot.model.steps import Step
from bot.plumbing import programs
from bot.plumbing.cache import code_version, key
from bot.plumbing.errors import BadInput, HostFault
from bot.plumbing.programs import OverLimit
from bot.project.references import references
from bot.review.outcome import UNREACHED, Outcome
from bot.review.pairing import before_added
from bot.review.plan import Job, Plan, timing_key
from bot.review.side import Side, Sides

if TYPE_CHECKING:
    from bot.review.run import ScenarioRun


class Entry(NamedTuple):
    value: Any
    asked: list[Any]  # the questions that were put to the trees on the way
    renders: int = 0  # that it took this time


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
    """The base and the head through those steps, with every release, whatever the policies read."""
    run = run_of(replace(plan, request=replace(plan.request, whole=True)), job, _sides(plan, job))
    rows = [
        row
        for name in names
        for row in ([name] if isinstance(name, Step) else steps.rows(job.scenario, name))
    ]
    rehearsals = run.rehearse({"base": rows, "head": rows})
    return rehearsals.get("base"), rehearsals.get("head")


def run_of(plan: Plan, job: Job, sides: Sides) -> "ScenarioRun":
    from bot.review.run import ScenarioRun

    return ScenarioRun(plan, job, sides)


def _sides(plan: Plan, job: Job) -> Sides:
    sides: dict[str, tuple[Side, Scenario]] = {}
    if plan.base and job.base:
        sides["base"] = plan.base, job.base
    if job.head:
        sides["head"] = plan.head, job.head
        if "upgrade" in steps.allowed(job.head):
            for ref in job.head.upgrade_from:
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
    sides, spent = sides_of(plan, job), 0
    policies = plan.workspace.memo("policies", lambda: key(list(plan.policies.items())))
    if (is_reached := _is_reached(plan, job, work)) is not True:
        return None if is_reached is None else UNREACHED
    is_chart_on_both = job.base and job.head and not job.head.root_manifests
    if is_chart_on_both and digest_of(*sides["base"]) == digest_of(*sides["head"]):
        # Helm's inputs are equal, so the base's result serves if the nodes below read the same files too.
        alone = {name: side for name, side in sides.items() if name != "base"} | {"head": sides["base"]}
        if entry := recalled(
            plan, job, alone, ["unchanged", policies], (lambda run: run.outcome(True)) if work else None
        ):
            if answers_of(sides["base"][0], entry.asked) == answers_of(sides["head"][0], entry.asked):
                return _counted(entry)
            spent = entry.renders
    what = ["outcome", policies, bool(plan.request.only)]
    entry = recalled(plan, job, sides, what, (lambda run: run.outcome()) if work else None)
    return entry and _counted(entry._replace(renders=entry.renders + spent))


def _is_reached(plan: Plan, job: Job, work: bool) -> bool | None:
    """Whether the change may alter anything that a tree of nodes reads. None if that takes `work`."""
    if not (plan.base and job.base and job.head and job.base == job.head and plan.skips_roots):
        return True
    if job.head.root_manifests and not plan.edits_only_manifests:
        return True
    if not job.head.root_manifests and (job.head.schemas or not _is_same_tree(plan, job)):
        return True
    entry = recalled(
        plan, job, {"head": (plan.base, job.base)}, "outline", (lambda run: run.outline()) if work else None
    )
    return entry and not (
        entry.value and answers_of(plan.base, entry.asked) == answers_of(plan.head, entry.asked)
    )


def _is_same_tree(plan: Plan, job: Job) -> bool:
    """Whether a chart that names folders of this repository gives Helm the same on both sides."""
    assert plan.base and job.head
    if digest_of(plan.base, job.head) != digest_of(plan.head, job.head):
        return False
    named = references(plan.head.tree).named_by_charts.values()
    return any(job.head.chart in charts for charts in named)


def _counted(entry: Entry) -> Outcome:
    outcome: Outcome = entry.value
    hits = outcome["hits"] if entry.renders else outcome["hits"] + outcome["renders"]
    return outcome | {"renders": entry.renders, "hits": hits}


def recalled(
    plan: Plan, job: Job, sides: Sides, what: Any, work: Callable[["ScenarioRun"], Any] | None
) -> Entry | None:
    """The JSON that `work` makes of a scenario, from the cache while all that it read stays the same."""
    cache, request = plan.workspace.cache, plan.request
    digests = {name: digest_of(*side) for name, side in sides.items()}
    reach = (
        request.dependency_hosts,
        mirrors.configured(),
        request.whole,
        plan.renders_all,
        programs.on_path(),
    )
    stem = key(what, code_version(), digests, bool(plan.base), bool(job.base), reach)
    read = [side for _, (side, _) in sorted(sides.items())] + ([plan.base] if plan.base else [])

    def answers(asked: list[Any]) -> list[Any]:
        return [asked, [answers_of(side, asked) for side in read]]

    if known := cache.recall(stem, lambda then: answers(then[0]) == then):
        return Entry(*known)
    if not work:
        return None
    started, run = time.monotonic(), run_of(plan, job, sides)
    entry = Entry(work(run), run.questions(), run.renderer.renders)
    if run.is_settled and OverLimit.last < started:
        cache.record(stem, answers(entry.asked), entry[:2])
    if entry.renders:
        cache.save(timing_key(job.scenario), (time.monotonic() - started) / entry.renders)
    return entry


def answers_of(side: Side, asked: list[Any]) -> str:
    return side.workspace.memo((side, key(asked)), partial(traced.answers, side.tree, asked))


def digest_of(side: Side, scenario: Scenario) -> str:
    def compute() -> str:
        if scenario.root_manifests:  # all that it reads is traced
            return key(scenario)
        try:
            inputs = side.inputs(scenario)
        except BadInput as error:
            return key(scenario, str(error), vars(error))
        paths = [file.path for file in inputs.files.values()]
        return key(scenario, inputs.digest, paths, [file.digest for file in side.fixtures(scenario)])

    return side.workspace.memo(("digest", side, scenario), compute)
