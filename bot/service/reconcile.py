"""Reconciling a merge request: read its state, work out the wanted state, and write the difference.

One reconcile at a time holds a merge request's lock, and nothing else writes to GitLab.
"""

from contextlib import suppress

from redis.lock import Lock

from bot.gitlab.model import Address, MergeRequest, Refused, Unavailable
from bot.plumbing import cache
from bot.plumbing.errors import CannotCheck, HostFault
from bot.service import (
    branches,
    jobs,
    leases,
    logs,
    metrics,
    publishing,
    results,
    reviewing,
    statuses,
    sweep,
    timing,
)
from bot.service.connection import key, remembered, text
from bot.service.context import Bot
from bot.service.leases import Superseded
from bot.service.logs import log
from bot.service.observed import Observed, observe
from bot.service.runs import Run
from bot.service.work_queue import Trigger


def reconcile(bot: Bot, address: Address) -> None:
    # The short wait is for a reconcile that has queued this one and is about to release the lock.
    with logs.about(address), leases.held(bot.redis, key("reconcile", address), wait=1) as lock:
        trigger = bot.work_queue.begin(address) if lock else None
        if lock is None or trigger is None:
            return
        done, again_in = _attempt(bot, address, trigger, lock)
        if lock.owned():
            bot.work_queue.finish(address, trigger.changes if done else 0, again_in)
        else:  # another reconcile may have run meanwhile, and this one may have written over it
            bot.work_queue.add(address, "change")


def _attempt(bot: Bot, address: Address, trigger: Trigger, lock: Lock) -> tuple[bool, float | None]:
    """Whether it is done, and when to requeue. A try is counted first, since the process may die in it."""
    trouble = key("trouble", address)
    tries = _count(bot, trouble, "tries")
    if tries > timing.TRIES:
        return _give_up(bot, address, trouble, tries)
    try:
        again_in = _sync(bot, address, trigger, lock)
    except (Unavailable, HostFault) as error:
        _count(bot, trouble, "tries", -1)
        return False, _on_outage(bot, address, error, _count(bot, trouble, "outages"))
    except (Superseded, *jobs.OUTAGES):
        _count(bot, trouble, "tries", -1)
        return False, timing.FIRST_RETRY
    except Exception as error:
        log.error("a reconcile failed, on try %d", tries, exc_info=error)
        metrics.count_failure(bot.redis, "refused" if isinstance(error, Refused) else "crash")
        bot.redis.hset(trouble, "cause", jobs.cause_of(error).encode(errors="replace"))
        return False, _backoff(tries)
    bot.redis.delete(trouble)
    return True, again_in


def _sync(bot: Bot, address: Address, trigger: Trigger, lock: Lock) -> float | None:
    if address.iid == branches.ENTRY:
        branches.queue_merge_requests(bot, address.project)
        return None
    run = bot.runs.current(address)
    # While workers rehearse, GitLab is asked only now and then, unless an event has arrived.
    quiet = key("quiet", address)
    if run and not run.is_over and not (trigger.activity or trigger.changes) and bot.redis.exists(quiet):
        progress = bot.runs.progress(run)
        if progress.jobs_left and not progress.failure:
            reviewing.enqueue_jobs(bot, run)
            return timing.LEASE / 2
    bot.redis.delete(quiet)

    request = _open_request(bot, address)
    if request is None:
        if run:
            bot.runs.drop(run)
        statuses.withdraw(bot, address, "the merge request is no longer open")
        return None
    if not trigger.changes and bot.redis.get(key("given up", address)) == _state(request).encode():
        return None
    bot.redis.delete(key("given up", address))
    if not request.head:
        return timing.POLL if statuses.wait_left(bot, request) else None
    with logs.about(address, request.head):
        return _review_and_publish(bot, observe(bot.gitlab, request), run, trigger, lock)


def _review_and_publish(
    bot: Bot, observed: Observed, run: Run | None, trigger: Trigger, lock: Lock
) -> float | None:
    request, address = observed.request, observed.request.address
    answer_again = timing.POLL if publishing.answer_commands(bot, observed) else None
    if run is None:
        statuses.recover(bot, request)
    if trigger.changes:
        sweep.note_hook(bot, address.project)
    elif run is None and (verdict := publishing.recorded_verdict(bot, observed)):
        statuses.answer_check(bot, request, verdict)
        return answer_again
    statuses.wait_left(bot, request)  # the wait for a pipeline starts now
    reviewed = _review(bot, observed, run, trigger)
    if reviewed != run or not lock.owned():
        return 0  # that took time, so read again before writing: a stale run posts nothing
    waits = [publishing.publish(bot, observed, reviewed), answer_again]
    if not reviewed.is_over:
        waits.append(reviewing.until_early_report(reviewed, bot.runs.progress(reviewed)) or None)
        if not any(waits):
            bot.redis.set(key("quiet", address), 1, px=int(3000 * timing.LEASE))
        waits.append(timing.LEASE / 2)
    return min(filter(None, waits), default=None)


def _review(bot: Bot, observed: Observed, run: Run | None, trigger: Trigger) -> Run:
    if run and run.digest != observed.digest:
        bot.runs.drop(run)  # before the fetch, so that its jobs stop now
        run = None
    if run and not run.is_over and run.code != cache.code_version():
        if bot.runs.has_workers(run.code):
            return run  # or during a rolling upgrade, each version would keep restarting the other's runs
        bot.runs.drop(run)
        run = None
    new_pipeline = run is not None and run.is_over and _has_new_pipeline(observed.request, run)
    if run is None or (new_pipeline and run.result != results.SILENCE):
        publishing.show_running(bot, observed)
    if run is None or new_pipeline or (run.is_over and trigger.changes):
        run = reviewing.start(bot, observed, run)
    return run if run.is_over else reviewing.advance(bot, observed, run)


def _has_new_pipeline(request: MergeRequest, run: Run) -> bool:
    """If so, the target may have moved since the run. One that a status created does not count."""
    if request.pipeline is None or request.pipeline.is_external:
        return False
    return request.pipeline.id > run.pipeline


def _open_request(bot: Bot, address: Address) -> MergeRequest | None:
    try:
        request = bot.gitlab.merge_request(address)
    except Refused as error:
        if error.code not in (403, 404):
            raise
        log.warning("the merge request is gone, or the token may not see it: %s", error)
        return None
    return request if request.is_open else None


def _on_outage(bot: Bot, address: Address, error: Unavailable | HostFault, outages: int) -> float:
    """Retries without limit. If a host or a part of GitLab stays down, the merge request shows that."""
    lasting = outages >= timing.MOST_OUTAGES
    (log.error if lasting else log.warning)("%s; the reconcile will be repeated", error)
    if isinstance(error, Unavailable):
        metrics.count_failure(bot.redis, "gitlab")
    if isinstance(error, Unavailable) and error.retry_after:
        bot.work_queue.pause(min(error.retry_after, timing.LONGEST_PAUSE))
    elif lasting:
        with suppress(CannotCheck):
            _report_failure(bot, address, f"{error}; daytwo keeps trying")
    return _backoff(outages)


def _give_up(bot: Bot, address: Address, trouble: str, tries: int) -> tuple[bool, float | None]:
    cause = text(bot.redis.hget(trouble, "cause")) or "its process died each time, perhaps for lack of memory"
    if tries <= 2 * timing.TRIES:  # else giving up is itself what crashes
        try:
            _report_failure(bot, address, f"the review failed {timing.TRIES} times: {cause}")
            # Without this key, the pipeline event that the failure's status causes would restart the review.
            if request := _open_request(bot, address):
                bot.redis.set(key("given up", address), _state(request), ex=timing.MEMORY)
        except Unavailable:
            _count(bot, trouble, "tries", -1)
            return False, _backoff(_count(bot, trouble, "outages"))
        except Refused as error:
            log.error("the failure could not be shown: %s", error)
    log.error("gave up: %s", cause)
    if run := bot.runs.current(address):
        bot.runs.drop(run)
    bot.redis.delete(trouble)
    return True, None


def _state(request: MergeRequest) -> str:
    pipeline = request.pipeline.id if request.pipeline else None
    return cache.key(request.head, request.target_branch, pipeline, request.activity)


def _report_failure(bot: Bot, address: Address, cause: str) -> None:
    if request := _open_request(bot, address):
        run = bot.runs.current(address)
        result = run.result if run and run.is_over and run.head == request.head else None
        if result != results.SILENCE:
            # If there is a result, it is the posting that fails, and a comment that did arrive should stay.
            publishing.report_failure(bot, request, cause, comment=result is None)


def _count(bot: Bot, name: str, field: str, amount: int = 1) -> int:
    return int(remembered(bot.redis, "HINCRBY", name, field, amount))


def _backoff(failures: int) -> float:
    return float(min(timing.FIRST_RETRY * 2 ** min(failures - 1, 16), timing.LAST_RETRY))
