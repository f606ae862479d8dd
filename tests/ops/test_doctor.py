"""`daytwo doctor`: each fault is named once, with its cure, and nothing else is blamed."""

import os
from datetime import date, timedelta

import pytest

from bot.gitlab.model import Address
from bot.plumbing import cache, programs
from bot.service import context, sweep, work_queue
from bot.service.connection import key
from bot.service.settings import Settings
from tests.gitlab.state import BOT
from tests.service.fleet import SECRET

pytestmark = pytest.mark.slow


@pytest.fixture
def hook(project, url):
    events = {"merge_requests_events": True, "note_events": True, "pipeline_events": True}
    project.hooks.append({"id": 1, "name": "daytwo", "url": url, "token": SECRET, **events})
    return project.hooks[0]


@pytest.fixture
def shadow(tmp_path, monkeypatch):
    """Puts a script ahead of a real program."""
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")

    def put(name, script):
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)

    return put


@pytest.fixture
def no_programs(monkeypatch):
    """For the tests of other parts, since asking each program for its version is most of the time."""
    monkeypatch.setattr("bot.doctor.machine.examine", lambda **_: ())


quick = pytest.mark.usefixtures("no_programs")


def test_a_sound_installation(daytwo, gitlab, project, hook, redis_server):
    redis_server.client.set(key("workers", cache.code_version()), 1)

    ran = daytwo("doctor", redis_url=redis_server.url)

    parts = [
        "settings",
        "data",
        "git",
        "helm",
        "kustomize",
        "redis",
        "workers",
        "token",
        "role",
        "fetch",
        "hook",
    ]
    assert [line.split()[:2] for line in ran.text.splitlines()[:-2]] == [["ok", part] for part in parts]
    assert ran.about("token", "role", "fetch", "hook") == [
        f"ok token daytwo-bot at {gitlab.url}, scope api",
        f"ok role {project.path}: daytwo-bot is a Maintainer or above",
        f"ok fetch {project.path}: git can read it",
        f"ok hook {project.path}: a test event reached {hook['url']}",
    ]
    assert (ran.status, ran.text.splitlines()[-1]) == (0, "0 failed, 0 with warnings, 0 not checked")
    assert [line for line, _ in gitlab.writes] == [f"POST /projects/{project.id}/hooks/1/test/push_events"]
    assert redis_server.client.dbsize() == 1


def test_without_settings_it_still_checks_the_machine(daytwo):
    ran = daytwo("doctor", gitlab_url="", gitlab_token="")

    assert (ran.status, ran.failures) == (1, ["settings", "settings"])
    assert "DAYTWO_GITLAB_URL is not set" in ran.text and "DAYTWO_GITLAB_TOKEN is not set" in ran.text
    assert ran.about("helm")[0].startswith("ok helm 4.")


def test_programs_that_will_not_do(daytwo, hook, shadow, tmp_path):
    shadow("git", "echo git version 2.25.1")
    shadow("kustomize", "exit 1")
    shadow("redis-server", "exit 127")

    ran = daytwo("doctor")

    assert ran.failures == ["git", "kustomize", "redis"]
    assert ran.about("git", "kustomize") == [
        f"FAIL git 2.25.1 at {tmp_path}/git is too old -> install git 2.31 or later",
        f"FAIL kustomize {tmp_path}/kustomize does not run -> put a working kustomize on PATH",
    ]


def test_no_helm_and_no_room_to_install_it(daytwo, hook, monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    for name in ("git", "kustomize", "redis-server"):
        (tmp_path / name).symlink_to(programs.locate(name))
    monkeypatch.setenv("PATH", str(tmp_path))

    ran = daytwo("doctor", data_dir=tmp_path / "file")

    assert ran.failures == ["data", "helm"]
    assert ran.about("helm")[0].endswith("-> put Helm 3.13 or later on PATH")


@quick
@pytest.mark.parametrize(
    ("settings", "part", "advice"),
    [
        ({"webhook_secret": ""}, "settings", "openssl rand -hex 32"),
        ({"gitlab_token": "glpat-revoked"}, "token", "create an access token with the scope api"),
        ({"redis_url": "unix:///no/such/socket"}, "redis", "start Redis"),
    ],
)
def test_a_wrong_setting(daytwo, hook, settings, part, advice):
    ran = daytwo("doctor", **settings)

    assert (ran.status, ran.failures) == (1, [part])
    assert advice in ran.about(part)[0]


@quick
@pytest.mark.parametrize("code", [200, 204, 302, 503, 403])
def test_something_else_answers_in_place_of_gitlab(daytwo, gitlab, code):
    gitlab.fail("/", code)

    ran = daytwo("doctor")

    assert ran.failures == ["token"] and "-> check DAYTWO_GITLAB_URL" in ran.about("token")[0]


@quick
def test_a_token_that_only_reads(daytwo, gitlab, hook):
    gitlab.scopes = ["read_api", "read_repository"]

    ran = daytwo("doctor")

    assert (
        ran.failures == ["token"] and "it lacks the scope api, having read_api, read_repository" in ran.text
    )
    assert ran.about("project")[0].startswith("skip")


@quick
@pytest.mark.parametrize(("days", "state"), [(3, "warn"), (90, "ok")])
def test_a_token_that_expires(daytwo, gitlab, hook, days, state):
    gitlab.token_expires = str(date.today() + timedelta(days))

    ran = daytwo("doctor")

    assert ran.status == 0
    assert ran.about("token")[0].startswith(state) and f"expires on {gitlab.token_expires}" in ran.text


@quick
def test_each_project_is_checked_whatever_is_wrong_with_another(daytwo, gitlab, project, hook):
    reported = gitlab.project({"README.md": "words"})
    reported.roles[BOT] = 20

    ran = daytwo("doctor", "no/such\x1b[2J", reported.path, project.id)

    assert ran.failures == ["project", "role"] and "\x1b" not in ran.text
    assert "is not a Developer, so it cannot set a status -> give it that role" in ran.about("role")[0]
    assert [line.split()[0] for line in ran.about("hook")] == ["skip", "ok"]


@quick
def test_a_token_without_projects(daytwo):
    assert (
        daytwo("doctor")
        .about("project")[0]
        .startswith("FAIL project daytwo-bot is a Developer of no project")
    )


@quick
def test_git_is_closed_while_the_api_is_open(daytwo, gitlab, hook):
    gitlab.fail(r"\.git/", 403, times=9)

    assert daytwo("doctor").failures == ["fetch"]


@quick
@pytest.mark.parametrize(
    ("change", "state", "text"),
    [
        ({"name": "chat"}, "FAIL", "none is named daytwo -> daytwo hook install"),
        ({"note_events": False}, "FAIL", "it does not send comments -> daytwo hook install"),
        ({"pipeline_events": False}, "warn", "it does not send pipeline events, so a new pipeline has no"),
        ({"token": "another"}, "FAIL", "-> with the secret that the web process has"),
        ({"url": "https://old.example.com/webhook"}, "FAIL", "gave: Failed to open TCP connection"),
        ({"enable_ssl_verification": False}, "warn", "GitLab does not check daytwo's certificate"),
    ],
)
def test_a_hook_that_is_not_right(daytwo, hook, change, state, text):
    hook.update(change)

    ran = daytwo("doctor")

    [line] = [line for line in ran.about("hook") if not line.startswith("ok")]
    assert line.startswith(state) and text in line
    assert ran.failures == ["hook"] * (state == "FAIL")


@quick
def test_a_group_hook_is_not_taken_for_a_missing_one(daytwo, gitlab, project, redis_server):
    settings = Settings(gitlab_url=gitlab.url, gitlab_token="unused", redis_url=redis_server.url)
    sweep.note_hook(context.assemble(settings, None, None), project.id)

    ran = daytwo("doctor", redis_url=redis_server.url)

    assert ran.status == 0
    assert ran.about("hook")[0].startswith(
        f"skip hook {project.path}: none is named daytwo; the service has had"
    )


@quick
def test_a_redis_that_would_drop_work(daytwo, hook, redis_server):
    redis_server.client.config_set("maxmemory", "100mb", "maxmemory-policy", "allkeys-lru")

    ran = daytwo("doctor", redis_url=redis_server.url)

    assert ran.status == 0
    assert [line.partition("-> ")[2] for line in ran.about("redis") if line.startswith("warn")] == [
        "set maxmemory-policy to noeviction",
        "raise maxmemory, or set DAYTWO_CACHE_MB=50",
    ]


@quick
def test_redis_logins(daytwo, hook, redis_server):
    def about_redis(login):
        ran = daytwo("doctor", redis_url=redis_server.url.replace("//", f"//{login}@", 1))
        assert "pass-" not in ran.text
        return ran.about("redis")[0]

    rights = ["on", ">pass-right", "~daytwo:*", "+@all", "-@admin"]
    redis_server.client.execute_command("ACL", "SETUSER", "advised", *rights)
    redis_server.client.execute_command("ACL", "SETUSER", "narrow", *rights, "-eval")

    assert about_redis("advised:pass-right").startswith("ok")
    assert about_redis("advised:pass-wrong").startswith("FAIL redis it refuses the password")
    assert about_redis("narrow:pass-right").startswith("FAIL redis it refuses a command")


@quick
def test_a_password_that_breaks_the_url_is_not_printed(daytwo, hook):
    for password in ("pass-one/pass-two", "pass-one[pass-two", "pass-one#pass-two"):
        ran = daytwo("doctor", redis_url=f"redis://:{password}@redis.invalid:6379")

        assert ran.status == 1 and "percent-encode" in ran.text and "pass-" not in ran.text


@quick
def test_work_that_no_worker_takes(daytwo, hook, redis_server, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("time.time", lambda: 1_000_000_000)
        addition = work_queue.addition(Address(1, 1), "change")
    redis_server.client.execute_command(*addition)

    [absent] = daytwo("doctor", redis_url=redis_server.url).about("workers")
    redis_server.client.set(key("workers", cache.code_version()), 1)
    [busy] = daytwo("doctor", redis_url=redis_server.url).about("workers")

    assert absent.startswith("warn workers none of this version runs -> start `daytwo worker`")
    assert busy.startswith("warn workers a merge request has waited")


@quick
def test_under_a_sub_path_and_a_private_ca(daytwo, private_gitlab):
    project = private_gitlab.project({"README.md": "words"})
    root = private_gitlab.url.removesuffix(private_gitlab.prefix)

    untrusted = daytwo("doctor", gitlab_url=private_gitlab.url)
    misplaced = daytwo("doctor", gitlab_url=root, ca_file=private_gitlab.authority)
    right = daytwo("doctor", gitlab_url=private_gitlab.url, ca_file=private_gitlab.authority)

    assert "-> set DAYTWO_CA_FILE" in untrusted.about("token")[0]
    assert "no GitLab API at DAYTWO_GITLAB_URL -> check DAYTWO_GITLAB_URL" in misplaced.about("token")[0]
    assert (right.status, right.about("fetch")) == (0, [f"ok fetch {project.path}: git can read it"])


@quick
def test_the_hosts_that_a_project_needs_are_listed(daytwo, project, hook):
    source = "{kind: HelmRepository, name: far}"
    project.push(
        {
            "a/Chart.yaml": "{apiVersion: v2, name: a, version: 1.0.0, dependencies: "
            "[{name: b, version: 1.0.0, repository: 'oci://127.0.0.1:1/charts'}]}",
            "c/Chart.yaml": "{apiVersion: v2, name: c, version: 1.0.0}",
            "c/templates/all.yaml": "{apiVersion: source.toolkit.fluxcd.io/v1, kind: HelmRepository, "
            "metadata: {name: far}, spec: {url: 'https://charts.example.com/stable'}}\n---\n"
            "{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: d}, "
            f"spec: {{chart: {{spec: {{chart: d, sourceRef: {source} }} }} }} }}",
        }
    )

    lines = daytwo("doctor", dependency_hosts="127.0.0.1:*").about("hosts")

    assert [line.partition(" ->")[0] for line in lines] == [
        f"ok hosts {project.path}: may fetch from 127.0.0.1:1",
        f"warn hosts {project.path}: what comes from charts.example.com cannot be checked",
    ]
