"""What people ask of the bot in notes, and whether they may.

The notes are the record: a waiver stands for as long as its note does. A command that is refused gets
an answer, and counts for nothing from then on.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache

from bot.gitlab.model import DEVELOPER, MAINTAINER, REPORTER, MergeRequest, Note
from bot.model.findings import STATES, Finding, Report, Waiver
from bot.service import markers

COMMAND = re.compile(r"\s*`?/daytwo(?![\w/.-])", re.IGNORECASE)

USAGE = """daytwo knows these commands, each at the start of a comment:

- `/daytwo check` reviews the latest commit again.
- `/daytwo explain ID` tells what a policy checks, and why.
- `/daytwo waive FINDING reason` accepts a finding in this merge request. It needs a reason."""

_ROLES = {REPORTER: "Reporter", DEVELOPER: "Developer", MAINTAINER: "Maintainer"}
_REASON_LENGTH = 500


@dataclass(frozen=True)
class NoteCommand:
    note: int
    user: str
    verb: str
    argument: str = ""  # a policy or a finding
    reason: str = ""
    refusal: str | None = None


def unanswered(
    request: MergeRequest, notes: Sequence[Note], bot: int, role_of: Callable[[int], int]
) -> list[NoteCommand]:
    answered = {answer.number("note") for answer in markers.own("answer", notes, bot)}
    role_of = cache(role_of)
    return [
        _judged(_parsed(note), request, note.author, role_of)
        for note in notes
        if note.author != bot and COMMAND.match(note.body) and note.id not in answered
    ]


def waived(report: Report, commands: Sequence[NoteCommand]) -> Report:
    waivers = {command.argument: command for command in commands if command.verb == "waive"}
    named = [finding for finding in report.findings if finding.fingerprint in waivers]

    def judged(finding: Finding) -> Finding:
        # A waiver covers the milder consequences of its finding's cause, and never a worse one.
        covering = (
            one for one in named if one.lead and one.lead == finding.lead and one.order <= finding.order
        )
        ids = (finding.fingerprint, finding.cause, *(one.fingerprint for one in covering))
        waiver = next((waivers[id] for id in ids if id in waivers), None)
        if waiver is None or finding.state not in ("new", "existing"):
            return finding
        return replace(finding, state="waived", waiver=Waiver(waiver.reason, f"@{waiver.user}"))

    findings = sorted(map(judged, report.findings), key=lambda finding: STATES.index(finding.state))
    if_merged = report.if_merged and waived(report.if_merged, commands)
    return replace(report, findings=tuple(findings), if_merged=if_merged)


def _parsed(note: Note) -> NoteCommand:
    """Backticks come along when a command or a finding is copied from the comment."""
    words = COMMAND.sub("", note.body, count=1).split()
    verb, argument = (word.strip("`") for word in [*words, "", ""][:2])
    verb = verb.lower().rstrip(".!")
    argument = argument.rstrip(":,`").lower() if verb == "waive" else argument
    return NoteCommand(note.id, note.username, verb, argument, " ".join(words[2:])[:_REASON_LENGTH])


def _judged(
    command: NoteCommand, request: MergeRequest, author: int, role_of: Callable[[int], int]
) -> NoteCommand:
    if command.verb == "check":
        needed = MAINTAINER if request.from_fork else 0 if author == request.author else DEVELOPER
    elif command.verb == "explain" and command.argument:
        needed = 0 if author == request.author else REPORTER
    elif command.verb == "waive" and command.reason:
        needed = MAINTAINER
    else:
        return replace(command, refusal=USAGE)
    if needed and role_of(author) < needed:
        refusal = f"`/daytwo {command.verb}` needs the {_ROLES[needed]} role here, so nothing was done."
        return replace(command, refusal=refusal)
    return command
