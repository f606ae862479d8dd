"""What the token is, and what it reaches."""

from datetime import date
from typing import NamedTuple
from urllib.parse import quote

from bot.gitlab.client import GitLab
from bot.gitlab.model import GitLabProject, Refused
from bot.plumbing.errors import CannotCheck


class Token(NamedTuple):
    scopes: tuple[str, ...]
    expires: date | None


class Account(NamedTuple):
    id: int
    username: str
    is_admin: bool


def token(gitlab: GitLab) -> Token:
    """Personal, group and project tokens all answer here, whatever their scopes."""
    try:
        found = gitlab.call("get", "/personal_access_tokens/self")
    except Refused as error:
        if error.code != 404:
            raise
        found = None
    if not isinstance(found, dict) or "scopes" not in found:
        raise CannotCheck("there is no GitLab API at DAYTWO_GITLAB_URL")
    expires = found.get("expires_at")
    return Token(tuple(found["scopes"]), date.fromisoformat(expires) if expires else None)


def account(gitlab: GitLab) -> Account:
    found = gitlab.call("get", "/user")
    return Account(found["id"], found["username"], bool(found.get("is_admin")))


def project(gitlab: GitLab, name: str, gitlab_url: str) -> GitLabProject:
    """By its id, its path, or an address as the browser or the Clone button shows it."""
    path = name.strip().removeprefix(f"{gitlab_url}/").partition("/-/")[0].strip("/").removesuffix(".git")
    if ":" in path or not path.strip("."):
        raise CannotCheck(f"name a project of {gitlab_url} by its id, or by its path, as in group/project")
    try:
        return gitlab.project(gitlab.call("get", f"/projects/{quote(path, safe='')}")["id"])
    except Refused as error:
        if error.code == 404:
            raise Refused(f"{gitlab_url} has no project {path} that the token can see", 404) from None
        raise
