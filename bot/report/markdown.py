"""The report as a merge request comment. All that a chart or a user wrote stands in code blocks."""

from collections.abc import Iterator, Sequence

from bot.model.findings import SEVERITIES, STATES, Finding, Report
from bot.plumbing.escaping import code, fenced, folded, lines_of
from bot.plumbing.phrases import count, some
from bot.report import changes, digest, once, wording

# GitLab refuses a note of over a million bytes, and nobody reads one long before that.
# Each part has room of its own, as findings and as bytes, so that none crowds out another.
_NEW = 50, 300_000
_FOLDED = 25, 75_000
_UNFOLDED = 5
_BRIEF = 25
_UNCHECKED = 20
_BLOCK_LINES = 60
_LINE_LENGTH = 400

_MARKS = {"error": "❌", "warning": "⚠️", "info": "💬"}


def render(report: Report) -> str:
    report = once.reported(report)
    blocks = [f"### {_verdict(report)}", _scope(report)]
    if report.error is not None:
        blocks.append(_fence([f"  {line}" for line in lines_of(report.error)]))
    if report.advisory:
        blocks.append("daytwo is in advisory mode here: nothing in this report blocks the merge.")
    by_state = {state: [found for found in report.findings if found.state == state] for state in STATES}
    blocks += _new([found for found in by_state["new"] if not found.is_gap], report)
    blocks += _not_checked([found for found in by_state["new"] if found.is_gap], report)
    if report.verdict == "fail" and not report.advisory:
        blocks.append("A Maintainer can accept a finding by commenting `/daytwo waive FINDING reason`.")
    if report.changes:
        blocks.append(f"#### What changed: {changes.summary(report.changes)}")
        blocks += digest.markdown(report.changes, code(wording.command(report, "diff")))
    blocks += _waived(by_state["waived"], report)
    if fixed := by_state["fixed"]:
        blocks += folded(f"Fixed: {wording.by_severity(fixed)}", _briefly(fixed, report))
    if existing := by_state["existing"]:
        command = code(wording.command(report, "check"))
        blocks.append(f"Existing before this change: {wording.by_severity(existing)}. To list: {command}")
    if report.if_merged:
        blocks += _if_merged(report, report.if_merged)
    return "\n\n".join(blocks) + "\n"


def finding(found: Finding, suggest: bool = False) -> str:
    """One finding alone. `suggest` adds its one-click fix, for a thread that stands on its line."""
    block = _block(found, chart=False)
    if suggest and found.suggestion is not None:
        block += "\n\n" + fenced(lines_of(found.suggestion), "suggestion:-0+0")
    return block + "\n"


def _verdict(report: Report) -> str:
    if report.error is not None:
        return f"{_MARKS['error']} daytwo could not check this change"
    is_whole = report.verdict == "pass" and not report.unchecked and not report.conflict
    mark = (
        "✅"
        if is_whole
        else _MARKS["error" if report.verdict == "fail" and not report.advisory else "warning"]
    )
    return f"{mark} daytwo: {wording.summary(report, code)}"


def _scope(report: Report) -> str:
    head = f"commit {code(report.head[:12])}" if report.head else "the working tree"
    base = (
        f", {'merged into' if report.merged else 'compared with'} {code(report.base[:12])}"
        if report.base
        else ""
    )
    if report.error is not None:
        return f"There is no verdict for {head}{base}." if report.head else "There is no verdict."
    alone = f" The head was judged alone, because {code(report.conflict)}." if report.conflict else ""
    effort = wording.effort(report) + "," * bool(report.stats.unreached)
    return f"Rehearsed {effort} at {head}{base}.{alone} {wording.coverage(report)}".rstrip()


def _not_checked(gaps: Sequence[Finding], report: Report) -> Iterator[str]:
    if report.unchecked:
        names = [code(what[:_LINE_LENGTH]) for what in report.unchecked]
        yield f"**Not checked:** {some(names, _UNCHECKED)}"
    yield from _worst_first(gaps, report, _FOLDED)


def _new(findings: Sequence[Finding], report: Report) -> Iterator[str]:
    notes = [found for found in findings if found.severity == "info"]
    yield from _worst_first([found for found in findings if found.severity != "info"], report, _NEW)
    if notes:
        yield from folded(wording.by_severity(notes, "new"), _listed(notes, report, _FOLDED))


def _worst_first(findings: Sequence[Finding], report: Report, room: tuple[int, int]) -> list[str]:
    """An error is never folded. Warnings are, once there are many."""
    blocks = _listed(findings, report, room)
    shown = max(_UNFOLDED, sum(not block.startswith((_MARKS["warning"], _MARKS["info"])) for block in blocks))
    if len(blocks) <= shown + 1:
        return blocks
    return [*blocks[:shown], *folded("More warnings", blocks[shown:])]


def _waived(findings: Sequence[Finding], report: Report) -> Iterator[str]:
    """Those waived by a comment come first: no reviewer sees them in the diff."""
    ranked = sorted(findings, key=lambda found: bool(found.waiver and ":" in found.waiver.by))
    if ranked:
        yield f"#### Waived: {wording.by_severity(ranked)}"
        yield from _briefly(ranked[:_UNFOLDED], report)
    if rest := ranked[_UNFOLDED:]:
        yield from folded(f"{len(rest):,} more", _briefly(rest, report))


def _briefly(findings: Sequence[Finding], report: Report) -> Iterator[str]:
    """What needs no action: each one's headline, objects and waiver."""
    lines = [line for found in findings[:_BRIEF] for line in _brief(found)]
    yield fenced(line if len(line) <= _LINE_LENGTH else line[:_LINE_LENGTH] + "…" for line in lines)
    if rest := findings[_BRIEF:]:
        command = code(wording.command(report, "check"))
        yield f"Not shown: {wording.by_severity(rest)}. To see all, run {command}."


def _brief(found: Finding) -> Iterator[str]:
    yield wording.headline(found)
    subject = some(list(wording.labels(found.objects).values()), 2) or found.location or found.chart
    yield f"  finding {found.fingerprint}" + (f": {subject}" if subject else "")
    if found.waiver:
        yield f"  {wording.waiver(found.waiver)}"


def _block(found: Finding, chart: bool) -> str:
    mark = "✅" if found.state == "fixed" else _MARKS[found.severity]
    noun = wording.NOUNS[found.severity]
    title = f"{mark} **{found.state.title()} {noun}** · finding {code(found.fingerprint)}"
    return f"{title}\n\n{_fence([wording.headline(found), *wording.body(found, chart)])}"


def _fence(lines: list[str]) -> str:
    """A long block loses its middle, since a finding ends with its place and its remedy."""
    if len(lines) > _BLOCK_LINES:
        half = _BLOCK_LINES // 2
        lines = [*lines[:half], f"  … {count(len(lines) - 2 * half, 'more line')}", *lines[-half:]]
    return fenced(line if len(line) <= _LINE_LENGTH else line[:_LINE_LENGTH] + "…" for line in lines)


def _listed(findings: Sequence[Finding], report: Report, room: tuple[int, int]) -> list[str]:
    """As many whole findings as fit, the most severe first, then a count of the rest."""
    most, size = room
    ranked = sorted(findings, key=lambda found: SEVERITIES.index(found.severity))
    blocks = []
    for found in ranked[:most]:
        block = _block(found, chart=report.stats.roots > 1)
        size -= len(block.encode())
        if size < 0:
            break
        blocks.append(block)
    if rest := ranked[len(blocks) :]:
        command = code(wording.command(report, "check"))
        blocks.append(f"Not shown: {wording.by_severity(rest)}. To see all, run {command}.")
    return blocks


def _if_merged(report: Report, edited: Report) -> Iterator[str]:
    yield "#### Policies edited in this merge request"
    judged = "The verdict above follows the target branch's policies and waivers."
    if edited.error is not None:
        yield f"{judged} The edited ones cannot be used:"
        yield _fence([f"  {line}" for line in lines_of(edited.error)])
        return
    today, then = _standing(report), _standing(edited)
    added = [found for key, found in then.items() if key not in today]
    kept = {found.fingerprint for found in then.values()}
    gone = [found for found in today.values() if found.fingerprint not in kept]
    if not added and not gone:
        yield f"{judged} The edited ones are valid, and change no finding."
        return
    yield f"{judged} The edited ones would give: {wording.summary(edited, code)}."
    for title, findings in (("Added or graded differently", added), ("No longer reported", gone)):
        if findings:
            yield from folded(f"{title}: {wording.by_severity(findings)}", _listed(findings, report, _FOLDED))


def _standing(report: Report) -> dict[tuple[str, str, str], Finding]:
    return {
        (found.fingerprint, found.severity, found.state): found
        for found in report.findings
        if found.state != "fixed"
    }
