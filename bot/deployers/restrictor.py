"""Plain kustomize reads no file outside the folder of the kustomization that names it. Flux's does."""

from collections.abc import Iterator

from bot.model.deployer import Objection
from bot.model.scenario import Scenario
from bot.model.snapshot import Snapshot

_REMEDY = (
    "Move the file, or include its folder as a base. Or run kustomize with "
    "`--load-restrictor LoadRestrictionsNone`, which Argo CD takes from "
    "`kustomize.buildOptions` in argocd-cm."
)


def objections(snapshot: Snapshot, scenario: Scenario) -> Iterator[Objection]:
    """Only for a change: if the base does the same, the restriction must have been lifted out of sight."""
    previous = snapshot.previous
    if (
        not previous
        or "LoadRestrictionsNone" in scenario.argocd
        or any(node.outside for node in previous.nodes)
    ):
        return
    for node in snapshot.nodes:
        if node.outside and (holder := node.owner or next(iter(node.objects), None)):
            text = (
                f"kustomize refuses {node.outside[0]}: it is not in or below the folder of its kustomization"
            )
            # Whoever applies an overlay chooses kustomize's flags.
            yield Objection(holder, (), text, _REMEDY, is_certain=bool(node.owner))
