"""What the web process accepts. No worker runs, so the work queue shows what it queued."""

import base64
import hmac
import http.client
import json
import time
from types import SimpleNamespace

import pytest

from bot.gitlab.model import Address
from bot.plumbing import limits
from bot.service.work_queue import WorkQueue
from tests.service.fleet import SECRET, Fleet, RedisServer

KEY = bytes(range(32))


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    """It is told nothing of GitLab."""
    settings = {"gitlab_token": "", "signing_token": f"whsec_{base64.b64encode(KEY).decode()}\n"}
    with (
        RedisServer() as redis,
        Fleet(
            tmp_path_factory.mktemp("web"), SimpleNamespace(url=""), redis, {"REDIS_TIMEOUT": 60}, **settings
        ) as fleet,
    ):
        fleet.redis = redis.client
        fleet.serve()
        yield fleet


@pytest.fixture
def web(running):
    running.redis.flushall()
    return running


def event(action="open", changes=None, **about):
    about = {"iid": 3, "action": action, **about}
    return {
        "object_kind": "merge_request",
        "project": {"id": 7},
        "object_attributes": about,
        "changes": changes,
    }


def note(text, **about):
    return event("create", note=text, iid=None) | {"object_kind": "note", "merge_request": {"iid": 3}} | about


def pipeline(merge_request, **about):
    about = {"ref": "topic", "source": "merge_request_event", **about}
    return event(**about) | {"object_kind": "pipeline", "project": {"id": 8}, "merge_request": merge_request}


def answer(web, body, headers):
    code = web.http.post(f"{web.url}/webhook", data=body, headers=headers).status_code
    assert WorkQueue(web.redis).backlog().entries == ([Address(7, 3)] if code == 202 else [])
    return code


def signed(body, key=KEY, age=0):
    sent = str(int(time.time() - age))
    digest = base64.b64encode(hmac.digest(key, f"id.{sent}.{body}".encode(), "sha256")).decode()
    return {"webhook-id": "id", "webhook-timestamp": sent, "webhook-signature": f"v1,older v1,{digest}"}


@pytest.mark.parametrize(
    ("payload", "code"),
    [
        (event("open"), 202),
        (event("reopen"), 202),
        (event("update", oldrev="1a2b"), 202),
        (event("update", {"target_branch": {"previous": "stacked", "current": "main"}}), 202),
        (event("update", {"draft": {"previous": True, "current": False}}), 202),
        (note("/daytwo check"), 202),
        (pipeline({"iid": 3, "target_project_id": 7}), 202),
        (pipeline(None, source="push", tag=True), 200),
        (pipeline(None, source="push", ref=None), 200),
        (event("update", {"draft": {"previous": False, "current": True}}), 200),
        (event("update", {"title": {"current": "new"}, "reviewers": []}), 200),
        (event("update"), 200),
        (event("approved"), 200),
        (event("merge"), 200),
        (event(None), 200),
        (event("open", iid="3/../4"), 200),
        (event("open", iid=True), 200),
        (note("looks good; run /daytwo check later"), 200),
        (note("/daytwo.yaml is wrong"), 200),
        (note("/daytwo check", merge_request=None), 200),
        (event("update", note="/daytwo check") | {"object_kind": "note", "merge_request": {"iid": 3}}, 200),
        ({"object_kind": "push"}, 200),
        ({"object_kind": "merge_request", "object_attributes": []}, 200),
        ([], 200),
    ],
)
def test_only_new_code_commands_and_pipelines_make_work(web, payload, code):
    assert answer(web, json.dumps(payload), {"X-Gitlab-Token": SECRET}) == code


def test_a_branchs_pipeline_is_left_for_a_worker_to_find_its_merge_requests(web):
    web.send(pipeline(None, source="push"))

    assert WorkQueue(web.redis).backlog().entries == [Address(8, 0)]
    assert web.redis.smembers("daytwo:2:branches:8") == {b"topic"}


@pytest.mark.parametrize("token", [None, "", SECRET[:-1], f"{SECRET}x", "é"])
def test_a_wrong_secret_is_refused(web, token):
    assert answer(web, json.dumps(event()), {"X-Gitlab-Token": token}) == 401


def test_a_signature_must_be_fresh_and_of_this_body_and_key(web):
    body = json.dumps(event())
    for headers in (
        signed(f"{body} "),
        signed(body, key=b"another"),
        signed(body, age=3600),
        signed(body) | {"webhook-id": "another"},
        signed(body) | {"webhook-timestamp": "soon"},
    ):
        assert answer(web, body, headers) == 401
    assert answer(web, body, signed(body)) == 202


@pytest.mark.parametrize("body", [b"", b"{", b"\xff\xfe\xfd", 100_000 * b"["], ids=range(4))
def test_what_is_not_json_is_refused(web, body):
    assert answer(web, body, {"X-Gitlab-Token": SECRET}) == 400


def test_a_body_past_the_limit_is_refused_before_it_is_sent_or_as_it_comes(web):
    connection = http.client.HTTPConnection(web.url.removeprefix("http://"))
    headers = {"X-Gitlab-Token": SECRET, "Content-Length": str(limits.WEBHOOK_BODY + 1)}
    connection.request("POST", "/webhook", headers=headers)
    assert connection.getresponse().status == 413
    connection.close()

    assert answer(web, iter([limits.WEBHOOK_BODY * b" ", b" "]), {"X-Gitlab-Token": SECRET}) == 413


def test_the_probes_answer_and_the_metrics_show_the_queue(web):
    web.send(event())
    web.send(event())

    assert [web.http.get(f"{web.url}/{probe}").status_code for probe in ("healthz", "readyz")] == [200, 200]
    assert web.metrics()["daytwo_queue_length"] == 1 and web.metrics()["daytwo_queue_age_seconds"] > 0
