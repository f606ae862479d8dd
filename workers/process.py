"""`daytwo worker`: two Celery pools, and the loop that feeds them from the work queue.

Reconciles have a pool of their own, so that a push or a command is seen while every core is rendering.
"""

import fcntl
import gc
import logging
import multiprocessing
import os
import shutil
import signal
import tempfile
import time
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from multiprocessing.process import BaseProcess
from pathlib import Path

from celery.exceptions import SecurityWarning
from celery.platforms import set_pdeathsig
from filelock import FileLock, Timeout

from bot.plumbing import cache, programs
from bot.plumbing.errors import CannotCheck
from bot.service import jobs, logs, sweep, timing
from bot.service.logs import log
from bot.service.settings import Settings
from workers import tasks


def work(settings: Settings) -> int:
    """Until a signal comes, or a pool dies. Gives the exit status."""
    tasks.configure(settings)
    logs.configure(settings)
    with _scratch():
        sweep.first_start()
        return _work()


@contextmanager
def _scratch() -> Iterator[None]:
    """One folder for all temporary files, so that what a killed worker left can be told and deleted."""
    parent = programs.data_folder() / "scratch"
    try:
        parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(parent / "lock"):
            for left in parent.glob("*/"):
                with suppress(Timeout), FileLock(left / "lock", blocking=False):
                    shutil.rmtree(left, ignore_errors=True)
            folder = Path(tempfile.mkdtemp(dir=parent))
            mine = (folder / "lock").open("w")
            fcntl.flock(mine, fcntl.LOCK_EX)
    except OSError as error:
        raise CannotCheck(f"{parent} cannot be written: {error.strerror}; set DAYTWO_DATA_DIR") from None
    tempfile.tempdir = str(folder)
    with mine:
        yield
        shutil.rmtree(folder, ignore_errors=True)


def _work() -> int:
    sizes = {tasks.RECONCILES: max(2, programs.cores() // 2), tasks.SCENARIOS: programs.cores()}
    version = cache.code_version()  # now, while the files are still those that were imported
    gc.freeze()  # or the first collection in each child would copy all that is imported
    pools = [multiprocessing.get_context("fork").Process(target=_pool, args=size) for size in sizes.items()]
    for pool in pools:
        pool.start()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: setattr(tasks.stopping, "value", True))
    log.info("working on %d core(s), with code %s", programs.cores(), version[:12])
    try:
        _dispatch(pools)
        return 0 if tasks.stopping.value else 1
    finally:
        _stop(pools)


def _pool(queue: str, size: int) -> None:
    set_pdeathsig("SIGKILL")
    os.setpgid(0, 0)  # Ctrl-C would end Helm too, and look like a failed render
    warnings.simplefilter("ignore", SecurityWarning)  # of pickled messages as root; these are JSON
    logging.getLogger("py.warnings").addFilter(
        lambda record: "CPendingDeprecation" not in record.getMessage()
    )
    with Path(os.devnull).open("w") as nowhere:
        os.dup2(nowhere.fileno(), 1)  # Celery writes its farewell there, past logging
    alone = {"without_mingle": True, "without_gossip": True, "without_heartbeat": True}
    tasks.app.Worker(queues=[queue], concurrency=size, pool_cls="prefork", quiet=True, **alone).start()


def _dispatch(pools: Sequence[BaseProcess]) -> None:
    bot = tasks.bot()
    just_started, outage = True, False
    while not tasks.stopping.value:
        if not all(pool.is_alive() for pool in pools):
            log.error("a pool of this worker has died, so the worker ends")
            return
        _show_life()
        try:
            bot.runs.announce(cache.code_version())
            if just_started:
                sweep.bring_forward(bot)
                just_started = False
            for address in bot.work_queue.take():
                tasks.reconcile_one.delay(*address)
            if sweep.is_due(bot):
                tasks.sweep_all.delay()
        except jobs.OUTAGES as error:
            if not outage:
                log.warning("Redis is unavailable: %s", error)
            outage = True
            time.sleep(timing.FIRST_RETRY)
        else:
            if outage:
                log.info("Redis is back")
            outage = False
        time.sleep(timing.TICK)


def _show_life() -> None:
    """For a liveness probe."""
    (programs.data_folder() / "worker-alive").touch()


def _stop(pools: Sequence[BaseProcess]) -> None:
    """A scenario stops at its next render, and is free for another worker at once."""
    tasks.stopping.value = True
    for pool in pools:
        pool.terminate()
    deadline = time.monotonic() + timing.SHUTDOWN
    for pool in pools:
        pool.join(max(0, deadline - time.monotonic()))
        assert pool.pid
        with suppress(ProcessLookupError):
            os.killpg(pool.pid, signal.SIGKILL)
        pool.join()
    log.info("stopped")
