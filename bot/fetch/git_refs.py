"""Which commit of another git repository a ref means. Asked over plain HTTP, so that hosts are checked."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from bot.fetch import versions
from bot.fetch.download import Answer, Client, Network
from bot.fetch.mirrors import mirrored
from bot.plumbing.errors import BadInput, HostFault, OutOfReach
from bot.plumbing.phrases import shown

_SERVICE = "/info/refs?service=git-upload-pack"
_LINE = re.compile(rb"([0-9a-f]{40})[ \t](HEAD|refs/[^\s\0:*]+)")
_USE_A_MIRROR = (
    "If it is on the bot's own GitLab, list it in DAYTWO_SOURCE_PROJECTS. "
    "Else name a mirror in DAYTWO_MIRRORS "
    "that serves it with no login."
)


class WantsLogin(OutOfReach):
    """A stranger cannot fetch it."""


class GitRef(NamedTuple):
    """As in a GitRepository, where a later field beats an earlier one. With none, the server's HEAD."""

    branch: str = ""
    tag: str = ""
    semver: str = ""
    name: str = ""  # a ref's full name, or anything that Argo CD takes as `targetRevision`
    commit: str = ""


class Refs(NamedTuple):
    url: str  # after mirrors and redirects
    commits: Mapping[str, str]  # by full name
    login: Mapping[str, str] | None = None  # git's environment, if it takes one

    def find(self, ref: GitRef) -> str:
        """A full name or a commit's id."""
        if ref.commit:
            return self._commit(ref.commit.lower())
        if ref.name:
            return self._revision(ref.name)
        if ref.semver:
            return self._newest(ref.semver)
        name = f"refs/tags/{ref.tag}" if ref.tag else f"refs/heads/{ref.branch}" if ref.branch else "HEAD"
        if name in self.commits:
            return name
        if versions.is_exact(ref.tag):
            raise versions.lacking(shown(self.url), ref.tag, self._versions())
        what = f"tag {ref.tag}" if ref.tag else f"branch {ref.branch or 'HEAD'}"
        raise BadInput(f"{shown(self.url)} has no {what}")

    def _revision(self, text: str) -> str:
        for name in (text, f"refs/heads/{text}", f"refs/tags/{text}"):
            if name in self.commits:
                return name
        if re.fullmatch(r"[0-9a-f]{7,40}", text):
            return self._commit(text)
        if versions.is_constraint(text):
            return self._newest(text)
        raise BadInput(f"{shown(self.url)} has no branch or tag {text}")

    def _commit(self, start: str) -> str:
        if not re.fullmatch(r"[0-9a-f]{4,40}", start):
            raise BadInput(f"{start!r} is not the id of a commit")
        name = next((name for name, commit in self.commits.items() if commit.startswith(start)), None)
        if not name and len(start) < 40:
            raise OutOfReach(
                f"{shown(self.url)} cannot be asked for the short id {start}", "Write all 40 digits."
            )
        return name or start

    def _newest(self, constraint: str) -> str:
        if tag := versions.newest(self._versions(), constraint):
            return f"refs/tags/{tag}"
        raise versions.lacking(shown(self.url), constraint, self._versions())

    def _versions(self) -> list[str]:
        tags = (name.removeprefix("refs/tags/") for name in self.commits)
        return [tag for tag in tags if versions.is_strict(tag.removeprefix("v"))]


def address(url: str, network: Network) -> str:
    """Where to ask, less any login: a repository that wants one is out of reach."""
    url = mirrored(re.sub(r"^(https?://)[^/]*@", r"\1", url), network.mirrors).rstrip("/")
    if not re.fullmatch(r"https?://[^?#]+", url):
        raise WantsLogin(f"{shown(url)} is not a git repository over HTTP", _USE_A_MIRROR)
    return network.admitted(url)


def listed(url: str, network: Network) -> Refs:
    answer = Client(network, leaves_host=False).get(url + _SERVICE, verify=_verify)
    if answer.status in (401, 403, 404):  # servers hide a private repository behind any of these
        raise WantsLogin(f"{url} wants a login or does not exist ({answer.status})", _USE_A_MIRROR)
    if b"# service=git-upload-pack" not in answer.body()[:40] or not answer.url.endswith(_SERVICE):
        raise OutOfReach(f"{url} does not answer as a git server", _USE_A_MIRROR)
    return Refs(answer.url.removesuffix(_SERVICE), commits_in(answer.content))


def commits_in(listing: bytes) -> dict[str, str]:
    """An annotated tag is listed twice, the second time with its commit."""
    return {
        name.decode(errors="replace").removesuffix("^{}"): id.decode() for id, name in _LINE.findall(listing)
    }


def _verify(answer: Answer) -> None:
    """A list of refs ends with `0000`. A dumb server's and a page to log in on are no faults."""
    is_smart = b"# service=git-upload-pack" in answer.content[:40]
    is_dumb = re.match(rb"[0-9a-f]{40}\t", answer.content)
    if answer.url.endswith(_SERVICE) and not (answer.content.endswith(b"0000") if is_smart else is_dumb):
        raise HostFault(f"{shown(answer.url)} does not answer as a git server")
