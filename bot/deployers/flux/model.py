"""What applying a Kustomization shows besides the objects themselves."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from bot.git.tree import Tree
from bot.kube.fields import FieldPath
from bot.kube.objects import Body, Ref, Resource
from bot.model.snapshot import Node, Snapshot


class Undefined(NamedTuple):
    """A `${VAR}` with no default that its Kustomization certainly does not define."""

    variable: str
    written: Body  # the object before substitution
    emptied: bool  # False: the Kustomization has no variables at all, so Flux leaves the text as it is


@dataclass(frozen=True, eq=False)
class KustomizationNode(Node):
    """Each number is a place in `objects`."""

    undefined: tuple[tuple[int, Undefined], ...] = ()
    overridden: tuple[tuple[int, str], ...] = ()  # the namespace that `targetNamespace` replaces
    # Set if its path is no folder here, in a project that does not say which sources are its own:
    # whether other Kustomizations of its source have their paths here.
    has_siblings: bool | None = None
    # What its old spec, built on the new commit, no longer has. Flux may do that before the spec is updated.
    dropped_meanwhile: frozenset[Ref] = frozenset()
    of_shell: tuple[tuple[int, str, FieldPath], ...] = ()  # unknown variables that a container defines itself
    tree: Tree | None = None  # the files of its source, if it was built


def _kustomizations(snapshot: Snapshot) -> list[KustomizationNode]:
    return [node for node in snapshot.children.values() if isinstance(node, KustomizationNode)]


def undefined(snapshot: Snapshot) -> list[tuple[Resource, Undefined]]:
    return [(node.objects[at], entry) for node in _kustomizations(snapshot) for at, entry in node.undefined]


def overridden(snapshot: Snapshot) -> Iterator[tuple[Resource, str]]:
    """What kustomize wrote into a cluster-wide object moves nothing, unless it renamed a Namespace."""
    found = ((node.objects[at], own) for node in _kustomizations(snapshot) for at, own in node.overridden)
    return ((one, own) for one, own in found if one.ref.namespace or one.ref.kind == "Namespace")


def without_folder(snapshot: Snapshot) -> Iterator[tuple[Resource, bool]]:
    for node in _kustomizations(snapshot):
        if node.owner and node.has_siblings is not None:
            yield node.owner, node.has_siblings


def of_shell(snapshot: Snapshot) -> Iterator[tuple[Resource, str, FieldPath]]:
    return (
        (node.objects[at], name, path)
        for node in _kustomizations(snapshot)
        for at, name, path in node.of_shell
    )


def dropped_meanwhile(snapshot: Snapshot) -> Iterator[tuple[Ref, Node]]:
    return ((ref, node) for node in _kustomizations(snapshot) for ref in sorted(node.dropped_meanwhile))
