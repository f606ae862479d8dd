"""The merge requests that need a reconcile, and when each is due.

An entry leaves only once a reconcile has found nothing left to do. Celery's messages merely carry entries to
workers, so one that is lost, doubled or late does no harm, and a burst of events is one entry.
"""

import time
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from redis import Redis

from bot.gitlab.model import Address
from bot.service import timing
from bot.service.connection import key

# `change`: GitLab said that there is code to review. `activity`: any other event, such as a note.
Reason = Literal["change", "activity"]

_DUE = key("due")  # by when to send the next message
_WAITING = key("waiting")  # by since when: those that no worker has begun
_CHANGED = key("changed")
_PAUSED = key("paused")
_ACTIVITY = key("activity")
_KEYS = (_DUE, _WAITING, _CHANGED, _PAUSED, _ACTIVITY)

_ADD = """
local address, now, reason = ARGV[1], ARGV[2], ARGV[3]
if redis.call('zadd', KEYS[2], 'NX', now, address) == 1 then redis.call('zadd', KEYS[1], now, address) end
redis.call('sadd', KEYS[5], address)
if reason == 'change' then redis.call('hincrby', KEYS[3], address, 1) end
"""
_TAKE = """
local now, again = ARGV[1], ARGV[2]
if redis.call('exists', KEYS[4]) == 1 then return {} end
local due = redis.call('zrangebyscore', KEYS[1], '-inf', now, 'LIMIT', 0, 100)
for _, address in ipairs(due) do
  redis.call('zadd', KEYS[1], again, address)
  redis.call('zadd', KEYS[2], 'NX', now, address)
end
return due
"""
_BEGIN = """
if redis.call('zrem', KEYS[2], ARGV[1]) == 0 then return false end
return {tonumber(redis.call('hget', KEYS[3], ARGV[1]) or 0), redis.call('srem', KEYS[5], ARGV[1])}
"""
_FINISH = """
local address, now, again, changes = ARGV[1], ARGV[2], ARGV[3], tonumber(ARGV[4])
if redis.call('hincrby', KEYS[3], address, -changes) <= 0 then redis.call('hdel', KEYS[3], address) end
if redis.call('zscore', KEYS[2], address) then redis.call('zadd', KEYS[1], now, address)
elseif again ~= '' then redis.call('zadd', KEYS[1], again, address)
else redis.call('zrem', KEYS[1], address) end
"""


class Trigger(NamedTuple):
    """Why a reconcile was queued. With neither, the last reconcile requeued itself."""

    changes: int
    activity: bool


class Backlog(NamedTuple):
    entries: list[Address]
    age: float


def addition(address: Address, reason: Reason) -> Sequence[Any]:
    """The one Redis command that adds an entry, for the webhook to send without blocking."""
    return "EVAL", _ADD, len(_KEYS), *_KEYS, str(address), time.time(), reason


class WorkQueue:
    def __init__(self, redis: Redis) -> None:
        self._redis = redis

    def add(self, address: Address, reason: Reason = "activity") -> None:
        self._run(_ADD, str(address), time.time(), reason)

    def take(self) -> list[Address]:
        """Those to send a message for. They are due again after a lease, in case it leads nowhere."""
        due = self._run(_TAKE, time.time(), time.time() + timing.LEASE)
        return [Address.parse(address.decode()) for address in due]

    def begin(self, address: Address) -> Trigger | None:
        """None if another reconcile has begun since the entry was due."""
        trigger = self._run(_BEGIN, str(address))
        return Trigger(trigger[0], bool(trigger[1])) if trigger else None

    def finish(self, address: Address, changes: int, again_in: float | None) -> None:
        """Strike off the changes that the reconcile has dealt with. What came meanwhile is due at once."""
        now = time.time()
        self._run(_FINISH, str(address), now, "" if again_in is None else now + again_in, changes)

    def pause(self, seconds: float) -> None:
        """GitLab's rate limit is the token's, so it holds for every merge request."""
        self._redis.set(_PAUSED, 1, px=int(seconds * 1000))

    def backlog(self) -> Backlog:
        """Merge requests with unfinished work, and for how long the oldest has waited for a worker."""
        oldest: Any = self._redis.zrange(_WAITING, 0, 0, withscores=True)
        entries: Any = self._redis.zrange(_DUE, 0, -1)
        addresses = [Address.parse(entry.decode()) for entry in entries]
        return Backlog(addresses, max(0, time.time() - oldest[0][1]) if oldest else 0)

    def _run(self, script: str, *arguments: Any) -> Any:
        return self._redis.eval(script, len(_KEYS), *_KEYS, *arguments)
