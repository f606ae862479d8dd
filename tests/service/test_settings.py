import json
import logging

import pytest
from kombu import Connection

from bot.plumbing.errors import CannotCheck
from bot.service import logs, settings


@pytest.fixture
def load(monkeypatch):
    def load(**values):
        for name, value in values.items():
            monkeypatch.setenv(f"DAYTWO_{name.upper()}", value)
        return settings.load()

    return load


def test_settings_as_people_type_them(load):
    loaded = load(
        gitlab_url=" https://example.com/code/api/v4/\n",
        gitlab_token="token\n",
        redis_url="",
        dependency_hosts="a.example.com, b.example.com",
    )

    assert (loaded.gitlab_url, loaded.gitlab_token.get_secret_value()) == (
        "https://example.com/code",
        "token",
    )
    assert (loaded.redis_url, loaded.dependency_hosts) == (None, ("a.example.com", "b.example.com"))


def test_a_malformed_mirror_stops_the_start(load):
    with pytest.raises(CannotCheck, match=r"^DAYTWO_MIRRORS: pair 1 holds a login; [^@]*$"):
        load(gitlab_url="https://example.com", gitlab_token="t", mirrors="oci://a=oci://user:hush@b")


def test_every_mistake_is_told_at_once_and_no_value(load):
    with pytest.raises(CannotCheck) as raised:
        load(
            gitlab_url="https://user:hush@example.com",
            signing_token="hush!",
            redis_url="redis://:hu/sh@example.com:6379",
            sweep_seconds="-1",
            ca_file="hush.pem",
        )

    assert str(raised.value).splitlines() == [
        "DAYTWO_SIGNING_TOKEN: must be whsec_ followed by a key in base64",
        "DAYTWO_REDIS_URL: must look like redis://:PASSWORD@host:6379/0, the password percent-encoded",
        "DAYTWO_GITLAB_URL: must hold no credentials; the token goes in DAYTWO_GITLAB_TOKEN",
        "DAYTWO_GITLAB_TOKEN is not set",
        "DAYTWO_SWEEP_SECONDS: Input should be greater than or equal to 0",
        "DAYTWO_CA_FILE: Path does not point to a file",
    ]


@pytest.mark.parametrize(
    "url",
    [
        "redis://:hush@host?db=2",
        "redis://host/0?password=hush",
        "redis://host/0?socket_timeout=5",
        "redis://host/0?ssl_cert_reqs=none",
        "redis://host/two",
        "redis://host/2/",
        "redis://:hush;@host",
        "rediss://host?db=2",
        "rediss://host?ssl_cert_reqs=hush",
        "rediss://host?ssl_unknown=1",
        "unix:///socket?password=hush",
    ],
)
def test_a_redis_url_that_celery_cannot_use_is_refused(load, url):
    with pytest.raises(CannotCheck, match=r"^DAYTWO_REDIS_URL: ") as raised:
        load(gitlab_url="https://example.com", gitlab_token="token", redis_url=url)
    assert "hush" not in str(raised.value)


@pytest.mark.parametrize(
    "url",
    ["redis://host/", "redis://me:a%3Bb@host:1/2", "rediss://host/2?ssl_ca_certs=/ca.pem", "unix:///s?db=2"],
)
def test_a_redis_url_that_celery_can_use_is_taken(load, url):
    assert load(gitlab_url="https://example.com", gitlab_token="token", redis_url=url).redis() == url
    assert Connection(url.replace("unix://", "redis+socket://")).transport.driver_type == "redis"


def test_a_log_line_hides_a_secret_that_a_library_let_slip():
    record = logging.makeLogRecord({"msg": "cannot use %s\nat all", "args": ("glpat-1234567890",)})

    line = logs.JsonLines(["glpat-1234567890", ""]).format(record)

    assert json.loads(line)["message"] == "cannot use (hidden)\nat all"
