"""Values that were there and are now empty: the usual trace of a renamed value or variable."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from bot.kube import fields
from bot.kube.fields import FieldPath
from bot.model.snapshot import Snapshot
from bot.plumbing import limits

# What Go's templates print for a value that does not exist.
_NOTHING = re.compile(r"<nil>|<no value>")
# A longer text is rather a dump of the chart's values than a setting; what uses them is compared anyway.
_LONGEST_OPENED = 100_000
_NULL = re.compile(rb"""([\w./-]+)["']?: +null\b""")
# YAML outside `templates/` is mostly values, where a null does stand for a value that is missing.
_PRINTED = re.compile(r"(.*/)?templates/.*|.*(?<!schema)\.json")


def emptied(old: Any, new: Any, path: FieldPath = ()) -> Iterator[tuple[FieldPath, Any, Any]]:
    """A key that is taken out, or set to `[]` or `{}`, is a decision and is left alone."""
    if old == new or old in (None, "", [], {}) or len(path) > limits.YAML_NESTING:
        return
    if new in (None, "") and not (isinstance(old, dict) and path[-1] in ("annotations", "labels")):
        yield path, old, new
    elif isinstance(old, dict) and isinstance(new, dict):
        for key in (key for key in old if key in new):
            yield from emptied(old[key], new[key], (*path, key))
    elif isinstance(old, list) and isinstance(new, list):
        for index, before in fields.counterparts(old, new):
            yield from emptied(before, new[index], (*path, index))
    elif isinstance(old, str) and isinstance(new, str) and max(len(old), len(new)) <= _LONGEST_OPENED:
        before, after = fields.opened(old), fields.opened(new)
        if not isinstance(before, str) and not isinstance(after, str):
            yield from emptied(before, after, path)
        elif (_NOTHING.search(new) and not _NOTHING.search(old)) or _lost_its_end(old, new):
            yield path, old, new


def typed_nulls(snapshot: Snapshot) -> Counter[str]:
    """The keys after which the charts' templates and JSON files spell out `null`."""
    files = (item for node in snapshot.releases if node.chart for item in node.chart.contents.items())
    texts = (text for name, text in files if _PRINTED.fullmatch(name) and b"null" in text)
    return Counter(key.decode() for text in texts for key in _NULL.findall(text))


def _lost_its_end(old: str, new: str) -> bool:
    """As `web:1.2` becomes `web:`, or `--port=80` becomes `--port=`."""
    return old.startswith(new) and new.endswith((":", "=", "://"))
