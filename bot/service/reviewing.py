"""Starting a merge request's run, and taking it as far as it can go without waiting."""

import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial

from bot.git.repository import Repository
from bot.git.tree import CommitTree, Tree
from bot.gitlab.mirror import Mirror
from bot.gitlab.model import MergeRequest, Unavailable
from bot.model.findings import Report
from bot.plumbing import cache
from bot.plumbing.errors import BadInput, CannotCheck
from bot.plumbing.escaping import fenced, lines_of
from bot.policy.explain import explanation
from bot.policy.load import load_policies
from bot.project.clusters import clusters
from bot.project.config import NAMES, find_config, load_project
from bot.review.conclude import conclude
from bot.review.job import cached_outcome
from bot.review.order import in_order
from bot.service import jobs, metrics, results, statuses, sweep, timing
from bot.service.connection import key, text
from bot.service.context import Bot
from bot.service.logs import log
from bot.service.observed import Observed
from bot.service.results import Result
from bot.service.runs import Progress, Run


def start(bot: Bot, observed: Observed, last: Run | None) -> Run:
    """A run for the merge request as it is now; the `last`, if nothing has changed since its verdict."""
    request = observed.request
    project = bot.gitlab.project(request.address.project)
    pipeline = request.pipeline.id if request.pipeline else 0
    id, code = uuid.uuid4().hex, cache.code_version()
    run = Run(id, request.address, project, observed.digest, request.head, "", time.time(), code, pipeline)
    return _or_failure(bot, observed, run, lambda: _saved(bot, _fetched(bot, observed, run), last))


def _saved(bot: Bot, run: Run, last: Run | None) -> Run:
    if last and last.result and last.result.is_verdict and (last.tip, last.code) == (run.tip, run.code):
        run = replace(last, pipeline=run.pipeline)
    bot.runs.save(run)
    return run


def advance(bot: Bot, observed: Observed, run: Run) -> Run:
    """Concludes if every outcome is there, and otherwise makes sure that the remaining jobs are queued."""
    progress = bot.runs.progress(run)
    if progress.failure:
        return _end(bot, observed, run, Report(error=progress.failure))
    if not progress.jobs_left or until_early_report(run, progress) == 0:
        run = _or_failure(bot, observed, run, partial(_conclude, bot, observed, run, progress))
    if progress.outage and not run.result:
        advisory = is_advisory(bot, observed.request)
        run = replace(run, result=results.of_outage(progress.outage, observed.request, advisory))
        bot.runs.save(run)
    enqueue_jobs(bot, run)
    return run


def enqueue_jobs(bot: Bot, run: Run) -> None:
    """Repeated in case the message is lost or a claim has lapsed. A sequence number counts only once."""
    sequence = bot.runs.progress(run).sequence
    if sequence is not None:
        bot.enqueue_job(run.address, run.id, sequence)


def until_early_report(run: Run, progress: Progress) -> float | None:
    """Seconds until an error that is certain should be posted; None if there is none to post."""
    if not progress.alarm or run.result:
        return None
    return max(0, run.started + timing.LONG_RUN - time.time())


def mode(bot: Bot, request: MergeRequest) -> str | None:
    """`advisory` or `blocking`, as the target branch was last seen to say: for before a run can read it."""
    return text(bot.redis.get(_mode_key(request)))


def is_advisory(bot: Bot, request: MergeRequest) -> bool:
    return mode(bot, request) == "advisory"


def explained(bot: Bot, request: MergeRequest, id: str) -> str:
    """By the policies that judge the merge request."""
    try:
        with bot.mirrors.of(bot.gitlab.project(request.address.project)) as mirror:
            mirror.fetch(None)
            with _tree(mirror, _tip(mirror, request)) as tree:
                return explanation(id, load_policies(tree))
    except Unavailable:
        raise
    except (CannotCheck, BadInput) as error:
        return fenced(lines_of(str(error)[:2000]))


def _or_failure(bot: Bot, observed: Observed, run: Run, step: Callable[[], Run]) -> Run:
    """An outage is tried again. Any other failure of the step ends the run."""
    try:
        return step()
    except Unavailable:
        raise
    except (CannotCheck, BadInput) as error:
        return _end(bot, observed, run, Report(error=str(error)))


def _fetched(bot: Bot, observed: Observed, run: Run) -> Run:
    """Nothing of a fork is fetched until it is approved."""
    request = observed.request
    with bot.mirrors.of(run.project) as mirror:
        mirror.fetch(None if observed.awaits_approval else request.address.iid)
        run = replace(run, tip=_tip(mirror, request))
        if not observed.awaits_approval and not mirror.commit(request.head):
            raise Unavailable("GitLab does not yet serve the merge request's latest commit")
        if not _is_wanted(bot, observed, mirror, run):
            return replace(run, result=results.SILENCE)
        _learn_mode(bot, request, mirror, run.tip)
    if observed.awaits_approval:
        return replace(run, result=results.of_unapproved_fork(request, is_advisory(bot, request)))
    log.info("reviewing %s!%d", run.project.path, request.address.iid)
    return run


def _is_wanted(bot: Bot, observed: Observed, mirror: Mirror, run: Run) -> bool:
    """The sweep also finds projects that do not use daytwo. Skip those, unless the bot has posted there."""
    commits = [run.tip] if observed.awaits_approval else [run.tip, run.head]
    return bool(
        sweep.has_hook(bot, run.project.id)
        or observed.comment
        or observed.accepted
        or any(_has_root(mirror, commit) for commit in commits)
        or statuses.shown(bot.gitlab, observed.request)
    )


def _conclude(bot: Bot, observed: Observed, run: Run, progress: Progress) -> Run:
    with jobs.plan_of(bot, run) as plan:
        outcomes = bot.runs.outcomes(run)
        if progress.jobs_left:
            report = conclude(plan, outcomes, partial=True)
            run = replace(run, result=results.of_early_report(report, observed, progress.jobs_left))
            bot.runs.save(run)
            return run
        missing = [index for index in range(len(plan.jobs)) if index not in outcomes]
        cached = {index: outcome for index in missing if (outcome := cached_outcome(plan, plan.jobs[index]))}
        if todo := [index for index in missing if index not in cached]:
            bot.runs.spread(run, in_order(plan, todo), cached)
            return run
        report = conclude(plan, outcomes | cached)
        return _end(bot, observed, run, report, results.of_report(report, observed, plan.request.repo))


def _end(bot: Bot, observed: Observed, run: Run, report: Report, result: Result | None = None) -> Run:
    result = result or results.of_failure(
        report.error or "", observed.request, is_advisory(bot, observed.request)
    )
    run = replace(run, result=result)
    bot.runs.save(run)
    metrics.count_verdict(bot.redis, report, time.time() - run.started)
    if report.error is None:
        log.info(
            "verdict on %s: %s, after %d renders", run.project.path, report.verdict, report.stats.renders
        )
    else:
        log.warning("no verdict on %s: %s", run.project.path, report.error)
    return run


def _tip(mirror: Mirror, request: MergeRequest) -> str:
    tip = mirror.commit(f"refs/heads/{request.target_branch}")
    if tip is None:
        raise CannotCheck(f"the target branch {request.target_branch} does not exist")
    return tip


@contextmanager
def _tree(mirror: Mirror, commit: str) -> Iterator[Tree]:
    with closing(Repository(mirror.folder)) as repository:
        yield CommitTree(repository, commit)


def _has_root(mirror: Mirror, commit: str) -> bool:
    with _tree(mirror, commit) as tree:
        names = (path.rpartition("/")[2] for path in tree.paths())
        return "Chart.yaml" in names or any(map(tree.is_file, NAMES)) or bool(clusters(tree))


def _learn_mode(bot: Bot, request: MergeRequest, mirror: Mirror, tip: str) -> None:
    with _tree(mirror, tip) as tree:
        try:
            config = find_config(tree)
            advisory = bool(config and load_project(tree, config, lenient=True).advisory)
        except CannotCheck:
            advisory = False
    bot.redis.set(_mode_key(request), "advisory" if advisory else "blocking", ex=timing.MEMORY)


def _mode_key(request: MergeRequest) -> str:
    return key("mode", request.address.project, request.target_branch)
