import json
import logging

import pytest

from bot.errors import CannotCheck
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


def test_a_log_line_hides_a_secret_that_a_library_let_slip():
    record = logging.makeLogRecord({"msg": "cannot use %s\nat all", "args": ("glpat-1234567890",)})

    line = logs.JsonLines(["glpat-1234567890", ""]).format(record)

    assert json.loads(line)["message"] == "cannot use (hidden)\nat all"
