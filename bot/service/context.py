"""What a task works with."""

from collections.abc import Callable
from dataclasses import dataclass

from redis import Redis

from bot.gitlab.client import GitLab
from bot.gitlab.mirror import Mirrors
from bot.gitlab.model import Address
from bot.plumbing import programs
from bot.service import connection, timing
from bot.service.runs import Runs
from bot.service.settings import Settings
from bot.service.work_queue import WorkQueue


@dataclass(frozen=True)
class Bot:
    settings: Settings
    redis: Redis
    gitlab: GitLab
    mirrors: Mirrors
    work_queue: WorkQueue
    runs: Runs
    enqueue_job: Callable[[Address, str, int], None]  # queues the task that rehearses a run's next scenario
    is_stopping: Callable[[], bool]
    enqueue_share: Callable[[Address, str, int, int], None]  # and the one that renders some of its releases


def client(settings: Settings) -> GitLab:
    token = settings.gitlab_token.get_secret_value()
    return GitLab(settings.gitlab_url, token, settings.ca_file, timing.GITLAB_TIMEOUT)


def assemble(
    settings: Settings,
    enqueue_job: Callable[[Address, str, int], None],
    is_stopping: Callable[[], bool],
    enqueue_share: Callable[[Address, str, int, int], None] = lambda *_: None,
) -> Bot:
    redis = connection.connect(settings)
    mirrors = Mirrors(
        programs.data_folder() / "mirrors",
        settings.gitlab_url,
        settings.gitlab_token.get_secret_value(),
        settings.ca_file,
        silence=2 * timing.GITLAB_TIMEOUT,
    )
    queue, runs = WorkQueue(redis), Runs(redis)
    return Bot(
        settings, redis, client(settings), mirrors, queue, runs, enqueue_job, is_stopping, enqueue_share
    )
