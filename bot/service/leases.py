"""Claims that last while their owner lives."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from redis import Redis, RedisError
from redis.lock import Lock

from bot.service import timing


class Superseded(Exception):
    """The work is no longer wanted, or no longer this process's to do."""


@contextmanager
def renewing(renew: Callable[[], object]) -> Iterator[None]:
    """Call `renew` several times in each lease, for as long as the block runs."""
    done = threading.Event()

    def beat() -> None:
        while not done.wait(timing.LEASE / 5):
            with suppress(RedisError):
                renew()

    thread = threading.Thread(target=beat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


@contextmanager
def held(redis: Redis, name: str, wait: float | None = None) -> Iterator[Lock | None]:
    """A lock across machines; None if another still has it after `wait` seconds."""
    lock = redis.lock(name, timeout=timing.LEASE, sleep=0.05, thread_local=False)
    if not lock.acquire(blocking_timeout=wait):
        yield None
        return
    try:
        with renewing(lock.reacquire):
            yield lock
    finally:
        with suppress(RedisError):
            lock.release()
