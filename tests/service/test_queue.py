"""The agenda, the runs and the messages, in this process on a real Redis."""

from dataclasses import replace

from bot import cache
from bot.gitlab.model import Address
from bot.service import jobs, look, reviewing, sweep, timing
from bot.service.agenda import Agenda, Call
from tests.service.charts import FIX, chart

ADDRESS = Address(7, 3)


def test_an_event_during_a_look_gets_a_look_of_its_own(redis_server):
    agenda = Agenda(redis_server.client)
    agenda.add(ADDRESS, "change")
    assert (agenda.take(), agenda.take()) == ([ADDRESS], [])
    assert (agenda.begin(ADDRESS), agenda.begin(ADDRESS)) == (Call(changes=1, news=True), None)

    agenda.add(ADDRESS, "change")
    assert agenda.take() == [ADDRESS]  # for a look that finds the merge request held, and leaves
    agenda.finish(ADDRESS, 1, None)

    assert (agenda.take(), agenda.begin(ADDRESS)) == ([ADDRESS], Call(changes=1, news=True))
    agenda.finish(ADDRESS, 1, None)
    assert redis_server.client.keys() == []


def test_a_rate_limit_holds_every_look_back(bot, gitlab):
    gitlab.fail("", 429, retry_after=200)
    bot.agenda.add(ADDRESS)
    look.look(bot, ADDRESS)
    bot.agenda.add(Address(7, 4))

    assert (len(bot.agenda.backlog().entries), bot.agenda.take()) == (2, [])


def test_a_rate_limit_holds_the_sweep_back(bot, gitlab):
    gitlab.fail("", 429, retry_after=200)
    sweep.sweep(bot)

    assert bot.redis.ttl("daytwo:1:sweep:done") > timing.LAST_RETRY


def test_a_look_that_always_crashes_ends_in_a_visible_error(bot, gitlab, monkeypatch):
    crashes = []

    def crash(*_):
        crashes.append(1)
        raise KeyError("words that could be a secret")

    monkeypatch.setattr(reviewing, "advance", crash)
    request = gitlab.project(chart()).open(FIX)
    bot.agenda.add(Address(request.project.id, request.iid), "change")
    while due := bot.agenda.take():
        look.look(bot, *due)

    assert (len(crashes), request.status, bot.agenda.backlog().entries) == (timing.TRIES, "failed", [])
    assert "crashed with KeyError" in request.comment and "secret" not in request.comment


def test_a_run_is_left_to_the_version_that_began_it_while_that_has_workers(bot, gitlab, monkeypatch):
    request = gitlab.project(chart()).open(FIX)
    address = Address(request.project.id, request.iid)

    def code_after_a_look_by(version):
        monkeypatch.setattr(cache, "code_version", lambda: version)
        bot.agenda.add(address, "change")
        look.look(bot, address)
        return bot.runs.current(address).code

    bot.runs.announce("old")
    assert [code_after_a_look_by(version) for version in ("gone", "old", "new")] == ["gone", "old", "old"]


def test_a_run_starts_again_if_a_forced_push_took_its_target_from_under_it(bot, gitlab):
    request = gitlab.project(chart()).open(FIX)
    address = Address(request.project.id, request.iid)
    request.project.push({"soon": "undone"})
    bot.agenda.add(address, "change")
    look.look(bot, address)
    tip = request.project.push({"in": "its place"}, parent="main^")

    elsewhere = replace(bot, mirrors=replace(bot.mirrors, folder=bot.mirrors.folder.with_name("other")))
    jobs.take_turn(elsewhere, address, bot.runs.current(address).id, 0)
    look.look(elsewhere, *bot.agenda.take())

    assert bot.runs.current(address).tip == tip
