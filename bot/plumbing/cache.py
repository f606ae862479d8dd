"""The content-addressed cache. Losing or damaging any of it only costs time."""

import fcntl
import hashlib
import json
import os
import secrets
import threading
import zlib
from collections.abc import Callable, Hashable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, Protocol, TypeVar

from bot.plumbing import limits
from bot.plumbing.errors import MachineFault

T = TypeVar("T")

_MOST_VARIANTS = 16


def key(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=repr).encode()).hexdigest()


@cache
def code_version() -> str:
    """Belongs in the key of whatever daytwo's own logic computed, so that an upgrade is a miss."""
    digest = hashlib.sha256()
    for folder, inner, names in os.walk(Path(__file__).parents[1]):
        inner[:] = sorted(set(inner) - {"__pycache__"})
        for name in sorted(names):
            with open(f"{folder}/{name}", "rb", buffering=0) as file:  # noqa: PTH123 - pathlib doubles the cost
                digest.update(file.read())
    return digest.hexdigest()


class Store(Protocol):
    def get(self, key: str) -> bytes | None: ...

    def put(self, key: str, content: bytes) -> None: ...

    def lock(self, key: str) -> AbstractContextManager[object]:
        """Held while an entry is made, against other threads and processes."""


class Cache:
    """JSON values by key. A tuple comes back as a list."""

    def __init__(self, store: Store) -> None:
        self.store = store

    def load(self, key: str) -> Any:
        """The value, or None. zlib's checksum and the embedded key tell a damaged entry."""
        try:
            stored_key, value = json.loads(zlib.decompress(self.store.get(key) or b""))
        except (zlib.error, ValueError, TypeError):
            return None
        return value if stored_key == key else None

    def save(self, key: str, value: Any) -> None:
        self.store.put(key, zlib.compress(json.dumps([key, value]).encode(), 1))

    def remember(self, key: str, make: Callable[[], T]) -> T:
        """The value, made once even if asked for twice at the same moment. `make` must not give None."""
        value: T | None = self.load(key)
        if value is None:
            with self.store.lock(key):
                value = self.load(key)
                if value is None:
                    value = make()
                    self.save(key, value)
        return value

    def recall(self, stem: str, holds: Callable[[Any], bool]) -> Any:
        """A value whose maker asked questions as it went: one for which the same answers still hold."""
        for answers, value_key in self.load(stem) or ():
            if holds(answers) and (value := self.load(value_key)) is not None:
                return value
        return None

    def record(self, stem: str, answers: Any, value: Any) -> None:
        value_key = key(stem, answers)
        self.save(value_key, value)
        others = [variant for variant in self.load(stem) or () if variant[1] != value_key]
        self.save(stem, [[answers, value_key], *others][:_MOST_VARIANTS])


class FolderStore:
    """A file per entry, for its owner's eyes only: renders hold Secrets."""

    def __init__(self, folder: Path, size: int = limits.CACHE_SIZE) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._folder = folder
        self._size = size
        self._room = 0

    def get(self, key: str) -> bytes | None:
        try:
            os.utime(self._folder / key)
            return (self._folder / key).read_bytes()
        except OSError:
            return None

    def put(self, key: str, content: bytes) -> None:
        draft = self._folder / f"{key}.{secrets.token_hex(8)}"
        with self._writing():
            try:
                draft.touch(mode=0o600)
                draft.write_bytes(content)
                draft.replace(self._folder / key)
                self._room -= len(content)
                if self._room < 0:
                    self._trim()
            except FileNotFoundError:
                pass  # the cache is being deleted
            except OSError:
                draft.unlink(missing_ok=True)
                raise

    @contextmanager
    def lock(self, key: str) -> Iterator[None]:
        with self._writing():
            file = (self._folder / f"{key}.lock").open("w")
        with file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # it may have been deleted
            yield
        except OSError as error:
            cause = f"{self._folder} cannot hold the cache: {error.strerror}"
            raise MachineFault(f"{cause}; make room there, or set DAYTWO_DATA_DIR") from None

    def _trim(self) -> None:
        """Drop the least recently used entries, leaving a tenth of the size to write before the next look."""
        entries = []
        for entry in os.scandir(self._folder):
            with suppress(FileNotFoundError):
                entries.append((entry.stat().st_mtime, max(entry.stat().st_size, 512), entry.path))
        self._room = self._size // 10
        used = self._room
        for _, size, path in sorted(entries, reverse=True):
            used += size
            if used > self._size:
                Path(path).unlink(missing_ok=True)


class Memo:
    """Values made once in this process, even when threads ask at the same moment."""

    def __init__(self) -> None:
        self._values: dict[Hashable, Any] = {}
        self._locks: dict[Hashable, threading.Lock] = {}

    def __call__(self, key: Hashable, make: Callable[[], T]) -> T:
        if key not in self._values:
            with self._locks.setdefault(key, threading.Lock()):
                if key not in self._values:
                    self._values[key] = make()
        value: T = self._values[key]
        return value
