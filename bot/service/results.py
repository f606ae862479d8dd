"""What a merge request should show: a report turned into a comment, threads and a status."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from pathlib import Path

from bot.git.repository import Repository
from bot.gitlab import positions
from bot.gitlab.model import MergeRequest, Position, Status, StatusState
from bot.model.findings import Finding, Report
from bot.plumbing.escaping import code
from bot.plumbing.phrases import count
from bot.report import markdown, once, wording
from bot.service import commands
from bot.service.commands import NoteCommand
from bot.service.observed import Observed

OPEN_THREADS = 10
UNCHECKED = "could not check"


@dataclass(frozen=True)
class Thread:
    finding: str
    text: str
    position: Position
    place: int = 0  # which of the finding's places


@dataclass(frozen=True)
class Result:
    comment: str
    status: Status | None
    # If false, no comment is created, but an existing one is still updated.
    needs_comment: bool = True
    is_early: bool = False  # the run goes on
    threads: tuple[Thread, ...] = ()
    blocking: tuple[str, ...] | None = None  # findings whose threads stay open; None: not known
    idle_waivers: tuple[int, ...] = ()  # notes that name no finding

    @property
    def is_verdict(self) -> bool:
        return self.blocking is not None


SILENCE = Result("", None, needs_comment=False)  # for a project that has neither a hook nor a chart


def stamp(request: MergeRequest) -> str:
    """Ends every description, so that GitLab itself records what a status is about."""
    return f"({request.head[:8]} into {request.target_branch[:120]})"


def status(request: MergeRequest, state: StatusState, words: str) -> Status:
    end = stamp(request)
    return Status(state, f"{words[: 254 - len(end)]} {end}")  # GitLab takes 255 characters


def of_report(report: Report, observed: Observed, repo: Path) -> Result:
    report = commands.waived(report, observed.accepted)
    assert report.base and report.head
    fork_point = Repository(repo).merge_base(report.base, report.head)  # where GitLab's diff starts
    changed = positions.changed_files(repo, fork_point, report.head)
    words = f"advisory: {wording.summary(report)}" if report.advisory else wording.summary(report)
    blocks = report.verdict == "fail" and not report.advisory
    return Result(
        markdown.render(report),
        status(observed.request, "failed" if blocks else "success", words),
        needs_comment=_needs_comment(report, changed) or bool(observed.accepted),
        # An open thread can block a merge too.
        threads=tuple(islice(_threads(report, repo, fork_point, changed), OPEN_THREADS)) if blocks else (),
        blocking=tuple(found.fingerprint for found in report.findings if found.blocks and blocks),
        idle_waivers=_idle(observed.accepted, report),
    )


def of_early_report(report: Report, observed: Observed, jobs_left: int) -> Result | None:
    """None unless an error is certain."""
    report = commands.waived(report, observed.accepted)
    if report.verdict != "fail":
        return None
    errors = tuple(finding for finding in report.findings if finding.blocks)
    text = markdown.render(replace(report, findings=errors, changes=(), if_merged=None))
    rest = f"⏳ Still rehearsing {count(jobs_left, 'scenario')}; there may be more to come."
    return Result(f"{text}\n{rest}", None, is_early=True)


def of_failure(
    cause: str, request: MergeRequest, advisory: bool, then: str = "To try again, comment `/daytwo check`."
) -> Result:
    """Never green. In advisory mode it is skipped, the one state that neither passes nor blocks."""
    text = markdown.render(Report(head=request.head, error=cause, advisory=advisory))
    state: StatusState = "skipped" if advisory else "failed"
    return Result(f"{text}\n{then}", status(request, state, UNCHECKED))


def of_outage(cause: str, request: MergeRequest, advisory: bool) -> Result:
    then = "daytwo keeps trying, and gives its verdict when the host is back."
    return replace(of_failure(cause, request, advisory, then), is_early=True)


def of_unapproved_fork(request: MergeRequest, advisory: bool) -> Result:
    text = (
        "### ⏸️ daytwo is waiting for a Maintainer\n\n"
        f"Commit {code(request.head[:12])} comes from a fork, and has not been checked. Rehearsing it runs"
        " its templates on daytwo's machines. A Maintainer who has read it can allow that by commenting"
        " `/daytwo check`, for this commit only."
    )
    state: StatusState = "skipped" if advisory else "pending"
    return Result(text, status(request, state, "waiting for a Maintainer's /daytwo check"))


def without_gate(result: Result, reason: str) -> Result:
    """Adds a warning that GitLab refused the status, so that nobody trusts the green pipeline."""
    if result.status is None or result.status.passes:
        return result
    warning = (
        f"⚠️ **This does not hold the merge:** {code(reason)}. If that is about permission: on a protected"
        " branch daytwo needs the role that may push there, and in a fork it needs the Developer role."
    )
    return replace(result, comment=f"{result.comment.rstrip()}\n\n{warning}")


def _needs_comment(report: Report, changed: Mapping[str, str | None]) -> bool:
    """A waived finding counts if the change edits the file that holds its waiver, such as a script."""
    return bool(report.changes or report.if_merged or report.unchecked or report.conflict) or any(
        found.state in ("new", "fixed") or (found.waiver and found.waiver.by.rpartition(":")[0] in changed)
        for found in report.findings
    )


def _threads(
    report: Report, repo: Path, fork_point: str, changed: Mapping[str, str | None]
) -> Iterator[Thread]:
    @cache
    def lines(path: str) -> dict[int, Position]:
        assert report.head
        return positions.positions(repo, fork_point, report.head, path, changed[path])

    def position(found: Finding) -> Position | None:
        path, line = found.location or ("", None)
        return lines(path).get(line) if line and path in changed else None

    for found in once.by_place(finding for finding in report.findings if finding.state == "new"):
        for one in (found, *found.consequences):
            if one.blocks and (at := position(one)):
                yield Thread(found.fingerprint, markdown.finding(found, suggest=one is found), at)
                break
        for number, other in enumerate(_further_places(found) if found.blocks else (), 1):
            if at := position(other):
                yield Thread(found.fingerprint, markdown.finding(other), at, number)


def _further_places(found: Finding) -> Iterator[Finding]:
    """Where one finding lists several objects that break a rule, each has a line to edit."""
    if found.is_rule and len(found.objects) > 1:
        for place in found.related:
            if place.role == "also":
                yield replace(found, location=place.location, excerpt=place.excerpt, related=())


def _idle(given: Sequence[NoteCommand], report: Report) -> tuple[int, ...]:
    known = {id for finding in report.findings for id in (finding.fingerprint, finding.cause)}
    return tuple(one.note for one in given if one.verb == "waive" and one.argument not in known)
