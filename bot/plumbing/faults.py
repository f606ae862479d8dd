"""Separating a fault of the machine from a fault in the input, and trying again."""

import errno
import os
import re
import signal
import subprocess
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

from bot.plumbing.errors import MachineFault

T = TypeVar("T")

_PAUSES = (0.1, 0.5)  # seconds before the second and the third try
_ERRNOS = (
    *(errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EIO, errno.ESTALE),
    *(errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.EAGAIN),
)
# Go and git end a line with the system's own words. A template's `fail` may say anything.
_IN_COMPLAINT = re.compile(
    rf"^(?!.*execution error at).*: (?P<cause>{'|'.join(re.escape(os.strerror(n)) for n in _ERRNOS)})\W*$"
    r"|^(runtime: failed to create|runtime/cgo: |fatal: out of memory).*",
    re.MULTILINE | re.IGNORECASE,
)

_interrupted = threading.Event()
_children: set[int] = set()


def retried(attempt: Callable[[], T]) -> T:
    for pause in _PAUSES:
        with suppress(MachineFault):
            return attempt()
        sleep(pause)
    try:
        return attempt()
    except MachineFault as fault:
        raise MachineFault(f"{fault} (tried {len(_PAUSES) + 1} times)") from None


def sleep(seconds: float) -> None:
    if _interrupted.wait(seconds):
        raise KeyboardInterrupt


def check_exit(name: str, status: int, complaint: str) -> None:
    """MachineFault if the program was killed, or says that the machine failed it."""
    # A wrapper script passes on its child's signal as 128 and the number. 129 is also git's bad usage.
    number = -status if status < 0 else status - 128 if status > 129 else 0
    if number in signal.valid_signals():
        raise MachineFault(f"{name} was ended by signal {number}")
    if status and (found := _IN_COMPLAINT.search(complaint)):
        raise MachineFault(f"{name} failed: {found['cause'] or found[0]}")


def is_of_machine(error: OSError) -> bool:
    """As opposed to a file that is missing, forbidden or badly named."""
    return error.errno in _ERRNOS


def is_bad_name(error: OSError) -> bool:
    """Whether a file could not be written because of its name, which is the input's doing."""
    return error.errno in (errno.EEXIST, errno.ENOTDIR, errno.EISDIR, errno.ENAMETOOLONG, errno.EILSEQ)


def describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        where = error.filename or "a file or a connection"
        return f"the machine failed on {where}: {error.strerror}"
    return str(error)


@contextmanager
def interruptible(process: subprocess.Popen[bytes]) -> Iterator[None]:
    """While a thread waits for a program, so that `interrupt` can end it."""
    _children.add(process.pid)
    try:
        if _interrupted.is_set():
            os.kill(process.pid, signal.SIGKILL)
        yield
    finally:
        _children.discard(process.pid)
    if _interrupted.is_set():
        raise KeyboardInterrupt


def interrupt() -> None:
    """End the programs that run, and any that start from now on."""
    _interrupted.set()
    for child in list(_children):
        with suppress(ProcessLookupError):
            os.kill(child, signal.SIGKILL)
