"""Which of a repository's files hold scripts, API versions or CRDs, and what they hold, through the cache."""

import posixpath
import re
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial

from bot.checks.api_pinning import embedded
from bot.checks.api_pinning.catalog import Definition, definitions_of
from bot.checks.api_pinning.scan import Scan, scan
from bot.checks.api_pinning.source_map import BREAK, untemplated
from bot.git.tree import Tree
from bot.kube import documents
from bot.plumbing.cache import Cache, code_version, key
from bot.plumbing.errors import BadInput

UNREADABLE = "unreadable"

_SUFFIXES = (*embedded.SHELL_SUFFIXES, ".yaml", ".yml", ".json", ".tpl", ".tmpl", ".gotmpl")
_SHELL = re.compile(rb"(\xef\xbb\xbf)?#!.*sh\b")
_NOT_OURS = re.compile(
    r"(^|/)(\.daytwo(\.ya?ml)?|docs?|examples?|samples?|vendor|third_party|node_modules)(/|$)"
)
_TOOLING = re.compile(r"(^|/)(\.[^/]+|ci|e2e|hack|tests?|testdata|test-values|tools)(/|$)")
# Files are remembered in batches, so that a warm run reads few entries and a change rereads few files.
_BATCHES = 32


def mentioning(tree: Tree, words: Iterable[str], cache: Cache) -> dict[str, list[str]]:
    """The files that hold any of the words, with those that they hold, or with UNREADABLE."""
    wanted = sorted(words)
    batches = defaultdict(list)
    found = {}
    for path in tree.paths():
        if (path.endswith(_SUFFIXES) or "." not in posixpath.basename(path)) and tree.kind_at(path) == "file":
            batch = zlib.crc32("/".join(path.split("/")[:-1][:2]).encode(errors="replace")) % _BATCHES
            try:
                batches[batch].append((path, tree.digest_at(path)))
            except BadInput:
                found[path] = [UNREADABLE]
    for files in batches.values():
        search = partial(_search, tree, [path for path, _ in files], wanted)
        found |= cache.remember(key("mentions", code_version(), wanted, files), search)
    # A large file with no suffix is a program, not a script.
    return {
        path: held for path, held in sorted(found.items()) if held != [UNREADABLE] or path.endswith(_SUFFIXES)
    }


def _search(tree: Tree, paths: list[str], words: list[str]) -> dict[str, list[str]]:
    found = {}
    for path in paths:
        try:
            content = tree.bytes_at(path)
        except BadInput:
            found[path] = [UNREADABLE]
            continue
        held = [word for word in words if word.encode() in content]
        if held and (path.endswith(_SUFFIXES) or _SHELL.match(content)):
            found[path] = held
    return found


def is_checked(tree: Tree, path: str, tooling: bool) -> bool:
    """Not if its folders say that it is a manual or somebody else's; tests and CI only with `tooling`."""
    if path.startswith(".daytwo") or ".md." in path:
        return False
    parts = path.split("/")
    # Within a chart, the folders on the way to it say nothing, and all its templates are released.
    for depth in reversed(range(len(parts))):
        if tree.kind_at("/".join([*parts[:depth], "Chart.yaml"])):
            parts = parts[depth:]
            if parts[0] == "templates":
                return True
            break
    rest = "/".join(parts)
    return not _NOT_OURS.search(rest) and (tooling or not _TOOLING.search(rest))


def text_of(tree: Tree, path: str) -> str:
    return tree.text(path).replace("\r\n", "\n")


def scanned(tree: Tree, path: str, cache: Cache) -> Scan:
    entry = key("scan", code_version(), posixpath.splitext(path)[1], tree.digest(path))
    return Scan.load(cache.remember(entry, lambda: scan(path, text_of(tree, path))))


def defined(tree: Tree, path: str, cache: Cache) -> list[Definition]:
    """The CRDs in a file."""
    entry = key("crds", code_version(), tree.digest(path))
    return [Definition(*stored) for stored in cache.remember(entry, lambda: [*_defined(text_of(tree, path))])]


def _defined(text: str) -> Iterator[Definition]:
    for document in embedded.documents(untemplated(text)):
        if embedded.CRD.search(document.text):
            with suppress(BadInput):  # a template that is YAML only once rendered
                yield from definitions_of(documents.load_all(document.text.replace(BREAK, "")))
