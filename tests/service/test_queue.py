"""The work queue, the runs and the messages, in this process on a real Redis."""

from dataclasses import replace

from bot.gitlab.model import Address
from bot.plumbing import cache
from bot.service import jobs, reconcile, reviewing, sweep, timing
from bot.service.work_queue import Trigger, WorkQueue
from tests.service.charts import FIX, chart

ADDRESS = Address(7, 3)


def test_an_event_during_a_reconcile_gets_a_reconcile_of_its_own(redis_server):
    work_queue = WorkQueue(redis_server.client)
    work_queue.add(ADDRESS, "change")
    assert (work_queue.take(), work_queue.take()) == ([ADDRESS], [])
    assert (work_queue.begin(ADDRESS), work_queue.begin(ADDRESS)) == (Trigger(changes=1, activity=True), None)

    work_queue.add(ADDRESS, "change")
    assert work_queue.take() == [ADDRESS]  # for a reconcile that finds the merge request held, and leaves
    work_queue.finish(ADDRESS, 1, None)

    assert (work_queue.take(), work_queue.begin(ADDRESS)) == ([ADDRESS], Trigger(changes=1, activity=True))
    work_queue.finish(ADDRESS, 1, None)
    assert redis_server.client.keys() == []


def test_a_rate_limit_holds_every_reconcile_back(bot, gitlab):
    gitlab.fail("", 429, retry_after=200)
    bot.work_queue.add(ADDRESS)
    reconcile.reconcile(bot, ADDRESS)
    bot.work_queue.add(Address(7, 4))

    assert (len(bot.work_queue.backlog().entries), bot.work_queue.take()) == (2, [])


def test_a_rate_limit_holds_the_sweep_back(bot, gitlab):
    gitlab.fail("", 429, retry_after=200)
    sweep.sweep(bot)

    assert bot.redis.ttl("daytwo:2:sweep:done") > timing.LAST_RETRY


def test_a_reconcile_that_always_crashes_ends_in_a_visible_error(bot, gitlab, monkeypatch):
    crashes = []

    def crash(*_):
        crashes.append(1)
        raise KeyError("words that could be a secret")

    monkeypatch.setattr(reviewing, "advance", crash)
    request = gitlab.project(chart()).open(FIX)
    bot.work_queue.add(Address(request.project.id, request.iid), "change")
    while due := bot.work_queue.take():
        reconcile.reconcile(bot, *due)

    assert (len(crashes), request.status, bot.work_queue.backlog().entries) == (timing.TRIES, "failed", [])
    assert "crashed with KeyError" in request.comment and "secret" not in request.comment


def test_a_run_is_left_to_the_version_that_began_it_while_that_has_workers(bot, gitlab, monkeypatch):
    request = gitlab.project(chart()).open(FIX)
    address = Address(request.project.id, request.iid)

    def code_after(version):
        monkeypatch.setattr(cache, "code_version", lambda: version)
        bot.work_queue.add(address, "change")
        reconcile.reconcile(bot, address)
        return bot.runs.current(address).code

    bot.runs.announce("old")
    assert [code_after(version) for version in ("gone", "old", "new")] == ["gone", "old", "old"]


def test_a_run_starts_again_if_a_forced_push_took_its_target_from_under_it(bot, gitlab):
    request = gitlab.project(chart()).open(FIX)
    address = Address(request.project.id, request.iid)
    request.project.push({"soon": "undone"})
    bot.work_queue.add(address, "change")
    reconcile.reconcile(bot, address)
    tip = request.project.push({"in": "its place"}, parent="main^")

    elsewhere = replace(bot, mirrors=replace(bot.mirrors, folder=bot.mirrors.folder.with_name("other")))
    jobs.run_next_job(elsewhere, address, bot.runs.current(address).id, 0)
    reconcile.reconcile(elsewhere, *bot.work_queue.take())

    assert bot.runs.current(address).tip == tip
