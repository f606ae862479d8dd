"""One file's faults as occurrences: each at its line, with its corrected line and its waiver."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from bot.checks.api_pinning import kubectl
from bot.checks.api_pinning.allow import Allow, Subject, allows
from bot.checks.api_pinning.calls import Target
from bot.checks.api_pinning.rules import PinRules
from bot.checks.api_pinning.scan import Lines, Placed, Scan
from bot.kube.redaction import may_hold_password
from bot.model.findings import Location, Occurrence
from bot.model.messages import variant
from bot.model.policy import Policy

# Users' waivers hold fingerprints that are made from these strings, so they never change.
_UNUSED_KEYS = {
    "no-reason": "it gives no reason",
    "bad-date": "its date is not written like 2027-03-01",
    "no-finding": "the next call has no finding of that policy",
    "no-policy": "the policies that check calls are ",
}


class _Found(NamedTuple):
    occurrence: Occurrence
    line: int
    subject: Subject
    edit: tuple[int, str, str] | None  # at that offset, the old text and the new


def in_file(
    path: str,
    scan: Scan,
    rendered: Mapping[tuple[str, Placed], Sequence[Target]],
    rules: PinRules,
    policy: str,
    read: Callable[[], str],
) -> Iterator[Occurrence]:
    found = [*_of_calls(path, scan, rendered, rules), *_of_references(scan, rules)]
    corrected = _corrected_lines([each.edit for each in found if each.edit], read)
    subjects = [_subject(placed) for placed in scan.calls] + [each.subject for each in found]
    ours = [allow for allow in allows(path, scan.comments, subjects) if allow.policy == policy]
    waiving = {allow.subject.first: allow for allow in ours if allow.subject and not allow.problem}
    used = set()
    for occurrence, line, subject, edit in found:
        allow = waiving.get(subject.first)
        used.add(allow)
        line, suggestion = corrected[edit[0]] if edit else (line, None)
        yield replace(
            occurrence,
            key=f"{path} {occurrence.key}",
            location=Location(path, line),
            suggestion=suggestion,
            rule=occurrence.code,
            waiver=allow.granted if allow else None,
        )
    # Another scenario than those rendered may give such a call the resource that the comment is about.
    unsettled = [each for each in scan.calls if not all(kubectl.is_known(t.name) for t in each.call.targets)]
    used |= {waiving.get(placed.first_line) for placed in unsettled}
    for allow in ours:
        if allow not in used:
            yield unused_allow(path, allow, allow.problem or "no-finding")


def for_no_policy(path: str, scan: Scan, peers: Sequence[Policy]) -> Iterator[Occurrence]:
    ids = [peer.id for peer in peers]
    for allow in allows(path, scan.comments, ()):
        if allow.policy not in ids:
            yield unused_allow(path, allow, "no-policy", ", ".join(ids))


def unused_allow(path: str, allow: Allow, why: str, policies: str = "") -> Occurrence:
    return Occurrence(
        "allow-unused",
        "warning",
        cause={"policy": allow.policy, "why": variant(why), "policies": policies},
        key=f"{path} allow {allow.policy} {_UNUSED_KEYS[why]}{policies}",
        location=Location(path, allow.line),
        gap=True,
    )


def _subject(placed: Placed) -> Subject:
    return Subject(placed.first_line, placed.last_line, placed.script)


def _of_calls(
    path: str, scan: Scan, rendered: Mapping[tuple[str, Placed], Sequence[Target]], rules: PinRules
) -> Iterator[_Found]:
    scripts: dict[int, list[tuple[Placed, list[Target]]]] = defaultdict(list)
    for placed in scan.calls:
        targets = list(placed.call.targets)
        if filled_in := rendered.get((path, placed)):
            targets = [*filled_in, *(target for target in targets if kubectl.is_known(target.name))]
        scripts[placed.script].append((placed, targets))
    for calls in scripts.values():
        probed = rules.probed(target for _, targets in calls for target in targets)
        for placed, targets in calls:
            reported = set()
            for target, (occurrence, correction) in rules.of_call(placed.call.verb, targets, probed):
                if (occurrence.key, occurrence.field) not in reported:
                    reported.add((occurrence.key, occurrence.field))
                    edit = (
                        (target.place, target.name, correction)
                        if correction and target.place is not None
                        else None
                    )
                    key = f"{placed.identity} {occurrence.key}"
                    yield _Found(replace(occurrence, key=key), placed.line, _subject(placed), edit)


def _of_references(scan: Scan, rules: PinRules) -> Iterator[_Found]:
    for api_version, kind, lookup, place, line in scan.references:
        for occurrence, correction in rules.of_reference(api_version, kind, lookup):
            yield _Found(
                occurrence, line, Subject(line, line, line), (place, api_version, correction or api_version)
            )


def _corrected_lines(
    edits: list[tuple[int, str, str]], read: Callable[[], str]
) -> dict[int, tuple[int, str | None]]:
    """For each edit's offset: its line's number, and that line with all of its edits made."""
    lines = Lines(read() if edits else "")
    texts: dict[int, str] = {}
    for place, old, new in sorted(set(edits), reverse=True):
        number, column = lines.number(place), lines.column(place)
        text = texts.get(number) or lines.text(number)
        texts[number] = text[:column] + new + text[column + len(old) :]
    # A suggestion repeats a whole line.
    safe = {number: text for number, text in texts.items() if not may_hold_password(text)}
    return {place: (lines.number(place), safe.get(lines.number(place))) for place, _, _ in edits}
