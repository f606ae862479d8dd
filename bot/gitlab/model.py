"""What daytwo needs to know of GitLab's objects, and the two ways in which GitLab fails."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from bot.plumbing.errors import CannotCheck

REPORTER, DEVELOPER, MAINTAINER = 20, 30, 40

StatusState = Literal["pending", "running", "success", "failed", "canceled", "skipped"]


class Unavailable(CannotCheck):
    """Worth trying again. If it was a write, GitLab may have saved it all the same."""

    def __init__(self, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class Refused(CannotCheck):
    """GitLab understood, and said no."""

    def __init__(self, message: str, code: int) -> None:
        super().__init__(message)
        self.code = code


class Address(NamedTuple):
    """Which merge request: the target project's id, and its number there."""

    project: int
    iid: int

    def __str__(self) -> str:
        return f"{self.project}!{self.iid}"

    @classmethod
    def parse(cls, text: str) -> "Address":
        return cls(*map(int, text.split("!")))


class GitLabProject(NamedTuple):
    id: int
    path: str
    has_ci: bool


class Pipeline(NamedTuple):
    id: int
    project: int
    sha: str
    ref: str
    status: str  # computed from its jobs and statuses, daytwo's included
    is_external: bool  # a commit status created it
    is_invalid: bool  # its configuration has errors

    @property
    def is_for_branch(self) -> bool:
        return not self.ref.startswith("refs/merge-requests/")


class PipelineJob(NamedTuple):
    """A CI job or a commit status: a pipeline counts them alike."""

    name: str
    is_skipped: bool  # or manual and optional


class DiffRefs(NamedTuple):
    base_sha: str
    start_sha: str
    head_sha: str


@dataclass(frozen=True)
class MergeRequest:
    address: Address
    is_open: bool
    head: str  # empty until GitLab has prepared the merge request
    source_project: int | None  # None: a fork that was deleted
    source_branch: str
    target_branch: str
    author: int | None
    pipeline: Pipeline | None  # can be that of an older commit
    diff: DiffRefs | None  # likewise
    activity: str  # changes when somebody writes a note

    @property
    def from_fork(self) -> bool:
        return self.source_project != self.address.project


@dataclass(frozen=True)
class Note:
    id: int
    discussion: str
    author: int
    username: str
    body: str
    resolved: bool = False
    resolved_by: int | None = None
    resolved_by_push: bool = False  # GitLab did it in the pusher's name, because the line changed


class Position(NamedTuple):
    """A line of a merge request's diff. An added line has no `old_line`."""

    old_path: str
    new_path: str
    old_line: int | None
    new_line: int


class Gate(NamedTuple):
    """Where a status goes: a pipeline, or else a branch's commit."""

    project: int
    sha: str
    pipeline: int | None = None
    ref: str | None = None


class Status(NamedTuple):
    state: StatusState
    description: str

    @property
    def is_final(self) -> bool:
        return self.state not in ("pending", "running")

    @property
    def passes(self) -> bool:
        return self.state in ("success", "skipped")
