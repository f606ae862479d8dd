"""Making the bot's notes match a result. Each function writes only the difference, so it can be repeated."""

from bot.gitlab.client import GitLab
from bot.gitlab.model import Refused
from bot.service import markers
from bot.service.logs import log
from bot.service.observed import Observed
from bot.service.results import OPEN_THREADS, Result

_THREADS_EVER = 3 * OPEN_THREADS


def answer(gitlab: GitLab, observed: Observed, note: int, text: str) -> None:
    """As a note of its own: a reply would make a thread, which can block the merge until it is resolved."""
    gitlab.add_note(observed.request.address, markers.marked("answer", text, note=note))


def write_comment(gitlab: GitLab, observed: Observed, result: Result) -> None:
    address = observed.request.address
    body = observed.as_comment(result.comment, result.status if result.is_verdict else None)
    if observed.comment is None:
        if result.needs_comment:
            gitlab.add_note(address, body)
    elif observed.comment.note.body != body:
        gitlab.edit_note(address, observed.comment.note, body)
    for extra in observed.comments[1:]:
        gitlab.delete_note(address, extra.note)


def write_threads(gitlab: GitLab, observed: Observed, result: Result) -> bool:
    """False if some must wait until GitLab has the diff of this commit."""
    if result.blocking is None:
        return True
    address, diff = observed.request.address, observed.request.diff
    present: set[tuple[str, int]] = set()
    still_open = 0
    for marked in observed.threads:
        note, finding, place = marked.note, marked.fields.get("finding", ""), marked.number("place")
        wanted = finding in result.blocking and (finding, place) not in present
        present.add((finding, place))
        # One that a person resolved stays so: the status still holds the merge.
        reopen = wanted and note.resolved and (note.resolved_by == gitlab.user or note.resolved_by_push)
        if reopen or not (wanted or note.resolved):
            gitlab.resolve_thread(address, note, resolved=not wanted)
        still_open += wanted and (reopen or not note.resolved)
    room = max(0, min(OPEN_THREADS - still_open, _THREADS_EVER - len(observed.threads)))
    missing = [thread for thread in result.threads if (thread.finding, thread.place) not in present][:room]
    if diff is None or diff.head_sha != observed.request.head:
        return not missing
    for thread in missing:
        further = {"place": thread.place} if thread.place else {}
        body = markers.marked("thread", thread.text, finding=thread.finding, **further)
        try:
            gitlab.open_thread(address, body, diff, thread.position)
        except Refused as error:
            log.warning("a finding has no thread, and stands in the comment alone: %s", error)
    return True
