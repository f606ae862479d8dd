"""The logins with which a private git repository may be fetched."""

import os
import re
from collections.abc import Callable, Mapping
from typing import NamedTuple
from urllib.parse import urlsplit

from bot.fetch import logins
from bot.git import remote
from bot.plumbing.globs import selected

_ADDRESS = re.compile(
    r"(?:(?P<scheme>\w+)://)?(?:[^/@#?\\]*@)?(?P<host>[\w.-]+)(?::(?P<port>\d+)(?=/))?[:/](?P<path>.+)"
)


class Login(NamedTuple):
    url: str
    environment: Mapping[str, str]  # for git
    is_granted: bool = False  # whoever runs daytwo named this very project, so its host needs no allowing


GitLogins = Callable[[str], Login | None]  # from a repository's address


def host_of(url: str) -> str | None:
    found = _ADDRESS.fullmatch(url)
    return ":".join(filter(None, (found["host"], found["port"]))) if found else None


def of_user(url: str) -> Login | None:
    """Git as the user has set it up, with credential helpers, `insteadOf` and ssh keys. It never prompts."""
    own = {name: value for name, value in os.environ.items() if not remote.OF_REPOSITORY.fullmatch(name)}
    quiet = {"GIT_TERMINAL_PROMPT": "0", "GCM_INTERACTIVE": "never", "GIT_ALLOW_PROTOCOL": "http:https:ssh"}
    return Login(url, own | quiet)


def of_gitlab(
    gitlab: str, token: str, projects: tuple[str, ...], ca_file: str | None, url: str
) -> Login | None:
    """The bot's token, for the listed projects of its own GitLab. The address is built anew from these."""
    home, found = urlsplit(gitlab), _ADDRESS.fullmatch(url)
    if not found or all(one.startswith("!") for one in projects) or found["host"].lower() != home.hostname:
        return None
    project = found["path"].strip("/").removesuffix(".git")
    if found["scheme"] in ("http", "https"):
        if (found["port"] and int(found["port"])) not in (home.port, None if home.port else 443):
            return None
        top = f"{home.path.strip('/')}/".lstrip("/")
        project = project.removeprefix(top) if project.startswith(top) else ""
    is_plain = re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)+", project, re.ASCII) and ".git/" not in project
    if not is_plain or not selected(project.lower(), [pattern.lower() for pattern in projects]):
        return None
    header = {"GIT_CONFIG_VALUE_0": f"Authorization: {logins.basic('daytwo', token)}"}  # http.extraHeader
    return Login(f"{gitlab}/{project}.git", remote.environment(30, ca_file) | header, is_granted=True)
