"""Finding the values files that a team keeps for each environment, in a chart or beside it."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from fnmatch import fnmatchcase

from bot.git.tree import Tree, join, parent
from bot.kube import documents
from bot.kube.objects import mappings_at
from bot.kustomize.inputs import kustomization_file
from bot.plumbing.errors import BadInput
from bot.project import discovery
from bot.project.discovery import Found
from bot.project.manifests import scan
from bot.project.reading import SUFFIXES

_FOLDERS = ("values", "env", "envs", "environments")
_CHOSEN = re.compile(r"([\w.-]+)(?:\{\{[^}]*\}\}|%s)\.ya?ml")
_SEPARATOR = re.compile(r"[-._/]")
_USUAL = re.compile(
    r"(prod(uction)?|prd|pre-?prod|non-?prod|stag(e|ing)|stg|dev(elop(ment)?)?|test(ing)?|qa|uat|sit|int(egration)?"
    r"|acc(eptance)?|sandbox|demo|live|local|preview|review|canary|perf|lab)\d*"
)
_NEVER = re.compile(
    r"schema|examples?|samples?|docs?|templates?|tpl|tmpl|dist|secrets?|sops|enc|old|bak|orig"
)
# A file of such a name lies under those of the environments beside it.
_SHARED = ("common", "base", "shared", "global", "default", "defaults", "all")


def environments(tree: Tree, chart: str) -> list[Found]:
    return tree.memo("environments", lambda: _by_chart(tree)).get(chart, [])


def is_values_file(tree: Tree, path: str) -> bool:
    """By its name and its content. One that is not YAML counts, so that Helm says what is wrong with it."""
    folder, name = posixpath.split(path)
    words = _SEPARATOR.split(name.lower())
    if not name.endswith(SUFFIXES) or name.startswith(".") or any(map(_NEVER.fullmatch, words)):
        return False
    if "values" not in words and set(_FOLDERS).isdisjoint(folder.split("/")):
        return False
    if kustomization_file(tree, folder) or not tree.is_file(path):
        return False
    keys = _keys(tree, path)
    if keys is None:
        return "{{" not in tree.text(path)
    return not (
        {"apiVersion", "kind"} <= keys or {"suite", "tests"} <= keys or keys & {"$schema", "sops", ""}
    )


def _keys(tree: Tree, path: str) -> set[str] | None:
    """Those at the top; an empty one stands for something else than a mapping. None if it is not YAML."""
    try:
        content = documents.load(tree.read(path)) or {}
    except BadInput:
        return None
    return set(content) if isinstance(content, dict) else {""}


def _by_chart(tree: Tree) -> dict[str, list[Found]]:
    charts = discovery.charts(tree)
    near = defaultdict(list)
    for chart in charts:
        for top in {chart, parent(chart), parent(parent(chart))}:
            near[top].append(chart)
    files = defaultdict(list)
    for top, rivals in sorted(near.items()):
        for path, words in _candidates(tree, top):
            owner = top if top in rivals else _owner(tree, path, words, rivals)
            if owner and not _is_layer(tree, path):
                own = _words(posixpath.basename(owner))
                name = "-".join([word for word in words if word not in own] or words)
                files[owner].append((name, path))
    return {chart: _scenarios(tree, chart, found) for chart, found in files.items()}


def _words(name: str) -> list[str]:
    return [word for word in _SEPARATOR.split(name) if word and word != "values"]


def _candidates(tree: Tree, top: str) -> Iterator[tuple[str, list[str]]]:
    """Each file with the words that name it."""
    is_chart = tree.is_file(join(top, "Chart.yaml"))
    names = tree.names(top)
    folders = [one for one in _FOLDERS if one in names]
    for pattern in (
        "*values*",
        *(f"{one}/{rest}" for one in folders for rest in ("*", "*/*", "*/*/values.y*ml")),
    ):
        for path in discovery.matches(tree, top, pattern):
            inner = posixpath.splitext(path.removeprefix(f"{top}/"))[0]
            folder, _, rest = inner.partition("/")
            words = _words(rest or inner)
            is_usual = any(_USUAL.fullmatch(word.lower()) or word in _SHARED for word in words)
            # Elsewhere any other name is more likely that of a feature, or of another chart.
            is_placed = folder.startswith("env") if rest else is_chart and inner.startswith("values")
            is_whole = "/" not in rest or not is_chart or _is_about(rest, top)
            if words and (is_usual or is_placed) and is_whole and _is_free(tree, path, top):
                yield path, words


def _is_about(inner: str, chart: str) -> bool:
    """`prod/ingress.yaml` may be one of several layers, which `prod/values.yaml` is not."""
    return set(_words(posixpath.basename(inner))) <= set(_words(posixpath.basename(chart)))


def _is_free(tree: Tree, path: str, top: str) -> bool:
    folder = parent(path)
    return is_values_file(tree, path) and (folder == top or not tree.is_file(join(folder, "Chart.yaml")))


def _owner(tree: Tree, path: str, words: list[str], rivals: list[str]) -> str | None:
    """The chart that the file is named after, or else the only one that knows its keys."""
    spelt = f"-{'-'.join(words)}-"
    named = [chart for chart in rivals if f"-{'-'.join(_words(posixpath.basename(chart)))}-" in spelt]
    if named:
        return max(named, key=len)
    is_nested = parent(parent(path)).rpartition("/")[2] in _FOLDERS
    if is_nested and _words(posixpath.splitext(posixpath.basename(path))[0]):
        return None  # such as envs/prod/redis.yaml
    keys = (_keys(tree, path) or set()) - {"global"}
    if len(rivals) == 1:
        known = _known_keys(tree, rivals[0])
        return rivals[0] if not known or 2 * len(keys & known) >= len(keys) else None
    knowing = [chart for chart in rivals if keys and keys <= _known_keys(tree, chart)]
    return knowing[0] if len(knowing) == 1 else None


def _known_keys(tree: Tree, chart: str) -> set[str]:
    listed = {"": discovery.field(tree, join(chart, "Chart.yaml"), "dependencies")}
    subcharts = {str(one.get("alias") or one.get("name")) for one in mappings_at(listed, "")}
    return subcharts | (_keys(tree, join(chart, "values.yaml")) or set())


def _is_layer(tree: Tree, path: str) -> bool:
    """Whether a HelmRelease or an Application reads it with other values, without which it may not render."""
    patterns = (
        re.sub(r"\{\{.*?\}\}", "*", re.sub(r"^(\$[\w-]+/|\.{0,2}/)+", "", name))
        for manifest in scan(tree).values()
        for name in manifest.layers
    )
    return any(
        fnmatchcase(f"/{path}", f"*/{pattern}")
        for pattern in patterns
        if pattern != "values.yaml"  # the chart's own
    )


def _scenarios(tree: Tree, chart: str, files: list[tuple[str, str]]) -> list[Found]:
    shared = tuple(path for name, path in files if name in _SHARED and not _is_site(tree, chart, path))
    own = [(name, path) for name, path in files if path not in shared]
    uses = Counter(name for name, _ in own)
    return [
        Found(name if uses[name] == 1 else path.removeprefix(f"{chart}/"), (*shared, path))
        for name, path in sorted(own)
    ]


def _is_site(tree: Tree, chart: str, path: str) -> bool:
    """Whether the chart's Applications choose among such files by a value, and never name this one."""
    name = posixpath.basename(path)
    texts = [tree.text(one) for one in tree.below(join(chart, "templates")) if tree.is_file(one)]
    patterns = {one for text in texts if "valueFiles" in text for one in _CHOSEN.findall(text)}
    return any(name.startswith(start) for start in patterns) and not any(name in text for text in texts)
