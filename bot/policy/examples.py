"""The examples that stand beside policies: `examples/<policy id>/{pass,fail}/NAME`."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import takewhile

from bot.git.tree import Tree, join
from bot.model.findings import Location
from bot.plumbing.phrases import hint, quoted
from bot.project.reading import SUFFIXES
from bot.project.validation import Problem, refuse

Files = Mapping[str, bytes]

CHART = "chart"  # where a manifest is put, to be rendered

_VERDICTS = ("pass", "fail")
_ABOUT_CHART = b"apiVersion: v2\nname: example\nversion: 1.0.0\nappVersion: 1.0.0\n"


@dataclass(frozen=True)
class Example:
    """A small repository, before and after a change."""

    policy: str
    path: str
    must_fail: bool
    head: Files
    base: Files | None = None
    is_manifest: bool = False

    @property
    def about(self) -> str:
        """The comment that a manifest, or else a Chart.yaml, begins with."""
        charts = (content for name, content in self.head.items() if name.endswith("Chart.yaml"))
        content = self.head[_template(self.path)] if self.is_manifest else next(charts, b"")
        lines = content.decode("utf-8-sig", "replace").splitlines()
        return " ".join(line.lstrip("# ") for line in takewhile(lambda line: line.startswith("#"), lines))


def find(tree: Tree, folder: str) -> list[Example]:
    """Every example below an `examples` folder. One that is misplaced is a mistake, not left untested."""
    found: list[Example] = []
    problems: list[Problem] = []
    for policy, policy_folder in _entries(tree, folder):
        if not tree.is_folder(policy_folder):
            problems.append(Problem(Location(policy_folder), f"move it to {folder}/POLICY/pass/ or fail/"))
        for verdict, place in _entries(tree, policy_folder):
            if verdict in _VERDICTS and tree.is_folder(place):
                found += _in(tree, place, policy, verdict == "fail", problems)
            else:
                advice = hint(verdict, _VERDICTS) if tree.is_folder(place) else ""
                problems.append(Problem(Location(place), f"examples go in a folder `pass` or `fail`{advice}"))
    refuse(problems)
    return found


def _entries(tree: Tree, folder: str) -> list[tuple[str, str]]:
    entries = ((name, join(folder, name)) for name in tree.names(folder) if not name.startswith("."))
    return [(name, path) for name, path in entries if name.endswith(SUFFIXES) or tree.is_folder(path)]


def _in(tree: Tree, folder: str, policy: str, must_fail: bool, problems: list[Problem]) -> Iterator[Example]:
    entries = [path for _, path in _entries(tree, folder)]
    manifests = {path.rpartition(".")[0]: path for path in entries if not tree.is_folder(path)}
    for path in entries:
        stem = path.rpartition(".")[0]
        if tree.is_folder(join(path, "head")):
            base = _files(tree, join(path, "base")) if tree.is_folder(join(path, "base")) else None
            yield Example(policy, path, must_fail, _files(tree, join(path, "head")), base)
        elif tree.is_folder(path):
            yield Example(policy, path, must_fail, _files(tree, path))
        elif not stem.endswith(".base"):
            before = manifests.get(f"{stem}.base")
            base = _chart(path, tree.read(before)) if before else None
            yield Example(policy, path, must_fail, _chart(path, tree.read(path)), base, is_manifest=True)
        elif stem.removesuffix(".base") not in manifests:
            after = re.sub(r".*/|\.base(?=\.\w+$)", "", path)
            problems.append(Problem(Location(path), f"there is no {quoted(after)} beside it"))


def _files(tree: Tree, folder: str) -> Files:
    return {name: tree.read(real) for name, real in sorted(tree.walk(folder))}


def _template(manifest: str) -> str:
    """Helm does not render a file whose name begins with an underscore."""
    return f"{CHART}/templates/{manifest.rpartition('/')[2].lstrip('_')}"


def _chart(manifest: str, content: bytes) -> Files:
    return {f"{CHART}/Chart.yaml": _ABOUT_CHART, _template(manifest): content}
