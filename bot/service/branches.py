"""Pipeline events of branches. They name no merge request, and only a worker can ask GitLab for it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from bot.gitlab.model import Address, Refused, Unavailable
from bot.service import work_queue
from bot.service.connection import key, text
from bot.service.context import Bot
from bot.service.logs import log

ENTRY = 0  # in place of a merge request's number, the work queue's entry for a project's branches


class Branch(NamedTuple):
    project: int
    name: str


def additions(branch: Branch) -> list[Sequence[Any]]:
    """The Redis commands for the webhook to send."""
    return [
        ("SADD", key("branches", branch.project), branch.name),
        work_queue.addition(Address(branch.project, ENTRY), "activity"),
    ]


def queue_merge_requests(bot: Bot, project: int) -> None:
    name = key("branches", project)
    while branch := text(bot.redis.spop(name)):
        try:
            for address in bot.gitlab.merge_requests_from(project, branch):
                bot.work_queue.add(address)
        except Refused as error:
            log.warning("a pipeline event was skipped: %s", error)
        except Unavailable:
            bot.redis.sadd(name, branch)
            raise
