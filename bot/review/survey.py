"""What daytwo finds in a repository, what it does not follow, and which hosts it would ask. None is asked."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace

from bot.checks.renders import cause_of
from bot.plumbing.phrases import count, some
from bot.review.job import rehearse_both
from bot.review.plan import planned
from bot.review.request import Request


@dataclass
class Survey:
    found: Counter[str] = field(default_factory=Counter)  # the nodes below the roots, by kind
    hosts: set[str] = field(default_factory=set)  # as far as they show before anything is fetched
    unfollowed: dict[str, dict[str, None]] = field(default_factory=lambda: defaultdict(dict))  # by the reason

    def lines(self) -> list[str]:
        kinds = ", ".join(count(number, kind) for kind, number in self.found.most_common())
        gaps = [f"not followed: {some(list(names), 3)}: {why}" for why, names in self.unfollowed.items()]
        return (
            [f"found: {kinds}"] * bool(kinds)
            + gaps[:20]
            + [f"and {len(gaps) - 20:,} more reasons"] * (len(gaps) > 20)
        )


def survey(request: Request) -> Survey:
    """Of the first scenario of each root."""
    result = Survey()
    with planned(replace(request, base=None, dependency_hosts=(), logins=lambda _: None)) as plan:
        first = {job.scenario.chart: job for job in reversed(plan.jobs) if not job.scenario.must_fail}
        environments = {job.scenario.chart: job for job in reversed(plan.jobs) if job.scenario.is_environment}
        for root, job in sorted((first | environments).items()):
            _, rehearsal = rehearse_both(plan, job, ["install"])
            assert rehearsal
            install = rehearsal.snapshots["install"]
            for node in [install.root] if install.failure else install.nodes:
                result.found.update([node.id.kind] if node.id else [])
                if node.failure and node.failure.hosts:
                    result.hosts.update(node.failure.hosts)
                elif node.failure:
                    result.unfollowed[rehearsal.redactor.text(cause_of(node.failure))][
                        str(node.id or root)
                    ] = None
    return result
