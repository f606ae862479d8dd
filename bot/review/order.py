"""Which scenarios to rehearse first."""

from collections.abc import Iterable

from bot.git.tree import digest_of
from bot.review.plan import Job, Plan

_UNTOUCHED = 2


def likely_changed_first(plan: Plan) -> tuple[list[int], list[int]]:
    """Two groups, told apart without loading a chart. Helm starts on the first as the rest are recalled."""
    first, rest = list[int](), list[int]()
    for index, job in enumerate(plan.jobs):
        (rest if _distance(plan, job) == _UNTOUCHED else first).append(index)
    return first, rest


def in_order(plan: Plan, indexes: Iterable[int]) -> list[int]:
    """What the change touches first, so that an error is known early. Among equals, the longest first."""
    return sorted(indexes, key=lambda index: (_distance(plan, plan.jobs[index]), -plan.jobs[index].cost))


def _distance(plan: Plan, job: Job) -> int:
    if not plan.base or not job.base or not job.head:
        return 0
    old, new = (
        ([digest_of(side.tree, path) for path in scenario.values], scenario.set)
        for side, scenario in ((plan.base, job.base), (plan.head, job.head))
    )
    # What a cluster reads is known only once it is built, and most of it is outside its own folder.
    return 0 if old != new else 1 if job.head.root_manifests or plan.touches(job.head.chart) else _UNTOUCHED
