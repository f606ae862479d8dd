"""How one kind of deployer behaves. The records themselves are in bot/deployers."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from bot.kube.fields import FieldPath
from bot.kube.objects import Body, Resource


class Write(NamedTuple):
    """How an object that exists is written again."""

    server_side: bool  # applied by the server, not patched by the client
    forced: bool = False  # deleted and created anew if the server refuses
    replaced: bool = False  # sent whole; if it is forced too, deleted and created anew whatever has changed
    kept: tuple[FieldPath, ...] = ()  # fields that are sent with their live values; `*` is any index


class Writing(NamedTuple):
    """What a deployer goes by when it writes an object that exists."""

    new: Resource
    live: Body
    owner: Body  # the object that names the node, such as a Kustomization; empty for the root
    server_side: bool  # whether Helm would have the server apply it
    left: bool  # whether the object has just left the manifest


class Options(NamedTuple):
    """What the object that names a release asks of one run of Helm."""

    server_side: bool | None = None  # None: it does not say
    takes_ownership: bool = True  # if the deployer adopts at all
    crds: str = "Create"  # or Skip, or CreateReplace


class Objection(NamedTuple):
    """Why a deployer will not apply something that it has built."""

    resource: Resource
    field: FieldPath
    text: str  # holds no values but names
    remedy: str
    is_certain: bool = True


@dataclass(frozen=True)
class Deployer:
    name: str
    write: Callable[[Writing], Write | None]  # None: the object is left as it is, or created anew
    protects: Callable[[Body], bool]  # whether a live object is spared when it is no longer applied
    # These two are given the object that names the node.
    prunes: Callable[[Body], bool] = lambda _: True  # what the node no longer applies is deleted
    cascades: Callable[[Body], bool] = lambda _: True  # deleting that object deletes all that it applied
    protection: str = "helm.sh/resource-policy: keep"  # the annotation that `protects` looks for
    # Whether a live object is spared when its node is deleted, and by which annotation. Default: as above.
    outlives: Callable[[Body], bool] | None = None
    outliving: str = ""
    # Given the node's object, a live one, and whether the node is deleted: whether a person has to delete it.
    waits: Callable[[Body, Body, bool], bool] = lambda *_: False
    empties: Callable[[Body], bool] = lambda _: True  # given that object: it prunes all at once, unasked
    reruns: Callable[[Resource], bool] = lambda _: False  # a hook that each upgrade deletes and creates
    overlooks: Callable[[Body, Resource], bool] = lambda *_: False  # a difference in it starts no release
    # Given that object, and whether it is an upgrade.
    options: Callable[[Body, bool], Options] = field(default=lambda *_: Options(), kw_only=True)
    timing: tuple[str, ...] = ()  # the fields of that object's spec that say when or how to apply, not what
    runs_helm: bool = True  # it renders charts
    has_history: bool = True  # else every render is a first install, and `lookup` finds nothing
    adopts: bool = False  # it takes over objects that are not its own
    stamps_version: bool = False  # it adds the commit to the top chart's version
    applies_crds: Literal["on install", "by policy", "always"] = "on install"  # those in crds/
    compares: Literal["nothing", "dry run", "live objects"] = "nothing"  # with a render, to decide to act
    api_group: str | None = None  # the kinds of the groups that end like this are installed with it
