"""Which events call for a look. Nothing but two numbers is taken from a payload."""

from typing import Any

from bot.gitlab.model import Address
from bot.service.agenda import Reason
from bot.service.commands import COMMAND


def call_for_look(payload: Any) -> tuple[Address, Reason] | None:
    kind, about = _at(payload, "object_kind"), _at(payload, "object_attributes")
    reason: Reason
    if kind == "merge_request" and _changes_code(about, _at(payload, "changes")):
        iid, reason = _at(about, "iid"), "change"
    elif kind == "note" and _is_command(about):
        iid, reason = _at(payload, "merge_request", "iid"), "news"
    else:
        return None
    project = _at(payload, "project", "id") or _at(about, "target_project_id")
    if all(type(number) is int and 0 < number < 2**63 for number in (project, iid)):
        return Address(project, iid), reason
    return None


def _changes_code(about: Any, changes: Any) -> bool:
    if _at(about, "action") == "update":
        ready = _at(changes, "draft", "current") is False
        return bool(_at(about, "oldrev") or _at(changes, "target_branch") or ready)
    return _at(about, "action") in ("open", "reopen")


def _is_command(about: Any) -> bool:
    """The bot's own notes start with a marker, so none of them is a command."""
    text = _at(about, "note")
    written = _at(about, "action") in ("create", None) and not _at(about, "system")
    return written and isinstance(text, str) and bool(COMMAND.match(text))


def _at(value: Any, *path: str) -> Any:
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value
