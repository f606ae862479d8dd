"""The status after unlucky orders of events, with reconciles and jobs run one by one in this process."""

import math
import re

import pytest

from bot.gitlab.model import Address
from bot.service import jobs, reconcile, sweep, timing
from tests.gitlab.state import AUTHOR, BOT, MAINTAINER
from tests.service.charts import BUG, HARMLESS, POLICY, chart
from tests.service.fleet import until

pytestmark = pytest.mark.slow

LENIENT = {".daytwo/policies/pinned.yaml": f"{POLICY}severity: warning\n"}


def address_of(request):
    return Address(request.project.id, request.iid)


def step(bot, address, reason="activity"):
    """One reconcile, and the jobs that it puts up."""
    bot.work_queue.add(address, reason)
    reconcile.reconcile(bot, address)
    run = bot.runs.current(address)
    while run and (sequence := bot.runs.progress(run).sequence) is not None:
        jobs.run_next_job(bot, address, run.id, sequence)


def work(bot):
    """Until nothing is left to do."""
    for _ in range(30):
        for address in bot.work_queue.backlog().entries:
            step(bot, address)
    assert bot.work_queue.backlog().entries == []


def review(bot, request, reason="change"):
    step(bot, address_of(request), reason)
    work(bot)


def test_a_pipeline_that_two_merge_requests_share_passes_only_if_both_do(bot, gitlab):
    project = gitlab.project(chart())
    project.push(LENIENT, "lenient", "main")
    strict = project.open(BUG, pipeline=False)
    strict.head_pipeline = project.add_pipeline(strict.sha, strict.source_branch)
    lenient = strict.also_into("lenient")

    review(bot, lenient)
    sweep.sweep(bot)
    work(bot)
    assert "no new errors" in lenient.comment and "1 new error" in strict.comment
    assert "success" not in [given.get("state") for _, given in gitlab.writes]
    assert not (lenient.mergeable or strict.mergeable)

    strict.state = "closed"
    sweep.bring_forward(bot)
    sweep.sweep(bot)
    work(bot)
    assert lenient.mergeable


def test_the_comment_tells_when_the_status_is_refused(bot, gitlab):
    project = gitlab.project(chart())
    request = project.open(BUG, pipeline=False)
    request.head_pipeline = project.add_pipeline(request.sha, request.source_branch)
    project.protected.add(request.source_branch)
    review(bot, request)
    assert request.status is None and "This does not hold the merge" in request.comment
    assert request.mergeable and "403 Forbidden" in request.comment

    project.roles[BOT] = 40
    review(bot, request)
    assert not request.mergeable and "This does not hold the merge" not in request.comment


def test_an_internal_note_is_no_command_since_the_comment_would_quote_it(bot, gitlab):
    request = gitlab.project(chart()).open(HARMLESS)
    request.add_note(MAINTAINER, "/daytwo waive confidential words", internal=True)
    review(bot, request)

    assert (request.status, request.comment, request.bot_notes("answer")) == ("success", "", [])


def test_the_pipeline_is_held_before_the_fetch(bot, gitlab):
    request = gitlab.project(chart()).open(HARMLESS)
    review(bot, request)
    request.push(BUG)
    gitlab.fail(r"\.git/", 503)
    step(bot, address_of(request), "change")

    assert (request.status, request.mergeable) == ("running", False)


def test_an_earlier_verdicts_status_is_not_taken_for_that_of_the_comment(bot, gitlab):
    request = gitlab.project(chart() | LENIENT).open(BUG)
    review(bot, request)
    request.project.push(chart())
    request.add_note(AUTHOR, "/daytwo check")
    outage = gitlab.fail("POST .*/statuses", 503, times=math.inf)
    until(lambda: step(bot, address_of(request)) or "1 new error" in request.comment)
    assert request.status == "success"

    outage.times = 0
    bot.redis.flushall()
    review(bot, request, "activity")
    assert request.status == "failed"


def test_a_proxys_404_loses_neither_an_event_nor_a_waiver(bot, gitlab):
    request = gitlab.project(chart()).open(BUG)
    gitlab.fail("GET .*/merge_requests/1$", 404, proxy=True)
    review(bot, request)
    assert request.status == "failed"

    finding = re.search(r"finding `(\w+)`", request.comment)[1]
    request.add_note(MAINTAINER, f"/daytwo waive {finding} old clusters only")
    gitlab.fail("/members/", 404, proxy=True)
    review(bot, request, "activity")
    assert (request.status, request.bot_notes("answer")) == ("success", [])


def test_an_outage_leaves_no_failure_behind_in_a_project_without_charts(bot, gitlab):
    request = gitlab.project({"main.go": ""}).open(HARMLESS)
    gitlab.fail("/discussions", 503, times=timing.MOST_OUTAGES + 1)
    review(bot, request, "activity")

    assert [status["status"] for status in request.project.statuses] == ["failed", "success"]


def test_the_sweep_finds_a_fork_whose_pipelines_are_for_its_members(bot, gitlab):
    fork = gitlab.project({})
    fork.roles.clear()
    request = gitlab.project(chart()).open(HARMLESS, fork=fork, pipeline=False)
    request.head_pipeline = fork.add_pipeline(request.sha, request.source_branch)
    sweep.sweep(bot)
    work(bot)

    assert "waiting for a Maintainer" in request.comment
