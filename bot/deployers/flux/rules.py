"""What Flux's helm-controller and kustomize-controller write, and what they delete."""

from bot.deployers import helm
from bot.kube.objects import Body, dig, mapping_at
from bot.model.deployer import Deployer, Options, Write, Writing

TIMING = (
    *("dependsOn", "interval", "retryInterval", "timeout", "wait", "healthChecks", "healthCheckExprs"),
    *("suspend", "prune", "deletionPolicy", "secretRef", "serviceAccountName"),
)
_METHODS = {"True": True, "False": False, "enabled": True, "disabled": False}


def is_marked(body: Body, setting: str, value: str) -> bool:
    """Flux reads its settings from labels and annotations alike, in any case."""
    key = f"kustomize.toolkit.fluxcd.io/{setting}"
    marks = dig(body, "metadata", "labels", key), dig(body, "metadata", "annotations", key)
    return any(marks) and value in (str(mark).lower() for mark in marks)


def is_left_alone(new: Body, live: Body) -> bool:
    """Whether a Kustomization would not update an object that exists."""
    return _is_ignored(live) or _is_ignored(new) or is_marked(new, "ssa", "ifnotpresent")


def _is_ignored(body: Body) -> bool:
    return is_marked(body, "reconcile", "disabled") or is_marked(body, "ssa", "ignore")


def _is_on(owner: Body, setting: str) -> bool:
    return dig(owner, "spec", setting) is True


def _write(writing: Writing) -> Write | None:
    bodies = writing.new.body, writing.live
    if is_left_alone(*bodies):
        return None
    return Write(
        True, _is_on(writing.owner, "force") or any(is_marked(one, "force", "enabled") for one in bodies)
    )


def _prunes(owner: Body) -> bool:
    """Under `suspend` too: the change is applied at the resume, and that merge request shows nothing."""
    return _is_on(owner, "prune")


def _cascades(owner: Body) -> bool:
    policy = dig(owner, "spec", "deletionPolicy") or "MirrorPrune"
    deletes = _prunes(owner) if policy == "MirrorPrune" else policy in ("Delete", "WaitForTermination")
    return deletes and not _is_on(owner, "suspend")


def _options(owner: Body, is_upgrade: bool) -> Options:
    action = mapping_at(owner, "spec", "upgrade" if is_upgrade else "install")
    return Options(
        _METHODS.get(str(action.get("serverSideApply"))),
        action.get("disableTakeOwnership") is not True,
        str(action.get("crds") or ("Skip" if action.get("skipCRDs") is True else "Create")),
    )


HELM_CONTROLLER = Deployer(
    "flux",
    helm.write,
    helm.is_kept,
    cascades=lambda owner: not _is_on(owner, "suspend"),
    reruns=helm.reruns,
    options=_options,
    adopts=True,
    stamps_version=True,
    applies_crds="by policy",
    timing=TIMING,
    api_group=".fluxcd.io",
)
KUSTOMIZE_CONTROLLER = Deployer(
    "kustomization",
    _write,
    lambda live: is_marked(live, "prune", "disabled") or _is_ignored(live),
    _prunes,
    _cascades,
    protection="kustomize.toolkit.fluxcd.io/prune: disabled",
    timing=TIMING,
    runs_helm=False,
    adopts=True,
)
