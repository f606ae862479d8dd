"""Objects that apply others by rules that daytwo does not follow. They are nodes, so that they are named."""

from collections.abc import Sequence

from bot.deployers.flux.rules import KUSTOMIZE_CONTROLLER
from bot.kube.objects import Ref, Resource
from bot.model.snapshot import Failure, Node

_KINDS = {("fluxcd.controlplane.io", "ResourceSet")}


class Unfollowed:
    def __init__(self) -> None:
        self._waiting: list[Resource] = []

    def watches(self, ref: Ref) -> bool:
        return ref[:2] in _KINDS

    def add(self, owners: Sequence[Resource]) -> None:
        self._waiting += owners

    def reconcile(self) -> list[Node]:
        owners, self._waiting = self._waiting, []
        return [Node(KUSTOMIZE_CONTROLLER, owner, failure=_why(owner.ref)) for owner in owners]


def _why(ref: Ref) -> Failure:
    return Failure(f"daytwo does not follow the templates of this {ref.kind}", remedy="Review it by hand.")
