"""One chart in an HTTP chart repository."""

import gzip
import io
import re
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial
from typing import Any

from bot.fetch import logins, versions
from bot.fetch.download import Answer, Client, resolved, verify_digest
from bot.fetch.mirrors import mirrored
from bot.fetch.registry import Registry
from bot.kube import documents
from bot.kube.objects import Body, mappings_at, text_at, texts_at
from bot.plumbing import limits
from bot.plumbing.errors import BadInput, HostFault
from bot.plumbing.phrases import shown


class ChartIndex:
    def __init__(self, url: str, name: str, client: Client, authorization: str | None) -> None:
        self.url = client.network.admitted(url)
        self._name = name
        self._client = client
        self._own = authorization

    def choose(self, wanted: str) -> str:
        chosen = wanted if wanted in self._entries else versions.newest(self._entries, wanted)
        if not chosen:
            raise versions.lacking(f"{self._name} at {self.url}", wanted, self._entries)
        return chosen

    def archive(self, version: str) -> bytes:
        entry = self._entries[self.choose(version)]
        address, digest = resolved(f"{self.url}/", texts_at(entry, "urls")[0]), text_at(entry, "digest")
        if tagged := re.fullmatch(r"(oci://[^@?#]+):([^:/]+)", address):
            url = mirrored(tagged[1], self._client.network.mirrors)
            return Registry(url, "", self._client, None).archive(tagged[2])
        # Some indexes hold no digest, or something else in its place.
        is_sha256 = re.fullmatch(r"(sha256:)?[\da-fA-F]{64}", digest)
        return self._get(address, partial(verify_digest, digest) if is_sha256 else _verify_archive)

    def _get(self, url: str, verify: Callable[[Answer], None]) -> bytes:
        url = self._client.network.admitted(url)
        is_home = logins.origin(url) == logins.origin(self.url)
        login = (self._own or logins.of_repository(self.url)) if is_home else None
        return self._client.get(url, login, verify=verify).body()

    @cached_property
    def _entries(self) -> dict[str, Body]:
        once = self._client.network.once
        fetch = partial(self._get, f"{self.url}/index.yaml", _verify_index)
        content = once(("index", self.url, self._own), fetch)
        # An index can run to tens of megabytes. As Helm writes it, one chart's part can be cut out.
        part = re.search(rb"\n  %b:\n(?:(?:  - |   ).*+\n|\n)++" % re.escape(self._name).encode(), content)
        text = b"entries:" + part[0] if part else content
        index = once(("entries", self.url, text), partial(_parsed, text, f"{self.url}/index.yaml"))
        entries = mappings_at(index, "entries", self._name)
        if not entries:
            raise BadInput(f"{self.url} has no chart named {self._name}")
        return {str(entry.get("version")): entry for entry in entries if texts_at(entry, "urls")}


def _parsed(content: bytes, url: str) -> Any:
    with suppress(BadInput):
        if isinstance(index := documents.load(content), dict) and "entries" in index:
            return index
    raise HostFault(f"{shown(url)} is not the index of a chart repository")


def _verify_index(answer: Answer) -> None:
    """Helm writes `generated` last, so an index that has it is whole, and need not be parsed to know."""
    if not re.search(rb"(?s)\nentries:.*\ngenerated: ", answer.content):
        _parsed(answer.content, answer.url)
        has_length = "Content-Length" in answer.headers or "Transfer-Encoding" in answer.headers
        if not (has_length or answer.content.endswith((b"\n", b"}"))):
            raise HostFault(f"{shown(answer.url)} ends in the middle of a line")


def _verify_archive(answer: Answer) -> None:
    """gzip ends with a checksum. An archive past the limit is refused when it is opened."""
    try:
        is_whole = bool(gzip.GzipFile(fileobj=io.BytesIO(answer.content)).read(limits.CHART_SIZE))
    except (OSError, EOFError, zlib.error):
        is_whole = False
    if not is_whole:
        raise HostFault(f"what {shown(answer.url)} sent is not a whole chart archive")
