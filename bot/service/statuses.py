"""Putting the commit status on the pipeline that gates the merge, and leaving none unfinished."""

import json
import time

from bot.gitlab.client import GitLab
from bot.gitlab.model import Address, Gate, MergeRequest, Refused, Status
from bot.service import metrics, timing
from bot.service.connection import remembered
from bot.service.context import Bot
from bot.service.keys import key
from bot.service.logs import log


def pipeline_gate(gitlab: GitLab, request: MergeRequest) -> Gate | None:
    """The head pipeline, unless it is an older commit's. One of merged results runs on a merge commit."""
    pipeline = request.pipeline
    if pipeline is None:
        return None
    if pipeline.sha != request.head:
        if not pipeline.ref.endswith((f"/{request.address.iid}/merge", f"/{request.address.iid}/train")):
            return None
        parents = gitlab.parents(pipeline.project, pipeline.sha)
        # A merge train may squash or rebase, but a push takes the merge request off it.
        if parents is not None and request.head not in parents and pipeline.ref.endswith("/merge"):
            return None
    return Gate(pipeline.project, pipeline.sha, pipeline.id)


def branch_gate(request: MergeRequest) -> Gate:
    """For want of a pipeline. A status there makes one of its own, which passes for real CI meanwhile."""
    if request.source_project is None:
        return _target_gate(request)
    return Gate(request.source_project, request.head, ref=request.source_branch)


def shown(gitlab: GitLab, request: MergeRequest) -> Status | None:
    return gitlab.status(pipeline_gate(gitlab, request) or branch_gate(request))


def with_siblings(bot: Bot, request: MergeRequest, status: Status) -> Status | None:
    """A branch's pipeline gates all of its merge requests, so it passes only if all do.

    None while another has no verdict: that one sets the status when it has.
    """
    is_own = request.pipeline and request.pipeline.ref.startswith("refs/merge-requests/")
    if is_own or not status.passes:
        return status
    waiting = False
    for address in bot.gitlab.siblings(request):
        run = bot.runs.current(address)
        if run is None or run.head != request.head:
            bot.agenda.add(address, "change")
            waiting = True
        elif not run.is_over:
            waiting = True
        elif run.result and run.result.status and not run.result.status.passes:
            return run.result.status
    return None if waiting else status


def patience(bot: Bot, request: MergeRequest) -> float:
    """The seconds left to wait for GitLab to catch up with this commit."""
    now = time.time()
    name = key("first seen", request.address, request.head)
    bot.redis.set(name, now, nx=True, ex=timing.MEMORY)
    return max(0, float(bot.redis.get(name) or now) + timing.PIPELINE_WAIT - now)


def show(bot: Bot, request: MergeRequest, gate: Gate, status: Status) -> None:
    if _try(bot, request.address, gate, status):
        bot.redis.delete(key("refused", request.address))
    else:
        bot.redis.set(key("refused", request.address), 1, ex=timing.MEMORY)
        # In a fork the bot seldom has a role. The target's status gates nothing then, but people can see it.
        if gate.project != request.address.project:
            _try(bot, request.address, _target_gate(request), status)
    for other in _unfinished(bot, request.address):
        if other.sha not in (request.head, gate.sha):
            _finish(bot, request.address, other, Status("canceled", "a newer commit took its place"))
        elif status.is_final:
            _finish(bot, request.address, other, status)


def was_refused(bot: Bot, address: Address) -> bool:
    """Whether GitLab kept the last status from the pipeline that gates the merge."""
    return bool(bot.redis.exists(key("refused", address)))


def withdraw(bot: Bot, address: Address, why: str) -> None:
    for gate in _unfinished(bot, address):
        _finish(bot, address, gate, Status("canceled", why))


def _target_gate(request: MergeRequest) -> Gate:
    """Not under the fork's name for its branch, which could be that of the target's own."""
    return Gate(request.address.project, request.head, ref=f"refs/merge-requests/{request.address.iid}/head")


def _try(bot: Bot, address: Address, gate: Gate, status: Status) -> bool:
    try:
        _set(bot, address, gate, status)
    except Refused as error:
        log.warning("the status was not set: %s", error)
        metrics.count_failure(bot.redis, "refused")
        return False
    return True


def _set(bot: Bot, address: Address, gate: Gate, status: Status) -> None:
    current = bot.gitlab.status(gate)
    # GitLab refuses to go from running to anything but an end, and from pending to pending.
    stays = current and not current.is_final and status.state in (current.state, "pending")
    if not status.is_final:
        _remember(bot, address, gate)  # first, since the answer may never come
    if current != status and not stays:
        _post(bot, address, gate, current, status)
    if status.is_final:
        _forget(bot, address, gate)


def _post(bot: Bot, address: Address, gate: Gate, current: Status | None, status: Status) -> None:
    if current and current.state == "running" and status.state == "skipped":
        bot.gitlab.set_status(gate, status._replace(state="canceled"))
    try:
        joined = bot.gitlab.set_status(gate, status)
    except Refused as error:
        if status.is_final or "Cannot transition" not in str(error):
            raise
    else:
        if not status.is_final and joined != gate:
            _remember(bot, address, joined)


def _finish(bot: Bot, address: Address, gate: Gate, status: Status) -> None:
    try:
        current = bot.gitlab.status(gate)
        if not (current and current.is_final):
            _set(bot, address, gate, status)
    except Refused as error:
        log.warning("an earlier status was left unfinished: %s", error)
    _forget(bot, address, gate)


def _forget(bot: Bot, address: Address, gate: Gate) -> None:
    bot.redis.srem(key("unfinished", address), json.dumps(gate))


def _remember(bot: Bot, address: Address, gate: Gate) -> None:
    remembered(bot.redis, "SADD", key("unfinished", address), json.dumps(gate))


def _unfinished(bot: Bot, address: Address) -> list[Gate]:
    """Pipelines come before branches, which stand for whichever pipeline is the newest."""
    gates = [Gate(*json.loads(gate)) for gate in bot.redis.smembers(key("unfinished", address))]
    return sorted(gates, key=lambda gate: gate.pipeline is None)
