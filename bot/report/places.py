"""A finding's lines in the repository, shown as a compiler shows them."""

import re
from os.path import commonprefix

from bot.model.findings import Excerpt, Finding, Location
from bot.plumbing.phrases import some

_EXCERPTS = 3  # of related places
_LISTED = 5
_WORD = re.compile(r"[\w./+-]+|.")


def lines(finding: Finding, brief: bool = False) -> list[str]:
    if not finding.location:
        return []
    if brief:
        return [f"--> {finding.location}"]
    quoted = [place for place in finding.related if place.role != "also"][:_EXCERPTS]
    width = max(len(str(at.line or "")) for at in (finding.location, *(place.location for place in quoted)))
    found = [f"--> {finding.location}", *_excerpt(finding.location, finding.excerpt, width)]
    for place in quoted:
        found += [f"::: {place.location}", *_excerpt(place.location, place.excerpt, width)]
    if rest := [str(place.location) for place in finding.related if place not in quoted]:
        found.append(f"also at: {some(rest, _LISTED)}")
    return found


def _excerpt(location: Location, excerpt: Excerpt | None, width: int) -> list[str]:
    if not excerpt or not location.line or not excerpt.text:
        return []
    mark = _underline(excerpt.text, excerpt.before) if excerpt.before else ""
    return [f" {location.line:>{width}} | {excerpt.text}", *([f" {'':>{width}} | {mark}"] if mark else [])]


def _underline(text: str, before: str) -> str:
    """Under the words that replaced others. None if the line has little in common with the old one."""
    new, old = _WORD.findall(text), _WORD.findall(before)
    start = len(commonprefix([new, old]))
    end = len(commonprefix([new[start:][::-1], old[start:][::-1]]))
    lead, now, was = "".join(new[:start]), "".join(new[start : len(new) - end]), old[start : len(old) - end]
    if not (lead.strip(" -") and now.strip() and was):
        return ""
    return f"{' ' * len(lead)}{'^' * len(now)} was {''.join(was).strip()}"
