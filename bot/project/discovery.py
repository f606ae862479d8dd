"""Finding charts and their scenarios by the conventions that repositories already follow."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from bot.git.tree import Tree, join
from bot.kube import documents
from bot.kube.objects import dig
from bot.plumbing.errors import BadInput
from bot.project.reading import SUFFIXES

DEFAULT = "default"
CONVENTIONS = ("test-values/*/", "ci/*-values.yaml", "ci/*-values.yml")

_SPECS = ("test-spec.yaml", "test-spec.yml")
_LONGEST_RELEASE = 53
_TEST_DATA = re.compile(r"(^|/)(test-?data|tests?/(data|fixtures))/")
_PLAIN_NAME = re.compile(r"[\w-]+")


class Found(NamedTuple):
    """A scenario as its files describe it."""

    name: str
    values: tuple[str, ...] = ()
    must_fail: bool = False


def charts(tree: Tree) -> list[str]:
    """The folders of the charts that can be released."""
    return list(tree.memo("charts", lambda: _charts(tree)))


def _charts(tree: Tree) -> list[str]:
    folders = {posixpath.dirname(path) for path in tree.paths() if f"/{path}".endswith("/Chart.yaml")}
    releases = (folder or "." for folder in folders if not _is_part(folder, folders))
    found = sorted(
        chart for chart in releases if not is_library(tree, chart) and not _is_starter(tree, chart)
    )
    return [chart for chart in found if not _TEST_DATA.search(chart)] or found


def _is_starter(tree: Tree, chart: str) -> bool:
    """`helm create --starter` fills in its name."""
    return bool(field(tree, join(chart, "Chart.yaml"), "name") == "<CHARTNAME>")


def _is_part(folder: str, charts: set[str]) -> bool:
    """Whether a chart is inside another, or is a policy's example."""
    parts = folder.split("/")
    return ".daytwo" in parts or any(
        part in ("charts", "templates") and "/".join(parts[:depth]) in charts
        for depth, part in enumerate(parts)
    )


def field(tree: Tree, path: str, key: str) -> Any:
    """A file that cannot be read has no fields: the render that needs it says what is wrong."""
    try:
        return dig(documents.parsed(tree.read(path)), key)
    except BadInput:
        return None


def is_library(tree: Tree, chart: str) -> bool:
    return bool(field(tree, join(chart, "Chart.yaml"), "type") == "library")


def release_name(tree: Tree, chart: str) -> str:
    """The chart's name, which may hold what Helm refuses in a release's."""
    name = str(field(tree, join(chart, "Chart.yaml"), "name") or posixpath.basename(chart))
    return re.sub(r"[^a-z0-9]+", "-", name.lower())[:_LONGEST_RELEASE].strip("-") or "release"


def exists(tree: Tree, path: str) -> bool:
    """A dangling link does exist."""
    folder, name = posixpath.split(path)
    return tree.is_folder(path) or tree.is_file(path) or name in tree.names(folder)


def matches(tree: Tree, folder: str, pattern: str) -> list[str]:
    """The paths that a glob names from a folder. As in a shell, `*` passes over hidden files."""
    first = pattern.partition("/")[0]
    if _PLAIN_NAME.fullmatch(first) and ".." not in pattern and not exists(tree, join(folder, first)):
        return []  # as for most conventions in most charts
    if exists(tree, join(folder, pattern)):
        return [join(folder, pattern)]
    found = [folder]
    for part in pattern.split("/"):
        if part in ("", ".", ".."):
            found = [join(path, part) for path in found if tree.is_folder(path)]
        elif part == "**":
            found = sorted({below for path in found for below in _folders(tree, path)})
        else:
            found = [
                join(path, name)
                for path in found
                for name in tree.names(path)
                if fnmatchcase(name, part) and name.startswith(".") == part.startswith(".")
            ]
    return found


def _folders(tree: Tree, top: str) -> list[str]:
    found = [top]
    for folder in found:
        below = (join(folder, name) for name in tree.names(folder) if not name.startswith("."))
        found.extend(path for path in below if tree.kind_at(path) == "folder")
    return found


def scenarios(tree: Tree, chart: str, patterns: Iterable[str] = CONVENTIONS) -> list[Found]:
    """One for each folder or YAML file that matches. Those that would share a name take their paths."""
    found = {
        path: _in_folder(tree, path) if tree.is_folder(path) else Found(name_of(path), (path,))
        for pattern in patterns
        for path in matches(tree, chart, pattern)
        if tree.is_folder(path) or path.endswith(SUFFIXES)
    }
    uses = Counter(scenario.name for scenario in found.values())
    return [
        scenario if uses[scenario.name] == 1 else scenario._replace(name=path.removeprefix(f"{chart}/"))
        for path, scenario in found.items()
    ]


def name_of(values_file: str) -> str:
    return re.sub(r"(?<=.)(-values)?\.ya?ml$", "", posixpath.basename(values_file))


def _in_folder(tree: Tree, folder: str) -> Found:
    names = [name for name in tree.names(folder) if name.endswith(SUFFIXES) and not name.startswith(".")]
    values, must_fail = [], False
    for path in (join(folder, name) for name in names):
        if posixpath.basename(path) in _SPECS:
            # One that cannot be read goes to Helm with the values, which names it and says why.
            with suppress(BadInput):
                must_fail |= str(dig(documents.load(tree.read(path)), "require-failure")).lower() == "true"
                continue
        values.append(path)
    return Found(posixpath.basename(folder), tuple(values), must_fail)
