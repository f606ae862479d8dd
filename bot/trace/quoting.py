"""From the lines behind an occurrence to places with excerpts that are fit to be shown."""

import re
from functools import cache, partial

from bot.analysis.edits import Edits, lines_of
from bot.git.tree import Tree
from bot.kube.redaction import Redactor, is_secret_field
from bot.model.findings import Lines, Location, Occurrence, Place
from bot.trace import excerpts
from bot.trace.leads import Lead
from bot.trace.places import Places, Target

_SECRET = re.compile(r"""\bkind["']?:\s*["']?Secret\b""")


class Quoter:
    def __init__(self, tree: Tree, edits: Edits, redactor: Redactor) -> None:
        self._edits, self._redactor = edits, redactor
        self._lines = cache(partial(lines_of, tree))
        self._holds_secret = cache(lambda path: any(map(_SECRET.search, self._lines(path))))

    def given(self, location: Location, hides_values: bool) -> Lines:
        """For a line that a check names itself."""
        # If the chart does not render, the redactor does not know its Secrets.
        hidden = hides_values or self._holds_secret(location.path)
        return Lines((self._place(Lead(location, "template"), hidden),))

    def traced(self, found: Occurrence, target: Target, places: Places, hides_values: bool) -> Lines:
        hidden = hides_values or bool(target.path and is_secret_field(target.object, target.path))
        printed = repr((found.cause, found.evidence, found.object))
        quoted = tuple(self._place(lead, hidden, printed) for lead in places.leads)
        return Lines(quoted, places.origin, places.is_edited, self._suggestion(quoted[0].location, found))

    def _place(self, lead: Lead, secret: bool, printed: str = "") -> Place:
        line, hidden = self._line(lead.location), secret or lead.hidden
        # Another value on the same line may feed a Secret.
        hidden |= lead.role == "value" and bool(re.search(r"[{\[][^,{\[]*,", line))
        before = self._edits.before(lead.location)
        return Place(lead.location, lead.role, excerpts.of(line, before, hidden, self._redactor, printed))

    def _suggestion(self, location: Location, found: Occurrence) -> str | None:
        """Only where the wrong word stands in the line itself, once, and nothing in that line is hidden."""
        if not found.pointer.correction:
            return None
        line, (wrong, right) = self._line(location), found.pointer.correction
        parts = re.split(rf"(?<![\w./-]){re.escape(wrong)}(?![\w./-])", line)
        is_plain = "{{" not in line and excerpts.is_public(line, self._redactor)
        return (
            right.join(parts)
            if len(parts) == 2 and is_plain and self._redactor.text(right) == right
            else None
        )

    def _line(self, location: Location) -> str:
        line = location.line or 0
        return "".join(self._lines(location.path)[line - 1 : line])
