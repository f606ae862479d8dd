"""Finds changes that the API server would refuse, so that the upgrade fails half-way.

Each object is compared with what the release before left in the cluster: at `upgrade`, and also at
`reconcile` and `next-version`, since a random value or a chart version in such a field breaks only later.

- **A field that cannot change** is an error: selectors, a StatefulSet's claim templates and service name, a
  Job's or Pod's spec, `clusterIP`, `roleRef`, claims that change or shrink, volumes, StorageClasses, a
  Secret's type, objects marked `immutable`, a CRD's scope or stored version, and fields that a CRD in sight
  freezes with `self == oldSelf`. Writing out a default, or `1024Mi` for `1Gi`, is no change.
- **A renamed Service that keeps its node port or address** is an error: the old one still holds it.
- **An object that Helm cannot take over** is an error, at `install` too: a `cluster` fixture, an object of
  another release, or one that was a hook or came from `crds/`. Flux takes them over, unless the HelmRelease
  sets `disableTakeOwnership`.
- **A hook whose object is still there** when client-side apply creates it again is an error. Hooks that are
  recreated are exempt.
- **A Deployment that turns to `Recreate`** is an error under
  [server-side apply](../simulation.md#how-objects-are-applied), which keeps the defaulted `rollingUpdate`.
- **A HelmRelease** whose release name, target namespace, storage namespace or chart changes is an error:
  Flux uninstalls the old release. It does not for another chart with
  `chartNameChangeStrategy: InPlaceUpdate`.
- **What depends on the cluster** is a warning: a class or volume newly named on a claim, a claim whose
  `storageClassName` is null, one that grows although its volume was made by hand or has no resizer,
  Cluster API's templates, a Job that its `ttlSecondsAfterFinished` may have
  removed (a note, if within ten minutes).

Objects that Flux recreates (`force` on the Kustomization or on the object) or leaves alone are exempt, as
are those that Argo CD replaces by force.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from bot.analysis.immutable import FieldChange, ImmutableField
from bot.analysis.refusals import Refusal, refusals, surroundings
from bot.analysis.updates import Update, updates
from bot.checks import Change, Check
from bot.checks.immutable_fields.adoption import not_adopted
from bot.checks.immutable_fields.collisions import collisions
from bot.checks.immutable_fields.messages import MESSAGES
from bot.checks.immutable_fields.reinstalls import reinstalls
from bot.kube import fields
from bot.kube.fields import FieldPath
from bot.kube.objects import dig, is_helm_release, is_kustomization
from bot.kube.redaction import Redactor
from bot.model import stamps
from bot.model.findings import Occurrence, Severity
from bot.model.messages import variant
from bot.model.policy import Policy
from bot.model.snapshot import Snapshot
from bot.model.steps import RECONCILE

PARAMETERS = {
    "type": "object",
    "additionalProperties": False,
    "properties": {
        "fields": {
            "description": "Further fields that may not change, by object: `Kind`, `Kind/name` or "
            "`Kind/namespace/name`, each part a glob.",
            "type": "object",
            "additionalProperties": {"type": "array", "items": {"type": "string", "minLength": 1}},
        }
    },
}

_HOLDING_DATA = ("StatefulSet", "PersistentVolumeClaim")
_SHORT_LIFE = 600
_CHANGES_SHOWN = 6
_WIDTH = 160


def validate(params: Mapping[str, Any]) -> Iterator[tuple[FieldPath, str]]:
    for pattern, paths in params.get("fields", {}).items():
        for index, path in enumerate(paths):
            try:
                fields.parse(path)
            except ValueError as error:
                yield ("fields", pattern, index), str(error)


def check(change: Change, policy: Policy) -> Iterator[Occurrence]:
    rehearsal = change.head
    own = [
        (pattern, ImmutableField(fields.parse(path)))
        for pattern, paths in policy.params.get("fields", {}).items()
        for path in paths
    ]
    for snapshot in rehearsal.at(policy.steps):
        around = surroundings(snapshot)
        stopped = set()
        for new, foreign in not_adopted(snapshot):
            stopped.add(new.ref)
            yield replace(foreign, step=snapshot.step.id).on(new)
        for update in (one for one in updates(rehearsal, snapshot) if one.new.ref not in stopped):
            ref = update.new.ref
            if obstacle := _obstacle(update):
                yield _placed(obstacle, update, snapshot)
                continue
            extra = [rule for pattern, rule in own if ref.matches(pattern)]
            found = [] if update.forced else list(refusals(update, around, extra))
            for refusal in (*found, *(reinstalls(update, snapshot) if is_helm_release(ref) else ())):
                yield from _occurrences(update, snapshot, refusal, rehearsal.redactor)
        for new, path, holder in collisions(snapshot):
            cause, evidence = {"kind": new.ref.kind}, {"holder": str(holder)}
            found_here = Occurrence("collision", "error", snapshot.step.id, None, path, cause, evidence)
            yield found_here.on(new)


def _obstacle(update: Update) -> Occurrence | None:
    """Why the deployer stops, whatever has changed in the object."""
    new = update.new
    if new.role == "hook" and not update.server_side:
        return Occurrence("hook-exists", "error")
    is_bound = new.ref.kind == "PersistentVolumeClaim" and dig(update.live, "spec", "volumeName")
    if update.replaced and not update.forced and is_bound and not dig(new.body, "spec", "volumeName"):
        return Occurrence("not-replaced", "error")
    return None


def _occurrences(
    update: Update, snapshot: Snapshot, refusal: Refusal, redactor: Redactor
) -> Iterator[Occurrence]:
    """One for each place within the field, so that a further change is new beside a known one."""
    ref = update.new.ref
    changes = [change for change in refusal.changes if not (update.new.applier and _unread(change, snapshot))]
    shown = partial(redactor.field, ref, (update.live, update.new.body), width=_WIDTH)
    details = [
        f"{fields.spell(path)}: {' -> '.join(shown(path, side) for side in sides)}"
        for path, *sides in changes[:_CHANGES_SHOWN]
    ]
    is_built = update.new.applier and is_kustomization(update.new.applier)
    # Another name, or `force`, would cure the refusal by deleting what the object holds.
    holds_data = ref.kind in _HOLDING_DATA
    advice = variant(
        ref.kind if holds_data else "force" if is_built else "job" if ref.kind == "Job" else None
    )
    cause = {"kind": ref.kind, "refusal": refusal.cause}
    evidence = {"changes": details, "more": len(changes[_CHANGES_SHOWN:]), "advice": refusal.remedy or advice}
    found = Occurrence("refused", refusal.severity, field=refusal.field, cause=cause, evidence=evidence)
    # Between two releases of the same chart and values, only what is drawn anew can differ.
    drawn_by = ("chance", "clock", "revision", "order", "install") if snapshot.step.id == RECONCILE else ()
    for path, *_ in changes:
        yield _placed(
            replace(found, key=fields.spell(path)).pointing(path, drawn_by=drawn_by), update, snapshot
        )


def _unread(change: FieldChange, snapshot: Snapshot) -> bool:
    """Whether one side has a variable that only the other side could fill in."""
    _, old, new = change
    return bool(snapshot.previous and snapshot.previous.is_unknown(old) != snapshot.is_unknown(new))


def _placed(found: Occurrence, update: Update, snapshot: Snapshot) -> Occurrence:
    new, step = update.new, snapshot.step
    if step.version == "next" and snapshot.previous:
        found = found.with_evidence(
            old_version=stamps.removed(snapshot.previous.release.version),
            new_version=stamps.removed(snapshot.release.version),
        )
    elif not step.from_base and not step.from_ref:
        found = found.with_evidence(same_input=True)
    seconds = dig(update.live, "spec", "ttlSecondsAfterFinished") if new.ref.kind == "Job" else None
    if isinstance(seconds, int):
        severity: Severity = "info" if seconds <= _SHORT_LIFE else "warning"
        found = replace(found, severity=severity).with_evidence(seconds=str(seconds))
    return replace(found, step=step.id).with_evidence(applier=new.applier and str(new.applier)).on(new)


CHECK = Check(
    "immutable-fields",
    __doc__,
    MESSAGES,
    steps=("install", "upgrade", "reconcile", "next-version"),
    remedy="leave the field as it is, or give the object a new name so that it is created anew",
    parameters=PARAMETERS,
    validate=validate,
    rank=-2,
    check=check,
)
