"""What version 1 leaves in GitLab, literally. Every release must read these: add, never edit."""

import re

import pytest

from tests.gitlab.state import AUTHOR, BOT, MAINTAINER
from tests.service.charts import BUG, HARMLESS, chart

pytestmark = pytest.mark.slow


def test_notes_with_markers_of_version_1_are_recognised_and_a_second_comment_is_deleted(service):
    request = service.gitlab.project(chart()).open(HARMLESS)
    old = "<!-- daytwo/1 comment head=1a2b after=0 asked=0 subject=3c4d status=failed -->\n\nold"
    comment = request.add_note(BOT, old)
    request.add_note(BOT, "<!-- daytwo/2 comment head=1a2b later=field -->\n\nolder")
    thread = request.add_note(BOT, "<!-- daytwo/1 thread finding=5e6f -->\n\nold", resolved=False)
    asked = request.add_note(AUTHOR, "/daytwo explain pinned")
    answer = request.add_note(BOT, f"<!-- daytwo/1 answer note={asked['id']} -->\n\nold")
    service.review(request, "open")

    assert (request.bot_notes("comment"), request.bot_notes("answer")) == ([comment], [answer])
    fields = rf"head={request.sha} after={answer['id']} asked=0 subject=\w{{16}} status=success"
    marker = rf"<!-- daytwo/1 comment {fields} -->\n\n"
    assert re.match(marker, comment["body"])
    assert thread["resolved"]


def test_a_finding_keeps_its_id_and_so_its_thread_and_its_waiver(service):
    request = service.gitlab.project(chart()).open(BUG)
    thread = request.add_note(BOT, "<!-- daytwo/1 thread finding=0816fbda8bc2 -->\n\nold", resolved=False)
    service.review(request, "open")
    assert (request.bot_notes("thread"), thread["resolved"]) == ([thread], False)

    service.say(request, MAINTAINER, "/daytwo waive 0816fbda8bc2 old clusters only")
    service.settle()
    assert (request.status, thread["resolved"]) == ("success", True)


def test_a_forks_commit_stays_approved(service):
    request = service.gitlab.project(chart()).open(BUG, fork=service.gitlab.project({}))
    request.add_note(BOT, f"<!-- daytwo/1 comment head={request.sha} after=0 asked=0 subject= status= -->")
    request.add_note(MAINTAINER, "/daytwo check")
    service.review(request, "open")

    assert request.status == "failed" and "1 new error" in request.comment
