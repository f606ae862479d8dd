"""One GET: from allowed hosts only, bounded in size and time, with credentials that stay on their host."""

import hashlib
import re
import time
from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from fnmatch import fnmatchcase
from typing import Any, NamedTuple, TypeVar
from urllib.parse import urljoin

from bot.fetch.logins import origin
from bot.fetch.mirrors import Mirrors, mirrored
from bot.plumbing import faults, limits
from bot.plumbing.cache import Memo
from bot.plumbing.errors import BadInput, HostFault, OutOfReach
from bot.plumbing.phrases import count, shown

T = TypeVar("T")

SECONDS = 120  # for all the requests of one chart or git repository

_MOST_REDIRECTS = 5
_PASSING = (408, 429, *range(500, 600))
PAUSES = (0.3, 1, 2)  # seconds before each further try, unless Retry-After asks for more
_LONGEST_PAUSE = 60
_WAY_ROUND = (
    "If it is gone for good, name a mirror in DAYTWO_MIRRORS, or leave it out of DAYTWO_DEPENDENCY_HOSTS."
)
# Strict, so that the host that is judged is the host that any parser would connect to.
_URL = re.compile(
    r"https?://([\w.-]+|\[[\da-fA-F:]+\])(:\d{1,4}|:[1-5]\d{4}|:6[0-4]\d{3}|:65[0-4]\d\d)?([/?][^\\]*)?",
    re.ASCII,
)


class NotFound(BadInput):
    """A server says 404, as some do to a stranger for what is private."""


class Answer(NamedTuple):
    status: int
    headers: Mapping[str, str]
    content: bytes
    url: str  # after redirects

    def body(self) -> bytes:
        cause = f"{shown(self.url)} answers {self.status}"
        if self.status in (401, 403):
            remedy = "Log in with `helm repo add --username` or `helm registry login`, or check the address"
            raise OutOfReach(cause, f"{remedy}: registries answer the same for a chart that does not exist.")
        if self.status != 200:
            raise (NotFound if self.status == 404 else BadInput)(
                f"{cause}; check the chart's address, name and version"
            )
        return self.content


@dataclass(frozen=True)
class Network:
    """Whom one review may ask, and what it has learnt by asking."""

    hosts: tuple[str, ...] | None  # None: any
    mirrors: Mirrors
    memo: Memo

    def once(self, key: Hashable, make: Callable[[], T]) -> T:
        """A failure is remembered too, since each try may wait for the network."""

        def attempt() -> T | BadInput | HostFault:
            try:
                return make()
            except (BadInput, HostFault) as error:
                return error

        result = self.memo(("fetched", key), attempt)
        if isinstance(result, BadInput | HostFault):
            raise result.with_traceback(None)
        return result

    def retried(self, url: str, attempt: Callable[[], T], deadline: float) -> T:
        """An origin that has failed every try is not asked again in this review."""
        down: dict[tuple[str, str, int], HostFault] = self.memo("hosts that are down", dict)
        for tries, pause in enumerate((*PAUSES, None), 1):
            if origin(url) in down:
                break
            try:
                return attempt()
            except HostFault as fault:
                wait = max(pause or 0, fault.retry_after)
                if pause is not None and wait <= min(_LONGEST_PAUSE, deadline - time.monotonic()):
                    faults.sleep(wait)
                else:
                    cause = f"{fault} (asked {count(tries, 'time')}). {_WAY_ROUND}"
                    down[origin(url)] = HostFault(cause, fault.retry_after)
        raise down[origin(url)].with_traceback(None)

    def admitted(self, url: str) -> str:
        """The address to ask: that one or its mirror, if the host is allowed."""
        url = mirrored(url, self.mirrors)
        if not _URL.fullmatch(url):
            raise BadInput(f"{shown(url)} is not a plain HTTP address")
        _, host, port = origin(url)
        names = (host, f"{host}:{port}")
        if self.hosts is not None and not any(fnmatchcase(n, p.lower()) for n in names for p in self.hosts):
            remedy = f"Add {host} to DAYTWO_DEPENDENCY_HOSTS, or name a mirror in DAYTWO_MIRRORS."
            raise OutOfReach(
                f"{host} is not in DAYTWO_DEPENDENCY_HOSTS",
                remedy,
                (host if port in (80, 443) else names[1],),
            )
        return url


@dataclass(frozen=True)
class Client:
    network: Network
    deadline: float = field(default_factory=lambda: time.monotonic() + SECONDS)
    leaves_host: bool = True  # whether a redirect may

    def get(
        self,
        url: str,
        authorization: str | None = None,
        accept: str = "*/*",
        verify: Callable[[Answer], object] = lambda _: None,
    ) -> Answer:
        """`verify` raises HostFault if an answer of 200 is not whole, and then the host is asked again."""
        url = self.network.admitted(url)

        def attempt() -> Answer:
            answer = self._redirected(url, authorization, accept)
            if answer.status in _PASSING:
                raise HostFault(f"{shown(answer.url)} answers {answer.status}", _retry_after(answer))
            if answer.status == 200:
                verify(answer)
            return answer

        return self.network.retried(url, attempt, self.deadline)

    def _redirected(self, url: str, authorization: str | None, accept: str) -> Answer:
        for _ in range(_MOST_REDIRECTS + 1):
            answer = self._once(
                url, {"Accept": accept} | ({"Authorization": authorization} if authorization else {})
            )
            if answer.status not in (301, 302, 303, 307, 308) or "Location" not in answer.headers:
                return answer
            url = self.network.admitted(resolved(url, answer.headers["Location"]))
            if origin(url) != origin(answer.url):
                if not self.leaves_host:
                    cause = f"{shown(answer.url)} redirects to another host, {shown(url)}"
                    raise OutOfReach(cause, "Write the new address, or map it in DAYTWO_MIRRORS.")
                authorization = None
        raise BadInput(f"{shown(url)} redirects more than {_MOST_REDIRECTS} times")

    def _once(self, url: str, headers: dict[str, str]) -> Answer:
        import requests
        import urllib3

        # A bare adapter, since a session would add ~/.netrc's passwords and read a redirect's whole body.
        adapter = requests.adapters.HTTPAdapter()
        settings: Mapping[str, Any] = requests.Session().merge_environment_settings(url, {}, True, True, None)
        content = bytearray()
        # Some servers call an archive's own compression an encoding. Helm and Flux leave it on.
        is_archive = url.partition("?")[0].endswith((".tgz", ".tar.gz"))
        try:
            request = requests.Request(
                "GET",
                url,
                headers | {"Accept-Encoding": "identity" if is_archive else "gzip", "User-Agent": "daytwo"},
            )
            wait = min(self.time_left(url), 30)
            with adapter.send(request.prepare(), timeout=(min(wait, 10), wait), **settings) as response:
                while chunk := response.raw.read1(limits.MB, decode_content=not is_archive):
                    content += chunk
                    self.time_left(url)
                    if len(content) > limits.CHART_SIZE:
                        raise BadInput(f"{shown(url)} is larger than {limits.CHART_SIZE // limits.MB} MB")
                return Answer(response.status_code, response.headers, bytes(content), url)
        except (OSError, ValueError, urllib3.exceptions.HTTPError) as error:
            # The library's own words would repeat the whole address, and change from run to run.
            host = origin(url)[1]
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                remedy = "Set REQUESTS_CA_BUNDLE to your authority's file."
                raise OutOfReach(f"{host} has a certificate that is not trusted", remedy) from None
            if isinstance(error, requests.exceptions.ProxyError):
                raise HostFault(f"{host} cannot be reached through the proxy in HTTPS_PROXY") from None
            raise HostFault(f"{host} cannot be reached, or stopped answering") from None
        finally:
            adapter.close()

    def time_left(self, url: str) -> float:
        if (left := self.deadline - time.monotonic()) <= 0:
            raise HostFault(f"{shown(url)} took longer than {SECONDS} s")
        return left


def _retry_after(answer: Answer) -> float:
    """The header holds seconds or a date."""
    text = answer.headers.get("Retry-After", "").strip()
    with suppress(ValueError, OverflowError):
        return int(text[:9]) if text.isdecimal() else parsedate_to_datetime(text).timestamp() - time.time()
    return 0


def verify_digest(sha256: str, answer: Answer) -> None:
    if sha256.removeprefix("sha256:").lower() != hashlib.sha256(answer.content).hexdigest():
        raise HostFault(f"what {shown(answer.url)} sent does not match its digest")


def resolved(base: str, reference: str) -> str:
    try:
        return urljoin(base, reference)
    except ValueError:
        raise BadInput(f"{shown(base)} points to something that is not an address") from None
