import json
import re
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import example, given, strategies
from markdown_it import MarkdownIt

from bot.model.findings import Report, Stats
from bot.report import codequality, junit, markdown, text
from bot.report import json as json_report
from tests.report.samples import AWKWARD, FLIP, PIN, REPORT, SELECTOR, saying
from tests.snapshots import assert_snapshot

SNAPSHOTS = Path(__file__).with_name("snapshots")
FORMATS = {"report.txt": text, "comment.md": markdown, "report.json": json_report}
FORMATS |= {"codequality.json": codequality, "junit.xml": junit}
FAILED = Report(error="helm is missing\ninstall it", head="a" * 40)

awkward = strategies.lists(strategies.sampled_from([*"`~\n\r /<@\t", "```", "\x1b", "close"])).map("".join)


@pytest.mark.parametrize("name", FORMATS)
def test_snapshot_of_every_state(name):
    assert_snapshot(SNAPSHOTS / name, FORMATS[name].render(REPORT))


def test_color_adds_nothing_but_color():
    colored = text.render(REPORT, color=True)
    assert "\x1b[1;31merror[stable-flag]\x1b[0m" in colored
    assert re.sub(r"\x1b\[[\d;]*m", "", colored) == text.render(REPORT)


def test_a_clean_run():
    report = Report(stats=Stats(1, 1))
    assert text.render(report) == "pass: no new findings (1 scenario of 1 chart)\n"
    assert markdown.render(report).startswith("### ✅ daytwo: no new findings\n")
    assert json.loads(codequality.render(report)) == []
    suite = ElementTree.fromstring(junit.render(report))[0]
    assert (suite.get("tests"), suite.get("failures"), suite.get("errors")) == ("1", "0", "0")


def test_a_failed_run_passes_in_no_format():
    assert text.render(FAILED) == "daytwo: helm is missing\n  install it\n"
    assert markdown.render(FAILED) == (
        "### ❌ daytwo could not check this change\n\n"
        "There is no verdict for commit `aaaaaaaaaaaa`.\n\n"
        "```text\n  helm is missing\n  install it\n```\n"
    )
    assert json.loads(json_report.render(FAILED))["verdict"] == "error"
    assert [entry["severity"] for entry in json.loads(codequality.render(FAILED))] == ["blocker"]
    assert ElementTree.fromstring(junit.render(FAILED)).findtext(".//error") == FAILED.error


def test_advisory_says_so_and_asks_for_no_waiver():
    comment = markdown.render(replace(REPORT, advisory=True))
    assert "nothing in this report blocks the merge" in comment
    assert "/daytwo waive" not in comment


def test_the_comment_leads_with_the_findings_and_folds_what_can_wait():
    gap = replace(PIN, is_gap=True, fingerprint="gap")
    warnings = [replace(PIN, fingerprint=f"w{number}", message=f"w{number}") for number in range(7)]
    note = replace(PIN, severity="info", fingerprint="note")
    comment = markdown.render(Report((note, *warnings, FLIP, gap), unchecked=("db",)))
    assert re.findall(r"(?:Not checked:\*\* `|finding `|<summary>)([\w ]+)", comment) == [
        *(FLIP.fingerprint, "w0", "w1", "w2", "w3"),
        *("More warnings", "w4", "w5", "w6", "1 new note", "note", "db", "gap"),
    ]


def test_a_thread_offers_the_fix_only_when_asked():
    assert "suggestion" not in markdown.finding(PIN)
    assert markdown.finding(PIN, suggest=True) == (
        f"{markdown.finding(PIN)}\n```suggestion:-0+0\n{PIN.suggestion}\n```\n"
    )


def test_edited_policies_show_what_they_would_change():
    edited = Report((replace(PIN, severity="error"), SELECTOR))
    comment = markdown.render(Report((FLIP, PIN, SELECTOR), if_merged=edited))
    section = comment.partition("#### Policies edited")[2]
    assert "would give: 1 new error" in section
    assert re.findall(r"<summary>(.*)</summary>|finding `(\w+)`", section) == [
        ("Added or graded differently: 1 error", ""),
        ("", PIN.fingerprint),
        ("No longer reported: 1 error", ""),
        ("", FLIP.fingerprint),
    ]


def test_edited_policies_that_change_nothing_or_are_invalid():
    assert "change no finding" in markdown.render(replace(REPORT, if_merged=REPORT))
    comment = markdown.render(replace(REPORT, if_merged=Report(error="p.yaml:3: unknown key")))
    assert "cannot be used:\n\n```text\n  p.yaml:3: unknown key\n```" in comment


def prose(comment):
    """All that a Markdown parser finds outside code blocks."""
    return [token.content for token in MarkdownIt().parse(comment) if token.type != "fence"]


@given(awkward)
@example(AWKWARD)
def test_a_charts_words_stay_inside_code_blocks(words):
    report, plain = saying(f"x{words}"), saying("x")
    assert prose(markdown.render(report)) == prose(markdown.render(plain))
    assert prose(markdown.finding(report.findings[0], True)) == prose(
        markdown.finding(plain.findings[0], True)
    )
    assert not re.search(r"(?m)^/", markdown.render(report))


@pytest.mark.parametrize("name", FORMATS)
def test_no_format_lets_a_control_character_through(name):
    for report in (saying(AWKWARD), Report(error=AWKWARD)):
        assert FORMATS[name].render(report).replace("\n", "").isprintable()


def test_junit_stays_well_formed():
    suite = ElementTree.fromstring(junit.render(saying(AWKWARD)).encode())[0]
    assert len({case.get("name") for case in suite}) == 3


def test_of_thousands_the_least_severe_are_dropped_whole_and_counted():
    warnings = [replace(PIN, fingerprint=f"w{number}") for number in range(3000)]
    errors = [replace(FLIP, fingerprint=f"e{number}") for number in range(10)]
    comment = markdown.render(replace(REPORT, findings=(*warnings, *errors)))
    assert re.findall(r"finding `(\w)", comment) == ["e"] * 10 + ["w"] * 40
    assert comment.count("remedy:") == 50
    command = "daytwo check --base bbbbbbbbbbbb --head aaaaaaaaaaaa"
    assert f"Not shown: 2,960 warnings. To see all, run `{command}`." in comment


def test_huge_findings_in_every_part_fit_in_a_note():
    huge = replace(FLIP, message="🙂" * 5000, details=("`" * 900, *("🙂" * 900,) * 100))

    def many(tag):
        states = ("new", "existing", "waived", "fixed")
        return tuple(replace(huge, state=s, fingerprint=f"{tag}{s}{n}") for s in states for n in range(60))

    comment = markdown.render(Report(many("a"), if_merged=Report(many("b"))))
    assert "finding `anew0`" in comment
    assert len(comment.encode()) < 900_000
