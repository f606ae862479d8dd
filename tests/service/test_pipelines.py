"""What can be merged, for each kind of pipeline. Reconciles and jobs run one by one in this process."""

import re

import pytest

from bot.service import branches, sweep, timing
from bot.web import events
from tests.gitlab.state import AUTHOR, MAINTAINER, user
from tests.service.charts import BUG, HARMLESS, SCRIPT, UNPINNED, chart
from tests.service.test_gate import LENIENT, address_of, review, step, work

pytestmark = pytest.mark.slow

ADVISORY = "mode: advisory\n"
UNTESTED = {
    "skip ci": {"jobs": {}},
    "only manual jobs": {"jobs": {"deploy": "manual"}},
    "invalid": {"jobs": {}, "status": "failed", "yaml_errors": "jobs:test config is wrong"},
    "over a limit": {"jobs": {}, "status": "failed"},
    "failed": {"jobs": {"test": "failed"}},
    "none": None,
}


@pytest.fixture(autouse=True)
def no_wait(monkeypatch):
    monkeypatch.setattr(timing, "PIPELINE_WAIT", 0)


def deliver(bot, request):
    """The event of its head pipeline."""
    if branch := events.branch_with_pipeline(request.pipeline_event()):
        for command in branches.additions(branch):
            bot.redis.execute_command(*command)
    else:
        bot.work_queue.add(*events.merge_request_to_queue(request.pipeline_event()))
    work(bot)


def run_sweep(bot, request):
    sweep.bring_forward(bot)
    sweep.sweep(bot)
    work(bot)


def waive(bot, request):
    finding = re.search(r"finding `(\w+)`", request.comment)[1]
    request.add_note(MAINTAINER, f"/daytwo waive {finding} old clusters only")
    review(bot, request, "activity")


@pytest.mark.parametrize("mode", ["", ADVISORY], ids=["blocking", "advisory"])
def test_a_pass_leaves_an_untested_merge_request_as_mergeable_as_it_was(bot, gitlab, mode):
    project = gitlab.project(chart(more=mode))
    for kind, pipeline in UNTESTED.items():
        request = project.open(BUG, pipeline=False)
        if pipeline:
            request.start_pipeline(**pipeline)
        review(bot, request)
        if not mode:
            project.skipped_pipelines_pass = True
            assert not request.mergeable, kind
            waive(bot, request)
        for allowed in (False, True):
            project.skipped_pipelines_pass = allowed
            assert request.mergeable == (allowed and kind in ("skip ci", "only manual jobs")), kind


def test_a_project_without_ci_gates_on_daytwo_alone_until_something_else_reports_on_its_target(bot, gitlab):
    project = gitlab.project(chart(), ci_file=False)
    request = project.open(BUG, pipeline=False)
    review(bot, request)
    assert (request.status, request.mergeable) == ("failed", False)
    waive(bot, request)
    assert request.mergeable

    project.add_pipeline(project.repo.git("rev-parse", "main"), "main", "external", {"jenkins": "success"})
    request.push(HARMLESS, pipeline=False)
    review(bot, request)
    assert not request.mergeable


def test_the_status_on_a_branch_pipeline_does_not_displace_a_failed_merge_request_pipeline(bot, gitlab):
    request = gitlab.project(chart()).open(HARMLESS, pipeline=False)
    early = request.head_pipeline = request.project.add_pipeline(request.sha, request.source_branch)
    bot.redis.set(f"daytwo:2:mode:{request.project.id}:main", "blocking")
    step(bot, address_of(request), "change")
    assert request.status == "running"
    request.start_pipeline(jobs={"test": "failed"})
    work(bot)
    assert (request.status, request.mergeable) == ("success", False)

    request.start_pipeline()
    deliver(bot, request)
    deliver(bot, request)
    assert (request.status_on(early), request.mergeable) == ("success", True)


@pytest.mark.parametrize(("notice", "on_branch"), [(deliver, False), (deliver, True), (run_sweep, False)])
def test_a_push_to_the_target_starts_no_review_but_a_new_pipeline_does(bot, gitlab, notice, on_branch):
    request = gitlab.project(chart() | LENIENT).open(BUG)
    review(bot, request)
    request.project.push(chart())
    notice(bot, request)
    assert request.mergeable

    for _ in range(2):  # the second is "Run pipeline" after a failed verdict
        request.start_pipeline()
        if on_branch:
            request.head_pipeline = request.project.add_pipeline(request.sha, request.source_branch)
        notice(bot, request)
        assert (request.status, request.mergeable) == ("failed", False)


@pytest.mark.parametrize("ending", ["verdict", "could not check", "gave up", "shared pipeline"])
def test_the_event_of_daytwos_own_status_causes_no_work(bot, gitlab, ending):
    project = gitlab.project(chart())
    request = project.open({".daytwo.yaml": "version: [\n"} if ending == "could not check" else BUG)
    request.locked = ending == "gave up"
    if ending == "shared pipeline":
        project.push(HARMLESS, "other", "main")
        request.head_pipeline = project.add_pipeline(request.sha, request.source_branch)
        review(bot, request.also_into("other"))
    review(bot, request)
    writes, run = list(gitlab.writes), bot.runs.current(address_of(request))
    deliver(bot, request)

    assert (request.status, gitlab.writes, bot.runs.current(address_of(request))) == ("failed", writes, run)


def test_a_status_check_holds_the_merge_until_daytwo_has_passed_the_commit(bot, gitlab):
    project = gitlab.project(chart())
    project.status_checks = {1: "Daytwo"}
    request = project.open(BUG)
    assert not request.mergeable
    review(bot, request)
    request.start_pipeline()
    assert (request.checks, request.mergeable) == ({1: "failed"}, False)
    waive(bot, request)
    assert request.mergeable

    project.status_checks = {2: "daytwo", 3: "legal"}
    bot.redis.flushall()
    deliver(bot, request)
    assert request.checks == {2: "passed", 3: "pending"}


def test_it_gates_beside_a_job_of_its_own_name(bot, gitlab):
    request = gitlab.project(chart()).open(BUG, pipeline=False)
    request.start_pipeline(jobs={"daytwo": "success"})
    review(bot, request)
    assert not request.mergeable
    waive(bot, request)
    assert request.mergeable


def test_an_earlier_commits_status_is_canceled_though_redis_was_lost(bot, gitlab):
    request = gitlab.project(chart()).open(HARMLESS)
    review(bot, request)
    request.push(BUG)
    step(bot, address_of(request), "change")
    earlier = request.head_pipeline
    assert earlier["status"] == "running"

    bot.redis.flushall()
    request.push({"README.md": "more words\n"})
    run_sweep(bot, request)
    assert (earlier["status"], request.status) == ("canceled", "failed")


def test_a_thread_that_a_push_resolved_is_reopened_and_one_that_a_person_resolved_is_not(bot, gitlab):
    request = gitlab.project(chart()).open(BUG)
    review(bot, request)
    [thread] = request.bot_notes("thread")
    request.push({SCRIPT: f"#!/bin/sh\n  {UNPINNED}\n"})
    request.outdate(thread)
    review(bot, request)
    assert (request.bot_notes("thread"), thread["resolved"]) == ([thread], False)

    thread.update(resolved=True, resolved_by=user(AUTHOR), resolved_at="2100-01-01T00:00:00.000Z")
    review(bot, request)
    assert thread["resolved"]
