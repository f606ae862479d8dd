"""Which repositories get the bot's token."""

import pytest

from bot.fetch.git_logins import host_of, of_gitlab


@pytest.mark.parametrize(
    ("home", "projects", "url", "asked"),
    [
        ("https://git.test", ["ops/*"], "ssh://git@git.test/ops/x.git", "https://git.test/ops/x.git"),
        ("https://git.test/git", ["ops/*"], "https://git.test/git/ops/x", "https://git.test/git/ops/x.git"),
        ("https://git.test/git", ["ops/*"], "https://git.test/gitops/x", None),
        ("https://git.test", ["ops/*"], "https://git.test/hr/x", None),
        ("https://git.test", ["ops/*"], "https://git.test/ops/../hr/x", None),
        ("https://git.test", ["ops/*"], "https://other.test/ops/x", None),
        ("https://git.test", ["ops/*"], "https://git.test:8443/ops/x", None),
        ("https://git.test", ["!hr/*"], "https://git.test/ops/x", None),
        ("https://git.test", [], "https://git.test/ops/x", None),
    ],
)
def test_only_the_listed_projects_of_its_own_gitlab(home, projects, url, asked):
    login = of_gitlab(home, "token", tuple(projects), None, url)
    assert (login and login.url) == asked


def test_a_fragment_does_not_pass_for_a_user():
    assert host_of("https://other.test#@allowed.test/x") != "allowed.test"
