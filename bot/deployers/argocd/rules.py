"""What Argo CD writes and what it deletes (gitops-engine's sync, and the Application's finalizer).

For a chart with `deployer: argocd` no Application is in sight, so the owner is empty.
"""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from bot.deployers import helm
from bot.kube.fields import FieldPath
from bot.kube.objects import Body, Ref, Resource, dig, mapping_at, mappings_at, text_at, texts_at
from bot.model.deployer import Deployer, Write, Writing

FINALIZER = "resources-finalizer.argocd.argoproj.io"

_HOOK = "argocd.argoproj.io/hook"
_OPTIONS = "argocd.argoproj.io/sync-options"
WAVE = "argocd.argoproj.io/sync-wave"
_PHASES = {"PreSync": -1, "pre-install": -1, "pre-upgrade": -1, "Sync": 0}
_PHASES |= {"PostSync": 1, "post-install": 1, "post-upgrade": 1}
_OWN_SERVER = re.compile(r"https://kubernetes\.default(\.svc(\.cluster\.local)?)?(:443)?/?")


def target_cluster(application: Resource) -> str:
    """As `Ref.cluster` spells it."""
    destination = mapping_at(application.body, "spec", "destination")
    name = str(destination.get("server") or destination.get("name") or "in-cluster")
    return application.ref.cluster if name == "in-cluster" or _OWN_SERVER.fullmatch(name) else name


def target_namespace(application: Resource) -> str:
    return str(dig(application.body, "spec", "destination", "namespace") or "default")


def sync_options(owner: Body, *bodies: Body) -> set[str]:
    """The Application's, and those in the annotations of the objects."""
    shared = set(texts_at(owner, "spec", "syncPolicy", "syncOptions"))
    return shared.union(*(_listed(body, _OPTIONS) for body in bodies))


def is_skipped(body: Body) -> bool:
    """Whether it is rendered and never applied."""
    events = _events(body)
    return events == {"Skip"} or (bool(events) and all(event.startswith("test") for event in events))


def _listed(body: Body, annotation: str) -> set[str]:
    text = dig(body, "metadata", "annotations", annotation)
    return {word.strip() for word in str(text or "").split(",")} - {""}


def _events(body: Body) -> set[str]:
    """Helm's hooks count only on an object that is none of Argo CD's own."""
    return _listed(body, _HOOK) or _listed(body, "helm.sh/hook") - {"crd-install"}


def _is_crd(body: Body) -> bool:
    return body.get("kind") == "CustomResourceDefinition"


def _write(writing: Writing) -> Write | None:
    new = writing.new.body
    if _events(new):
        return None
    marked, options = sync_options({}, new, writing.live), sync_options(writing.owner, new, writing.live)
    # These two kinds are updated in place even so, since all else would go with them.
    replaced = "Replace=true" in options and not _is_crd(new) and new.get("kind") != "Namespace"
    server_side = (
        "ServerSideApply=true" in options and not {"ServerSideApply=false", "Replace=true"} & options
    )
    forced = "Force=true" in marked and not server_side and (replaced or "Replace=true" not in options)
    respects = "RespectIgnoreDifferences=true" in options
    kept = [path for entry in _ignoring(writing.owner, writing.new.ref) for path in _ignored_fields(entry)]
    return Write(server_side, forced, replaced, tuple(kept if respects else ()))


def _reruns(hook: Resource) -> bool:
    policies = _listed(hook.body, f"{_HOOK}-delete-policy") | _listed(hook.body, "helm.sh/hook-delete-policy")
    is_deleted_first = not policies or bool(policies & {"BeforeHookCreation", "before-hook-creation"})
    return is_deleted_first and bool(_events(hook.body) & _PHASES.keys())


def _protects(live: Body) -> bool:
    """CRDs are not tracked, and the objects of hooks are not pruned."""
    return _is_crd(live) or bool(_events(live)) or "Prune=false" in sync_options({}, live)


def _outlives(live: Body) -> bool:
    return _is_crd(live) or helm.is_kept(live) or "Delete=false" in sync_options({}, live)


def _cascades(owner: Body) -> bool:
    finalizers = set(texts_at(owner, "metadata", "finalizers"))
    is_set = any(name.partition("/")[0] == FINALIZER for name in finalizers)
    return is_set and "Delete=false" not in sync_options(owner)


def _waits(owner: Body, live: Body, with_owner: bool) -> bool:
    if f"{'Delete' if with_owner else 'Prune'}=confirm" in sync_options(owner, live):
        return True
    automated = mapping_at(owner, "spec", "syncPolicy", "automated")
    is_automated = automated.get("prune") is True and automated.get("enabled") is not False
    return bool(owner) and not with_owner and not is_automated


def _overlooks(owner: Body, resource: Resource) -> bool:
    """An entry of `ignoreDifferences` is taken to cover whatever varies in the objects that it names."""
    return bool(_events(resource.body) or _ignoring(owner, resource.ref))


def _ignoring(owner: Body, ref: Ref) -> list[Body]:
    return [
        entry
        for entry in mappings_at(owner, "spec", "ignoreDifferences")
        if fnmatchcase(ref.group, str(entry.get("group") or ""))
        and fnmatchcase(ref.kind, str(entry.get("kind")))
        and entry.get("name") in (None, "", ref.name)
    ]


def _ignored_fields(entry: Body) -> Iterator[FieldPath]:
    """A jq expression counts as far as it is a plain path."""
    for pointer in texts_at(entry, "jsonPointers"):
        parts = (part.replace("~1", "/").replace("~0", "~") for part in pointer.split("/")[1:])
        yield tuple(int(part) if part.isdecimal() else part for part in parts)
    for expression in texts_at(entry, "jqPathExpressions"):
        steps = re.findall(r'\["([^"]+)"\]|"([^"]+)"|(\w+)|\[\]', expression.partition("|")[0])
        yield tuple(int(word) if (word := "".join(step)).isdecimal() else word or "*" for step in steps)


def turn(body: Body) -> tuple[int, int] | None:
    """The phase and the wave in which a sync first applies the object. None if no sync does."""
    phases = [_PHASES[event] for event in _events(body) or {"Sync"} if event in _PHASES]
    wave = text_at(body, "metadata", "annotations", WAVE) or text_at(
        body, "metadata", "annotations", "helm.sh/hook-weight"
    )
    return (min(phases), int(wave) if re.fullmatch(r"[+-]?\d{1,9}", wave) else 0) if phases else None


def is_ordered(body: Body) -> bool:
    """By Argo CD's own annotations."""
    return not mapping_at(body, "metadata", "annotations").keys().isdisjoint((_HOOK, WAVE))


ARGOCD = Deployer(
    "argocd",
    _write,
    _protects,
    lambda owner: "Prune=false" not in sync_options(owner),
    _cascades,
    protection=f"{_OPTIONS}: Prune=false",
    outlives=_outlives,
    outliving=f"{_OPTIONS}: Prune=false,Delete=false",
    waits=_waits,
    empties=lambda owner: dig(owner, "spec", "syncPolicy", "automated", "allowEmpty") is True,
    reruns=_reruns,
    overlooks=_overlooks,
    timing=("syncPolicy", "ignoreDifferences", "project", "info", "revisionHistoryLimit"),
    has_history=False,
    adopts=True,
    applies_crds="always",
    compares="live objects",
)
APPLICATION_SET = Deployer(
    "applicationset",
    lambda _: Write(server_side=False),
    lambda _: False,
    lambda owner: (
        dig(owner, "spec", "syncPolicy", "applicationsSync") not in ("create-only", "create-update")
    ),
    timing=("syncPolicy", "strategy", "ignoreApplicationDifferences", "preservedFields"),
    runs_helm=False,
    has_history=False,
    adopts=True,
)
