"""One chart in an OCI registry, by the distribution specification."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any
from urllib.parse import urlencode

from bot.fetch import logins, versions
from bot.fetch.download import Answer, Client, NotFound, resolved, verify_digest
from bot.kube.cel import patterns
from bot.kube.cel.budget import Budget, Spent
from bot.kube.cel.values import Failure
from bot.kube.objects import dig, mappings_at, text_at, texts_at
from bot.plumbing.errors import BadInput, HostFault, OutOfReach
from bot.plumbing.phrases import shown

DIGEST = re.compile(r"sha256:[0-9a-f]{64}")

_MANIFESTS = (
    "application/vnd.oci.image.manifest.v1+json, application/vnd.docker.distribution.manifest.v2+json"
)
_CHART_LAYER = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
_TAG = re.compile(r"\w[\w.+-]{0,127}", re.ASCII)
_MOST_PAGES = 100


class Registry:
    """With no `name`, the URL includes the chart and tags are read as an OCIRepository reads them."""

    def __init__(
        self, url: str, name: str, client: Client, authorization: str | None, layer: str = "", tags: str = ""
    ) -> None:
        scheme, _, place = url.partition("://")
        host, _, path = place.partition("/")
        host = "registry-1.docker.io" if host == "docker.io" else host
        if scheme == "oci":
            scheme = "http" if host.partition(":")[0] in ("localhost", "127.0.0.1") else "https"
        self._repository = f"{path}/{name}".strip("/")
        self.url = client.network.admitted(f"{scheme}://{host}/v2/{self._repository}")
        self._host = self.url.split("/")[2]
        self._shown = f"oci://{self._host}/{self._repository}"
        self._name = name
        self._layer = layer
        self._filter = tags
        self._client = client
        self._own = authorization
        self._authorization: str | None = None

    def choose(self, wanted: str) -> str:
        if wanted and not versions.is_constraint(wanted):
            return wanted
        if not self._name and wanted in self._tags():
            return wanted
        if chosen := versions.newest(self._versions(), wanted):
            return chosen
        raise versions.lacking(self._shown, wanted, self._versions())

    def archive(self, version: str) -> bytes:
        """Of a tag, or of a manifest's digest."""
        layers = mappings_at(_json(self._manifest(version)), "layers")
        types = {str(layer.get("mediaType")): str(layer.get("digest")) for layer in reversed(layers)}
        packed = [name for name in reversed(types) if name.endswith("gzip")]  # so not the provenance
        types["*"] = text_at([*layers, {}][0], "digest")
        digest = types.get(self._layer or (_CHART_LAYER if _CHART_LAYER in types else [*packed, ""][0]), "")
        if not DIGEST.fullmatch(digest):
            lack = f"has no layer of type {self._layer}" if self._layer.strip("*") else "is not a Helm chart"
            raise BadInput(f"version {version} at {self._shown} {lack}")
        return self._get(f"{self.url}/blobs/{digest}", partial(verify_digest, digest)).body()

    def _manifest(self, version: str) -> Answer:
        is_digest = DIGEST.fullmatch(version)
        if is_digest or _TAG.fullmatch(version):
            verify = partial(verify_digest, version) if is_digest else _json
            answer = self._get(f"{self.url}/manifests/{version.replace('+', '_')}", verify, _MANIFESTS)
            if answer.status != 404:
                return answer
        known = []
        with suppress(BadInput, HostFault):  # the list only adds a hint
            known = self._versions()
        lack = versions.lacking(self._shown, version, known)
        raise lack if known else NotFound(str(lack))

    def _versions(self) -> list[str]:
        """The tags that a range can choose. Helm takes no leading `v`; an OCIRepository does."""
        prefix = "" if self._name else "v"
        return [tag for tag in self._tags() if versions.is_strict(tag.removeprefix(prefix))]

    def _tags(self) -> list[str]:
        tags = self._client.network.once(("tags", self.url, self._own), self._list_tags)
        try:
            return [tag for tag in tags if not self._filter or patterns.matches(Budget(), tag, self._filter)]
        except (Failure, Spent):
            raise BadInput("semverFilter is not a regular expression that daytwo can run") from None

    def _list_tags(self) -> list[str]:
        found = []
        url = f"{self.url}/tags/list"
        for _ in range(_MOST_PAGES):
            answer = self._get(url, _json)
            found += [tag.replace("_", "+") for tag in texts_at(_json(answer), "tags")]
            following = re.search(r'<([^>]*)>; *rel="?next', answer.headers.get("Link", ""))
            if not following:
                return found
            url = resolved(url, following[1])
        raise OutOfReach(f"{self._shown} has more than {_MOST_PAGES} pages of tags", "Pin the version.")

    def _get(self, url: str, verify: Callable[[Answer], object], accept: str = "*/*") -> Answer:
        url = self._client.network.admitted(url)
        at_home = self._is_home(url)
        answer = self._client.get(url, self._authorization if at_home else None, accept, verify)
        if answer.status == 401 and at_home and self._is_home(answer.url):
            self._authorization = self._meet(answer.headers.get("WWW-Authenticate", ""))
            answer = self._client.get(url, self._authorization, accept, verify)
        return answer

    def _is_home(self, url: str) -> bool:
        return logins.origin(url) == logins.origin(self.url)

    def _meet(self, challenge: str) -> str | None:
        login = self._own or logins.of_registry(self._host)
        if not challenge.lower().startswith("bearer"):
            return login
        terms = dict(re.findall(r'(\w+)="([^"]*)"', challenge))
        realm = self._client.network.admitted(terms.get("realm", ""))
        query = urlencode(
            {"service": terms.get("service", ""), "scope": f"repository:{self._repository}:pull"}
        )
        # GitLab's and Docker's registries have their passwords checked on another host, which they name.
        trusted = self._is_home(realm) or (realm.startswith("https:") and self.url.startswith("https:"))
        granted = _json(
            self._client.get(
                f"{realm}{'&' if '?' in realm else '?'}{query}", login if trusted else None, verify=_json
            )
        )
        return f"Bearer {dig(granted, 'token') or dig(granted, 'access_token')}"


def _json(answer: Answer) -> Any:
    try:
        return json.loads(answer.body())
    except (ValueError, RecursionError):
        raise HostFault(f"{shown(answer.url)} does not answer as an OCI registry") from None
