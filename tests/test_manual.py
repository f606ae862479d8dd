"""The manual's examples do what it says they do."""

import os
import re
import subprocess

import pytest

from bot.git.tree import FolderTree
from bot.policy.load import read_policy
from bot.project import reading
from bot.project.config import find_config, load_project
from bot.project.schema import CONFIG
from tests import manual
from tests.repos import DAYTWO

PAGES = [manual.ROOT / "README.md", *sorted(manual.DOCS.rglob("*.md"))]


def blocks(page):
    return re.findall(r"(?ms)^```(\w+)\n(.*?)^```$", page.read_text())


def follow(page, repo):
    """As a reader would: save each block that begins with a file's name, and type each command.

    In what a command prints, `...` stands for any text. Yields each block once it is done.
    """
    identity = {f"GIT_{who}_{what}": "a" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}
    path = f"{DAYTWO.parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | identity | {"PATH": path, "GIT_CONFIG_GLOBAL": os.devnull}
    for language, text in blocks(manual.DOCS / page):
        if named := re.match(r"# (\S+\.yaml)[,\n]", text):
            repo.write({named[1]: text})
        elif language == "console":
            for command, shown in re.findall(r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)", text):
                output = subprocess.run(
                    f"exec 2>&1; {command}",
                    shell=True,
                    cwd=repo.path,
                    env=environment,
                    stdout=subprocess.PIPE,
                    text=True,
                ).stdout
                assert re.fullmatch(".*".join(map(re.escape, re.split(r"\.\.\.\n?", shown))), output, re.S), (
                    output
                )
        yield text


@pytest.mark.parametrize("page", ["getting-started.md", "policies.md"])
def test_a_walk_through(page, repo):
    assert sum(text.startswith("$ ") for text in follow(page, repo)) >= 2


def test_the_configuration(repo):
    repo.chart("", path="charts/platform")
    files = [
        "fixtures/a.yaml",
        "test-values/edge/a.yaml",
        "test-values/management/a.yaml",
        "workload.values.yaml",
    ]
    repo.write({f"charts/platform/{name}": "" for name in files})
    walk = follow("configuration.md", repo)
    next(walk)
    tree = FolderTree(repo.path)
    steps = {one.name: one.steps for one in load_project(tree, find_config(tree)).scenarios}
    assert steps == {"edge": ("install",), "management": None, "workload": None}
    assert any(text.startswith("$ ") for text in list(walk))


def test_every_policy_and_config_in_the_manual_is_valid():
    problems, seen = [], 0
    for page in PAGES:
        for _, text in blocks(page):
            if re.search(r"(?m)^(id: |version: 1$)", text) and "with mistakes" not in text:
                for node in reading.parse(page.name, text.encode(), problems):
                    is_policy = reading.text_at(node, "id")
                    document = (
                        read_policy(page.name, node)[0]
                        if is_policy
                        else reading.read(page.name, node, CONFIG)
                    )
                    problems += document.problems
                    seen += 1
    assert seen and not problems


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    broken = []
    for page in [*PAGES, manual.ROOT / "CHANGELOG.md"]:
        for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert not broken


def test_the_generated_pages_are_up_to_date():
    made = manual.pages()
    stale = [path.name for path, text in made.items() if not path.exists() or path.read_text() != text]
    assert not stale, "run `make docs`"
    assert set((manual.DOCS / "checks").iterdir()) <= set(made)
