"""What to review."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from bot.fetch.git_logins import GitLogins
from bot.fetch.hosts import allowed_hosts
from bot.model.scenario import Scenario
from bot.plumbing.cache import Store


@dataclass(frozen=True)
class Request:
    repo: Path  # a working tree, a plain folder or a bare mirror
    head: str | None = None  # None: the working tree
    base: str | None = None  # compared from its merge base with the head
    config: Path | None = None  # serves both sides
    rules_from: str | None = None  # the revision whose policies, waivers and mode judge; None: the head
    scenarios: tuple[str, ...] = ()  # globs
    charts: tuple[str, ...] = ()  # globs
    only: tuple[str, ...] = ()  # globs of the policies to run
    store: Store | None = None  # None: a cache that ends with the run
    dependency_hosts: tuple[str, ...] | None = field(default_factory=allowed_hosts)  # None: any host
    logins: GitLogins = lambda _: None  # for git repositories that a stranger cannot fetch
    merged: Literal["no", "yes", "if possible"] = "no"  # judge the merge into `base`, against its tip
    whole: bool = False  # render every release, even those that the change cannot affect
    # Told how many of a scenario's releases are about to be rendered, so that other workers can take some.
    announce: Callable[[Scenario, int], None] = lambda *_: None
