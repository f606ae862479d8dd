"""Mirrors, the client's guards, and lines of a diff."""

import os
import random
import shutil
from dataclasses import replace

import pytest

from bot.gitlab import positions
from bot.gitlab.client import GitLab
from bot.gitlab.mirror import Mirrors
from bot.gitlab.model import GitLabProject, Position, Refused, Unavailable
from bot.plumbing.errors import CannotCheck
from tests.gitlab.standin import TOKEN, StandIn


@pytest.fixture
def mirrors(tmp_path, gitlab):
    return Mirrors(tmp_path / "mirrors", gitlab.url, TOKEN)


def fetched(mirrors, project, iid=None):
    with mirrors.of(GitLabProject(project.id, project.path, True)) as mirror:
        mirror.fetch(iid)
        return mirror


def noise(size):
    return {"noise": random.Random(size).randbytes(size)}


def test_a_second_fetch_brings_only_what_is_new_whatever_a_killed_git_left(gitlab, mirrors):
    project = gitlab.project(noise(100_000))
    folder = fetched(mirrors, project).folder
    (folder / "refs/heads/main.lock").touch()
    tip, request = project.push({"new": "text"}), project.open({"newer": "text"})

    assert fetched(mirrors, project, request.iid).has(tip, request.sha, since=0)
    assert sorted(pack.stat().st_size > 100_000 for pack in folder.glob("objects/pack/*.pack")) == [
        False,
        True,
    ]


def test_a_damaged_mirror_is_rebuilt(gitlab, mirrors):
    project = gitlab.project({"a": "text"})
    (fetched(mirrors, project).folder / "HEAD").write_text("damaged")
    with pytest.raises(Unavailable):
        fetched(mirrors, project)

    assert fetched(mirrors, project).commit("main") == project.repo.git("rev-parse", "main")


def test_a_submodule_is_not_fetched_and_nothing_is_checked_out(gitlab, mirrors):
    other = gitlab.project({"a": "text"})
    project = gitlab.project(
        {".gitmodules": f'[submodule "s"]\npath = s\nurl = {gitlab.url}/{other.path}.git\n'}
    )
    project.repo.git(
        "update-index", "--add", "--cacheinfo", f"160000,{other.repo.git('rev-parse', 'main')},s"
    )
    project.repo.git("commit", "--message", "submodule")

    folder = fetched(mirrors, project).folder

    assert not [line for line in gitlab.requests if other.path in line]
    assert not {"hooks", ".gitmodules", "modules"} & {path.name for path in folder.iterdir()}


def test_a_repository_past_the_limit_is_refused_and_not_kept(gitlab, mirrors):
    with pytest.raises(CannotCheck, match="the repository is larger than 1 MB"):
        fetched(replace(mirrors, size=2**20), gitlab.project(noise(2**21)))

    assert not list(mirrors.folder.glob("*.git"))


def test_the_mirrors_used_longest_ago_make_room_unless_they_are_in_use(gitlab, mirrors):
    mirrors = replace(mirrors, room=150_000)
    busy, old, recent = projects = [gitlab.project(noise(100_000)) for _ in range(3)]
    with mirrors.of(GitLabProject(busy.id, busy.path, True)) as mirror:
        mirror.fetch(None)
        fetched(mirrors, old)
        fetched(mirrors, recent)

    assert [(mirrors.folder / f"{project.id}.git").exists() for project in projects] == [True, False, True]


def test_the_token_does_not_follow_a_redirect(gitlab, mirrors):
    project = gitlab.project({"a": "text"})
    gitlab.fail("", 302, times=2)
    with pytest.raises(Refused, match="redirect"):
        GitLab(gitlab.url, TOKEN).project(project.id)
    with pytest.raises(Unavailable, match="302"):
        fetched(mirrors, project)

    assert len(gitlab.requests) == 2


def test_only_the_git_that_fetches_has_the_token(gitlab, mirrors, tmp_path, monkeypatch):
    project = gitlab.project({"a": "text"})
    spy, told = tmp_path / "git", tmp_path / "told"
    note = f'if env | grep -q Authorization; then echo "$2" >> {told}; fi'
    spy.write_text(f'#!/bin/sh\n{note}\nexec {shutil.which("git")} "$@"\n')
    spy.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)

    assert fetched(mirrors, project).commit("main")
    assert told.read_text() == "fetch\n"


def test_an_unknown_certificate_is_refused(tmp_path, certificate):
    with StandIn(tmp_path / "private", certificate=certificate) as gitlab:
        project = gitlab.project({"a": "text"})
        with pytest.raises(Unavailable, match="DAYTWO_CA_FILE"):
            GitLab(gitlab.url, TOKEN).project(project.id)
        with pytest.raises(Unavailable, match="certificate"):
            fetched(Mirrors(tmp_path / "mirrors", gitlab.url, TOKEN), project)

        assert gitlab.requests == []


def test_lines_are_numbered_for_each_side_across_a_rename(repo):
    lines = [f"line {number}\n" for number in range(1, 21)]
    repo.write({"old name": "".join(lines), "gone": "text", "same": "other text"})
    base = repo.commit()
    lines[9:10] = ["++ one\n", "two\n"]
    repo.write({"old name": None, "gone": None, "new name": "".join(lines), "added": "a\nb"})
    head = repo.commit()

    assert positions.changed_files(repo.path, base, head) == {"added": None, "new name": "old name"}
    moved = positions.positions(repo.path, base, head, "new name", "old name")
    assert list(moved) == list(range(7, 15))
    assert [position.old_line for position in moved.values()] == [7, 8, 9, None, None, 11, 12, 13]
    assert positions.positions(repo.path, base, head, "added", None)[2] == Position("added", "added", None, 2)
