"""Connecting to Redis, with timeouts so that a hung server is an error, and naming its keys."""

from typing import Any

from redis import Redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from bot.service import timing
from bot.service.settings import WebSettings


def connect(settings: WebSettings) -> Redis:
    """No command is sent twice: it may have run, and the work queue brings failed work back anyway."""
    return Redis.from_url(
        settings.redis(),
        socket_timeout=2 * timing.REDIS_TIMEOUT,
        socket_connect_timeout=timing.REDIS_TIMEOUT,
        retry=Retry(NoBackoff(), 0),
    )


def key(*parts: object) -> str:
    """The version changes with the meaning of what the keys hold, all of which can be rebuilt."""
    return ":".join(map(str, ("daytwo", 2, *parts)))


def text(reply: Any) -> str | None:
    return reply.decode() if reply else None


def remembered(redis: Redis, command: str, name: str, *arguments: Any) -> Any:
    """Run a command that writes a key, and let that key expire once nothing has written it for long."""
    with redis.pipeline() as together:
        together.execute_command(command, name, *arguments)  # type: ignore[no-untyped-call]
        together.expire(name, timing.MEMORY)
        return together.execute()[0]
