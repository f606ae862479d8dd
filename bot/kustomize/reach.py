"""The files that a build would read, as far as that can be told of one that cannot be run."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from bot.git.tree import Tree, join, parent
from bot.kube import documents, fields
from bot.kube.objects import dig, text_at, texts_at
from bot.kustomize.inputs import FILE_NAMES, kustomization_file
from bot.plumbing.errors import BadInput


def reach(tree: Tree, folders: Iterable[str]) -> frozenset[str]:
    """Files, and folders that count as a whole. Any text in a kustomization that is a path here counts."""
    todo, seen, found = list(folders), set[str](), set[str]()
    for place in todo:
        if place in seen:
            continue
        seen.add(place)
        file = kustomization_file(tree, place)
        try:
            todo += _named(tree, file) if file else _kustomizations_below(tree, place)
        except BadInput:
            file = None
        found.add(file or place)
    return frozenset(map(tree.origin, found))


def _kustomizations_below(tree: Tree, folder: str) -> list[str]:
    below = tree.below(folder) if tree.is_folder(folder) else ()
    return [parent(path) for path in below if path.rpartition("/")[2] in FILE_NAMES]


def _named(tree: Tree, file: str) -> Iterator[str]:
    folder, body = parent(file), documents.parsed(tree.read(file))
    plugins = [join(folder, one) for key in ("generators", "transformers") for one in texts_at(body, key)]
    bodies = [body, *(documents.parsed(tree.read(one)) for one in plugins if tree.is_file(one))]
    texts = [leaf for _, leaf in fields.leaves(bodies, lambda _: False) if isinstance(leaf, str)]
    if dig(body, "helmCharts"):
        texts.append(text_at(body, "helmGlobals", "chartHome") or "charts")
    for text in (text.rpartition("=")[2] for text in texts if "\n" not in text and text.strip("./")):
        with suppress(BadInput):
            if tree.kind_at(path := tree.resolve(join(folder, text))):
                yield path
