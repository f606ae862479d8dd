"""One step of one scenario, traced to lines: recalled if nothing that it read has changed."""

import time
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from bot.fetch import mirrors
from bot.git.traced import TracedTree
from bot.model import steps
from bot.model.findings import StepId
from bot.plumbing.cache import code_version, key
from bot.plumbing.programs import OverLimit
from bot.review.job import answers_of, digest_of, run_of, sides_of
from bot.review.plan import Job, Plan
from bot.trace.edits import Edits
from bot.trace.places import Places, Step, Target, places

if TYPE_CHECKING:
    from bot.review.run import ScenarioRun


def traced(plan: Plan, job: Job, step: StepId, targets: Sequence[Target]) -> tuple[list[Places], int]:
    """The places of each target, and how many renders that took."""
    cache, sides = plan.workspace.cache, sides_of(plan, job)
    digests = {name: digest_of(*side) for name, side in sides.items()}
    reach = plan.workspace.dependency_hosts, mirrors.configured()
    stem = key("places", code_version(), digests, bool(plan.base), reach, step, targets)
    read = [side for _, (side, _) in sorted(sides.items())] + ([plan.base] if plan.base else [])

    def answers(asked: list[Any]) -> list[Any]:
        return [asked, [answers_of(side, asked) for side in read]]

    if (recalled := cache.recall(stem, lambda then: answers(then[0]) == then)) is not None:
        return [Places.from_json(one) for one in recalled], 0
    started = time.monotonic()
    run = run_of(plan, job, sides)
    found, asked = _work(plan, job, run, step, targets)
    if run.is_settled and OverLimit.last < started:
        cache.record(stem, answers(asked), found)
    return found, run.renders


def renames(plan: Plan) -> dict[str, str]:
    """From the base's paths to the head's. Those of a working tree are not known."""
    base, head = plan.base and plan.base.tree.commit, plan.head.tree.commit
    return (
        plan.workspace.memo("renames", partial(plan.repository.renames, base, head)) if base and head else {}
    )


def _work(
    plan: Plan, job: Job, run: "ScenarioRun", id: StepId, targets: Sequence[Target]
) -> tuple[list[Places], list[Any]]:
    from bot.trace.tracer import Tracer

    head, base = run.trees["head"], TracedTree(plan.base.tree) if plan.base else None
    edits = Edits(base, head, renames(plan))
    found = [Places([])] * len(targets)
    row = next((one for one in steps.rows(job.scenario, id.step) if one.id == id), None)
    if row and (snapshot := run.head_at(row)) and not snapshot.failure:
        step = Step(Tracer(snapshot, head), None, None)
        if previous := snapshot.previous:
            side = run.side_of(previous)
            since = edits if side == "base" else None if side == "head" else Edits(run.trees[side], head, {})
            step = Step(step.tracer, Tracer(previous, run.trees[side]), since)
        found = places(targets, step, edits)
    asked = {*map(tuple, run.questions()), *(base.questions() if base else ())}
    return found, [list(question) for question in sorted(asked)]
