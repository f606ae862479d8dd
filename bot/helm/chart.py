"""A chart's files, as Helm would load them."""

import io
import re
import tarfile
import zlib
from collections.abc import Callable, Mapping
from fnmatch import translate
from functools import lru_cache, partial
from typing import NamedTuple

from bot.git.tree import Tree, join
from bot.model.chart_file import ChartFile, loose_file
from bot.plumbing import limits
from bot.plumbing.errors import BadInput, OutOfReach

_ARCHIVE = re.compile(r"(charts/[^/]+/)*charts/[^/]+\.tgz")
_DEEPEST_ARCHIVE = 8
_LFS_POINTER = b"version https://git-lfs."
_NEEDED = re.compile(r"(charts/[^/]+/)*((templates|crds)/.*|values\.yaml|charts/[^/]+\.tgz)")


class _Rule(NamedTuple):
    parts: tuple[re.Pattern[str], ...]
    anywhere: bool
    negated: bool
    folders_only: bool

    def matches(self, name: str) -> bool:
        if self.anywhere:
            return bool(self.parts[0].match(name.rpartition("/")[2]))
        parts = name.split("/")
        return len(parts) == len(self.parts) and all(map(re.Pattern.match, self.parts, parts))


def repository_file(tree: Tree, path: str) -> ChartFile:
    return ChartFile(tree.digest(path), partial(tree.read, path), _place(tree, tree.resolve(path)))


def _place(tree: Tree, path: str) -> str | None:
    return None if tree.is_fetched else path


def packaged_files(name: str, archive: ChartFile) -> dict[str, ChartFile]:
    """The files of a packaged chart. Its subcharts' archives stay closed, as in a chart's folder."""
    members = _members(name, archive.read(), limits.CHART_SIZE)
    if "Chart.yaml" not in members:
        raise BadInput(f"{name} is not a chart archive: it has no Chart.yaml")
    return {inner: loose_file(content) for inner, content in members.items()}


def helmignore(tree: Tree, chart: str) -> Callable[[str, bool], bool]:
    """Tells whether a name within the chart, of a folder or not, is listed."""
    path = join(chart, ".helmignore")
    return partial(_ignored, _rules(tree.text(path) if tree.is_file(path) else ""))


def chart_files(tree: Tree, chart: str) -> dict[str, ChartFile]:
    """By name within the chart, links followed, less what .helmignore lists."""
    is_ignored = helmignore(tree, chart)

    def left_out(name: str, is_folder: bool) -> bool:
        return is_ignored(name, is_folder) or (is_folder and _is_clutter(tree, chart, name))

    return {
        name: ChartFile(tree.digest_at(path), partial(tree.bytes_at, path), _place(tree, path))
        for name, path in tree.walk(chart, left_out)
        if name != ".helmignore"
    }


def _is_clutter(tree: Tree, chart: str, folder: str) -> bool:
    """A folder that git ignores, such as a virtual environment in a chart at the root: no commit has it."""
    if "/" in folder or folder in ("templates", "charts", "crds"):
        return False
    inside = tree.resolve(join(chart, folder))
    return tree.tracks(tree.resolve(join(chart, "Chart.yaml"))) and inside != "." and not tree.tracks(inside)


@lru_cache(maxsize=64)
def _rules(text: str) -> list[_Rule]:
    rules = []
    names: dict[bool, list[str]] = {False: [], True: []}
    for line in map(str.strip, [*text.splitlines(), "templates/.?*"]):
        if not line or line.startswith("#"):
            continue
        if "**" in line:
            raise BadInput(f".helmignore: Helm does not support the `**` in {line}")
        pattern = line.removeprefix("!").removesuffix("/")
        # Go's globs negate a class with ^ and escape with a backslash.
        glob = re.sub(r"\\(.)", r"[\1]", pattern.replace("[^", "[!")).removeprefix("/")
        if "/" in pattern or line.startswith("!"):
            parts = tuple(re.compile(translate(part)) for part in glob.split("/"))
            rules.append(_Rule(parts, "/" not in pattern, line.startswith("!"), line.endswith("/")))
        else:
            names[line.endswith("/")].append(translate(glob))
    # Most lines are plain names, which are tried as one.
    return rules + [
        _Rule((re.compile("|".join(globs)),), True, False, folders_only)
        for folders_only, globs in names.items()
        if globs
    ]


def _ignored(rules: list[_Rule], name: str, is_folder: bool) -> bool:
    """Unlike git's, Helm's `!pattern` ignores everything that does not match."""
    return any(
        ((is_folder or not rule.folders_only) and rule.matches(name)) != rule.negated for rule in rules
    )


def unpacked(files: Mapping[str, ChartFile]) -> dict[str, bytes]:
    """Every file's content, with subchart archives opened into folders, so that nothing is hidden in one."""
    contents: dict[str, bytes] = {}
    todo = [(name, file.read, 0) for name, file in files.items()]
    room = limits.CHART_SIZE
    while todo:
        name, read, depth = todo.pop()
        content = read()
        room -= len(content)
        if room < 0:
            raise BadInput(f"the chart is larger than {limits.CHART_SIZE // limits.MB} MB")
        if content.startswith(_LFS_POINTER) and _NEEDED.fullmatch(name):
            raise OutOfReach(f"{name} is a Git LFS pointer", "Commit the file itself, outside Git LFS.")
        if not _ARCHIVE.fullmatch(name):
            contents[name] = content
        elif depth == _DEEPEST_ARCHIVE:
            raise BadInput(f"{name} nests archives more than {_DEEPEST_ARCHIVE} deep")
        else:
            folder = f"{name.removesuffix('.tgz')}.unpacked"
            for inner, data in _members(name, content, room).items():
                todo.append((f"{folder}/{inner}", partial(bytes, data), depth + 1))
    return contents


def _members(name: str, archive: bytes, room: int) -> dict[str, bytes]:
    members: dict[str, bytes] = {}
    try:
        plain = zlib.decompressobj(wbits=31).decompress(archive, room + 1)
        if len(plain) > room:
            raise BadInput(f"{name} unpacks to more than {limits.CHART_SIZE // limits.MB} MB")
        with tarfile.open(fileobj=io.BytesIO(plain), mode="r:") as tar:
            for member in tar:
                inner = join(member.name.partition("/")[2])
                if inner.startswith(("/", "../")) or inner == "..":
                    raise BadInput(f"{name} holds a path that leads out of it")
                if len(members) >= limits.FOLDER_FILES:
                    raise BadInput(f"{name} holds more than {limits.FOLDER_FILES:,} files")
                if member.isreg() and not member.issparse() and inner != ".":
                    members[inner] = plain[member.offset_data : member.offset_data + member.size]
    except (tarfile.TarError, zlib.error) as error:
        raise BadInput(f"{name} is not a chart archive: {error}") from None
    return members
