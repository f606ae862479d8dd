"""A chart's archive from a chart repository or an OCI registry, through the cache."""

import base64
import re
import time
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple
from urllib.parse import unquote

from bot.fetch import logins, mirrors, versions
from bot.fetch.download import Client, Network
from bot.fetch.index import ChartIndex
from bot.fetch.registry import DIGEST, Registry
from bot.model.chart_file import ChartFile, loose_file
from bot.plumbing.cache import Cache, key
from bot.plumbing.errors import BadInput, OutOfReach
from bot.plumbing.phrases import shown

_RANGE_SECONDS = 3600


class Wanted(NamedTuple):
    url: str
    name: str
    version: str  # a constraint, a tag or a digest
    layer: str = ""  # a media type, or `*` for the first layer
    tags: str = ""  # a regular expression


@dataclass(frozen=True)
class Archives:
    network: Network
    cache: Cache

    def get(self, wanted: Wanted) -> tuple[str, ChartFile]:
        """The version chosen, and its archive."""
        return self.network.once(wanted, partial(self._get, wanted))

    def _get(self, wanted: Wanted) -> tuple[str, ChartFile]:
        """A version is fetched once. A range or a tag such as `latest` is looked up once an hour."""
        source = _source(wanted, Client(self.network))
        # An archive may lie on another host than its index, or behind the login in its address.
        identity = source.url, wanted._replace(version=""), self.network.hosts
        version, hour = wanted.version, time.time() // _RANGE_SECONDS

        def download() -> str:
            content = source.archive(version)
            if not content.startswith(b"\x1f\x8b"):
                raise BadInput(f"what {source.url} gives for version {version} is not a chart archive")
            return base64.b64encode(content).decode()

        if not _is_fixed(version):
            choose = partial(source.choose, version)
            version = self.cache.remember(key("choice", identity, version, hour), choose)
        entry = key("verified archive", identity, version, None if _is_fixed(version) else hour)
        return version, self.network.once(
            entry, lambda: loose_file(base64.b64decode(self.cache.remember(entry, download)))
        )


def _is_fixed(version: str) -> bool:
    return versions.is_exact(version) or bool(DIGEST.fullmatch(version))


def _source(wanted: Wanted, client: Client) -> ChartIndex | Registry:
    written, own = _without_login(_address(wanted.url))
    url = mirrors.mirrored(written, client.network.mirrors)
    if not re.fullmatch(r"(https?|oci)://[^@?#]+", url):
        cause = f"{shown(url)} is not an HTTP or OCI repository"
        raise OutOfReach(cause, "Vendor the chart under charts/, or name a mirror in DAYTWO_MIRRORS.")
    if ".." in unquote(f"{url}/{wanted.name}").split("/"):
        raise BadInput(f"write {shown(written)} and the chart's name without `..`")
    if not re.fullmatch(r"[\w./-]*", wanted.name):
        raise BadInput(f"{wanted.name!r} cannot be the name of a chart")
    own = own if url == written else None  # the password is not the mirror's
    if url.startswith("oci:") or written.startswith("oci:"):
        return Registry(url, wanted.name, client, own, wanted.layer, wanted.tags)
    return ChartIndex(url, wanted.name, client, own)


def _address(repository: str) -> str:
    named = re.fullmatch(r"(?:@|alias:)(.*)", repository)
    if not named:
        return repository.rstrip("/")
    if url := logins.repository_named(named[1]):
        return url.rstrip("/")
    raise OutOfReach(
        f"no repository is named {named[1]} here",
        f"Write its URL in Chart.yaml, commit Chart.lock, or run `helm repo add {named[1]} URL`.",
    )


def _without_login(url: str) -> tuple[str, str | None]:
    parts = re.fullmatch(r"(\w+://)([^/:]*):?([^/]*)@(.*)", url)
    if not parts:
        return url, None
    return parts[1] + parts[4], logins.basic(unquote(parts[2]), unquote(parts[3]))
