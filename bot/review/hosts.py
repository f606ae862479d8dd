"""The addresses that a repository fetches charts from, as far as they show before any is fetched."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from bot.helm.dependencies.declared import declared_in, local_folders
from bot.plumbing.errors import BadInput
from bot.review.job import rehearse_both
from bot.review.plan import planned
from bot.review.request import Request


def addresses(request: Request) -> Iterator[str]:
    """Those of each chart's dependencies, and of the releases in the first scenario of each root."""
    with planned(replace(request, base=None, dependency_hosts=())) as plan:
        first = {job.scenario.chart: job for job in reversed(plan.jobs) if not job.scenario.must_fail}
        for root, job in first.items():
            for folder in () if job.scenario.seeds else local_folders(plan.head.tree, root):
                with suppress(BadInput):
                    yield from (one.repository for one in declared_in(plan.head.tree, folder))
            _, rehearsal = rehearse_both(plan, job, ["install"])
            install = rehearsal.get("install") if rehearsal else None
            nodes = install.children.values() if install else ()
            yield from (node.request.source.url for node in nodes if node.request)
