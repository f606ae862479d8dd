"""Polling GitLab for open merge requests, in case an event was lost or a hook does not send it."""

import time
from collections import defaultdict
from datetime import UTC, datetime

from bot.gitlab import access
from bot.gitlab.model import Refused, Unavailable
from bot.plumbing import cache, programs
from bot.plumbing.errors import CannotCheck
from bot.service import leases, metrics, timing
from bot.service.connection import key
from bot.service.context import Bot
from bot.service.logs import log

_SWEPT = key("sweep", "done")
_ASKED = key("sweep", "asked")
_FIRST_START = key("sweep", "first start")
_HOOKED = key("hooked projects")


def first_start() -> float:
    """Kept on disk too, so that an emptied Redis is not taken for a first start."""
    mark = programs.data_folder() / "first-start"
    if not mark.exists():
        mark.touch()
    return mark.stat().st_mtime


def bring_forward(bot: Bot) -> None:
    """Makes a sweep due now. GitLab drops the events that it sent while the service was down."""
    bot.redis.delete(_SWEPT, _ASKED)


def is_due(bot: Bot) -> bool:
    """True for one worker of the fleet; again after a lease if no sweep comes of it."""
    if not bot.settings.sweep_seconds or bot.redis.exists(_SWEPT):
        return False
    return bool(bot.redis.set(_ASKED, 1, nx=True, px=int(timing.LEASE * 1000)))


def note_hook(bot: Bot, project: int) -> None:
    bot.redis.sadd(_HOOKED, project)


def has_hook(bot: Bot, project: int) -> bool:
    return bool(bot.redis.sismember(_HOOKED, str(project)))


def sweep(bot: Bot) -> None:
    with leases.held(bot.redis, key("sweep"), wait=0) as lock:
        if lock is None or bot.redis.exists(_SWEPT):
            return
        asked_for = 0.0
        try:
            _note_token(bot)
            since = _since(bot)
            failures = sum(not _sweep_project(bot, project, since) for project in _projects(bot))
        except Unavailable as error:
            failures, asked_for = 1, min(error.retry_after, timing.LONGEST_PAUSE)
            _note_failure(bot, error)
        if not failures:
            metrics.note_sweep(bot.redis)
        # If Redis was emptied meanwhile, so was what this sweep had put on the work queue.
        if lock.owned():
            pause = bot.settings.sweep_seconds
            pause = max(min(pause, timing.LAST_RETRY), asked_for) if failures else pause
            bot.redis.set(_SWEPT, 1, px=int(pause * 1000) + 1)
            bot.redis.delete(_ASKED)


def _note_token(bot: Bot) -> None:
    try:
        metrics.note_token(bot.redis, access.token(bot.gitlab).expires)
    except Unavailable:
        raise
    except CannotCheck as error:
        log.warning("GitLab did not say when the token expires: %s", error)


def _projects(bot: Bot) -> list[int]:
    """An administrator's token needs no membership, so those that sent an event count too."""
    projects = {int(project) for project in bot.redis.smembers(_HOOKED)}
    try:
        projects.update(bot.gitlab.own_projects())
    except Refused as error:
        log.warning("the sweep covers only the projects that have sent an event: %s", error)
    return sorted(projects)


def _since(bot: Bot) -> datetime:
    bot.redis.zadd(_FIRST_START, {"fleet": first_start()}, lt=True)
    started = bot.redis.zscore(_FIRST_START, "fleet") or first_start()
    return datetime.fromtimestamp(max(started - timing.SWEEP_BACK, time.time() - timing.MEMORY), UTC)


def _sweep_project(bot: Bot, project: int, since: datetime) -> bool:
    try:
        listed = bot.gitlab.open_merge_requests(project, since)
        sharing = defaultdict(list)
        for address in sorted(listed):
            sharing[listed[address]].append(address)
        for address, head in listed.items():
            # GitLab's list has no pipelines, and merge requests of one commit can share a pipeline.
            state = cache.key(bot.gitlab.merge_request(address), sharing[head]).encode()
            if bot.redis.get(key("swept", address)) != state:
                bot.work_queue.add(address)
                bot.redis.set(key("swept", address), state, ex=timing.MEMORY)
    except Refused as error:
        log.warning("the sweep passed over project %d: %s", project, error)
        if error.code == 404:
            bot.redis.srem(_HOOKED, project)
    except Unavailable as error:
        if error.retry_after:
            raise
        _note_failure(bot, error)
        return False
    return True


def _note_failure(bot: Bot, error: Unavailable) -> None:
    log.warning("the sweep will be repeated: %s", error)
    metrics.count_failure(bot.redis, "gitlab")
