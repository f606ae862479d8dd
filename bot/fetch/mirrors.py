"""DAYTWO_MIRRORS: where to ask instead of the address that a repository names."""

import os
import re
from collections.abc import Mapping

from bot.plumbing.errors import CannotCheck

Mirrors = Mapping[str, str]  # prefixes, with no slash at the end

_FROM = re.compile(r"[a-z][a-z\d+.-]*://[^,]*|[\w.-]+@[\w.-]+:[^,]*")
_TO = re.compile(r"(https?|oci)://[^/@?#,=]+(/[^@?#,=]*)?")


def parse(text: str) -> Mirrors:
    """ValueError names a pair by its number, since its text may hold a password."""
    mirrors: dict[str, str] = {}
    for number, pair in enumerate(text.split(), 1):
        source, _, target = pair.partition("=")
        if "@" in target:
            raise ValueError(f"pair {number} holds a login; use `helm repo add` or `helm registry login`")
        if not (_FROM.fullmatch(source) and _TO.fullmatch(target)):
            raise ValueError(
                f"pair {number} must look like oci://ghcr.io=oci://mirror.example.com/ghcr, "
                "with an http, https or oci URL after the =, and spaces between pairs"
            )
        if mirrors.setdefault(source.rstrip("/"), target.rstrip("/")) != target.rstrip("/"):
            raise ValueError(f"pair {number} gives a second mirror for the same prefix")
    return mirrors


def configured() -> Mirrors:
    try:
        return parse(os.environ.get("DAYTWO_MIRRORS", ""))
    except ValueError as error:
        raise CannotCheck(f"DAYTWO_MIRRORS: {error}") from None


def mirrored(url: str, mirrors: Mirrors) -> str:
    """The longest prefix decides. An address on a mirror stays, so that mapping it twice does no harm."""
    table = {target: target for target in mirrors.values()} | dict(mirrors)
    prefix = max((prefix for prefix in table if _starts_with(url, prefix)), key=len, default=None)
    if prefix is None:
        return url
    rest = url.removeprefix(prefix)
    return table[prefix] + (f"/{rest.lstrip('/')}" if prefix.endswith(":") else rest)


def _starts_with(url: str, prefix: str) -> bool:
    """In whole names: github.com/team is no prefix of github.com/teams."""
    rest = url.removeprefix(prefix)
    return url.startswith(prefix) and (prefix.endswith(":") or rest in ("", ".git") or rest[0] in "/?")
