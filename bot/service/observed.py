"""A merge request's observed state: its commit, the commands in its notes, and what the bot wrote."""

from dataclasses import dataclass
from functools import cached_property, partial

from bot.gitlab.client import GitLab
from bot.gitlab.model import MergeRequest, Note, Status
from bot.plumbing import cache
from bot.service import commands, markers
from bot.service.commands import NoteCommand
from bot.service.markers import Marked


@dataclass(frozen=True)
class Observed:
    request: MergeRequest
    commands: list[NoteCommand]  # those without an answer
    comments: list[Marked]  # the first is the bot's comment; any others are duplicates to delete
    threads: list[Marked]
    last_note: int

    @property
    def comment(self) -> Marked | None:
        return self.comments[0] if self.comments else None

    @property
    def acted_on(self) -> int:
        """The last command that the comment has taken into account."""
        return self.comment.number("asked") if self.comment else 0

    @property
    def accepted(self) -> list[NoteCommand]:
        """The commands that bear on the verdict."""
        return [
            command for command in self.commands if command.verb in ("check", "waive") and not command.refusal
        ]

    @property
    def head_known_after(self) -> int:
        """The last note that was there when the bot first saw this commit."""
        if self.comment and self.comment.fields.get("head") == self.request.head:
            return self.comment.number("after")
        return self.last_note

    @property
    def awaits_approval(self) -> bool:
        """A note names no commit, so it approves only one that the bot had seen before it was written."""
        checks = [command.note for command in self.accepted if command.verb == "check"]
        return self.request.from_fork and max(checks, default=0) <= self.head_known_after

    @cached_property
    def digest(self) -> str:
        """Differs when a verdict no longer holds. A push to the target branch does not change it."""
        accepted = [(command.note, command.argument, command.reason) for command in self.accepted]
        return cache.key(self.request.head, self.request.target_branch, accepted)[:16]

    def as_comment(self, text: str, verdict: Status | None) -> str:
        asked = max((command.note for command in self.accepted), default=0) if verdict else self.acted_on
        return markers.marked(
            "comment",
            text,
            head=self.request.head,
            after=self.head_known_after,
            asked=asked,
            subject=self.digest if verdict else "",
            status=verdict.state if verdict else "",
        )


def observe(gitlab: GitLab, request: MergeRequest) -> Observed:
    notes: list[Note] = gitlab.notes(request.address)
    return Observed(
        request,
        commands.unanswered(request, notes, gitlab.user, partial(gitlab.role, request.address.project)),
        markers.own("comment", notes, gitlab.user),
        markers.own("thread", notes, gitlab.user),
        max((note.id for note in notes), default=0),
    )
