"""Telling the files that look as if something deploys them from code, prose, settings and test data."""

import re
from collections.abc import Collection

from bot.git.tree import Tree, above
from bot.kube import documents
from bot.kube.objects import dig
from bot.kustomize.inputs import FILE_NAMES, kustomization_file
from bot.kustomize.reach import reach
from bot.plumbing.errors import BadInput
from bot.project.manifests import is_deployed

_HELMFILE = re.compile(r"(^|/)helmfile(\.d/.*|s/.*|[\w.-]*)\.ya?ml(\.gotmpl)?$")
_MANIFEST = re.compile(r"\.(ya?ml|json)(\.(j2|gotmpl|tmpl|tpl))?$")
_KEYS = [
    re.compile(rb"""(?m)^(\xef\xbb\xbf)?\s{0,4}["']?%b["']?\s*:""" % key)
    for key in (b"apiVersion", b"kind", b"metadata")
]
# Tools that spell their own settings like objects.
_OF_TOOLS = re.compile(
    r"(skaffold|backstage\.io|kind\.x-k8s\.io|k3d\.io|kuttl\.dev|(chainsaw|cli)\.kyverno\.io|tanka\.dev"
    r"|eksctl\.io|k0sctl\.k0sproject\.io|kubeadm\.k8s\.io|test\.gatekeeper\.sh)/"
)


def is_reached(tree: Tree, path: str, inputs: Collection[str]) -> bool:
    """Whether a file is one of a node's inputs, or in a folder that is. Nothing deploys a folder's prose."""
    if path in inputs:
        return True
    folder = next((one for one in above(path) if one in inputs), None)
    if not folder or path.endswith(".md"):
        return False
    return folder != "." or looks_deployable(tree, path)


def looks_deployable(tree: Tree, path: str) -> bool:
    """A manifest, a helmfile, a kustomization, or a file that the kustomization above it names."""
    name = path.rpartition("/")[2]
    if not is_deployed(path) or name.startswith(".") or not tree.is_file(path):
        return False
    if name in FILE_NAMES or _HELMFILE.search(path) or (_MANIFEST.search(name) and _holds_object(tree, path)):
        return True
    overlay = next((one for one in above(path) if kustomization_file(tree, one)), None)
    return bool(overlay and path in reach(tree, [overlay]))


def _holds_object(tree: Tree, path: str) -> bool:
    try:
        content = tree.read(path)
    except BadInput:
        return False
    try:
        bodies = documents.load_all(content)
    except BadInput:  # a template, or a mistake
        return all(key.search(content) for key in _KEYS)
    return any(
        dig(body, "apiVersion") and dig(body, "kind") and not _OF_TOOLS.match(str(body["apiVersion"]))
        for body in bodies
        if dig(body, "metadata") or dig(body, "items")
    )
