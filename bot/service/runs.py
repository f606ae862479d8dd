"""Each merge request's current or last review, and that review's jobs.

A run has one message in Celery's queue at a time, with a sequence number. The worker that receives it claims
the first job and queues the next message at the back, so idle workers join in and merge requests alternate.
"""

import json
import time
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from pydantic import TypeAdapter, ValidationError
from redis import Redis

from bot.gitlab.model import Address, GitLabProject
from bot.service import timing
from bot.service.connection import key, remembered, text
from bot.service.results import Result


@dataclass(frozen=True)
class Run:
    id: str
    address: Address
    project: GitLabProject
    digest: str  # of the merge request, as `Observed.digest`
    head: str
    tip: str  # of the target branch
    started: float
    code: str  # which daytwo began it: another's outcomes may mean something else
    pipeline: int  # the head pipeline when `tip` was read; 0: none
    result: Result | None = None

    @property
    def is_over(self) -> bool:
        return self.result is not None and not self.result.is_early


class Claim(NamedTuple):
    job: int  # its place in the plan
    tries: int  # this one included
    more: bool


class Progress(NamedTuple):
    jobs_left: int
    sequence: int | None  # None: no job is free to claim
    alarm: bool  # a job has found a new error
    failure: str | None
    outage: str | None  # the fault of a host that a job waits for


_RUN = TypeAdapter(Run)

# A free job's score is its rank; a claimed one's is the time at which the claim lapses.
_CLAIM = """
local sequence, now, lapse = ARGV[1], ARGV[2], ARGV[3]
if redis.call('hget', KEYS[2], 'sequence') ~= sequence then return false end
local free = redis.call('zrangebyscore', KEYS[1], '-inf', now, 'LIMIT', 0, 2)
if #free == 0 then return false end
redis.call('hincrby', KEYS[2], 'sequence', 1)
redis.call('zadd', KEYS[1], lapse, free[1])
return {free[1], redis.call('hincrby', KEYS[2], 'tries ' .. free[1], 1), #free - 1}
"""


class Runs:
    def __init__(self, redis: Redis) -> None:
        self._redis = redis

    def current(self, address: Address) -> Run | None:
        stored: Any = self._redis.hget(key("run", address), "run")
        try:
            return _RUN.validate_python(_unpacked(stored)) if stored else None
        except ValidationError:  # another version wrote it
            return None

    def is_under_way(self, run: Run) -> bool:
        return self._redis.hget(key("run", run.address), "under way") == run.id.encode()

    def announce(self, code: str) -> None:
        """A worker of that version is alive."""
        self._redis.set(key("workers", code), 1, px=int(timing.LEASE * 1000))

    def has_workers(self, code: str) -> bool:
        return bool(self._redis.exists(key("workers", code)))

    def save(self, run: Run) -> None:
        under_way = "" if run.is_over else run.id
        self._write(
            key("run", run.address),
            "run",
            _packed(_RUN.dump_python(run)),
            "under way",
            under_way,
        )
        if run.is_over:
            self._redis.delete(*_job_keys(run))

    def drop(self, run: Run) -> None:
        self._redis.delete(key("run", run.address), *_job_keys(run))

    def spread(self, run: Run, in_order: Sequence[int], known: Mapping[int, Any]) -> None:
        """Queue the jobs that need a worker, beside the outcomes of those that need none."""
        todo, state, outcomes = _job_keys(run)
        with self._redis.pipeline() as together:
            together.zadd(todo, {str(job): rank for rank, job in enumerate(in_order)}, nx=True)
            together.hsetnx(state, "sequence", "0")
            for job, outcome in known.items():
                together.hset(outcomes, str(job), _packed(outcome))
            for name in (todo, state, outcomes):
                together.expire(name, timing.MEMORY)
            together.execute()

    def progress(self, run: Run) -> Progress:
        todo, state, _ = _job_keys(run)
        with self._redis.pipeline() as together:
            together.zcard(todo)
            together.zcount(todo, "-inf", time.time())
            together.hmget(state, ["sequence", "alarm", "failure", "outage"])
            left, free, (sequence, alarm, failure, outage) = together.execute()
        return Progress(left, int(sequence) if free else None, bool(alarm), text(failure), text(outage))

    def jobs_waiting(self, addresses: Iterable[Address]) -> int:
        """How many jobs of those merge requests no worker has claimed."""
        with self._redis.pipeline(transaction=False) as together:
            for address in addresses:
                together.hget(key("run", address), "under way")
            for run in filter(None, together.execute()):
                together.zcount(key("jobs", run.decode()), "-inf", time.time())
            return sum(together.execute())

    def is_open(self, run: Run, job: int) -> bool:
        """Whether the job has no outcome yet."""
        return self._redis.zscore(_job_keys(run)[0], str(job)) is not None

    def outcomes(self, run: Run) -> dict[int, Any]:
        stored: Any = self._redis.hgetall(_job_keys(run)[2])
        return {int(job): _unpacked(outcome) for job, outcome in stored.items()}

    def claim(self, run: Run, sequence: int) -> Claim | None:
        """None if that sequence number was used already, or no job is free."""
        now = time.time()
        claim: Any = self._redis.eval(_CLAIM, 2, *_job_keys(run)[:2], sequence, now, now + timing.LEASE)
        return Claim(int(claim[0]), claim[1], bool(claim[2])) if claim else None

    def keep(self, run: Run, job: int, seconds: float) -> None:
        """Make the claim lapse that long from now."""
        self._redis.zadd(_job_keys(run)[0], {str(job): time.time() + seconds}, xx=True)

    def refund_try(self, run: Run, job: int) -> None:
        """That try failed through no fault of the job's."""
        if self.is_under_way(run):
            self._redis.hincrby(_job_keys(run)[1], f"tries {job}", -1)

    def complete(self, run: Run, job: int, outcome: Any) -> None:
        todo, _, outcomes = _job_keys(run)
        self._write(outcomes, job, _packed(outcome))
        self._redis.zrem(todo, job)

    def raise_alarm(self, run: Run) -> None:
        self._write(_job_keys(run)[1], "alarm", 1)

    def fail(self, run: Run, cause: str) -> None:
        self._write(_job_keys(run)[1], "failure", cause.encode(errors="replace"))

    def note_outage(self, run: Run, cause: str) -> None:
        self._write(_job_keys(run)[1], "outage", cause.encode(errors="replace"))

    def _write(self, name: str, *fields_and_values: Any) -> None:
        remembered(self._redis, "HSET", name, *fields_and_values)


def _job_keys(run: Run) -> tuple[str, str, str]:
    return key("jobs", run.id), key("jobs", run.id, "state"), key("jobs", run.id, "outcomes")


def _packed(value: Any) -> bytes:
    return zlib.compress(json.dumps(value).encode(), 1)


def _unpacked(stored: bytes) -> Any:
    return json.loads(zlib.decompress(stored))
