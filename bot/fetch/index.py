"""One chart in an HTTP chart repository."""

import re
from functools import cached_property, partial
from typing import Any

from bot.fetch import logins, versions
from bot.fetch.download import Client, resolved
from bot.fetch.mirrors import mirrored
from bot.fetch.registry import Registry
from bot.kube import documents
from bot.kube.objects import mappings_at
from bot.plumbing.errors import BadInput


class ChartIndex:
    def __init__(self, url: str, name: str, client: Client, authorization: str | None) -> None:
        self.url = client.network.admitted(url)
        self._name = name
        self._client = client
        self._own = authorization

    def choose(self, wanted: str) -> str:
        chosen = wanted if wanted in self._addresses else versions.newest(self._addresses, wanted)
        if not chosen:
            raise versions.lacking(f"{self._name} at {self.url}", wanted, self._addresses)
        return chosen

    def archive(self, version: str) -> bytes:
        address = resolved(f"{self.url}/", self._addresses[self.choose(version)])
        if tagged := re.fullmatch(r"(oci://[^@?#]+):([^:/]+)", address):
            url = mirrored(tagged[1], self._client.network.mirrors)
            return Registry(url, "", self._client, None).archive(tagged[2])
        return self._get(address)

    def _get(self, url: str) -> bytes:
        url = self._client.network.admitted(url)
        if logins.origin(url) != logins.origin(self.url):
            return self._client.get(url).body()
        return self._client.get(url, self._own or logins.of_repository(self.url)).body()

    def _parsed(self, content: bytes) -> Any:
        try:
            return documents.load(content)
        except BadInput:
            raise BadInput(f"{self.url}/index.yaml is not the index of a chart repository") from None

    @cached_property
    def _addresses(self) -> dict[str, str]:
        once = self._client.network.once
        content = once(("index", self.url, self._own), partial(self._get, f"{self.url}/index.yaml"))
        # An index can run to tens of megabytes. As Helm writes it, one chart's part can be cut out.
        part = re.search(rb"\n  %b:\n(?:(?:  - |   ).*+\n|\n)++" % re.escape(self._name).encode(), content)
        text = b"entries:" + part[0] if part else content
        index = once(("entries", self.url, text), partial(self._parsed, text))
        entries = mappings_at(index, "entries", self._name)
        if not entries:
            raise BadInput(f"{self.url} has no chart named {self._name}")
        listed = [entry for entry in entries if isinstance(entry.get("urls"), list) and entry["urls"]]
        return {str(entry.get("version")): str(entry["urls"][0]) for entry in listed}
