"""Which events queue a reconcile. Only ids and a branch's name are taken from a payload."""

from typing import Any

from bot.gitlab.model import Address
from bot.kube.objects import dig
from bot.service.branches import Branch
from bot.service.commands import COMMAND
from bot.service.work_queue import Reason

_REF_BYTES = 1024


def merge_request_to_queue(payload: Any) -> tuple[Address, Reason] | None:
    kind, about = dig(payload, "object_kind"), dig(payload, "object_attributes")
    project = dig(payload, "project", "id") or dig(about, "target_project_id")
    reason: Reason
    if kind == "merge_request" and _changes_code(about, dig(payload, "changes")):
        iid, reason = dig(about, "iid"), "change"
    elif kind == "note" and _is_command(about):
        iid, reason = dig(payload, "merge_request", "iid"), "activity"
    elif kind == "pipeline" and dig(payload, "merge_request"):
        # Never a change: daytwo's own statuses cause these events too. The pipeline may be a fork's.
        iid, reason = dig(payload, "merge_request", "iid"), "activity"
        project = dig(payload, "merge_request", "target_project_id")
    else:
        return None
    return (Address(project, iid), reason) if _is_id(project) and _is_id(iid) else None


def branch_with_pipeline(payload: Any) -> Branch | None:
    """Even if the event names a merge request: a branch's pipeline gates all that come from the branch."""
    about, project = dig(payload, "object_attributes"), dig(payload, "project", "id")
    ref = dig(about, "ref")
    if dig(payload, "object_kind") != "pipeline" or dig(about, "tag") or not _is_id(project):
        return None
    if dig(about, "source") in ("merge_request_event", "parent_pipeline") or not isinstance(ref, str):
        return None
    return Branch(project, ref) if 0 < len(ref.encode()) <= _REF_BYTES else None


def _is_id(number: Any) -> bool:
    return type(number) is int and 0 < number < 2**63


def _changes_code(about: Any, changes: Any) -> bool:
    if dig(about, "action") == "update":
        ready = dig(changes, "draft", "current") is False
        return bool(dig(about, "oldrev") or dig(changes, "target_branch") or ready)
    return dig(about, "action") in ("open", "reopen")


def _is_command(about: Any) -> bool:
    """The bot's own notes start with a marker, so none of them is a command."""
    text = dig(about, "note")
    written = dig(about, "action") in ("create", None) and not dig(about, "system")
    return written and isinstance(text, str) and bool(COMMAND.match(text))
