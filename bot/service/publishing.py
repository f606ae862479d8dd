"""Showing a run in its merge request: answers, then the comment, then threads, and the status last."""

from collections.abc import Iterator
from contextlib import suppress

from bot.gitlab.model import Gate, MergeRequest, Status, Unavailable
from bot.plumbing.errors import CannotCheck
from bot.plumbing.escaping import code
from bot.service import gates, notes, results, reviewing, statuses, timing
from bot.service.context import Bot
from bot.service.observed import Observed, observe
from bot.service.runs import Run

_ANSWERS_AT_ONCE = 10


def answer_commands(bot: Bot, observed: Observed) -> bool:
    """True if some are left for the next reconcile."""
    asking = [command for command in observed.commands if command.refusal or command.verb == "explain"]
    for command in asking[:_ANSWERS_AT_ONCE]:
        text = command.refusal or reviewing.explained(bot, observed.request, command.argument)
        notes.answer(bot.gitlab, observed, command.note, text)
    return len(asking) > _ANSWERS_AT_ONCE


def show_running(bot: Bot, observed: Observed) -> None:
    """Replaces an outdated verdict with `running`. Call it before the fetch, which can outlast a pipeline."""
    request = observed.request
    if reviewing.mode(bot, request) == "blocking" and not observed.awaits_approval:
        with suppress(Unavailable):  # the run says it again
            if gate := gates.pipeline_gate(bot.gitlab, request):
                statuses.show(bot, request, gate, _running(request))
            statuses.answer_check(bot, request, _running(request))


def publish(bot: Bot, observed: Observed, run: Run) -> float | None:
    """Gives the seconds after which to try again what had to wait for GitLab; None if nothing had to."""
    request, result = observed.request, run.result
    if result == results.SILENCE:
        return None
    complete, refused = True, statuses.refusal(bot, request.address)
    if result:
        for note, text in _ineffective(observed, run):
            notes.answer(bot.gitlab, observed, note, text)
        notes.write_comment(
            bot.gitlab, observed, results.without_gate(result, refused) if refused else result
        )
        complete = notes.write_threads(bot.gitlab, observed, result)
    status = result.status if result else None
    if status is None and not reviewing.is_advisory(bot, request):
        status = _running(request)

    wait_left = statuses.wait_left(bot, request)
    gate = gates.pipeline_gate(bot.gitlab, request)
    if gate is None and not (wait_left and run.project.has_ci):
        gate = gates.branch_gate(request)
    if status:
        _show(bot, request, gate, status)
    if statuses.refusal(bot, request.address) != refused:
        return timing.POLL
    return min(timing.POLL, wait_left) if wait_left and not (gate and complete) else None


def _show(bot: Bot, request: MergeRequest, gate: Gate | None, status: Status) -> None:
    if gate and (shared := statuses.with_siblings(bot, request, status)):
        statuses.show(bot, request, gate, shared)
    statuses.answer_check(bot, request, status)


def recorded_verdict(bot: Bot, observed: Observed) -> Status | None:
    """The verdict that GitLab already shows on the merge request as it is, though Redis knows of none."""
    request = observed.request
    status = statuses.shown(bot.gitlab, request)
    if status is None or status.description.startswith(results.UNCHECKED):
        return None
    if not status.description.endswith(results.stamp(request)):
        return None
    if observed.comment:  # it is written first, so the status can still be that of an earlier verdict
        fields = observed.comment.fields
        recorded = fields.get("subject"), fields.get("status")
        return status if recorded == (observed.digest, status.state) else None
    return status if status.state == "success" and not observed.accepted else None


def report_failure(bot: Bot, request: MergeRequest, cause: str, comment: bool) -> None:
    """Show that there is no verdict, as far as GitLab allows. The next reconcile that succeeds undoes it."""
    result = results.of_failure(cause, request, reviewing.is_advisory(bot, request))
    assert result.status
    if comment:
        with suppress(CannotCheck):
            notes.write_comment(bot.gitlab, observe(bot.gitlab, request), result)
    _show(bot, request, gates.pipeline_gate(bot.gitlab, request) or gates.branch_gate(request), result.status)


def _running(request: MergeRequest) -> Status:
    return results.status(request, "running", "rehearsing")


def _ineffective(observed: Observed, run: Run) -> Iterator[tuple[int, str]]:
    """Answers to new commands that turn out to do nothing. An old waiver's finding may just be fixed."""
    assert run.result
    for command in observed.accepted:
        if command.note <= observed.acted_on:
            continue
        if command.note in run.result.idle_waivers:
            yield (
                command.note,
                f"There is no finding {code(command.argument[:80])} here, so nothing was waived.",
            )
        elif command.verb == "check" and observed.awaits_approval:
            commit = code(observed.request.head[:12])
            yield (
                command.note,
                f"`/daytwo check` came before daytwo saw commit {commit}, so it does not cover it.",
            )
