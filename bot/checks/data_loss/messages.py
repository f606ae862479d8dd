"""The wording of `data-loss`."""

from bot.model.messages import Facts, Message, Messages, code_of
from bot.plumbing.phrases import article

_LOSSES = {
    "": "",
    "data": " with its data",
    "contents": " with everything in it",
    "instances": " with every object of its kind",
    "database": " with the database that its operator runs",
    "claims": " with its claims",
    "claims-left": " and its claims left behind",
    "pods": " with its pods",
    "generated": " with the values generated for it",
    "uninstalled": " and its release uninstalled",
    "unseen": " and its release uninstalled, with any claims that its chart has",
}
_REASONS = {
    "release-uninstalled": "Flux uninstalls its release, which is removed or renamed",
    "left-release": "it left its release",
    "became-hook": "it became a hook, and so left the release",
    "moved-to-crds": "it moved from templates/ to crds/, and so left the release",
    "moved-to-flux": "it moved from the release to a Flux Kustomization",
    "not-rendered": "it is no longer rendered",
    "found-by-lookup": "it is no longer rendered once `lookup` finds it",
    "moved": "it moved, and its old Kustomization prunes it",
    "moved-unordered": "it moved, and its old Kustomization prunes it unless the new one is first",
    "pruner-removed": "its Flux Kustomization is removed",
    "not-applied": "its Flux Kustomization no longer applies it",
    "other-namespace": "it moved to another namespace",
    "renamed": "it was renamed",
    "hook": "it is a hook, which Helm deletes before each upgrade creates it again",
    "sync-hook": "it is a hook, which Argo CD deletes before each sync creates it again",
    "application-deleted": "its Application is removed or renamed, and has the resources finalizer",
    "changed-application": "it moved, and its old Application prunes it unless the new one is first",
    "replaced": "`Force=true,Replace=true` recreates it at every sync",
    "forced": "a change is refused, and force recreates it",
    "may-be-forced": "if the change to its storage is refused, force recreates it",
    "old-spec": "its Kustomization may build its old path at the new commit first, and prune it",
}


def _remedy(reason: str, protection: str) -> str:
    keep = f"annotate the object with `{protection}` first, and make this change once that is deployed"
    keep_name = "keep its name and namespace: the new object starts empty"
    return {
        "release-uninstalled": f"Keep the HelmRelease's name, release name, namespaces and chart. Or {keep}",
        "application-deleted": "Take the finalizer off the Application first; for a generated one, set "
        f"`preserveResourcesOnDeletion` on its ApplicationSet. Or {keep}",
        "found-by-lookup": "render it also when the one that `lookup` finds belongs to this release",
        "other-namespace": keep_name,
        "renamed": keep_name,
        "hook": "make it a regular object, or a hook of the install",
        "sync-hook": "make it a regular object; a sync-wave can put it first",
        "replaced": "take these sync options off it",
        "forced": "leave that field as it is",
        "may-be-forced": "leave its storage as it is, or take `force` off, so that a refusal only fails",
        "old-spec": "keep it in the old path too, and take it out of there in a later merge",
    }.get(reason, keep)


def _deleted(facts: Facts) -> Message:
    kind, heir, reason = facts["kind"], facts["heir"], code_of(facts["reason"])
    deleted_too = ", which is deleted itself" if facts["pruner_deleted"] else ""
    details = (
        facts["old"] and facts["new"] and f"{facts['old']} -> {facts['new']}",
        facts["pruner"] and f"pruned by {facts['pruner']}{deleted_too}",
        facts["now_in"] and f"now in {facts['now_in']}",
        heir and f"unless {heir} applies it first; that one is new, and daytwo cannot see what it applies",
        facts["waits"] and "not at once: it waits until somebody prunes or deletes by hand",
        *facts["refusals"],
    )
    text = f"{article(kind)} {kind} is deleted{_LOSSES[code_of(facts['loss'])]}: {_REASONS[reason]}"
    return Message(text, _remedy(reason, facts["protection"]), details)


MESSAGES: Messages = {
    "deleted": _deleted,
    "harmless": Message("the upgrade deletes objects", "none is needed, if they are meant to go"),
    "value-lost": Message(
        "the upgrade drops or replaces a value that was generated for a Secret",
        "carry the stored value over from the old Secret and key, so that what uses it still works",
    ),
}
