"""Rehearsing one scenario of a run, on whichever worker is free."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from kombu.exceptions import OperationalError
from redis import RedisError

from bot.gitlab.model import Address, Unavailable
from bot.model.scenario import Scenario
from bot.plumbing import cache, faults, limits
from bot.plumbing.errors import BadInput, CannotCheck, HostFault, MachineFault
from bot.review.conclude import conclude
from bot.review.job import run_job, run_of, sides_of
from bot.review.plan import Plan, planned
from bot.review.request import Request
from bot.service import leases, logs, metrics, timing
from bot.service.context import Bot
from bot.service.leases import Superseded
from bot.service.logs import log
from bot.service.runs import Claim, Run
from bot.service.store import RedisStore

OUTAGES = (RedisError, OperationalError)
# A worker that joins a scenario must rebuild its Kustomizations, which pays off only for several releases.
_RELEASES_A_WORKER = 4
_MOST_SHARES = 7


@contextmanager
def plan_of(bot: Bot, run: Run, shares: bool = True) -> Iterator[Plan]:
    """The plan is the same on every worker. With `shares`, other workers are asked to help with renders."""

    def announce(scenario: Scenario, releases: int) -> None:
        job = [one.scenario for one in plan.jobs].index(scenario)
        if shares:
            for seed in range(1, min(releases // _RELEASES_A_WORKER, _MOST_SHARES + 1)):
                bot.enqueue_share(run.address, run.id, job, seed)

    def checkpoint() -> None:
        if bot.is_stopping() or not bot.runs.is_under_way(run):
            raise Superseded

    with bot.mirrors.of(run.project) as mirror:
        if not mirror.has(run.head, run.tip, since=run.started):
            mirror.fetch(run.address.iid)
            if not mirror.has(run.head, run.tip, since=0):
                if bot.runs.is_under_way(run):  # a forced push, perhaps to the target, took a commit away
                    bot.runs.drop(run)
                    bot.work_queue.add(run.address)
                raise Superseded
        request = Request(
            mirror.folder,
            head=run.head,
            base=run.tip,
            rules_from=run.tip,
            merged="if possible",
            store=RedisStore(bot.redis, run.project.id, bot.settings.cache_mb * limits.MB, checkpoint),
            dependency_hosts=bot.settings.dependency_hosts,
            logins=bot.settings.login,
            announce=announce,
        )
        with planned(request) as plan:
            yield plan


def cause_of(error: Exception) -> str:
    """The cause for the comment. The message of an unexpected error is only logged: it may hold anything."""
    if isinstance(error, CannotCheck | BadInput | MachineFault):
        return str(error)
    if isinstance(error, OSError) and faults.is_of_machine(error):
        return f"the worker's machine failed: {error.strerror}"
    return f"daytwo crashed with {type(error).__name__}; its log has the details"


class _OpenPlan:
    """The plan that this process used last, kept open because the next job is often the same run's."""

    def __init__(self) -> None:
        self._stack = ExitStack()
        self._plans: dict[str, Plan] = {}

    def plan(self, bot: Bot, run: Run) -> Plan:
        if run.id not in self._plans:
            self.clear()
            self._plans[run.id] = self._stack.enter_context(plan_of(bot, run))
        return self._plans[run.id]

    def clear(self) -> None:
        self._plans.clear()
        self._stack.close()


open_plan = _OpenPlan()


def run_next_job(bot: Bot, address: Address, run_id: str, sequence: int) -> None:
    run = bot.runs.current(address)
    if run is None or run.id != run_id or run.is_over or run.code != cache.code_version():
        return
    claim = bot.runs.claim(run, sequence)
    if claim is None:
        return
    if claim.more:
        bot.enqueue_job(address, run.id, sequence + 1)
    with logs.about(address, run.head):
        if claim.tries > timing.TRIES:
            _give_up(bot, run, "its process died each time, perhaps for lack of memory")
            return
        try:
            with leases.renewing(lambda: bot.runs.keep(run, claim.job, timing.LEASE)):
                _rehearse(bot, run, claim)
        except Exception as error:
            open_plan.clear()
            _recover(bot, run, claim, error)
        if not claim.more:
            open_plan.clear()


def render_share(bot: Bot, address: Address, run_id: str, job: int, seed: int) -> None:
    """Renders releases of a scenario that another worker has claimed, which then finds them in the cache."""
    run = bot.runs.current(address)
    if run is None or run.id != run_id or run.code != cache.code_version() or not bot.runs.is_open(run, job):
        return
    with logs.about(address, run.head):
        try:
            with plan_of(bot, run, shares=False) as plan:
                scenario = run_of(plan, plan.jobs[job], sides_of(plan, plan.jobs[job]))
                scenario.render_releases(seed)
                metrics.count_renders(bot.redis, scenario.renderer.renders)
                log.info("took %d renders of %s", scenario.renderer.renders, plan.jobs[job].title)
        except Exception as error:  # the worker that has the scenario does the rest, and reports faults
            log.info("left a scenario to its own worker: %s", type(error).__name__)


def _rehearse(bot: Bot, run: Run, claim: Claim) -> None:
    started = time.monotonic()
    plan = open_plan.plan(bot, run)
    job = plan.jobs[claim.job]
    outcome = run_job(plan, job)
    if not bot.runs.is_under_way(run):
        raise Superseded
    bot.runs.complete(run, claim.job, outcome)
    log.info("rehearsed %s in %.1f s", job.title, time.monotonic() - started)
    if not bot.runs.progress(run).jobs_left:
        bot.work_queue.add(run.address)
    elif run.result is None and conclude(plan, {claim.job: outcome}, partial=True).verdict == "fail":
        bot.runs.raise_alarm(run)
        bot.work_queue.add(run.address)


def _recover(bot: Bot, run: Run, claim: Claim, error: Exception) -> None:
    if isinstance(error, HostFault):  # tried without limit, and less often the longer it lasts
        log.warning("a scenario waits for a host: %s", error)
        pause = max((time.time() - run.started) / 4, error.retry_after, timing.FIRST_RETRY)
        bot.runs.refund_try(run, claim.job)
        bot.runs.keep(run, claim.job, min(pause, timing.LONGEST_PAUSE))
        bot.runs.note_outage(run, str(error))
        bot.work_queue.add(run.address)
        return
    if isinstance(error, (Superseded, Unavailable, *OUTAGES)):
        log.info("a scenario was interrupted: %s", str(error) or "its run is stale, or this worker stops")
        bot.runs.refund_try(run, claim.job)
        if not bot.is_stopping():
            return  # the claim lapses by itself, which spaces the tries
    else:
        log.error("a scenario crashed, on try %d", claim.tries, exc_info=error)
        metrics.count_failure(bot.redis, "crash")
        if claim.tries >= timing.TRIES:
            _give_up(bot, run, cause_of(error))
            return
    bot.runs.keep(run, claim.job, 0)
    bot.work_queue.add(run.address)


def _give_up(bot: Bot, run: Run, cause: str) -> None:
    bot.runs.fail(run, f"a scenario failed {timing.TRIES} times: {cause}")
    bot.work_queue.add(run.address)
