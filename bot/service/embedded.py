"""The private redis-server and worker of `daytwo serve`. They come back if they die, and end when it does."""

import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from celery.platforms import set_pdeathsig
from filelock import FileLock, Timeout
from pydantic import SecretStr
from redis import RedisError

from bot.plumbing import programs
from bot.plumbing.errors import CannotCheck
from bot.service import connection, timing
from bot.service.logs import log
from bot.service.settings import WebSettings

_START_SECONDS = 120


@contextmanager
def redis_and_worker(settings: WebSettings) -> Iterator[WebSettings]:
    """Gives the settings that name that Redis."""
    folder = programs.data_folder() / "queue"
    with ExitStack() as stack:
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            stack.enter_context(FileLock(folder / "lock", timeout=1))
        except Timeout:
            raise CannotCheck(f"another daytwo serve uses {folder.parent}; set DAYTWO_DATA_DIR") from None
        except OSError as error:
            raise CannotCheck(f"{folder} cannot be written: {error.strerror}; set DAYTWO_DATA_DIR") from None
        # No port, so no other user can reach it; and not in the data folder, whose path may be too long.
        socket = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="daytwo-")), "redis")
        settings = settings.model_copy(update={"redis_url": SecretStr(f"unix://{socket}")})
        command = [str(programs.locate("redis-server")), "--port", "0", "--unixsocket", str(socket)]
        command += ["--dir", str(folder), "--appendonly", "yes", "--save", ""]
        command += ["--logfile", "redis.log", "--loglevel", "warning"]
        redis = stack.enter_context(_kept_running("redis-server", command, {}))
        _await_redis(settings, redis, folder)
        environment = {**os.environ, "DAYTWO_REDIS_URL": settings.redis()}
        stack.enter_context(_kept_running("the worker", [sys.executable, "-P", "-m", "workers"], environment))
        yield settings


def _await_redis(settings: WebSettings, process: subprocess.Popen[bytes], folder: Path) -> None:
    deadline = time.monotonic() + _START_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(RedisError), connection.connect(settings) as redis:
            redis.ping()
            return
        time.sleep(0.05)
    raise CannotCheck(f"redis-server did not start: see {folder / 'redis.log'}. That folder may be deleted.")


@contextmanager
def _kept_running(
    name: str, command: Sequence[str], environment: Mapping[str, str]
) -> Iterator[subprocess.Popen[bytes]]:
    def start() -> subprocess.Popen[bytes]:
        # A session of its own keeps Ctrl-C from it: the worker must stop before Redis does.
        return subprocess.Popen(
            command,
            env=environment,
            stdin=subprocess.DEVNULL,
            start_new_session=True,
            preexec_fn=lambda: set_pdeathsig("SIGKILL"),
        )

    def keep(process: subprocess.Popen[bytes]) -> None:
        while not done.wait(1):
            if process.poll() is not None:
                log.error("%s ended with status %d, and is started again", name, process.returncode)
                process = start()
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(timing.SHUTDOWN + 5)
        process.kill()
        process.wait()

    done = threading.Event()
    first = start()
    keeper = threading.Thread(target=keep, args=[first])
    keeper.start()
    try:
        yield first
    finally:
        done.set()
        keeper.join()
