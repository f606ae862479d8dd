"""Finds references to objects, keys, variables and paths that do not exist.

In any chart:

- **An object that is renamed or removed while another still names it**: in a volume, an environment
  variable, a binding, a route, an address. It is an error when the upgrade deletes the object, the
  other cannot work without it and nothing unseen may provide it. The reverse, a reference that is
  renamed without its object, is a warning.
- **A reference that leads nowhere once the release or `fullnameOverride` has
  [another name](../derived-values.md#other-names)**: a warning.
- **An object that turns into a hook while a pod needs it**: an error, since the upgrade then deletes it.
- **A route, Ingress, autoscaler or binding that the change points at nothing**: a warning. The releases
  that could provide the object are rendered first.
- **A key that a pod reads from a Secret or ConfigMap of the release, which lacks it**: an error when
  the change takes the key out, else a warning.
- **A hook that needs a ServiceAccount, Secret or ConfigMap that the release creates only after it**: an
  error, since Helm waits for the hook. An object that is already in the cluster counts.
- **A `lookup` that misses** what the release writes to another namespace or cluster: a warning.
- **A value that the change turns empty**, or into `<nil>`: a warning. A `null` that the change types into a
  template is meant. So is a whole list or map that goes in a derived scenario,
  since that is what switches do.

In what Flux applies:

- **A `${VAR}` that nothing defines**: an error where Flux is known to be
  [strict](../flux.md#undefined-variables), else a warning. Nothing is reported when a source of the unit's
  variables is unknown.
- **A `${VAR}` in the command of a container that defines VAR itself**: a warning even then.
- **A `targetNamespace` that overrides a manifest's own namespace**: a warning.
- **An object that is left with no namespace**: an error.
- **A `path` that is no folder**: an error when the unit was built before the change, and a warning
  when other paths of its source are in the repository.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain

from bot.checks import Change, Check
from bot.checks.references import arrivals, dangling, early_hooks, variables
from bot.checks.references.dangling import Found
from bot.checks.references.emptied import emptied, typed_nulls
from bot.checks.references.messages import MESSAGES
from bot.deployers.flux.model import overridden, without_folder
from bot.deployers.flux.units import path_of, source_of
from bot.kube import fields, kinds
from bot.kube.objects import Ref, Resource, data_of, group_of, is_helm_release, is_kustomization
from bot.kube.redaction import HIDDEN, is_secret_field
from bot.model.findings import Occurrence, Severity, emptied_field
from bot.model.policy import Policy
from bot.model.snapshot import Rehearsal, Snapshot
from bot.model.steps import INSTALL
from bot.plumbing.cache import key

_Turned = dict[fields.FieldPath, list[tuple[Resource, object, object]]]  # with the old and the new value


def check(change: Change, policy: Policy) -> Iterator[Occurrence]:
    rehearsal = change.head

    def fault(found: Occurrence) -> object:
        return found.object, found.code, rehearsal.names.stable(repr(found.cause))

    occurrences = list(_occurrences(rehearsal, policy))
    if (
        "install" in policy.steps
        and (install := rehearsal.get("install"))
        and (usual := change.usual_names())
    ):
        occurrences += [
            replace(found, step=INSTALL).on(one) for one, found in dangling.renamed(install, usual)
        ]
    # Only the upgrade can show that a fault is certain. Raise it at the install too, to get one finding.
    certain = {fault(found) for found in occurrences if found.severity == "error"}
    for found in occurrences:
        yield replace(found, severity="error") if fault(found) in certain else found


def _occurrences(rehearsal: Rehearsal, policy: Policy) -> Iterator[Occurrence]:
    stable = rehearsal.names.stable
    for snapshot in rehearsal.at(policy.steps):
        parts = [
            variables.undefined(snapshot, policy.flux),
            variables.of_shell(snapshot),
            dangling.missing_keys(snapshot),
            early_hooks.too_early(snapshot),
        ]
        parts += [
            _missed_lookups(snapshot),
            _overridden(snapshot),
            _without_namespace(snapshot),
            _missing_folders(snapshot),
        ]
        if snapshot.previous:
            parts.append(dangling.removed(snapshot, snapshot.previous, rehearsal.get("install")))
            parts.append(dangling.turned_into_hooks(snapshot))
            parts.append(arrivals.absent(snapshot, snapshot.previous, rehearsal.get("install")))
            parts.append(_emptied(rehearsal, snapshot, snapshot.previous))
        for resource, found in chain(*parts):
            yield replace(found, step=snapshot.step.id, key=stable(found.key)).on(resource)


def _missed_lookups(snapshot: Snapshot) -> Found:
    if not snapshot.lookups:
        return
    written = defaultdict(list)
    for resource in snapshot.objects:
        written[resource.ref.group, resource.ref.kind, resource.ref.name].append(resource)
    sought = defaultdict(list)
    for lookup in snapshot.lookups:
        sought[group_of(lookup.api_version), lookup.kind, lookup.name].append(lookup)
    for identity, lookups in sought.items():
        namespaces = sorted({lookup.namespace for lookup in lookups})
        places = [resource.ref for resource in written[identity]]
        if any(lookup.found for lookup in lookups) or any(
            not ref.cluster and ref.namespace in ("", *namespaces) for ref in places
        ):
            continue
        for resource in written[identity]:
            if not _is_a_copy(resource):
                ref = resource.ref
                cause = {
                    "name": str(ref),
                    "sought": namespaces[0],
                    "namespace": ref.namespace,
                    "cluster": ref.cluster,
                }
                found = Occurrence("lookup", "warning", cause=cause, key="lookup")
                yield resource, found.with_evidence(applier=resource.applier and str(resource.applier))


def _is_a_copy(resource: Resource) -> bool:
    """Whether the lookup rather seeks an original, which something else provides."""
    if is_helm_release(resource.ref) or resource.ref.group == "source.toolkit.fluxcd.io":
        return True  # a chart may look up its own HelmRelease or source, to deploy a copy elsewhere
    # A chart that copies data renders none while the original is absent.
    data = data_of(resource.body)
    return (
        resource.applier is None and resource.ref.kind in ("Secret", "ConfigMap") and not any(data.values())
    )


def _overridden(snapshot: Snapshot) -> Found:
    for resource, own in overridden(snapshot):
        ref, unit = resource.ref, resource.applier and resource.applier.name
        cause = {"name": unit, "own": own, "target": ref.namespace or ref.name}
        yield resource, Occurrence("overridden", "warning", cause=cause, key="targetNamespace")


def _without_namespace(snapshot: Snapshot) -> Found:
    for resource in snapshot.below:
        kind = None if resource.ref.namespace else kinds.find(resource.ref.group, resource.ref.kind)
        if kind and kind.namespaced and resource.applier:
            cause = {"name": resource.applier.name}
            yield resource, Occurrence("no-namespace", "error", field=("metadata", "namespace"), cause=cause)


def _missing_folders(snapshot: Snapshot) -> Found:
    previous = snapshot.previous
    for unit, has_siblings in without_folder(snapshot):
        was_built = bool(
            previous
            and (earlier := previous.by_ref.get(unit.ref))
            and source_of(earlier) == source_of(unit)
            and unit.ref not in previous.unseen
        )
        if was_built or has_siblings:
            severity: Severity = "error" if was_built else "warning"
            yield (
                unit,
                Occurrence("no-folder", severity, field=("spec", "path"), cause={"path": path_of(unit)}),
            )


def _emptied(rehearsal: Rehearsal, snapshot: Snapshot, previous: Snapshot) -> Found:
    """Compares installs, since an upgrade may differ from an install on purpose."""
    install = rehearsal.get("install")
    if not install or previous is install or not snapshot.step.from_base:
        return
    explained = {(resource.ref, found.field) for resource, found in variables.undefined(install)}
    unseen = install.unseen.keys()
    turned: _Turned = defaultdict(list)
    for ref, resource in install.by_ref.items():
        earlier = previous.by_ref.get(ref)
        if earlier is None or earlier.body == resource.body:
            continue
        for path, old, new in emptied(fields.readable(earlier.body), fields.readable(resource.body)):
            patch = is_kustomization(ref) and ref not in unseen and path[:2] == ("spec", "patches")
            switched_off = rehearsal.scenario.origin and isinstance(old, dict | list)
            # A patch or a variable is reported at the object that it changes.
            if not (switched_off or patch or (ref, path) in explained):
                turned[path].append((resource, old, new))
    for path, alike in _unintended(turned, install, previous).items():
        varies = len({repr(old) for _, old, _ in alike}) > 2
        for resource, old, new in alike:
            shown = partial(
                rehearsal.redactor.field, resource.ref, [previous.by_ref[resource.ref].body], path, width=60
            )
            yield resource, _turned_empty(resource.ref, path, old, shown(old), shown(new), varies)


def _unintended(turned: _Turned, install: Snapshot, previous: Snapshot) -> _Turned:
    """Leaves out the fields that turn null because the change writes `null` for them in a template."""
    nulls = [path for path, alike in turned.items() if all(new is None for _, _, new in alike)]
    typed = typed_nulls(install) - typed_nulls(previous) if nulls else {}
    counts = Counter(str(path[-1]) for path in nulls)
    meant = {path for path in nulls if counts[str(path[-1])] <= typed.get(str(path[-1]), 0)}
    return {path: alike for path, alike in turned.items() if path not in meant}


def _turned_empty(
    ref: Ref, path: fields.FieldPath, old: object, before: str, after: str, varies: bool
) -> Occurrence:
    """One value in many fields is one finding, and so is one field with a value for each object."""
    is_known = not is_secret_field(ref, path) and not varies
    return Occurrence(
        "emptied",
        "warning",
        field=path,
        subject=emptied_field(ref, path),
        cause={"before": before if is_known else None},
        evidence={"after": after if is_known else None},
        together=is_known and (before != HIDDEN or key(repr(old))),  # two hidden values read alike
    )


CHECK = Check(
    "references",
    __doc__,
    MESSAGES,
    steps=("install", "upgrade"),
    remedy="make the name or value lead to something that exists",
    check=check,
)
