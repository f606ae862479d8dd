"""The Celery app and its tasks. A message holds only numbers and ids, and may be lost."""

import gc
import multiprocessing
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from celery import Celery, signals

from bot.gitlab.model import Address
from bot.service import context, jobs, reconcile, sweep, timing
from bot.service.connection import key
from bot.service.logs import log
from bot.service.settings import Settings

RECONCILES, SCENARIOS = "daytwo.reconciles", "daytwo.scenarios"

app = Celery("daytwo")
app.conf.update(
    task_default_queue=RECONCILES,
    task_routes={f"daytwo.{name}": {"queue": SCENARIOS} for name in ("rehearse", "render")},
)
stopping = multiprocessing.RawValue("b", False)  # shared with every process that is forked from this one

# With a receiver, Celery leaves logging as it is.
signals.setup_logging.connect(lambda **_: None, weak=False)
# The command line collects rarely, for speed. Here, what a task leaves would pile up until then.
signals.task_postrun.connect(lambda **_: gc.collect(), weak=False)
signals.worker_process_shutdown.connect(lambda **_: jobs.open_plan.clear(), weak=False)


def configure(settings: Settings) -> None:
    redis_url, secrets = settings.redis(), settings.secrets()
    for name, value in list(os.environ.items()):
        # No child can inherit a secret that is not there. Celery's own variables would come before these.
        if name.startswith("CELERY_") or (name.startswith("DAYTWO_") and value.strip() in secrets):
            del os.environ[name]
    app.daytwo_settings = settings
    app.conf.update(
        broker_url=redis_url.replace("unix://", "redis+socket://", 1),
        broker_use_ssl={"ssl_cert_reqs": "required"} if redis_url.startswith("rediss://") else None,
        broker_transport_options={
            "global_keyprefix": key("celery", ""),
            "socket_timeout": 2 * timing.REDIS_TIMEOUT,
            "socket_connect_timeout": timing.REDIS_TIMEOUT,
            "max_retries": 0,
        },
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        broker_channel_error_retry=True,
        task_ignore_result=True,
        task_publish_retry=False,
        # Together: a busy process holds no message that an idle one could take. Lost work comes back
        # through the work queue, which counts its tries, and not through Celery, which would loop.
        task_acks_late=True,
        worker_prefetch_multiplier=1,
        worker_enable_prefetch_count_reduction=False,
        worker_cancel_long_running_tasks_on_connection_loss=False,
        worker_enable_remote_control=False,
        worker_redirect_stdouts=False,
        worker_proc_alive_timeout=60,
        worker_max_memory_per_child=300 * 1024,  # in KB; it is replaced after the task that took it there
    )


def bot() -> context.Bot:
    return _bot_of(os.getpid())


@cache
def _bot_of(process: int) -> context.Bot:
    """One for each process, since connections do not survive a fork."""

    def enqueue_job(address: Address, run: str, sequence: int) -> None:
        rehearse.delay(*address, run, sequence)

    def enqueue_share(address: Address, run: str, job: int, seed: int) -> None:
        render.delay(*address, run, job, seed)

    return context.assemble(app.daytwo_settings, enqueue_job, lambda: bool(stopping.value), enqueue_share)


def _task(name: str, hours: int) -> Callable[[Callable[..., None]], Any]:
    """The time limit is a last resort against a hang, whose lease would be renewed for ever."""
    register: Any = app.task(name=f"daytwo.{name}", time_limit=hours * 3600)
    return lambda work: register(_surviving_outage()(work))


@contextmanager
def _surviving_outage() -> Iterator[None]:
    try:
        yield
    except jobs.OUTAGES as error:
        log.warning("a task will be done again, since Redis is unavailable: %s", error)


@_task("reconcile", hours=1)
def reconcile_one(project: int, iid: int) -> None:
    reconcile.reconcile(bot(), Address(project, iid))


@_task("rehearse", hours=3)
def rehearse(project: int, iid: int, run: str, sequence: int) -> None:
    jobs.run_next_job(bot(), Address(project, iid), run, sequence)


@_task("render", hours=3)
def render(project: int, iid: int, run: str, job: int, seed: int) -> None:
    jobs.render_share(bot(), Address(project, iid), run, job, seed)


@_task("sweep", hours=1)
def sweep_all() -> None:
    sweep.sweep(bot())
